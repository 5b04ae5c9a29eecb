//! A task's file, which moves through the folders of `.specs/tasks/`, and its five sections.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::project::git::{self, Git};
use crate::project::text::{listed, one_line};
use crate::project::yaml::one_or_many;
use crate::project::{Project, RepoPath, files};
use crate::spec::front::Parts;
use crate::workflow::crew;
use crate::workflow::crew::markdown::{Heading, Page, Part};
use crate::workflow::crew::prose::key;

pub const TYPES: [&str; 7] = ["feature", "bug", "refactor", "test", "docs", "chore", "ci"];

pub const PROMPT: &str = "Initial User Prompt";
pub const DESCRIPTION: &str = "Description";
pub const CRITERIA: &str = "Acceptance Criteria";
pub const ARCHITECTURE: &str = "Architecture Overview";
pub const PROCESS: &str = "Implementation Process";
const SECTIONS: [&str; 5] = [PROMPT, DESCRIPTION, CRITERIA, ARCHITECTURE, PROCESS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folder {
    Draft,
    Todo,
    InProgress,
    Done,
}

/// Known by its file's name, wherever that lies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task(pub String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Fields {
    pub title: Option<String>,
    #[serde(alias = "depends_on", deserialize_with = "one_or_many")]
    pub depends_on: Vec<String>,
    pub tier: Option<String>,
}

impl Folder {
    pub const ALL: [Self; 4] = [Self::Draft, Self::Todo, Self::InProgress, Self::Done];

    pub fn name(self) -> &'static str {
        ["draft", "todo", "in-progress", "done"][self as usize]
    }

    fn path(self) -> RepoPath {
        crew::path(".specs/tasks").child(self.name())
    }

    pub fn tasks(self, project: &Project) -> Vec<Task> {
        files::names_in(&project.path(self.path())).into_iter().filter(|name| name.ends_with(".md")).map(Task).collect()
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&one_line(self.name()))
    }
}

impl Task {
    pub fn all(project: &Project) -> impl Iterator<Item = Self> {
        Folder::ALL.into_iter().flat_map(|folder| folder.tasks(project))
    }

    /// The task that a path, a file's name or a bare name means. A path may be out of date, since tasks move.
    pub fn named(project: &Project, written: &str) -> Option<Self> {
        let name = written.trim().trim_start_matches('@').rsplit(['/', '\\']).next()?;
        let spellings: [fn(&Self) -> &str; 3] = [|task| &task.0, |task| task.0.trim_end_matches(".md"), Self::name];
        spellings.iter().find_map(|spelled| Self::all(project).find(|task| spelled(task) == name))
    }

    /// With nothing written: the only task in the first of the folders that has any. The error lists the choice.
    pub fn choose(project: &Project, written: Option<&str>, folders: &[Folder]) -> Result<Result<Self, Vec<Self>>> {
        if let Some(written) = written {
            let Some(task) = Self::named(project, written) else {
                bail!("`{}` is no task in .specs/tasks/. /unslop:add-task writes one.", one_line(written))
            };
            return Ok(Ok(task));
        }
        match folders.iter().map(|folder| folder.tasks(project)).find(|tasks| !tasks.is_empty()) {
            Some(mut tasks) if tasks.len() == 1 => Ok(Ok(tasks.remove(0))),
            Some(tasks) => Ok(Err(tasks)),
            None => bail!(
                "There is no task in {}. /unslop:add-task writes one, and /unslop:plan-task plans it.",
                listed(folders.iter().map(|folder| folder.path()))
            ),
        }
    }

    /// Without its type.
    pub fn name(&self) -> &str {
        let stem = self.0.trim_end_matches(".md");
        stem.rsplit_once('.').filter(|(_, kind)| TYPES.contains(kind)).map_or(stem, |(name, _)| name)
    }

    pub fn path_in(&self, folder: Folder) -> RepoPath {
        folder.path().child(&self.0)
    }

    pub fn folder(&self, project: &Project) -> Result<Folder> {
        let found: Vec<Folder> =
            Folder::ALL.into_iter().filter(|folder| project.path(self.path_in(*folder)).exists()).collect();
        match found[..] {
            [only] => Ok(only),
            [] => bail!("{} is no longer in .specs/tasks/", one_line(&self.0)),
            _ => bail!(
                "the task is in more than one folder: {}. Keep one.",
                listed(found.iter().map(|folder| self.path_in(*folder)))
            ),
        }
    }

