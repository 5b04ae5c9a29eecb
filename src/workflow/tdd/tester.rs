//! The Tester's ticket: a test for every scenario, each of which runs.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::baseline::{self, Baseline};
use super::delivery::Work;
use super::draft::{Draft, overtaken};
use super::escalation::Escalation;
use super::matrix::{self, Row, Test};
use super::reading::{committed_text, edited_text, files_with, text_of};
use super::red::Red;
use super::{Job, convention, inline, old_tests, trial, workshop};
use crate::gate::{Ending, Exit, TestResult};
use crate::policy::{Role, Side};
use crate::project::{CONFIG_FILE, RepoPath};
use crate::run::checks::TestRun;
use crate::run::edits::Edits;
use crate::run::{Context, Order, Ticket};
use crate::syntax;
use crate::workflow::editing;

const TASK: &str = "Write tests for the scenarios, in the project's own framework and manner. The code does not do these things yet, and \
    you may not make it: each test must fail now, and pass once the scenario holds. Test every row of an Examples table. Add to the tests \
    that exist, and change none. Directly above each test put a comment `scenario: ID`, and give it a name that no other \
    test has. The ids are:";

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub rows: Vec<Row>,
    pub passing: Vec<Test>,
    pub retired: Vec<Test>,
}

impl Written {
    pub fn is_all_passing(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.tests).all(|test| self.passing.contains(test))
    }
}

/// The error is work that the person's commits have overtaken.
pub type Handed = Result<(Work, Written), Draft>;

pub struct Bench<'a> {
    pub job: &'a Job<'a>,
    /// The last red commit, and the approved escalation that amends it.
    pub earlier: Option<(&'a Red, &'a Escalation)>,
}

impl Bench<'_> {
    fn opened(&self) -> Option<&RepoPath> {
        self.earlier.map(|(_, escalation)| &escalation.file)
    }

    pub fn order(&self, context: &Context<'_>, draft: &Draft) -> Result<Order> {
        let scenarios = self.job.scenarios.parse().map_err(anyhow::Error::msg)?;
        let ids: String = scenarios.iter().map(|scenario| format!("\n- {}", scenario.id)).collect();
        let state = match self.earlier {
            Some((_, escalation)) => format!(
                "\n\nThe tests exist. The user has approved this change to them; make it, and no other.\n{}",
                escalation.describe()
            ),
            None if self.job.history.red_commits(context.project) > 0 => {
                "\n\nSome of these tests exist already. Change only what is missing or wrong, which may be nothing."
                    .into()
            }
            None => String::new(),
        };
        let mut editing = editing::rule(context, Side::Tests, &[])?;
        editing.opened.extend(self.opened().cloned());
        let order = Order::new(Role::Tester, &context.config.models.tester, format!("{TASK}{ids}{state}"));
        let order = order.about(&self.job.feature.slug, Vec::new(), Vec::new());
        Ok(workshop::furnished(context, order, self.job, editing, draft))
    }

    pub fn review(&self, context: &Context<'_>, ticket: &Ticket) -> Result<Result<Handed, String>> {
        let mut harvest = ticket.harvest(context.project)?;
        if let Some(draft) = overtaken(context, &harvest.kept) {
            return Ok(Ok(Err(draft)));
        }
        // The person may have made the change themselves.
        let is_due = self.earlier.is_some_and(|(red, _)| red.head.as_deref() == context.head());
        let examined = match harvest.kept.is_empty() && is_due {
            true => Err("No test file was changed.".to_owned()),
            false => self.examine(context, &mut harvest.kept)?,
        };
        let baseline = Baseline::of(context, self.job.history, &[])?;
        Ok(match examined {
            Ok(written) => Ok(Ok((Work::new(context, harvest, &baseline.run), written))),
            Err(complaint) => Err(editing::feedback(&complaint, &harvest)),
        })
    }

    /// Judges the last commit with the edits on top.
    pub fn examine(&self, context: &Context<'_>, edits: &mut Edits) -> Result<Result<Written, String>> {
        let scenarios = self.job.scenarios.parse().map_err(anyhow::Error::msg)?;
        let (changes, editing) =
            (self.job.history.changes(context.project)?, editing::rule(context, Side::Tests, &[])?);
        let marked = files_with(context, &scenarios.iter().map(|scenario| scenario.id.as_str()).collect::<Vec<_>>());
        let marked = marked.iter().filter(|path| editing.is_test(path) || inline::is_host(path));
        let known = self.earlier.iter().flat_map(|(red, _)| red.frozen.keys());
        let paths = marked.chain(known).chain(changes.keys()).chain(edits.keys());
        let texts: BTreeMap<RepoPath, String> =
            paths.map(|path| (path.clone(), edited_text(context, edits, path))).collect();

        let mut faults = Vec::new();
        for (path, new) in texts.iter().filter(|(path, _)| edits.contains_key(*path)) {
            let old = committed_text(context, path);
            if let Some(line) = syntax::error_line(path.extension(), new) {
                faults.push(format!("{path} has a syntax error near line {line}."));
            } else if inline::is_host(path) && !editing.is_test(path) && !inline::has_same_code(&old, new) {
                faults.push(format!("In {path} you may change only `#[cfg(test)]` items."));
            } else if self.opened() != Some(path) {
                // What the feature's own commits added is the Tester's to change.
                let before_feature = changes.get(path).map(|changed| text_of(changed.before.as_deref()));
                let disturbed = old_tests::disturbed(path, &old, new)
                    .and_then(|what| before_feature.map_or(Some(what), |old| old_tests::disturbed(path, &old, new)));
                faults.extend(disturbed.map(|what| format!("{what} was there before, and must stay as it is.")));
            }
        }
        let (rows, gaps) = matrix::trace(&scenarios, texts.iter().map(|(path, text)| (path, text.as_str())));
        faults.extend(gaps);
        if !faults.is_empty() {
            return Ok(Err(faults.join("\n")));
        }

        let mut retired = self.earlier.map(|(red, _)| red.retired.clone()).unwrap_or_default();
        let baseline = Baseline::of(context, self.job.history, &retired)?;
        let run = trial::try_out(context, edits, &baseline.run)?;
        let trial = Trial { run: &run, before: &baseline.run, tests: rows.iter().flat_map(|row| &row.tests).collect() };
        trial.require_results()?;
        faults.extend(trial.tests.iter().filter_map(|test| trial.fault(context, test, &texts[&test.file])));
        faults.dedup();

        let mut lost = baseline.lost(context, &run, &trial.tests);
        lost.retain(|result| !trial.explains_absence_of(result));
        if let Some(path) = self.opened() {
            // An approved change may make old tests fail until the code follows, and take those of its file away.
            lost.retain(|result| trial.ending_of(result) != Some(Ending::Failed));
            let (old, new) = (committed_text(context, path), edited_text(context, edits, path));
            let own = matrix::declared(&old).into_iter().map(|name| Test { file: path.clone(), name });
            retired.extend(own.filter(|test| lost.iter().any(|result| test.gave(result))));
            retired.extend(old_tests::removed(path, &old, &new));
            lost.retain(|result| !retired.iter().any(|test| test.gave(result)));
        }
        faults.extend(baseline::complaint_about(&lost));
        if !faults.is_empty() {
            return Ok(Err(trial::with_output(&faults, &run)));
        }
        let passing = trial.tests.iter().filter(|test| test.ending(&run.results) == Some(Ending::Passed));
        Ok(Ok(Written { passing: passing.map(|&test| test.clone()).collect(), rows, retired }))
    }
}

