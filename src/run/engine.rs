//! Drives a workflow: judges what came back, does what follows, and saves after each step.

use std::cell::OnceCell;
use std::fs::File;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::landing::{Landed, Landing};
use super::tree::Inventory;
use super::{Checkpoint, Directive, Order, Outcome, Run, Ticket, attendance, branch, journal, state, workspace};
use crate::freshness::Survey;
use crate::project::config::Config;
use crate::project::git::Git;
use crate::project::text::listed;
use crate::project::{self, Project, Snapshot};

const RUN_ID_LENGTH: usize = 8;

/// A workflow's state, and the rules that move it on. Each method may run again after a crash.
pub trait Workflow: Serialize + DeserializeOwned {
    /// The next thing to do. `None` while all that remains waits for an agent.
    fn next(&mut self, context: &Context<'_>, may_ask: bool) -> Result<Option<Step>>;
    /// Judges the files of a ticket whose agent has stopped. Gives the reason if it turns them down.
    fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>>;
    fn answer(
        &mut self,
        context: &Context<'_>,
        checkpoint: &Checkpoint,
        option: &str,
        text: Option<&str>,
    ) -> Result<()>;
    fn landed(&mut self, context: &Context<'_>, job: usize, result: Landed) -> Result<()>;
}

pub enum Step {
    Dispatch(Box<Order>),
    Ask(Checkpoint),
    Land(Landing),
    Finish(Outcome),
}

/// The project as a workflow sees it. What is costly is worked out once, and again after a landing.
pub struct Context<'a> {
    pub project: &'a Project,
    pub config: Config,
    pub run: String,
    survey: OnceCell<Survey>,
    inventory: OnceCell<Inventory>,
    head: OnceCell<Option<String>>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Context<'a> {
    fn new(project: &'a Project, run: String, config: Config) -> Self {
        Self { project, config, run, survey: OnceCell::new(), inventory: OnceCell::new(), head: OnceCell::new() }
    }

    /// For a run that is about to be planned.
    pub fn for_new_run(project: &'a Project) -> Result<Self> {
        Ok(Self::new(project, super::random_id(RUN_ID_LENGTH)?, Config::load(project)?))
    }

    pub fn survey(&self) -> Result<&Survey> {
        once(&self.survey, || Survey::of(Snapshot::with_config(self.project, self.config.clone())?))
    }

    /// The checked-out commit.
    pub fn head(&self) -> Option<&str> {
        self.head.get_or_init(|| Git(self.project.root()).head()).as_deref()
    }

    pub(super) fn inventory(&self) -> Result<&Inventory> {
        once(&self.inventory, || Inventory::take(self.project, &self.config))
    }

    /// Has git list the files while the specs are read, for a step that needs both.
    fn prefetch(&self) -> Result<()> {
        let (project, config) = (self.project, &self.config);
        std::thread::scope(|scope| {
            let listing = self.inventory.get().is_none().then(|| scope.spawn(|| Inventory::take(project, config)));
            self.survey()?;
            let listed = listing.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            listed.map_or(Ok(()), |inventory| once(&self.inventory, || inventory).map(drop))
        })
    }

    /// Held while a run is planned, so that two cannot take the same work.
    pub fn lock_planning(&self) -> Result<File> {
        state::lock(self.project, "planning")
    }
}

/// What to make of a ticket that no agent is working on, and for which nothing was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// It was tried, and failed.
    None,
    /// It has yet to be tried, as when a run is taken up in a new conversation.
    OfferAgain,
}

pub struct Engine<'a, Plan> {
    context: Context<'a>,
    run: Run<Plan>,
    _lock: File,
}

impl<'a, Plan: Workflow> Engine<'a, Plan> {
    pub fn start(
        context: Context<'a>,
        workflow: &str,
        arguments: &[String],
        by_person: bool,
        plan: Plan,
    ) -> Result<Self> {
        let run = Run {
            id: context.run.clone(),
            workflow: workflow.to_owned(),
            arguments: arguments.to_vec(),
            started: project::now(),
            by_person,
            branch: branch::current(context.project),
            tickets: Vec::new(),
            checkpoint: None,
            landing: None,
            outcome: None,
            plan,
        };
        let engine = Self { _lock: state::lock(context.project, &run.id)?, context, run };
        engine.save("start", workflow, &arguments.join(" "))?;
        Ok(engine)
    }

