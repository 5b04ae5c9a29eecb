//! A job's texts while it is under way. None of them touches the project until the job lands.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::gates::{self, Gate};
use super::job::Stage;
use super::{Amendment, Settings, discovery, failure, test_paths};
use crate::freshness::{Finding, State, Survey, stamping};
use crate::header::{self, Header, Product, hash};
use crate::project::git::Git;
use crate::project::{Project, RepoPath, files, text};
use crate::run::Context;
use crate::run::landing::current_hash;
use crate::spec::front::{Parts, ProtectedRegion, Question, SpecFields};
use crate::spec::{Spec, edit, graph, names};

#[derive(Debug, Serialize, Deserialize)]
pub struct Work {
    pub spec_path: RepoPath,
    /// The spec as the job found it, and with the person's answers written in.
    pub found_spec: String,
    pub spec: String,
    pub amendment: Option<Amendment>,
    /// The version that the existing code was built from, if git has it.
    pub built_spec: Option<String>,
    /// Why the code is out of date, other than the spec.
    pub other_causes: Vec<String>,
    pub sources: Vec<Source>,
    pub tests: Vec<Tests>,
    /// The tests of dependents that are about to be rebuilt, and of all that builds on those.
    pub deferred_tests: Vec<RepoPath>,
    /// The source header's inputs when the job began. A later change to them leaves the result stale.
    inputs: Header,
    pub regions: Vec<ProtectedRegion>,
    /// The hash of each file that the job may replace.
    pub found: BTreeMap<RepoPath, Option<String>>,
    pub behaviour_path: RepoPath,

    pub discoveries: Vec<Question>,
    /// The titles of discoveries that were answered, and whether each was promoted.
    pub answered: Vec<(String, bool)>,
    /// The wording of each promoted discovery, by title, including those of earlier runs.
    #[serde(default)]
    pub promoted: BTreeMap<String, String>,
    /// The Archaeologist's last texts, accepted or not.
    pub concrete: Option<String>,
    pub behaviour: Option<String>,
    /// The symbols that may change. `None` lets any.
    pub scope: Option<Vec<String>>,
    /// The existing code still answers to the spec.
    pub is_code_current: bool,
    /// Only tests may be written.
    #[serde(default)]
    pub keeps_code: bool,
    /// The tests were seen to fail without the code.
    pub has_failed_first: bool,
    pub remarks: Vec<String>,

    /// The commit that was checked out when the job began.
    pub base: Option<String>,
    /// The person changed the spec while the job was going.
    #[serde(default)]
    pub is_spec_edited: bool,
    /// A git hook changed the job's files, and these are its texts.
    #[serde(default)]
    pub reformatted: BTreeMap<RepoPath, String>,
    /// Only the stamps on those texts remain to be committed.
    #[serde(default)]
    pub is_committed: bool,
}

/// Texts are normalised and have no header.
#[derive(Debug, Serialize, Deserialize)]
pub struct Source {
    pub path: RepoPath,
    /// The existing text above any protected tail.
    pub old: Option<String>,
    /// The Builder edits `old`, and may change only the symbols in scope.
    pub is_surgical: bool,
    /// The protected tail, exactly as it was saved.
    pub tail: Option<String>,
    pub draft: Option<String>,
}

