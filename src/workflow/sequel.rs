//! The verification that follows a build, as a run of its own.

use std::collections::BTreeSet;

use anyhow::Result;

use super::play::Play;
use super::state::State;
use crate::freshness::verification::{self, Record};
use crate::header::Product;
use crate::project::RepoPath;
use crate::run::Engine;

const WORKFLOW: &str = "adversarial";
const OPTIONS: [&str; 4] = ["--phase", "converge", "--after-build", "--"];

/// Opens it if the run has ended and has landed code that is not measured yet. Gives its id.
pub fn open(engine: &Engine<'_, State>) -> Result<Option<String>> {
    let (run, context) = (engine.run(), engine.context());
    let has_built = match &run.plan {
        State::Build(plan) => plan.built_specs().next().is_some(),
        State::Script(play) => play.wants_verification() && !play.touched.is_empty(),
    };
    if run.outcome.is_none() || !context.config.adversarial || !has_built {
        return Ok(None);
    }
    let survey = context.survey()?;
    let specs: BTreeSet<&RepoPath> = match &run.plan {
        State::Build(plan) => plan.built_specs().collect(),
        State::Script(play) => play.touched.keys().filter_map(|path| Some(&survey.finding(path)?.spec)).collect(),
    };
    let built = survey
        .findings
        .iter()
        .filter(|file| file.kind == Product::Source && specs.contains(&file.spec))
        .map(|file| &file.path);
    let unmeasured =
        built.filter(|path| verification::is_code(path) && Record::current(&survey.snapshot, path).is_none());
    let mut files: BTreeSet<String> = unmeasured.map(|path| path.as_str().to_owned()).collect();
    if files.is_empty() {
        return Ok(None);
    }
    engine.open_sequel(WORKFLOW, |earlier| {
        files.extend(earlier.into_iter().flat_map(|arguments| arguments.into_iter().skip(OPTIONS.len())));
        let arguments: Vec<String> = OPTIONS.map(str::to_owned).into_iter().chain(files).collect();
        let play = Play::new(WORKFLOW, &arguments, context.project.root().to_owned());
        (arguments, State::Script(play))
    })
}
