//! What happened in a run, one JSON line per event, for people to read.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::project::{self, Project};

pub fn path(project: &Project, run: &str) -> PathBuf {
    project.state_path("journal").join(format!("{run}.jsonl"))
}

pub fn record(project: &Project, run: &str, event: &str, subject: &str, detail: &str) -> Result<()> {
    let line =
        serde_json::json!({"version": 1, "time": project::now(), "event": event, "subject": subject, "detail": detail});
    let path = path(project, run);
    append(&path, &line).with_context(|| format!("cannot write {}", path.display())).map(drop)
}

/// Adds a line with one write, so that concurrent writers do not interleave. Gives the file's new size.
pub(super) fn append(path: &Path, line: &impl serde::Serialize) -> std::io::Result<u64> {
    let open = || std::fs::File::options().append(true).create(true).open(path);
    let mut file = open().or_else(|_| path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| open()))?;
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    file.write_all(&bytes)?;
    std::io::Seek::stream_position(&mut file)
}
