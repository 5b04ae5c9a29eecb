//! The workflows, and the `run` commands that start and move them.

mod callers;
mod changeset;
mod claim;
mod command;
mod crew;
mod drive;
mod editing;
mod escalation_file;
mod facts;
mod generate;
mod lifecycle;
mod mocking;
mod overlap;
mod play;
mod questions;
mod resuming;
mod reversal;
mod sdd;
mod sequel;
mod ship;
mod slugs;
mod state;
mod summary;
pub mod tdd;
mod verify;

use std::path::Path;

use anyhow::Result;

pub use crew::rehearsal::{Rehearsed, rehearse};
pub use drive::{Driven, drive};
pub use generate::{Forecast, Progress, Request, forecast};

use crate::project::Project;
use crate::project::config::Config;
use crate::run::{Context, Directive, Engine, Outcome, Patience, Run, Summary, consent};
use command::Command;
use generate::Plan;
use play::Play;
use resuming::Resumption;
use state::{State, busy_specs};
use tdd::feature::Feature;

const TDD: &str = "tdd";

/// A directive, with the run that gave it. A run that was never opened has no id.
pub struct Report {
    pub run: Option<String>,
    pub directive: Directive,
    /// A run that was opened as this one ended.
    pub sequel: Option<String>,
}

fn reported(project: &Project, engine: &Engine<'_, State>, directive: Directive) -> Result<Report> {
    let run = engine.run();
    consent::note_own_driver(project, &run.id)?;
    Ok(Report { run: Some(run.id.clone()), directive, sequel: sequel::open(engine)? })
}

impl From<Outcome> for Report {
    fn from(outcome: Outcome) -> Self {
        Self { run: None, directive: outcome.into(), sequel: None }
    }
}

/// Starts a run, or takes up the open one that was started the same way.
pub fn start(project: &Project, cwd: &Path, workflow: &str, arguments: &[String]) -> Result<Report> {
    let workflow = workflow.trim_start_matches("unslop:");
    match Command::parse(workflow, arguments)? {
        Command::Generate(request) | Command::Sync(request) => open(project, cwd, workflow, arguments, Some(request)),
        Command::Tdd(wanted) => match Feature::resolve(project, &wanted)? {
            Ok(feature) => start_feature(project, &feature),
            Err(unresolved) => Ok(Outcome::Failed(unresolved.to_string()).into()),
        },
        command => match claim::open_run(project, workflow, arguments, &command) {
            Ok(earlier) => open(project, cwd, workflow, earlier.as_deref().unwrap_or(arguments), None),
            Err(reason) => Ok(Outcome::Failed(reason).into()),
        },
    }
}

/// A feature has one run, however it is named.
pub fn start_feature(project: &Project, feature: &Feature) -> Result<Report> {
    let arguments = [format!("--feature={}", feature.slug)];
    if feature.is_done(project) && Summary::all_open(project).iter().all(|run| run.arguments != arguments) {
        return Ok(Outcome::Done(format!("{} is done.", feature.slug)).into());
    }
    open(project, project.root(), TDD, &arguments, None)
}

fn open(
    project: &Project,
    cwd: &Path,
    workflow: &str,
    arguments: &[String],
    request: Option<Request>,
) -> Result<Report> {
    let (is_dry, resumes) = request.as_ref().map_or((false, false), |request| (request.dry_run, request.resume));
    if request.as_ref().is_some_and(|request| request.force) {
        consent::require_person(project, "--force")?;
    }
    let by_person = consent::is_start_by_person(project)?;
    let context = Context::for_new_run(project)?;
    let planning = (!is_dry).then(|| context.lock_planning()).transpose()?;

    let resumption = match &request {
        Some(request) if resumes => resuming::find(&context, cwd, request)?,
        _ if is_dry => Resumption::Nothing,
        _ => resuming::find_same(project, workflow, arguments, workflow == TDD),
    };
    let would_take_up =
        |id: &str| Ok(Outcome::Done(format!("Dry run; nothing was changed. It would take up run {id}.")).into());
    let build = |request: &Request| {
        let plan = Plan::make(&context, cwd, request, &[])?;
        Ok::<_, anyhow::Error>(plan.map(|plan| (workflow.to_owned(), arguments.to_vec(), State::Build(plan))))
    };
    let planned = match (resumption, request) {
        (Resumption::Open(id), _) if is_dry => return would_take_up(&id),
        (Resumption::Script(run), _) if is_dry => return would_take_up(&run.id),
        (Resumption::Open(id), _) => {
            drop(planning);
            let mut engine = Engine::resume(project, &id, context.config)?;
            engine.vouch(by_person);
            let directive = engine.advance(Patience::OfferAgain)?;
            return reported(project, &engine, directive);
        }
        (Resumption::Script(run), _) => Ok((run.workflow, run.arguments, run.plan)),
        (Resumption::Build(request), _) => build(&request)?,
        (Resumption::Nothing, Some(request)) if resumes && request.paths.is_empty() => {
            Err(Outcome::Done("Nothing to build: no run is open, and none has left anything undone.".to_owned()))
        }
        (_, Some(request)) if is_dry || lifecycle::change::awaiting(&context, cwd, &request)?.is_empty() => {
            build(&request)?
        }
        _ => {
            Ok((workflow.to_owned(), arguments.to_vec(), State::Script(Play::new(workflow, arguments, cwd.to_owned()))))
        }
    };
    let (workflow, arguments, state) = match planned {
        Ok(planned) => planned,
        Err(outcome) => return Ok(outcome.into()),
    };
    let mut engine = Engine::start(context, &workflow, &arguments, by_person, state)?;
    drop(planning);
    let directive = engine.advance(Patience::OfferAgain)?;
    reported(project, &engine, directive)
}

