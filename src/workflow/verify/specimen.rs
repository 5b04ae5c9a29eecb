//! A managed file as a verification found it.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::freshness::{State, verification};
use crate::header::{self, Product, hash};
use crate::project::RepoPath;
use crate::project::text::{listed, shell_word};
use crate::run::Context;
use crate::run::landing::current_hash;
use crate::run::mutating::Target;
use crate::workflow::facts::read_text;
use crate::workflow::lifecycle::subject::Subject;
use crate::workflow::{busy_specs, generate};

#[derive(Clone, Serialize, Deserialize)]
pub struct Specimen {
    pub subject: Subject,
    pub path: RepoPath,
    /// Normalised, with its header.
    pub text: String,
    /// The length of its protected tail.
    pub tail: usize,
    /// The tests that exist for it.
    pub tests: Vec<RepoPath>,
    pub suite: Appendable,
    pub behaviour: Appendable,
}

/// A file that a verification may extend or create.
#[derive(Clone, Serialize, Deserialize)]
pub struct Appendable {
    pub path: RepoPath,
    /// Normalised, without a header.
    pub text: Option<String>,
    pub found: Option<String>,
}

impl Appendable {
    fn at(context: &Context<'_>, path: RepoPath) -> Self {
        let plain = |text: String| String::from_utf8_lossy(&header::strip(path.name(), text.as_bytes())).into_owned();
        Self { text: read_text(context.project, &path).map(plain), found: current_hash(context.project, &path), path }
    }
}

impl Specimen {
    /// The stamped code of the specs that the paths stand for.
    pub fn all(context: &Context<'_>, cwd: &Path, paths: &[PathBuf]) -> Result<Vec<Self>> {
        let survey = context.survey()?;
        let typed = paths.iter().map(|path| survey.typed_path(cwd, path)).collect::<Result<Vec<_>>>()?;
        let mut specimens = Vec::new();
        for subject in Subject::all(context, cwd, paths)? {
            let is_any_named = subject.targets.iter().any(|target| typed.contains(target));
            let is_meant =
                |target: &&RepoPath| if is_any_named { typed.contains(target) } else { verification::is_code(target) };
            let is_stamped = |target: &&RepoPath| survey.finding(target).is_some_and(|file| file.generated.is_some());
            for path in subject.targets.iter().filter(is_meant).filter(is_stamped) {
                specimens.push(Self::of(context, &subject, path)?);
            }
        }
        ensure!(
            !specimens.is_empty(),
            "there is no stamped code at {}; /unslop:generate builds it, and `unslop-guard mutate` measures any file",
            listed(typed)
        );
        Ok(specimens)
    }

    /// The same file as it is now.
    pub fn renewed(&self, context: &Context<'_>) -> Result<Self> {
        Self::of(context, &Subject::for_path(context, &self.subject.spec)?, &self.path)
    }

    fn of(context: &Context<'_>, subject: &Subject, path: &RepoPath) -> Result<Self> {
        let survey = context.survey()?;
        let spec =
            &survey.catalog.specs[survey.catalog.spec_index(subject.spec.as_str()).context("its spec is gone")?];
        let chosen =
            generate::choose_tests(context, spec, true)?.into_iter().filter(|(_, subjects)| subjects.contains(path));
        let chosen: Vec<RepoPath> = chosen.map(|(tests, _)| tests).collect();
        let is_masons = |tests: &&RepoPath| !survey.snapshot.has(tests) || survey.finding(tests).is_some();
        let Target { text, tail } = Target::read(context, path)?;
        Ok(Self {
            subject: subject.clone(),
            path: path.clone(),
            text,
            tail,
            tests: chosen.iter().filter(|tests| survey.snapshot.has(tests)).cloned().collect(),
            suite: Appendable::at(
                context,
                chosen.iter().find(is_masons).context("there is no place for its tests")?.clone(),
            ),
            behaviour: Appendable::at(context, generate::behaviour_path(survey, spec)),
        })
    }

    /// New tests are stamped with the spec, so the code and the old tests must answer to it.
    pub fn require_fresh(&self, context: &Context<'_>) -> Result<()> {
        let is_own = |file: &&crate::freshness::Finding| file.path == self.path || file.kind == Product::Tests;
        let behind =
            context.survey()?.findings_of(&self.subject.spec).filter(is_own).find(|file| file.state != State::Fresh);
        behind.map_or(Ok(()), |file| {
            let fix = file.fix.clone().unwrap_or_else(|| format!("/unslop:sync {}", shell_word(file.path.as_str())));
            anyhow::bail!("{} is {}. Fix: {fix}", file.path, file.state)
        })
    }

    /// Whether a build has replaced the file, or is about to.
    pub fn is_superseded(&self, context: &Context<'_>) -> bool {
        let now = |path: &RepoPath| read_text(context.project, path).map(|text| hash::of(text.as_bytes()));
        now(&self.path) != Some(hash::of(self.text.as_bytes()))
            || now(&self.subject.spec) != Some(hash::of(self.subject.text().as_bytes()))
            || busy_specs(context).iter().any(|(_, spec)| *spec == self.subject.spec)
    }

    /// All that Mason may know already.
    pub fn public_text(&self) -> String {
        [Some(self.subject.text()), self.behaviour.text.clone(), self.suite.text.clone()]
            .into_iter()
            .flatten()
            .collect()
    }
}
