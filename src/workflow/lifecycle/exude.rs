//! `exude`: files leave a unit spec, each for a spec of its own.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::regrouping::{self, Direction, Regrouping};
use super::subject::Subject;
use crate::project::RepoPath;
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::spec::names;

#[derive(clap::Args)]
pub struct Arguments {
    /// The unit spec
    #[arg(required_unless_present = "cleanup")]
    unit: Option<PathBuf>,
    /// The files that get a spec of their own; the others stay in the unit
    #[arg(required_unless_present_any = ["propose", "cleanup"], conflicts_with = "propose")]
    files: Vec<PathBuf>,
    /// Propose a spec for each of its files
    #[arg(long)]
    propose: bool,
    /// Remove the old specs whose successors are approved
    #[arg(long)]
    cleanup: bool,
}

const DIRECTION: Direction = Direction {
    verb: "Exude",
    field: "exuded-from",
    shelf: ".unslop/exuded",
    task: "Split this spec. Give each new spec the rules that concern its files, and repeat a rule that concerns several. Each must make \
        sense alone. Where one uses the code of another, name that one in `depends-on`, without making a cycle.",
};

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    if arguments.cleanup {
        return regrouping::clean_up(script, &DIRECTION);
    }
    script.once::<Regrouping>("specs", |context| plan(context, cwd, arguments))?.play(script, &DIRECTION)
}

fn plan(context: &Context<'_>, cwd: &Path, arguments: &Arguments) -> Result<Regrouping> {
    let unit = Subject::existing(context, cwd, arguments.unit.as_ref().context("name a unit spec")?)?;
    ensure!(unit.spec.as_str().ends_with(names::UNIT_SPEC), "{} is not a unit spec", unit.spec);
    let mut leaving = Vec::new();
    for typed in &arguments.files {
        let spellings =
            [Some(context.survey()?.typed_path(cwd, typed)?), unit.spec.parent().join(&typed.to_string_lossy()).ok()];
        let found = spellings.into_iter().flatten().find(|path| unit.targets.contains(path));
        leaving.push(found.with_context(|| format!("{} is not among the files of {}", typed.display(), unit.spec))?);
    }
    let (leaving, staying): (Vec<RepoPath>, Vec<RepoPath>) =
        unit.targets.iter().cloned().partition(|path| arguments.propose || leaving.contains(path));
    let subject = |spec, targets| Subject { spec, targets, found: None, dependents: Vec::new() };
    let mut new: Vec<Subject> =
        leaving.into_iter().map(|path| subject(path.with_suffix(names::SPEC), vec![path])).collect();
    new.extend((!staying.is_empty()).then(|| subject(unit.spec.clone(), staying)));
    Regrouping { old: vec![unit], new }.checked(context)
}
