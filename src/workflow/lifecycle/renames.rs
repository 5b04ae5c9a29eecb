//! Which files a move renames, and whether it may.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};

use super::preconditions::{require_in_sight, require_unedited};
use super::python_imports;
use super::subject::Subject;
use crate::header::Product;
use crate::project::RepoPath;
use crate::run::Context;
use crate::spec::names;
use crate::workflow::facts::python_module;
use crate::workflow::{busy_specs, callers};

/// Each file that moves, and where to.
pub type Renames = BTreeMap<RepoPath, RepoPath>;

/// The file that is meant, and all that moves with it.
pub fn plan(context: &Context<'_>, cwd: &Path, from: &Path, to: &Path) -> Result<(RepoPath, Renames)> {
    let (project, survey) = (context.project, context.survey()?);
    let (from, is_folder) = (survey.typed_path(cwd, from)?, to.to_string_lossy().ends_with('/'));
    let to = project.argument(cwd, to)?;
    let to = if is_folder || project.path(&to).is_dir() { to.child(from.name()) } else { to };
    let spec = survey.catalog.specs.iter().find(|spec| spec.targets.contains(&from));
    let spec =
        spec.with_context(|| format!("no spec manages {from}; name the file itself, or move it with `git mv`"))?;
    Subject::for_path(context, &spec.path)?;
    require_usable(context, &from, &to)?;
    if let Some((run, _)) = busy_specs(context).into_iter().find(|(_, busy)| *busy == spec.path) {
        bail!("run {run} is still working on {from}");
    }
    require_unedited(survey, &spec.path)?;

    let is_named_for_it = names::subject(&spec.path) == from;
    let suffixes = ["", names::CHANGES, names::BEHAVIOUR, names::SPEC, names::CONCRETE];
    let own = suffixes
        .into_iter()
        .take(if is_named_for_it { 5 } else { 3 })
        .map(|suffix| (from.with_suffix(suffix), to.with_suffix(suffix)));
    let mut renames: Renames = own.filter(|(old, _)| *old == from || project.path(old).is_file()).collect();
    for tests in survey.findings_of(&spec.path).filter(|file| file.kind == Product::Tests && spec.targets.len() == 1) {
        let folder = if tests.path.parent() == from.parent() { to.parent() } else { tests.path.parent() };
        let new = folder.child(&test_name(tests.path.name(), &from, &to));
        renames.extend((!project.path(&new).exists()).then(|| (tests.path.clone(), new)));
    }
    for new in renames.values() {
        ensure!(
            !project.path(new).exists() && survey.finding(new).is_none(),
            "{new} exists already, or belongs to another spec"
        );
    }
    Ok((from, renames))
}

/// Outside JavaScript and Go, a generated test file has `_` for every mark in its target's stem.
fn test_name(name: &str, from: &RepoPath, to: &RepoPath) -> String {
    let keeps_marks = callers::SCRIPTS.contains(&to.extension()) || to.extension() == "go";
    let [old, new] = [from, to].map(|path| path.stem().replace(|c: char| !keeps_marks && !c.is_alphanumeric(), "_"));
    let at = name.rfind(&format!("{old}.")).or_else(|| name.find(&old));
    at.map_or(name.to_owned(), |at| [&name[..at], &new, &name[at + old.len()..]].concat())
}

/// A file must be able to go on being what it is: in its language, in git, and importable.
fn require_usable(context: &Context<'_>, from: &RepoPath, to: &RepoPath) -> Result<()> {
    let project = context.project;
    ensure!(
        names::is_same_language(from, to),
        "{to} has another extension than {from}, and a move does not translate. Name the new file in the spec, and build it."
    );
    require_in_sight(context, to)?;
    if from.extension() == "py" {
        let stems = [from, to].map(|path| !path.stem().contains('.') && python_imports::is_importable(path.stem()));
        let modules = [from, to].map(|path| python_imports::is_importable(&python_module(project, path)));
        ensure!(
            stems != [true, false] && modules != [true, false],
            "Python could not import {to}; use only letters, digits and `_` in its name and folders, and no keyword"
        );
    }
    Ok(())
}
