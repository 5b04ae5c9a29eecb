//! Generate and sync: for each spec, the Archaeologist, the discovery gate, Mason, the Builder and a commit.

mod alignment;
mod amendment;
mod building;
mod delivery;
mod discovery;
mod failure;
mod forecast;
mod gates;
mod green;
mod job;
mod originals;
mod projecting;
mod request;
mod rewrites;
mod selection;
mod staging;
mod strategy;
mod surgical;
mod test_paths;
mod testing;
mod work;

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use alignment::FILE as ALIGNMENT_SUMMARY;
pub use amendment::Amendment;
pub use discovery::SECTION as DISCOVERIES;
pub use failure::keep_approved;
pub use forecast::{Forecast, forecast};
pub use projecting::{BEHAVIOUR_FORMAT, lacking_keys};
pub use request::Request;
pub use selection::in_scope;
pub use test_paths::choose as choose_tests;
pub use work::behaviour_path;

use crate::freshness::{State, Survey};
use crate::project::RepoPath;
use crate::project::text::counted;
use crate::run::landing::Landed;
use crate::run::script::{Flow, Script};
use crate::run::{Answer, Checkpoint, Context, Outcome, Step, Ticket, Workflow};
use job::{Job, Stage};

/// The flags that outlast planning.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Settings {
    force: bool,
    refactor: bool,
    regenerate_tests: bool,
    max_batch: usize,
    #[serde(default)]
    keeps_code: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    settings: Settings,
    /// In build order.
    jobs: Vec<Job>,
    notes: Vec<String>,
    /// Every question that could be asked before an agent is paid for has been.
    is_cleared: bool,
    is_summarised: bool,
}

/// Where one spec stands in a run.
#[derive(Debug, Serialize)]
pub struct Progress {
    pub subject: String,
    pub spec: String,
    pub stage: &'static str,
    pub detail: String,
}

impl Plan {
    pub fn progress(&self) -> Vec<Progress> {
        let describe = |job: &Job| {
            let awaited = job.after.iter().map(|&index| &self.jobs[index]).find(|earlier| !earlier.is_over());
            let (stage, detail) = job.describe();
            let detail =
                awaited.filter(|_| !job.is_over()).map_or(detail, |earlier| format!("for {}", earlier.subject));
            Progress { subject: job.subject.clone(), spec: job.spec.to_string(), stage, detail }
        };
        self.jobs.iter().map(describe).collect()
    }

    pub fn specs(&self) -> impl Iterator<Item = &RepoPath> {
        self.jobs.iter().map(|job| &job.spec)
    }

    /// The specs that it failed on or never reached, and that still want a build.
    pub fn unlanded_specs<'a>(&'a self, survey: &Survey) -> impl Iterator<Item = &'a RepoPath> {
        let is_wanted = |job: &&Job| {
            survey.catalog.spec_index(job.spec.as_str()).is_some()
                && (job.is_asked_for || survey.findings_of(&job.spec).any(|file| file.state != State::Fresh))
        };
        self.jobs.iter().filter(|job| job.blocks_dependents() || !job.is_over()).filter(is_wanted).map(|job| &job.spec)
    }

    /// A request for these specs that asks for what this plan's did. `--force` must be given anew.
    pub fn retry(&self, request: &Request, specs: Vec<&RepoPath>) -> Request {
        let mut retry = request.clone();
        retry.paths = Request::of_specs(specs).paths;
        retry.refactor |= self.settings.refactor;
        retry.regenerate_tests |= self.settings.regenerate_tests;
        retry
    }

    /// The specs that it has yet to finish with.
    pub fn busy_specs(&self) -> impl Iterator<Item = &RepoPath> {
        self.jobs.iter().filter(|job| !job.is_over()).map(|job| &job.spec)
    }

    /// The specs whose code or tests it has replaced.
    pub fn built_specs(&self) -> impl Iterator<Item = &RepoPath> {
        self.jobs.iter().filter(|job| matches!(job.stage, Stage::Landed(_)) && job.had_agents).map(|job| &job.spec)
    }

    /// The project with the amendments that have not landed, if there are any.
    fn amended<'a>(&self, context: &Context<'a>) -> Option<Context<'a>> {
        let waiting = self.jobs.iter().filter(|job| !job.is_over()).filter_map(|job| job.amendment.as_ref());
        let drafts: BTreeMap<_, _> =
            waiting.map(|amendment| (amendment.spec.clone(), Some(amendment.text.clone()))).collect();
        (!drafts.is_empty()).then(|| context.with_drafts(drafts))
    }

    /// Moves a waiting job on if its dependencies and the batch allow.
    fn release(&mut self, context: &Context<'_>, index: usize, active: usize) -> Result<Option<Checkpoint>> {
        let earlier = || self.jobs[index].after.iter().map(|&earlier| &self.jobs[earlier]);
        if let Some(blocker) = earlier().find(|earlier| earlier.blocks_dependents()) {
            let reason = format!("it depends on {}, which did not land", blocker.subject);
            self.jobs[index].stage = Stage::Skipped { reason, blocks_dependents: true };
        } else if earlier().all(Job::is_over) && active < self.settings.max_batch {
            return self.jobs[index].begin(context, index, self.settings);
        }
        Ok(None)
    }

    fn outcome(&self) -> Outcome {
        let landed = self.jobs.iter().filter(|job| matches!(job.stage, Stage::Landed(_))).count();
        let mut lines = vec![format!("Landed {landed} of {}.", counted(self.jobs.len(), "spec"))];
        lines.extend(
            self.progress()
                .iter()
                .map(|file| format!("- {}: {} ({})", file.subject, file.stage, file.detail.trim_end())),
        );
        lines.extend(self.notes.iter().cloned());
        if self.jobs.iter().any(|job| matches!(job.stage, Stage::Failed(_))) {
            lines.push("When that is mended, `/unslop:sync --resume` tries again.".to_owned());
            return Outcome::Failed(lines.join("\n"));
        }
        Outcome::Done(lines.join("\n"))
    }
}

