//! One job's copy of the project, in which the file is swapped for one mutant after another.

use std::fs::File;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};

use super::Trial;
use crate::gate::{Gate, Site};
use crate::project::{files, resolve};

/// Where a job's copy comes from. Asked again, it makes the copy anew and keeps the build caches.
pub type Copier<'a> = &'a (dyn Fn(usize) -> Result<Site> + Sync);

/// Both are added to what the user and the gate have set.
const FLAGS: [(&str, &str); 2] = [("PYTEST_ADDOPTS", "-x"), ("GOFLAGS", "-failfast -vet=off -count=1")];

pub struct Station<'a> {
    pub trial: &'a Trial<'a>,
    pub site: Site,
    copier: Copier<'a>,
    job: usize,
    last_written: SystemTime,
}

impl<'a> Station<'a> {
    pub fn open(trial: &'a Trial<'a>, copier: Copier<'a>, job: usize) -> Result<Self> {
        Ok(Self { trial, site: copier(job)?, copier, job, last_written: SystemTime::UNIX_EPOCH })
    }

    /// Forgets whatever earlier runs did to the copy.
    pub fn renew(&mut self) -> Result<()> {
        (self.copier)(self.job).map(|site| self.site = site)
    }

    pub fn gate(&self) -> Gate<'_> {
        Gate { project: self.trial.project, config: self.trial.config, site: &self.site }
    }

    pub fn put(&mut self, text: &str) -> Result<()> {
        let file = self.site.root.join(self.trial.path);
        // Confined code may have left a link on the way, and we are not confined.
        ensure!(resolve::follow(&file) == file, "the tests put a link in the place of {}", self.trial.path);
        if !file.is_file() {
            files::create(&file, b"")?;
        }
        files::overwrite(&file, text.as_bytes())?;
        // Python's bytecode, Cargo and make tell versions apart by this time, some only to the second.
        self.last_written = SystemTime::now().max(self.last_written + Duration::from_secs(1));
        Ok(File::open(&file)?.set_modified(self.last_written)?)
    }
}

/// Has runners stop at the first failure, keep what they have compiled, and repeat themselves.
pub fn tune(command: &mut std::process::Command) {
    for (name, flags) in FLAGS {
        crate::gate::extend_variable(command, name, " ", flags.as_ref());
    }
    command.env("CARGO_INCREMENTAL", "1").env_remove("PYTHONDONTWRITEBYTECODE");
    if std::env::var_os("PYTHONHASHSEED").is_none() {
        command.env("PYTHONHASHSEED", "0");
    }
}

/// How long a mutant may take, given how long the unmutated tests took.
pub fn patience(baseline: Duration) -> Duration {
    baseline * 3 + Duration::from_secs(3)
}