pub fn next(project: &Project, run: Option<&str>) -> Result<Report> {
    advance(project, &Summary::choose(project, run)?, Patience::None)
}

fn advance(project: &Project, id: &str, patience: Patience) -> Result<Report> {
    let mut engine = Engine::resume(project, id, Config::load(project)?)?;
    let directive = engine.advance(patience)?;
    reported(project, &engine, directive)
}

pub fn answer(project: &Project, run: Option<&str>, option: &str, text: Option<&str>) -> Result<Report> {
    consent::require_person(project, "run answer")?;
    let asking: Vec<Summary> = Summary::all_open(project).into_iter().filter(|run| run.checkpoint.is_some()).collect();
    let only = if let [only] = &asking[..] { Some(only.id.as_str()) } else { None };
    let mut engine = Engine::resume(project, &Summary::choose(project, run.or(only))?, Config::load(project)?)?;
    let directive = engine.answer(option, text)?;
    reported(project, &engine, directive)
}

/// Works even when the config or the run's own state is damaged.
pub fn abort(project: &Project, run: Option<&str>) -> Result<Report> {
    let id = resuming::successor(project, Summary::choose(project, run)?);
    let directive = match Engine::<State>::resume(project, &id, Config::load(project).unwrap_or_default()) {
        Ok(mut engine) => engine.abort()?,
        Err(_) => {
            Summary::drop_damaged(project, &id)?;
            Directive::Failed { reason: "The run's state was damaged, and the run was dropped.".to_owned() }
        }
    };
    let directive = match directive {
        Directive::Failed { reason } if forget_feature(project, &id)? => {
            let afresh = "The feature's next run starts afresh, from its scenarios and tests as they stand.";
            Directive::Failed { reason: format!("{}\n{afresh}", reason.trim_end()) }
        }
        other => other,
    };
    Ok(Report { run: Some(id), directive, sequel: None })
}

/// Keeps a feature's next run from going on where this finished one stopped. Says whether it was a feature's.
fn forget_feature(project: &Project, id: &str) -> Result<bool> {
    let Some(mut run) = Run::<State>::load(project, id).ok().filter(|run| run.workflow == TDD) else {
        return Ok(false);
    };
    if let State::Script(play) = &mut run.plan {
        play.memory = Default::default();
    }
    run.save(project).and_then(|()| run.shelve(project)).map(|()| true)
}

/// Where the run and each of its files stand. Changes nothing.
pub fn status(project: &Project, run: Option<&str>) -> Result<(Report, Vec<Progress>)> {
    if run.is_none() && Summary::open_ids(project).is_empty() && Summary::last_finished_id(project).is_none() {
        return Ok((
            Report { run: None, directive: Directive::Done { summary: "No run is open.".to_owned() }, sequel: None },
            Vec::new(),
        ));
    }
    let run = Run::<State>::load(project, &Summary::choose(project, run)?)?;
    let (directive, is_script) = (run.directive(project), matches!(run.plan, State::Script(_)));
    let mut files: Vec<Progress> = run.plan.into_builds().iter().flat_map(Plan::progress).collect();
    if is_script && files.is_empty() {
        files.extend(run.tickets.into_iter().map(|ticket| Progress {
            spec: String::new(),
            subject: ticket.subject,
            stage: "working",
            detail: format!("{}, for /unslop:{}", ticket.role.title(), run.workflow),
        }));
    }
    Ok((Report { directive, run: Some(run.id), sequel: None }, files))
}
