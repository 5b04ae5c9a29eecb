//! The state of any run: a build, or a script.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::generate::Plan;
use super::play::Play;
use crate::project::RepoPath;
use crate::run::landing::Landed;
use crate::run::{Answer, Checkpoint, Context, Reversal, Run, Step, Summary, Ticket, Workflow};

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum State {
    Build(Plan),
    Script(Play),
}

macro_rules! either {
    ($work:expr, $inner:ident => $call:expr) => {
        match $work {
            State::Build($inner) => $call,
            State::Script($inner) => $call,
        }
    };
}

impl Workflow for State {
    fn next(&mut self, context: &Context<'_>, may_ask: bool) -> Result<Option<Step>> {
        either!(self, inner => inner.next(context, may_ask))
    }

    fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>> {
        either!(self, inner => inner.judge(context, ticket))
    }

    fn answer(&mut self, context: &Context<'_>, checkpoint: &Checkpoint, answer: &Answer) -> Result<()> {
        either!(self, inner => inner.answer(context, checkpoint, answer))
    }

    fn landed(&mut self, context: &Context<'_>, job: usize, result: Landed) -> Result<()> {
        either!(self, inner => inner.landed(context, job, result))
    }

    fn is_reversible(&self) -> bool {
        either!(self, inner => inner.is_reversible())
    }

    fn reversal(&self, context: &Context<'_>) -> Result<Option<Reversal>> {
        either!(self, inner => inner.reversal(context))
    }

    fn reversed(&mut self, context: &Context<'_>) -> Result<()> {
        either!(self, inner => inner.reversed(context))
    }
}

impl State {
    /// The builds that are under way in it.
    pub fn into_builds(self) -> Vec<Plan> {
        match self {
            Self::Build(plan) => vec![plan],
            Self::Script(play) => play.memory.nested().filter_map(|state| Plan::deserialize(state).ok()).collect(),
        }
    }
}

/// Each spec that another open run is building, with that run's id.
pub fn busy_specs(context: &Context<'_>) -> Vec<(String, RepoPath)> {
    let others = Summary::open_ids(context.project).into_iter().filter(|id| *id != context.run);
    let mut busy = Vec::new();
    for run in others.filter_map(|id| Run::<State>::load(context.project, &id).ok()).filter(|run| !run.is_sequel) {
        for plan in run.plan.into_builds() {
            busy.extend(plan.busy_specs().map(|spec| (run.id.clone(), spec.clone())));
        }
    }
    busy
}
