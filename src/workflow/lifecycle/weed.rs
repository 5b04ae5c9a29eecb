//! `weed`: where code and spec differ, and which of the two is right.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::proposal::{self, Proposal};
use super::subject::{Code, Subject};
use super::{change, leftovers, soundness, vetting};
use crate::freshness::{Finding, State, stamping};
use crate::header::{self, Product, hash};
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::{counted, flat, listed, shell_word};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Context, FileKind, Order};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, loose};
use crate::workflow::generate::{self, Request};
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, specs or folders [default: the files that were edited by hand]
    paths: Vec<PathBuf>,
    /// Every managed file
    #[arg(long, conflicts_with = "paths")]
    all: bool,
}

const TASK: &str = "Compare the code with its spec, and report each difference that a caller could observe: something that the code does \
    and the spec does not say, or says otherwise. Names of locals, layout and algorithms do not count. For each, write the rule that would \
    make the spec true of the code. Copy no line of the code.";

#[derive(Serialize, Deserialize)]
struct Patient {
    subject: Subject,
    code: Vec<Code>,
    is_edited: bool,
    /// The hand edits as diffs, where git has the stamped version.
    edits: String,
    /// Why they cannot be kept, whatever they do.
    fault: Option<String>,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let notes: String = script.once("leftovers", leftovers::notes)?;
    summary::followed_by(examine(script, cwd, &arguments.paths, arguments.all), &notes)
}

pub fn examine(script: &mut Script<'_>, cwd: &Path, paths: &[PathBuf], takes_all: bool) -> Flow<String> {
    let patients: Vec<Patient> = script.slowly("files", |context| patients(context, cwd, paths, takes_all))?;
    if patients.is_empty() {
        let hint = if paths.is_empty() && !takes_all {
            "No file was edited by hand. --all compares every file with its spec."
        } else {
            "There is no generated code to compare."
        };
        return Ok(hint.to_owned());
    }
    let mut outrun_tests = Vec::new();
    let results = script.each("spec", &patients, |script, patient| patient.treat(script, &mut outrun_tests))?;
    let has_failed = results.iter().any(Result::is_err);
    let treated = summary::lines(patients.iter().map(|patient| listed(&patient.subject.targets)), results);
    let tested = (!outrun_tests.is_empty()).then(|| generate::write_tests(script, &Request::for_tests(&outrun_tests)));
    summary::failed_if(has_failed, summary::after(&treated, tested.unwrap_or(Ok(String::new())))?)
}

fn patients(context: &Context<'_>, cwd: &Path, paths: &[PathBuf], takes_all: bool) -> Result<Vec<Patient>> {
    let survey = context.survey()?;
    let (named, findings) = (survey.specs_named(cwd, paths)?, survey.findings_by_spec());
    let built = |index: usize| {
        findings[index].iter().filter(|file| file.kind == Product::Source && (file.generated.is_some() || file.edited))
    };
    let is_meant = |&index: &usize| {
        built(index).any(|file| named.as_ref().map_or(takes_all || file.edited, |named| named.contains(&index)))
    };
    let indices: Vec<usize> = (0..findings.len()).filter(is_meant).collect();
    let patient = |(&index, subject): (&usize, Subject)| {
        let (code, is_edited) = (subject.code(context)?, built(index).any(|file| file.edited));
        if let Some(file) = code.iter().find(|file| is_edited && header::has_merge_conflict(file.text.as_bytes())) {
            anyhow::bail!("{} holds a merge conflict; resolve it first", file.path);
        }
        for file in built(index) {
            let found = stamping::locate(context.project, &file.path, &survey.snapshot.read(file.path.as_str())?);
            found.iter().try_for_each(|found| stamping::require_sound_header(&file.path, found))?;
        }
        let edits = built(index)
            .filter(|file| file.edited)
            .filter_map(|file| stamping::diff_since_stamp(context.project, &file.path));
        Ok(Patient { subject, code, is_edited, edits: edits.collect(), fault: None })
    };
    let mut patients =
        indices.iter().zip(Subject::together(context, indices.clone())?).map(patient).collect::<Result<Vec<_>>>()?;
    let edited: Vec<&RepoPath> = patients.iter().filter(|one| one.is_edited).map(|one| &one.subject.spec).collect();
    let faults = soundness::faults(context, &edited)?;
    patients.iter_mut().filter(|one| one.is_edited).zip(faults).for_each(|(patient, fault)| patient.fault = fault);
    Ok(patients)
}

impl Patient {
    fn order(&self, context: &Context<'_>) -> Result<Order> {
        let mut inputs = vec![facts::spec_document(&self.subject.spec, &self.subject.text())];
        inputs.extend(self.code.iter().map(Code::document));
        let about = "What a person changed by hand. Report every effect of it, so that no rebuild can lose it.";
        inputs.extend(
            (!self.edits.is_empty()).then(|| loose(FileKind::Changes, "edit.diff", about, Some(self.edits.clone()))),
        );
        let format = format!(
            "A YAML list. Each entry has `kind` (`spec-behind` if the code looks intended, `code-drifted` if it looks like a mistake), {}",
            proposal::FORMAT
        );
        let order = Order::new(Role::Archaeologist, &context.config.models.archaeologist, TASK.to_owned());
        Ok(order.about(
            listed(&self.subject.targets),
            inputs,
            vec![loose(FileKind::Report, "findings.yaml", format, None)],
        ))
    }

