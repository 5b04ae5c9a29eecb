//! git. Its file commands are followed; moving through history is ordinary work, and is audited afterwards.

use std::path::Path;

use super::searchers::Matcher;
use super::{Call, lines};
use crate::project::files;
use crate::project::git::Checkout;
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::options::Options;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Effect, GitAct, Search, glob, table};

/// Subcommands that leave the working tree alone and run no hooks.
const LEAVE_FILES_ALONE: &str = "status log diff show grep blame ls-files ls-tree rev-parse rev-list cat-file describe \
    shortlog reflog merge-base check-ignore add branch tag notes remote show-ref for-each-ref diff-tree name-rev";

impl Interpreter {
    pub(super) fn git(&mut self, call: &Call<'_>) -> Option<Stream> {
        self.doubt_reads("git can print any file from history");
        let mut world = call.world.clone();
        for folder in call.options.values("-C") {
            world.cwd = folder.as_deref().and_then(|folder| world.path(folder));
        }
        let (verb, words) = call.options.operands.split_first()?;
        let verb = verb.as_deref().unwrap_or_default();
        let options = Options::parse(&table::GIT_SUBCOMMAND, words);
        let inner = Call { name: verb, words, options, world: &world, stdin: call.stdin };
        let options = &inner.options;

        if !LEAVE_FILES_ALONE.split(' ').any(|known| known == verb)
            || options.has("-O --open-files-in-pager --ext-diff")
        {
            self.doubt(format!("`git {verb}` may change any file"));
        }
        options.values("--output").for_each(|file| drop(self.affect(&world, file, Effect::Write)));
        let moves_hooks =
            call.options.values("-c").flatten().any(|set| set.to_lowercase().starts_with("core.hookspath"));
        if moves_hooks || options.has("--no-verify") || (verb == "commit" && options.has("-n")) {
            self.record(Effect::Git(GitAct::SkipHooks));
        }
        match verb {
            "push" => self.record(Effect::Git(GitAct::Push)),
            "rm" if !options.has("--cached -n --dry-run") => {
                for pathspec in &options.operands {
                    let files = pathspec.as_deref().filter(|spec| glob::is_pattern(spec)).and_then(|spec| {
                        Some(listed_files(world.cwd.as_ref()?, &[spec.to_owned()])?.into_iter().map(Some).collect())
                    });
                    self.affect_all(&world, &files.unwrap_or_else(|| vec![pathspec.clone()]), Effect::Remove);
                }
            }
            "mv" if !options.has("-n --dry-run") => self.rename(&inner),
            "apply" | "am" => self.git_apply(&inner),
            "rev-parse" if options.flags.len() == 1 && options.has("--show-toplevel") => {
                let top = Checkout::containing(world.cwd.as_ref()?)?.top;
                return Some(Stream::of(top.to_str().map(|top| format!("{top}\n"))));
            }
            "grep" => return self.git_grep(&inner),
            "ls-files" if options.has_only("-z") => {
                let ending = if options.has("-z") { '\0' } else { '\n' };
                let pathspecs: Vec<String> = options.operands.iter().cloned().collect::<Option<_>>()?;
                let folder = world.cwd.clone()?;
                return Some(Stream::lazy(move || Some(as_listed(listed_files(&folder, &pathspecs)?, ending))).loose());
            }
            _ => {}
        }
        None
    }

    /// The names that `git grep -l` prints.
    fn git_grep(&mut self, call: &Call<'_>) -> Option<Stream> {
        let options = &call.options;
        let is_plain = options.has_only("-l -z -i -w -E -F -P -I --name-only");
        let (pattern, pathspecs) =
            options.operands.split_first().filter(|_| is_plain && options.has("-l --name-only"))?;
        let (matcher, folder) = (Matcher::new(call, &[pattern])?, call.world.cwd.clone()?);
        let pathspecs: Vec<String> = pathspecs.iter().cloned().collect::<Option<_>>()?;
        let ending = if options.has("-z") { '\0' } else { '\n' };
        Some(
            Stream::lazy(move || {
                let (selector, mut names) = (matcher.compile()?, listed_files(&folder, &pathspecs)?);
                names.retain(|name| {
                    !folder.join(name).is_symlink()
                        && files::read(&folder.join(name)).is_ok_and(|text| selector.selects_any(&text))
                });
                Some(as_listed(names, ending))
            })
            .loose(),
        )
    }

    fn git_apply(&mut self, call: &Call<'_>) {
        let options = &call.options;
        let only_reports = options.has("--check --stat --numstat --summary --cached") && !options.has("--apply");
        if only_reports || options.has("--include --exclude --abort --continue --skip") {
            return;
        }
        let strip = options.value("-p").flatten().and_then(|count| count.parse().ok()).unwrap_or(1);
        let top = call.world.cwd.as_deref().and_then(Checkout::containing).map(|checkout| checkout.top);
        let sources: Vec<Option<&Arg>> =
            if options.operands.is_empty() { vec![None] } else { options.operands.iter().map(Some).collect() };
        for source in sources {
            let diff = self.diff_text(source, call.world, call).unwrap_or_default();
            // git's own format names files from the top of the checkout, and a plain diff from here.
            let cwd = top.clone().filter(|_| diff.contains("diff --git ")).or(call.world.cwd.clone());
            let below = options.value("--directory").flatten().unwrap_or_default();
            self.apply_diff(&diff, Some(strip), &World { cwd: cwd.map(|cwd| cwd.join(below)), ..call.world.clone() });
        }
    }
}

/// The index may list a file that a walk does not, so an unknown name follows the rest.
fn as_listed(names: Vec<String>, ending: char) -> String {
    lines(names.into_iter().chain([crate::shell::expand::UNKNOWN_TEXT.to_owned()]), ending)
}

/// The files that git does not ignore and that any of the pathspecs selects.
fn listed_files(folder: &Path, pathspecs: &[String]) -> Option<Vec<String>> {
    // Magic such as `:!keep.py` is not followed.
    if pathspecs.iter().any(|spec| spec.starts_with(':')) {
        return None;
    }
    let search = Search {
        honours_ignore_files: true,
        skipped_folders: vec![".git".to_owned()],
        ..Search::of_tree(folder.to_owned())
    };
    let mut names = Vec::new();
    for (count, file) in search.files().enumerate() {
        let name = file.strip_prefix(folder).ok()?.to_str().filter(|_| count < MAX_ENTRIES)?;
        let selects = |spec: &String| spec == "." || Path::new(name).starts_with(spec) || glob::matches(spec, name);
        if pathspecs.is_empty() || pathspecs.iter().any(selects) {
            names.push(name.to_owned());
        }
    }
    names.sort();
    Some(names)
}
