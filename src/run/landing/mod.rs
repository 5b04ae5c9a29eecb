//! Putting a run's files into the project and committing them: all of them, or none.
//!
//! A landing is saved before it begins, and every part of it can be done twice, so a landing
//! that was killed is simply carried out again.

mod commit;
mod index;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Content;
use super::checks::quoted;
use super::edits::Edit;
use super::ticket::hash_of;
use crate::freshness::watch;
use crate::project::git::{Checkout, Git};
use crate::project::text::listed;
use crate::project::{Project, RepoPath, files, resolve};
use commit::{Commit, Committer};
use index::Index;

/// Opens the reason of a landing that git or its hooks turned down.
pub const REFUSED: &str = "The commit was refused";

#[derive(Clone, Debug, Default)]
pub struct Landed {
    /// Why nothing landed.
    pub refusal: Option<String>,
    /// The landing's files as the user's git hooks left them, where that is not as they were written.
    pub rewritten: BTreeMap<RepoPath, Vec<u8>>,
    pub notes: Vec<String>,
}

impl Landed {
    pub fn remarks(&self) -> Vec<String> {
        let rewritten = (!self.rewritten.is_empty()).then(|| {
            format!(
                "a git hook changed {}; `unslop-guard status` shows what that left out of date",
                listed(self.rewritten.keys())
            )
        });
        self.notes.iter().cloned().chain(rewritten).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landing {
    id: String,
    pub job: usize,
    pub subject: String,
    /// Without one, the files are written and not committed.
    message: Option<String>,
    files: Vec<Replacement>,
    /// Texts to commit in place of working files, in which the user has changes of their own. `None` untracks one.
    committed_only: Vec<(RepoPath, Option<String>)>,
    /// Files that are written with the rest, and left out of the commit.
    #[serde(default)]
    uncommitted: Vec<RepoPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Replacement {
    path: RepoPath,
    /// `None` removes the file.
    text: Option<Content>,
    /// The hash of the file that it replaces.
    replaces: Option<String>,
    /// For a file that is new under this name.
    mode: Option<u32>,
    /// Whether the file was executable, and whether it will be, where that is not left as it is.
    executable: Option<(bool, bool)>,
}

impl Replacement {
    fn hash(&self) -> Option<String> {
        self.text.as_ref().map(Content::hash)
    }
}

/// Why no commit can be made, if none can.
pub fn obstacle(project: &Project) -> Option<String> {
    let Some(checkout) = Checkout::containing(project.root()) else {
        return Some(
            "The project is not in a git repository, and a build ends in a commit. Run `git init`.".to_owned(),
        );
    };
    if let Some(operation) = checkout.unfinished_operation() {
        return Some(format!("A git {operation} is under way. Finish it first."));
    }
    let has_identity = Git(project.root()).run(&["var", "GIT_COMMITTER_IDENT"]).is_ok();
    (!has_identity).then(|| "git does not know who commits. Set user.name and user.email with `git config`.".to_owned())
}

/// The hash by which a landing knows that a file is still as the run found it.
pub fn current_hash(project: &Project, path: &RepoPath) -> Option<String> {
    hash_of(&project.path(path))
}

impl Landing {
    pub fn new(job: usize, subject: &str, message: Option<String>) -> Result<Self> {
        let (files, committed_only) = (Vec::new(), Vec::new());
        Ok(Self {
            id: super::random_id(12)?,
            job,
            subject: subject.to_owned(),
            message,
            files,
            committed_only,
            uncommitted: Vec::new(),
        })
    }

    /// Writes a file, or removes it. Nothing lands unless it still has the hash `replaces`, or is still absent.
    pub fn replace(&mut self, path: &RepoPath, text: Option<String>, replaces: Option<String>) {
        let text = text.map(Content::Text);
        self.files.push(Replacement { path: path.clone(), text, replaces, mode: None, executable: None });
    }

    /// The same for an agent's edit, which may be binary or change the mode.
    pub fn apply(&mut self, project: &Project, path: &RepoPath, edit: &Edit, replaces: Option<String>) {
        let executable = Some((files::is_executable(&project.path(path)), edit.is_executable));
        self.files.push(Replacement {
            path: path.clone(),
            text: edit.content.clone(),
            replaces,
            mode: None,
            executable,
        });
    }

    /// Takes over the texts that git hooks made of its files.
    pub(super) fn adopt(&mut self, mut rewritten: BTreeMap<RepoPath, Content>) {
        self.files.iter_mut().for_each(|file| file.text = rewritten.remove(&file.path).or(file.text.take()));
    }

    /// Keeps the files that it has so far out of the commit.
    pub fn leave_uncommitted(&mut self) {
        self.uncommitted = self.paths().cloned().collect();
    }

    pub fn set_mode(&mut self, path: &RepoPath, mode: u32) {
        self.files.iter_mut().filter(|file| file.path == *path).for_each(|file| file.mode = Some(mode));
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn commit_without_writing(&mut self, path: &RepoPath, text: impl Into<Option<String>>) {
        self.committed_only.push((path.clone(), text.into()));
    }

    fn folder(&self, project: &Project) -> PathBuf {
        project.state_path("landing").join(&self.id)
    }

    /// Where the old text of its file of this number is kept.
    fn backup(&self, project: &Project, number: usize) -> PathBuf {
        self.folder(project).join(number.to_string())
    }

    fn committer<'a>(&'a self, project: &'a Project, lock: &'a File) -> Result<Option<Committer<'a>>> {
        let Some(message) = &self.message else { return Ok(None) };
        let checkout = Checkout::containing(project.root()).context("the project is not in a git repository")?;
        let index = Index::new(&self.folder(project), &checkout.git_dir);
        Ok(Some(Committer { project, landing: self, message, checkout, index, lock }))
    }

    /// `meanwhile` is called while git commits, if it does.
    pub(super) fn carry_out(&self, project: &Project, was_interrupted: bool, meanwhile: &dyn Fn()) -> Result<Landed> {
        let lock = super::state::lock(project, "landing")?;
        let (committer, mut landed) = (self.committer(project, &lock)?, Landed::default());
        let made = match committer.as_ref().filter(|_| was_interrupted).and_then(Committer::earlier_commit) {
            Some(commit) => Ok(Some(commit)),
            None => self.attempt(project, committer.as_ref(), &mut landed.notes, meanwhile)?,
        };
        for file in self.files.iter().filter(|_| made.is_ok() || self.is_written(project)) {
            let now = files::read_optional(&project.path(&file.path))?;
            let changed = now.filter(|now| file.text.as_ref().is_some_and(|text| text.to_bytes() != *now));
            landed.rewritten.extend(changed.map(|text| (file.path.clone(), text)));
        }
        match made {
            Ok(commit) => {
                landed.notes.extend(committer.map(|git| git.update_index(commit.as_ref())).transpose()?.flatten())
            }
            Err(refusal) => {
                self.undo(project)?;
                landed.refusal = Some(refusal);
            }
        }
        self.clean_up(project).map(|()| landed)
    }

    /// Finishes a landing whose commit was made, and undoes any other. Says whether it has landed.
    pub(super) fn abandon(&self, project: &Project) -> Result<bool> {
        let lock = super::state::lock(project, "landing")?;
        let made = self.committer(project, &lock)?.and_then(|committer| Some((committer.earlier_commit()?, committer)));
        match &made {
            Some((commit, committer)) => drop(committer.update_index(Some(commit))?),
            None => self.undo(project)?,
        }
        self.clean_up(project).map(|()| made.is_some())
    }

    /// Gives the commit, if one was needed, or the reason why nothing can land.
    fn attempt(
        &self,
        project: &Project,
        committer: Option<&Committer<'_>>,
        notes: &mut Vec<String>,
        meanwhile: &dyn Fn(),
    ) -> Result<Result<Option<Commit>, String>> {
        let mut pending = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            match current_hash(project, &file.path) {
                now if now == file.hash() => {}
                now if now == file.replaces => pending.push((number, file)),
                _ => {
                    return Ok(Err(format!(
                        "{} was changed while the run was going, and was left as it is.",
                        file.path
                    )));
                }
            }
        }
        let folder = self.folder(project);
        fs::create_dir_all(&folder)?;
        for (number, file) in pending {
            let path = project.path(&file.path);
            files::read_optional(&path)?.map(|old| files::write(&self.backup(project, number), &old)).transpose()?;
            let placed = file.text.as_ref().map_or_else(
                || files::remove_with_empty_folders(&path),
                |text| place(&text.to_bytes(), file.mode, &folder.join("staged"), &path),
            );
            if let Err(error) = placed {
                return Ok(Err(format!("{error:#}")));
            }
        }
        self.set_executable(project, |(_, will_be)| will_be)?;
        fs::write(folder.join(WRITTEN), b"")?;
        let made = committer.map_or(Ok(None), |committer| {
            for path in committer.stage()? {
                notes.extend(committer.archive_staged_version(path)?);
            }
            committer.commit(meanwhile)
        });
        Ok(made.map_err(|error| format!("{REFUSED}:\n{}", quoted(&format!("{error:#}")))))
    }

    /// One of its files as it was found, once all are written.
    fn text_before(&self, project: &Project, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        match self.files.iter().enumerate().find(|(_, file)| file.path == *path) {
            Some((_, file)) if file.replaces == file.hash() => files::read_optional(&project.path(path)),
            Some((number, _)) => files::read_optional(&self.backup(project, number)),
            None => Ok(None),
        }
    }

    fn set_executable(&self, project: &Project, pick: fn((bool, bool)) -> bool) -> Result<()> {
        let mut wanted = self.files.iter().filter_map(|file| Some((&file.path, pick(file.executable?))));
        wanted.try_for_each(|(path, is_wanted)| files::set_executable(&project.path(path), is_wanted))
    }

    fn is_written(&self, project: &Project) -> bool {
        self.folder(project).join(WRITTEN).exists()
    }

    /// Puts the old files back.
    fn undo(&self, project: &Project) -> Result<()> {
        for (number, file) in self.files.iter().enumerate() {
            let (path, backup) = (project.path(&file.path), self.backup(project, number));
            let now = current_hash(project, &file.path);
            // Once all was written, a hook may have reformatted it.
            let is_ours = now == file.hash();
            if now == file.replaces || !(is_ours || self.is_written(project)) {
                continue;
            }
            if !is_ours && let Some(changed) = files::read_optional(&path)? {
                archive(project, &file.path, &changed)?;
            }
            match (files::read_optional(&backup)?, &file.text) {
                (Some(old), _) => files::write(&path, &old)?,
                (None, _) if file.replaces.is_none() => files::remove_with_empty_folders(&path)?,
                // It was written as it already stood.
                (None, Some(text)) => files::write(&path, &text.to_bytes())?,
                (None, None) => {}
            }
        }
        self.set_executable(project, |(was, _)| was)
    }

    fn clean_up(&self, project: &Project) -> Result<()> {
        watch::forget(project)?;
        files::remove(&self.folder(project))
    }
}

/// In a landing's folder once every file is in place.
const WRITTEN: &str = "written";

/// The text is staged in our own folder, so that a kill leaves no stray file in the user's.
fn place(text: &[u8], mode: Option<u32>, staged: &Path, path: &Path) -> Result<()> {
    let old = fs::metadata(path).ok();
    files::remove(staged)?;
    if old.is_some() { files::write(staged, text) } else { files::create(staged, text) }?;
    let new_mode = mode.or(text.starts_with(b"#!/").then_some(0o755)).map(fs::Permissions::from_mode);
    old.map(|old| old.permissions()).or(new_mode).map(|mode| fs::set_permissions(staged, mode)).transpose()?;
    let path = resolve::follow(path);
    let moved = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(staged, &path));
    moved.or_else(|_| files::write(&path, text))
}

/// Keeps a text that is about to be replaced and that git does not have. Gives its place.
pub fn archive(project: &Project, path: &RepoPath, text: &[u8]) -> Result<String> {
    let time = crate::project::now().replace(['-', ':'], "");
    let folder = project.private_dir(crate::project::ARCHIVE_DIR)?;
    let mut names = std::iter::once(time.clone())
        .chain((2..).map(|number| format!("{time}-{number}")))
        .map(|time| format!("{}.{time}", path.as_str()));
    // Two texts may come within one second.
    let name = names
        .find(|name| files::read(&folder.join(name)).ok().is_none_or(|taken| taken == text))
        .context("no name is free")?;
    files::write(&folder.join(&name), text)?;
    Ok(format!("{}/{name}", crate::project::ARCHIVE_DIR))
}
