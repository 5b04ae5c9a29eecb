//! The code: it may change no test, and is green only when every mapped test ran and passed.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::escalation::{self, Escalation};
use super::feature::{Feature, Phase};
use super::matrix::Test;
use super::red::Red;
use super::scenarios::Scenarios;
use super::workshop;
use crate::gate::{Ending, Exit, TestResult};
use crate::policy::{Role, Side};
use crate::project::RepoPath;
use crate::project::text::{self, counted, flat, listed};
use crate::run::checks::TestRun;
use crate::run::edits::Edits;
use crate::run::landing::current_hash;
use crate::run::script::{Flow, Script};
use crate::run::{Context, Order, Ticket};
use crate::syntax;
use crate::workflow::facts::read_text;

const TASK: &str = "Make the scenarios hold, so that the tests below pass and no other breaks. Tests, scenarios and all that decides how \
    tests run are frozen. If one of those is wrong or in the way, do not work around it: escalate, and stop. The tests are:";

#[derive(Serialize, Deserialize)]
pub enum Attempt {
    Green(Edits),
    /// With the edits so far, which the next attempt starts from.
    Escalated(Escalation, Edits),
}

fn tests(red: &Red) -> impl Iterator<Item = &Test> {
    red.rows.iter().flat_map(|row| &row.tests)
}

/// `rulings` say what became of earlier escalations.
pub fn attempt(
    script: &mut Script<'_>,
    feature: &Feature,
    task: &str,
    scenarios: &Scenarios,
    red: &Red,
    edits: &Edits,
    rulings: &[String],
) -> Flow<Attempt> {
    let order = |context: &Context<'_>| {
        let names: String = tests(red).map(|test| format!("\n- {test}")).collect();
        let history = if rulings.is_empty() {
            String::new()
        } else {
            format!("\n\nYour earlier edits are in the copy.\n{}", rulings.join("\n"))
        };
        // A Rust source file with new tests inside stays open; those tests are compared afterwards.
        let is_whole = |path: &&RepoPath| path.extension() != "rs" || crate::spec::names::is_test(path);
        let editing =
            workshop::editing(context, Side::Code, &red.files.keys().filter(is_whole).cloned().collect::<Vec<_>>())?;
        let order = Order::new(Role::Developer, &context.config.models.developer, format!("{TASK}{names}{history}"));
        let order = order.about(&feature.slug, Vec::new(), escalation::documents(scenarios));
        Ok(workshop::furnished(context, order, task, scenarios, editing, rebased(context, edits)))
    };
    script.agent("implement", order, |context, ticket| review(context, ticket, scenarios, red))
}

/// An amended red commit may have changed the tests inside a file that the developer had edited.
fn rebased(context: &Context<'_>, edits: &Edits) -> Edits {
    let mut edits = edits.clone();
    edits.retain(|path, edit| {
        let now = current_hash(context.project, path);
        let Some(text) = edit.text.as_mut().filter(|_| now != edit.found && path.extension() == "rs") else {
            return now == edit.found;
        };
        let committed = read_text(context.project, path).unwrap_or_default();
        syntax::inline_tests("rs", text).into_iter().rev().for_each(|range| text.replace_range(range, ""));
        let tests: Vec<&str> =
            syntax::inline_tests("rs", &committed).into_iter().map(|range| &committed[range]).collect();
        (*text, edit.found) = (format!("{}\n\n{}\n", text.trim_end(), tests.join("\n\n")), now);
        true
    });
    edits
}

