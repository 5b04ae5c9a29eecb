//! One pass over a project: every spec read, every file judged.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::judge::Judge;
use super::{Finding, State, notes, strays, verification};
use crate::project::{Project, RepoPath, Snapshot};
use crate::spec::graph::Ripple;
use crate::spec::{Catalog, Spec};

pub struct Survey {
    pub snapshot: Snapshot,
    pub catalog: Catalog,
    /// Sorted by path.
    pub findings: Vec<Finding>,
}

impl Survey {
    pub fn of_working_tree(project: &Project) -> Result<Self> {
        Self::of(Snapshot::of_working_tree(project)?)
    }

    pub fn of(snapshot: Snapshot) -> Result<Self> {
        let mut catalog = Catalog::load(&snapshot);
        let stamps = super::judge::stored_stamps(&snapshot)?;
        let strays = strays::find(&snapshot, &stamps, &mut catalog);

        let judge = Judge::new(&snapshot, &catalog, &stamps)?;
        let mut findings: Vec<Finding> = catalog.specs.par_iter().flat_map_iter(|spec| judge.spec(spec)).collect();
        findings.par_extend(strays.par_iter().filter_map(|stray| judge.stray(stray)));
        findings.extend(judge.homeless_problems());
        notes::add(&snapshot, &catalog, &mut findings);
        verification::add(&snapshot, &mut findings);
        findings.iter_mut().for_each(|finding| finding.fix = finding.remedy());
        findings.par_sort_unstable_by(|a, b| (&a.path, &a.spec).cmp(&(&b.path, &b.spec)));
        Ok(Self { snapshot, catalog, findings })
    }

    pub fn finding(&self, path: &RepoPath) -> Option<&Finding> {
        let first = self.findings.partition_point(|finding| finding.path < *path);
        self.findings.get(first).filter(|finding| finding.path == *path)
    }

    /// The rows of each spec's files and tests, by the spec's index.
    pub fn findings_by_spec(&self) -> Vec<Vec<&Finding>> {
        let mut grouped = vec![Vec::new(); self.catalog.specs.len()];
        for finding in self.findings.iter().filter(|finding| finding.state != State::Orphaned) {
            if let Some(index) = self.catalog.spec_index(finding.spec.as_str()) {
                grouped[index].push(finding);
            }
        }
        grouped
    }

    /// The rows that name this spec, orphans included.
    pub fn findings_of<'a>(&'a self, spec: &'a RepoPath) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |finding| finding.spec == *spec)
    }

    /// A path that a person typed: from `cwd`, or else from the root. Claude Code completes names after an `@`.
    pub fn typed_path(&self, cwd: &Path, typed: &Path) -> Result<RepoPath> {
        let project = &self.snapshot.project;
        let bare = typed.to_str().and_then(|text| text.strip_prefix('@')).map(Path::new);
        let spellings = [Some(typed), bare].into_iter().flatten();
        let mut candidates =
            spellings.flat_map(|path| [cwd, project.root()].map(|base| project.argument(base, path).ok())).flatten();
        candidates
            .find(|path| project.path(path).exists() || self.finding(path).is_some())
            .map_or_else(|| project.argument(cwd, typed), Ok)
    }

    /// The specs that typed paths stand for. `None` if there are no paths.
    pub fn specs_named(&self, cwd: &Path, paths: &[PathBuf]) -> Result<Option<Vec<usize>>> {
        let mut specs = Vec::new();
        for typed in paths {
            let found = self.specs_at(&self.typed_path(cwd, typed)?);
            ensure!(!found.is_empty(), "{} is not a spec, and no spec names it", typed.display());
            specs.extend(found);
        }
        Ok((!paths.is_empty()).then_some(specs))
    }

    /// What a change to the typed specs, concrete specs or files reaches.
    pub fn ripple_from(&self, cwd: &Path, paths: &[PathBuf]) -> Result<Ripple> {
        let concrete = |typed: &PathBuf| self.catalog.concrete_index(self.typed_path(cwd, typed).ok()?.as_str());
        let others: Vec<PathBuf> = paths.iter().filter(|typed| concrete(typed).is_none()).cloned().collect();
        let concretes: Vec<usize> = paths.iter().filter_map(concrete).collect();
        Ok(self.catalog.ripple(&self.specs_named(cwd, &others)?.unwrap_or_default(), &concretes))
    }

    /// The specs that a path stands for: a spec, a concrete spec, a managed file, its tests, or a folder of any.
    fn specs_at(&self, path: &RepoPath) -> Vec<usize> {
        let by_row = || self.catalog.spec_index(self.finding(path)?.spec.as_str());
        if let Some(index) = by_row().or_else(|| self.catalog.spec_for(path)) {
            return vec![index];
        }
        let is_inside = |spec: &Spec| spec.targets.iter().chain([&spec.path]).any(|own| own.is_within(path.as_str()));
        (0..self.catalog.specs.len()).filter(|&index| is_inside(&self.catalog.specs[index])).collect()
    }
}
