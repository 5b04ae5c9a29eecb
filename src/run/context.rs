//! The project as a workflow sees it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::File;

use anyhow::Result;

use super::state;
use super::tree::Inventory;
use crate::freshness::Survey;
use crate::project::config::Config;
use crate::project::git::Git;
use crate::project::{Project, RepoPath, Snapshot};

pub(super) const RUN_ID_LENGTH: usize = 8;

/// What is costly is worked out once, and again after a landing.
pub struct Context<'a> {
    pub project: &'a Project,
    pub config: Config,
    pub run: String,
    /// Specs that are surveyed as if they were written.
    drafts: BTreeMap<RepoPath, Option<String>>,
    survey: OnceCell<Survey>,
    inventory: OnceCell<Inventory>,
    head: OnceCell<Option<String>>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl<'a> Context<'a> {
    pub(super) fn new(project: &'a Project, run: String, config: Config) -> Self {
        Self {
            project,
            config,
            run,
            drafts: BTreeMap::new(),
            survey: OnceCell::new(),
            inventory: OnceCell::new(),
            head: OnceCell::new(),
        }
    }

    /// For a run that is about to be planned.
    pub fn for_new_run(project: &'a Project) -> Result<Self> {
        Ok(Self::new(project, super::random_id(RUN_ID_LENGTH)?, Config::load(project)?))
    }

    pub fn with_drafts(&self, drafts: BTreeMap<RepoPath, Option<String>>) -> Self {
        let drafts = self.drafts.clone().into_iter().chain(drafts).collect();
        Self { drafts, ..Self::new(self.project, self.run.clone(), self.config.clone()) }
    }

    /// The project has changed.
    pub(super) fn refresh(&mut self) {
        *self = Self::new(self.project, self.run.clone(), self.config.clone());
    }

    pub fn survey(&self) -> Result<&Survey> {
        once(&self.survey, || Survey::of(self.snapshot()?))
    }

    /// The files alone, for a step that needs no states.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot::with_config(self.project, self.config.clone())?.with_drafts(self.drafts.clone()))
    }

    /// The checked-out commit.
    pub fn head(&self) -> Option<&str> {
        self.head.get_or_init(|| Git(self.project.root()).head()).as_deref()
    }

    pub(super) fn inventory(&self) -> Result<&Inventory> {
        once(&self.inventory, || Inventory::take(self.project, &self.config))
    }

    /// For a step that will run a check: makes ready for it while git lists the files.
    pub(super) fn prefetch(&self) -> Result<()> {
        let meanwhile = || {
            drop(self.survey());
            drop(super::workspace::drop_checked_copy(&self.run));
            crate::gate::warm_up();
        };
        once(&self.inventory, || Inventory::take_during(self.project, &self.config, meanwhile))?;
        self.survey().map(drop)
    }

    /// Held while a run is planned, so that two cannot take the same work.
    pub fn lock_planning(&self) -> Result<File> {
        state::lock(self.project, "planning")
    }
}
