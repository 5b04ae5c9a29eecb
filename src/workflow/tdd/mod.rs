//! Strict TDD: approved scenarios, tests that were seen to fail, and code that changes no test.

mod escalation;
pub mod feature;
mod green;
mod matrix;
mod red;
mod scenarios;
mod tester;
pub(super) mod workshop;

use anyhow::Context as _;

use crate::run::edits::Edits;
use crate::run::script::{Flow, Script};
use crate::workflow::generate::obstacle;
use feature::{Feature, Phase};
use green::Attempt;
use red::Red;

/// What a checkpoint is about, as its `subject`.
pub const SCENARIOS: &str = "the scenarios";
pub const PASSING_TESTS: &str = "the tests that pass already";
pub const ESCALATION: &str = "an escalation";
/// Opens the reason of a run that failed for want of tests.
pub const COVERAGE_GAP: &str = "The scenarios are not covered.";

#[derive(clap::Args)]
pub struct Arguments {
    /// A new task, or a feature's slug [default: the feature of this branch]
    pub task: Vec<String>,
    /// The feature to go on with
    #[arg(long, value_name = "SLUG", conflicts_with = "task")]
    pub feature: Option<String>,
    /// Go on although another branch is checked out
    #[arg(long)]
    pub force: bool,
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let feature = &Feature { slug: arguments.feature.clone().context("no feature was chosen")? };
    let task: String = script.once(&Script::each_run("task"), |context| {
        obstacle(context).map_or_else(|| feature.task(context.project), |reason| anyhow::bail!(reason))
    })?;
    let mut scenarios = scenarios::agree(script, feature, &task)?;
    let mut red: Red = red::commit(&mut script.within("red 1"), feature, &task, &scenarios, None)?;
    if red.commits == 0 {
        feature.enter(script, Phase::Done)?;
        return Ok(
            "Every scenario passes already, so there is nothing to implement. The tests are committed.".to_owned()
        );
    }

    let (mut edits, mut rulings) = (Edits::new(), Vec::new());
    loop {
        let script = &mut script.within(format_args!("attempt {}", rulings.len()));
        feature.enter(script, Phase::Implementing)?;
        let escalation = match green::attempt(script, feature, &task, &scenarios, &red, &edits, &rulings)? {
            Attempt::Green(edits) => return green::commit(script, feature, &red, &edits),
            Attempt::Escalated(escalation, so_far) => {
                edits = so_far;
                escalation
            }
        };
        let (is_approved, ruling) = escalation.decide(script, feature, &scenarios, rulings.len() + 1)?;
        if is_approved {
            scenarios = escalation.scenarios.clone();
            red = red::commit(&mut script.within("red"), feature, &task, &scenarios, Some((&red, &escalation)))?;
        }
        rulings.push(ruling);
    }
}
