//! `adversarial`: rounds of stronger tests until enough mutants die, and once, a stronger spec.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::measuring::{self, Measurement};
use super::specimen::Specimen;
use super::strengthening::Growth;
use super::{contract, saboteur};
use crate::freshness::verification::percent;
use crate::project::RepoPath;
use crate::project::text::{counted, listed};
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::workflow::changeset::Changeset;
use crate::workflow::generate::{self, Request};
use crate::workflow::lifecycle::interview::{Commission, Purpose};
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Managed files, specs or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Only this part
    #[arg(long)]
    phase: Option<Phase>,
    /// Show the plan and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Pass over files that are gone or no longer fresh
    #[arg(long, hide = true)]
    after_build: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Phase {
    /// Write the behaviour file anew
    Archaeologist,
    /// Write the tests anew, from the behaviour file alone
    Mason,
    /// Measure, as `verify` does
    Saboteur,
    /// Measure and strengthen the tests that there are
    Converge,
}

const HARDENING: &str = "Tests written from this spec let wrong code through. The request lists what the right code does in the cases that \
    they miss. Add explicit rules, with concrete examples, that decide each case which is intended. Add no feature.";

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let Arguments { paths, phase, dry_run, after_build } = arguments;
    if *phase == Some(Phase::Saboteur) && !dry_run {
        return super::play(script, cwd, &super::Arguments { paths: paths.clone() });
    }
    let specimens: Vec<Specimen> = script.once("files", |context| match after_build {
        true => Ok(still_fresh(context, cwd, paths)),
        false => Specimen::all(context, cwd, paths)
            .and_then(|all| all.iter().try_for_each(|one| one.require_fresh(context)).map(|()| all)),
    })?;
    if specimens.is_empty() {
        return Ok("There is no fresh code to verify.".to_owned());
    }
    let wants_tests = |one: &&Specimen| *phase == Some(Phase::Mason) || (phase.is_none() && one.suite.text.is_none());
    let untested: Vec<&RepoPath> = specimens.iter().filter(wants_tests).map(|one| &one.subject.spec).collect();
    if *dry_run {
        let first = if untested.is_empty() {
            String::new()
        } else {
            format!(" Mason would first write tests for {}.", listed(&untested))
        };
        return Ok(format!(
            "Dry run; nothing was changed. It would work on {}.{first}",
            listed(specimens.iter().map(|one| &one.path))
        ));
    }
    let request = Request::for_new_tests(untested.iter().copied());
    let written = (!untested.is_empty()).then(|| generate::write_tests(script, &request));
    let written = written.transpose()?.unwrap_or_default();
    match phase {
        Some(Phase::Mason) => Ok(written),
        Some(Phase::Archaeologist) => super::by_spec(script, &specimens, renew_behaviour),
        _ => summary::after(&written, super::by_spec(script, &specimens, converge)),
    }
}

/// After a build, which may since have been overtaken.
pub fn still_fresh(context: &Context<'_>, cwd: &Path, paths: &[PathBuf]) -> Vec<Specimen> {
    let found = paths.iter().filter_map(|path| Specimen::all(context, cwd, std::slice::from_ref(path)).ok()).flatten();
    found.filter(|one| one.require_fresh(context).is_ok()).collect()
}

fn renew_behaviour(script: &mut Script<'_>, specimen: &Specimen) -> Flow<String> {
    let (text, path) = (contract::project(script, specimen)?, &specimen.behaviour.path);
    script.land("save", |context| {
        let mut changeset = Changeset::committed(context, &format!("Project {path}"), "");
        changeset.replace(path, Some(text), specimen.behaviour.found.clone());
        changeset.into_landing(path)
    })?;
    Ok(format!("{path} is committed."))
}

pub fn converge(script: &mut Script<'_>, specimen: &Specimen) -> Flow<String> {
    let (rounds, least_gain): (u32, f64) = script
        .once("limits", |context| Ok((context.config.adversarial_max_iterations, context.config.entropy_threshold)))?;
    let mut measurement = measuring::measure(script, specimen, None)?;
    let mut growth = measurement.wants_tests().then(|| Growth::start(script, specimen)).transpose()?;
    let mut rates = vec![measurement.rate()];
    for round in 1..=rounds {
        let Some(growth) = growth.as_mut().filter(|_| measurement.wants_tests()) else { break };
        let (script, before) = (&mut script.within(format_args!("round {round}")), measurement.rate());
        if round > 1 {
            saboteur::reconsider(script, specimen, &mut measurement.findings)?;
        }
        let cases = contract::enrich(script, specimen, &mut growth.behaviour, measurement.open().cloned().collect())?;
        growth.extend(script, specimen, &mut measurement, &cases)?;
        rates.push(measurement.rate());
        if measurement.rate() - before < least_gain {
            break;
        }
    }
    if !save(script, specimen, &measurement, growth.as_ref())? {
        return Ok("it was changed or rebuilt meanwhile, so this result was dropped.".to_owned());
    }
    let rates = rates.into_iter().map(percent).collect::<Vec<_>>().join(", then ");
    let history =
        growth.map(|growth| format!("{} added ({rates}); ", counted(growth.added, "test"))).unwrap_or_default();
    if !measurement.wants_tests() {
        return summary::failed_if(!measurement.passes(), history + &measurement.describe(specimen));
    }
    let survivors = history + &measurement.describe(specimen);
    summary::after(&survivors, harden(&mut script.within("hardening"), specimen, &measurement))
}

/// Commits the new tests and the record. Says `false` if a build has made them pointless.
fn save(
    script: &mut Script<'_>,
    specimen: &Specimen,
    measurement: &Measurement,
    growth: Option<&Growth>,
) -> Flow<bool> {
    let is_current = script.once("current", |context| Ok(!specimen.is_superseded(context)))?;
    script.land("save", |context| -> Result<_> {
        let verb = if growth.is_some_and(|growth| growth.added > 0) { "Strengthen the tests of" } else { "Verify" };
        let mut changeset = Changeset::committed(context, &format!("{verb} {}", specimen.path), "");
        if is_current {
            growth
                .map(|growth| growth.write(context, &mut changeset, specimen, &specimen.subject.text()))
                .transpose()?;
            measurement.record(context, &mut changeset, specimen)?;
        }
        changeset.into_landing(&specimen.path)
    })?;
    Ok(is_current)
}

/// The last resort: the spec itself is made stricter, and all is built again.
fn harden(script: &mut Script<'_>, specimen: &Specimen, measurement: &Measurement) -> Flow<String> {
    let subject = &specimen.subject;
    let commission = Commission {
        subject,
        start: subject.text(),
        task: HARDENING.to_owned(),
        request: Some(measurement.open().map(|one| format!("- {}\n", one.case)).collect()),
        code: &[],
        siblings: &[],
        purpose: Purpose::Amend,
        operation: "harden",
        consequence: format!(
            "Its tests catch only {} of the mutants. Approving rebuilds them and the code. {}",
            percent(measurement.rate()),
            subject.ripple()
        ),
    };
    let Some(text) = commission.negotiate(script)? else {
        return summary::failed_if(true, "You rejected hardening the spec.".to_owned());
    };
    generate::build(script, &[subject.amendment(&text)])?;
    let rebuilt: Specimen = script.once("rebuilt", |context| specimen.renewed(context))?;
    let measurement = measuring::measure(script, &rebuilt, None)?;
    save(script, &rebuilt, &measurement, None)?;
    summary::failed_if(!measurement.passes(), format!("After hardening the spec: {}", measurement.describe(&rebuilt)))
}
