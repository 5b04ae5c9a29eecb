//! A spec as a run found it, or the place for a new one.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::preconditions::require_in_sight;
use crate::freshness::State;
use crate::header::{self, hash};
use crate::project::text::{self, listed};
use crate::project::{self, Project, RepoPath, files};
use crate::run::script::{Flow, Script};
use crate::run::{Context, Document, FileKind};
use crate::spec::edit::{Editor, differ_only_in_bookkeeping, edited};
use crate::spec::{Approval, names};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts;
use crate::workflow::generate::Amendment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub spec: RepoPath,
    /// Empty for a unit spec that is yet to be written.
    pub targets: Vec<RepoPath>,
    /// Its text as it was saved.
    pub found: Option<String>,
    /// The specs that depend on it, directly or not.
    pub dependents: Vec<RepoPath>,
}

/// A target's text, without any header.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub path: RepoPath,
    pub text: String,
    /// The hash of the file as it was saved.
    pub hash: String,
}

impl Code {
    pub fn document(&self) -> Document {
        facts::loose(FileKind::Source, self.path.name(), format!("The code, {}.", self.path), Some(self.text.clone()))
    }
}

impl Subject {
    pub fn at(context: &Context<'_>, index: usize) -> Result<Self> {
        let catalog = &context.survey()?.catalog;
        let spec = &catalog.specs[index];
        if let Some(problem) = spec.problems.first() {
            bail!("{problem}");
        }
        let reached = catalog
            .ripple(&[index], &[])
            .specs
            .into_iter()
            .filter(|(_, cause)| *cause == crate::spec::graph::Cause::Transitive);
        Ok(Self {
            spec: spec.path.clone(),
            targets: spec.targets.clone(),
            found: Some(String::from_utf8(files::read(&context.project.path(&spec.path))?)?),
            dependents: reached.map(|(index, _)| catalog.specs[index].path.clone()).collect(),
        })
    }

    /// The spec that a path stands for, or the one that it would get.
    pub fn for_path(context: &Context<'_>, path: &RepoPath) -> Result<Self> {
        let survey = context.survey()?;
        let by_row = || survey.catalog.spec_index(survey.finding(path)?.spec.as_str());
        let is_unit_here = |spec: &crate::spec::Spec| spec.is_unit() && spec.path.parent() == *path;
        let by_folder = || survey.catalog.specs.iter().position(is_unit_here);
        if let Some(index) = survey.catalog.spec_for(path).or_else(by_row).or_else(by_folder) {
            return Self::at(context, index);
        }
        ensure!(!context.project.path(path).is_dir(), "{path} is a folder without a unit spec; name a file");
        let spec = if path.as_str().ends_with(names::SPEC) { path.clone() } else { path.with_suffix(names::SPEC) };
        ensure!(
            !context.project.path(&spec).exists(),
            "{spec} exists, but git or `exclude_patterns` ignores it, or it names another file"
        );
        require_in_sight(context, &spec)?;
        let targets = (!spec.as_str().ends_with(names::UNIT_SPEC)).then(|| names::subject(&spec)).into_iter().collect();
        Ok(Self { spec, targets, found: None, dependents: Vec::new() })
    }

    pub fn typed(context: &Context<'_>, cwd: &Path, typed: &Path) -> Result<Self> {
        Self::for_path(context, &context.survey()?.typed_path(cwd, typed)?)
    }

    pub fn existing(context: &Context<'_>, cwd: &Path, typed: &Path) -> Result<Self> {
        let subject = Self::typed(context, cwd, typed)?;
        ensure!(
            subject.found.is_some(),
            "{} has no spec. /unslop:takeover gives one to existing code, and /unslop:spec to new.",
            typed.display()
        );
        Ok(subject)
    }

    /// Every spec at or below the paths, or in the project if there are none.
    pub fn all(context: &Context<'_>, cwd: &Path, paths: &[PathBuf]) -> Result<Vec<Self>> {
        let survey = context.survey()?;
        Self::together(
            context,
            survey.specs_named(cwd, paths)?.unwrap_or_else(|| (0..survey.catalog.specs.len()).collect()),
        )
    }

    /// Specs that one run goes through, and that therefore do not flag each other.
    pub fn together(context: &Context<'_>, mut indices: Vec<usize>) -> Result<Vec<Self>> {
        indices.sort_unstable();
        indices.dedup();
        ensure!(
            indices.len() <= MAX_SUBJECTS,
            "that is {} specs; name a folder or files, at most {MAX_SUBJECTS} at a time",
            indices.len()
        );
        let catalog = &context.survey()?.catalog;
        let is_outside = |spec: &RepoPath| {
            catalog.spec_index(spec.as_str()).is_none_or(|index| indices.binary_search(&index).is_err())
        };
        let without_the_others = |mut subject: Self| {
            subject.dependents.retain(is_outside);
            subject
        };
        indices.iter().map(|&index| Self::at(context, index).map(without_the_others)).collect()
    }

