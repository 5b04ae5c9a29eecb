//! Carrying edits over to files that have changed since they were copied.

use std::path::PathBuf;

use anyhow::Result;

use super::edits::{Edit, Edits};
use super::{Content, Context, workspace};
use crate::header::hash;
use crate::project::git::Git;
use crate::project::{RepoPath, files};

fn kept_text(context: &Context<'_>, hash: &str) -> Result<PathBuf> {
    Ok(workspace::claim(context.project, &context.run, &context.run)?.join("texts").join(hash))
}

/// Keeps the present text of each edited file for as long as the run lasts, since git may never see it.
pub fn keep_present_texts(context: &Context<'_>, edits: &Edits) -> Result<()> {
    for path in edits.keys() {
        if let Some(text) = files::read_optional(&context.project.path(path))? {
            files::replace(&kept_text(context, &hash::exact(&text))?, &text)?;
        }
    }
    Ok(())
}

/// The text that an edit was made from, if it can still be found.
pub fn base_of(context: &Context<'_>, path: &RepoPath, edit: &Edit) -> Option<Vec<u8>> {
    let found = edit.found.as_deref()?;
    let is_base = |text: &[u8]| hash::exact(text) == found;
    let present = files::read(&context.project.path(path)).ok().filter(|text| is_base(text));
    present
        .or_else(|| files::read(&kept_text(context, found).ok()?).ok())
        .or_else(|| Git(context.project.root()).earlier_text(path, is_base))
}

/// Both sides' changes to `base`, unless they conflict.
pub fn merged(context: &Context<'_>, base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<String> {
    let folder = tempfile::tempdir().ok()?;
    let mut command = Git(context.project.root()).command(&["merge-file", "--stdout", "--quiet"]);
    for (name, text) in [("ours", ours), ("base", base), ("theirs", theirs)] {
        files::create(&folder.path().join(name), text).ok()?;
        command.arg(folder.path().join(name));
    }
    String::from_utf8(crate::project::git::output(&mut command).ok()?).ok()
}

/// The edits as they apply to the project now, and those that no longer do.
pub fn onto_project(context: &Context<'_>, edits: &Edits) -> Result<(Edits, Edits)> {
    let (mut applying, mut conflicting) = (Edits::new(), Edits::new());
    for (path, edit) in edits {
        let present = files::read_optional(&context.project.path(path))?;
        let found = present.as_deref().map(hash::exact);
        let content = if found == edit.found || present == edit.bytes() {
            Some(edit.content.clone())
        } else {
            let sides = edit.bytes().zip(present).zip(base_of(context, path, edit));
            let text = sides.and_then(|((ours, theirs), base)| merged(context, &base, &ours, &theirs));
            text.map(|text| Some(Content::Text(text)))
        };
        match content {
            Some(content) => applying.insert(path.clone(), Edit { content, found, ..edit.clone() }),
            None => conflicting.insert(path.clone(), edit.clone()),
        };
    }
    Ok((applying, conflicting))
}
