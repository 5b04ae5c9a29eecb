//! `change`: a request in a person's words becomes an amended spec, and then code.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::approval::REJECTED;
use super::interview::{Commission, Purpose};
use super::subject::Subject;
use crate::freshness::State;
use crate::project::text::{listed, shell_word};
use crate::project::{self, RepoPath};
use crate::run::Context;
use crate::run::script::{Flow, Script};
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
    let (subject, recorded) = script.once("subject", |context| {
        ensure!(!words.trim().is_empty(), "say what should change");
        let subject = Subject::existing(context, cwd, &arguments.file)?;
        require_changeable(context, &subject, arguments.tactical)?;
        let recorded = recorded(context, &subject.spec, &subject.targets);
        Ok((subject, recorded))
    })?;
    if !arguments.tactical {
        script.land("record", |context| {
            let mut changeset =
                Changeset::committed(context, &format!("Record a change to {}", listed(&subject.targets)), "");
            record(&mut changeset, &subject, &words);
            changeset.into_landing(&subject.spec)
        })?;
        return Ok(format!(
            "Recorded in {}. {} /unslop:sync {} amends the spec and builds; --tactical would have done so at once.",
            sidecar(&subject),
            subject.ripple(),
            shell_word(subject.spec.as_str())
        ));
    }
    let Some(amendment) = amend(script, &subject, recorded, Some(&words))? else { return Ok(REJECTED.to_owned()) };
    generate::build(script, &[amendment], &[])
}

fn require_changeable(context: &Context<'_>, subject: &Subject, builds: bool) -> Result<()> {
    for finding in context.survey()?.findings_of(&subject.spec) {
        let (path, state) = (&finding.path, finding.state);
        let is_in_the_way =
            builds && matches!(state, State::Modified | State::Unmanaged | State::Structural | State::Error);
        if state == State::Conflict || is_in_the_way {
            bail!(
                "{path} is {state}: {}. Fix: {}",
                finding.reasons.join("; "),
                finding.fix.as_deref().unwrap_or_default()
            );
        }
    }
    generate::obstacle(context).filter(|_| builds).map_or(Ok(()), |reason| bail!(reason))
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
    let subjects: Vec<(Subject, Requests)> = script.once("subjects", |context| {
        generate::obstacle(context).map_or(Ok(()), |reason| Err(anyhow::Error::msg(reason)))?;
        let subjects = awaiting(context, cwd, request)?.into_iter().map(|index| Subject::at(context, index));
        let mut subjects = subjects.collect::<Result<Vec<_>>>()?;
        // The build says why these are blocked.
        subjects.retain(|subject| require_changeable(context, subject, false).is_ok());
        Ok(subjects
            .into_iter()
            .map(|subject| (subject.clone(), recorded(context, &subject.spec, &subject.targets)))
            .collect())
    })?;
    let results = script
        .each("amend", &subjects, |script, (subject, requests)| amend(script, subject, requests.clone(), None))?;

    let (mut amendments, mut notes) = (Vec::new(), String::new());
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
