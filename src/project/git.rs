//! Running git.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::RepoPath;

/// How many versions of one file are searched for an earlier text.
const HISTORY_DEPTH: &str = "--max-count=200";

/// git, run in one folder. Paths given to it are relative to that folder, and never patterns.
pub struct Git<'a>(pub &'a Path);

impl Git<'_> {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(self.0).args(arguments).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        output(&mut self.command(arguments))
    }

    pub fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(self.run(arguments)?.to_str_lossy().trim_end_matches('\n').to_owned())
    }

    pub fn start(&self, arguments: &[&str]) -> Result<Started> {
        Started::new(&mut self.command(arguments))
    }

    pub fn paths(&self, arguments: &[&str]) -> Result<Vec<RepoPath>> {
        self.start(arguments)?.paths()
    }

    /// The checked-out commit, unless there is none yet.
    pub fn head(&self) -> Option<String> {
        self.line(&["rev-parse", "--quiet", "--verify", "HEAD"]).ok()
    }

    /// A file as git stores it: in a commit, or in the index if `revision` is empty.
    pub fn show(&self, revision: &str, path: &str) -> Result<Vec<u8>> {
        self.run(&["cat-file", "blob", &format!("{revision}:./{path}")])
    }

    /// The same as a checkout would write it. A filter can fail, so this does not tell whether git has the file.
    pub fn checked_out(&self, revision: &str, path: &RepoPath) -> Option<Vec<u8>> {
        self.run(&["cat-file", "--filters", &format!("{revision}:./{}", path.as_str())]).ok()
    }

    /// The newest staged or committed text of `path` that `is_wanted` accepts.
    pub fn earlier_text(&self, path: &RepoPath, is_wanted: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
        let wanted = |revision: &str| self.show(revision, path.as_str()).ok().filter(|text| is_wanted(text));
        wanted("").or_else(|| {
            let commits = self.line(&["rev-list", HISTORY_DEPTH, "HEAD", "--", &literal(path)]).ok()?;
            commits.lines().find_map(wanted)
        })
    }

    /// Whether git would refuse to add the path.
    pub fn ignores(&self, path: &str) -> bool {
        self.run(&["check-ignore", "--quiet", "--", &format!("./{path}")]).is_ok()
    }

    /// Stores text, and gives what `update-index --cacheinfo` needs to stage it with the working file's mode.
    pub fn index_entry(&self, path: &RepoPath, text: &[u8]) -> Result<String> {
        let is_executable = super::files::is_executable(&self.0.join(path));
        let prefix = Checkout::containing(self.0).map(|checkout| checkout.prefix(self.0)).unwrap_or_default();
        let mode = if is_executable { "100755" } else { "100644" };
        Ok(format!("{mode},{},{}", self.store(path, text)?, prefix.child(path.as_str()).as_str()))
    }

    /// Stores text as `git add` of that path would, and gives the object's id.
    pub fn store(&self, path: &RepoPath, text: &[u8]) -> Result<String> {
        let mut input = tempfile::tempfile()?;
        input.write_all(text)?;
        std::io::Seek::rewind(&mut input)?;
        let mut command = self.command(&["hash-object", "-w", "--stdin", "--path", path.as_str()]);
        Ok(output(command.stdin(input))?.to_str_lossy().trim().to_owned())
    }
}

/// A pathspec that matches just this path. `--literal-pathspecs` would leak into the user's hooks.
pub fn literal(path: &RepoPath) -> String {
    format!(":(literal){}", path.as_str())
}

/// Runs a git command and gives its standard output.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    Started::new(command)?.output()
}

/// A git command that runs while we do something else.
pub struct Started {
    child: Child,
    verb: String,
}

impl Started {
    pub fn new(command: &mut Command) -> Result<Self> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context("cannot start git")?;
        let mut words = command.get_args().map(|word| word.to_string_lossy());
        let verb = words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default();
        Ok(Self { child, verb: verb.into_owned() })
    }

    pub fn output(self) -> Result<Vec<u8>> {
        let done = self.child.wait_with_output()?;
        if !done.status.success() {
            bail!("`git {}` failed: {}", self.verb, [done.stdout, done.stderr].concat().to_str_lossy().trim());
        }
        Ok(done.stdout)
    }

    /// The paths of a command that ends each with a NUL.
    pub fn paths(self) -> Result<Vec<RepoPath>> {
        let listing = self.output()?;
        let names = listing.split_str("\0").filter(|name| !name.is_empty());
        Ok(names.filter_map(|name| RepoPath::new(name.to_str().ok()?).ok()).collect())
    }
}

/// A working tree, found without starting git.
pub struct Checkout {
    pub top: PathBuf,
    /// This working tree's own state: its index, `HEAD` and any merge under way.
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn containing(start: &Path) -> Option<Self> {
        let top = start.ancestors().find(|folder| folder.join(".git").exists())?;
        let git_dir = pointed_to(top, ".git", "gitdir:").unwrap_or_else(|| top.join(".git"));
        Some(Self { top: top.to_owned(), git_dir })
    }

    /// What all linked worktrees share, objects included.
    pub fn common_dir(&self) -> PathBuf {
        pointed_to(&self.git_dir, "commondir", "").unwrap_or_else(|| self.git_dir.clone())
    }

    /// The way from the top of the working tree to `folder`.
    pub fn prefix(&self, folder: &Path) -> RepoPath {
        let below = folder.strip_prefix(&self.top).ok().and_then(Path::to_str);
        below.and_then(|path| RepoPath::new(path).ok()).unwrap_or_default()
    }

    /// The checked-out branch. Empty if there is none.
    pub fn branch(&self) -> String {
        let head = std::fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        match head.trim_end().strip_prefix("ref: refs/heads/") {
            // With reftables, the file is a placeholder.
            Some(".invalid") => Git(&self.top).line(&["branch", "--show-current"]).unwrap_or_default(),
            name => name.unwrap_or_default().to_owned(),
        }
    }

    /// An operation that a new commit would conclude or disturb.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let markers = [
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
        ];
        markers.into_iter().find(|(marker, _)| self.git_dir.join(marker).exists()).map(|(_, operation)| operation)
    }
}

fn pointed_to(folder: &Path, pointer_file: &str, label: &str) -> Option<PathBuf> {
    let pointer = std::fs::read_to_string(folder.join(pointer_file)).ok()?;
    Some(super::resolve::follow(&folder.join(pointer.strip_prefix(label)?.trim())))
}
