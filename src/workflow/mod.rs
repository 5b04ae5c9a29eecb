//! The workflows, and the `run` commands that start and move them.

mod generate;

use std::path::Path;

use anyhow::{Result, bail};

pub use generate::Progress;

use crate::project::Project;
use crate::project::config::Config;
use crate::run::{Context, Directive, Engine, Patience, Run, Summary, consent};
use generate::{Plan, Request};

/// A directive, with the run that gave it. A run that was never opened has no id.
pub struct Report {
    pub run: Option<String>,
    pub directive: Directive,
}

fn reported(project: &Project, run: &str, directive: Directive) -> Result<Report> {
    consent::note_own_driver(project, run)?;
    Ok(Report { run: Some(run.to_owned()), directive })
}

/// Starts a run, or takes up the open one that was started the same way.
pub fn start(project: &Project, cwd: &Path, workflow: &str, arguments: &[String]) -> Result<Report> {
    let request = match workflow.trim_start_matches("unslop:") {
        name @ ("generate" | "sync") => Request::parse(name, arguments)?,
        other => bail!("there is no workflow `{other}`; they are generate and sync"),
    };
    if request.force {
        consent::require_person(project, "--force")?;
    }
    let by_person = consent::is_start_by_person(project)?;
    let context = Context::for_new_run(project)?;
    let planning = (!request.dry_run).then(|| context.lock_planning()).transpose()?;

    let open = Summary::all_open(project);
    let is_same = |run: &&Summary| request.resume || (run.workflow == workflow && run.arguments == arguments);
    if let Some(run) = open.iter().filter(is_same).max_by_key(|run| &run.started).filter(|_| !request.dry_run) {
        drop(planning);
        let mut engine = Engine::<Plan>::resume(project, &run.id, context.config)?;
        engine.vouch(by_person);
        return reported(project, &run.id, engine.advance(Patience::OfferAgain)?);
    }

    match Plan::make(&context, cwd, &request, &open)? {
        Err(outcome) => Ok(Report { run: None, directive: outcome.into() }),
        Ok(plan) => {
            let id = context.run.clone();
            let mut engine = Engine::start(context, workflow, arguments, by_person, plan)?;
            drop(planning);
            reported(project, &id, engine.advance(Patience::OfferAgain)?)
        }
    }
}

pub fn next(project: &Project, run: Option<&str>) -> Result<Report> {
    let id = Summary::choose(project, run)?;
    let directive = Engine::<Plan>::resume(project, &id, Config::load(project)?)?.advance(Patience::None)?;
    reported(project, &id, directive)
}

pub fn answer(project: &Project, run: Option<&str>, option: &str, text: Option<&str>) -> Result<Report> {
    consent::require_person(project, "run answer")?;
    let id = Summary::choose(project, run)?;
    let directive = Engine::<Plan>::resume(project, &id, Config::load(project)?)?.answer(option, text)?;
    reported(project, &id, directive)
}

/// Works even when the config or the run's own state is damaged.
pub fn abort(project: &Project, run: Option<&str>) -> Result<Report> {
    let id = Summary::choose(project, run)?;
    let directive = match Engine::<Plan>::resume(project, &id, Config::default()) {
        Ok(mut engine) => engine.abort()?,
        Err(_) => {
            Summary::drop_damaged(project, &id)?;
            Directive::Failed { reason: "The run's state was damaged, and the run was dropped.".to_owned() }
        }
    };
    Ok(Report { run: Some(id), directive })
}

/// Where the run and each of its files stand. Changes nothing.
pub fn status(project: &Project, run: Option<&str>) -> Result<(Report, Vec<Progress>)> {
    if run.is_none() && Summary::open_ids(project).is_empty() && Summary::last_finished_id(project).is_none() {
        return Ok((
            Report { run: None, directive: Directive::Done { summary: "No run is open.".to_owned() } },
            Vec::new(),
        ));
    }
    let run = Run::<Plan>::load(project, &Summary::choose(project, run)?)?;
    Ok((Report { directive: run.directive(project), run: Some(run.id) }, run.plan.progress()))
}
