//! `crystallize`: a pattern that recurs in several specs becomes a project skill.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::subject::Subject;
use crate::policy::Role;
use crate::project::text::{counted, flat, head, listed};
use crate::project::{RepoPath, SKILLS_DIR, files};
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Context, FileKind, Order};
use crate::spec::edit::edited;
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, loose};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the specs below these folders [default: all]
    folders: Vec<PathBuf>,
    /// How many specs must share a pattern [default: `crystallize_threshold`]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    threshold: Option<u32>,
}

const FORMAT: &str = "A YAML list. Each entry has `name` (lower-case words joined by `-`), `description` (one sentence), `specs` (the paths \
    of all specs that show it), `guidance` (Markdown that tells a builder how to follow it), and optionally `applies-to` (a list of quoted \
    globs for the code that it concerns). Write `[]` if there is none.";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Pattern {
    name: String,
    description: String,
    specs: BTreeSet<String>,
    guidance: String,
    #[serde(default, alias = "applies_to")]
    applies_to: Vec<String>,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let (subjects, threshold): (Vec<Subject>, usize) = script.once("subjects", |context| {
        let threshold = arguments.threshold.unwrap_or(context.config.crystallize_threshold);
        Ok((Subject::all(context, cwd, &arguments.folders)?, threshold as usize))
    })?;
    if subjects.len() < threshold {
        return Ok(format!("A pattern needs {threshold} specs, and there are {}.", subjects.len()));
    }
    let order = |context: &Context<'_>| {
        let existing = files::names_in(&context.project.path(SKILLS_DIR));
        let known = if existing.is_empty() {
            String::new()
        } else {
            format!(" These skills exist already: {}.", flat(&existing.join(", ")))
        };
        let task = format!(
            "Find the conventions that at least {threshold} of these specs share and that new code should follow too, such as a way of \
             reporting errors or validating input. Leave out what any good programmer does anyway.{known}"
        );
        let inputs = subjects.iter().map(|subject| facts::spec_document(&subject.spec, &subject.text())).collect();
        let outputs = vec![loose(FileKind::Report, "patterns.yaml", FORMAT, None)];
        Ok(Order::new(Role::Archaeologist, &context.config.models.archaeologist, task).about(
            "the specs",
            inputs,
            outputs,
        ))
    };
    let patterns: Vec<Pattern> = script.agent("patterns", order, |context, ticket| {
        Ok(ticket.list(FileKind::Report, "patterns").and_then(|mut found: Vec<Pattern>| {
            found.iter().try_for_each(|pattern| pattern.check(&subjects))?;
            let mut names = BTreeSet::from_iter(files::names_in(&context.project.path(SKILLS_DIR)));
            found.retain(|pattern| pattern.specs.len() >= threshold && names.insert(pattern.name.clone()));
            Ok(found)
        }))
    })?;

    let mut written = Vec::new();
    for pattern in &patterns {
        let script = &mut script.within(&pattern.name);
        let (path, text) = (RepoPath::new(&format!("{SKILLS_DIR}/{}/SKILL.md", pattern.name))?, pattern.skill()?);
        let question =
            format!("Keep {path}, from a pattern in {}?\n\n{}", counted(pattern.specs.len(), "spec"), head(&text, 200));
        let options = [("approve", "Keep it"), ("skip", "Leave it out")];
        if script.ask("skill", |_| Ok(Checkpoint::new(0, path.as_str(), question, &options, text.as_bytes())))?.option
            == "approve"
        {
            script.land("write", |context| {
                let mut changeset = Changeset::uncommitted(context);
                changeset.replace(&path, Some(text), None);
                changeset.into_landing(&path)
            })?;
            written.push(path);
        }
    }
    let result = if written.is_empty() {
        "Nothing was written.".to_owned()
    } else {
        format!("Written, and not committed: {}.", listed(written))
    };
    Ok(format!("{} found in at least {threshold} specs. {result}", counted(patterns.len(), "new pattern")))
}

impl Pattern {
    fn check(&self, subjects: &[Subject]) -> Result<(), String> {
        let name = &self.name;
        if !(1..=64).contains(&name.len())
            || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        {
            return Err(format!("`{name}` is not a name of lower-case words joined by `-`."));
        }
        if let Some(unknown) =
            self.specs.iter().find(|path| subjects.iter().all(|subject| subject.spec.as_str() != *path))
        {
            return Err(format!("`{unknown}`, under {name}, is not the project path of one of your specs."));
        }
        self.applies_to
            .iter()
            .try_for_each(|glob| globset::Glob::new(glob).map(drop).map_err(|error| error.to_string()))
    }

    fn skill(&self) -> anyhow::Result<String> {
        edited("SKILL.md", &format!("---\nname: {}\n---\n\n{}\n", self.name, self.guidance.trim()), |editor| {
            editor.set("description", &serde_json::to_string(&flat(&self.description))?)?;
            editor.set("enforcement", "advisory")?;
            editor.set_paths("applies-to", &self.applies_to)?;
            self.specs.iter().try_for_each(|spec| {
                editor.push("crystallized-from", &serde_json::json!({"spec": spec, "pattern": self.name}))
            })
        })
    }
}
