//! The project's tests without the feature: the last commit, with the feature's own commits undone. So what the person
//! commits meanwhile counts neither for an agent nor against one.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::history::History;
use super::matrix::{self, Test};
use super::reading::{committed_text, files_with, text_of};
use super::{inline, old_tests};
use crate::gate::{Ending, TestResult};
use crate::project::text::{flat, listed};
use crate::run::checks::{self, TestRun};
use crate::run::readiness::unusable;
use crate::run::{Contents, Context};

/// How many missing tests are searched for in the project.
const MAX_SEARCHES: usize = 50;

pub struct Baseline {
    pub run: TestRun,
    /// Old tests that need not pass any more.
    retired: Vec<Test>,
}

impl Baseline {
    /// Runs the tests only if the run has not yet done so for these files.
    pub fn of(context: &Context<'_>, history: &History, retired: &[Test]) -> Result<Self> {
        let (project, mut retired) = (context.project, retired.to_vec());
        let mut contents = Contents { is_committed: true, ..Contents::default() };
        for (path, changed) in history.changes(project)? {
            let (before, now) = (text_of(changed.before.as_deref()), committed_text(context, &path));
            retired.extend(old_tests::removed(&path, &before, &now).into_iter().filter(|_| changed.is_tests_only));
            let keeps_code = changed.is_tests_only && inline::is_host(&path) && changed.before.is_some();
            let undone = if keeps_code { Some(inline::with_tests_of(&now, &before).into()) } else { changed.before };
            contents.changed.insert(path, undone);
        }
        let mut last_of_others = context.head().map(str::to_owned);
        for commit in history.commits(project).into_iter().rev() {
            if last_of_others == Some(commit.id) {
                last_of_others = commit.parent;
            }
        }
        let is_usable = |run: &TestRun| unusable(context, &run.report).is_none();
        let key = format!("each test at {last_of_others:?}");
        let run = checks::remembered(context, &key, || checks::each_test(context, &contents), is_usable)?;
        if let Some(reason) = unusable(context, &run.report) {
            bail!("{}\nThe copy holds only what is committed.", reason.trim_end());
        }
        Ok(Self { run, retired })
    }

    /// The old tests that passed, and that in `now` fail, are skipped or are missing. `new` are the feature's tests.
    pub fn lost<'a>(&'a self, context: &Context<'_>, now: &'a TestRun, new: &[&Test]) -> Vec<&'a TestResult> {
        let is_old =
            |result: &TestResult| !self.retired.iter().chain(new.iter().copied()).any(|test| test.gave(result));
        let passes = |run: &'a TestRun| -> Vec<&'a TestResult> {
            run.results.iter().filter(|result| result.ending == Ending::Passed && is_old(result)).collect()
        };
        let (before, after) = (passes(&self.run), passes(now));
        let (are_fewer, after) = (after.len() < before.len(), BTreeSet::from_iter(after));
        let mut lost: Vec<&TestResult> = before.into_iter().filter(|result| !after.contains(result)).collect();
        // Titles that are made from data may change, so such a test counts as lost only if fewer pass as well.
        let is_spelled_out = |result: &&TestResult| {
            let Some(name) = result.names.last() else { return false };
            let declares = |path: &_| matrix::declared(&committed_text(context, path)).contains(name);
            files_with(context, &[name]).iter().any(declares)
        };
        if !are_fewer {
            lost = lost.into_iter().take(MAX_SEARCHES).filter(is_spelled_out).collect();
        }
        lost.dedup();
        lost
    }
}

pub fn complaint_about(lost: &[&TestResult]) -> Option<String> {
    let names = lost.iter().map(|result| flat(&result.names.join(" ")));
    (!lost.is_empty()).then(|| format!("These passed before, and no longer do: {}.", listed(names)))
}
