//! Running the gates on a state of the project, beside the state before, so that old faults are not blamed on new work.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{bullets, hard_blocks, without_plans};
use crate::gate::stacks::{self, Check, Purpose};
use crate::gate::{Ending, Exit, Outcome, TestReport, TestResult};
use crate::project::RepoPath;
use crate::run::checks::{self, TestRun, quoted};
use crate::run::{Contents, Context};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inspection {
    pub passed: Vec<String>,
    /// Gates that are missing, or that failed before as they do now.
    pub unproven: Vec<String>,
    /// Each with the end of its output.
    pub failed: Vec<String>,
    pub breaches: Vec<String>,
    /// What the gates themselves leave behind.
    pub leftovers: BTreeSet<RepoPath>,
}

impl Inspection {
    pub fn of(context: &Context<'_>, before: Contents, after: Contents, extra: &[Check]) -> Result<Self> {
        let (before, after) = (without_plans(context, before), without_plans(context, after));
        let detect = |contents: &Contents| stacks::detect(context.project.root(), &contents.changed, &context.config);
        let (old_checks, mut checks) = (detect(&before)?, detect(&after)?);
        for check in extra {
            let is_known =
                checks.iter().any(|known| (&known.folder, &known.command) == (&check.folder, &check.command));
            checks.extend((!is_known).then(|| check.clone()));
        }
        let runs = checks::each_check(context, &after, &checks)?;

        // Tests are always compared, to find any that went missing. Other gates only if they fail.
        let is_compared = |old: &&Check| {
            let fails = |(check, run): (&Check, &Option<TestRun>)| {
                check.has_place_of(old) && run.as_ref().is_some_and(|run| !run.report.exit.is_success())
            };
            old.purpose == Purpose::Tests || checks.iter().zip(&runs).any(fails)
        };
        let compared: Vec<Check> = old_checks.iter().filter(is_compared).cloned().collect();
        let old_runs = checks::each_check(context, &before, &compared)?;

        let mut found = Self::default();
        for (check, run) in checks.iter().zip(&runs) {
            let old = compared.iter().position(|old| old.has_place_of(check)).and_then(|at| old_runs[at].as_ref());
            match run {
                Some(run) => found.add(check, run, old),
                None => found.unproven.push(format!("missing: {check}")),
            }
        }
        let is_gone = |old: &&Check| !checks.iter().any(|check| check.has_place_of(old) && check.command.is_ok());
        let gone = old_checks.iter().filter(|old| old.command.is_ok()).filter(is_gone);
        found.breaches.extend(gone.map(|old| format!("a gate is taken away: {old}")));
        found.leftovers = old_runs.into_iter().flatten().flat_map(|run| run.leftovers).collect();
        Ok(found)
    }

    fn add(&mut self, check: &Check, run: &TestRun, old: Option<&TestRun>) {
        let (report, is_test) = (&run.report, check.purpose == Purpose::Tests);
        self.breaches.extend(old.iter().flat_map(|old| lost_tests(old, run)));
        let ran_nothing = |report: &TestReport| {
            is_test
                && (report.output.contains("no tests ran") || (report.exit.is_success() && report.passed == Some(0)))
        };
        let was_idle = old.is_none_or(|old| ran_nothing(&old.report));
        let has_nothing_new = |old: &TestRun| match check.purpose {
            Purpose::Tests => matches!(report.outcome(&old.report), Outcome::Green | Outcome::NoneRan),
            _ => report.complaints_beyond(&old.report).is_none(),
        };
        // A runner that gave a count before and gives none now was made to exit.
        let is_silenced = is_test
            && (report.is_cut_short || old.is_some_and(|old| old.report.passed.is_some() && report.passed.is_none()));
        match report.exit {
            _ if report.could_not_start()
                && check.purpose != Purpose::Task
                && old.is_none_or(|old| old.report.could_not_start()) =>
            {
                self.unproven.push(format!("missing: {check} cannot start"));
            }
            _ if ran_nothing(report) && was_idle => self.unproven.push(format!("missing: {check} finds no test")),
            Exit::Code(0) if !is_silenced && !ran_nothing(report) => self.passed.push(check.to_string()),
            Exit::Code(1..) if old.is_some_and(has_nothing_new) && !is_silenced => {
                self.unproven.push(format!("failing as before: {check}"));
            }
            Exit::TimedOut => self.failed.push(format!("{check} did not finish within `test_timeout`.")),
            _ => {
                let news = old.filter(|_| !is_test).and_then(|old| report.complaints_beyond(&old.report));
                self.failed.push(format!("{check} fails:\n{}", quoted(news.as_ref().unwrap_or(&report.output))));
            }
        }
    }

    /// For an agent.
    pub fn briefing(&self) -> String {
        let passed = self.passed.iter().map(|gate| format!("passed: {gate}"));
        let breaches = self.breaches.iter().map(|breach| format!("hard block: {breach}"));
        let all = passed.chain(self.unproven.iter().chain(&self.failed).cloned()).chain(breaches);
        format!("The binary ran the gates, and excuses no new failure:{}", bullets(all))
    }
}

/// What a summary says of the gates that proved nothing.
pub fn remark<'a>(unproven: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let distinct = BTreeSet::from_iter(unproven);
    (!distinct.is_empty()).then(|| format!("Gates that did not pass:{}", bullets(distinct)))
}

/// Tests that passed, and now give no result or are skipped. One that fails is the gate's own matter.
fn lost_tests(old: &TestRun, new: &TestRun) -> BTreeSet<String> {
    // A title may hold a line number, or data.
    let name = |result: &TestResult| {
        let name = result.names.last().cloned().unwrap_or_default();
        if name.contains(' ') { name.replace(|c: char| c.is_ascii_digit(), "") } else { name }
    };
    let run_now: BTreeSet<String> =
        new.results.iter().filter(|result| result.ending != Ending::Skipped).map(name).collect();
    let is_whole = new.report.exit == old.report.exit && new.report.new_failures(&old.report).next().is_none();
    let lost = old
        .results
        .iter()
        .filter(|result| is_whole && result.ending == Ending::Passed && !run_now.contains(&name(result)));
    lost.filter_map(|result| Some(hard_blocks::deleted(result.names.last()?))).collect()
}