impl Source {
    /// A saved file's managed text and its protected tail.
    pub fn split(
        project: &Project,
        path: &RepoPath,
        saved: &[u8],
        regions: &[&ProtectedRegion],
    ) -> Result<(String, Option<String>)> {
        let tail = stamping::tail_length(saved, stamping::locate(project, path, saved).as_ref(), regions);
        let (managed, tail) = saved.split_at(saved.len() - tail.unwrap_or(0));
        let own = text::decode(path.as_str(), &header::strip(path.name(), managed))?;
        Ok((own, Some(String::from_utf8(tail.to_vec())?).filter(|tail| !tail.is_empty())))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tests {
    pub path: RepoPath,
    /// The targets that they are for.
    pub subjects: Vec<RepoPath>,
    /// A person's tests are run, and never written.
    pub is_masons: bool,
    pub old: Option<String>,
    pub needs_writing: bool,
    pub draft: Option<String>,
}

impl Work {
    pub fn open(
        context: &Context<'_>,
        path: &RepoPath,
        passed: &[Gate],
        settings: Settings,
        is_asked_for: bool,
        amendment: Option<Amendment>,
    ) -> Result<Self> {
        let (project, survey) = (context.project, context.survey()?);
        amendment.iter().try_for_each(|amendment| amendment.require_same_originals(project))?;
        let index = survey.catalog.spec_index(path.as_str()).context("its spec is gone")?;
        let spec = &survey.catalog.specs[index];
        let found_spec = String::from_utf8(survey.snapshot.read(path.as_str())?)?;
        let retained = failure::retained(project, path);
        let promoted = retained.as_ref().map(|kept| kept.promoted.clone()).unwrap_or_default();
        let retained = retained.filter(|kept| kept.found_hash == hash::of(found_spec.as_bytes()));
        let regions = survey.catalog.regions(spec);
        let mut work = Self {
            spec_path: path.clone(),
            spec: gates::amended(spec, retained.as_ref().map_or(&found_spec, |kept| &kept.spec), passed)?,
            found_spec,
            amendment,
            built_spec: None,
            other_causes: Vec::new(),
            sources: Vec::new(),
            tests: Vec::new(),
            deferred_tests: deferred_tests(survey, index),
            inputs: stamping::inputs(&survey.snapshot, &survey.catalog, spec, Product::Source),
            regions: regions.iter().map(|&region| region.clone()).collect(),
            found: BTreeMap::new(),
            behaviour_path: behaviour_path(survey, spec),
            discoveries: Vec::new(),
            answered: retained.map(|kept| kept.answered).unwrap_or_default(),
            promoted,
            concrete: None,
            behaviour: None,
            scope: None,
            is_code_current: !(settings.refactor && is_asked_for),
            keeps_code: settings.keeps_code,
            has_failed_first: false,
            remarks: Vec::new(),
            base: context.head().map(str::to_owned),
            is_spec_edited: false,
            reformatted: BTreeMap::new(),
            is_committed: false,
        };
        work.discoveries = work.fields()?.discovered;
        discovery::offer_again(&mut work);
        for target in &spec.targets {
            let finding = survey.finding(target).with_context(|| format!("{target} has no state"))?;
            work.add_source(project, finding, &regions, settings)?;
        }
        let writes_anew = settings.regenerate_tests && (is_asked_for || !work.is_code_current);
        for (path, subjects) in test_paths::choose(context, spec, writes_anew)? {
            work.add_tests(project, survey.finding(&path), path, subjects, writes_anew)?;
        }
        let replaceable = work
            .sources
            .iter()
            .map(|source| source.path.clone())
            .chain(work.tests.iter().map(|tests| tests.path.clone()));
        let concretes = survey.catalog.concretes_of(spec).map(|concrete| concrete.path.clone());
        let replaceable = replaceable.chain(concretes).chain([
            work.behaviour_path.clone(),
            names::concrete_beside(path),
            path.clone(),
        ]);
        work.found = replaceable.map(|path| (path.clone(), current_hash(project, &path))).collect();
        super::green::require_checkable_original(context, &work)?;
        Ok(work)
    }

    /// The version of the spec that has this hash.
    fn spec_with_hash(&self, project: &Project, stamped: Option<&str>) -> Option<String> {
        let is_wanted = |text: &[u8]| stamped.is_some_and(|stamped| hash::matches(stamped, text));
        let known = [Some(&self.found_spec), self.built_spec.as_ref()]
            .into_iter()
            .flatten()
            .find(|text| is_wanted(text.as_bytes()));
        known.cloned().or_else(|| {
            String::from_utf8(
                Git(project.root()).earlier_text(&self.spec_path, is_wanted).filter(|_| stamped.is_some())?,
            )
            .ok()
        })
    }

    fn asks_the_same(&self, earlier: Option<&String>) -> bool {
        earlier.is_some_and(|earlier| edit::differ_only_in_bookkeeping(earlier.as_bytes(), self.spec.as_bytes()))
    }

    fn add_source(
        &mut self,
        project: &Project,
        finding: &Finding,
        regions: &[&ProtectedRegion],
        settings: Settings,
    ) -> Result<()> {
        let path = &finding.path;
        let mut source = Source { path: path.clone(), old: None, is_surgical: false, tail: None, draft: None };
        let mut built_spec = None;
        if let Some(saved) = files::read_optional(&project.path(path))? {
            let found = stamping::locate(project, path, &saved);
            let (own, tail) = Source::split(project, path, &saved, regions)?;
            (source.old, source.tail) = (Some(own), tail);
            built_spec = self
                .spec_with_hash(project, found.and_then(|found| found.header.spec_hash).as_deref())
                .filter(|_| !finding.edited);
            source.is_surgical = built_spec.is_some() && !settings.refactor;
        }
        self.other_causes.extend(finding.upstream.iter().map(|changed| format!("{changed} changed")));
        self.is_code_current &= finding.upstream.is_empty() && self.asks_the_same(built_spec.as_ref());
        self.built_spec = self.built_spec.take().or(built_spec);
        self.sources.push(source);
        Ok(())
    }

    fn add_tests(
        &mut self,
        project: &Project,
        finding: Option<&Finding>,
        path: RepoPath,
        subjects: Vec<RepoPath>,
        writes_anew: bool,
    ) -> Result<()> {
        let saved = files::read_optional(&project.path(&path))?;
        if saved.is_none() && self.is_code_current && !writes_anew && self.discoveries.is_empty() {
            return Ok(());
        }
        let mut tests = Tests {
            is_masons: saved.is_none() || finding.is_some(),
            needs_writing: saved.is_none(),
            path,
            subjects,
            old: None,
            draft: None,
        };
        if let Some((saved, finding)) = saved.zip(finding) {
            let stamped = stamping::locate(project, &tests.path, &saved).and_then(|found| found.header.spec_hash);
            tests.needs_writing = writes_anew
                || finding.edited
                || !self.asks_the_same(self.spec_with_hash(project, stamped.as_deref()).as_ref());
            tests.old = Some(text::decode(tests.path.as_str(), &header::strip(tests.path.name(), &saved))?);
        }
        self.tests.push(tests);
        Ok(())
    }

    /// Why the job's files would be orphans, if its spec no longer stands behind them.
    pub fn lost_spec(&self, context: &Context<'_>) -> Result<Option<String>> {
        let path = &self.spec_path;
        if let Some(amendment) = self.amendment.as_ref().filter(|_| !self.is_committed) {
            return (!amendment.applies(context.project)).then(|| amendment.outrun(context.project)).transpose();
        }
        if self.found.get(path) == Some(&current_hash(context.project, path)) {
            return Ok(None);
        }
        let catalog = &context.survey()?.catalog;
        let Some(spec) = catalog.spec_index(path.as_str()).map(|index| &catalog.specs[index]) else {
            return Ok(Some(format!("{path} was moved or deleted while the run was going.")));
        };
        let has_same_targets = spec.targets.iter().eq(self.sources.iter().map(|source| &source.path));
        Ok((spec.problems.is_empty() && !has_same_targets)
            .then(|| format!("{path} came to name other files while the run was going.")))
    }

    pub fn fields(&self) -> Result<SpecFields> {
        let text = text::decode(self.spec_path.as_str(), self.spec.as_bytes())?;
        Ok(Parts::split(self.spec_path.as_str(), &text)?.fields(self.spec_path.as_str())?)
    }

    pub fn needs_mason(&self) -> bool {
        self.tests.iter().any(|tests| tests.needs_writing)
    }

    pub fn needs_agents(&self) -> bool {
        !self.is_code_current || self.needs_mason() || !self.discoveries.is_empty()
    }

    pub fn stage_after_questions(&self) -> Stage {
        if self.discoveries.is_empty() { Stage::Projecting } else { Stage::Discovering }
    }

    pub fn is_surgical(&self) -> bool {
        self.sources.iter().any(|source| source.is_surgical)
    }

    pub fn takes_over(&self) -> bool {
        self.amendment.as_ref().is_some_and(Amendment::takes_over)
    }

    pub fn is_first_build(&self) -> bool {
        self.sources.iter().all(|source| source.old.is_none())
    }

    pub fn header(&self, product: Product) -> Header {
        let header = Header {
            spec_hash: Some(hash::of(self.spec.as_bytes())),
            generated: Some(crate::project::now()),
            ..self.inputs.clone()
        };
        match product {
            Product::Source => header,
            Product::Tests => Header { principles_hash: None, concrete_manifest: BTreeMap::new(), ..header },
        }
    }

    pub fn add_providers(&mut self, manifest: BTreeMap<String, String>) {
        self.inputs.concrete_manifest.extend(manifest);
    }
}

/// When a change spans a spec and its dependents, their old tests would keep its code from landing, and
/// they cannot be rebuilt until it has.
fn deferred_tests(survey: &Survey, index: usize) -> Vec<RepoPath> {
    let (findings, dependents) = (survey.findings_by_spec(), survey.catalog.dependents());
    let downstream = |starts: Vec<usize>| {
        let reached = graph::reach(dependents.len(), starts, |from| dependents[from].iter().copied());
        (0..reached.len()).filter(move |&index| reached[index])
    };
    let is_stale = |&index: &usize| {
        findings[index].iter().any(|finding| matches!(finding.state, State::Stale | State::TestDrifted))
    };
    let rows =
        downstream(downstream(dependents[index].clone()).filter(is_stale).collect()).flat_map(|index| &findings[index]);
    rows.filter(|finding| finding.kind == Product::Tests).map(|finding| finding.path.clone()).collect()
}

/// Beside the spec, unless the project already keeps it under the target's name.
pub fn behaviour_path(survey: &Survey, spec: &Spec) -> RepoPath {
    let by_target =
        spec.targets.iter().map(|target| target.with_suffix(names::BEHAVIOUR)).find(|path| survey.snapshot.has(path));
    by_target
        .filter(|_| spec.targets.len() == 1)
        .unwrap_or_else(|| names::subject(&spec.path).with_suffix(names::BEHAVIOUR))
}
