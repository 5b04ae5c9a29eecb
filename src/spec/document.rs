//! One abstract spec, read on its own.

use super::front::{self, Parts, SpecFields};
use super::{Approval, names, sections};
use crate::header::hash;
use crate::project::{Problem, RepoPath, text};

#[derive(Debug, Default)]
pub struct Spec {
    pub path: RepoPath,
    pub hash: String,
    pub fields: SpecFields,
    pub approval: Approval,
    /// The files that it manages.
    pub targets: Vec<RepoPath>,
    /// Indices of the specs in `depends-on`. The catalog fills in this and the next two.
    pub dependencies: Vec<usize>,
    /// Indices of the concrete specs that lower it.
    pub concrete: Vec<usize>,
    pub is_in_cycle: bool,
    pub problems: Vec<Problem>,
}

impl Spec {
    pub fn read(path: RepoPath, bytes: std::io::Result<Vec<u8>>) -> Self {
        let mut spec = Self { path, ..Self::default() };
        if let Err(problem) = readable(&spec.path, bytes).and_then(|text| spec.fill(&text)) {
            spec.problems.push(problem);
        }
        spec
    }

    fn fill(&mut self, text: &str) -> Result<(), Problem> {
        self.hash = hash::of(text.as_bytes());
        let parts = Parts::split(self.path.as_str(), text)?;
        self.fields = parts.fields(self.path.as_str())?;
        self.approval = Approval::of(&self.fields, parts.body);
        self.targets = match self.fields.managed_file.as_deref().filter(|written| !written.trim().is_empty()) {
            _ if self.is_unit() => self.unit_files(text, parts.body)?,
            Some(written) => vec![target(&self.path, text, "managed-file", &RepoPath::default(), written)?],
            None => vec![target(&self.path, text, "", &RepoPath::default(), names::subject(&self.path).as_str())?],
        };
        Ok(())
    }

    pub fn is_unit(&self) -> bool {
        self.path.as_str().ends_with(names::UNIT_SPEC)
    }

    fn unit_files(&self, text: &str, body: &str) -> Result<Vec<RepoPath>, Problem> {
        let mut files = Vec::new();
        for name in sections::listed_files(body) {
            let file = target(&self.path, text, "", &self.path.parent(), &name)?;
            if !files.contains(&file) {
                files.push(file);
            }
        }
        if files.is_empty() {
            let line = text.lines().position(|line| line.trim_end() == "## Files").map_or(1, |index| index + 1);
            let hint = "under `## Files`, add a bullet that opens with each file's name in backticks";
            return Err(Problem::new(self.path.as_str(), line, "the unit spec lists no files", hint));
        }
        Ok(files)
    }
}

pub(super) fn readable(path: &RepoPath, bytes: std::io::Result<Vec<u8>>) -> Result<String, Problem> {
    let unreadable =
        |error| Problem::new(path.as_str(), 1, format!("cannot read it: {error}"), "mend or remove the file");
    text::decode(path.as_str(), &bytes.map_err(unreadable)?)
}

/// A path that `file` gives under `key`, relative to `base`.
pub(super) fn reference(
    file: &RepoPath,
    text: &str,
    key: &str,
    base: &RepoPath,
    written: &str,
) -> Result<RepoPath, Problem> {
    base.join_written(written).map_err(|_| {
        let hint = "write a path inside the project, relative to its root";
        Problem::new(file.as_str(), front::line_of(text, key, written), format!("`{written}` leaves the project"), hint)
    })
}

/// A [`reference`] to a file that a build will write.
pub(super) fn target(
    file: &RepoPath,
    text: &str,
    key: &str,
    base: &RepoPath,
    written: &str,
) -> Result<RepoPath, Problem> {
    let path = reference(file, text, key, base, written)?;
    let lowered = path.as_str().to_ascii_lowercase();
    let is_reserved = path.is_root()
        || lowered.split('/').any(|name| matches!(name, ".git" | ".unslop"))
        || lowered.ends_with(names::SPEC);
    if is_reserved {
        let message = format!("`{written}` cannot be a generated file");
        let hint = "name a file that is not a spec, outside .git and .unslop";
        return Err(Problem::new(file.as_str(), front::line_of(text, key, written), message, hint));
    }
    Ok(path)
}
