//! One spec's way through a run.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::gates::{self, Gate, Standing};
use super::work::Work;
use super::{Amendment, Settings, building, delivery, discovery, failure, projecting, rewrites, testing};
use crate::freshness::{Finding, State};
use crate::header::Product;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::listed;
use crate::run::landing::Landed;
use crate::run::{Answer, Checkpoint, Context, Step, TRIES, Ticket};
use crate::spec::Spec;

const NEEDS_BUILD: &str = "its code is behind its spec; /unslop:sync builds both code and tests";

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub spec: RepoPath,
    /// Its files, as people and tickets name them.
    pub subject: String,
    /// The jobs that must be over first.
    pub after: Vec<usize>,
    pub stage: Stage,
    pub amendment: Option<Amendment>,
    #[serde(default)]
    pub had_agents: bool,
    /// It was named in a request that rebuilds even what is fresh.
    pub is_asked_for: bool,
    /// The person's answers at the gates, by checkpoint id.
    answers: BTreeMap<String, String>,
    work: Option<Box<Work>>,
    has_ticket: bool,
    failed_tries: u8,
    feedback: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Waiting,
    Discovering,
    Projecting,
    Testing,
    Building,
    Landing,
    Landed(String),
    Skipped { reason: String, blocks_dependents: bool },
    Failed(String),
}

/// What the binary makes of a ticket's files.
pub enum Review {
    Accepted(Stage),
    /// Feedback that is safe to show to the role.
    TurnedDown(String),
    /// A fault that no further try of this role could mend.
    Hopeless(String),
}

impl Job {
    pub fn new(spec: &Spec, after: Vec<usize>, is_asked_for: bool, amendment: Option<Amendment>) -> Self {
        Self {
            spec: spec.path.clone(),
            subject: if spec.targets.is_empty() { spec.path.to_string() } else { listed(&spec.targets) },
            after,
            stage: Stage::Waiting,
            amendment,
            had_agents: false,
            is_asked_for,
            answers: BTreeMap::new(),
            work: None,
            has_ticket: false,
            failed_tries: 0,
            feedback: None,
        }
    }

