//! The project on disk: its root, paths, settings, git repository and file operations.

pub mod config;
pub mod files;
pub mod git;
pub mod home;
mod path;
mod problem;
pub mod resolve;
mod snapshot;
pub mod text;
pub mod walk;
pub mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use path::RepoPath;
pub use problem::Problem;
pub use snapshot::Snapshot;

/// The folder that marks a project's root.
pub const MARKER_DIR: &str = ".unslop";
pub const CONFIG_FILE: &str = ".unslop/config.json";
pub const PRINCIPLES_FILE: &str = ".unslop/principles.md";
pub const SKILLS_DIR: &str = ".unslop/skills";
pub const ROLES_FILE: &str = ".unslop/roles.yaml";
pub const STAMPS_FILE: &str = ".unslop/stamps.json";
/// Runs, tickets, consent and the refusal log. Never committed, and closed to agents.
pub const STATE_DIR: &str = ".unslop/run";
pub const ARCHIVE_DIR: &str = ".unslop/archive";
pub const FAILURES_DIR: &str = ".unslop/last-failure";

/// A folder that holds `.unslop/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    root: PathBuf,
}

impl Project {
    /// `root` must be absolute and free of symlinks.
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// The nearest project at or above `start`, which must be absolute and free of symlinks.
    pub fn containing(start: &Path) -> Option<Self> {
        start.ancestors().find(|folder| folder.join(MARKER_DIR).is_dir()).map(|root| Self::at(root.to_owned()))
    }

    pub fn require(start: &Path) -> Result<Self> {
        Self::containing(start).with_context(|| {
            format!("{} is not in an unslop project; run `unslop-guard init` in the project's root", start.display())
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn state_path(&self, name: &str) -> PathBuf {
        self.root.join(STATE_DIR).join(name)
    }

    /// Creates a folder under `.unslop/` that git ignores whatever the project's own rules say.
    pub fn private_dir(&self, relative: &str) -> Result<PathBuf> {
        let folder = self.path(relative);
        let ignore_file = folder.join(".gitignore");
        if !ignore_file.exists() {
            files::replace(&ignore_file, b"*\n")?;
        }
        Ok(folder)
    }

    /// The project-relative name of a resolved disk path.
    pub fn relative(&self, path: &Path) -> Option<RepoPath> {
        RepoPath::new(path.strip_prefix(&self.root).ok()?.to_str()?).ok()
    }

    /// The project-relative name of a path that a person typed in `cwd`.
    pub fn argument(&self, cwd: &Path, typed: &Path) -> Result<RepoPath> {
        self.relative(&resolve::follow(&cwd.join(typed)))
            .with_context(|| format!("{} is outside the project at {}", typed.display(), self.root.display()))
    }
}

/// The current UTC time to the second, as headers and journals write it.
pub fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
