//! The tests: one for every scenario, each seen to fail, and then the red commit.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::escalation::Escalation;
use super::feature::{Feature, Phase};
use super::matrix::{self, Row, Test};
use super::scenarios::Scenarios;
use super::workshop;
use crate::gate::{Ending, Exit};
use crate::policy::{Role, Side};
use crate::project::text::{flat, listed};
use crate::project::{CONFIG_FILE, RepoPath, files};
use crate::run::checks::{self, TestRun};
use crate::run::edits::{Edits, Harvest};
use crate::run::landing::current_hash;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Contents, Context, Order, Ticket};
use crate::syntax;
use crate::workflow::facts::read_text;
use crate::workflow::generate::unusable;

const TASK: &str = "Write tests for the scenarios, in the project's own framework and manner. The code does not do these things yet, and \
    you may not make it: each test must fail now, and pass once the scenario holds. Test every row of an Examples table. Directly above \
    each test put a comment `scenario: ID`, and give it a name that no other test has. The ids are:";

/// The tests as they were last committed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Red {
    /// How many red commits there are.
    pub commits: usize,
    pub rows: Vec<Row>,
    /// The project's tests before the feature began.
    pub baseline: TestRun,
    /// Old tests that an approved escalation took away.
    pub retired: Vec<Test>,
    /// Each file of a red commit, with its hash after it.
    pub files: BTreeMap<RepoPath, Option<String>>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    edits: Edits,
    rows: Vec<Row>,
    passing: Vec<Test>,
    retired: Vec<Test>,
}

/// `earlier` is the last red commit, and the approved escalation that amends it.
pub fn commit(
    script: &mut Script<'_>,
    feature: &Feature,
    task: &str,
    scenarios: &Scenarios,
    earlier: Option<(&Red, &Escalation)>,
) -> Flow<Red> {
    feature.enter(script, Phase::GeneratingTests)?;
    let (baseline, tries): (TestRun, u8) = script.slowly(&Script::each_run("baseline"), |context| {
        let baseline = earlier
            .map_or_else(|| checks::each_test(context, &Contents::default()), |(red, _)| Ok(red.baseline.clone()))?;
        unusable(context, &baseline.report)
            .map_or(Ok((baseline, context.config.budgets.max_coverage_iterations)), |reason| anyhow::bail!(reason))
    })?;
    let bench = Bench { feature, task, scenarios, earlier, baseline: &baseline };
    let (mut edits, mut wishes) = (Edits::new(), String::new());
    let written: Written = loop {
        let script = &mut script.within(format_args!("tests {}", wishes.lines().count()));
        let written = script.agent_within(
            tries,
            "write",
            |context| bench.order(context, &edits, &wishes),
            |context, ticket| bench.review(context, ticket),
        );
        let written: Written = match written {
            Err(Halt::Failed(reason)) => {
                let report = ".tdd/reports/coverage_gap.md";
                script.once(&Script::each_run("gap"), |context| {
                    feature.write(context.project, report, &format!("# Coverage gap\n\n{reason}\n"))
                })?;
                return Err(Halt::Failed(format!(
                    "{} {reason}\nThis is also in {}.",
                    super::COVERAGE_GAP,
                    feature.place(report)
                )));
            }
            written => written?,
        };
        let is_known =
            |test: &&Test| earlier.is_some_and(|(red, _)| red.rows.iter().any(|row| row.tests.contains(test)));
        let news: Vec<&Test> =
            written.passing.iter().filter(|test| !is_known(test) || written.is_all_passing()).collect();
        if news.is_empty() {
            break written;
        }
        let question = format!(
            "These tests of {} pass before any code is written, so they prove nothing new. Keep them?\n{}",
            feature.slug,
            news.iter().map(|test| format!("- {test}\n")).collect::<String>()
        );
        let options = [("approve", "Keep them; the behaviour exists already"), ("reject", "Have them rewritten")];
        let answer = script.ask("passing", |_| {
            Ok(Checkpoint::new(0, super::PASSING_TESTS, question.trim_end().to_owned(), &options, b""))
        })?;
        if answer.option == "approve" {
            break written;
        }
        wishes += &format!(
            "\nThese pass already, and the user wants tests that fail until the scenario holds: {}. {}",
            listed(news),
            flat(&answer.text.unwrap_or_default())
        );
        edits = written.edits;
    };

    let before = earlier.map_or(0, |(red, _)| red.commits);
    let (commits, what) = match before {
        _ if written.is_all_passing() => (before, "tests — already passing".to_owned()),
        0 => (1, "red — failing tests".to_owned()),
        _ => (before + 1, format!("red({}) — amended scenarios", before + 1)),
    };
    script.land("commit", |context| {
        workshop::landing(context, format!("tdd({}): {what}", feature.slug), &written.edits)
    })?;
    script.once("red", |context| {
        scenarios.save(context.project, feature)?;
        let paths = earlier.iter().flat_map(|(red, _)| red.files.keys()).chain(written.edits.keys());
        let files = paths.map(|path| (path.clone(), current_hash(context.project, path))).collect();
        let retired = earlier.iter().flat_map(|(red, _)| red.retired.clone()).chain(written.retired).collect();
        let red = Red { commits, rows: written.rows, baseline: baseline.clone(), retired, files };
        red.publish(context, feature, "failing").map(|()| red)
    })
}

impl Written {
    fn is_all_passing(&self) -> bool {
        self.rows.iter().flat_map(|row| &row.tests).all(|test| self.passing.contains(test))
    }
}

impl Red {
    /// Writes the traceability matrix.
    pub fn publish(&self, context: &Context<'_>, feature: &Feature, notes: &str) -> Result<()> {
        let row = |row: &Row| {
            let tests: Vec<String> = row.tests.iter().map(Test::to_string).collect();
            serde_json::json!({"scenario_id": row.scenario_id, "feature_file": row.feature_file, "revision": self.commits, "tests": tests, "status": "covered", "notes": notes})
        };
        let matrix =
            serde_json::json!({"slug": feature.slug, "scenarios": self.rows.iter().map(row).collect::<Vec<_>>()});
        feature.write(context.project, ".tdd/traceability.json", &String::from_utf8(files::encode_record(&matrix)?)?)
    }
}

struct Bench<'a> {
    feature: &'a Feature,
    task: &'a str,
    scenarios: &'a Scenarios,
    earlier: Option<(&'a Red, &'a Escalation)>,
    baseline: &'a TestRun,
}

impl Bench<'_> {
    fn order(&self, context: &Context<'_>, edits: &Edits, wishes: &str) -> Result<Order> {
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

    fn review(&self, context: &Context<'_>, ticket: &Ticket) -> Result<Result<Written, String>> {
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
