//! The project's files as the last commit has them, with or without an agent's edits.

use crate::project::RepoPath;
use crate::project::git::Git;
use crate::project::text::normalise;
use crate::run::edits::Edits;
use crate::run::{Context, committed};

pub fn text_of(bytes: Option<&[u8]>) -> String {
    String::from_utf8_lossy(&normalise(bytes.unwrap_or_default())).into_owned()
}

pub fn committed_text(context: &Context<'_>, path: &RepoPath) -> String {
    text_of(committed::bytes(context.project, path).as_deref())
}

/// A file as it would be with the edits.
pub fn edited_text(context: &Context<'_>, edits: &Edits, path: &RepoPath) -> String {
    edits.get(path).map_or_else(|| committed_text(context, path), |edit| text_of(edit.bytes().as_deref()))
}

/// The committed files that hold any of these texts.
pub fn files_with(context: &Context<'_>, texts: &[&str]) -> Vec<RepoPath> {
    let mut search = vec!["grep", "-z", "-I", "--files-with-matches", "--ignore-case", "--fixed-strings"];
    search.extend(texts.iter().flat_map(|text| ["-e", text]).chain(["HEAD", "--"]));
    let found = Git(context.project.root()).paths(&search).unwrap_or_default();
    found.iter().filter_map(|path| RepoPath::new(path.as_str().strip_prefix("HEAD:")?).ok()).collect()
}
