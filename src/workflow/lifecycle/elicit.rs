//! `elicit` and `spec`: an interview that ends in an approved spec.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::approval::REJECTED;
use super::distill;
use super::interview::{Commission, Purpose};
use super::subject::Subject;
use crate::freshness::verification::{Record, Violation};
use crate::project::text::{flat, printable, shell_word};
use crate::run::Checkpoint;
use crate::run::script::{Flow, Script};
use crate::spec::Approval;
use crate::spec::edit::{Editor, edited};
use crate::spec::front::Override;

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or the file that it is for
    path: PathBuf,
    /// What you want, in your own words
    request: Vec<String>,
    /// Refuse if the spec exists
    #[arg(long)]
    create: bool,
    /// Do not ask about violations of the principles
    #[arg(long)]
    force_constitutional: bool,
}

/// Shows a spec that exists, and otherwise drafts one: from the code if there is any.
pub fn spec(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let (subject, code) = script.once("code", |context| {
        let subject = Subject::typed(context, cwd, &arguments.path)?;
        subject.code(context).map(|code| (subject, code))
    })?;
    if subject.found.is_some() && arguments.request.is_empty() {
        let path = shell_word(subject.spec.as_str());
        return Ok(format!("{}\n\n{}\n/unslop:elicit {path} amends it.", subject.spec, printable(&subject.text())));
    }
    if subject.found.is_some() || code.is_empty() {
        return play(script, cwd, arguments);
    }
    let start = distill::draft(script, &subject, &code, &[], None)?;
    let consequence = "Only the spec is written.".to_owned();
    let request = Some(arguments.request.join(" ")).filter(|words| !words.is_empty());
    let commission = Commission { request, consequence, ..distill::review_of(&subject, start, &[]) };
    let Some(text) = commission.negotiate(script)? else { return Ok(REJECTED.to_owned()) };
    let saved = subject.save(script, &text, "Specify")?;
    Ok(format!("{saved} /unslop:takeover {} rebuilds the code from it.", shell_word(code[0].path.as_str())))
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let (subject, violations) = script.once("subject", |context| {
        let subject = Subject::typed(context, cwd, &arguments.path)?;
        ensure!(
            !arguments.create || subject.found.is_none(),
            "{} exists; leave out --create to amend it",
            subject.spec
        );
        let records =
            subject.targets.iter().filter_map(|target| Record::current(&context.survey().ok()?.snapshot, target));
        let violations: Vec<Violation> = records.flat_map(|record| record.constitutional_violations).collect();
        Ok((subject, violations))
    })?;
    let editor = Editor::open(subject.spec.as_str(), subject.text().as_bytes())?;
    let (fields, path) = (editor.fields()?, &subject.spec);

    let mut start = subject.text();
    let mut wishes = Vec::from_iter(Some(arguments.request.join(" ")).filter(|words| !words.trim().is_empty()));
    let is_overridden =
        |found: &&Violation| fields.constitutional_overrides.iter().any(|known| known.principle == found.principle);
    for (number, violation) in
        violations.iter().filter(|found| !arguments.force_constitutional && !is_overridden(found)).enumerate()
    {
        match settle(&mut script.within(number), &subject, violation)? {
            Some(entry) => {
                start = edited(path.as_str(), &start, |editor| editor.push("constitutional-overrides", &entry))?
            }
            None => wishes.push(format!("The spec must require what this principle asks: {}", violation.principle)),
        }
    }

    let is_locked = Approval::of(&fields, editor.body()?) == Approval::Holds
        && fields.open_review().is_none()
        && fields.uncertain.is_empty();
    if wishes.is_empty() && violations.is_empty() && (subject.found.is_none() || is_locked) {
        let question = if is_locked {
            format!("{path} is approved. To reopen it, say what should change.")
        } else {
            format!("What should the code of {path} do?")
        };
        let options = [("describe", "I will say it in my own words"), ("cancel", "Change nothing")];
        let answer = script.ask("wish", |_| {
            Ok(Checkpoint::new(0, path.as_str(), question, &options, start.as_bytes()).with_free_text("describe"))
        })?;
        let Some(words) = answer.text.filter(|_| answer.option == "describe") else {
            return Ok("Nothing was changed.".to_owned());
        };
        wishes.push(words);
    }

    let (operation, task) = match &subject.found {
        None => (
            "elicit-create",
            "Write a new spec from the request. Find out what is really wanted: the callers, the limits, the errors, and what is left out.",
        ),
        Some(_) if !fields.distilled_from.is_empty() && fields.spec_changelog.is_empty() => {
            ("elicit-distill-review", distill::REVIEW_TASK)
        }
        Some(_) => (
            "elicit-amend",
            "Go through the spec with the user. Apply the request if there is one. Ask about each entry of `uncertain` that matters, and \
             then remove that field. If it has `needs-review`, a dependency's spec has changed: make sure that the two still agree.",
        ),
    };
    let commission = Commission {
        subject: &subject,
        start,
        task: task.to_owned(),
        request: (!wishes.is_empty()).then(|| wishes.join("\n\n")),
        code: &[],
        siblings: &[],
        purpose: Purpose::Review,
        operation,
        consequence: format!("No code is built yet. {}", subject.ripple()),
    };
    let Some(text) = commission.negotiate(script)? else { return Ok(REJECTED.to_owned()) };
    let saved = subject.save(script, &text, if subject.found.is_some() { "Amend" } else { "Specify" })?;
    Ok(format!("{saved} /unslop:generate builds what is out of date."))
}

/// The override that the person gives a reason for, or `None` if the principle is to hold.
fn settle(script: &mut Script<'_>, subject: &Subject, violation: &Violation) -> Flow<Option<Override>> {
    let question = format!(
        "The code of {} breaks a principle: {}\n{}",
        subject.spec,
        flat(&violation.principle),
        flat(&violation.violation)
    );
    let options =
        [("fix", "Make the spec require the principle"), ("override", "Allow it here; I will give the reason")];
    let answer = script.ask("violation", |_| {
        Ok(Checkpoint::new(0, subject.spec.as_str(), question, &options, b"").with_free_text("override"))
    })?;
    script.once("override", |_| {
        let entry = Override {
            principle: violation.principle.clone(),
            rationale: answer.text,
            timestamp: Some(crate::project::now()),
        };
        Ok((answer.option == "override").then_some(entry))
    })
}
