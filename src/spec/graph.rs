//! Order and reach in the graph of specs. Nothing here recurses, so a chain may be any length.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::graph::{DiGraph, NodeIndex};

use super::{Catalog, Spec};

/// Each group of nodes that depend on each other, sorted. Nodes that only depend on a cycle are left out.
pub fn cycles<E: IntoIterator<Item = usize>>(edges: impl Iterator<Item = E>) -> Vec<Vec<usize>> {
    let pairs = edges.enumerate().flat_map(|(from, targets)| targets.into_iter().map(move |to| (from, to)));
    let graph = DiGraph::<(), ()>::from_edges(pairs.map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
    let cyclic = groups.filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
    let sorted = |group: Vec<NodeIndex>| {
        let mut members: Vec<_> = group.into_iter().map(NodeIndex::index).collect();
        members.sort_unstable();
        members
    };
    cyclic.map(sorted).collect()
}

/// Marks the `starts` and all that `next` leads to from them.
pub fn reach<E: IntoIterator<Item = usize>>(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> E,
) -> Vec<bool> {
    let mut reached = vec![false; count];
    let mut pending: Vec<usize> = starts.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            pending.extend(next(node));
        }
    }
    reached
}

fn reversed<E: IntoIterator<Item = usize>>(count: usize, edges: impl Fn(usize) -> E) -> Vec<Vec<usize>> {
    let mut sources = vec![Vec::new(); count];
    for from in 0..count {
        edges(from).into_iter().for_each(|to| sources[to].push(from));
    }
    sources
}

/// How a change reaches a spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Direct,
    /// Through `depends-on`.
    Transitive,
    /// Only through `extends` or `concrete-dependencies`.
    GhostStale,
}

pub struct Ripple {
    /// In build order.
    pub specs: Vec<(usize, Cause)>,
    pub concretes: Vec<usize>,
}

impl Catalog {
    pub fn dependents(&self) -> Vec<Vec<usize>> {
        reversed(self.specs.len(), |index| self.specs[index].dependencies.iter().copied())
    }

    /// The other specs whose concrete specs supply this one's strategy.
    pub fn strategy_sources(&self, index: usize) -> Vec<usize> {
        let providers = self.providers(&self.specs[index]);
        providers.keys().filter_map(|path| self.concrete(path)?.source).filter(|&source| source != index).collect()
    }

    /// Marks the specs and everything that they depend on.
    pub fn with_dependencies(&self, specs: impl IntoIterator<Item = usize>) -> Vec<bool> {
        reach(self.specs.len(), specs, |index| self.specs[index].dependencies.iter().copied())
    }

    /// Dependencies first, then the smallest path. A strategy edge gives way where it contradicts
    /// `depends-on`. The members of a cycle come as late as they can, but before their dependents.
    pub fn build_order(&self) -> Vec<usize> {
        let count = self.specs.len();
        let (dependents, consumers) = (self.dependents(), reversed(count, |index| self.strategy_sources(index)));
        let mut unmet: Vec<usize> = self.specs.iter().map(|spec| spec.dependencies.len()).collect();
        let mut unsupplied = vec![0_usize; count];
        consumers.iter().flatten().for_each(|&consumer| unsupplied[consumer] += 1);

        let entry = |index: usize, unsupplied: &[usize]| Reverse((unsupplied[index] > 0, index));
        let mut ready: BinaryHeap<_> = (0..count).filter(|&i| unmet[i] == 0).map(|i| entry(i, &unsupplied)).collect();
        let mut in_cycles = (0..count).filter(|&index| self.specs[index].is_in_cycle);
        let (mut order, mut placed) = (Vec::with_capacity(count), vec![false; count]);
        while let Some(index) = ready.pop().map(|Reverse((_, index))| index).or_else(|| in_cycles.next()) {
            if std::mem::replace(&mut placed[index], true) {
                continue;
            }
            order.push(index);
            dependents[index].iter().for_each(|&next| unmet[next] -= 1);
            consumers[index].iter().for_each(|&next| unsupplied[next] -= 1);
            let freed = dependents[index].iter().chain(&consumers[index]).filter(|&&next| unmet[next] == 0);
            ready.extend(freed.map(|&next| entry(next, &unsupplied)));
        }
        order
    }

    /// All specs, or the named ones and what they depend on.
    pub fn in_build_order(&self, named: Option<&[usize]>) -> Vec<&Spec> {
        let wanted = named.map(|named| self.with_dependencies(named.iter().copied()));
        let order = self.build_order().into_iter().filter(|&index| wanted.as_ref().is_none_or(|wanted| wanted[index]));
        order.map(|index| &self.specs[index]).collect()
    }

    /// What a change to these specs and concrete specs reaches.
    pub fn ripple(&self, specs: &[usize], concretes: &[usize]) -> Ripple {
        let dependents = self.dependents();
        let abstractly = reach(self.specs.len(), specs.iter().copied(), |index| dependents[index].iter().copied());
        let consumers = reversed(self.concretes.len(), |index| {
            self.concretes[index].providers.iter().filter_map(|provider| self.concrete_index(provider.as_str()))
        });
        let lowered = self.specs.iter().zip(&abstractly).filter(|(_, hit)| **hit).flat_map(|(spec, _)| &spec.concrete);
        let concretely =
            reach(self.concretes.len(), lowered.chain(concretes).copied(), |index| consumers[index].iter().copied());

        let mut is_direct = vec![false; self.specs.len()];
        let owners = concretes.iter().filter_map(|&index| self.concretes[index].source);
        specs.iter().copied().chain(owners).for_each(|index| is_direct[index] = true);
        let cause = |index: usize| match () {
            () if is_direct[index] => Some(Cause::Direct),
            () if abstractly[index] => Some(Cause::Transitive),
            () => self.specs[index].concrete.iter().any(|&at| concretely[at]).then_some(Cause::GhostStale),
        };
        Ripple {
            specs: self.build_order().into_iter().filter_map(|index| Some((index, cause(index)?))).collect(),
            concretes: (0..self.concretes.len()).filter(|&index| concretely[index]).collect(),
        }
    }
}