    pub fn resume(project: &'a Project, id: &str, config: Config) -> Result<Self> {
        let _lock = state::lock(project, id)?;
        Ok(Self { _lock, run: Run::load(project, id)?, context: Context::new(project, id.to_owned(), config) })
    }

    /// Notes that a person has now asked for this run too.
    pub fn vouch(&mut self, by_person: bool) {
        self.run.by_person |= by_person;
    }

    fn save(&self, event: &str, subject: &str, detail: &str) -> Result<()> {
        self.run.save(self.context.project)?;
        journal::record(self.context.project, &self.run.id, event, subject, detail)
    }

    pub fn advance(&mut self, patience: Patience) -> Result<Directive> {
        self.proceed()?;
        let project = self.context.project;
        let is_back = |ticket: &&Ticket| {
            ticket.is_issued
                && !attendance::is_working(project, &ticket.id)
                && (patience == Patience::None || ticket.has_new_output() || !ticket.folder.exists())
        };
        let returned: Vec<Ticket> = self.run.tickets.iter().filter(is_back).cloned().collect();
        for ticket in returned {
            if self.run.outcome.is_some() || self.is_on_another_branch()? {
                break;
            }
            if ticket.writes.iter().any(|file| file.becomes.is_some()) {
                self.context.prefetch()?;
            }
            let complaint = self.run.plan.judge(&self.context, &ticket)?;
            self.run.tickets.retain(|open| open.id != ticket.id);
            let event = if complaint.is_some() { "turned down" } else { "accepted" };
            self.save(
                event,
                &ticket.subject,
                &format!("{} {}", ticket.role.agent_type(), complaint.unwrap_or_default()),
            )?;
            // What passed lands before the next ticket is judged, so that the two are tested together.
            std::thread::scope(|scope| {
                scope.spawn(|| workspace::discard(&ticket.folder, &ticket.run));
                self.proceed()
            })?;
        }
        self.conclude()
    }

    pub fn answer(&mut self, option: &str, text: Option<&str>) -> Result<Directive> {
        let checkpoint = self.run.checkpoint.take().context("the run is not waiting for an answer")?;
        let options = || checkpoint.options.iter().map(|choice| &choice.id);
        ensure!(options().any(|id| id == option), "`{option}` is not an option; they are {}", listed(options()));
        match (checkpoint.job, option) {
            (branch::WHOLE_RUN, branch::MOVE) => self.run.branch = branch::current(self.context.project),
            (branch::WHOLE_RUN, _) => {}
            _ => self.run.plan.answer(&self.context, &checkpoint, option, text)?,
        }
        self.save("answer", &checkpoint.subject, option)?;
        self.advance(Patience::OfferAgain)
    }

    pub fn abort(&mut self) -> Result<Directive> {
        if self.run.outcome.is_none() {
            self.run.landing.take().map(|landing| landing.abandon(self.context.project)).transpose()?;
            self.finish(Outcome::Failed(
                "The run was aborted. What had landed stays; nothing else was changed.".to_owned(),
            ))?;
        }
        self.conclude()
    }

    fn finish(&mut self, outcome: Outcome) -> Result<()> {
        let (Outcome::Done(detail) | Outcome::Failed(detail)) = outcome.clone();
        (self.run.outcome, self.run.checkpoint) = (Some(outcome), None);
        self.run.tickets.clear();
        self.save("finish", &self.run.workflow, &detail)
    }

    /// The question about the branch displaces any other, which the workflow then asks again.
    fn is_on_another_branch(&mut self) -> Result<bool> {
        let question = branch::checkpoint(self.context.project, self.run.branch.as_deref())?;
        let other = self.run.checkpoint.take().filter(|open| open.job != branch::WHOLE_RUN);
        let is_elsewhere = question.is_some();
        self.run.checkpoint = question.or(other);
        Ok(is_elsewhere)
    }