    pub fn takes_over(&self) -> bool {
        self.amendment.as_ref().is_some_and(Amendment::takes_over)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Landed(_) | Stage::Skipped { .. } | Stage::Failed(_))
    }

    pub fn is_active(&self) -> bool {
        !self.is_over() && !matches!(self.stage, Stage::Waiting)
    }

    pub fn blocks_dependents(&self) -> bool {
        matches!(self.stage, Stage::Failed(_) | Stage::Skipped { blocks_dependents: true, .. })
    }

    pub fn describe(&self) -> (&'static str, String) {
        let attempt = |role: Role| format!("{}, try {} of {TRIES}", role.title(), self.failed_tries + 1);
        match &self.stage {
            Stage::Waiting => ("waiting", "for its turn".to_owned()),
            Stage::Discovering => ("asking", "a discovery awaits your answer".to_owned()),
            Stage::Projecting => ("projecting", attempt(Role::Archaeologist)),
            Stage::Testing => ("writing tests", attempt(Role::Mason)),
            Stage::Building => ("building", attempt(Role::Builder)),
            Stage::Landing => ("landing", "its tests pass".to_owned()),
            Stage::Landed(how) => ("landed", how.clone()),
            Stage::Skipped { reason, .. } => ("skipped", reason.clone()),
            Stage::Failed(reason) => ("failed", reason.clone()),
        }
    }

    /// The first open question about the spec as it now stands. The job may turn out to be over instead.
    pub fn pass_gates(
        &mut self,
        context: &Context<'_>,
        index: usize,
        settings: Settings,
    ) -> Result<Option<Checkpoint>> {
        Ok(self.gates(context, index, settings)?.err().flatten())
    }

    /// `Ok` lists the gates at which the person let the job through.
    fn gates(
        &mut self,
        context: &Context<'_>,
        index: usize,
        settings: Settings,
    ) -> Result<Result<Vec<Gate>, Option<Checkpoint>>> {
        let survey = context.survey()?;
        let findings: Vec<&Finding> =
            survey.findings_of(&self.spec).filter(|finding| finding.state != State::Orphaned).collect();
        let blocks_dependents = findings.iter().any(|finding| finding.state == State::Pending);
        let skipped = |reason: &str| Stage::Skipped { reason: reason.to_owned(), blocks_dependents };
        let spec = survey.catalog.spec_index(self.spec.as_str()).map(|index| &survey.catalog.specs[index]);
        self.stage = match spec.map(|spec| (spec, Standing::of(survey, spec, &findings, self.takes_over()))) {
            None => skipped("its spec is gone"),
            Some((_, Standing::Blocked(reason))) => Stage::Failed(reason),
            Some((_, Standing::Unmanaged(note))) => skipped(&note),
            Some((_, Standing::Current)) if !self.is_asked_for => skipped("it became fresh meanwhile"),
            Some(_)
                if settings.keeps_code && findings.iter().any(|file| file.edited && file.kind == Product::Source) =>
            {
                skipped("it was edited by hand meanwhile; /unslop:weed keeps that")
            }
            Some((spec, _)) => {
                let questions =
                    gates::questions(context.project, index, &self.subject, spec, &findings, settings.force)?;
                let answer = |checkpoint: &Checkpoint| self.answers.get(&checkpoint.id).map(String::as_str);
                if questions.iter().all(|(_, checkpoint)| answer(checkpoint) != Some(gates::SKIP)) {
                    let open = questions.iter().find(|(_, checkpoint)| answer(checkpoint).is_none());
                    return Ok(match open {
                        None => Ok(questions.iter().map(|(gate, _)| *gate).collect()),
                        Some((_, open)) => Err(Some(open.clone())),
                    });
                }
                skipped("you left it out")
            }
        };
        if let (Stage::Skipped { reason, .. }, Some(amendment)) = (&mut self.stage, &self.amendment) {
            *reason += &format!(". {}", failure::keep_approved(context.project, &self.spec, &amendment.text)?);
        }
        Ok(Err(None))
    }

    pub fn begin(&mut self, context: &Context<'_>, index: usize, settings: Settings) -> Result<Option<Checkpoint>> {
        let passed = match self.gates(context, index, settings)? {
            Ok(passed) => passed,
            Err(checkpoint) => return Ok(checkpoint),
        };
        match Work::open(context, &self.spec, &passed, settings, self.is_asked_for, self.amendment.clone()) {
            Ok(work) if work.keeps_code && !work.is_code_current => {
                self.stage = Stage::Skipped { reason: NEEDS_BUILD.to_owned(), blocks_dependents: false };
            }
            Ok(work) => {
                self.had_agents = work.needs_agents();
                self.stage = if work.needs_agents() { work.stage_after_questions() } else { Stage::Landing };
                self.work = Some(Box::new(work));
            }
            Err(error) => self.stage = Stage::Failed(format!("{error:#}")),
        }
        Ok(None)
    }

    /// What the job needs next, if it is not already waiting for it.
    pub fn step(&mut self, context: &Context<'_>, index: usize, may_ask: bool) -> Result<Option<Step>> {
        let Some(work) = self.work.as_deref_mut().filter(|_| !self.has_ticket) else { return Ok(None) };
        if let Some(reason) = work.lost_spec(context)? {
            return self.fail(context, None, reason).map(|()| None);
        }
        let mut order = match self.stage {
            Stage::Discovering => {
                return Ok(discovery::checkpoint(work, index, &self.subject).filter(|_| may_ask).map(Step::Ask));
            }
            Stage::Landing => {
                return delivery::landing(context, work, index, &self.subject).map(|landing| Some(Step::Land(landing)));
            }
            Stage::Projecting => projecting::order(context, work)?,
            Stage::Testing => testing::order(context, work)?,
            Stage::Building => building::order(context, work)?,
            _ => return Ok(None),
        };
        (order.job, order.subject, order.feedback) = (index, self.subject.clone(), self.feedback.clone());
        self.has_ticket = true;
        Ok(Some(Step::Dispatch(Box::new(order))))
    }

    pub fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>> {
        let work = self.work.as_deref_mut().context("a ticket outlived its job")?;
        let review = match ticket.role {
            _ if let Some(reason) = work.lost_spec(context)? => Review::Hopeless(reason),
            Role::Archaeologist => projecting::review(context, work, ticket)?,
            Role::Mason => testing::review(context, work, ticket)?,
            _ => building::review(context, work, ticket)?,
        };
        self.has_ticket = false;
        match review {
            Review::Accepted(Stage::Building) if work.keeps_code => {
                self.fail(context, None, NEEDS_BUILD.to_owned()).map(|()| None)
            }
            Review::Accepted(stage) => {
                (self.stage, self.failed_tries, self.feedback) = (stage, 0, None);
                Ok(None)
            }
            Review::TurnedDown(feedback) if self.failed_tries + 1 < TRIES => {
                (self.failed_tries, self.feedback) = (self.failed_tries + 1, Some(feedback));
                Ok(self.feedback.clone())
            }
            Review::TurnedDown(feedback) => {
                let reason = ticket.given_up(TRIES, &feedback);
                let is_narrowed = ticket.role == Role::Builder && work.scope.is_some();
                let reason = reason
                    + match ticket.role {
                        _ if is_narrowed => "\nIf the scope was too narrow, `--refactor` rewrites the whole file.",
                        Role::Mason if work.keeps_code => {
                            "\nThe code was kept. If it is the code that is wrong, `/unslop:sync FILE --regenerate-tests` mends it."
                        }
                        _ => "",
                    };
                self.fail(context, Some(ticket.role), reason).map(|()| Some(feedback))
            }
            Review::Hopeless(reason) => self.fail(context, None, reason.clone()).map(|()| Some(reason)),
        }
    }

    pub fn answer(&mut self, context: &Context<'_>, checkpoint: &Checkpoint, answer: &Answer) -> Result<()> {
        match self.work.as_deref_mut() {
            Some(work) => {
                discovery::settle(work, &answer.option, answer.text.as_deref())?;
                failure::keep_answers(context.project, work)?;
                self.stage = work.stage_after_questions();
            }
            None => drop(self.answers.insert(checkpoint.id.clone(), answer.option.clone())),
        }
        Ok(())
    }

    pub fn landed(&mut self, context: &Context<'_>, result: Landed) -> Result<()> {
        let work = self.work.as_deref_mut().context("a landing outlived its job")?;
        work.remarks.extend(result.notes.iter().cloned());
        if rewrites::adopt(context, work, &result)? {
            return Ok(());
        }
        if let Some(reason) = result.refusal {
            return self.fail(context, Some(Role::Builder), reason);
        }
        // The working spec still lacks what was promoted if the person edited it meanwhile.
        failure::forget(context.project, &self.spec)?;
        if work.is_spec_edited && !work.promoted.is_empty() {
            failure::keep_answers(context.project, work)?;
        }
        let remarks = work.remarks.join("; ");
        self.stage = match rewrites::spoiled(work, &result)[..] {
            [] => Stage::Landed(remarks),
            ref spoiled => Stage::Failed(format!(
                "It is committed, but a git hook changed {} in a way that cannot be stamped: it changes the text each time, \
                 or the tests fail on it. `unslop-guard status --diff` shows the change.",
                listed(spoiled)
            )),
        };
        self.work = None;
        Ok(())
    }

    /// `audience` is the role that may be shown the reason on a retry.
    fn fail(&mut self, context: &Context<'_>, audience: Option<Role>, reason: String) -> Result<()> {
        let kept =
            self.work.take().map(|work| failure::record(context.project, &work, audience, &reason)).transpose()?;
        self.stage = Stage::Failed(format!("{}\n{}", reason.trim_end(), kept.unwrap_or_default()));
        Ok(())
    }
}
