//! Workflows written as plain functions. The function is run from its start at every event; each step that is
//! done gives its remembered result, and the first that is not stops the function with a [`Halt`].
//!
//! So a script may look at the project only inside a step.

mod branches;
mod memory;

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use branches::Ended;
pub use memory::Memory;
use memory::{Slot, Tries};

use super::landing::{Landed, Landing};
use super::{Answer, Checkpoint, Content, Context, Order, Outcome, Place, Step, TRIES, Ticket, Workflow};
use crate::project::RepoPath;

pub enum Event<'a> {
    Next { may_ask: bool },
    Handed(&'a Ticket),
    Answered(&'a Checkpoint, &'a Answer),
    Landed(usize, Landed),
}

pub enum Halt {
    Needs(Box<Step>),
    Waits,
    /// The event has reached its step, with any reason for turning a ticket down.
    Handled(Option<String>),
    Failed(String),
}

impl<Cause: Into<anyhow::Error>> From<Cause> for Halt {
    fn from(cause: Cause) -> Self {
        Self::Failed(format!("{:#}", cause.into()))
    }
}

pub type Flow<T> = Result<T, Halt>;

/// What a step can remember.
pub trait Kept: Serialize + DeserializeOwned {}
impl<T: Serialize + DeserializeOwned> Kept for T {}

pub struct Script<'a> {
    context: &'a Context<'a>,
    memory: &'a mut Memory,
    event: &'a Event<'a>,
    scope: String,
}

fn needs<T>(step: Step) -> Flow<T> {
    Err(Halt::Needs(Box::new(step)))
}

impl<'a> Script<'a> {
    pub fn new(context: &'a Context<'a>, memory: &'a mut Memory, event: &'a Event<'a>) -> Self {
        Self { context, memory, event, scope: String::new() }
    }

