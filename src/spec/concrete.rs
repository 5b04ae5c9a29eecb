//! One concrete spec, read on its own.

use super::document::{readable, reference, target};
use super::front::{self, ConcreteFields, Flag, Parts};
use crate::header::hash;
use crate::project::{Problem, RepoPath};

#[derive(Debug, Default)]
pub struct Concrete {
    pub path: RepoPath,
    pub hash: String,
    pub fields: ConcreteFields,
    pub targets: Vec<RepoPath>,
    pub parent: Option<RepoPath>,
    /// The parent and the concrete dependencies, whether or not they exist.
    pub providers: Vec<RepoPath>,
    /// The index of the spec that it lowers. The catalog fills it in.
    pub source: Option<usize>,
    pub problems: Vec<Problem>,
}

impl Concrete {
    /// `exists` settles whether a provider is named from the root or from the file's own folder.
    pub fn read(path: RepoPath, bytes: std::io::Result<Vec<u8>>, exists: impl Fn(&RepoPath) -> bool) -> Self {
        let mut concrete = Self { path, ..Self::default() };
        if let Err(problem) = readable(&concrete.path, bytes).and_then(|text| concrete.fill(&text, exists)) {
            concrete.problems.push(problem);
        }
        concrete
    }

    fn fill(&mut self, text: &str, exists: impl Fn(&RepoPath) -> bool) -> Result<(), Problem> {
        let (file, root) = (&self.path, RepoPath::default());
        self.hash = hash::of(text.as_bytes());
        self.fields = Parts::split(file.as_str(), text)?.fields(file.as_str())?;
        let provider = |key, written: &str| match locate(file, written, &exists) {
            Some(found) => Ok(found),
            None => reference(file, text, key, &root, written),
        };
        let extends = self.fields.extends.as_deref().filter(|written| !written.trim().is_empty());
        self.parent = extends.map(|written| provider("extends", written)).transpose()?;
        self.providers.extend(self.parent.clone());
        for written in &self.fields.concrete_dependencies {
            self.providers.push(provider("concrete-dependencies", written)?);
        }
        self.providers.sort();
        self.providers.dedup();
        for entry in &self.fields.targets {
            self.targets.push(target(file, text, "targets", &root, entry.path())?);
        }
        if self.fields.target_language.is_some() && !self.targets.is_empty() {
            let line = front::line_of(text, "target-language", "");
            let hint = "drop `target-language`, and give each target its own `language`";
            return Err(Problem::new(file.as_str(), line, "`target-language` and `targets` exclude each other", hint));
        }
        Ok(())
    }

    /// Only an explicit `ephemeral: true` makes a file on disk disposable.
    pub fn is_ephemeral(&self) -> bool {
        self.fields.ephemeral == Some(Flag(true))
    }
}

/// The existing file that `written` names from the root, or else from the folder of `file`.
pub(super) fn locate(file: &RepoPath, written: &str, exists: impl Fn(&RepoPath) -> bool) -> Option<RepoPath> {
    let from = |base: RepoPath| base.join_written(written).ok().filter(|path| exists(path));
    from(RepoPath::default()).or_else(|| from(file.parent()))
}
