//! The Tester's ticket: a test for every scenario, each of which runs.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::escalation::Escalation;
use super::feature::Feature;
use super::matrix::{self, Row, Test};
use super::red::Red;
use super::scenarios::Scenarios;
use super::workshop;
use crate::gate::{Ending, Exit};
use crate::policy::{Role, Side};
use crate::project::text::flat;
use crate::project::{CONFIG_FILE, RepoPath};
use crate::run::checks::TestRun;
use crate::run::edits::{Edits, Harvest};
use crate::run::{Context, Order, Ticket};
use crate::syntax;
use crate::workflow::facts::read_text;

const TASK: &str = "Write tests for the scenarios, in the project's own framework and manner. The code does not do these things yet, and \
    you may not make it: each test must fail now, and pass once the scenario holds. Test every row of an Examples table. Directly above \
    each test put a comment `scenario: ID`, and give it a name that no other test has. The ids are:";

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub edits: Edits,
    pub rows: Vec<Row>,
    pub passing: Vec<Test>,
    pub retired: Vec<Test>,
}

impl Written {
    pub fn is_all_passing(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.tests).all(|test| self.passing.contains(test))
    }
}

pub struct Bench<'a> {
    pub feature: &'a Feature,
    pub task: &'a str,
    pub scenarios: &'a Scenarios,
    pub earlier: Option<(&'a Red, &'a Escalation)>,
    pub baseline: &'a TestRun,
}

impl Bench<'_> {
    pub fn order(&self, context: &Context<'_>, edits: &Edits, wishes: &str) -> Result<Order> {
        let ids: String = self
            .scenarios
            .parse()
            .map_err(anyhow::Error::msg)?
            .iter()
            .map(|scenario| format!("\n- {}", scenario.id))
            .collect();
        let amendment = self.earlier.map(|(_, escalation)| {
            format!(
                "\n\nThe tests exist. The user has approved this change to them; make it, and no other.\n{}",
                escalation.describe()
            )
        });
        let task = format!("{TASK}{ids}{}\n{wishes}", amendment.unwrap_or_default());
        let mut editing = workshop::editing(context, Side::Tests, &[])?;
        editing.opened.extend(self.earlier.map(|(_, escalation)| escalation.file.clone()));
        let order = Order::new(Role::Tester, &context.config.models.tester, task).about(
            &self.feature.slug,
            Vec::new(),
            Vec::new(),
        );
        Ok(workshop::furnished(context, order, self.task, self.scenarios, editing, edits.clone()))
    }

    pub fn review(&self, context: &Context<'_>, ticket: &Ticket) -> Result<Result<Written, String>> {
        let mut harvest = ticket.harvest(context.project)?;
        let (mut faults, retired) = self.static_faults(context, ticket, &harvest);
        let committed =
            self.earlier.iter().flat_map(|(red, _)| red.files.keys()).filter(|path| !harvest.kept.contains_key(*path));
        let mut texts: BTreeMap<&RepoPath, String> =
            committed.filter_map(|path| Some((path, read_text(context.project, path)?))).collect();
        texts.extend(harvest.kept.iter().filter_map(|(path, edit)| Some((path, edit.text.clone()?))));
        let (rows, gaps) = matrix::trace(
            &self.scenarios.parse().map_err(anyhow::Error::msg)?,
            texts.iter().map(|(path, text)| (*path, text.as_str())),
        );
        faults.extend(gaps);
        faults.extend(harvest.kept.is_empty().then(|| "No test file was changed.".to_owned()));
        if !faults.is_empty() {
            return Ok(Err(workshop::complaint(&faults, &harvest, None)));
        }

        let run = workshop::try_out(context, &mut harvest.kept, self.baseline)?;
        let tests: Vec<&Test> = rows.iter().flat_map(|row| &row.tests).collect();
        let is_silent = |run: &TestRun| run.results.is_empty() && run.report.passed.is_none();
        anyhow::ensure!(
            !(is_silent(&run)
                && is_silent(self.baseline)
                && (run.report.exit.is_success() || self.baseline.report.exit.is_success())),
            "The test command does not report on each test. Have it write JUnit XML into the project's folder; see `test_command` in {CONFIG_FILE}."
        );
        // Until the code exists, a whole file may fail to load or to build.
        let does_not_load = |file: &RepoPath| {
            let is_broken = !run.report.exit.is_success()
                && (run.report.failed != self.baseline.report.failed
                    || run.report.exit != self.baseline.report.exit
                    || run.results.len() < self.baseline.results.len());
            is_broken && tests.iter().filter(|test| test.file == *file).all(|test| test.ending(&run.results).is_none())
        };
        for test in &tests {
            let is_old =
                read_text(context.project, &test.file).is_some_and(|text| declared(&text).contains(&test.name));
            faults.extend(match test.ending(&run.results) {
                _ if !is_old && test.ending(&self.baseline.results).is_some() => {
                    Some(format!("Another test has the name of {test}."))
                }
                _ if run.report.exit == Exit::TimedOut => Some("The tests did not finish in time.".to_owned()),
                Some(Ending::Passed | Ending::Failed) => None,
                None if does_not_load(&test.file) => None,
                None | Some(Ending::Skipped) => Some(format!(
                    "{test} did not run. Name and place it so that the runner finds it, and do not skip it."
                )),
            });
        }
        faults.dedup();
        let passing = tests
            .iter()
            .filter(|test| test.ending(&run.results) == Some(Ending::Passed))
            .map(|&test| test.clone())
            .collect();
        Ok(if faults.is_empty() {
            Ok(Written { edits: harvest.kept, rows, passing, retired })
        } else {
            Err(workshop::complaint(&faults, &harvest, Some(&run)))
        })
    }

    /// What the files alone show to be wrong, and the old tests that an escalation lets go.
    fn static_faults(&self, context: &Context<'_>, ticket: &Ticket, harvest: &Harvest) -> (Vec<String>, Vec<Test>) {
        let (mut faults, mut retired) = (Vec::new(), Vec::new());
        for (path, edit) in &harvest.kept {
            let (old, new) =
                (read_text(context.project, path).unwrap_or_default(), edit.text.as_deref().unwrap_or_default());
            faults.extend(
                syntax::error_line(path.extension(), new)
                    .map(|line| format!("{path} has a syntax error near line {line}.")),
            );
            let is_escalated = self.earlier.is_some_and(|(_, escalation)| escalation.file == *path);
            let is_source = path.extension() == "rs"
                && path.name() != "build.rs"
                && ticket.editing.as_ref().is_some_and(|editing| !editing.is_test(path));
            if is_source && without_tests(&old) != without_tests(new) {
                faults.push(format!("In {path} you may change only `#[cfg(test)]` items."));
            }
            let kept = declared(new);
            let lost = declared(&old)
                .into_iter()
                .filter(|name| !kept.contains(name))
                .map(|name| Test { file: path.clone(), name });
            match is_escalated || self.earlier.is_some_and(|(red, _)| red.files.contains_key(path)) {
                true => retired.extend(lost),
                false => faults.extend(lost.map(|test| format!("{test} was there before, and must stay."))),
            }
        }
        (faults, retired)
    }
}

fn declared(text: &str) -> Vec<String> {
    text.lines().filter_map(matrix::declared_on).collect()
}

fn without_tests(rust: &str) -> String {
    let mut rest = rust.to_owned();
    syntax::inline_tests("rs", rust).into_iter().rev().for_each(|range| rest.replace_range(range, ""));
    flat(&rest)
}
