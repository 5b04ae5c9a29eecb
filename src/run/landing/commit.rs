//! A landing's dealings with git. The commit is made from an index of our own: the user's hooks run, and
//! what the user has staged stays staged.

use std::fs::File;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::index::Index;
use super::{Landing, archive};
use crate::project::git::{self, Checkout, Git, Started};
use crate::project::text::{listed, normalise};
use crate::project::{Project, RepoPath, files};

const STAGED_FILES: [&str; 8] = [
    "diff-index",
    "--cached",
    "--name-only",
    "-z",
    "--ignore-submodules=none",
    "--ita-invisible-in-index",
    "HEAD",
    "--",
];

pub struct Committer<'a> {
    pub project: &'a Project,
    pub landing: &'a Landing,
    pub message: &'a str,
    pub checkout: Checkout,
    pub index: Index,
    pub lock: &'a File,
}

pub struct Commit {
    name: String,
    /// It is known that no hook put anything into it.
    is_as_staged: bool,
}

impl Committer<'_> {
    fn git(&self) -> Git<'_> {
        Git(self.project.root())
    }

    fn trailer(&self) -> String {
        format!("Unslop-Landing: {}", self.landing.id)
    }

    /// The commit that an interrupted landing had made.
    pub fn earlier_commit(&self) -> Option<Commit> {
        let recent = self.git().line(&["log", "--max-count=200", "-z", "--format=%H %B"]).ok()?;
        let (name, _) = recent.split('\0').find(|commit| commit.contains(&self.trailer()))?.split_once(' ')?;
        Some(Commit { name: name.to_owned(), is_as_staged: false })
    }

    /// Has git take the lock as its input, so that the lock lasts as long as git does even if we are killed.
    fn start(&self, is_own_index: bool, arguments: &[&str], paths: &[&RepoPath]) -> Result<Started> {
        let mut command = self.git().command(arguments);
        command.args(paths.iter().map(|path| git::literal(path))).stdin(self.lock.try_clone()?);
        // A pre-commit hook is not shown the message, and may need to know a red commit.
        command.env("UNSLOP_COMMIT", self.message.lines().next().unwrap_or_default());
        if is_own_index {
            command.env("GIT_INDEX_FILE", &self.index.own);
        }
        Started::new(&mut command)
    }

    fn own(&self, arguments: &[&str]) -> Result<()> {
        self.start(true, arguments, &[])?.output().map(drop)
    }

    fn paths(&self) -> Vec<&RepoPath> {
        self.landing.paths().filter(|path| !self.landing.uncommitted.contains(path)).collect()
    }

    /// Fills our index with the last commit and the landing's files. Gives those of them that the user may have staged.
    pub fn stage(&self) -> Result<Vec<&RepoPath>> {
        let is_copied = self.index.branch_off()?;
        let may_hold_intents = is_copied && self.index.may_hold_intents();
        // Most often nothing is staged, so the files are added while git finds that out.
        let adding = (is_copied && !may_hold_intents).then(|| self.start_adding(&self.paths())).transpose()?;
        let mut compare = self.git().command(&STAGED_FILES);
        let comparing = Started::new(compare.envs(is_copied.then_some(("GIT_INDEX_FILE", &self.index.base))))?;
        let added = adding.map(|adding| self.finish_adding(adding));
        let staged = comparing.output();
        if let (Some(added), Ok([])) = (added, staged.as_deref()) {
            return added.map(|()| Vec::new());
        }
        if may_hold_intents && let Ok(names @ [_, ..]) = staged.as_deref() {
            self.forget(names)?;
        }
        self.index.part_ways()?;
        self.own(&["read-tree", "--reset", "HEAD"]).or_else(|error| {
            if self.git().head().is_none() { self.own(&["read-tree", "--empty"]) } else { Err(error) }
        })?;
        let prefix = self.checkout.prefix(self.project.root());
        let may_be_staged = |path: &&RepoPath| {
            let name = prefix.child(path.as_str());
            staged.as_ref().map_or(true, |names| names.split_str("\0").any(|staged| staged == name.as_str().as_bytes()))
        };
        self.finish_adding(self.start_adding(&self.paths())?)?;
        Ok(self.paths().into_iter().filter(may_be_staged).collect())
    }

    /// Takes entries out of our index. `read-tree` would keep an intent to add an empty file that the last commit has,
    /// and git would commit that as a removal.
    fn forget(&self, names: &[u8]) -> Result<()> {
        let list = self.index.own.with_extension("staged");
        files::replace(&list, names)?;
        let mut command = Git(&self.checkout.top).command(&["update-index", "--force-remove", "-z", "--stdin"]);
        git::output(command.env("GIT_INDEX_FILE", &self.index.own).stdin(File::open(list)?)).map(drop)
    }

    /// Archives a staged version that the commit will supersede and that exists nowhere else. Gives a note if it did.
    pub fn archive_staged_version(&self, path: &RepoPath) -> Result<Option<String>> {
        let Ok(staged) = self.git().show("", path.as_str()) else {
            return Ok(None);
        };
        let working = self.landing.text_before(self.project, path)?;
        if staged.is_empty() || working.is_some_and(|working| normalise(&working) == normalise(&staged)) {
            return Ok(None);
        }
        let place = archive(self.project, &path.with_suffix(".staged"), &staged)?;
        Ok(Some(format!("the staged version of {path} is in {place}")))
    }

    /// Without paths git would add every file, so it is not started.
    fn start_adding(&self, paths: &[&RepoPath]) -> Result<Option<Started>> {
        (!paths.is_empty()).then(|| self.start(true, &["add", "--all", "--"], paths)).transpose()
    }

    fn finish_adding(&self, adding: Option<Started>) -> Result<()> {
        if adding.is_some_and(|adding| adding.output().is_err()) {
            // git refuses what is ignored, and what is neither there nor tracked.
            let is_known =
                |path: &RepoPath| self.project.path(path).exists() || self.git().show("HEAD", path.as_str()).is_ok();
            let mut paths = self.paths();
            paths.retain(|path| is_known(path) && !self.git().ignores(path.as_str()));
            self.start_adding(&paths)?.map(Started::output).transpose()?;
        }
        for (path, text) in &self.landing.committed_only {
            let Some(text) = text else {
                self.own(&["update-index", "--force-remove", "--", path.as_str()])?;
                continue;
            };
            self.own(&["update-index", "--add", "--cacheinfo", &self.git().index_entry(path, text.as_bytes())?])?;
        }
        Ok(())
    }

    /// Gives the commit, unless there was nothing to commit.
    pub fn commit(&self, meanwhile: &dyn Fn()) -> Result<Option<Commit>> {
        let message = format!("{}\n\n{}\n", self.message.trim_end(), self.trailer());
        let before = files::read(&self.index.own).unwrap_or_default();
        // Housekeeping is left to the user's own commits; it would hold our lock for as long as it runs.
        let committing =
            self.start(true, &["-c", "maintenance.auto=false", "commit", "--quiet", "--message", &message], &[])?;
        meanwhile();
        match committing.output() {
            Ok(_) => Ok(Some(Commit { name: "HEAD".to_owned(), is_as_staged: self.index.has_entries_of(&before) })),
            Err(error) => self.own(&["diff", "--cached", "--quiet"]).map(|()| None).map_err(|_| error),
        }
    }

    /// Tells the user's index of the commit. Gives a note on any file that a hook put into it.
    pub fn update_index(&self, commit: Option<&Commit>) -> Result<Option<String>> {
        self.index.drop_stale_lock()?;
        if commit.is_some_and(|commit| commit.is_as_staged) && self.index.replace_users()? {
            return Ok(None);
        }
        let may_hold_others = |commit: &&Commit| !commit.is_as_staged || !self.landing.committed_only.is_empty();
        let commit = commit.filter(may_hold_others).map(|commit| commit.name.as_str());
        let reset = |paths: &[&RepoPath], from_top: &[String]| {
            let from_top: Vec<&str> = from_top.iter().map(String::as_str).collect();
            self.start(false, &[&["reset", "--quiet", "--"], &from_top[..]].concat(), paths)?.output().context(
                "the files are committed, but git's index could not be updated; run `unslop-guard run next` again",
            )
        };
        let (top, prefix, written) = (Git(&self.checkout.top), self.checkout.prefix(self.project.root()), self.paths());
        let list = |commit| top.start(&["diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit]);
        let listing = commit.map(list).transpose()?;
        (!written.is_empty()).then(|| reset(&written, &[])).transpose()?;
        let changed = listing.map_or(Ok(Vec::new()), Started::paths);
        let is_among =
            |paths: &[&RepoPath], path: &RepoPath| paths.iter().any(|own| prefix.child(own.as_str()) == *path);
        let others: Vec<RepoPath> = changed?.into_iter().filter(|path| !is_among(&written, path)).collect();

        // A version that the user staged is theirs to keep.
        let parent = format!("{}~", commit.unwrap_or_default());
        let is_unstaged = |path: &&RepoPath| top.show("", path.as_str()).ok() == top.show(&parent, path.as_str()).ok();
        let behind: Vec<String> =
            others.iter().filter(is_unstaged).map(|path| format!(":(top,literal){}", path.as_str())).collect();
        if !behind.is_empty() {
            reset(&[], &behind)?;
        }
        let unwritten: Vec<&RepoPath> = self.landing.committed_only.iter().map(|(path, _)| path).collect();
        let by_hook: Vec<&RepoPath> = others.iter().filter(|path| !is_among(&unwritten, path)).collect();
        Ok((!by_hook.is_empty()).then(|| format!("a git hook added {} to the commit", listed(by_hook))))
    }
}