fn review(context: &Context<'_>, ticket: &Ticket, scenarios: &Scenarios, red: &Red) -> Result<Result<Attempt, String>> {
    let mut harvest = ticket.harvest(context.project)?;
    let mut faults = Vec::new();
    for (path, edit) in &harvest.kept {
        let old = read_text(context.project, path).unwrap_or_default();
        let new = text::decode("", edit.text.as_deref().unwrap_or_default().as_bytes())?;
        let kept: Vec<&str> =
            syntax::inline_tests(path.extension(), &new).into_iter().map(|range| &new[range]).collect();
        if syntax::inline_tests(path.extension(), &old).into_iter().any(|range| !kept.contains(&&old[range])) {
            faults.push(format!("The tests inside {path} are frozen. Put them back byte for byte, and mend any syntax error around them."));
        }
    }
    match Escalation::handed_in(ticket, scenarios) {
        Ok(Some(escalation)) if faults.is_empty() => return Ok(Ok(Attempt::Escalated(escalation, harvest.kept))),
        Err(fault) => faults.push(fault),
        Ok(_) => {}
    }
    if !faults.is_empty() {
        return Ok(Err(workshop::complaint(&faults, &harvest, None)));
    }
    require_intact(context, red)?;
    let run = workshop::try_out(context, &mut harvest.kept, &red.baseline)?;
    let faults = shortfalls(&run, red);
    Ok(if faults.is_empty() {
        Ok(Attempt::Green(harvest.kept))
    } else {
        Err(workshop::complaint(&faults, &harvest, Some(&run)))
    })
}

/// The tests are frozen for the main conversation too.
fn require_intact(context: &Context<'_>, red: &Red) -> Result<()> {
    let changed: Vec<&RepoPath> = red
        .files
        .iter()
        .filter(|(path, hash)| current_hash(context.project, path) != **hash)
        .map(|(path, _)| path)
        .collect();
    ensure!(
        changed.is_empty(),
        "{} changed after the red commit, without an escalation. Restore it, and run the feature again.",
        listed(changed)
    );
    Ok(())
}

fn shortfalls(run: &TestRun, red: &Red) -> Vec<String> {
    let (before, now) = (&red.baseline, &run.report);
    let describe = |test: &Test| match test.ending(&run.results) {
        Some(Ending::Passed) => None,
        Some(Ending::Failed) => Some(format!("{test} fails.")),
        Some(Ending::Skipped) | None => Some(format!("{test} did not run.")),
    };
    let mut faults: Vec<String> = tests(red).filter_map(describe).collect();
    let passed: std::collections::BTreeSet<&TestResult> = run.results.iter().collect();
    let is_retired = |result: &&TestResult| {
        red.retired.iter().any(|test| test.results(std::slice::from_ref(*result)).next().is_some())
    };
    // Titles that are made from data may change, so a test counts as lost only if fewer pass as well.
    let count = |run: &TestRun| {
        run.results
            .iter()
            .filter(|result| {
                result.ending == Ending::Passed
                    && !is_retired(result)
                    && tests(red).all(|test| test.results(std::slice::from_ref(*result)).next().is_none())
            })
            .count()
    };
    let lost = before
        .results
        .iter()
        .filter(|result| result.ending == Ending::Passed && !passed.contains(result) && !is_retired(result));
    let lost: Vec<String> = lost.map(|result| flat(&result.names.join(" "))).collect();
    faults.extend(
        (count(run) < count(before) && !lost.is_empty())
            .then(|| format!("These passed before, and no longer do: {}.", listed(lost))),
    );

    let failed_before = |result: &TestResult| before.results.contains(result);
    let has_only_old_failures = run.results.iter().filter(|result| result.ending == Ending::Failed).all(failed_before)
        && now.new_failures(&before.report).next().is_none();
    let is_excused = has_only_old_failures
        && !now.has_nameless_failure
        && now.exit == before.report.exit
        && (!now.failed.is_empty() || run.results.iter().any(|result| result.ending == Ending::Failed));
    if faults.is_empty() && (now.is_cut_short || !has_only_old_failures || (now.exit != Exit::Code(0) && !is_excused)) {
        faults.push("The test command fails, or stops early.".to_owned());
    }
    faults
}

pub fn commit(script: &mut Script<'_>, feature: &Feature, red: &Red, edits: &Edits) -> Flow<String> {
    let remarks = script.land("green", |context| {
        workshop::landing(context, format!("tdd({}): green — implementation", feature.slug), edits)
    })?;
    script.once("matrix", |context| red.publish(context, feature, "passing"))?;
    feature.enter(script, Phase::Done)?;
    let (scenarios, tests) = (counted(red.rows.len(), "scenario"), counted(tests(red).count(), "test"));
    let summary = format!(
        "{} is green: {scenarios}, {tests}, {}. Changed: {}.",
        feature.slug,
        counted(red.commits, "red commit"),
        listed(edits.keys())
    );
    Ok([vec![summary], remarks].concat().join("\n"))
}
