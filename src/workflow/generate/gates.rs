//! What must hold, or be answered, before an agent works on a spec.

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::freshness::{Finding, State, Survey, stamping};
use crate::header::{Product, hash};
use crate::project::git::Git;
use crate::project::text::{self, listed};
use crate::project::{self, Project, files};
use crate::run::Checkpoint;
use crate::spec::edit::Editor;
use crate::spec::front::Parts;
use crate::spec::{Approval, Spec};

/// How much of a diff a question shows.
const SHOWN_DIFF_LINES: usize = 60;

pub enum Standing {
    /// No flag and no answer lets a build go ahead.
    Blocked(String),
    Unmanaged(String),
    OutOfDate,
    Current,
}

impl Standing {
    pub fn of(survey: &Survey, spec: &Spec, findings: &[&Finding], takes_over: bool) -> Self {
        let having = |states: &[State]| findings.iter().find(|finding| states.contains(&finding.state));
        if let Some(finding) = having(&[State::Error]) {
            return Self::Blocked(finding.reasons.join("; "));
        }
        if let Some(finding) = having(&[State::Conflict, State::Structural]) {
            let Finding { path, state, reasons, fix, .. } = finding;
            return Self::Blocked(format!(
                "{path} is {state}: {}. Fix: {}",
                reasons.join("; "),
                fix.as_deref().unwrap_or_default()
            ));
        }
        if let Some(Finding { path, fix, .. }) = having(&[State::Unmanaged]).filter(|_| !takes_over) {
            return Self::Unmanaged(format!(
                "Left alone: {path} is unmanaged. Fix: {}",
                fix.as_deref().unwrap_or_default()
            ));
        }
        if let Some(missing) = survey.catalog.providers(spec).keys().find(|provider| !survey.snapshot.has(provider)) {
            return Self::Blocked(format!("the concrete spec {missing} is missing; restore it, or stop naming it"));
        }
        if findings.iter().all(|finding| finding.state == State::Fresh) { Self::Current } else { Self::OutOfDate }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gate {
    HandEdit,
    Approval,
    Review,
}

/// The option that leaves a spec out of the run, at any gate.
pub const SKIP: &str = "skip";

/// The questions that the spec and its files raise as they now stand.
pub fn questions(
    project: &Project,
    job: usize,
    subject: &str,
    spec: &Spec,
    findings: &[&Finding],
    force: bool,
) -> Result<Vec<(Gate, Checkpoint)>> {
    let mut questions = Vec::new();
    let skip = (SKIP, "Leave it out of this run");
    for finding in findings.iter().filter(|finding| finding.edited && !force) {
        let what = if finding.kind == Product::Tests { "generated tests" } else { "a generated file" };
        let diff = stamping::diff_since_stamp(project, &finding.path)
            .map(|diff| text::head(&diff, SHOWN_DIFF_LINES))
            .unwrap_or_default();
        let question = format!(
            "{} is {what} with a hand edit. Replace it with a new build? The edited text is kept in git or the archive.\n{diff}",
            finding.path
        );
        let options = [("overwrite", "Replace the hand edit"), skip];
        let evidence = files::read(&project.path(&finding.path))?;
        questions
            .push((Gate::HandEdit, Checkpoint::new(job, subject, question.trim_end().to_owned(), &options, &evidence)));
    }
    if spec.approval.needs_person() {
        let state =
            if spec.approval == Approval::Void { "has changed since it was approved" } else { "is not approved" };
        let question = format!(
            "{} {state}. Approve it as it now stands?\n{}",
            spec.path,
            text::head(&change_since_approval(project, spec)?, SHOWN_DIFF_LINES)
        );
        let options = [("approve", "Approve and build"), skip];
        questions.push((Gate::Approval, Checkpoint::new(job, subject, question, &options, spec.hash.as_bytes())));
    }
    if let Some(upstream) = spec.fields.open_review() {
        let question = format!(
            "{} needs review: the intent of a dependency changed ({upstream}). It depends on {}. Build it as it is?",
            spec.path,
            listed(&spec.fields.depends_on)
        );
        let options = [("acknowledge", "Acknowledge and build"), skip];
        questions.push((Gate::Review, Checkpoint::new(job, subject, question, &options, spec.hash.as_bytes())));
    }
    Ok(questions)
}

/// The diff from the last approved version in git, or the whole text if there is none.
fn change_since_approval(project: &Project, spec: &Spec) -> Result<String> {
    let was_approved = |bytes: &[u8]| {
        let approval = |text: String| {
            let parts = Parts::split("", &text).ok()?;
            Some(Approval::of(&parts.fields("").ok()?, parts.body))
        };
        hash::of(bytes) != spec.hash && text::decode("", bytes).ok().and_then(approval) == Some(Approval::Holds)
    };
    let old = Git(project.root()).earlier_text(&spec.path, was_approved).unwrap_or_default();
    let new = files::read(&project.path(&spec.path))?;
    Ok(text::diff("approved", &text::normalise(&old).to_str_lossy(), "now", &text::normalise(&new).to_str_lossy()))
}

/// The spec's text with the person's answers at these gates recorded in it.
pub fn amended(spec: &Spec, saved: &str, passed: &[Gate]) -> Result<String> {
    if passed.iter().all(|gate| *gate == Gate::HandEdit) {
        return Ok(saved.to_owned());
    }
    let mut editor = Editor::open(spec.path.as_str(), saved.as_bytes())?;
    if passed.contains(&Gate::Approval) {
        editor.ratify("approve", &project::now())?;
    }
    if let Some(upstream) = spec.fields.open_review().filter(|_| passed.contains(&Gate::Review)) {
        editor.remove("needs-review")?;
        editor.set("review-acknowledged", &serde_json::to_string(upstream)?)?;
    }
    editor.finish()
}
