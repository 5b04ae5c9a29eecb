//! Running commands on code that has not landed, confined by the kernel to a copy of the project.

mod environment;
#[cfg_attr(target_os = "linux", path = "kernel_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "kernel_other.rs")]
mod kernel;
mod process;
mod reach;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod test_report;
mod test_run;
mod toolchains;

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use kernel::mechanism;
pub use process::Exit;
pub use test_report::{Outcome, TestReport};

use crate::project::config::Config;
use crate::project::{Project, RepoPath};
use reach::Reach;

/// How much of a command's output is kept, from its end.
const KEPT_OUTPUT_BYTES: u64 = 16 << 20;

/// A copy of the project in which commands run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// The copy of the whole git working tree.
    pub top: PathBuf,
    /// The project's root within it.
    pub root: PathBuf,
    /// Temporary files and build caches, which no other site sees.
    pub scratch: PathBuf,
    /// Folders of the real checkout that the copy links to.
    pub shared: Vec<PathBuf>,
    /// The files being built. Installed copies of them stay out of reach.
    pub targets: Vec<RepoPath>,
}

pub struct Gate<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub site: &'a Site,
}

impl Gate<'_> {
    /// Runs a shell command line, and gives all that it printed.
    pub fn capture(&self, command: &str) -> Result<(Exit, String)> {
        std::fs::create_dir_all(&self.site.scratch)?;
        let log = tempfile::tempfile_in(&self.site.scratch)?;
        let exit = self.run(&["sh".into(), "-c".into(), command.into()], Some(&log))?;
        let output = String::from_utf8_lossy(&read_end(log)?).into_owned();
        Ok((exit, anstream::adapter::strip_str(&output).to_string()))
    }

    /// Runs any program with our own streams. Refuses where the kernel cannot confine it.
    pub fn exec(&self, words: &[String]) -> Result<Exit> {
        ensure!(
            mechanism().is_some(),
            "this kernel cannot confine a command, so `exec` is off; `gate` still runs the tests"
        );
        match words {
            [line] => self.run(&["sh".into(), "-c".into(), line.clone()], None),
            _ => self.run(words, None),
        }
    }

    fn run(&self, words: &[String], log: Option<&File>) -> Result<Exit> {
        std::fs::create_dir_all(self.site.scratch.join("tmp"))?;
        let group = process::Group::start()?;
        let reach = Reach::of(self);
        let mut command = kernel::command(&reach, words);
        command.current_dir(&self.site.root);
        environment::prepare(&mut command, self)?;
        if let Some(log) = log {
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        }
        let limit = Duration::from_secs(self.config.test_timeout.max(1));
        group
            .run(command, limit, |command| kernel::spawn(&reach, command))
            .with_context(|| format!("cannot run `{}`", words.join(" ")))
    }
}

fn read_end(mut log: File) -> std::io::Result<Vec<u8>> {
    use std::io::{Read, Seek, SeekFrom};
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(KEPT_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    log.take(KEPT_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
