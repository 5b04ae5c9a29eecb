//! The fast way for pytest: fork a warm process for each mutant, and try its likely killers first.
//!
//! A kill by those few tests counts only if the same tests, in the same order, pass unmutated. Any other
//! verdict on code that the tests reach comes from the whole suite, in its own order.

mod server;
mod survey;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::languages::lists;
use super::ledger::{Ledger, Runner, in_parallel, locked};
use super::station::{Station, patience};
use super::{Mutant, Verdict};
use server::{Halt, Outcome, Request, Server};
use survey::{Kill, Survey};

/// A command line that is one call of pytest.
#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// Up to and including `pytest`.
    program: Vec<String>,
    arguments: Vec<String>,
}

pub fn pytest_call(command: &str) -> Option<Call> {
    let needs_shell = command.contains(|c| ";&|<>$`*?[(){~#\n".contains(c));
    let mut program = shlex::split(command).filter(|_| !needs_shell)?;
    let names: Vec<&str> = program.iter().map(|word| word.rsplit('/').next().unwrap_or_default()).collect();
    let settings = program.iter().take_while(|word| word.contains('=')).count();
    let launcher = match names[settings..] {
        [tool, "run", ..] if lists("uv poetry pdm pipenv", tool) => settings + 2,
        _ => settings,
    };
    let length = match names[launcher..] {
        ["pytest" | "py.test", ..] => 1,
        [python, "-m", "pytest", ..] if python.starts_with("python") => 3,
        _ => return None,
    };
    Some(Call { arguments: program.split_off(launcher + length), program })
}

/// What the jobs learn from each other.
#[derive(Default)]
struct Experience {
    kills: Vec<Kill>,
    /// Whether these tests, in this order, pass unmutated.
    controls: HashMap<Vec<String>, bool>,
}

struct Forker<'a> {
    station: Station<'a>,
    call: &'a Call,
    /// Started again after a timeout.
    server: Option<Server>,
    halt: Halt,
    /// How long the unmutated test command took.
    baseline: Duration,
    experience: &'a Mutex<Experience>,
}

/// Leaves open whatever it is not sure of, and everything if the unmutated tests give any trouble.
pub fn judge(stations: Vec<Station<'_>>, call: &Call, ledger: &Ledger<'_>) -> Result<()> {
    let experience = Mutex::default();
    let started = in_parallel(stations, |station| Forker::start(station, call, &experience))?;
    let Some(mut runners) = started.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
    let Some((_, first)) = runners.first() else { return Ok(()) };
    let is_early = |mutant: &&Mutant| first.reachers(mutant).is_none();
    let early: Vec<&Mutant> = runners[0].0.station.trial.mutants.iter().filter(is_early).collect();
    ledger.work_off(&mut runners, |mutant| early.contains(&mutant))?;
    runners.iter_mut().for_each(|(forker, _)| forker.halt = Halt::Tests);
    ledger.work_off(&mut runners, |mutant| !early.contains(&mutant))
}

impl<'a> Forker<'a> {
    fn start(
        station: Station<'a>,
        call: &'a Call,
        experience: &'a Mutex<Experience>,
    ) -> Result<Option<(Self, Survey)>> {
        let (start, limit, text) = (Instant::now(), station.gate().time_limit(), station.trial.text);
        let mut forker = Self { station, call, server: None, halt: Halt::Load, baseline: limit, experience };
        let outcome = forker.fork(text, Request { is_survey: true, ..Request::default() }, limit)?;
        forker.baseline = start.elapsed();
        Ok(match outcome {
            Outcome::Passed(Some(survey)) if survey.has_passing_test() => Some((forker, survey)),
            _ => None,
        })
    }

    /// Brings a server to the wanted halt, or else to the first one, whose forks suit any mutant.
    fn prepare(&mut self) -> Result<()> {
        if self.server.is_none() {
            self.station.put(self.station.trial.text)?;
            self.server = Server::start(&self.station, self.call)?;
        }
        if let Some(server) = self.server.take_if(|server| server.halt < self.halt) {
            self.station.put(self.station.trial.text)?;
            self.server = server.advance(self.station.gate().time_limit());
            if self.server.is_none() {
                self.halt = Halt::Load;
                return self.prepare();
            }
        }
        Ok(())
    }