    /// Normalised, and empty for a new spec.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&text::normalise(self.found.as_deref().unwrap_or_default().as_bytes())).into_owned()
    }

    pub fn is_unchanged(&self, project: &Project) -> bool {
        facts::still_reads(project, &self.spec, self.found.as_deref())
    }

    /// The targets that exist.
    pub fn code(&self, context: &Context<'_>) -> Result<Vec<Code>> {
        let read = |path: &RepoPath| {
            let Some(saved) = files::read_optional(&context.project.path(path))? else { return Ok(None) };
            let text = text::decode(path.as_str(), &header::strip(path.name(), &saved))?;
            Ok(Some(Code { path: path.clone(), text, hash: hash::exact(&saved) }))
        };
        self.targets.iter().filter_map(|path| read(path).transpose()).collect()
    }

    /// A sentence on what a change to it reaches.
    pub fn ripple(&self) -> String {
        match &self.dependents[..] {
            [] => "No other spec depends on it.".to_owned(),
            dependents => format!("These depend on it, and will need review: {}.", listed(dependents)),
        }
    }

    /// The new text in the form in which the spec was saved.
    pub fn saved(&self, text: &str) -> String {
        text::saved_like(self.found.as_deref().unwrap_or_default().as_bytes(), text)
    }

    /// The spec with changes that the person has accepted one by one. An approval that held still does.
    pub fn with_accepted(&self, changed: &str, operation: &str) -> Result<String> {
        let before = Editor::open(self.spec.as_str(), self.text().as_bytes())?;
        let was_approved = Approval::of(&before.fields()?, before.body()?) == Approval::Holds;
        edited(self.spec.as_str(), changed, |editor| {
            if was_approved { editor.ratify(operation, &project::now()) } else { Ok(()) }
        })
    }

    fn asks_the_same(&self, text: &str) -> bool {
        self.found.as_ref().is_some_and(|found| differ_only_in_bookkeeping(found.as_bytes(), text.as_bytes()))
    }

    pub fn amendment(&self, text: &str) -> Amendment {
        Amendment {
            spec: self.spec.clone(),
            replaces: self.found.clone(),
            text: self.saved(text),
            dependents: if self.asks_the_same(text) { Vec::new() } else { self.dependents.clone() },
            requests: Vec::new(),
            originals: Vec::new(),
        }
    }

    /// Writes a text that the person has approved, unless they have changed the spec meanwhile.
    pub fn write_alone(&self, changeset: &mut Changeset<'_>, text: &str) -> Result<()> {
        if !self.is_unchanged(changeset.project()) {
            bail!(self.amendment(text).outrun(changeset.project())?);
        }
        changeset.set(&self.spec, Some(self.saved(text)));
        Ok(())
    }

    /// Writes the spec and flags its dependents. Gives a remark on those.
    pub fn write(&self, changeset: &mut Changeset<'_>, text: &str) -> Result<Option<String>> {
        self.write_alone(changeset, text)?;
        self.amendment(text).accompany(changeset, text)
    }

    /// Keeps fresh files fresh under a new text of the spec, which they are known to meet.
    pub fn carry_stamps(&self, context: &Context<'_>, changeset: &mut Changeset<'_>, text: &str) -> Result<()> {
        for file in context.survey()?.findings_of(&self.spec).filter(|file| file.state == State::Fresh) {
            let saved = changeset.read(&file.path).context("a fresh file is gone")?;
            changeset.restamp(file, &file.path, &saved, |header| header.spec_hash = Some(hash::of(text.as_bytes())))?;
        }
        Ok(())
    }

    /// Commits the spec on its own. Gives a sentence on that.
    pub fn save(&self, script: &mut Script<'_>, text: &str, verb: &str) -> Flow<String> {
        let remarks = script.land("save", |context| {
            let mut changeset = Changeset::committed(context, &format!("{verb} {}", self.spec), "");
            self.write(&mut changeset, text)?;
            if self.asks_the_same(text) {
                self.carry_stamps(context, &mut changeset, text)?;
            }
            changeset.into_landing(&self.spec)
        })?;
        let dependents = self.amendment(text).dependents;
        let flagged = (!dependents.is_empty()).then(|| format!("flagged needs-review: {}", listed(dependents)));
        Ok(std::iter::once(format!("{} is committed", self.spec))
            .chain(flagged)
            .chain(remarks)
            .collect::<Vec<_>>()
            .join("; ")
            + ".")
    }
}

/// Each costs at least one agent.
pub const MAX_SUBJECTS: usize = 200;
