//! The project as its last commit has it. Only files that differ are fetched from git; the rest are on the disk.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::Path;

use anyhow::Result;

use crate::project::git::{self, Git};
use crate::project::{Project, RepoPath, files};

const STATUS: [&str; 7] = [
    "--no-optional-locks",
    "status",
    "--porcelain",
    "-z",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=all",
];

/// What is changed, removed or new, whether staged or not.
pub(super) fn uncommitted(top: &Path) -> Result<BTreeSet<RepoPath>> {
    let status = Git(top).run(&STATUS)?;
    let names = status.split(|&byte| byte == 0).filter_map(|entry| str::from_utf8(entry.get(3..)?).ok());
    Ok(names.filter_map(|name| RepoPath::new(name).ok()).collect())
}

/// Checks those of the paths that the last commit has out into `copy`, with their modes and through git's filters.
pub(super) fn check_out(top: &Path, paths: &BTreeSet<RepoPath>, copy: &Path) -> Result<()> {
    let git = Git(top);
    if paths.is_empty() || git.head().is_none() {
        return Ok(());
    }
    let (scratch, mut names) = (tempfile::tempdir()?, tempfile::tempfile()?);
    for path in git.paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD"])?.iter().filter(|path| paths.contains(*path))
    {
        write!(names, "{}\0", path.as_str())?;
    }
    names.rewind()?;
    let (index, prefix) = (scratch.path().join("index"), format!("--prefix={}/", copy.display()));
    git::output(git.command(&["read-tree", "HEAD"]).env("GIT_INDEX_FILE", &index))?;
    let mut command = git.command(&["checkout-index", "--force", "-z", "--stdin", &prefix]);
    git::output(command.env("GIT_INDEX_FILE", &index).stdin(names)).map(drop)
}

/// A file as a committed copy has it.
pub fn bytes(project: &Project, path: &RepoPath) -> Option<Vec<u8>> {
    let status = Git(project.root()).run(&[&STATUS[..], &["--ignored", "--", &git::literal(path)]].concat());
    if status.is_ok_and(|changes| changes.is_empty()) {
        files::read(&project.path(path)).ok()
    } else {
        Git(project.root()).checked_out("HEAD", path)
    }
}
