//! `takeover`: code that people wrote gets a spec, and is rebuilt from that alone.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::interview::Commission;
use super::subject::{Code, MAX_SUBJECTS, Subject};
use super::{distill, intake, weed};
use crate::project::config::Preflight;
use crate::project::text::listed;
use crate::project::{CONFIG_FILE, RepoPath};
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Context, readiness};
use crate::spec::edit::{Editor, edited};
use crate::spec::{Approval, graph};
use crate::syntax::Symbols;
use crate::workflow::generate::{self, Amendment};
use crate::workflow::{summary, verify};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders or globs
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Stop once the specs are approved
    #[arg(long)]
    spec_only: bool,
    /// Do not test the tests with mutants
    #[arg(long, conflicts_with = "full_adversarial")]
    skip_adversarial: bool,
    /// Demand a kill rate of 80% even where people's tests exist
    #[arg(long)]
    full_adversarial: bool,
}

#[derive(Serialize, Deserialize)]
struct Candidate {
    subject: Subject,
    code: Vec<Code>,
    /// Why it would be better split first.
    too_large: Option<String>,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let candidates: Vec<Candidate> = script.once("files", |context| candidates(context, cwd, arguments))?;
    if !is_plan_accepted(script, &candidates)? {
        return Ok("Nothing was changed.".to_owned());
    }
    let siblings: Vec<RepoPath> =
        candidates.iter().filter(|one| one.subject.found.is_none()).map(|one| one.subject.spec.clone()).collect();
    let results = script
        .each("file", &candidates, |script, candidate| candidate.specify(script, &siblings, arguments.spec_only))?;

    let (mut approved, mut notes, has_failed) = (Vec::new(), String::new(), results.iter().any(Result::is_err));
    for (candidate, result) in candidates.iter().zip(results) {
        let files = listed(&candidate.subject.targets);
        match result {
            Ok(Some(text)) => approved.push((candidate, text)),
            Ok(None) => notes += &format!("\nYou rejected the spec of {files}, which is unchanged."),
            Err(reason) => notes += &format!("\n{files} is unchanged. {reason}"),
        }
    }
    drop_unmet_dependencies(&mut approved, &siblings)?;
    let result = match approved.is_empty() {
        true => Ok("Nothing was changed.".to_owned()),
        false if arguments.spec_only => {
            let saved = script
                .each("spec", &approved, |script, (candidate, text)| candidate.subject.save(script, text, "Specify"))?;
            summary::of_each(approved.iter().map(|(candidate, _)| listed(&candidate.subject.targets)), saved)
        }
        false => rebuild(script, &approved, arguments),
    };
    summary::failed_if(has_failed, summary::followed_by(result, &notes)?)
}

fn candidates(context: &Context<'_>, cwd: &Path, arguments: &Arguments) -> Result<Vec<Candidate>> {
    if let Some(reason) = readiness::obstacle(context).filter(|_| !arguments.spec_only) {
        bail!(reason);
    }
    let mut candidates: Vec<Candidate> = Vec::new();
    for typed in &arguments.paths {
        for path in intake::files_at(context, cwd, typed)? {
            let subject = Subject::for_path(context, &path)?;
            if candidates.iter().all(|known| known.subject.spec != subject.spec) {
                ensure!(
                    candidates.len() < MAX_SUBJECTS,
                    "that is more than {MAX_SUBJECTS} files; take a folder at a time"
                );
                let code = distill::originals(context, &subject)?;
                let sizes =
                    code.iter().map(|file| too_large(file, &context.config.preflight)).collect::<Result<Vec<_>>>()?;
                candidates.push(Candidate { subject, code, too_large: sizes.into_iter().flatten().next() });
            }
        }
    }
    Ok(candidates)
}

fn too_large(Code { path, text, .. }: &Code, limits: &Preflight) -> Result<Option<String>> {
    let symbols = Symbols::of(path.extension(), text)
        .map_or(0, |symbols| symbols.names().filter(|name| !name.contains('.')).count());
    let measures = [
        (text.lines().count(), "lines", limits.suggest_split_lines, limits.require_split_lines),
        (symbols, "symbols", limits.suggest_split_symbols, limits.require_split_symbols),
        (text.len() / 4, "tokens", limits.suggest_split_tokens, limits.require_split_tokens),
    ];
    for (size, unit, _, limit) in measures {
        ensure!(
            size <= limit as usize,
            "{path} has {size} {unit}. Split it first, or raise `preflight.require_split_{unit}` ({limit}) in {CONFIG_FILE}."
        );
    }
    Ok(measures
        .into_iter()
        .find(|&(size, _, limit, _)| size > limit as usize)
        .map(|(size, unit, ..)| format!("{path} has {size} {unit}")))
}

