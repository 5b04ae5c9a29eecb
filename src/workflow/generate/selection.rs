//! Planning: which specs a request means, in what order, and what stops it before it starts.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::gates::Standing;
use super::job::{Job, Stage};
use super::{Amendment, Plan, Request, Settings};
use crate::freshness::{State, Survey};
use crate::project::text::{counted, listed};
use crate::run::{Context, Outcome, readiness};
use crate::spec::Catalog;

impl Plan {
    /// `Err` is the outcome of a request that needs no run.
    pub fn make(
        context: &Context<'_>,
        cwd: &Path,
        request: &Request,
        amendments: &[Amendment],
    ) -> Result<Result<Self, Outcome>> {
        let amendments: Vec<&Amendment> =
            amendments.iter().filter(|amendment| !amendment.has_landed(context.project)).collect();
        let drafts = amendments.iter().map(|amendment| (amendment.spec.clone(), Some(amendment.text.clone())));
        let amended = (!amendments.is_empty()).then(|| context.with_drafts(drafts.collect()));
        let context = amended.as_ref().unwrap_or(context);
        let survey = context.survey()?;
        let mut plan = Self::select(context, cwd, request, &amendments)?;
        for job in &mut plan.jobs {
            if let Some(amendment) = job.amendment.as_ref().filter(|amendment| !amendment.applies(context.project)) {
                job.stage = Stage::Failed(amendment.outrun(context.project)?);
            }
        }

        let failed = |job: &Job| {
            if let Stage::Failed(reason) = &job.stage { Some(format!("- {}: {reason}", job.subject)) } else { None }
        };
        let blocked: Vec<String> = plan.jobs.iter().filter_map(failed).collect();
        if request.dry_run {
            let awaiting = crate::workflow::lifecycle::change::awaiting(context, cwd, request)?;
            let specs = awaiting.into_iter().map(|index| &survey.catalog.specs[index].path);
            plan.notes.extend(
                specs.map(|spec| format!("{spec} has recorded changes; it would be amended first, and then built.")),
            );
            return Ok(Err(Outcome::Done(plan.preview(survey))));
        }
        if !blocked.is_empty() && (!request.is_sync || blocked.len() == plan.jobs.len()) {
            let others =
                if blocked.len() < plan.jobs.len() { "\n/unslop:sync builds the other specs meanwhile." } else { "" };
            return Ok(Err(Outcome::Failed(format!("Nothing was built, because of:\n{}{others}", blocked.join("\n")))));
        }
        if plan.jobs.is_empty() {
            let state = if survey.catalog.specs.is_empty() {
                "there are no specs; write FILE.spec.md beside where FILE should be"
            } else {
                "no file is out of date"
            };
            plan.notes.insert(0, format!("Nothing to build: {state}."));
            return Ok(Err(Outcome::Done(plan.notes.join("\n"))));
        }
        Ok(match readiness::obstacle(context).or_else(|| plan.rival(context)) {
            Some(reason) => Err(Outcome::Failed(reason)),
            None => Ok(plan),
        })
    }

    pub(super) fn select(
        context: &Context<'_>,
        cwd: &Path,
        request: &Request,
        amendments: &[&Amendment],
    ) -> Result<Self> {
        let settings = Settings {
            force: request.force,
            refactor: request.refactor,
            regenerate_tests: request.regenerate_tests,
            max_batch: request.max_batch.get(),
            keeps_code: request.keeps_code,
        };
        let mut plan = Self { settings, jobs: Vec::new(), notes: Vec::new(), is_cleared: false, is_summarised: false };
        let named = context.survey()?.specs_named(cwd, &request.paths)?;
        plan.add_jobs(context.survey()?, request, named.as_deref(), amendments);
        Ok(plan)
    }

