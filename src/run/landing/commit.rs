//! A landing's dealings with git. The commit is made from an index of our own: the user's hooks run, and
//! what the user has staged stays staged.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Landing, archive};
use crate::project::git::{self, Checkout, Git};
use crate::project::text::listed;
use crate::project::{Project, RepoPath, files};

pub struct Committer<'a> {
    pub project: &'a Project,
    pub landing: &'a Landing,
    pub message: &'a str,
    pub checkout: Checkout,
    pub lock: &'a File,
}

impl Committer<'_> {
    fn git(&self) -> Git<'_> {
        Git(self.project.root())
    }

    fn own_index(&self) -> PathBuf {
        self.landing.folder(self.project).join("index")
    }

    fn trailer(&self) -> String {
        format!("Unslop-Landing: {}", self.landing.id)
    }

    /// The commit that an interrupted landing had made.
    pub fn earlier_commit(&self) -> Option<String> {
        let recent = self.git().line(&["log", "--max-count=200", "-z", "--format=%H %B"]).ok()?;
        Some(recent.split('\0').find(|commit| commit.contains(&self.trailer()))?.split_once(' ')?.0.to_owned())
    }

    /// Runs git with the lock as its input, so that the lock lasts as long as git does even if we are killed.
    fn run(&self, is_own_index: bool, arguments: &[&str], paths: &[&RepoPath]) -> Result<Vec<u8>> {
        let mut command = self.git().command(arguments);
        command.args(paths.iter().map(|path| git::literal(path))).stdin(self.lock.try_clone()?);
        // A pre-commit hook is not shown the message, and may need to know a red commit.
        command.env("UNSLOP_COMMIT", self.message.lines().next().unwrap_or_default());
        if is_own_index {
            command.env("GIT_INDEX_FILE", self.own_index());
        }
        git::output(&mut command)
    }

    fn paths(&self) -> Vec<&RepoPath> {
        self.landing.paths().filter(|path| !self.landing.uncommitted.contains(path)).collect()
    }

    /// Archives each staged version that the commit will supersede and that exists nowhere else.
    pub fn archive_staged_versions(&self) -> Result<Vec<String>> {
        let arguments =
            ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--"];
        let status = self.run(false, &arguments, &self.paths())?;
        let prefix = self.checkout.prefix(self.project.root());
        let is_only_staged = |path: &&RepoPath| {
            status.split(|&byte| byte == 0).any(|entry| {
                matches!(entry, [b'M' | b'A', b'M' | b'D', b' ', name @ ..] if name == prefix.child(path.as_str()).as_str().as_bytes())
            })
        };
        let keep = |path: &RepoPath| {
            let place = archive(self.project, &path.with_suffix(".staged"), &self.git().show("", path.as_str())?)?;
            Ok(format!("the staged version of {path} is in {place}"))
        };
        self.paths().into_iter().filter(is_only_staged).map(keep).collect()
    }

    /// Fills our index with the last commit.
    pub fn prepare(&self) -> Result<()> {
        let index = self.own_index();
        files::remove(&index.with_extension("lock"))?;
        files::remove(&index)?;
        // A link to the real index keeps what git knows of unchanged files. git replaces an index, never edits it.
        let _ = fs::hard_link(self.checkout.git_dir.join("index"), &index);
        let filled = self.run(true, &["read-tree", "--reset", "HEAD"], &[]);
        filled
            .or_else(|error| {
                if self.git().head().is_none() { self.run(true, &["read-tree", "--empty"], &[]) } else { Err(error) }
            })
            .map(drop)
    }

    /// Says whether there was anything to commit.
    pub fn commit(&self) -> Result<bool> {
        let own = |arguments: &[&str], paths: &[&RepoPath]| self.run(true, arguments, paths).map(drop);
        let mut paths = self.paths();
        let verb = ["add", "--all", "--"];
        if !paths.is_empty() && own(&verb, &paths).is_err() {
            // git refuses what is ignored, and what is neither there nor tracked.
            let is_known =
                |path: &RepoPath| self.project.path(path).exists() || self.git().show("HEAD", path.as_str()).is_ok();
            paths.retain(|path| is_known(path) && !self.git().ignores(path.as_str()));
            if !paths.is_empty() {
                own(&verb, &paths)?;
            }
        }
        for (path, text) in &self.landing.committed_only {
            let Some(text) = text else {
                own(&["update-index", "--force-remove", "--", path.as_str()], &[])?;
                continue;
            };
            own(&["update-index", "--add", "--cacheinfo", &self.git().index_entry(path, text.as_bytes())?], &[])?;
        }
        let message = format!("{}\n\n{}\n", self.message.trim_end(), self.trailer());
        // Housekeeping is left to the user's own commits; it would hold our lock for as long as it runs.
        own(&["-c", "maintenance.auto=false", "commit", "--quiet", "--message", &message], &[])
            .map(|()| true)
            .or_else(|error| own(&["diff", "--cached", "--quiet"], &[]).map(|()| false).map_err(|_| error))
    }

    /// Tells the user's index of the commit. Gives a note on any file that a hook put into it.
    pub fn update_index(&self, commit: Option<&str>) -> Result<Option<String>> {
        let reset = |paths: &[&RepoPath], from_top: &[String]| {
            let from_top: Vec<&str> = from_top.iter().map(String::as_str).collect();
            self.run(false, &[&["reset", "--quiet", "--"], &from_top[..]].concat(), paths).context(
                "the files are committed, but git's index could not be updated; run `unslop-guard run next` again",
            )
        };
        let (top, prefix, written) = (Git(&self.checkout.top), self.checkout.prefix(self.project.root()), self.paths());
        let changed = std::thread::scope(|scope| {
            let list =
                |commit| top.paths(&["diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit]);
            let listing = scope.spawn(move || commit.map_or(Ok(Vec::new()), list));
            (!written.is_empty()).then(|| reset(&written, &[])).transpose()?;
            listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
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