    fn fork(&mut self, text: &str, request: Request<'_>, limit: Duration) -> Result<Outcome> {
        self.prepare()?;
        self.station.put(text)?;
        let outcome = self.server.as_mut().map_or(Outcome::Unsure, |server| server.fork(request, limit));
        self.server.take_if(|_| matches!(outcome, Outcome::TimedOut | Outcome::Unsure));
        Ok(outcome)
    }

    /// `None` runs the whole suite.
    fn passes_unmutated(&mut self, tests: Option<&[&str]>) -> Result<bool> {
        let outcome =
            self.fork(self.station.trial.text, Request { tests, ..Request::default() }, patience(self.baseline))?;
        Ok(matches!(outcome, Outcome::Passed(_)))
    }

    /// The test among these that the mutant makes fail.
    fn killer_among(&mut self, tests: &[&str], text: &str, whole: Request<'_>) -> Result<Option<String>> {
        // Giving up early costs nothing here, since the whole suite then decides.
        let request = Request { tests: Some(tests), spin_limit: whole.spin_limit / 10.0, ..whole };
        let Outcome::Failed(Some(killer)) = self.fork(text, request, self.baseline)? else { return Ok(None) };
        let Some(last) = tests.iter().position(|test| *test == killer) else { return Ok(None) };
        let ran: Vec<String> = tests[..=last].iter().map(|&test| test.to_owned()).collect();
        let known = locked(self.experience).controls.get(&ran).copied();
        let is_fair = known.map_or_else(|| self.passes_unmutated(Some(&tests[..=last])), Ok)?;
        locked(self.experience).controls.insert(ran, is_fair);
        Ok(is_fair.then_some(killer))
    }
}

impl Runner for (Forker<'_>, Survey) {
    fn judge(&mut self, mutant: &Mutant) -> Result<Option<Verdict>> {
        let (forker, survey) = self;
        if survey.reachers(mutant).is_some_and(|tests| tests.is_empty()) {
            return Ok(Some(Verdict::Survived));
        }
        let text = mutant.apply(forker.station.trial.text);
        let likely = survey.likely_killers(mutant, &locked(forker.experience).kills);
        let spin_limit = patience(Duration::try_from_secs_f64(survey.most_work)?).as_secs_f64();
        let whole = Request { line: Some(mutant.line), spin_limit, ..Request::default() };
        let early_killer = if likely.is_empty() { None } else { forker.killer_among(&likely, &text, whole)? };
        let outcome = match early_killer {
            Some(killer) => Outcome::Failed(Some(killer)),
            None => forker.fork(&text, whole, patience(forker.baseline))?,
        };
        Ok(match outcome {
            Outcome::Failed(killer) => {
                locked(forker.experience).kills.extend(killer.map(|test| Kill { test, line: mutant.line }));
                Some(Verdict::Killed)
            }
            Outcome::Passed(_) => Some(Verdict::Survived),
            Outcome::Spun | Outcome::TimedOut => Some(Verdict::Timeout),
            Outcome::Unsure => None,
        })
    }

    fn is_sound(&mut self) -> Result<bool> {
        self.0.passes_unmutated(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_is_one_call_of_pytest_is_forked() {
        for (command, arguments) in [
            ("pytest", 0),
            (".venv/bin/python -m pytest -q -k 'not slow'", 3),
            ("PYTHONPATH=src/lib uv run pytest tests", 1),
            ("poetry run python3 -m pytest", 0),
        ] {
            assert_eq!(pytest_call(command).unwrap().arguments.len(), arguments, "{command}");
        }
        for command in ["pytest && mypy .", "pytest $FLAGS", "pytest t/*.py", "tox -e pytest", "./twice pytest", "A=b"]
        {
            assert_eq!(pytest_call(command), None, "{command}");
        }
    }
}