    fn add_jobs(&mut self, survey: &Survey, request: &Request, named: Option<&[usize]>, amendments: &[&Amendment]) {
        let catalog = &survey.catalog;
        let in_scope = scope_of(catalog, request, named);
        let findings = survey.findings_by_spec();
        // For each spec, the nearest jobs at or above it.
        let mut nearest = vec![BTreeSet::new(); catalog.specs.len()];
        for index in catalog.build_order() {
            let (spec, findings) = (&catalog.specs[index], &findings[index]);
            let sources = spec.dependencies.iter().copied().chain(catalog.strategy_sources(index));
            nearest[index] = sources.flat_map(|source| nearest[source].iter().copied()).collect();
            if !in_scope[index] {
                continue;
            }
            let is_named = named.is_some_and(|named| named.contains(&index));
            let is_asked_for =
                (request.refactor && is_named) || (request.regenerate_tests && (is_named || named.is_none()));
            // A dependent that is amended in the same run has just been reviewed.
            let amendment = amendments.iter().find(|amendment| amendment.spec == spec.path).map(|&amendment| {
                let others =
                    amendment.dependents.iter().filter(|spec| amendments.iter().all(|other| other.spec != **spec));
                Amendment { dependents: others.cloned().collect(), ..amendment.clone() }
            });
            let mut job = Job::new(spec, nearest[index].iter().copied().collect(), is_asked_for, amendment);
            match Standing::of(survey, spec, findings, job.takes_over()) {
                Standing::Blocked(reason) => job.stage = Stage::Failed(reason),
                Standing::Unmanaged(note) => {
                    self.notes.push(note);
                    continue;
                }
                Standing::Current if !is_asked_for => continue,
                Standing::Current | Standing::OutOfDate => {}
            }
            nearest[index] = BTreeSet::from([self.jobs.len()]);
            self.jobs.push(job);
        }
    }

    fn preview(&self, survey: &Survey) -> String {
        let extent = match self.jobs.len() {
            0 => "No file is out of date.".to_owned(),
            count => format!("{} in build order:", counted(count, "spec")),
        };
        let mut lines = vec![format!("Dry run; nothing was changed. {extent}")];
        let findings = survey.findings_by_spec();
        for (number, job) in self.jobs.iter().enumerate() {
            let own = survey.catalog.spec_index(job.spec.as_str()).map_or(&[][..], |index| &findings[index]);
            let state = own.iter().map(|finding| finding.state).max().unwrap_or(State::Fresh);
            let remark = match &job.stage {
                Stage::Failed(reason) => format!("; blocked: {reason}"),
                _ if state == State::Modified && !self.settings.force => {
                    "; asks before replacing the hand edit".to_owned()
                }
                _ if job.after.is_empty() => String::new(),
                _ => format!("; after {}", listed(job.after.iter().map(|&earlier| &self.jobs[earlier].subject))),
            };
            lines.push(format!("{}. {} ({state}{remark})", number + 1, job.subject));
        }
        [lines, self.notes.clone()].concat().join("\n")
    }

    /// Another open run that has yet to finish with one of these specs.
    fn rival(&self, context: &Context<'_>) -> Option<String> {
        let (id, spec) = crate::workflow::busy_specs(context)
            .into_iter()
            .find(|(_, spec)| self.jobs.iter().any(|job| job.spec == *spec))?;
        Some(format!(
            "Run {id} is still working on {}. Take it up with `/unslop:sync --resume`, or drop it with `unslop-guard run abort --run {id}`.",
            self.jobs.iter().find(|job| job.spec == spec)?.subject
        ))
    }
}

fn scope_of(catalog: &Catalog, request: &Request, named: Option<&[usize]>) -> Vec<bool> {
    named.map_or_else(
        || vec![true; catalog.specs.len()],
        |named| {
            if request.keeps_code {
                return (0..catalog.specs.len()).map(|index| named.contains(&index)).collect();
            }
            let downstream = if request.deep { catalog.ripple(named, &[]).specs } else { Vec::new() };
            catalog.with_dependencies(named.iter().copied().chain(downstream.into_iter().map(|(index, _)| index)))
        },
    )
}

/// Marks the specs that the request reaches.
pub fn in_scope(context: &Context<'_>, cwd: &Path, request: &Request) -> Result<Vec<bool>> {
    let survey = context.survey()?;
    Ok(scope_of(&survey.catalog, request, survey.specs_named(cwd, &request.paths)?.as_deref()))
}
