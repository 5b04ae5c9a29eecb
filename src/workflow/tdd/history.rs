//! The feature's commits, found by their subjects, so that a rebase or a fresh run loses none.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::feature::Feature;
use crate::project::git::Git;
use crate::project::{Project, RepoPath};

pub const RED: &str = "red";
pub const GREEN: &str = "green — implementation";
pub const ALREADY_PASSING: &str = "tests — already passing";

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    prefix: String,
    /// How many commits with that prefix belong to finished work.
    finished: usize,
}

pub struct Commit {
    pub id: String,
    pub parent: Option<String>,
    step: String,
}

/// A file that the feature has changed.
pub struct Changed {
    pub before: Option<Vec<u8>>,
    pub is_tests_only: bool,
}

impl History {
    pub fn begin(project: &Project, feature: &Feature) -> Self {
        let whole = Self { prefix: format!("tdd({}): ", feature.slug), finished: 0 };
        let ends_work = |commit: &Commit| [GREEN, ALREADY_PASSING].iter().any(|step| commit.step.starts_with(step));
        Self { finished: whole.commits(project).iter().rposition(ends_work).map_or(0, |last| last + 1), ..whole }
    }

    pub fn subject(&self, step: &str) -> String {
        format!("{}{step}", self.prefix)
    }

    /// Oldest first.
    pub fn commits(&self, project: &Project) -> Vec<Commit> {
        let search =
            ["log", "--reverse", "--no-merges", "--format=%H:%P:%s", "--fixed-strings", "--grep", &self.prefix];
        let commit = |line: &str| {
            let [id, parent, subject] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { return None };
            let step = subject.split_once(&self.prefix).filter(|(start, _)| !start.starts_with("Revert"))?.1.to_owned();
            Some(Commit { id: id.to_owned(), parent: (!parent.is_empty()).then(|| parent.to_owned()), step })
        };
        // A branch without commits has no log.
        Git(project.root()).line(&search).unwrap_or_default().lines().filter_map(commit).skip(self.finished).collect()
    }

    pub fn red_commits(&self, project: &Project) -> usize {
        self.commits(project).iter().filter(|commit| commit.step.starts_with(RED)).count()
    }

    pub fn changes(&self, project: &Project) -> Result<BTreeMap<RepoPath, Changed>> {
        let mut changes = BTreeMap::new();
        for Commit { id, parent, step } in self.commits(project) {
            let list = ["diff-tree", "-r", "-z", "--root", "--relative", "--name-only", "--no-commit-id", &id];
            for path in Git(project.root()).paths(&list)? {
                let first = |path: &RepoPath| Changed {
                    before: parent.as_ref().and_then(|parent| Git(project.root()).checked_out(parent, path)),
                    is_tests_only: true,
                };
                changes.entry(path).or_insert_with_key(first).is_tests_only &= !step.starts_with(GREEN);
            }
        }
        Ok(changes)
    }
}
