//! The index that a landing commits from. git replaces an index and never edits one, so a hard link is a copy.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use crate::project::{files, resolve};

pub struct Index {
    pub own: PathBuf,
    /// The user's index as we found it. It is kept only if ours holds all that it does.
    pub base: PathBuf,
    users: PathBuf,
}

impl Index {
    pub fn new(folder: &Path, git_dir: &Path) -> Self {
        Self { own: folder.join("index"), base: folder.join("base"), users: git_dir.join("index") }
    }

    fn users_lock(&self) -> PathBuf {
        self.users.with_extension("lock")
    }

    /// Starts ours as a copy of the user's, with what git knows of unchanged files. Says whether that worked.
    pub fn branch_off(&self) -> Result<bool> {
        [&self.own.with_extension("lock"), &self.own, &self.base].into_iter().try_for_each(|old| files::remove(old))?;
        let is_in_use = std::env::var_os("GIT_INDEX_FILE").is_none();
        Ok(is_in_use
            && fs::hard_link(&self.users, &self.base).and_then(|()| fs::hard_link(&self.base, &self.own)).is_ok())
    }

    /// Whether it may have entries of `git add --intent-to-add`, on which a hook's `git stash` fails. Version 2 has none.
    pub fn may_hold_intents(&self) -> bool {
        !files::read_head(&self.base, 8).is_ok_and(|head| head == b"DIRC\0\0\0\x02")
    }

    /// Ours will lack what the user has staged.
    pub fn part_ways(&self) -> Result<()> {
        files::remove(&self.base)
    }

    /// Whether ours still has the entries of an earlier version. A commit renews the cached trees, which follow them.
    pub fn has_entries_of(&self, earlier: &[u8]) -> bool {
        files::read(&self.own).is_ok_and(|now| now.rfind("TREE").is_some_and(|end| earlier.starts_with(&now[..end])))
    }

    /// Makes ours the user's, under git's own lock, unless that would lose something. Says whether it did.
    pub fn replace_users(&self) -> Result<bool> {
        if fs::hard_link(&self.own, self.users_lock()).is_err() {
            return Ok(false);
        }
        let is_replaced =
            resolve::same_file(&self.base, &self.users) && fs::rename(self.users_lock(), &self.users).is_ok();
        self.drop_stale_lock().map(|()| is_replaced)
    }

    /// A lock of ours is known by being a link to our index.
    pub fn drop_stale_lock(&self) -> Result<()> {
        if resolve::same_file(&self.own, &self.users_lock()) { files::remove(&self.users_lock()) } else { Ok(()) }
    }
}
