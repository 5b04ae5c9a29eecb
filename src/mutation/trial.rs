//! Judging a file's mutants: the fast way where that is sure to be right, and the plain way for the rest.

use std::num::NonZero;

use anyhow::{Result, ensure};

use super::languages::is_compiled;
use super::ledger::{Ledger, in_parallel};
use super::station::{Copier, Station};
use super::{Mutant, Tally, Verdict, forks, plain};
use crate::project::config::Config;
use crate::project::{Project, RepoPath};

/// The default for a compiled language.
const COMPILING_JOBS: usize = 2;

pub struct Trial<'a> {
    pub project: &'a Project,
    pub config: &'a Config,
    pub path: &'a RepoPath,
    pub text: &'a str,
    pub mutants: &'a [Mutant],
    /// How many mutants run at once. 0 chooses by the language and the machine.
    pub jobs: usize,
    /// Start the whole test command for each mutant, even where there is a faster way.
    pub is_plain: bool,
    /// Told the verdicts so far, from any thread.
    pub progress: &'a (dyn Fn(&Tally) + Sync),
}

/// Why no kill rate would mean anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoTestCommand,
    /// With the command's output, which may quote source.
    RedBaseline(String),
    BaselineTimedOut,
    NoTestRan,
    NeverLoaded,
    Flaky,
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::NoTestCommand => "there is no test command; set `test_command` in .unslop/config.json",
            Self::RedBaseline(_) => "the tests fail before anything is mutated; make them pass first",
            Self::BaselineTimedOut => "the unmutated tests do not finish within `test_timeout`",
            Self::NoTestRan => "the test command runs no test",
            Self::NeverLoaded => {
                "the tests pass even when the file is ruined, so they never load it; if they import an installed \
                 or built copy, install the project as editable, or build it in the test command"
            }
            Self::Flaky => "the unmutated tests pass only some of the time",
        })
    }
}

impl Trial<'_> {
    /// A verdict for each mutant, in their order.
    pub fn run(&self, copier: Copier<'_>) -> Result<Result<Vec<Verdict>, Obstacle>> {
        ensure!(
            self.mutants.iter().all(|mutant| mutant.fits(self.text)),
            "{} has changed since it was mutated",
            self.path
        );
        let Some(command) = self.config.test_command() else { return Ok(Err(Obstacle::NoTestCommand)) };
        let ledger = Ledger::new(self);
        let stations = || in_parallel(0..self.job_count(), |job| Station::open(self, copier, job));
        if let Some(words) = forks::pytest_call(command).filter(|_| !self.is_plain && self.path.extension() == "py") {
            forks::judge(stations()?, &words, &ledger)?;
        }
        match ledger.verdicts() {
            Some(verdicts) => Ok(Ok(verdicts)),
            None => plain::judge(stations()?, command, &ledger),
        }
    }

    fn job_count(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = match self.jobs {
            0 if is_compiled(self.path) => cores.min(COMPILING_JOBS),
            0 => cores,
            chosen => chosen,
        };
        jobs.min(self.mutants.len())
    }
}
