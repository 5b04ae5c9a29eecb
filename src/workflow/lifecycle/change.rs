//! `change`: a request in a person's words becomes an amended spec, and then code.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::approval::REJECTED;
use super::interview::{Commission, Purpose};
use super::subject::Subject;
use crate::freshness::{Finding, State};
use crate::project::text::{listed, shell_word};
use crate::project::{self, RepoPath};
use crate::run::script::{Flow, Script};
use crate::run::{Context, readiness};
use crate::spec::{Spec, changes, names};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::read_text;
use crate::workflow::generate::{self, Amendment, Plan, Request};
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// A managed file, or its spec
    file: PathBuf,
    /// What should change
    #[arg(required = true)]
    request: Vec<String>,
    /// Amend the spec and rebuild now, in place of recording the request for the next build
    #[arg(long)]
    tactical: bool,
}

const TASK: &str = "Amend the spec so that it meets the request. Change as little as you can, and mend any sentence that the request \
    contradicts. A clear request needs no question.";

/// Change requests, by the file that holds them.
type Requests = Vec<(RepoPath, Vec<String>)>;

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let words = arguments.request.join(" ");
    let (subject, recorded, hindrance): (Subject, Requests, Option<String>) = script.once("subject", |context| {
        ensure!(!words.trim().is_empty(), "say what should change");
        let subject = Subject::existing(context, cwd, &arguments.file)?;
        let obstacle = arguments.tactical.then(|| readiness::obstacle(context)).flatten();
        if let Some(reason) = hindrance(context, &subject.spec, arguments.tactical)?.or(obstacle) {
            bail!(reason);
        }
        let recorded = recorded(context, &subject.spec, &subject.targets);
        hindrance(context, &subject.spec, true).map(|hindrance| (subject, recorded, hindrance))
    })?;
    if !arguments.tactical {
        script.land("record", |context| {
            let mut changeset =
                Changeset::committed(context, &format!("Record a change to {}", listed(&subject.targets)), "");
            record(&mut changeset, &subject, &words);
            changeset.into_landing(&subject.spec)
        })?;
        let sync = format!("/unslop:sync {} amends the spec and builds", shell_word(subject.spec.as_str()));
        let next = match hindrance {
            Some(reason) => format!("It waits, since {reason}. After that, {sync}."),
            None => format!("{sync}; --tactical would have done so at once."),
        };
        return Ok(format!("Recorded in {}. {} {next}", sidecar(&subject), subject.ripple()));
    }
    let Some(amendment) = amend(script, &subject, recorded, Some(&words))? else { return Ok(REJECTED.to_owned()) };
    generate::build(script, &[amendment])
}

/// Why the spec can take no change. `builds` adds what would keep an amendment from being built.
fn hindrance(context: &Context<'_>, spec: &RepoPath, builds: bool) -> Result<Option<String>> {
    let is_in_the_way = |file: &&Finding| match file.state {
        State::Modified | State::Unmanaged | State::Structural | State::Error => builds,
        state => state == State::Conflict,
    };
    Ok(context.survey()?.findings_of(spec).find(is_in_the_way).map(|Finding { path, state, reasons, fix, .. }| {
        format!("{path} is {state}: {}. Fix: {}", reasons.join("; "), fix.as_deref().unwrap_or_default())
    }))
}

fn sidecar(subject: &Subject) -> RepoPath {
    match &subject.targets[..] {
        [only] => only.with_suffix(names::CHANGES),
        _ => names::subject(&subject.spec).with_suffix(names::CHANGES),
    }
}

pub fn record(changeset: &mut Changeset<'_>, subject: &Subject, words: &str) {
    let path = sidecar(subject);
    let text = changes::with_request(read_text(changeset.project(), &path).as_deref(), words, &project::now());
    changeset.set(&path, Some(text));
}

fn recorded(context: &Context<'_>, spec: &RepoPath, targets: &[RepoPath]) -> Requests {
    let mut paths: Vec<RepoPath> =
        targets.iter().chain([&names::subject(spec)]).map(|path| path.with_suffix(names::CHANGES)).collect();
    paths.sort();
    paths.dedup();
    let read = |path: RepoPath| Some((path.clone(), changes::requests(&read_text(context.project, &path)?)));
    paths.into_iter().filter_map(read).filter(|(_, requests)| !requests.is_empty()).collect()
}

fn amend(
    script: &mut Script<'_>,
    subject: &Subject,
    requests: Requests,
    words: Option<&str>,
) -> Flow<Option<Amendment>> {
    let all: Vec<&str> = requests.iter().flat_map(|(_, requests)| requests).map(String::as_str).chain(words).collect();
    let commission = Commission {
        subject,
        start: subject.text(),
        task: TASK.to_owned(),
        request: Some(all.join("\n\n") + "\n"),
        code: &[],
        siblings: &[],
        purpose: Purpose::Amend,
        operation: if words.is_some() { "change-tactical" } else { "change-pending" },
        consequence: format!("It lands together with the rebuilt {}. {}", listed(&subject.targets), subject.ripple()),
    };
    Ok(commission.negotiate(script)?.map(|text| Amendment { requests, ..subject.amendment(&text) }))
}

/// The specs within a build's reach that have recorded changes.
pub fn awaiting(context: &Context<'_>, cwd: &Path, request: &Request) -> Result<Vec<usize>> {
    let survey = context.survey()?;
    if !survey.snapshot.listing.files.iter().any(|path| path.as_str().ends_with(names::CHANGES)) {
        return Ok(Vec::new());
    }
    let in_scope = generate::in_scope(context, cwd, request)?;
    let awaits = |spec: &Spec| spec.problems.is_empty() && !recorded(context, &spec.path, &spec.targets).is_empty();
    Ok((0..in_scope.len()).filter(|&index| in_scope[index] && awaits(&survey.catalog.specs[index])).collect())
}

/// A build that first writes the recorded changes into their specs.
pub fn apply_recorded(script: &mut Script<'_>, cwd: &Path, request: &Request) -> Flow<String> {
    let (subjects, mut notes): (Vec<(Subject, Requests)>, String) = script.once("subjects", |context| {
        readiness::obstacle(context).map_or(Ok(()), |reason| Err(anyhow::Error::msg(reason)))?;
        let (mut subjects, mut notes) = (Vec::new(), String::new());
        for index in awaiting(context, cwd, request)? {
            let subject = Subject::at(context, index)?;
            match hindrance(context, &subject.spec, true)? {
                Some(reason) => notes += &format!("\nThe change recorded for {} waits, since {reason}", subject.spec),
                None => subjects.push((subject.clone(), recorded(context, &subject.spec, &subject.targets))),
            }
        }
        Ok((subjects, notes))
    })?;
    let results = script
        .each("amend", &subjects, |script, (subject, requests)| amend(script, subject, requests.clone(), None))?;

    let mut amendments = Vec::new();
    let has_failed = results.iter().any(Result::is_err);
    for ((subject, _), result) in subjects.iter().zip(results) {
        match result {
            Ok(Some(amendment)) => amendments.push(amendment),
            Ok(None) => {
                notes += &format!(
                    "\nYou rejected the amendment of {}; its request stays in {}.",
                    subject.spec,
                    sidecar(subject)
                )
            }
            Err(reason) => notes += &format!("\n{} was not amended. {reason}", subject.spec),
        }
    }
    let built = script.nest("build", |context| Plan::make(context, cwd, request, &amendments));
    summary::failed_if(has_failed, summary::followed_by(built, &notes)?)
}
