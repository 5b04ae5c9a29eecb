//! What a role changed in its copy of the project, found by comparing the copy with a list made when it was new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ticket::{MAX_OUTPUT_BYTES, hash_of};
use super::{Content, Contents, Ticket};
use crate::freshness::stamping;
use crate::project::{Project, RepoPath, files, resolve, walk};

/// Beside the copy, where confined commands cannot write.
const LIST_FILE: &str = "files.json";
const MAX_EDITED_FILES: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// `None` removes the file.
    pub content: Option<Content>,
    pub is_executable: bool,
    /// The hash of the project's file when it was copied.
    pub found: Option<String>,
}

impl Edit {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.content.as_ref().map(Content::to_bytes)
    }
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
    executable: BTreeSet<RepoPath>,
    /// The edits that an earlier try had made.
    carried: Edits,
}

fn files_in(root: &Path) -> Result<Vec<RepoPath>> {
    Ok(walk::list(root, &walk::exclusions(root, &[])?).files)
}

/// Lists a new copy, and then makes the earlier edits in it.
pub(super) fn prepare(folder: &Path, root: &Path, carried: Edits) -> Result<()> {
    let files: BTreeMap<RepoPath, String> = files_in(root)?
        .into_par_iter()
        .filter_map(|path| Some((hash_of(&root.join(&path))?, path)))
        .map(|(hash, path)| (path, hash))
        .collect();
    let executable = files.keys().filter(|path| files::is_executable(&root.join(path))).cloned().collect();
    for (path, edit) in &carried {
        files::remove(&root.join(path))?;
        edit.bytes().map(|bytes| files::create(&root.join(path), &bytes)).transpose()?;
        files::set_executable(&root.join(path), edit.is_executable)?;
    }
    files::create(&folder.join(LIST_FILE), &files::encode_record(&List { files, executable, carried })?)
}

pub fn contents_with(edits: &Edits) -> Contents {
    let changed = edits.iter().map(|(path, edit)| (path.clone(), edit.bytes())).collect();
    let executable = edits.iter().map(|(path, edit)| (path.clone(), edit.is_executable)).collect();
    Contents { changed, executable, ..Contents::default() }
}

/// Drops the new files that a run of the tests leaves behind. An edit to a file of the project always stays.
pub fn drop_leftovers(edits: &mut Edits, is_leftover: impl Fn(&RepoPath) -> bool) {
    edits.retain(|path, edit| edit.found.is_some() || !is_leftover(path));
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
        let is_executable = |path: &RepoPath| files::is_executable(&site.root.join(path));
        let differs = |path: &RepoPath| {
            !is_plain(path)
                || hash_of(&site.root.join(path)).as_ref() != list.files.get(path)
                || is_executable(path) != list.executable.contains(path)
        };
        let mut harvest = Harvest::default();
        for path in paths.into_par_iter().filter(differs).collect::<Vec<_>>() {
            let is_generated = || {
                files::read(&project.path(&path)).is_ok_and(|text| stamping::locate(project, &path, &text).is_some())
            };
            let bytes = || match files::read_optional(&site.root.join(&path)).map_err(|_| "cannot be read")? {
                Some(bytes) if bytes.len() > MAX_OUTPUT_BYTES => Err("is larger than the limit of 4 MiB"),
                Some(bytes) if is_executable(&path) && bytes.contains(&0) => Err("is a compiled program"),
                bytes => Ok(bytes),
            };
            let result = match editing.objection(&path) {
                Some(objection) => Err(objection),
                None if !is_plain(&path) => Err("is a link"),
                None if is_generated() => Err("is generated from a spec"),
                None if harvest.kept.len() == MAX_EDITED_FILES => Err("is past the limit of 500 changed files"),
                None => bytes(),
            };
            match result {
                Ok(bytes) => {
                    let found = list
                        .carried
                        .get(&path)
                        .map_or_else(|| list.files.get(&path).cloned(), |earlier| earlier.found.clone());
                    // The file tools cannot set a mode.
                    let is_new_script = found.is_none() && bytes.as_ref().is_some_and(|text| text.starts_with(b"#!/"));
                    let is_executable = is_new_script || is_executable(&path);
                    harvest.kept.insert(path, Edit { content: bytes.map(Content::from), is_executable, found });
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
