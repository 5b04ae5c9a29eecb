//! What generated tests may stand in for: the standard library and what `.unslop/boundaries.json` lists, and
//! without that file, anything but the project's own modules.

use anyhow::Result;

use super::facts::{python_module, read_text};
use crate::project::text::one_line;
use crate::project::{RepoPath, config};
use crate::run::Context;
use crate::syntax;

const BOUNDARIES_FILE: &str = ".unslop/boundaries.json";

/// The modules of Python and Node that reach the outside world, or that tests have reason to replace.
const STANDARD: &str = "argparse asyncio atexit base64 builtins calendar child_process cluster collections concurrent configparser console \
    copy crypto csv ctypes datetime dgram dns email events fcntl fileinput fs ftplib functools getpass glob gzip hashlib hmac http http2 https \
    imaplib importlib inspect io json locale logging math mmap multiprocessing net os path pathlib perf_hooks pickle platform process pwd queue \
    random re readline resource sched secrets select selectors shlex shutil signal smtplib socket socketserver sqlite3 ssl stat stream \
    subprocess sys tarfile tempfile threading time timers tls tomllib traceback tty url urllib util uuid warnings webbrowser worker_threads xml \
    zipfile zlib zoneinfo";

fn is_below(module: &str, prefix: &str) -> bool {
    module.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
}

fn is_standard(module: &str) -> bool {
    module.starts_with("node:") || STANDARD.split(' ').any(|name| is_below(module, name))
}

/// Feedback on the first mock in `whole` that `new` has a part in and that is not allowed.
pub fn fault(context: &Context<'_>, tests: &RepoPath, new: &str, whole: &str) -> Result<Option<String>> {
    let mut mocks = syntax::mocked_modules(tests.extension(), whole);
    mocks.retain(|mock| new.contains(&mock.written));
    if mocks.is_empty() {
        return Ok(None);
    }
    let listed: Option<Vec<String>> = read_text(context.project, BOUNDARIES_FILE)
        .map(|text| config::parse_json(BOUNDARIES_FILE, text.as_bytes()))
        .transpose()?;
    let is_listed =
        |module: &str| listed.iter().flatten().any(|prefix| is_below(module, prefix.trim_end_matches(['.', '/'])));
    let survey = context.survey()?;
    let files = survey.snapshot.listing.files.iter().chain(survey.catalog.specs.iter().flat_map(|spec| &spec.targets));
    let last_parts: Vec<&str> = mocks.iter().flat_map(|mock| mock.module.split('.')).collect();
    let is_named =
        |file: &&RepoPath| file.extension() == "py" && (last_parts.contains(&file.stem()) || file.stem() == "__init__");
    let own_modules: Vec<String> = files.filter(is_named).map(|file| python_module(context.project, file)).collect();

    for syntax::Mock { module, .. } in &mocks {
        let from_root = module.starts_with('.').then(|| tests.parent().join(module).ok()).flatten();
        let owner = own_modules.iter().filter(|own| is_below(module, own)).max_by_key(|own| own.len());
        // `retry.time.sleep` is the library's function, reached through the project's module.
        let through =
            owner.and_then(|own| module.get(own.len() + 1..)).filter(|rest| is_standard(rest) || is_listed(rest));
        let is_own = owner.is_some() || module.starts_with(['.', '/', '~', '#']) || module.starts_with("@/");
        if is_listed(module) || from_root.is_some_and(|path| is_listed(path.as_str())) || through.is_some() {
            continue;
        }
        if is_own || (listed.is_some() && !is_standard(module)) {
            let allowed = listed.iter().flatten().map(|prefix| format!(", `{}`", one_line(prefix))).collect::<String>();
            let what = if is_own { "the project's own code" } else { "not listed in boundaries.json" };
            return Ok(Some(format!(
                "The tests mock `{}`, which is {what}. Use the real thing; they may mock only the standard library{allowed}.",
                one_line(module)
            )));
        }
    }
    Ok(None)
}
