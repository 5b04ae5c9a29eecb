//! What a script has landed, and how to put those files back: in the working tree, the index and the last commit.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changeset::Changeset;
use super::generate::ALIGNMENT_SUMMARY;
use crate::header::hash;
use crate::header::store::Stamps;
use crate::project::git::Git;
use crate::project::{Project, RepoPath, STAMPS_FILE, files};
use crate::run::landing::{self, current_hash};
use crate::run::{Context, Reversal};

/// A file before the script first landed it. `None` is a file that was not there.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Before {
    saved: Option<String>,
    staged: Option<String>,
    committed: Option<String>,
}

impl Before {
    pub fn of(project: &Project, path: &RepoPath) -> Self {
        let in_git = |revision| String::from_utf8(Git(project.root()).show(revision, path.as_str()).ok()?).ok();
        Self { saved: std::fs::read_to_string(project.path(path)).ok(), staged: in_git(""), committed: in_git("HEAD") }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Touch {
    pub before: Before,
    pub hash_after: Option<String>,
}

/// Archives what has been written over the landed files since, and gives the landing that restores them.
pub fn of(context: &Context<'_>, touched: &BTreeMap<RepoPath, Touch>) -> Result<Option<Reversal>> {
    let (project, mut notes) = (context.project, Vec::new());
    let mut changeset = Changeset::committed(context, "Undo an aborted takeover", "");
    for (path, Touch { before, hash_after }) in touched {
        let now = current_hash(project, path);
        let is_changed = now != *hash_after && now != before.saved.as_ref().map(|text| hash::exact(text.as_bytes()));
        // Other runs write to these two as well.
        if is_changed && path.as_str() == ALIGNMENT_SUMMARY {
            continue;
        } else if is_changed && path.as_str() == STAMPS_FILE {
            let stamps = Stamps::parse(before.saved.as_deref().map(str::as_bytes))?;
            touched.keys().for_each(|file| changeset.set_stamp(file, stamps.files.get(file).cloned()));
            continue;
        }
        if is_changed && let Some(text) = files::read_optional(&project.path(path))? {
            notes.push(format!("Your later version of {path} is in {}.", landing::archive(project, path, &text)?));
        }
        changeset.replace(path, before.saved.clone(), now);
        if before.committed != before.saved {
            changeset.commit_instead(path, before.committed.clone());
        }
    }
    Ok(changeset.into_landing("the takeover")?.map(|landing| Reversal { landing, notes }))
}

/// Stages again what was staged, once the reversal has left the index like its commit.
pub fn restage(project: &Project, touched: &BTreeMap<RepoPath, Touch>) -> Result<()> {
    for (path, Touch { before, .. }) in
        touched.iter().filter(|(_, touch)| touch.before.staged != touch.before.committed)
    {
        let git = Git(project.root());
        let Some(text) = &before.staged else {
            git.run(&["update-index", "--force-remove", "--", path.as_str()])?;
            continue;
        };
        let entry = git.index_entry(path, text.as_bytes())?;
        git.run(&["update-index", "--add", "--cacheinfo", &entry])?;
    }
    Ok(())
}