    /// Adds its spec to `outrun_tests` if the tests have to catch up with it.
    fn treat(&self, script: &mut Script<'_>, outrun_tests: &mut Vec<RepoPath>) -> Flow<String> {
        if let Some(fault) = &self.fault {
            return Err(Halt::Failed(fault.clone()));
        }
        let (path, spec) = (&self.subject.spec, self.subject.text());
        let findings: Vec<Proposal> = script.agent(
            "findings",
            |context| self.order(context),
            |_, ticket| {
                Ok(ticket.list(FileKind::Report, "findings").and_then(|found: Vec<Proposal>| {
                    Proposal::check_all(&found, &spec)?;
                    let rules: String = found.iter().map(|finding| format!("{}\n", finding.rule)).collect();
                    vetting::copied_code(&rules, &self.code).map_or(Ok(found), Err)
                }))
            },
        )?;

        let (mut text, mut mistakes, mut skipped) = (spec.clone(), Vec::new(), 0);
        for (number, finding) in findings.iter().enumerate() {
            let question =
                format!("{path} and its code differ, {} of {}: {}", number + 1, findings.len(), finding.shown(&text));
            let mut options = [
                ("fold", "The code is right; put this in the spec"),
                ("rebuild", "The spec is right; mend the code"),
                ("skip", "Decide later"),
            ];
            options.swap(0, usize::from(finding.kind == "code-drifted"));
            let answer = script.ask(&format!("finding {number}"), |_| {
                Ok(Checkpoint::new(0, path.as_str(), question, &options, text.as_bytes()))
            })?;
            match answer.option.as_str() {
                "fold" => text = finding.apply(&text).map_err(Halt::Failed)?,
                "rebuild" => mistakes.push(flat(&finding.rule)),
                _ => skipped += 1,
            }
        }
        let is_folded = text != spec;
        let keeps_edit = self.is_edited && (is_folded || (findings.is_empty() && self.keeps_harmless_edit(script)?));
        let file = shell_word(self.subject.targets[0].as_str());
        if self.is_edited && !keeps_edit {
            return Ok(format!("left as it is. `/unslop:sync {file} --force` replaces the hand edit."));
        }
        if !is_folded && !keeps_edit && mistakes.is_empty() {
            return Ok(if skipped == 0 {
                "it does what its spec says.".to_owned()
            } else {
                format!("{} left open.", counted(skipped, "difference"))
            });
        }

        let mut parts =
            script.land("fold", |context| self.folded(context, &text, is_folded || keeps_edit, &mistakes))?;
        let folded = findings.len() - mistakes.len() - skipped;
        parts.extend(
            (folded > 0)
                .then(|| format!("{} put into the spec. {}", counted(folded, "difference"), self.subject.ripple())),
        );
        parts.extend(keeps_edit.then(|| "The hand edit is stamped and committed.".to_owned()));
        parts
            .extend((skipped > 0).then(|| {
                format!("{} left out of the spec, which a rebuild may drop.", counted(skipped, "difference"))
            }));
        parts.extend(
            (!mistakes.is_empty()).then(|| format!("A change is recorded; /unslop:sync {file} mends the code.")),
        );
        outrun_tests.extend((mistakes.is_empty() && is_folded).then(|| path.clone()));
        Ok(parts.join(" "))
    }

    fn keeps_harmless_edit(&self, script: &mut Script<'_>) -> Flow<bool> {
        script.once("same behaviour", |context| soundness::require_same_behaviour(context, &self.subject.spec))?;
        let files = listed(&self.subject.targets);
        let question = format!(
            "The hand edit of {files} changes no behaviour that was found. Keep it?\n{}",
            crate::project::text::head(&self.edits, 60)
        );
        let options = [("keep", "Keep it, until a full rebuild"), ("skip", "Decide later")];
        Ok(script.ask("keep", |_| Ok(Checkpoint::new(0, &files, question, &options, self.edits.as_bytes())))?.option
            == "keep")
    }

    fn folded(
        &self,
        context: &Context<'_>,
        text: &str,
        accepts_code: bool,
        mistakes: &[String],
    ) -> Result<Option<crate::run::landing::Landing>> {
        let (subject, survey) = (&self.subject, context.survey()?);
        let mut changeset = Changeset::committed(context, &format!("Weed {}", listed(&subject.targets)), "");
        let text = if text == subject.text() { text.to_owned() } else { subject.with_accepted(text, "weed")? };
        subject.write(&mut changeset, &text)?;
        // Code that is merely behind its spec must stay stale.
        let is_accepted = |file: &&Finding| accepts_code && (file.edited || file.state == State::Fresh);
        for Code { path, hash: examined, .. } in &self.code {
            let saved = changeset.read(path)?;
            ensure!(
                hash::exact(saved.as_bytes()) == *examined,
                "{path} was changed while the run was going, and was left as it is."
            );
            if let Some(file) = survey.finding(path).filter(is_accepted) {
                changeset.restamp(file, path, &saved, |header| header.spec_hash = Some(hash::of(text.as_bytes())))?;
            }
        }
        if !mistakes.is_empty() {
            let request = format!(
                "The code now does the following, and must not. Make the spec rule it out plainly.\n{}",
                mistakes.join("\n")
            );
            change::record(&mut changeset, subject, &request);
        }
        changeset.into_landing(&subject.spec)
    }
}
