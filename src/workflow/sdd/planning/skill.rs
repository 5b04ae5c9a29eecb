//! Installing the researcher's notes as a skill. No agent may write under `.claude/`, and the binary does so only if the person agrees.

use crate::project::text::{flat, head};
use crate::project::{Project, RepoPath};
use crate::run::Checkpoint;
use crate::run::landing::archive;
use crate::run::script::{Flow, Script};
use crate::workflow::crew;
use crate::workflow::facts::read_text;
use crate::workflow::sdd::task::Task;

const MAX_DESCRIPTION_BYTES: usize = 250;

pub fn path(task: &Task) -> RepoPath {
    crew::path(".claude/skills").child(task.name()).child("SKILL.md")
}

/// What the researcher found, as the person last left it.
pub fn text(project: &Project, task: &Task, task_text: &str) -> Option<String> {
    let named = task_text
        .split(['`', ' ', '\n', '(', ')'])
        .filter(|word| word.starts_with(".claude/skills/") && word.ends_with("/SKILL.md"));
    let named = named.filter_map(|word| RepoPath::new(word).ok()).filter(|path| path.is_within(".claude/skills"));
    [path(task)].into_iter().chain(named).chain([task.notes("research")]).find_map(|path| read_text(project, path))
}

/// Claude Code runs these, or pastes in files, when it loads a skill.
pub fn fault_in(notes: &str) -> Option<String> {
    let runs = notes.match_indices("!`").any(|(at, _)| notes[..at].chars().next_back().is_none_or(char::is_whitespace))
        || notes.contains("```!");
    (runs || notes.trim_start().starts_with("---"))
        .then(|| "Write no frontmatter, and no `!` before backticks: a skill would run that as a command.".to_owned())
}

/// Whether it was installed.
pub fn offer(script: &mut Script<'_>, task: &Task, notes: &str) -> Flow<bool> {
    let opening = notes
        .split("\n\n")
        .find(|paragraph| !paragraph.trim().is_empty() && !paragraph.trim_start().starts_with('#'))
        .map(flat)
        .unwrap_or_default();
    let description = &opening[..opening.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    let fields = crate::project::yaml::written(&serde_json::json!({"name": task.name(), "description": description}))?;
    let (path, text) = (path(task), format!("---\n{fields}---\n\n{}\n", notes.trim()));
    let question = format!(
        "Install the research as the skill {path}? Claude Code would offer it in every conversation here. The task's agents get it either way.\n\n{}",
        head(&text, 300)
    );
    let options = [("install", "Install it"), ("skip", "No, keep it for this task only")];
    if script.ask("skill", |_| Ok(Checkpoint::new(0, "the skill", question, &options, text.as_bytes())))?.option
        == "skip"
    {
        return Ok(false);
    }
    crew::write(script, "the skill", |context, changeset| {
        read_text(context.project, &path)
            .filter(|old| *old != text)
            .map(|old| archive(context.project, &path, old.as_bytes()))
            .transpose()?;
        changeset.set(&path, Some(text));
        Ok(())
    })?;
    Ok(true)
}