    /// Does all that needs neither an agent nor a person.
    fn proceed(&mut self) -> Result<()> {
        let mut is_interrupted = true;
        while self.run.outcome.is_none() && !self.is_on_another_branch()? {
            if let Some(landing) = &self.run.landing {
                let (job, subject) = (landing.job, landing.subject.clone());
                let result = landing.carry_out(self.context.project, is_interrupted)?;
                self.context.survey.take();
                self.context.inventory.take();
                self.context.head.take();
                let refusal = result.refusal.clone();
                self.run.plan.landed(&self.context, job, result)?;
                self.run.landing = None;
                match refusal {
                    Some(reason) => self.save("not landed", &subject, &reason)?,
                    // It is saved with the next step, or else found to be committed already.
                    None => journal::record(self.context.project, &self.run.id, "landed", &subject, "")?,
                }
            }
            is_interrupted = false;
            match self.run.plan.next(&self.context, self.run.checkpoint.is_none())? {
                None => break,
                Some(Step::Dispatch(order)) => {
                    let ticket = workspace::open(&self.context, *order)?;
                    // It is saved with the next step, or else opened again.
                    journal::record(
                        self.context.project,
                        &self.run.id,
                        "ticket",
                        &ticket.subject,
                        ticket.role.agent_type(),
                    )?;
                    self.run.tickets.push(ticket);
                }
                Some(Step::Ask(checkpoint)) => {
                    self.run.checkpoint = Some(checkpoint.clone());
                    self.save("ask", &checkpoint.subject, &checkpoint.question)?;
                }
                Some(Step::Land(landing)) => {
                    self.run.landing = Some(landing);
                    self.run.save(self.context.project)?;
                }
                Some(Step::Finish(outcome)) => self.finish(outcome)?,
            }
        }
        Ok(())
    }

    /// Brings tickets and workspaces in line with the saved run, and says what comes next.
    fn conclude(&mut self) -> Result<Directive> {
        let (project, run) = (self.context.project, &mut self.run);
        let mut kept: Vec<&str> = run.tickets.iter().map(|ticket| ticket.id.as_str()).collect();
        for published in Ticket::all_open(project)? {
            if published.run == run.id && !kept.contains(&published.id.as_str()) {
                Ticket::withdraw(project, &published.id)?;
            }
        }
        run.tickets.iter().try_for_each(|ticket| ticket.publish(project))?;
        kept.extend(run.outcome.is_none().then_some(run.id.as_str()));
        workspace::sweep(&run.id, &kept)?;

        // Last, so that a kill seldom leaves a ticket marked as issued that nobody was told of.
        let directive = run.directive(project);
        if run.outcome.is_some() {
            run.shelve(project)?;
        } else {
            run.tickets
                .iter_mut()
                .for_each(|ticket| ticket.is_issued |= matches!(directive, Directive::Dispatch { .. }));
            run.save(project)?;
        }
        Ok(directive)
    }
}

impl<Plan> Run<Plan> {
    /// What the run asks for as it stands.
    pub fn directive(&self, project: &Project) -> Directive {
        let idle = self.tickets.iter().filter(|ticket| !attendance::is_working(project, &ticket.id));
        let tickets: Vec<_> = idle.map(Into::into).collect();
        match (self.outcome.clone(), self.checkpoint.clone()) {
            (Some(outcome), _) => outcome.into(),
            (None, Some(Checkpoint { question, options, subject, .. })) => {
                Directive::Ask { question, options, subject }
            }
            (None, None) if tickets.is_empty() => Directive::Wait,
            (None, None) => Directive::Dispatch { tickets },
        }
    }
}

impl super::Summary {
    /// Drops a run whose state cannot be read, with its tickets and workspaces.
    pub fn drop_damaged(project: &Project, id: &str) -> Result<()> {
        Self::discard(project, id)?;
        let own = Ticket::all_open(project)?.into_iter().filter(|ticket| ticket.run == id);
        own.into_iter().try_for_each(|ticket| Ticket::withdraw(project, &ticket.id))?;
        workspace::sweep(id, &[])
    }
}