    pub fn open(&self, project: &Project) -> Result<Page> {
        Page::require(project, &self.path_in(self.folder(project)?))
    }

    /// Planning stages the task. If that was never committed, the entry moves with the file.
    pub fn follow_in_index(&self, project: &Project) -> Result<()> {
        let (git, now) = (Git(project.root()), self.path_in(self.folder(project)?));
        let is_only_staged =
            |path: &RepoPath| git.show("", path.as_str()).is_ok() && git.show("HEAD", path.as_str()).is_err();
        for old in
            Folder::ALL.map(|folder| self.path_in(folder)).iter().filter(|path| **path != now && is_only_staged(path))
        {
            // An index that is locked, or a folder that is ignored, is no reason to stop.
            let _ = git.run(&["add", "--all", "--", &git::literal(old), &git::literal(&now)]);
        }
        Ok(())
    }

    pub fn sub_tasks(&self) -> RepoPath {
        crew::path(".specs/sub-tasks").child(self.name())
    }

    /// Where an analysis is kept. git ignores it.
    pub fn notes(&self, kind: &str) -> RepoPath {
        crew::path(ANALYSES).child(&format!("{kind}-{}.md", self.name()))
    }

    /// A sentence on each task that this one depends on, and that is not done.
    pub fn unfinished_dependencies(&self, project: &Project) -> Result<Vec<String>> {
        let mut unfinished = Vec::new();
        for written in fields(&self.open(project)?)?.depends_on {
            match Self::named(project, &written)
                .map(|task| task.folder(project).map(|folder| (task, folder)))
                .transpose()?
            {
                Some((_, Folder::Done)) => {}
                Some((task, folder)) => unfinished.push(format!("{task}, which is in {}", folder.name())),
                None => unfinished.push(format!("{}, which is not in .specs/tasks/", one_line(&written))),
            }
        }
        Ok(unfinished)
    }
}

pub const ANALYSES: &str = ".specs/analysis";

pub fn fields(page: &Page) -> Result<Fields> {
    Ok(Parts::split(page.path.as_str(), &page.text)?.fields(page.path.as_str())?)
}

/// One of the five. Levels vary, so it runs to the next of them, or to a heading of the user's own that is no lower.
pub fn section<'a>(page: &'a Page, name: &str) -> Option<Part<'a>> {
    let whole = page.whole();
    let starts: Vec<usize> = SECTIONS.iter().filter_map(|name| Some(whole.heading(name)?.line.start)).collect();
    let inner: Vec<String> =
        super::criteria::BLOCKS.iter().chain(&["Parallelization", "Phase"]).map(|name| key(name)).collect();
    let ends = |next: &Heading<'_>| match () {
        () if starts.contains(&next.line.start) => Some(true),
        () => inner.iter().any(|name| key(&next.title).starts_with(name)).then_some(false),
    };
    Some(whole.under(&whole.heading(name)?, ends))
}

/// Whether the section says anything. `add-task` in the original leaves a `//` line as a placeholder.
pub fn has(page: &Page, name: &str) -> bool {
    let is_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
    section(page, name).is_some_and(|part| part.body().lines().any(is_content))
}

/// Puts a section in place of the old one, or before the first that should follow it.
pub fn set_section(page: &mut Page, name: &str, body: &str) {
    let later = SECTIONS.iter().skip_while(|known| **known != name).skip(1);
    let next = later.filter_map(|name| section(page, name)).map(|part| part.span.start).min();
    let old = section(page, name).map(|old| (old.span.clone(), old.lines[0].text.to_owned()));
    match old.or(next.map(|start| (start..start, format!("## {name}")))) {
        Some((span, heading)) => {
            let gap = if span.end == page.text.len() { "" } else { "\n" };
            page.replace([(span, format!("{heading}\n\n{}\n{gap}", body.trim()))]);
        }
        None => page.append(&format!("## {name}\n\n{}", body.trim())),
    }
}
