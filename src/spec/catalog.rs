//! All of a project's specs, linked to each other and to their files.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::concrete::locate;
use super::document::reference;
use super::front::{Permit, ProtectedRegion};
use super::{Concrete, Spec, front, graph, inherit, names};
use crate::project::text::{self, listed};
use crate::project::{Problem, Project, RepoPath, Snapshot, files};

/// Both lists are sorted by path.
pub struct Catalog {
    pub specs: Vec<Spec>,
    pub concretes: Vec<Concrete>,
}

impl Catalog {
    /// Reads every spec. A fault is recorded on the spec that has it, and stops nothing else.
    pub fn load(snapshot: &Snapshot) -> Self {
        let named = |suffix: &str| {
            let is_named = |path: &&RepoPath| path.as_str().ends_with(suffix) && path.name().len() > suffix.len();
            let mut paths: Vec<_> =
                snapshot.listing.files.iter().chain(&snapshot.listing.symlinks).filter(is_named).collect();
            paths.sort();
            paths.into_par_iter()
        };
        let read = |path: &RepoPath| snapshot.read(path.as_str());
        let mut catalog = Self {
            specs: named(names::SPEC).map(|path| Spec::read(path.clone(), read(path))).collect(),
            concretes: named(names::CONCRETE)
                .map(|path| Concrete::read(path.clone(), read(path), |provider| snapshot.has(provider)))
                .collect(),
        };
        catalog.link_dependencies(snapshot);
        catalog.link_concretes(snapshot);
        catalog.report_cycles(snapshot);
        catalog.report_collisions(snapshot);
        catalog
    }

    pub fn spec_index(&self, path: &str) -> Option<usize> {
        self.specs.binary_search_by(|spec| spec.path.as_str().cmp(path)).ok()
    }

    pub fn concrete_index(&self, path: &str) -> Option<usize> {
        self.concretes.binary_search_by(|concrete| concrete.path.as_str().cmp(path)).ok()
    }

    pub fn concrete(&self, path: &RepoPath) -> Option<&Concrete> {
        self.concrete_index(path.as_str()).map(|index| &self.concretes[index])
    }

    pub fn concretes_of<'a>(&'a self, spec: &'a Spec) -> impl Iterator<Item = &'a Concrete> + Clone {
        spec.concrete.iter().map(|&index| &self.concretes[index])
    }

    /// The spec at `path`, or the one that manages the file or owns the concrete spec there.
    pub fn spec_for(&self, path: &RepoPath) -> Option<usize> {
        self.spec_index(path.as_str())
            .or_else(|| self.concrete(path)?.source)
            .or_else(|| self.specs.iter().position(|spec| spec.targets.contains(path)))
    }

    /// Every concrete spec upstream of this spec's own, with the direct provider that leads to it.
    pub fn providers(&self, spec: &Spec) -> BTreeMap<RepoPath, RepoPath> {
        self.upstream_of(self.concretes_of(spec).flat_map(|concrete| &concrete.providers))
    }

