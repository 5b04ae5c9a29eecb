//! How strong a file's tests are, measured with mutants, and making them stronger.

mod contract;
pub mod converge;
pub mod cover;
mod measuring;
mod saboteur;
mod specimen;
mod strengthening;
mod witnesses;

use std::path::{Path, PathBuf};

use super::changeset::Changeset;
use super::summary;
use crate::project::text::listed;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Contents, checks};
pub use specimen::Specimen;

#[derive(clap::Args)]
pub struct Arguments {
    /// Managed files, specs or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
}

/// `verify`: it writes its result, and nothing else.
pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let specimens: Vec<Specimen> = script.once("files", |context| Specimen::all(context, cwd, &arguments.paths))?;
    let results = script.each("file", &specimens, |script, specimen| {
        let measurement = measuring::measure(script, specimen, None)?;
        script.land("record", |context| {
            let mut changeset = Changeset::uncommitted(context);
            measurement.record(context, &mut changeset, specimen)?;
            changeset.into_landing(&specimen.path)
        })?;
        summary::failed_if(!measurement.passes(), measurement.describe(specimen))
    })?;
    summary::of_each(specimens.iter().map(|specimen| &specimen.path), results)
}

/// Treats specs side by side, and the files of one spec in turn, because they share their tests.
fn by_spec(
    script: &mut Script<'_>,
    specimens: &[Specimen],
    treat: impl Fn(&mut Script<'_>, &Specimen) -> Flow<String>,
) -> Flow<String> {
    let groups: Vec<&[Specimen]> = specimens.chunk_by(|one, other| one.subject.spec == other.subject.spec).collect();
    let results = script.each("spec", &groups, |script, group| {
        let treat_anew = |script: &mut Script<'_>, specimen: &Specimen| {
            let now: Specimen = script.once("file", |context| {
                specimen.renewed(context).and_then(|now| now.require_fresh(context).map(|()| now))
            })?;
            treat(script, &now)
        };
        let result = |specimen: &Specimen| match treat_anew(&mut script.within(&specimen.path), specimen) {
            Err(Halt::Failed(reason)) => Ok(Err(reason)),
            other => other.map(Ok),
        };
        group.iter().map(result).collect::<Flow<Vec<_>>>()
    })?;
    summary::of_each(specimens.iter().map(|specimen| &specimen.path), results.into_iter().flatten().flatten().collect())
}

/// For code that has just been taken over. Tests that people wrote are only added to; Mason's must reach the threshold.
pub fn after_takeover(script: &mut Script<'_>, specs: &[PathBuf], is_strict: bool) -> Flow<String> {
    let old_failures: Vec<String> = script.once(&Script::each_run("failures"), |context| {
        Ok(checks::baseline(context, &Contents::default())?.failed.into_iter().collect())
    })?;
    if !old_failures.is_empty() {
        let note = format!(
            "No kill rate was measured, since these tests failed before and still do: {}.",
            listed(old_failures)
        );
        return summary::failed_if(is_strict, note);
    }
    let specimens: Vec<Specimen> =
        script.once("files", |context| Ok(converge::still_fresh(context, context.project.root(), specs)))?;
    by_spec(script, &specimens, |script, specimen| match is_strict || specimen.suite.text.is_some() {
        true => converge::converge(script, specimen),
        false => cover::cover(script, specimen, None),
    })
}
