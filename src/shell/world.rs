use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Arg;
use super::status::Status;

/// One state that the shell may be in. Branches multiply worlds, and equal worlds merge.
#[derive(Clone, PartialEq)]
pub struct World {
    pub cwd: Option<PathBuf>,
    /// Earlier folders, for `popd`.
    pub folder_stack: Vec<Option<PathBuf>>,
    /// The variables that the command itself set. A scalar is an array of one.
    pub variables: Rc<BTreeMap<String, Vec<Arg>>>,
    /// `$0`, `$1` and so on, if they are known.
    pub arguments: Option<Rc<Vec<Arg>>>,
    /// That of the last command.
    pub status: Status,
}

impl World {
    pub fn at(cwd: &Path) -> Self {
        Self {
            cwd: Some(cwd.to_owned()),
            folder_stack: Vec::new(),
            variables: Rc::default(),
            arguments: None,
            status: Status::Unknown,
        }
    }

    pub fn with_status(mut self, status: impl Into<Status>) -> Self {
        self.status = status.into();
        self
    }

    pub fn set(&mut self, name: &str, value: Vec<Arg>) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), value);
    }

    /// The absolute form of a path that the command names.
    pub fn path(&self, word: &str) -> Option<PathBuf> {
        if word.starts_with('/') { Some(PathBuf::from(word)) } else { Some(self.cwd.as_ref()?.join(word)) }
    }
}
