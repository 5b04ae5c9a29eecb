//! The project's files as they are saved now.

use crate::project::{Project, RepoPath, files, text};

pub fn read_text(project: &Project, path: impl AsRef<std::path::Path>) -> Option<String> {
    text::decode("", &files::read(&project.path(path)).ok()?).ok()
}

/// Whether a file is as it was found, but for what an editor changes in saving: line endings, and blanks at their ends.
pub fn still_reads(project: &Project, path: &RepoPath, found: Option<&str>) -> bool {
    let lines = |saved: &[u8]| -> Vec<Vec<u8>> {
        let normal = text::normalise(saved);
        let lines = normal.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        lines.filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
    };
    files::read_optional(&project.path(path))
        .is_ok_and(|now| now.as_deref().map(lines) == found.map(str::as_bytes).map(lines))
}