/// Asks before agents are paid for several files, or for one that is large.
fn is_plan_accepted(script: &mut Script<'_>, candidates: &[Candidate]) -> Flow<bool> {
    let warnings: String = candidates
        .iter()
        .filter_map(|one| Some(format!("\n{}, and would be safer split first.", one.too_large.as_ref()?)))
        .collect();
    if candidates.len() == 1 && warnings.is_empty() {
        return Ok(true);
    }
    let files: Vec<String> = candidates.iter().flat_map(|one| &one.subject.targets).map(ToString::to_string).collect();
    let question = format!(
        "Take over these files? You approve each spec before anything changes.\n{}{warnings}",
        files.join("\n")
    );
    let options = [("continue", "Go on"), ("cancel", "Change nothing")];
    Ok(script.ask("plan", |_| Ok(Checkpoint::new(0, "the takeover", question, &options, b"")))?.option == "continue")
}

impl Candidate {
    /// The approved spec, normalised.
    fn specify(&self, script: &mut Script<'_>, siblings: &[RepoPath], is_spec_only: bool) -> Flow<Option<String>> {
        let Self { subject, code, .. } = self;
        let start = match &subject.found {
            Some(_) => subject.text(),
            None => distill::draft(script, subject, code, siblings, None)?,
        };
        let editor = Editor::open(subject.spec.as_str(), start.as_bytes())?;
        let files = listed(&subject.targets);
        if Approval::of(&editor.fields()?, editor.body()?) == Approval::Holds {
            let question =
                format!("{} is approved. Archive {files}, and rebuild it from that spec alone?", subject.spec);
            let options = [("approve", "Rebuild it"), ("reject", "Change nothing")];
            let is_wanted = is_spec_only
                || script
                    .ask("rebuild", |_| Ok(Checkpoint::new(0, &files, question, &options, start.as_bytes())))?
                    .option
                    == "approve";
            return Ok(is_wanted.then_some(start));
        }
        let consequence = if is_spec_only {
            "Only the spec is written.".to_owned()
        } else {
            format!("{files} is then archived, and rebuilt from the spec alone.")
        };
        Commission { consequence, siblings, ..distill::review_of(subject, start, code) }.negotiate(script)
    }
}

/// Files may import each other, and a spec may have been rejected. Neither must block the build: until a
/// file is replaced its original is there, so any order will do.
fn drop_unmet_dependencies(approved: &mut [(&Candidate, String)], siblings: &[RepoPath]) -> Result<()> {
    let paths: Vec<&str> = approved.iter().map(|(candidate, _)| candidate.subject.spec.as_str()).collect();
    let mut edges: Vec<Vec<usize>> = vec![Vec::new(); paths.len()];
    for (index, (_, text)) in approved.iter_mut().enumerate() {
        *text = edited(paths[index], text, |editor| {
            let written = editor.fields()?.depends_on;
            let mut kept = written.clone();
            kept.retain(|name| match paths.iter().position(|path| path == name) {
                Some(other) if graph::reach(edges.len(), [other], |from| edges[from].iter().copied())[index] => false,
                Some(other) => {
                    edges[index].push(other);
                    true
                }
                None => siblings.iter().all(|sibling| sibling.as_str() != name),
            });
            if kept == written { Ok(()) } else { editor.set_paths("depends-on", &kept) }
        })?;
    }
    Ok(())
}

fn rebuild(script: &mut Script<'_>, approved: &[(&Candidate, String)], arguments: &Arguments) -> Flow<String> {
    let amendment = |(candidate, text): &(&Candidate, String)| Amendment {
        originals: candidate.code.iter().map(|file| (file.path.clone(), file.hash.clone())).collect(),
        ..candidate.subject.amendment(text)
    };
    let built = generate::build(script, &approved.iter().map(amendment).collect::<Vec<_>>())?;
    let specs: Vec<PathBuf> = approved.iter().map(|(candidate, _)| candidate.subject.spec.as_str().into()).collect();

    let is_on: bool = script.once("adversarial", |context| Ok(context.config.adversarial))?;
    let built = match arguments.full_adversarial || (is_on && !arguments.skip_adversarial) {
        true => summary::after(
            &built,
            verify::after_takeover(&mut script.within("verify"), &specs, arguments.full_adversarial),
        )?,
        false => built,
    };
    summary::after(&built, weed::examine(&mut script.within("weed"), Path::new(""), &specs, false))
}
