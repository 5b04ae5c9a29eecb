//! What the person has changed in a planned task, and their `//` comments.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::stages::Stage;
use crate::header::hash;
use crate::project::git::Git;
use crate::project::text::{self, diff, flat, head};
use crate::project::{Project, RepoPath, files};
use crate::workflow::crew::markdown::{Line, Page};
use crate::workflow::crew::{bullets, indented};
use crate::workflow::facts::read_text;
use crate::workflow::sdd::task::{self, ARCHITECTURE, CRITERIA, DESCRIPTION, Folder, PROCESS, PROMPT, Task};

const STAGES: [(&str, Stage); 5] = [
    (PROMPT, Stage::Business),
    (DESCRIPTION, Stage::Business),
    (CRITERIA, Stage::Business),
    (ARCHITECTURE, Stage::Architecture),
    (PROCESS, Stage::Decomposition),
];

#[derive(Serialize, Deserialize)]
pub struct Refinement {
    pub from: Stage,
    /// For the end of each author's task.
    pub briefing: String,
}

/// The words after a `//` that is neither code nor part of an address.
pub fn comment_in<'a>(line: &Line<'a>) -> Option<&'a str> {
    let is_comment = |at: &usize| {
        let before = &line.text[..*at];
        (before.is_empty() || before.ends_with([' ', '\t', '|'])) && before.matches('`').count().is_multiple_of(2)
    };
    line.text.match_indices("//").map(|(at, _)| at).find(is_comment).map(|at| line.text[at + 2..].trim())
}

fn fingerprints(project: &Project, task: &Task) -> PathBuf {
    project.state_path("planned").join(&task.0)
}

fn fingerprint(text: &str) -> String {
    hash::of(unmarked(text).as_bytes())
}

/// Notes the texts as planning leaves them, so that what it has taken in is not taken for an edit again.
pub fn note_planned(project: &Project, task: &Task) -> Result<()> {
    let steps = files::names_in(&project.path(task.sub_tasks()))
        .into_iter()
        .filter_map(|name| read_text(project, task.sub_tasks().child(&name)));
    let lines: String = steps.chain([task.open(project)?.text]).map(|text| fingerprint(&text) + "\n").collect();
    files::replace(&fingerprints(project, task), lines.as_bytes())
}

/// Planning stages its results, so the index has them unless the person has staged their own changes too.
fn as_planned(project: &Project, task: &Task, page: &Page, other_names: &[RepoPath]) -> Option<String> {
    if read_text(project, fingerprints(project, task)).is_some_and(|known| known.contains(&fingerprint(&page.text))) {
        return Some(page.text.clone());
    }
    let stored = |revision: &str| {
        let bytes = std::iter::once(&page.path)
            .chain(other_names)
            .find_map(|path| Git(project.root()).show(revision, path.as_str()).ok())?;
        text::decode("", &bytes).ok()
    };
    let staged = stored("")?;
    let is_planned =
        |text: &String| other_names.is_empty() || task::has(&Page::new(page.path.clone(), text.clone()), PROCESS);
    Some(if staged == page.text { stored("HEAD").filter(is_planned).unwrap_or(staged) } else { staged })
}

/// A text without the marks that the binary writes.
fn unmarked(text: &str) -> String {
    [" [DONE]", " [REVIEWED-SKIPPED]", " [REVIEWED]"]
        .iter()
        .fold(text.replace("[x]", "[ ]"), |text, mark| text.replace(mark, ""))
}

/// `None` if nothing has changed.
pub fn find(project: &Project, task: &Task) -> Result<Option<Refinement>> {
    let page = task.open(project)?;
    let old = as_planned(project, task, &page, &Folder::ALL.map(|folder| task.path_in(folder)));
    let (mut stages, mut comments, mut diffs) = (Vec::new(), Vec::new(), String::new());
    // No stage rewrites the prompt, so a comment there stays after it has been acted on.
    let prompt = old.clone().map(|old| Page::new(page.path.clone(), old));
    let prompt = prompt.as_ref().and_then(|old| task::section(old, PROMPT)).map_or("", |part| part.text());
    let is_taken_in = |line: &Line<'_>| prompt.lines().any(|known| known == line.text);
    let mut note_comments = |page: &Page, stage_at: &dyn Fn(usize) -> Stage, stages: &mut Vec<Stage>| {
        for line in page.whole().lines.iter().filter(|line| comment_in(line).is_some() && !is_taken_in(line)) {
            stages.push(stage_at(line.start));
            comments.push(format!("{}, line {}: {}", page.path.name(), line.number, flat(line.text)));
        }
    };
    let spans: Vec<_> =
        STAGES.iter().filter_map(|(name, stage)| Some((task::section(&page, name)?.span, *stage))).collect();
    note_comments(
        &page,
        &|at| spans.iter().find(|(span, _)| span.contains(&at)).map_or(Stage::Business, |(_, stage)| *stage),
        &mut stages,
    );
    ensure!(
        old.is_some() || !stages.is_empty(),
        "git does not have {}, so your changes cannot be found. Mark them with `//` comments.",
        page.path
    );

    if let Some(old) = old.map(|old| Page::new(page.path.clone(), old)) {
        let words = |page: &Page, name: &str| task::section(page, name).map(|part| flat(&unmarked(part.body())));
        stages
            .extend(STAGES.iter().filter(|(name, _)| words(&old, name) != words(&page, name)).map(|(_, stage)| *stage));
        diffs += &diff("before", &unmarked(&old.text), page.path.name(), &unmarked(&page.text));
    }
    for name in files::names_in(&project.path(task.sub_tasks())).iter().filter(|name| name.ends_with(".md")) {
        let step = Page::open(project, &task.sub_tasks().child(name))?;
        note_comments(&step, &|_| Stage::Decomposition, &mut stages);
        let changed = as_planned(project, task, &step, &[])
            .map(|old| diff("before", &unmarked(&old), name, &unmarked(&step.text)))
            .unwrap_or_default();
        stages.extend((!changed.is_empty()).then_some(Stage::Decomposition));
        diffs += &changed;
    }
    let briefing = format!(
        "\n\nThe task was planned before, and the user has now changed it. Keep their changes, act on their `//` comments, and change no more than \
         follows from those. Leave the comments themselves out.{}\n\n{}",
        bullets(comments),
        indented(&head(&diffs, 400))
    );
    Ok(stages.into_iter().min().map(|from| Refinement { from, briefing }))
}
