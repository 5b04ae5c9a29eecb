//! `run drive` and `tdd`, with their exit codes.

use std::io::Write;

use anyhow::{Result, bail};

use super::arguments::{Decision, Tdd, TddRun};
use super::{Console, Status, guard, runs};
use crate::project::text::{one_line, printable};
use crate::project::{Project, RepoPath};
use crate::run::{Directive, MOVE_TO_THIS_BRANCH, OTHER_BRANCH};
use crate::setup::doctor;
use crate::workflow::tdd::feature::{Feature, Unresolved};
use crate::workflow::{self, Driven, tdd};

const NEEDS_ANSWER: u8 = 10;
const COVERAGE_GAP: u8 = 11;
const ESCALATED: u8 = 12;
const OVER_BUDGET: u8 = 13;
const NO_FEATURE: u8 = 20;
const WRONG_BRANCH: u8 = 21;
const NOT_INITIALISED: u8 = 22;

fn progress(line: &str) {
    eprintln!("{}", printable(line));
}

fn stop(code: u8, reason: impl std::fmt::Display) -> Result<Status> {
    progress(&reason.to_string());
    Ok(Status::Passed(code))
}

fn guarded_drive(project: &Project, run: Option<&str>) -> Result<Driven> {
    doctor::require_hooks(project)?;
    workflow::drive(project, run, &progress)
}

pub fn drive(console: &mut Console, run: Option<&str>) -> Result<Status> {
    match guarded_drive(&console.project()?, run)? {
        Driven::OverBudget(reason) => stop(OVER_BUDGET, reason),
        Driven::Stopped(report) => {
            runs::print(console, &report, &[])?;
            Ok(match report.directive {
                Directive::Ask { .. } => Status::Passed(NEEDS_ANSWER),
                directive => Status::unless(matches!(directive, Directive::Failed { .. })),
            })
        }
    }
}

/// Here 1 stands for every failure that has no code of its own.
pub fn tdd(console: &mut Console, command: Tdd) -> Result<Status> {
    let project = console.project();
    let result = match (command, project) {
        (Tdd::Init { force }, _) => guard::init(console, Default::default(), force),
        (_, Err(error)) => stop(NOT_INITIALISED, error),
        (Tdd::New { title, task_stdin }, Ok(project)) => new(console, &project, &title.join(" "), task_stdin),
        (Tdd::Run(arguments), Ok(project)) => run(console, &project, &arguments),
        (Tdd::Status { json }, Ok(project)) => status(console, &project, json).map(|()| Status::Fine),
    };
    result.or_else(|error| stop(1, format!("error: {error:#}")))
}

fn new(console: &mut Console, project: &Project, title: &str, reads_task: bool) -> Result<Status> {
    let task = if reads_task { std::io::read_to_string(std::io::stdin())? } else { title.to_owned() };
    let feature = Feature::create(project, title, &task)?;
    writeln!(console.out, "Created {} on the branch {}. Next: unslop-guard tdd run", feature.slug, feature.branch())?;
    Ok(Status::Fine)
}

fn status(console: &mut Console, project: &Project, as_json: bool) -> Result<()> {
    let features: Vec<_> = Feature::all(project).iter().map(|feature| feature.standing(project)).collect();
    if as_json {
        return console.json(&features);
    }
    if features.is_empty() {
        writeln!(console.out, "There is no feature yet.")?;
    }
    for feature in &features {
        writeln!(
            console.out,
            "{:18} {}  {}",
            one_line(&feature.phase),
            RepoPath::default().child(&feature.slug),
            one_line(&feature.last_updated)
        )?;
    }
    Ok(())
}

fn run(console: &mut Console, project: &Project, arguments: &TddRun) -> Result<Status> {
    let wanted = tdd::Arguments { task: Vec::new(), feature: arguments.feature.clone(), force: arguments.force };
    let feature = match Feature::resolve(project, &wanted)? {
        Ok(feature) => feature,
        Err(Unresolved::NoFeature(reason)) => return stop(NO_FEATURE, reason),
        Err(Unresolved::WrongBranch(reason)) => return stop(WRONG_BRANCH, reason),
    };
    let mut report = workflow::start_feature(project, &feature)?;
    let id = report.run.clone();
    let asks_about = |directive: &Directive| {
        if let Directive::Ask { subject, .. } = directive { Some(subject.clone()) } else { None }
    };
    if arguments.force && asks_about(&report.directive).as_deref() == Some(OTHER_BRANCH) {
        report = workflow::answer(project, id.as_deref(), MOVE_TO_THIS_BRANCH, None)?;
    }
    let feedback = arguments.feedback.as_deref();
    let option = match (asks_about(&report.directive).as_deref(), arguments.decision, feedback) {
        (_, None, None) | (Some(OTHER_BRANCH), ..) => None,
        (None, ..) => bail!("{} is not waiting for a decision", feature.slug),
        (_, Some(Decision::Approve), _) => Some("approve"),
        (Some(tdd::SCENARIOS), _, None) => bail!("say with --feedback what is wrong with the scenarios"),
        (Some(tdd::SCENARIOS), ..) => Some("revise"),
        (Some(tdd::ESCALATION), None, _) => bail!("an escalation needs --decision approve or --decision reject"),
        _ => Some("reject"),
    };
    option.map(|option| workflow::answer(project, id.as_deref(), option, feedback)).transpose()?;

    let directive = match id.map(|id| guarded_drive(project, Some(&id))).transpose()? {
        Some(Driven::OverBudget(reason)) => return stop(OVER_BUDGET, reason),
        Some(Driven::Stopped(report)) => report.directive,
        None => report.directive,
    };
    let (code, text) = match directive {
        Directive::Ask { question, subject, .. } => {
            let (code, how) = match subject.as_str() {
                tdd::SCENARIOS => (NEEDS_ANSWER, "--decision approve, or --feedback TEXT"),
                tdd::ESCALATION => (ESCALATED, "--decision approve, or --decision reject [--feedback TEXT]"),
                tdd::PASSING_TESTS => (COVERAGE_GAP, "--decision approve, or --decision reject [--feedback TEXT]"),
                _ => (WRONG_BRANCH, "--force, or switch back"),
            };
            (code, format!("{question}\n\nAnswer with: unslop-guard tdd run {how}"))
        }
        Directive::Done { summary } => (0, summary),
        Directive::Failed { reason } => (if reason.starts_with(tdd::COVERAGE_GAP) { COVERAGE_GAP } else { 1 }, reason),
        Directive::Dispatch { .. } | Directive::Wait => bail!("the run is not finished; give the command again"),
    };
    writeln!(console.out, "{}", printable(&text))?;
    Ok(Status::Passed(code))
}
