//! Changes to files, gathered first, so that a fault in any of them stops all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};

use crate::project::{files, resolve};

/// Each file's new content, or `None` to remove it, under its name without links.
#[derive(Default)]
pub struct Plan(BTreeMap<PathBuf, Option<Vec<u8>>>);

impl Plan {
    /// The file as it will be. Empty if there is none.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let planned = self.0.get(&resolve::follow(path)).cloned();
        Ok(planned.map_or_else(|| files::read_optional(path), Ok)?.unwrap_or_default())
    }

    pub fn write(&mut self, path: &Path, bytes: impl Into<Vec<u8>>) {
        self.0.insert(resolve::follow(path), Some(bytes.into()));
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.insert(resolve::follow(path), None);
    }

    /// Fails if something is in a file's way, or its folder is closed to us.
    pub fn check(&self) -> Result<()> {
        for path in self.0.keys() {
            let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
            ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
            ensure!(folder.is_dir(), "cannot write {}: {} is not a folder", path.display(), folder.display());
            access(folder, Access::WRITE_OK).with_context(|| format!("cannot write in {}", folder.display()))?;
        }
        Ok(())
    }

    pub fn apply(self) -> Result<()> {
        self.check()?;
        self.0.iter().try_for_each(|(path, bytes)| match bytes {
            Some(bytes) => files::write(path, bytes),
            None => files::remove(path),
        })
    }
}
