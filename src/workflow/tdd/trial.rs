//! Running the tests on an agent's edits, and telling it the result.

use anyhow::Result;

use crate::run::checks::{self, TestRun};
use crate::run::edits::{Edits, contents_with, drop_leftovers};
use crate::run::{Contents, Context};

/// Runs the tests on the last commit and the edits, and drops those files that the tests themselves leave behind.
pub fn try_out(context: &Context<'_>, edits: &mut Edits, baseline: &TestRun) -> Result<TestRun> {
    drop_leftovers(edits, |path| baseline.leftovers.contains(path));
    checks::each_test(context, &Contents { is_committed: true, ..contents_with(edits) })
}

pub fn with_output(faults: &[String], run: &TestRun) -> String {
    format!("{}\n\nThe end of the tests' output:\n\n{}", faults.join("\n"), checks::quoted(&run.report.output))
}
