//! Strict TDD: approved scenarios, tests that were seen to fail, and code that changes no test.

mod baseline;
mod convention;
mod delivery;
mod draft;
mod escalation;
pub mod feature;
mod green;
mod history;
mod inline;
mod matrix;
mod old_tests;
mod reading;
mod red;
mod scenarios;
mod tester;
mod trial;
mod workshop;

use anyhow::Context as _;

use crate::run::readiness::obstacle;
use crate::run::script::{Flow, Script};
use draft::Draft;
use feature::{Feature, Phase};
use green::Attempt;
use history::History;
use scenarios::Scenarios;
use tester::Bench;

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

/// What every step after the approval works from.
struct Job<'a> {
    feature: &'a Feature,
    task: &'a str,
    history: &'a History,
    scenarios: Scenarios,
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let feature = &Feature { slug: arguments.feature.clone().context("no feature was chosen")? };
    let task: String = script.once(&Script::each_run("task"), |context| {
        obstacle(context).map_or_else(|| feature.task(context.project), |reason| anyhow::bail!(reason))
    })?;
    let history = &script.once("history", |context| Ok(History::begin(context.project, feature)))?;
    let (scenarios, mut remarks) = scenarios::agree(script, feature, &task)?;
    let mut job = Job { feature, task: &task, history, scenarios };
    let mut red = red::commit(&mut script.within("red 1"), &Bench { job: &job, earlier: None })?;
    let (mut draft, mut round, mut escalations) = (Draft::default(), 0, 0);
    let summary = loop {
        round += 1;
        let script = &mut script.within(format_args!("attempt {round}"));
        if script.once("red is gone", |context| Ok(red.is_gone(context, &job)))? {
            red = red::commit(&mut script.within("red anew"), &Bench { job: &job, earlier: None })?;
        }
        if red.is_all_passing && escalations == 0 {
            break "Every scenario passes already, so there is nothing to implement. The tests are committed."
                .to_owned();
        }
        feature.enter(script, Phase::Implementing)?;
        draft = match green::attempt(script, &job, &red, &draft)? {
            Attempt::Overtaken(setback) => draft.followed_by(setback),
            Attempt::Green(work) => match green::commit(script, &job, &red, &work)? {
                Ok(summary) => break summary,
                Err(setback) => draft.followed_by(setback),
            },
            Attempt::Escalated(escalation, work) => {
                escalations += 1;
                let (is_approved, ruling) = escalation.decide(script, feature, &job.scenarios, escalations)?;
                if is_approved {
                    let replaced = std::mem::replace(&mut job.scenarios, escalation.scenarios.clone());
                    remarks.extend(
                        script.once("save", |context| job.scenarios.save(context.project, feature, &replaced))?,
                    );
                    let bench = Bench { job: &job, earlier: Some((&red, &escalation)) };
                    red = red::commit(&mut script.within("red"), &bench)?;
                }
                remarks.extend(work.remark());
                draft.followed_by(Draft::new(work.edits, ruling))
            }
        };
    };
    remarks.extend(script.once("late edits", |context| Ok(job.scenarios.remark_on_edits(context.project, feature)))?);
    feature.enter(script, Phase::Done)?;
    Ok([vec![summary], red.remarks, remarks].concat().join("\n"))
}
