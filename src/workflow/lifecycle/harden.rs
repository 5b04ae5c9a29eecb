//! `harden`: rules that a spec lacks, each for the person to take or leave.

use std::path::{Path, PathBuf};

use super::promote;
use super::proposal::{self, Proposal};
use super::subject::Subject;
use crate::policy::Role;
use crate::project::text::counted;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Context, FileKind, Order};
use crate::workflow::facts::{self, loose};
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Specs, their files, or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Afterwards, describe the code in a lasting concrete spec
    #[arg(long)]
    promote: bool,
}

const TASK: &str = "Find where two careful people could build different things from this spec, and a caller would feel the difference: \
    limits, empty and wrong input, errors, ordering, repeated calls. Propose at most six rules that close the worst gaps. Add no feature.";

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let subjects: Vec<Subject> = script.once("subjects", |context| Subject::all(context, cwd, &arguments.paths))?;
    let results = script.each("spec", &subjects, |script, subject| {
        let hardened = harden(script, subject)?;
        if !arguments.promote {
            return Ok(hardened);
        }
        Ok(format!(
            "{hardened} {}",
            promote::describe(&mut script.within("promote"), Path::new(""), Path::new(subject.spec.as_str()))?
        ))
    })?;
    summary::of_each(subjects.iter().map(|subject| &subject.spec), results)
}

fn harden(script: &mut Script<'_>, subject: &Subject) -> Flow<String> {
    let (path, spec) = (&subject.spec, subject.text());
    let order = |context: &Context<'_>| {
        let mut inputs = vec![facts::spec_document(path, &spec)];
        inputs.extend(facts::dependencies(context.survey()?, path));
        inputs.extend(facts::guidance(context.project, &subject.targets));
        let outputs = vec![loose(
            FileKind::Report,
            "rules.yaml",
            format!("A YAML list. Each entry has {}", proposal::FORMAT),
            None,
        )];
        Ok(Order::new(Role::Architect, &context.config.models.architect, TASK.to_owned()).about(path, inputs, outputs))
    };
    let proposals: Vec<Proposal> = script.agent("rules", order, |_, ticket| {
        Ok(ticket
            .list(FileKind::Report, "rules")
            .and_then(|found: Vec<Proposal>| Proposal::check_all(&found, &spec).map(|_| found)))
    })?;

    let (mut text, mut taken) = (spec.clone(), 0);
    for (number, proposal) in proposals.iter().enumerate() {
        let question = format!("Add to {path}, {} of {}: {}", number + 1, proposals.len(), proposal.shown(&text));
        let options = [("accept", "Add it"), ("skip", "Leave it out")];
        if script
            .ask(&format!("rule {number}"), |_| {
                Ok(Checkpoint::new(0, path.as_str(), question, &options, text.as_bytes()))
            })?
            .option
            == "accept"
        {
            (text, taken) = (proposal.apply(&text).map_err(Halt::Failed)?, taken + 1);
        }
    }
    if taken == 0 {
        return Ok(format!("{} proposed, and nothing was changed.", counted(proposals.len(), "rule")));
    }
    let text: String = script.once("ratify", |_| subject.with_accepted(&text, "harden"))?;
    Ok(format!(
        "{} added. {} /unslop:generate brings the code in line.",
        counted(taken, "rule"),
        subject.save(script, &text, "Harden")?
    ))
}