/// Builds amended specs from within a script.
pub fn build(script: &mut Script<'_>, amendments: &[Amendment]) -> Flow<String> {
    let request = Request::of_specs(amendments.iter().map(|amendment| &amendment.spec));
    script.nest("build", |context| Plan::make(context, context.project.root(), &request, amendments))
}

/// Has Mason write tests from within a script.
pub fn write_tests(script: &mut Script<'_>, request: &Request) -> Flow<String> {
    script.nest("tests", |context| Plan::make(context, context.project.root(), request, &[]))
}

impl Workflow for Plan {
    fn next(&mut self, context: &Context<'_>, may_ask: bool) -> Result<Option<Step>> {
        let (plain, amended) = (context, self.amended(context));
        let context = amended.as_ref().unwrap_or(plain);
        if !self.is_cleared {
            for (index, job) in self.jobs.iter_mut().enumerate().filter(|(_, job)| !job.is_over()) {
                if let Some(checkpoint) = job.pass_gates(context, index, self.settings)? {
                    return Ok(may_ask.then_some(Step::Ask(checkpoint)));
                }
            }
            self.is_cleared = true;
        }

        let mut active = self.jobs.iter().filter(|job| job.is_active()).count();
        for index in 0..self.jobs.len() {
            if matches!(self.jobs[index].stage, Stage::Waiting) {
                if let Some(checkpoint) = self.release(context, index, active)?.filter(|_| may_ask) {
                    return Ok(Some(Step::Ask(checkpoint)));
                }
                active += usize::from(self.jobs[index].is_active());
            }
            let was_active = self.jobs[index].is_active();
            if let Some(step) = self.jobs[index].step(context, index, may_ask)? {
                return Ok(Some(step));
            }
            if was_active && self.jobs[index].is_over() {
                // Its place in the batch is free for a job that was passed over.
                return self.next(plain, may_ask);
            }
        }
        if !self.jobs.iter().all(Job::is_over) {
            return Ok(None);
        }
        if !std::mem::replace(&mut self.is_summarised, true)
            && self.jobs.iter().any(|job| matches!(job.stage, Stage::Landed(_)))
            && let Some(landing) = alignment::refresh(plain, self.jobs.len())?
        {
            return Ok(Some(Step::Land(landing)));
        }
        Ok(Some(Step::Finish(self.outcome())))
    }

    fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>> {
        let amended = self.amended(context);
        self.jobs[ticket.job].judge(amended.as_ref().unwrap_or(context), ticket)
    }

    fn answer(&mut self, context: &Context<'_>, checkpoint: &Checkpoint, answer: &Answer) -> Result<()> {
        self.jobs[checkpoint.job].answer(context, checkpoint, answer)
    }

    fn landed(&mut self, context: &Context<'_>, job: usize, result: Landed) -> Result<()> {
        let amended = self.amended(context);
        match self.jobs.get_mut(job) {
            Some(job) => return job.landed(amended.as_ref().unwrap_or(context), result),
            None => self
                .notes
                .extend(result.refusal.map(|reason| format!("The alignment summary was not updated. {reason}"))),
        }
        Ok(())
    }
}
