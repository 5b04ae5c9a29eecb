//! What a rebuild keeps of a file that its Builder never saw, and which other files would show it the text.

use std::collections::HashSet;

use anyhow::Result;
use rayon::prelude::*;

use super::work::{Source, Work};
use crate::mutation::MAX_SOURCE_BYTES;
use crate::project::git::Git;
use crate::project::text::listed;
use crate::project::{RepoPath, files};
use crate::run::Context;
use crate::workflow::callers;

/// The draft below the old file's shebang or build constraints. Those of a person's file outrank a Builder's guess.
pub fn with_first_lines(work: &Work, source: &Source, draft: String) -> String {
    let length = |text: &str| -> usize {
        let is_directive = |line: &&str| {
            (line.starts_with("#!") && !line.starts_with("#!["))
                || (source.path.extension() == "go"
                    && (line.starts_with("//go:build ") || line.starts_with("// +build ")))
        };
        text.split_inclusive('\n').take_while(is_directive).map(str::len).sum()
    };
    let old = source.old.as_deref().filter(|_| !source.is_surgical).unwrap_or_default();
    let (first, (own, rest)) = (old[..length(old)].trim_end(), draft.split_at(length(&draft)));
    if first.is_empty() || (!own.is_empty() && (!work.takes_over() || work.spec.contains(own.trim_end()))) {
        return draft;
    }
    let gap = if first.starts_with("//") && !rest.starts_with('\n') { "\n" } else { "" };
    format!("{first}\n{gap}{rest}")
}

/// A complaint if a draft lacks a name that other files take from the original.
pub fn dropped_names(context: &Context<'_>, work: &Work, source: &Source) -> Result<Option<String>> {
    let Some((old, draft)) = source.old.as_ref().zip(source.draft.as_ref()).filter(|_| work.takes_over()) else {
        return Ok(None);
    };
    let whole = [draft, source.tail.as_deref().unwrap_or_default()].concat();
    let mut used = callers::names_in_use(context, &source.path, old)?;
    used.retain(|name, _| !callers::offers(&source.path, &whole, name));
    let uses = used.iter().map(|(name, user)| format!("`{name}` (in {user})"));
    Ok((!used.is_empty()).then(|| format!("{} must provide what other files use: {}.", source.path, listed(uses))))
}

/// Backups, forks and translations of the originals of a takeover, under any name.
pub fn near_copies(context: &Context<'_>, work: &Work) -> Result<Vec<RepoPath>> {
    if !work.takes_over() {
        return Ok(Vec::new());
    }
    let originals: Vec<_> =
        work.sources.iter().filter_map(|source| Some((&source.path, telling_lines(source.old.as_ref()?)))).collect();
    let is_needed = |path: &RepoPath| {
        *path == work.spec_path
            || work.tests.iter().any(|tests| tests.path == *path)
            || work.sources.iter().any(|source| source.path == *path)
    };
    let project = context.project;
    let is_copy = |path: &RepoPath| {
        let text = files::read_head(&project.path(path), MAX_SOURCE_BYTES as u64).unwrap_or_default();
        let own = telling_lines(&String::from_utf8_lossy(&text));
        originals.iter().any(|(original, lines)| resembles(lines, &own, path.name().contains(original.stem())))
    };
    // The survey's list would lack what `exclude_patterns` names, which a copy of the project has.
    let listed = Git(project.root()).paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    Ok(listed.into_par_iter().filter(|path| !is_needed(path) && is_copy(path)).collect())
}

/// Without white space, and without the marks of a comment, a quotation or a diff.
fn telling_lines(text: &str) -> HashSet<String> {
    const TELLING_LENGTH: usize = 8;
    let is_boilerplate = |line: &&str| {
        ["#!", "import ", "from ", "use ", "package ", "#include"].iter().any(|start| line.starts_with(start))
    };
    let bare = |line: &str| {
        let statement = line.split(" # ").next().and_then(|line| line.split(" // ").next()).unwrap_or(line);
        statement.replace(char::is_whitespace, "").trim_start_matches(['#', '/', '>', '+', '-']).to_owned()
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !is_boilerplate(line))
        .map(bare)
        .filter(|line| line.len() >= TELLING_LENGTH)
        .collect()
}

fn resembles(original: &HashSet<String>, other: &HashSet<String>, is_namesake: bool) -> bool {
    /// Fewer shared lines than this can be chance.
    const SEVERAL: usize = 4;
    let shared = original.intersection(other).count();
    let [is_most_of_original, is_most_of_other] = [original, other].map(|lines| shared * 5 >= lines.len() * 4);
    match shared {
        0 => false,
        _ if is_namesake && shared * 2 >= original.len() => true,
        1..SEVERAL => is_most_of_original && is_most_of_other,
        _ => is_most_of_original || is_most_of_other,
    }
}
