//! `cover`: a test for every survivor, and a line in the spec for those that the person wants there.

use std::path::{Path, PathBuf};

use super::measuring;
use super::saboteur::Judged;
use super::specimen::Specimen;
use super::strengthening::Growth;
use crate::freshness::verification::Class;
use crate::project::text::{counted, flat};
use crate::run::Checkpoint;
use crate::run::script::{Flow, Script};
use crate::spec::edit::edited;
use crate::workflow::changeset::Changeset;
use crate::workflow::generate::DISCOVERIES;
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Managed files, specs or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Mutants for each file [default: `mutation_budget`]
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Every mutant
    #[arg(long, conflicts_with = "budget")]
    exhaustive: bool,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let budget = if arguments.exhaustive { Some(0) } else { arguments.budget };
    let specimens: Vec<Specimen> = script.once("files", |context| Specimen::all(context, cwd, &arguments.paths))?;
    super::by_spec(script, &specimens, |script, specimen| cover(script, specimen, budget))
}

pub fn cover(script: &mut Script<'_>, specimen: &Specimen, budget: Option<usize>) -> Flow<String> {
    let mut measurement = measuring::measure(script, specimen, budget)?;
    let cases: Vec<Judged> = measurement.open().cloned().collect();
    let mut growth = (!cases.is_empty()).then(|| Growth::start(script, specimen)).transpose()?;
    growth.as_mut().map(|growth| growth.extend(script, specimen, &mut measurement, &cases)).transpose()?;

    let (subject, mut spec, mut asked) = (&specimen.subject, specimen.subject.text(), Vec::new());
    let is_pinned =
        |one: &&Judged| one.class == Class::SpecGap && measurement.open().all(|open| open.mutant != one.mutant);
    for case in cases.iter().filter(is_pinned).map(|one| flat(&one.case)) {
        if asked.contains(&case) {
            continue;
        }
        let question = format!("A new test pins down what {} does not say: {case}\nAdd it to the spec?", subject.spec);
        let options = [("promote", "Yes, add it to the spec"), ("incidental", "No, keep it only as a test")];
        let answer = script.ask(&format!("gap {}", asked.len()), |_| {
            Ok(Checkpoint::new(0, specimen.path.as_str(), question, &options, spec.as_bytes()))
        })?;
        if answer.option == "promote" {
            spec = edited(subject.spec.as_str(), &spec, |editor| {
                editor.add_bullet(DISCOVERIES, &flat(answer.text.as_ref().unwrap_or(&case)))
            })?;
        }
        asked.push(case);
    }

    let remarks = script.land("tests", |context| {
        anyhow::ensure!(
            !specimen.is_superseded(context),
            "it was changed or rebuilt meanwhile, and the new tests were dropped."
        );
        let mut changeset = Changeset::committed(context, &format!("Cover {}", specimen.path), "");
        if spec != subject.text() {
            spec = subject.with_accepted(&spec, "cover")?;
            subject.write_alone(&mut changeset, &spec)?;
            subject.carry_stamps(context, &mut changeset, &spec)?;
        }
        growth.as_ref().map(|growth| growth.write(context, &mut changeset, specimen, &spec)).transpose()?;
        measurement.record(context, &mut changeset, specimen)?;
        changeset.into_landing(&specimen.path)
    })?;
    let added = counted(growth.map_or(0, |growth| growth.added), "test");
    summary::followed_by(
        Ok(format!("{added} added; {}", measurement.describe(specimen))),
        &remarks.iter().map(|remark| format!("\n  {remark}")).collect::<String>(),
    )
}
