//! `.unslop/stamps.json`: the headers of files whose format has no comments.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Header;
use crate::project::{Project, RepoPath, STAMPS_FILE, files};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamps {
    pub files: BTreeMap<RepoPath, Header>,
}

impl Stamps {
    pub fn load(project: &Project) -> Result<Self> {
        Self::parse(files::read_optional(&project.path(STAMPS_FILE))?.as_deref())
    }

    pub fn parse(bytes: Option<&[u8]>) -> Result<Self> {
        let parsed = bytes.map(files::decode_record).transpose();
        Ok(parsed
            .with_context(|| format!("cannot read {STAMPS_FILE}; mend it or restore it from git"))?
            .unwrap_or_default())
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        files::write(&project.path(STAMPS_FILE), &files::encode_record(self)?)
    }

    /// One file's stamp, without parsing the others. A damaged entry still marks the file as managed.
    pub fn look_up(project: &Project, path: &RepoPath) -> Option<Header> {
        let stamps = files::read(&project.path(STAMPS_FILE)).ok()?;
        let key = serde_json::to_string(path).ok()?;
        memchr::memmem::find_iter(&stamps, &key).find_map(|at| {
            let entry = stamps[at + key.len()..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
            let header = || serde_json::Deserializer::from_slice(entry).into_iter().next()?.ok();
            entry.starts_with(b"{").then(|| header().unwrap_or_default())
        })
    }
}
