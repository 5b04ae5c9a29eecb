use std::path::{Path, PathBuf};

use super::{Arg, Search};

/// One thing that a call may do. Paths are absolute, with symlinks not yet resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Read(PathBuf),
    Search(Search),
    /// Sees the names at and below the path.
    List(PathBuf),
    Write(PathBuf),
    Append(PathBuf),
    /// Creates the path if it is missing, or changes its mode or times. Existing text stays.
    Touch(PathBuf),
    /// Removes or moves away the path and all below it. A final symlink is not followed.
    Remove(PathBuf),
    /// Starts `unslop-guard`.
    Guard {
        cwd: Option<PathBuf>,
        words: Vec<Arg>,
    },
    /// Starts Claude Code with these arguments.
    Claude(Vec<Arg>),
    Git(GitAct),
}

/// What takes work past the checks that it should meet first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitAct {
    Push,
    SkipHooks,
}

impl Effect {
    /// The path that it changes.
    pub fn changed_path(&self) -> Option<&Path> {
        match self {
            Self::Write(path) | Self::Append(path) | Self::Touch(path) | Self::Remove(path) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// What the command evidently may do, on any branch.
    pub effects: Vec<Effect>,
    /// Why it may read more than that.
    pub unknown_reads: Option<String>,
    /// Why it may write more than that.
    pub unknown_writes: Option<String>,
    /// It is one plain call of `unslop-guard`, with nothing expanded, redirected or chained.
    pub stands_alone: bool,
}

impl Analysis {
    pub fn is_read_only(&self) -> bool {
        self.unknown_writes.is_none() && self.effects.iter().all(|effect| effect.changed_path().is_none())
    }
}
