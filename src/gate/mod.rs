//! Running commands on code that has not landed, confined by the kernel to a copy of the project.

mod diagnostics;
mod environment;
#[cfg_attr(target_os = "linux", path = "kernel_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "kernel_other.rs")]
mod kernel;
mod process;
mod reach;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
pub mod stacks;
mod test_report;
mod test_results;
mod test_run;
mod toolchains;

use std::ffi::OsStr;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use kernel::mechanism;
pub use process::{Exit, Group, Running};
pub use test_report::{Outcome, TestReport};
pub use test_results::{Ending, TestResult, in_junit};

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
        self.capture_with(command, self.time_limit(), |_| ())
    }

    /// Like [`Self::capture`], with a time limit and an environment of the caller's choice.
    pub fn capture_with(
        &self,
        line: &str,
        limit: Duration,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<(Exit, String)> {
        std::fs::create_dir_all(&self.site.scratch)?;
        let log = tempfile::tempfile_in(&self.site.scratch)?;
        let (out, err) = (log.try_clone()?, log.try_clone()?);
        let running =
            self.start(&through_shell(line), |command| adjust(command.stdin(Stdio::null()).stdout(out).stderr(err)))?;
        let exit = running.wait(limit)?;
        let output = String::from_utf8_lossy(&read_end(log)?).into_owned();
        Ok((exit, anstream::adapter::strip_str(&output).to_string()))
    }

    /// Runs any program with our own streams. Refuses where the kernel cannot confine it.
    pub fn exec(&self, words: &[String]) -> Result<Exit> {
        ensure!(
            mechanism().is_some(),
            "this kernel cannot confine a command, so `exec` is off; `gate` still runs the tests"
        );
        let running = match words {
            [line] => self.start(&through_shell(line), |_| ()),
            _ => self.start(words, |_| ()),
        };
        running?.wait(self.time_limit())
    }

    /// Starts a program. `adjust` has the last word on its environment and streams.
    pub fn start(&self, words: &[String], adjust: impl FnOnce(&mut Command)) -> Result<Running> {
        std::fs::create_dir_all(self.site.scratch.join("tmp"))?;
        let group = process::Group::start()?;
        let reach = Reach::of(self);
        let mut command = kernel::command(&reach, words);
        command.current_dir(&self.site.root);
        environment::prepare(&mut command, self)?;
        adjust(&mut command);
        group
            .spawn(command, |command| kernel::spawn(&reach, command))
            .with_context(|| format!("cannot run `{}`", words.join(" ")))
    }

    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.config.test_timeout.max(1))
    }
}

/// Does the part of confining a command that is the same for all, at a time when the caller would only wait.
pub fn warm_up() {
    reach::system();
}

/// Adds to the end of the value that the command would get.
pub fn extend_variable(command: &mut Command, name: &str, separator: &str, addition: &OsStr) {
    let set = command.get_envs().find(|(set, _)| *set == name).map(|(_, value)| value.map(OsStr::to_owned));
    let old = set.unwrap_or_else(|| std::env::var_os(name)).filter(|old| !old.is_empty());
    command.env(name, old.map_or(addition.to_owned(), |old| [&old, addition].join(separator.as_ref())));
}

fn through_shell(line: &str) -> [String; 3] {
    ["sh", "-c", line].map(String::from)
}

fn read_end(mut log: File) -> std::io::Result<Vec<u8>> {
    use std::io::{Read, Seek, SeekFrom};
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(KEPT_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    log.take(KEPT_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
