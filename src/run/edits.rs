//! What a role changed in its copy of the project, found by comparing the copy with a list made when it was new.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ticket::{MAX_OUTPUT_BYTES, hash_of};
use super::{Contents, Ticket};
use crate::freshness::stamping;
use crate::project::{Project, RepoPath, files, resolve, walk};

/// Beside the copy, where confined commands cannot write.
const LIST_FILE: &str = "files.json";
const MAX_EDITED_FILES: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// `None` removes the file.
    pub text: Option<String>,
    /// The hash of the project's file when it was copied.
    pub found: Option<String>,
}

pub type Edits = BTreeMap<RepoPath, Edit>;

#[derive(Default)]
pub struct Harvest {
    pub kept: Edits,
    /// A sentence on each change that does not count.
    pub ignored: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct List {
    files: BTreeMap<RepoPath, String>,
    /// The edits that an earlier try had made.
    carried: Edits,
}

fn files_in(root: &Path) -> Result<Vec<RepoPath>> {
    Ok(walk::list(root, &walk::exclusions(root, &[])?).files)
}

/// Lists a new copy, and then makes the earlier edits in it.
pub(super) fn prepare(folder: &Path, root: &Path, carried: Edits) -> Result<()> {
    let files = files_in(root)?
        .into_par_iter()
        .filter_map(|path| Some((hash_of(&root.join(&path))?, path)))
        .map(|(hash, path)| (path, hash))
        .collect();
    for (path, edit) in &carried {
        let (file, mode) = (root.join(path), std::fs::metadata(root.join(path)).map(|old| old.permissions().mode()));
        files::remove(&file)?;
        if let Some(text) = &edit.text {
            files::create(&file, text.as_bytes())?;
            std::fs::set_permissions(
                &file,
                PermissionsExt::from_mode(mode.unwrap_or(if text.starts_with("#!/") { 0o755 } else { 0o644 })),
            )?;
        }
    }
    files::create(&folder.join(LIST_FILE), &files::encode_record(&List { files, carried })?)
}

pub fn contents_with(edits: &Edits) -> Contents {
    let changed = edits.iter().map(|(path, edit)| (path.clone(), edit.text.clone().map(String::into_bytes)));
    Contents { changed: changed.collect(), ..Contents::default() }
}

impl Ticket {
    fn list_of_copy(&self) -> Option<List> {
        files::read_record(&self.folder.join(LIST_FILE)).ok()?
    }

    /// Empty for a ticket that may not edit, or whose workspace is gone.
    pub fn harvest(&self, project: &Project) -> Result<Harvest> {
        let (Some(editing), Some(site), Some(list)) = (&self.editing, &self.site, self.list_of_copy()) else {
            return Ok(Harvest::default());
        };
        let mut paths = [files_in(&site.root)?, list.files.keys().cloned().collect()].concat();
        paths.sort();
        paths.dedup();
        // The binary reads unconfined, so a link must not lead it elsewhere.
        let is_plain = |path: &RepoPath| resolve::follow(&site.root.join(path)) == site.root.join(path);
        let differs =
            |path: &RepoPath| !is_plain(path) || hash_of(&site.root.join(path)).as_ref() != list.files.get(path);
        let mut harvest = Harvest::default();
        for path in paths.into_par_iter().filter(differs).collect::<Vec<_>>() {
            let is_generated = || {
                files::read(&project.path(&path)).is_ok_and(|text| stamping::locate(project, &path, &text).is_some())
            };
            let text = || match files::read_optional(&site.root.join(&path)).map_err(|_| "cannot be read")? {
                Some(bytes) if bytes.len() > MAX_OUTPUT_BYTES => Err("is larger than the limit of 4 MiB"),
                bytes => bytes.map(String::from_utf8).transpose().map_err(|_| "is not UTF-8 text"),
            };
            let result = match editing.objection(&path) {
                Some(objection) => Err(objection),
                None if !is_plain(&path) => Err("is a link"),
                None if is_generated() => Err("is generated from a spec"),
                None if harvest.kept.len() == MAX_EDITED_FILES => Err("is past the limit of 500 changed files"),
                None => text(),
            };
            match result {
                Ok(text) => {
                    let found = list
                        .carried
                        .get(&path)
                        .map_or_else(|| list.files.get(&path).cloned(), |earlier| earlier.found.clone());
                    harvest.kept.insert(path, Edit { text, found });
                }
                Err(why) => harvest.ignored.push(format!("{path} {why}")),
            }
        }
        Ok(harvest)
    }

    pub(super) fn has_new_edits(&self, project: &Project) -> bool {
        self.list_of_copy().is_some_and(|list| self.harvest(project).is_ok_and(|harvest| harvest.kept != list.carried))
    }
}