    /// For steps that are taken more than once, as in a loop.
    pub fn within(&mut self, name: impl std::fmt::Display) -> Script<'_> {
        Script { scope: self.key(&name.to_string()), context: self.context, memory: self.memory, event: self.event }
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.scope)
    }

    fn recall<T: Kept>(&self, key: &str) -> Option<Flow<T>> {
        match self.memory.steps.get(key)? {
            Slot::Done(value) => Some(T::deserialize(value).map_err(Halt::from)),
            Slot::Failed(reason) => Some(Err(Halt::Failed(reason.clone()))),
            Slot::Trying(_) | Slot::Nested(_) => None,
        }
    }

    fn remember<T: Kept>(&mut self, key: &str, result: Result<T>) -> Flow<T> {
        let slot = match &result {
            Ok(value) => Slot::Done(serde_json::to_value(value)?),
            Err(error) => Slot::Failed(format!("{error:#}")),
        };
        self.memory.steps.insert(key.to_owned(), slot);
        Ok(result?)
    }

    /// Gives the result of a preparation, or remembers that it failed.
    fn unless_failed<T>(&mut self, key: &str, result: Result<T>) -> Flow<T> {
        result.or_else(|error| self.remember::<()>(key, Err(error)).and(Err(Halt::Waits)))
    }

    fn handled<T: Kept, Never>(&mut self, key: &str, result: Result<T>) -> Flow<Never> {
        Err(Halt::Handled(match self.remember(key, result) {
            Err(Halt::Failed(reason)) => Some(reason),
            _ => None,
        }))
    }

    /// Work of the binary's own. An error fails the script.
    pub fn once<T: Kept>(&mut self, name: &str, work: impl FnOnce(&Context<'_>) -> Result<T>) -> Flow<T> {
        let key = self.key(name);
        match (self.recall(&key), self.event) {
            (Some(known), _) => known,
            (None, Event::Next { .. }) => self.remember(&key, work(self.context)),
            (None, _) => Err(Halt::Waits),
        }
    }

    /// The name for a step that a retry takes again, although it succeeded.
    pub fn each_run(name: &str) -> String {
        format!("{name}{}", memory::EACH_RUN)
    }

    /// Like [`Self::once`], for work that takes long enough to be worth saving at once.
    pub fn slowly<T: Kept>(&mut self, name: &str, work: impl FnOnce(&Context<'_>) -> Result<T>) -> Flow<T> {
        let is_new = !self.memory.steps.contains_key(&self.key(name)) && matches!(self.event, Event::Next { .. });
        let result = self.once(name, work);
        if is_new { needs(Step::Save) } else { result }
    }

    /// Dispatches a role until `review` accepts its files. The inner error is feedback for the role.
    pub fn agent<T: Kept>(
        &mut self,
        name: &str,
        order: impl FnOnce(&Context<'_>) -> Result<Order>,
        review: impl FnOnce(&Context<'_>, &Ticket) -> Result<Result<T, String>>,
    ) -> Flow<T> {
        self.agent_within(TRIES, name, order, review)
    }

    pub fn agent_within<T: Kept>(
        &mut self,
        most_tries: u8,
        name: &str,
        order: impl FnOnce(&Context<'_>) -> Result<Order>,
        review: impl FnOnce(&Context<'_>, &Ticket) -> Result<Result<T, String>>,
    ) -> Flow<T> {
        let key = self.key(name);
        if let Some(known) = self.recall(&key) {
            return known;
        }
        let Tries { has_ticket, failed, feedback, written, edits } = match self.memory.steps.get(&key) {
            Some(Slot::Trying(tries)) => tries.clone(),
            _ => Tries::default(),
        };
        match self.event {
            Event::Next { .. } if !has_ticket => {
                let mut order = self.unless_failed(&key, order(self.context))?;
                for (output, earlier) in order.outputs.iter_mut().zip(written) {
                    if let Place::Loose { text, .. } = &mut output.document.place {
                        *text = earlier.or(text.take());
                    }
                }
                order.editing.iter_mut().zip(edits).for_each(|((_, start), earlier)| *start = earlier);
                (order.job, order.feedback) = (self.memory.job_for(&key, 0), feedback);
                self.memory.steps.insert(key, Slot::Trying(Tries { has_ticket: true, failed, ..Tries::default() }));
                needs(Step::Dispatch(Box::new(order)))
            }
            Event::Handed(ticket) if self.memory.inner_job(&key, ticket.job).is_some() => {
                match review(self.context, ticket) {
                    Ok(Err(complaint)) if failed + 1 < most_tries => {
                        let written = ticket.writes.iter().map(|file| file.text().ok().flatten()).collect();
                        let tries = Tries {
                            has_ticket: false,
                            failed: failed + 1,
                            feedback: Some(complaint.clone()),
                            written,
                            edits: Some(ticket.harvest(self.context.project)?.kept),
                        };
                        self.memory.steps.insert(key, Slot::Trying(tries));
                        Err(Halt::Handled(Some(complaint)))
                    }
                    last => {
                        let given_up = |complaint: String| anyhow::Error::msg(ticket.given_up(failed + 1, &complaint));
                        self.handled(&key, last.and_then(|reviewed| reviewed.map_err(given_up)))
                    }
                }
            }
            _ => Err(Halt::Waits),
        }
    }

    /// Puts a question to the person.
    pub fn ask(&mut self, name: &str, checkpoint: impl FnOnce(&Context<'_>) -> Result<Checkpoint>) -> Flow<Answer> {
        let key = self.key(name);
        match (self.recall(&key), self.event) {
            (Some(known), _) => known,
            (None, Event::Next { may_ask: true }) => {
                let checkpoint = self.unless_failed(&key, checkpoint(self.context))?;
                needs(Step::Ask(Checkpoint { job: self.memory.job_for(&key, 0), ..checkpoint }))
            }
            (None, Event::Answered(asked, answer)) if self.memory.inner_job(&key, asked.job).is_some() => {
                self.handled(&key, Ok((*answer).clone()))
            }
            (None, _) => Err(Halt::Waits),
        }
    }

    /// Changes the project's files, if `landing` gives anything to land. Gives what the person should know of it.
    /// If a git hook rewrites files and then refuses the commit, as formatters do, its texts are landed instead.
    pub fn land(
        &mut self,
        name: &str,
        landing: impl FnOnce(&Context<'_>) -> Result<Option<Landing>>,
    ) -> Flow<Vec<String>> {
        let (key, hooks_key) = (self.key(name), self.key(&Self::each_run(&format!("{name}, as rewritten"))));
        let adopted: Option<BTreeMap<RepoPath, Content>> = self.recall(&hooks_key).transpose()?;
        match (self.recall(&key), self.event) {
            (Some(known), _) => known,
            (None, Event::Next { .. }) => {
                let Some(mut landing) = self.unless_failed(&key, landing(self.context))? else {
                    return self.remember(&key, Ok(Vec::new()));
                };
                landing.job = self.memory.job_for(&key, 0);
                landing.adopt(adopted.unwrap_or_default());
                needs(Step::Land(landing))
            }
            (None, Event::Landed(job, landed)) if self.memory.inner_job(&key, *job).is_some() => {
                if landed.refusal.is_some() && !landed.rewritten.is_empty() && adopted.is_none() {
                    let texts = landed.rewritten.iter().map(|(path, text)| (path.clone(), Content::from(text.clone())));
                    return self.handled(&hooks_key, Ok(texts.collect::<BTreeMap<_, _>>()));
                }
                let mut landed = landed.clone();
                landed.rewritten.extend(adopted.into_iter().flatten().map(|(path, text)| (path, text.to_bytes())));
                let refusal = landed.refusal.clone().map(anyhow::Error::msg);
                self.handled(&key, refusal.map_or_else(|| Ok(landed.remarks()), Err))
            }
            (None, _) => Err(Halt::Waits),
        }
    }

    /// Plays another workflow to its end, and gives its summary. `start` may find that there is nothing to play.
    pub fn nest<Inner: Workflow>(
        &mut self,
        name: &str,
        start: impl FnOnce(&Context<'_>) -> Result<Result<Inner, Outcome>>,
    ) -> Flow<String> {
        let (key, context) = (self.key(name), self.context);
        let mut inner: Inner = match (self.recall(&key), self.memory.steps.get(&key), self.event) {
            (Some(known), ..) => return known,
            (None, Some(Slot::Nested(state)), _) => Inner::deserialize(state)?,
            (None, _, Event::Next { .. }) => match self.unless_failed(&key, start(context))? {
                Ok(inner) => inner,
                Err(outcome) => return self.remember(&key, outcome.into()),
            },
            (None, ..) => return Err(Halt::Waits),
        };
        let own = |job: usize| self.memory.inner_job(&key, job).ok_or(Halt::Waits);
        let halt = match self.event {
            Event::Next { may_ask } => match inner.next(context, *may_ask)? {
                Some(Step::Finish(outcome)) => return self.remember(&key, outcome.into()),
                Some(step) => Halt::Needs(Box::new(step.renumbered(|job| self.memory.job_for(&key, job)))),
                None => Halt::Waits,
            },
            Event::Handed(ticket) => {
                Halt::Handled(inner.judge(context, &Ticket { job: own(ticket.job)?, ..(*ticket).clone() })?)
            }
            Event::Answered(asked, answer) => {
                inner.answer(context, &Checkpoint { job: own(asked.job)?, ..(*asked).clone() }, answer)?;
                Halt::Handled(None)
            }
            Event::Landed(job, landed) => {
                inner.landed(context, own(*job)?, landed.clone()).map(|()| Halt::Handled(None))?
            }
        };
        self.memory.steps.insert(key, Slot::Nested(serde_json::to_value(inner)?));
        Err(halt)
    }
}
