//! The red commit, of tests that were seen to fail.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::escalation::Escalation;
use super::feature::{Feature, Phase};
use super::matrix::{Row, Test};
use super::scenarios::Scenarios;
use super::tester::{Bench, Written};
use super::workshop;
use crate::project::text::{flat, listed};
use crate::project::{RepoPath, files};
use crate::run::checks::{self, TestRun};
use crate::run::edits::Edits;
use crate::run::landing::current_hash;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Contents, Context};
use crate::workflow::generate::unusable;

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
