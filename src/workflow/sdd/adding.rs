//! `add-task`: a draft that holds the user's words as they were given.

use anyhow::{Result, ensure};

use super::options::Tier;
use super::task::{self, Folder, TYPES, Task};
use crate::header::hash;
use crate::project::text::{flat, printable};
use crate::project::{Project, yaml};
use crate::run::script::{Flow, Script};
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::prose::verbatim;
use crate::workflow::{crew, slugs};

const MAX_NAME_WORDS: usize = 5;
const MAX_WORD_BYTES: usize = 20;
const MAX_TITLE_BYTES: usize = 80;
const SMALL_WORDS: [&str; 14] =
    ["a", "an", "the", "to", "of", "for", "in", "on", "and", "that", "with", "i", "we", "please"];

#[derive(Default, clap::Args)]
pub struct Arguments {
    /// What to do, and then the files of any tasks that must be done first
    #[arg(id = "request", required = true)]
    pub words: Vec<String>,
    /// Three to five words, from which the file is named [default: the first words]
    #[arg(long)]
    pub title: Option<String>,
    /// [default: going by the first word]
    #[arg(long = "type", value_parser = TYPES)]
    pub kind: Option<String>,
    /// The model that plans it [default: going by its words]
    #[arg(long)]
    pub tier: Option<Tier>,
}

fn type_of(title: &str) -> &'static str {
    match title.split_whitespace().next().unwrap_or_default().to_lowercase().trim_end_matches(':') {
        "fix" | "bug" | "repair" => "bug",
        "refactor" | "restructure" | "extract" | "rename" | "simplify" => "refactor",
        "test" | "tests" => "test",
        "document" | "docs" => "docs",
        "chore" | "bump" | "upgrade" => "chore",
        "ci" => "ci",
        _ => "feature",
    }
}

/// No task in any folder has it.
fn free_name(project: &Project, title: &str) -> String {
    let all = slugs::words(title, char::is_alphanumeric);
    let telling: Vec<String> = all.iter().filter(|word| !SMALL_WORDS.contains(&word.as_str())).cloned().collect();
    let words = if telling.len() < 3 { all } else { telling };
    let name = words
        .iter()
        .take(MAX_NAME_WORDS)
        .map(|word| &word[..word.floor_char_boundary(MAX_WORD_BYTES)])
        .collect::<Vec<_>>()
        .join("-");
    let name = if name.is_empty() { format!("task-{}", hash::of(title.as_bytes())) } else { name };
    let taken: Vec<Task> = Task::all(project).collect();
    let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
    names.find(|name| taken.iter().all(|task| task.name() != name)).unwrap_or(name)
}

/// A new task, and its text.
pub fn drafted(project: &Project, arguments: &Arguments) -> Result<(Task, String)> {
    let (mut words, mut needed) = (arguments.words.join(" ").trim().to_owned(), Vec::new());
    // A last word that is a task's file is a dependency, even if all came as one argument.
    while let Some((rest, last)) = words.rsplit_once(char::is_whitespace).filter(|(_, last)| last.ends_with(".md")) {
        let is_meant_as_task =
            last.contains(".specs/tasks/") || TYPES.iter().any(|kind| last.ends_with(&format!(".{kind}.md")));
        let Some(task) = Task::named(project, last) else {
            ensure!(
                !is_meant_as_task,
                "`{}` is no task in .specs/tasks/, so nothing can depend on it",
                printable(last)
            );
            break;
        };
        needed.insert(0, task.0);
        words = rest.trim_end().to_owned();
    }
    ensure!(!words.is_empty(), "say what the task is");
    let title = flat(&printable(arguments.title.as_deref().or(words.lines().next()).unwrap_or_default()));
    let title = title[..title.floor_char_boundary(MAX_TITLE_BYTES)].trim_end();
    let task =
        Task(format!("{}.{}.md", free_name(project, title), arguments.kind.as_deref().unwrap_or(type_of(title))));

    let mut fields = serde_json::json!({"title": title});
    if !needed.is_empty() {
        fields["depends_on"] = needed.into();
    }
    arguments.tier.iter().for_each(|tier| fields["tier"] = tier.name().into());
    let prompt = verbatim(&words.replace("\r\n", "\n"));
    Ok((task, format!("---\n{}---\n\n## {}\n\n{prompt}\n", yaml::written(&fields)?, task::PROMPT)))
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let (task, text): (Task, String) = script.once("draft", |context| drafted(context.project, arguments))?;
    let path = task.path_in(Folder::Draft);
    crew::write(script, "the task", |_, changeset| {
        Page::new(path.clone(), text).save(changeset);
        Ok(())
    })?;
    Ok(format!("Wrote {path}. `/unslop:plan-task {task}` plans it."))
}
