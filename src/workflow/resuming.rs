//! `--resume`: which run it means, and how that goes on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::generate::Request;
use super::lifecycle::subject::{Code, Subject};
use super::state::State;
use super::verify::Specimen;
use crate::freshness::Survey;
use crate::project::{Project, RepoPath};
use crate::run::landing::current_hash;
use crate::run::script::Memory;
use crate::run::{Context, Outcome, Run, Summary};

pub enum Resumption {
    Open(String),
    /// A script that has failed, set to go on from the steps that succeeded.
    Script(Box<Run<State>>),
    /// What a build did not land.
    Build(Request),
    Nothing,
}

/// An open run comes first, then the newest failure that has something left to try, and then a sequel.
pub fn find(context: &Context<'_>, cwd: &Path, request: &Request) -> Result<Resumption> {
    let (project, wanted) = (context.project, Wanted::of(context, cwd, &request.paths)?);
    let load = |run: &Summary| Run::<State>::load(project, &run.id).ok();
    let is_wanted = |run: &Summary| wanted.paths.is_empty() || load(run).is_some_and(|run| wanted.is_in(&run.plan));
    let open = Summary::all_open(project).into_iter().filter(is_wanted);
    let open = open.max_by_key(|run| (!run.is_sequel, run.started.clone()));
    if let Some(run) = open.as_ref().filter(|run| !run.is_sequel) {
        return Ok(Resumption::Open(run.id.clone()));
    }

    let finished = Summary::finished(project).filter(|run| !run.is_sequel).filter_map(|run| load(&run));
    let mut finished: Vec<Run<State>> = finished.filter(|run| wanted.is_in(&run.plan)).collect();
    let has_failed = |run: &Run<State>| matches!(run.outcome, Some(Outcome::Failed(_)));
    let is_worth_it = |&age: &usize| {
        let (run, later) = (&finished[age], &finished[..age]);
        has_failed(run) && !run.was_aborted() && has_work_left(context, run, later, &wanted)
    };
    // The last run is tried again whatever stopped it.
    let Some(age) = (0..finished.len()).find(is_worth_it).or(finished.first().filter(|run| has_failed(run)).map(|_| 0))
    else {
        return Ok(open.map_or(Resumption::Nothing, |run| Resumption::Open(run.id)));
    };
    if let State::Build(plan) = &finished[age].plan {
        let specs = left_to_build(&finished[age], &finished[..age], &wanted);
        return Ok(if specs.is_empty() { Resumption::Nothing } else { Resumption::Build(plan.retry(request, specs)) });
    }
    let can_go_on = finished[age].was_aborted() || has_work_left(context, &finished[age], &finished[..age], &wanted);
    let mut run = finished.swap_remove(age);
    if let State::Script(play) = &mut run.plan
        && play.only_examines()
        && !can_go_on
    {
        play.memory = Memory::default();
    }
    Ok(rewound(run))
}

/// The open run that was started the same way. `goes_on` also takes one that has finished.
pub fn find_same(project: &Project, workflow: &str, arguments: &[String], goes_on: bool) -> Resumption {
    let is_same = |run: &Summary| run.workflow == workflow && run.arguments == arguments;
    if let Some(run) = Summary::all_open(project).into_iter().filter(is_same).max_by_key(|run| !run.is_sequel) {
        return Resumption::Open(run.id);
    }
    let finished = goes_on.then(|| Summary::finished(project).find(is_same)).flatten();
    finished.and_then(|run| Run::load(project, &run.id).ok()).map_or(Resumption::Nothing, rewound)
}

fn rewound(mut run: Run<State>) -> Resumption {
    if let State::Script(play) = &mut run.plan {
        play.prepare_retry();
        play.earlier_runs.push(run.id.clone());
    }
    Resumption::Script(Box::new(run))
}

/// The run that has last taken up this one's work, or else this one.
pub fn successor(project: &Project, id: String) -> String {
    let goes_on = |run: &Summary| {
        Run::<State>::load(project, &run.id)
            .is_ok_and(|run| matches!(run.plan, State::Script(play) if play.earlier_runs.contains(&id)))
    };
    Summary::all_open(project).into_iter().chain(Summary::finished(project)).find(goes_on).map_or(id, |run| run.id)
}

fn has_work_left(context: &Context<'_>, run: &Run<State>, later: &[Run<State>], wanted: &Wanted<'_>) -> bool {
    let State::Script(play) = &run.plan else { return !left_to_build(run, later, wanted).is_empty() };
    let subjects: Vec<Subject> = play.memory.recalled();
    let is_untouched =
        |subject: &Subject| subject.is_unchanged(context.project) || play.is_as_it_left(context.project, &subject.spec);
    let is_as_read = |Code { path, hash, .. }: &Code| {
        current_hash(context.project, path).as_ref() == Some(hash) || play.is_as_it_left(context.project, path)
    };
    let (code, specimens): (Vec<Code>, Vec<Specimen>) = (play.memory.recalled(), play.memory.recalled());
    play.memory.is_half_done()
        && (code.is_empty() || code.iter().any(is_as_read))
        && (specimens.is_empty() || specimens.iter().any(|specimen| !specimen.is_superseded(context)))
        && !later.iter().any(|other| other.workflow == run.workflow && other.arguments == run.arguments)
        && (subjects.is_empty() || subjects.iter().any(is_untouched))
}

fn left_to_build<'a>(run: &'a Run<State>, later: &[Run<State>], wanted: &Wanted<'_>) -> Vec<&'a RepoPath> {
    let State::Build(plan) = &run.plan else { return Vec::new() };
    let is_built_since = |spec: &RepoPath| {
        later.iter().any(|run| matches!(&run.plan, State::Build(plan) if plan.built_specs().any(|built| built == spec)))
    };
    plan.unlanded_specs(wanted.survey).filter(|spec| wanted.has_spec(spec) && !is_built_since(spec)).collect()
}

/// The paths that the person named, with the specs that they stand for. With none, every run is wanted.
struct Wanted<'a> {
    survey: &'a Survey,
    paths: Vec<RepoPath>,
    specs: BTreeSet<&'a RepoPath>,
}

impl<'a> Wanted<'a> {
    fn of(context: &'a Context<'_>, cwd: &Path, typed: &[PathBuf]) -> Result<Self> {
        let survey = context.survey()?;
        let paths = typed.iter().map(|path| survey.typed_path(cwd, path)).collect::<Result<_>>()?;
        // A file that is being taken over has no spec yet.
        let named = typed.iter().filter_map(|path| survey.specs_named(cwd, std::slice::from_ref(path)).ok()?).flatten();
        Ok(Self { survey, paths, specs: named.map(|index| &survey.catalog.specs[index].path).collect() })
    }

    fn has_spec(&self, spec: &RepoPath) -> bool {
        self.paths.is_empty() || self.specs.contains(spec)
    }

    fn is_in(&self, state: &State) -> bool {
        let is_named = |file: &RepoPath| self.paths.iter().any(|path| file.is_within(path.as_str()));
        let is_meant = |subject: &Subject| {
            self.has_spec(&subject.spec) || subject.targets.iter().chain([&subject.spec]).any(is_named)
        };
        self.paths.is_empty()
            || match state {
                State::Build(plan) => plan.specs().any(|spec| self.has_spec(spec)),
                State::Script(play) => play.memory.recalled().iter().any(is_meant),
            }
    }
}