    /// The `direct` providers and all of theirs, each with the direct one that leads to it.
    pub fn upstream_of<'a>(&'a self, direct: impl Iterator<Item = &'a RepoPath>) -> BTreeMap<RepoPath, RepoPath> {
        let mut queue: std::collections::VecDeque<_> = direct.map(|provider| (provider, provider)).collect();
        let mut found = BTreeMap::new();
        while let Some((provider, through)) = queue.pop_front() {
            if !found.contains_key(provider) {
                found.insert(provider.clone(), through.clone());
                let upstream = self.concrete(provider).into_iter().flat_map(|concrete| &concrete.providers);
                queue.extend(upstream.map(|next| (next, through)));
            }
        }
        found
    }

    /// The `blocked-by` entries in force, from the spec and its lasting concrete specs.
    pub fn permits<'a>(&'a self, spec: &'a Spec) -> impl Iterator<Item = &'a Permit> {
        let lasting = self.concretes_of(spec).filter(|concrete| !concrete.is_ephemeral());
        spec.fields.blocked_by.iter().chain(lasting.flat_map(|concrete| &concrete.fields.blocked_by))
    }

    pub fn regions<'a>(&'a self, spec: &'a Spec) -> Vec<&'a ProtectedRegion> {
        let declared = self.concretes_of(spec).flat_map(|concrete| &concrete.fields.protected_regions);
        declared.chain(&spec.fields.protected_regions).collect()
    }

    fn link_dependencies(&mut self, snapshot: &Snapshot) {
        let indices: HashMap<&str, usize> = self.specs.iter().map(|spec| spec.path.as_str()).zip(0..).collect();
        let link = |spec: &Spec| {
            let (mut found, mut problems) = (Vec::new(), Vec::new());
            for written in &spec.fields.depends_on {
                let index = indices.get(written.as_str()).or_else(|| {
                    indices.get(locate(&spec.path, written, |path| indices.contains_key(path.as_str()))?.as_str())
                });
                match index {
                    Some(&index) => found.push(index),
                    None => problems.push(self.missing_dependency(snapshot, spec, written)),
                }
            }
            found.sort_unstable();
            found.dedup();
            (found, problems)
        };
        let links: Vec<_> = self.specs.par_iter().map(link).collect();
        for (spec, (dependencies, problems)) in self.specs.iter_mut().zip(links) {
            spec.dependencies = dependencies;
            spec.problems.extend(problems);
        }
    }

    fn missing_dependency(&self, snapshot: &Snapshot, spec: &Spec, written: &str) -> Problem {
        let text = source_text(snapshot, &spec.path);
        let path = match reference(&spec.path, &text, "depends-on", &RepoPath::default(), written) {
            Ok(path) => path,
            Err(problem) => return problem,
        };
        let with_suffix = path.with_suffix(names::SPEC);
        let hint = if self.spec_index(with_suffix.as_str()).is_some() {
            format!("name the spec, `{with_suffix}`")
        } else if snapshot.has(&path) {
            "that file is not a spec, or is ignored, or belongs to a nested project".to_owned()
        } else {
            "correct the path, which is relative to the project's root, or remove the entry".to_owned()
        };
        let line = front::line_of(&text, "depends-on", written);
        Problem::new(spec.path.as_str(), line, format!("the dependency `{written}` is missing"), hint)
    }

    fn link_concretes(&mut self, snapshot: &Snapshot) {
        for index in 0..self.concretes.len() {
            let concrete = &self.concretes[index];
            let source = match concrete.fields.source_spec.as_deref() {
                Some(written) => [concrete.path.parent(), RepoPath::default()]
                    .iter()
                    .find_map(|base| self.spec_index(base.join_written(written).ok()?.as_str())),
                None => concrete
                    .path
                    .without_suffix(names::CONCRETE)
                    .and_then(|subject| self.spec_index(subject.with_suffix(names::SPEC).as_str())),
            };
            let at = |key, value: &str, message: String, hint: &str| {
                let line = front::line_of(&source_text(snapshot, &concrete.path), key, value);
                Problem::new(concrete.path.as_str(), line, message, hint)
            };
            let lost_source = concrete.fields.source_spec.as_deref().filter(|_| source.is_none()).map(|written| {
                at("source-spec", written, format!("the spec `{written}` is missing"), "correct or remove this file")
            });
            let too_long = inherit::chain_is_too_long(self, concrete).then(|| {
                let message = format!("the `extends` chain holds more than {} files", inherit::MAX_CHAIN);
                at("extends", "", message, "merge two levels, or use `concrete-dependencies`")
            });

            let concrete = &mut self.concretes[index];
            concrete.problems.extend(lost_source.into_iter().chain(too_long));
            concrete.source = source;
            if let Some(source) = source {
                self.specs[source].concrete.push(index);
            }
        }
        for spec in self.specs.iter_mut().filter(|spec| !spec.is_unit()) {
            let declared: Vec<_> = spec.concrete.iter().flat_map(|&at| self.concretes[at].targets.clone()).collect();
            if !declared.is_empty() {
                spec.targets = declared;
            }
        }
    }

    fn report_cycles(&mut self, snapshot: &Snapshot) {
        let cycle_problem = |file: &RepoPath, key, members: &str| {
            let line = front::line_of(&source_text(snapshot, file), key, "");
            let hint = "remove one of these edges, or move what they share into a spec of its own";
            Problem::new(file.as_str(), line, format!("dependency cycle among {members}"), hint)
        };
        for cycle in graph::cycles(self.specs.iter().map(|spec| spec.dependencies.iter().copied())) {
            let members = listed(cycle.iter().map(|&index| &self.specs[index].path));
            for index in cycle {
                let spec = &mut self.specs[index];
                spec.is_in_cycle = true;
                spec.problems.push(cycle_problem(&spec.path, "depends-on", &members));
            }
        }
        let edges = self
            .concretes
            .iter()
            .map(|concrete| concrete.providers.iter().filter_map(|provider| self.concrete_index(provider.as_str())));
        for cycle in graph::cycles(edges) {
            let members = listed(cycle.iter().map(|&index| &self.concretes[index].path));
            for index in cycle {
                let concrete = &mut self.concretes[index];
                let key = if concrete.parent.is_some() { "extends" } else { "concrete-dependencies" };
                concrete.problems = vec![cycle_problem(&concrete.path, key, &members)];
            }
        }
    }

    fn report_collisions(&mut self, snapshot: &Snapshot) {
        let mut claims: Vec<(&RepoPath, usize)> = Vec::new();
        for (index, spec) in self.specs.iter().enumerate() {
            claims.extend(spec.targets.iter().map(|target| (target, index)));
        }
        claims.sort();
        let mut problems = Vec::new();
        for rivals in claims.chunk_by(|a, b| a.0 == b.0).filter(|rivals| rivals.len() > 1) {
            let target = rivals[0].0;
            let claimants = listed(rivals.iter().map(|&(_, index)| &self.specs[index].path));
            for &(_, index) in rivals {
                let spec = &self.specs[index];
                let declaring = self.concretes_of(spec).find(|concrete| concrete.targets.contains(target));
                let (file, key) = declaring.map_or((&spec.path, "managed-file"), |found| (&found.path, "targets"));
                let line = front::line_of(&source_text(snapshot, file), key, target.as_str());
                let message = format!("collision: {target} is claimed by {claimants}");
                problems.push((index, Problem::new(file.as_str(), line, message, "let one spec manage the file")));
            }
        }
        problems.dedup();
        for (index, problem) in problems {
            self.specs[index].problems.push(problem);
        }
        for spec in &mut self.specs {
            spec.targets.sort();
            spec.targets.dedup();
        }
    }
}

/// Read again only to place a fault, so that sound specs need not be kept in memory.
fn source_text(snapshot: &Snapshot, path: &RepoPath) -> String {
    text::decode(path.as_str(), &snapshot.read(path.as_str()).unwrap_or_default()).unwrap_or_default()
}

/// The files that one spec claims, judged from it and the concrete spec beside it, without a scan.
pub fn claimed_files(project: &Project, spec: &RepoPath) -> Vec<RepoPath> {
    let beside = names::concrete_beside(spec);
    let concrete = Concrete::read(beside.clone(), files::read(&project.path(&beside)), |_| false);
    let spec = Spec::read(spec.clone(), files::read(&project.path(spec)));
    if spec.is_unit() || concrete.targets.is_empty() { spec.targets } else { concrete.targets }
}
