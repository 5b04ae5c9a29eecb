//! `absorb`: several specs become one unit spec.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::regrouping::{self, Direction, Regrouping};
use super::subject::Subject;
use crate::project::RepoPath;
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::spec::names;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that gets the unit spec
    #[arg(required_unless_present = "cleanup")]
    folder: Option<PathBuf>,
    /// The specs to merge, or their files
    #[arg(required_unless_present_any = ["all", "cleanup"], conflicts_with = "all")]
    specs: Vec<PathBuf>,
    /// Merge every spec below the folder
    #[arg(long)]
    all: bool,
    /// Remove the old specs whose successor is approved
    #[arg(long)]
    cleanup: bool,
}

const DIRECTION: Direction = Direction {
    verb: "Absorb",
    field: "absorbed-from",
    shelf: ".unslop/absorbed",
    task: "Merge these specs into one. Say once what they say alike. Where they contradict each other, keep both rules, and add an entry to \
        `uncertain`, with `title`, `observation` and `question`.",
};

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    if arguments.cleanup {
        return regrouping::clean_up(script, &DIRECTION);
    }
    script.once::<Regrouping>("specs", |context| plan(context, cwd, arguments))?.play(script, &DIRECTION)
}

fn plan(context: &Context<'_>, cwd: &Path, arguments: &Arguments) -> Result<Regrouping> {
    let (survey, typed) = (context.survey()?, arguments.folder.as_ref().context("name a folder")?);
    let folder = survey.typed_path(cwd, typed)?;
    ensure!(
        context.project.path(&folder).is_dir(),
        "{} is not a folder; name the folder first, and then the specs",
        typed.display()
    );
    let old = Subject::all(context, cwd, if arguments.all { std::slice::from_ref(typed) } else { &arguments.specs })?;
    ensure!(old.len() >= 2, "absorbing takes two specs or more");

    let is_member = |spec: &RepoPath| old.iter().any(|member| member.spec == *spec);
    for between in old.iter().flat_map(|member| &member.dependents).filter(|spec| !is_member(spec)) {
        if Subject::for_path(context, between)?.dependents.iter().any(is_member) {
            bail!(
                "{between} depends on one of these specs and another depends on it, so merging would make a cycle; absorb it too"
            );
        }
    }
    let root_name = context.project.root().file_name().unwrap_or_default().to_string_lossy();
    let named = folder.child(&[if folder.is_root() { &root_name } else { folder.name() }, names::UNIT_SPEC].concat());
    let unit =
        old.iter().find(|member| member.spec.parent() == folder && member.spec.as_str().ends_with(names::UNIT_SPEC));
    let mut targets: Vec<_> = old.iter().flat_map(|member| member.targets.clone()).collect();
    targets.sort();
    let new =
        Subject { spec: unit.map_or(named, |unit| unit.spec.clone()), targets, found: None, dependents: Vec::new() };
    Regrouping { old, new: vec![new] }.checked(context)
}
