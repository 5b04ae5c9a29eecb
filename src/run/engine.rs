//! Drives a workflow: judges what came back, does what follows, and saves after each step.

use std::fs::File;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::landing::{Landed, Landing};
use super::{
    Answer, Checkpoint, Context, Directive, Order, Outcome, Run, Summary, Ticket, attendance, branch, journal, state,
    workspace,
};
use crate::project::config::Config;
use crate::project::text::listed;
use crate::project::{self, Project};

/// A workflow's state, and the rules that move it on. Each method may run again after a crash.
pub trait Workflow: Serialize + DeserializeOwned {
    /// The next thing to do. `None` while all that remains waits for an agent.
    fn next(&mut self, context: &Context<'_>, may_ask: bool) -> Result<Option<Step>>;
    /// Judges the files of a ticket whose agent has stopped. Gives the reason if it turns them down.
    fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>>;
    fn answer(&mut self, context: &Context<'_>, checkpoint: &Checkpoint, answer: &Answer) -> Result<()>;
    fn landed(&mut self, context: &Context<'_>, job: usize, result: Landed) -> Result<()>;

    /// Whether it has landed something that an abort takes back. Most runs keep what they land.
    fn is_reversible(&self) -> bool {
        false
    }

    fn reversal(&self, _: &Context<'_>) -> Result<Option<Reversal>> {
        Ok(None)
    }

    fn reversed(&mut self, _: &Context<'_>) -> Result<()> {
        Ok(())
    }
}

pub struct Reversal {
    pub landing: Landing,
    /// Sentences for the person.
    pub notes: Vec<String>,
}

const ABORTED: &str = "The run was aborted.";

pub enum Step {
    Dispatch(Box<Order>),
    Ask(Checkpoint),
    Land(Landing),
    /// Something slow was done, and should not be done twice.
    Save,
    Finish(Outcome),
}

impl Step {
    pub(super) fn renumbered(mut self, renumber: impl FnOnce(usize) -> usize) -> Self {
        match &mut self {
            Self::Dispatch(order) => order.job = renumber(order.job),
            Self::Ask(Checkpoint { job, .. }) | Self::Land(Landing { job, .. }) => *job = renumber(*job),
            Self::Save | Self::Finish(_) => {}
        }
        self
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
        let run = Run::new(&context, workflow, arguments, by_person, plan);
        let engine = Self { _lock: state::lock(context.project, &run.id)?, context, run };
        engine.save("start", workflow, &arguments.join(" "))?;
        Ok(engine)
    }

    pub fn resume(project: &'a Project, id: &str, config: Config) -> Result<Self> {
        let _lock = state::lock(project, id)?;
        Ok(Self { _lock, run: Run::load(project, id)?, context: Context::new(project, id.to_owned(), config) })
    }

    pub fn run(&self) -> &Run<Plan> {
        &self.run
    }

    pub fn context(&self) -> &Context<'a> {
        &self.context
    }

    /// Opens a run that follows this one and holds up no other. Gives its id while it is open.
    /// `plan` gets the arguments of earlier sequels that nobody took up, and that the new one replaces.
    pub fn open_sequel(
        &self,
        workflow: &str,
        plan: impl FnOnce(Vec<Vec<String>>) -> (Vec<String>, Plan),
    ) -> Result<Option<String>> {
        let id = crate::header::hash::exact(self.run.id.as_bytes())[..super::context::RUN_ID_LENGTH].to_owned();
        let project = self.context.project;
        if Summary::choose(project, Some(&id)).is_err() {
            let is_untouched = |run: &Summary| run.is_sequel && !journal::path(project, &run.id).exists();
            let untouched: Vec<Summary> = Summary::all_open(project).into_iter().filter(is_untouched).collect();
            let (arguments, plan) = plan(untouched.iter().map(|run| run.arguments.clone()).collect());
            let context = Context::new(project, id.clone(), self.context.config.clone());
            Run { is_sequel: true, ..Run::new(&context, workflow, &arguments, self.run.by_person, plan) }
                .save(project)?;
            untouched.iter().try_for_each(|run| Summary::discard(project, &run.id))?;
        }
        Ok(Summary::open_ids(project).contains(&id).then_some(id))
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
        if self.run.is_sequel && !journal::path(self.context.project, &self.run.id).exists() {
            self.save("start", &self.run.workflow, &self.run.arguments.join(" "))?;
        }
        self.proceed()?;
        let project = self.context.project;
        let is_back = |ticket: &&Ticket| {
            ticket.is_issued
                && !attendance::is_working(project, &ticket.id)
                && (patience == Patience::None || ticket.has_new_output(project) || !ticket.folder.exists())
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
            self.proceed()?;
        }
        self.conclude()
    }

    pub fn answer(&mut self, option: &str, text: Option<&str>) -> Result<Directive> {
        let checkpoint = self.run.checkpoint.take().context("the run is not waiting for an answer")?;
        let options = || checkpoint.options.iter().map(|choice| &choice.id);
        ensure!(options().any(|id| id == option), "`{option}` is not an option; they are {}", listed(options()));
        let has_words = text.is_some_and(|text| !text.trim().is_empty());
        ensure!(
            has_words || checkpoint.free_text.as_deref() != Some(option),
            "`{option}` needs the user's own words, after --text"
        );
        match (checkpoint.job, option) {
            (branch::WHOLE_RUN, branch::MOVE) => self.run.branch = branch::current(self.context.project),
            (branch::WHOLE_RUN, _) => {}
            _ => self.run.plan.answer(
                &self.context,
                &checkpoint,
                &Answer { option: option.to_owned(), text: text.map(str::to_owned) },
            )?,
        }
        self.save("answer", &checkpoint.subject, option)?;
        self.advance(Patience::OfferAgain)
    }

    /// Ends an open run. One that has failed can still have its landings taken back.
    pub fn abort(&mut self) -> Result<Directive> {
        let is_open = self.run.outcome.is_none();
        if let Some(landing) = self.run.landing.take()
            && landing.abandon(self.context.project)?
        {
            // The workflow notes what has landed first. What it would do next no longer matters.
            let _ = self.run.plan.landed(&self.context, landing.job, Landed::default());
        }
        if self.run.plan.is_reversible() && !matches!(self.run.outcome, Some(Outcome::Done(_))) {
            let state = self.reverse()?;
            self.finish(Outcome::Failed(format!("{ABORTED} {state}")))?;
        } else if is_open {
            self.finish(Outcome::Failed(format!("{ABORTED} What had landed stays; nothing else was changed.")))?;
        }
        self.conclude()
    }

    fn reverse(&mut self) -> Result<String> {
        let (project, own) = (self.context.project, self.run.branch.as_deref());
        ensure!(
            branch::checkpoint(project, own)?.is_none(),
            "the run has landed files on `{}`; switch back to that branch, and abort it there",
            own.unwrap_or_default()
        );
        let mut sentences = vec!["Every file is as it was before.".to_owned()];
        if let Some(Reversal { landing, notes }) = self.run.plan.reversal(&self.context)? {
            if let Some(reason) = landing.carry_out(project, false, &|| ())?.refusal {
                let again = format!("`unslop-guard run abort --run {}` tries again.", self.run.id);
                return Ok(format!("What had landed could not be taken back. {}\n{again}", reason.trim_end()));
            }
            sentences.extend(notes);
        }
        self.run.plan.reversed(&self.context)?;
        Ok(sentences.join(" "))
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
        /// Claude Code ends a command after ten minutes. After this long, an agent is started, and the rest is left for later.
        const PATIENCE: Duration = Duration::from_secs(120);
        let (start, mut is_interrupted) = (Instant::now(), true);
        while self.run.outcome.is_none() && !self.is_on_another_branch()? {
            if let Some(landing) = &self.run.landing {
                let (job, subject) = (landing.job, landing.subject.clone());
                // Whatever this leaves is removed at the end of the step, where a fault is reported.
                let tidy = || {
                    drop(
                        workspace::sweep(&self.run.id, &self.run.workspaces())
                            .and_then(|()| workspace::drop_checked_copy(&self.run.id)),
                    )
                };
                let result = landing.carry_out(self.context.project, is_interrupted, &tidy)?;
                self.context.refresh();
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
                    if start.elapsed() > PATIENCE {
                        break;
                    }
                }
                Some(Step::Ask(checkpoint)) => {
                    self.run.checkpoint = Some(checkpoint.clone());
                    self.save("ask", &checkpoint.subject, &checkpoint.question)?;
                }
                Some(Step::Land(landing)) => {
                    self.run.landing = Some(landing);
                    self.run.save(self.context.project)?;
                }
                Some(Step::Save) => self.run.save(self.context.project)?,
                Some(Step::Finish(outcome)) => self.finish(outcome)?,
            }
        }
        Ok(())
    }

    /// Brings tickets and workspaces in line with the saved run, and says what comes next.
    fn conclude(&mut self) -> Result<Directive> {
        let (project, run) = (self.context.project, &mut self.run);
        let kept = run.workspaces();
        for published in Ticket::all_open(project)? {
            if published.run == run.id && !kept.contains(&published.id.as_str()) {
                Ticket::withdraw(project, &published.id)?;
            }
        }
        run.tickets.iter().try_for_each(|ticket| ticket.publish(project))?;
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
    fn new(context: &Context<'_>, workflow: &str, arguments: &[String], by_person: bool, plan: Plan) -> Self {
        Self {
            id: context.run.clone(),
            workflow: workflow.to_owned(),
            arguments: arguments.to_vec(),
            started: project::now(),
            by_person,
            is_sequel: false,
            branch: branch::current(context.project),
            tickets: Vec::new(),
            checkpoint: None,
            landing: None,
            outcome: None,
            plan,
        }
    }

    /// The names of those that it still needs.
    fn workspaces(&self) -> Vec<&str> {
        let own = self.outcome.is_none().then_some(self.id.as_str());
        self.tickets.iter().map(|ticket| ticket.id.as_str()).chain(own).collect()
    }

    pub fn was_aborted(&self) -> bool {
        matches!(&self.outcome, Some(Outcome::Failed(reason)) if reason.starts_with(ABORTED))
    }

    /// What the run asks for as it stands.
    pub fn directive(&self, project: &Project) -> Directive {
        let idle = self.tickets.iter().filter(|ticket| !attendance::is_working(project, &ticket.id));
        let tickets: Vec<_> = idle.map(Into::into).collect();
        match (self.outcome.clone(), self.checkpoint.clone()) {
            (Some(outcome), _) => outcome.into(),
            (None, Some(Checkpoint { question, options, subject, free_text, .. })) => {
                Directive::Ask { question, options, subject, free_text }
            }
            (None, None) if tickets.is_empty() => Directive::Wait,
            (None, None) => Directive::Dispatch { tickets },
        }
    }
}

impl Summary {
    /// Drops a run whose state cannot be read, with its tickets and workspaces.
    pub fn drop_damaged(project: &Project, id: &str) -> Result<()> {
        Self::discard(project, id)?;
        let own = Ticket::all_open(project)?.into_iter().filter(|ticket| ticket.run == id);
        own.into_iter().try_for_each(|ticket| Ticket::withdraw(project, &ticket.id))?;
        workspace::sweep(id, &[])
    }
}
