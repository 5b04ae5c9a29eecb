//! A feature's branch, and its folder under `.sluice/features/`, which git ignores. The folder is for people to
//! read; a run keeps its own copy of all that it relies on.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Arguments;
use crate::project::git::{Checkout, Git};
use crate::project::{self, Project, files};
use crate::run::script::{Flow, Script};
use crate::workflow::facts::read_text;
use crate::workflow::slugs;

const HOME: &str = ".sluice";
const FEATURES: &str = ".sluice/features";
const STATE: &str = ".tdd/state.json";
const MAX_SLUG_CHARS: usize = 50;

pub struct Feature {
    pub slug: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Phase {
    DraftingGherkin,
    AwaitingApproval,
    GeneratingTests,
    Implementing,
    Escalated,
    Done,
}

/// The phase is text, because sluice's own files name more of them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub slug: String,
    pub phase: String,
    pub branch: String,
    pub last_updated: String,
}

/// Why a run of a feature cannot begin.
#[derive(Debug)]
pub enum Unresolved {
    NoFeature(String),
    WrongBranch(String),
}

impl std::fmt::Display for Unresolved {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::NoFeature(reason) | Self::WrongBranch(reason)) = self;
        formatter.write_str(reason)
    }
}

fn slug_of(title: &str) -> String {
    let words = slugs::words(title, |c| c.is_ascii_alphanumeric());
    let slug: String = words.join("-").chars().take(MAX_SLUG_CHARS).collect();
    if slug.is_empty() {
        format!("feature-{}", crate::header::hash::of(title.as_bytes()))
    } else {
        slug.trim_end_matches('-').to_owned()
    }
}

impl Feature {
    pub fn all(project: &Project) -> Vec<Self> {
        let features = files::names_in(&project.path(FEATURES)).into_iter().map(|slug| Self { slug });
        features.filter(|feature| feature.path(project, "task.md").is_file()).collect()
    }

    /// Makes the folder, and switches to a new branch.
    pub fn create(project: &Project, title: &str, task: &str) -> Result<Self> {
        ensure!(!task.trim().is_empty(), "the task is empty");
        let (feature, git) = (Self { slug: slug_of(title) }, Git(project.root()));
        ensure!(!feature.path(project, "").exists(), "the feature {} exists already", feature.slug);
        // What `init` has just written need not be committed first.
        let own = [".gitignore", ".unslop", ".claude", ".agents", HOME].map(|name| format!(":(exclude){name}"));
        let dirty =
            git.line(&[&["status", "--porcelain", "--", "."][..], &own.each_ref().map(String::as_str)].concat())?;
        ensure!(dirty.is_empty(), "commit or stash your changes first:\n{}", crate::project::text::head(&dirty, 10));
        feature.start_branch(project)?;
        feature.write(project, "task.md", &format!("{}\n", task.trim()))?;
        feature.note(project, Phase::DraftingGherkin).map(|()| feature)
    }

    /// The feature that the arguments mean. A task that is new creates it.
    pub fn resolve(project: &Project, arguments: &Arguments) -> Result<Result<Self, Unresolved>> {
        let branch = Checkout::containing(project.root()).context("the project is not in a git repository")?.branch();
        let (task, mut all) = (arguments.task.join(" "), Self::all(project));
        let named = arguments.feature.clone().or_else(|| (!task.trim().is_empty()).then(|| slug_of(&task)));
        let found = all
            .iter()
            .position(|feature| named.as_ref().map_or(feature.branch() == branch, |slug| feature.slug == *slug));
        Ok(match found.map(|index| all.swap_remove(index)) {
            Some(feature)
                if !task.trim().is_empty()
                    && task.trim() != feature.slug
                    && feature.task(project)?.trim() != task.trim() =>
            {
                bail!("the feature {} exists already, with another task; start this one with other words", feature.slug)
            }
            Some(feature) if feature.branch() == branch || arguments.force || feature.is_done(project) => Ok(feature),
            Some(feature) if !feature.has_branch(project) => feature.start_branch(project).map(|()| Ok(feature))?,
            Some(feature) => Err(Unresolved::WrongBranch(format!(
                "{} belongs on its branch. Run `git switch {}`, or add --force.",
                feature.slug,
                feature.branch()
            ))),
            None if !task.trim().is_empty() => Ok(Self::create(project, &task, &task)?),
            None => {
                let slugs = if all.is_empty() {
                    "There is none yet".to_owned()
                } else {
                    format!("They are: {}", project::text::listed(all.iter().map(|one| &one.slug)))
                };
                Err(Unresolved::NoFeature(format!("Name a feature, or give a new task. {slugs}.")))
            }
        })
    }

    pub fn branch(&self) -> String {
        format!("tdd/{}", self.slug)
    }

    fn has_branch(&self, project: &Project) -> bool {
        let (here, on_a_remote) =
            (format!("refs/heads/{}", self.branch()), format!("refs/remotes/*/{}", self.branch()));
        !Git(project.root()).run(&["for-each-ref", &here, &on_a_remote]).is_ok_and(|found| found.is_empty())
    }

    fn start_branch(&self, project: &Project) -> Result<()> {
        Git(project.root()).run(&["switch", "--quiet", "--create", &self.branch()]).map(drop)
    }

    pub fn place(&self, name: &str) -> String {
        format!("{FEATURES}/{}/{name}", self.slug)
    }

    pub fn path(&self, project: &Project, name: &str) -> PathBuf {
        project.path(self.place(name))
    }

    pub fn write(&self, project: &Project, name: &str, text: &str) -> Result<()> {
        project.private_dir(HOME)?;
        files::write(&self.path(project, name), text.as_bytes())
    }

    pub fn task(&self, project: &Project) -> Result<String> {
        read_text(project, self.place("task.md")).with_context(|| format!("cannot read {}", self.place("task.md")))
    }

    pub fn standing(&self, project: &Project) -> Standing {
        let saved = read_text(project, self.place(STATE)).and_then(|text| serde_json::from_str(&text).ok());
        Standing { slug: self.slug.clone(), branch: self.branch(), ..saved.unwrap_or_default() }
    }

    pub fn is_done(&self, project: &Project) -> bool {
        self.standing(project).phase == "DONE"
    }

    fn note(&self, project: &Project, phase: Phase) -> Result<()> {
        let phase = serde_json::to_value(phase)?.as_str().unwrap_or_default().to_owned();
        let standing = Standing { phase, last_updated: project::now(), ..self.standing(project) };
        self.write(project, STATE, &String::from_utf8(files::encode_record(&standing)?)?)
    }

    pub fn enter(&self, script: &mut Script<'_>, phase: Phase) -> Flow<()> {
        script.once(&format!("{phase:?}"), |context| self.note(context.project, phase))
    }
}

#[cfg(test)]
mod tests {
    use super::slug_of;

    #[test]
    fn a_slug_is_short_plain_and_never_empty() {
        assert_eq!(slug_of("  Add rate-limiting (v2)!"), "add-rate-limiting-v2");
        assert_eq!(slug_of(&"abcd ".repeat(20)).len(), 49);
        assert!(slug_of("限流").starts_with("feature-") && slug_of("限流") != slug_of("登录"));
    }
}
