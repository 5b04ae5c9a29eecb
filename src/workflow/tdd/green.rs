//! The code: it may change no test, and is green only when every mapped test ran and passed.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::baseline::{self, Baseline};
use super::delivery::Work;
use super::draft::{Draft, overtaken};
use super::escalation::{self, Escalation};
use super::history::GREEN;
use super::matrix::Test;
use super::reading::{committed_text, edited_text};
use super::red::Red;
use super::{Job, inline, trial, workshop};
use crate::gate::{Ending, Exit, TestResult};
use crate::policy::{Role, Side};
use crate::project::text::{counted, listed};
use crate::run::checks::TestRun;
use crate::run::edits::Edits;
use crate::run::script::{Flow, Script};
use crate::run::{Context, Order, Ticket};
use crate::workflow::editing;

const TASK: &str = "Make the scenarios hold, so that the tests below pass and no other breaks. Tests, scenarios and all that decides how \
    tests run are frozen. If one of those is wrong or in the way, do not work around it: escalate, and stop. The tests are:";

#[derive(Serialize, Deserialize)]
pub enum Attempt {
    Green(Work),
    /// With the edits so far, which the next attempt starts from.
    Escalated(Escalation, Work),
    /// The person's commits have pulled the ground from under it.
    Overtaken(Draft),
}

const RED_IS_GONE: &str = "The branch lost its red commit, and the tests were written anew.";

pub fn attempt(script: &mut Script<'_>, job: &Job<'_>, red: &Red, draft: &Draft) -> Flow<Attempt> {
    let order = |context: &Context<'_>| {
        require_intact(context, job, red)?;
        let names: String = red.tests().map(|test| format!("\n- {test}")).collect();
        // A Rust source file with new tests inside stays open; those tests are compared afterwards.
        let closed: Vec<_> = red.frozen.keys().filter(|path| !inline::is_host(path)).cloned().collect();
        let order = Order::new(Role::Developer, &context.config.models.developer, format!("{TASK}{names}"));
        let order = order.about(&job.feature.slug, Vec::new(), escalation::documents(&job.scenarios));
        Ok(workshop::furnished(context, order, job, editing::rule(context, Side::Code, &closed)?, draft))
    };
    script.agent("implement", order, |context, ticket| review(context, ticket, job, red))
}

fn review(context: &Context<'_>, ticket: &Ticket, job: &Job<'_>, red: &Red) -> Result<Result<Attempt, String>> {
    let mut harvest = ticket.harvest(context.project)?;
    let gone = red.is_gone(context, job).then(|| Draft::new(harvest.kept.clone(), RED_IS_GONE.to_owned()));
    if let Some(draft) = gone.or_else(|| overtaken(context, &harvest.kept)) {
        return Ok(Ok(Attempt::Overtaken(draft)));
    }
    let mut faults = Vec::new();
    for path in harvest.kept.keys() {
        let (old, new) = (committed_text(context, path), edited_text(context, &harvest.kept, path));
        let kept = inline::tests(path.extension(), &new);
        if inline::tests(path.extension(), &old).iter().any(|test| !kept.contains(test)) {
            faults.push(format!("The tests inside {path} are frozen. Put them back byte for byte, and mend any syntax error around them."));
        }
    }
    let escalation = Escalation::handed_in(ticket, &job.scenarios).unwrap_or_else(|fault| {
        faults.push(fault);
        None
    });
    if faults.is_empty() && escalation.is_none() {
        faults.extend(complaint(context, job, red, &mut harvest.kept)?);
    }
    if !faults.is_empty() {
        return Ok(Err(editing::feedback(&faults.join("\n"), &harvest)));
    }
    let work = Work::new(context, harvest, &Baseline::of(context, job.history, &[])?.run);
    Ok(Ok(match escalation {
        Some(escalation) => Attempt::Escalated(escalation, work),
        None => Attempt::Green(work),
    }))
}

/// The tests are frozen for the main conversation too.
fn require_intact(context: &Context<'_>, job: &Job<'_>, red: &Red) -> Result<()> {
    let changed = red.disturbed(context);
    ensure!(
        changed.is_empty() || red.is_gone(context, job),
        "{} changed after the red commit, without an escalation. Revert that, and run the feature again. To start from \
         the tests as they now stand, first give `unslop-guard run abort`.",
        listed(changed)
    );
    Ok(())
}

/// Why the last commit, with the edits on top, is not green.
fn complaint(context: &Context<'_>, job: &Job<'_>, red: &Red, edits: &mut Edits) -> Result<Option<String>> {
    if red.is_gone(context, job) {
        return Ok(Some(RED_IS_GONE.to_owned()));
    }
    require_intact(context, job, red)?;
    let baseline = Baseline::of(context, job.history, &red.retired)?;
    let run = trial::try_out(context, edits, &baseline.run)?;
    let faults = shortfalls(context, &run, &baseline, &red.tests().collect::<Vec<_>>());
    Ok((!faults.is_empty()).then(|| trial::with_output(&faults, &run)))
}

fn shortfalls(context: &Context<'_>, run: &TestRun, baseline: &Baseline, tests: &[&Test]) -> Vec<String> {
    let (before, now) = (&baseline.run, &run.report);
    let describe = |test: &&Test| match test.ending(&run.results) {
        Some(Ending::Passed) => None,
        Some(Ending::Failed) => Some(format!("{test} fails.")),
        Some(Ending::Skipped) | None => Some(format!("{test} did not run.")),
    };
    let mut faults: Vec<String> = tests.iter().filter_map(describe).collect();
    faults.extend(baseline::complaint_about(&baseline.lost(context, run, tests)));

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

/// Gives the summary, or what the Developer must take up again.
pub fn commit(script: &mut Script<'_>, job: &Job<'_>, red: &Red, work: &Work) -> Flow<Result<String, Draft>> {
    let retest = |context: &Context<'_>, edits: &Edits| complaint(context, job, red, &mut edits.clone());
    let remarks = match work.deliver(script, |_| job.history.subject(GREEN), &red.left, retest)? {
        Ok(remarks) => remarks,
        Err(setback) => return Ok(Err(setback)),
    };
    script.once("matrix", |context| red.publish(context, job.feature, "passing"))?;
    let summary = format!(
        "{} is green: {}, {}, {}. Changed: {}.",
        job.feature.slug,
        counted(red.rows.len(), "scenario"),
        counted(red.tests().count(), "test"),
        counted(red.commits, "red commit"),
        if work.edits.is_empty() { "nothing".to_owned() } else { listed(work.edits.keys()) }
    );
    Ok(Ok([vec![summary], remarks].concat().join("\n")))
}
