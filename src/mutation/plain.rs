//! The plain way, which suits any test command: start it anew for each mutant.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::{Regex, RegexBuilder};

use super::languages::{ANY_BUILD_FAILURE, Language, is_compiled, is_typescript};
use super::ledger::{Ledger, Runner, in_parallel};
use super::station::{Station, patience, tune};
use super::{Mutant, Obstacle, Verdict};
use crate::gate::{Exit, TestReport};
use crate::project::text::shell_word;
use crate::syntax;

/// No language loads this.
const RUINED: &str = ")( ruined, to see whether the tests load this file\n";

/// Added to a mutant's time, because the unmutated file's build comes from the cache.
const REBUILDING: Duration = Duration::from_secs(15);

struct Plain<'a> {
    station: Station<'a>,
    command: String,
    limit: Duration,
    /// `None` if the unmutated tests print such a line too.
    build_failure: Option<Regex>,
    /// Each run gets a new copy.
    is_isolated: bool,
}

pub fn judge(stations: Vec<Station<'_>>, command: &str, ledger: &Ledger<'_>) -> Result<Result<Vec<Verdict>, Obstacle>> {
    let mut runners = stations.into_iter().map(|station| Plain::new(station, command)).collect::<Result<Vec<_>>>()?;
    let (first, others) = runners.split_first_mut().expect("an open mutant has a job");
    if let Some(obstacle) = first.obstacle()? {
        return Ok(Err(obstacle));
    }
    first.add_type_check()?;
    others.iter_mut().for_each(|other| other.take_over_from(first));
    // Tests that share a port or a database fail side by side, and would seem to kill every mutant.
    if in_parallel(&mut runners, Plain::calibrate)?.contains(&false) {
        runners.truncate(1);
        runners[0].station.renew()?;
        runners[0].calibrate()?;
    }
    ledger.work_off(&mut runners, |_| true)?;
    runners.truncate(1);
    runners[0].is_isolated = true;
    ledger.work_off(&mut runners, |_| true)?;
    Ok(ledger.verdicts().ok_or(Obstacle::Flaky))
}

impl<'a> Plain<'a> {
    fn new(station: Station<'a>, command: &str) -> Result<Self> {
        let path = station.trial.path;
        let pattern = Language::of(path).map_or(ANY_BUILD_FAILURE, |language| language.build_failure);
        let pattern =
            RegexBuilder::new(&pattern.replace("{}", &regex::escape(path.name()))).multi_line(true).build()?;
        let limit = station.gate().time_limit();
        Ok(Self { station, command: command.to_owned(), limit, build_failure: Some(pattern), is_isolated: false })
    }

    fn run(&mut self, text: &str) -> Result<(Exit, String)> {
        if self.is_isolated {
            self.station.renew()?;
        }
        self.station.put(text)?;
        self.station.gate().capture_with(&self.command, self.limit, tune)
    }

    fn obstacle(&mut self) -> Result<Option<Obstacle>> {
        /// pytest's status, and unittest's, when it finds no test.
        const NO_TESTS: Exit = Exit::Code(5);
        let (exit, output) = self.run(self.station.trial.text)?;
        let report = TestReport::parse(exit, output.replace(&format!("{}/", self.station.site.root.display()), ""));
        Ok(match exit {
            Exit::TimedOut => Some(Obstacle::BaselineTimedOut),
            Exit::Code(0) | NO_TESTS if report.passed == Some(0) => Some(Obstacle::NoTestRan),
            Exit::Code(0) => self.run(RUINED)?.0.is_success().then_some(Obstacle::NeverLoaded),
            _ => Some(Obstacle::RedBaseline(report.output)),
        })
    }

    /// Most TypeScript test runners strip types unchecked, so the project's own compiler goes first, if it is content.
    fn add_type_check(&mut self) -> Result<()> {
        let (trial, site) = (self.station.trial, &self.station.site);
        let file = site.root.join(trial.path);
        let nearest = |name: &str| {
            let folders = file.ancestors().take_while(|folder| folder.starts_with(&site.top));
            let folder = folders.into_iter().find(|folder| folder.join(name).is_file())?;
            // Relative, because the command serves every job's copy.
            let up = site.root.strip_prefix(folder).map(|below| "../".repeat(below.components().count()));
            let way = up.or_else(|_| folder.strip_prefix(&site.root).map(|below| format!("{}/", below.display())));
            Some(shell_word(&format!("./{}{name}", way.ok()?)))
        };
        if is_typescript(trial.path)
            && let (Some(compiler), Some(settings)) = (nearest("node_modules/.bin/tsc"), nearest("tsconfig.json"))
        {
            let check = format!("{compiler} -p {settings} --noEmit --incremental --tsBuildInfoFile \"$TMPDIR/types\"");
            self.station.put(trial.text)?;
            if self.station.gate().capture(&check)?.0.is_success() {
                self.command = format!("{check} || exit\n{}", self.command);
            }
        }
        Ok(())
    }

    /// Copying the first job's build caches saves a cold build. Without them the job is only slower.
    fn take_over_from(&mut self, first: &Self) {
        self.command.clone_from(&first.command);
        let mut copy = Command::new("cp");
        copy.arg("-pPR").arg(first.station.site.scratch.join(".")).arg(&self.station.site.scratch);
        let _ = copy.stderr(Stdio::null()).status();
    }

    /// Times the unmutated tests as mutants will run: with warm caches, beside the other jobs.
    fn calibrate(&mut self) -> Result<bool> {
        self.limit = self.station.gate().time_limit();
        let start = Instant::now();
        let (exit, output) = self.run(self.station.trial.text)?;
        let allowance = if is_compiled(self.station.trial.path) { REBUILDING } else { Duration::ZERO };
        self.limit = patience(start.elapsed()) + allowance;
        self.build_failure.take_if(|pattern| exit.is_success() && pattern.is_match(&output));
        Ok(exit.is_success())
    }
}

impl Runner for Plain<'_> {
    fn judge(&mut self, mutant: &Mutant) -> Result<Option<Verdict>> {
        let trial = self.station.trial;
        let text = mutant.apply(trial.text);
        let parses = |text: &str| syntax::error_line(trial.path.extension(), text).is_none();
        if !parses(&text) && parses(trial.text) {
            return Ok(Some(Verdict::Unviable));
        }
        let (exit, output) = self.run(&text)?;
        Ok(Some(match exit {
            Exit::Code(0) => Verdict::Survived,
            _ if self.build_failure.as_ref().is_some_and(|pattern| pattern.is_match(&output)) => Verdict::Unviable,
            Exit::TimedOut => Verdict::Timeout,
            _ => Verdict::Killed,
        }))
    }

    fn is_sound(&mut self) -> Result<bool> {
        Ok(self.run(self.station.trial.text)?.0.is_success())
    }
}