/// A run with the scenarios' tests, beside one without them.
struct Trial<'a> {
    run: &'a TestRun,
    before: &'a TestRun,
    tests: Vec<&'a Test>,
}

impl Trial<'_> {
    fn require_results(&self) -> Result<()> {
        let runs = [self.run, self.before];
        let is_silent = runs.iter().all(|run| run.results.is_empty() && run.report.passed.is_none());
        anyhow::ensure!(
            !(is_silent && runs.iter().any(|run| run.report.exit.is_success())),
            "The test command does not report on each test. Have it write JUnit XML into the project's folder; see `test_command` in {CONFIG_FILE}."
        );
        Ok(())
    }

    /// Until the code exists, a whole file may fail to load or to build.
    fn does_not_load(&self, file: &RepoPath) -> bool {
        let (now, before) = (&self.run.report, &self.before.report);
        let is_worse = now.failed != before.failed
            || now.exit != before.exit
            || self.run.results.len() < self.before.results.len();
        let mut own = self.tests.iter().filter(|test| test.file == *file);
        !now.exit.is_success() && is_worse && own.all(|test| test.ending(&self.run.results).is_none())
    }

    /// A panic ends all of a Go package's tests.
    fn has_panicked(&self) -> bool {
        self.run.report.output.contains("\npanic: ")
    }

    fn fault(&self, context: &Context<'_>, test: &Test, text: &str) -> Option<String> {
        let is_old = || matrix::declared(&committed_text(context, &test.file)).contains(&test.name);
        let will_run =
            || convention::will_run(test, text, !files_with(context, &convention::NAMING_SETTINGS).is_empty());
        match test.ending(&self.run.results) {
            _ if test.ending(&self.before.results).is_some() && !is_old() => {
                Some(format!("Another test has the name of {test}."))
            }
            _ if self.run.report.exit == Exit::TimedOut => Some("The tests did not finish in time.".to_owned()),
            Some(Ending::Passed | Ending::Failed) => None,
            None if (self.does_not_load(&test.file) || self.has_panicked()) && will_run() => None,
            None | Some(Ending::Skipped) => {
                Some(format!("{test} did not run. Name and place it so that the runner finds it, and do not skip it."))
            }
        }
    }

    fn ending_of(&self, old: &TestResult) -> Option<Ending> {
        self.run.results.iter().find(|now| (&now.file, &now.names) == (&old.file, &old.names)).map(|now| now.ending)
    }

    /// Whether an old test is only held up by new ones that cannot load. Green needs it back.
    fn explains_absence_of(&self, old: &TestResult) -> bool {
        let holds_it_up = |test: &&Test| test.is_in_file_of(old) && self.does_not_load(&test.file);
        self.ending_of(old).is_none() && (self.has_panicked() || self.tests.iter().any(holds_it_up))
    }
}
