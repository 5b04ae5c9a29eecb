use std::borrow::Borrow;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// A path inside the project, with `/` separators and no `.` or `..`. Empty for the root itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

/// The path is absolute or climbs above the root.
#[derive(Debug, PartialEq, Eq)]
pub struct LeavesProject;

impl fmt::Display for LeavesProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the path leaves the project")
    }
}

impl std::error::Error for LeavesProject {}

impl RepoPath {
    pub fn new(text: &str) -> Result<Self, LeavesProject> {
        Self::default().join(text)
    }

    /// Appends a relative path.
    pub fn join(&self, relative: &str) -> Result<Self, LeavesProject> {
        if relative.starts_with('/') {
            return Err(LeavesProject);
        }
        let mut path = String::with_capacity(self.0.len() + relative.len() + 1);
        path.push_str(&self.0);
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." if path.is_empty() => return Err(LeavesProject),
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                name => {
                    if !path.is_empty() {
                        path.push('/');
                    }
                    path.push_str(name);
                }
            }
        }
        Ok(Self(path))
    }

    /// Appends a path as a person wrote it in a spec, where `\` can only mean a separator.
    pub fn join_written(&self, written: &str) -> Result<Self, LeavesProject> {
        let written = written.trim();
        let has_drive = matches!(written.as_bytes(), [_, b':', b'/' | b'\\', ..]);
        if has_drive || written.starts_with("~/") {
            return Err(LeavesProject);
        }
        if written.contains('\\') { self.join(&written.replace('\\', "/")) } else { self.join(written) }
    }

    /// Appends names that are known not to climb, such as those of a folder listing.
    pub fn child(&self, name: &str) -> Self {
        if self.is_root() { Self(name.to_owned()) } else { Self([&self.0, "/", name].concat()) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.rfind('/').unwrap_or(0)].to_owned())
    }

    /// The name without its last extension.
    pub fn stem(&self) -> &str {
        self.name().rsplit_once('.').map_or(self.name(), |(stem, _)| stem)
    }

    /// The last extension, or an empty string.
    pub fn extension(&self) -> &str {
        self.name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &str) -> bool {
        folder.is_empty() || self.0.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The way here from `folder`, with `..` where it must climb.
    pub fn relative_to(&self, folder: &Self) -> String {
        let (own, base) = (self.0.split('/'), folder.0.split('/').filter(|name| !name.is_empty()));
        let shared = own.clone().zip(base.clone()).take_while(|(one, other)| one == other).count();
        base.skip(shared).map(|_| "..").chain(own.skip(shared)).collect::<Vec<_>>().join("/")
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self([&self.0, suffix].concat())
    }

    /// `None` if the suffix is absent or is the whole name.
    pub fn without_suffix(&self, suffix: &str) -> Option<Self> {
        let rest = self.0.strip_suffix(suffix)?;
        (self.name().len() > suffix.len()).then(|| Self(rest.to_owned()))
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&super::text::one_line(&self.0))
    }
}

impl AsRef<Path> for RepoPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_paths_are_normalised_or_refused() {
        let written = |text| RepoPath::default().join_written(text).map(|path| path.0);
        assert_eq!(written("./src//a/../b.py "), Ok("src/b.py".into()));
        assert_eq!(written("src\\b.py"), Ok("src/b.py".into()));
        for outside in ["../b.py", "/etc/passwd", "a/../../b", "C:\\b.py", "~/b.py"] {
            assert_eq!(written(outside), Err(LeavesProject), "{outside}");
        }
    }

    #[test]
    fn within_respects_name_boundaries() {
        let path = RepoPath::new("src2/a.py").unwrap();
        assert!(path.is_within("src2") && path.is_within("") && !path.is_within("src"));
    }
}
