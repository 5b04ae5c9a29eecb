//! Putting a run's files into the project and committing them: all of them, or none.
//!
//! A landing is saved before it begins, and every part of it can be done twice, so a landing
//! that was killed is simply carried out again. The commit is made from an index of our own:
//! the user's hooks run, and what the user has staged stays staged.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::checks::quoted;
use super::ticket::hash_of;
use crate::freshness::watch;
use crate::header::hash;
use crate::project::git::{self, Checkout, Git};
use crate::project::{Project, RepoPath, files};

/// `Err` says why nothing landed.
pub type Landed = Result<(), String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landing {
    id: String,
    pub job: usize,
    pub subject: String,
    message: String,
    files: Vec<Replacement>,
    /// Texts to commit in place of working files, which the user has changed since and which stay as they are.
    committed_only: Vec<(RepoPath, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Replacement {
    path: RepoPath,
    text: String,
    /// The hash of the file that it replaces.
    replaces: Option<String>,
}

/// The hash by which a landing knows that a file is still as the run found it.
pub fn current_hash(project: &Project, path: &RepoPath) -> Option<String> {
    hash_of(&project.path(path))
}

impl Landing {
    pub fn new(job: usize, subject: &str, message: String) -> Result<Self> {
        let (files, committed_only) = (Vec::new(), Vec::new());
        Ok(Self { id: super::random_id(12)?, job, subject: subject.to_owned(), message, files, committed_only })
    }

    /// Nothing lands unless the file still has the hash `replaces`, or is still absent.
    pub fn write(&mut self, path: &RepoPath, text: String, replaces: Option<String>) {
        self.files.push(Replacement { path: path.clone(), text, replaces });
    }

    pub fn commit_without_writing(&mut self, path: &RepoPath, text: String) {
        self.committed_only.push((path.clone(), text));
    }

    fn folder(&self, project: &Project) -> PathBuf {
        project.state_path("landing").join(&self.id)
    }

    fn trailer(&self) -> String {
        format!("Unslop-Landing: {}", self.id)
    }

    fn is_committed(&self, project: &Project) -> bool {
        let recent = Git(project.root()).line(&["log", "--max-count=200", "--format=%B"]);
        recent.is_ok_and(|messages| messages.contains(&self.trailer()))
    }

    pub(super) fn carry_out(&self, project: &Project, was_interrupted: bool) -> Result<Landed> {
        let lock = super::state::lock(project, "landing")?;
        let landed = if was_interrupted && self.is_committed(project) { Ok(()) } else { self.attempt(project, &lock)? };
        self.settle(project, &lock, landed.is_ok())?;
        Ok(landed)
    }

    /// Finishes a landing whose commit was made, and undoes any other.
    pub(super) fn abandon(&self, project: &Project) -> Result<()> {
        let lock = super::state::lock(project, "landing")?;
        self.settle(project, &lock, self.is_committed(project))
    }

    fn attempt(&self, project: &Project, lock: &File) -> Result<Landed> {
        let checkout = Checkout::containing(project.root()).context("the project is not in a git repository")?;
        if let Some(operation) = checkout.unfinished_operation() {
            anyhow::bail!(
                "a git {operation} is under way; finish it, then `unslop-guard run next` lands {}",
                self.subject
            );
        }
        let mut pending = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            match current_hash(project, &file.path) {
                now if now == Some(hash::exact(file.text.as_bytes())) => {}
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
            let (path, staged) = (project.path(&file.path), folder.join("staged"));
            // Staged in our own folder, so that a kill leaves no stray file in the user's.
            files::remove(&staged)?;
            match files::read_optional(&path)? {
                Some(old) => {
                    files::write(&folder.join(number.to_string()), &old)?;
                    files::write(&staged, file.text.as_bytes())?;
                }
                None => files::create(&staged, file.text.as_bytes())?,
            }
            let script_mode = file.text.starts_with("#!/").then(|| fs::Permissions::from_mode(0o755));
            let mode = fs::metadata(&path).ok().map(|old| old.permissions()).or(script_mode);
            mode.map(|mode| fs::set_permissions(&staged, mode)).transpose()?;
            let path = crate::project::resolve::follow(&path);
            let placed = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(&staged, &path));
            if placed.is_err()
                && let Err(error) = files::write(&path, file.text.as_bytes())
            {
                return Ok(Err(format!("{error:#}")));
            }
        }
        Ok(self
            .commit(project, &checkout, lock)
            .map_err(|error| format!("The commit was refused:\n{}", quoted(&format!("{error:#}")))))
    }

    /// Runs git with the lock as its input, so that the lock lasts as long as git does even if we are killed.
    fn git(
        &self,
        project: &Project,
        lock: &File,
        is_own_index: bool,
        arguments: &[&str],
        paths: &[&RepoPath],
    ) -> Result<()> {
        let mut command = Git(project.root()).command(arguments);
        command.args(paths.iter().map(|path| git::literal(path))).stdin(lock.try_clone()?);
        if is_own_index {
            command.env("GIT_INDEX_FILE", self.folder(project).join("index"));
        }
        git::output(&mut command).map(drop)
    }

    fn commit(&self, project: &Project, checkout: &Checkout, lock: &File) -> Result<()> {
        let own = |arguments: &[&str], paths: &[&RepoPath]| self.git(project, lock, true, arguments, paths);
        let (git, index) = (Git(project.root()), self.folder(project).join("index"));
        files::remove(&index.with_extension("lock"))?;
        files::remove(&index)?;
        // A link to the real index keeps what git knows of unchanged files. git replaces an index, never edits it.
        let _ = fs::hard_link(checkout.git_dir.join("index"), &index);
        own(&["read-tree", "--reset", "HEAD"], &[])
            .or_else(|error| if git.head().is_none() { own(&["read-tree", "--empty"], &[]) } else { Err(error) })?;

        let mut paths: Vec<&RepoPath> = self.files.iter().map(|file| &file.path).collect();
        if own(&["add", "--"], &paths).is_err() {
            paths.retain(|path| !git.ignores(path.as_str()));
            own(&["add", "--"], &paths)?;
        }
        for (path, text) in &self.committed_only {
            let from_top = checkout.prefix(project.root()).child(path.as_str());
            own(
                &[
                    "update-index",
                    "--add",
                    "--cacheinfo",
                    "100644",
                    &git.store(path, text.as_bytes())?,
                    from_top.as_str(),
                ],
                &[],
            )?;
        }
        let message = format!("{}\n\n{}\n", self.message.trim_end(), self.trailer());
        // Housekeeping is left to the user's own commits; it would hold our lock for as long as it runs.
        own(&["-c", "maintenance.auto=false", "commit", "--quiet", "--message", &message], &[])
            .or_else(|error| own(&["diff", "--cached", "--quiet"], &[]).map_err(|_| error))
    }

    /// Tells the user's index of the commit, or puts the old files back.
    fn settle(&self, project: &Project, lock: &File, is_committed: bool) -> Result<()> {
        if is_committed {
            // A version that the user staged during the run is theirs to keep.
            let is_unstaged = |path: &&RepoPath| {
                let git = Git(project.root());
                git.show("", path.as_str())
                    .ok()
                    .is_none_or(|staged| git.show("HEAD~", path.as_str()).is_ok_and(|old| old == staged))
            };
            let kept = self.committed_only.iter().map(|(path, _)| path).filter(is_unstaged);
            let paths: Vec<&RepoPath> = self.files.iter().map(|file| &file.path).chain(kept).collect();
            self.git(project, lock, false, &["reset", "--quiet", "--"], &paths).context(
                "the files are committed, but git's index could not be updated; run `unslop-guard run next` again",
            )?;
        } else {
            for (number, file) in self.files.iter().enumerate() {
                let (path, backup) = (project.path(&file.path), self.folder(project).join(number.to_string()));
                let now = current_hash(project, &file.path);
                // Once our index exists, all was written, and a hook may have reformatted it since.
                let is_ours = now == Some(hash::exact(file.text.as_bytes()));
                if now == file.replaces || !(is_ours || self.folder(project).join("index").exists()) {
                    continue;
                }
                if !is_ours && let Some(changed) = files::read_optional(&path)? {
                    archive(project, &file.path, &changed)?;
                }
                match files::read_optional(&backup)? {
                    Some(old) => files::write(&path, &old)?,
                    None if file.replaces.is_none() => {
                        files::remove(&path)?;
                        path.ancestors().skip(1).take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
                    }
                    None => {}
                }
            }
        }
        watch::forget(project)?;
        files::remove(&self.folder(project))
    }
}

/// Keeps a text that is about to be replaced and that git does not have. Gives its place.
pub fn archive(project: &Project, path: &RepoPath, text: &[u8]) -> Result<String> {
    let time = crate::project::now().replace(['-', ':'], "");
    let name = format!("{}.{time}", path.as_str());
    files::write(&project.private_dir(crate::project::ARCHIVE_DIR)?.join(&name), text)?;
    Ok(format!("{}/{name}", crate::project::ARCHIVE_DIR))
}
