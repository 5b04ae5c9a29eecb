//! The gates as an agent runs them on its own copy, before it hands its work in.

use anyhow::Result;

use crate::gate::Gate;
use crate::gate::stacks::{self, Check, Purpose};
use crate::run::{Ticket, checks};

pub struct Rehearsed {
    pub verdict: String,
    /// The output that explains a failure that counts.
    pub complaints: Option<String>,
}

/// Lint, types and tests, for each stack of the copy.
pub fn rehearse(gate: &Gate<'_>, ticket: &Ticket) -> Result<Vec<Rehearsed>> {
    let checks = stacks::detect(&gate.site.root, &Default::default(), gate.config)?;
    checks.iter().map(|check| run(gate, ticket, check)).collect()
}

fn run(gate: &Gate<'_>, ticket: &Ticket, check: &Check) -> Result<Rehearsed> {
    let gives = |verdict, complaints| Ok(Rehearsed { verdict, complaints });
    let Ok(command) = &check.command else { return gives(format!("missing: {check}"), None) };
    let (report, _) = gate.check(check, command)?;
    if report.exit.is_success() {
        return gives(format!("passed: {check}"), None);
    } else if check.purpose == Purpose::Tests {
        let verdict = format!("FAILED: {check}. Tests that failed before this run will not count against you.");
        return gives(verdict, Some(report.output));
    }
    let old = checks::without_the_work(gate, ticket, check, command)?;
    match report.complaints_beyond(&old) {
        None => gives(format!("failing as before, which does not count: {check}"), None),
        all if old.exit.is_success() => gives(format!("FAILED: {check}"), all),
        news => gives(format!("FAILED: {check}. Its old complaints are left out."), news),
    }
}
