//! The part of the graph that was asked for, and its form as a terminal tree.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};

use serde::Serialize;

use super::style::{dim, in_state};
use crate::freshness::{State, Survey};
use crate::header::Product;
use crate::project::RepoPath;
use crate::spec::graph::reach;

/// A deeper branch goes on as a tree of its own, so that a long chain does not run off the screen.
const MAX_TREE_DEPTH: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Spec,
    Concrete,
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Relation {
    Generates,
    Tests,
    Lowers,
    Extends,
    Uses,
    DependsOn,
}

impl From<Relation> for &str {
    fn from(relation: Relation) -> Self {
        match relation {
            Relation::Generates => "generates",
            Relation::Tests => "tested by",
            Relation::Lowers => "lowers to",
            Relation::Extends => "extends",
            Relation::Uses => "uses",
            Relation::DependsOn => "depends on",
        }
    }
}

#[derive(Serialize)]
pub struct Node<'a> {
    pub path: &'a RepoPath,
    pub layer: Layer,
    /// A spec has the gravest state of its files. A concrete spec has none.
    pub state: Option<State>,
    /// Each edge, with the index of the node that it leads to.
    pub edges: Vec<(Relation, usize)>,
}

pub struct Filter {
    /// Only these specs, what they depend on, and what a change to them reaches.
    pub scope: Option<Vec<usize>>,
    pub stale_only: bool,
    pub no_code: bool,
}

#[derive(Serialize)]
pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Graph<'a> {
    pub fn of(survey: &'a Survey, filter: &Filter) -> Self {
        let (catalog, findings) = (&survey.catalog, survey.findings_by_spec());
        let states: Vec<State> =
            findings.iter().map(|rows| rows.iter().map(|row| row.state).max().unwrap_or(State::Fresh)).collect();
        let mut is_shown = vec![true; catalog.specs.len()];
        if let Some(scope) = &filter.scope {
            is_shown = catalog.with_dependencies(scope.iter().copied());
            catalog.ripple(scope, &[]).specs.into_iter().for_each(|(index, _)| is_shown[index] = true);
        }
        let specs: Vec<usize> = (0..is_shown.len())
            .filter(|&index| is_shown[index] && !(filter.stale_only && states[index] == State::Fresh))
            .collect();
        let providers = |index: usize| {
            catalog.concretes[index].providers.iter().filter_map(|path| catalog.concrete_index(path.as_str()))
        };
        let is_whole = filter.scope.is_none() && !filter.stale_only;
        let concretes = reach(
            catalog.concretes.len(),
            specs.iter().flat_map(|&index| catalog.specs[index].concrete.iter().copied()),
            providers,
        );
        let concretes: Vec<usize> = (0..concretes.len()).filter(|&index| is_whole || concretes[index]).collect();

        let spec_node = |index: usize| specs.binary_search(&index).ok();
        let concrete_node = |index: usize| concretes.binary_search(&index).ok().map(|at| specs.len() + at);
        let (mut nodes, mut files) = (Vec::new(), Vec::new());
        for &index in &specs {
            let spec = &catalog.specs[index];
            let mut edges = Vec::new();
            for finding in findings[index].iter().filter(|finding| !filter.no_code && finding.path != spec.path) {
                let relation = if finding.kind == Product::Tests { Relation::Tests } else { Relation::Generates };
                edges.push((relation, specs.len() + concretes.len() + files.len()));
                files.push(Node {
                    path: &finding.path,
                    layer: Layer::Code,
                    state: Some(finding.state),
                    edges: Vec::new(),
                });
            }
            edges.extend(spec.concrete.iter().filter_map(|&own| Some((Relation::Lowers, concrete_node(own)?))));
            edges.extend(
                spec.dependencies.iter().filter_map(|&dependency| Some((Relation::DependsOn, spec_node(dependency)?))),
            );
            nodes.push(Node { path: &spec.path, layer: Layer::Spec, state: Some(states[index]), edges });
        }
        for &index in &concretes {
            let concrete = &catalog.concretes[index];
            let relation = |provider: usize| {
                if concrete.parent.as_ref() == Some(&catalog.concretes[provider].path) {
                    Relation::Extends
                } else {
                    Relation::Uses
                }
            };
            let edges =
                providers(index).filter_map(|provider| Some((relation(provider), concrete_node(provider)?))).collect();
            nodes.push(Node { path: &concrete.path, layer: Layer::Concrete, state: None, edges });
        }
        nodes.append(&mut files);
        Self { nodes }
    }

    /// The states that occur, with the nodes that have each.
    pub(super) fn by_state(&self) -> BTreeMap<State, Vec<usize>> {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for (index, node) in self.nodes.iter().enumerate() {
            node.state.into_iter().for_each(|state| grouped.entry(state).or_default().push(index));
        }
        grouped
    }

    pub fn write_tree(&self, out: &mut impl Write) -> io::Result<()> {
        let mut has_parent = vec![false; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.edges).for_each(|&(_, child)| has_parent[child] = true);
        let (roots, in_cycles): (Vec<usize>, Vec<usize>) = (0..self.nodes.len()).partition(|&index| !has_parent[index]);
        let mut tree = Tree {
            graph: self,
            is_open: vec![false; self.nodes.len()],
            roots: roots.into_iter().chain(in_cycles).collect(),
        };
        while let Some(root) = tree.roots.pop_front() {
            if !tree.is_open[root] {
                writeln!(out, "{}", tree.label(root))?;
                tree.write_branches(root, "", 1, out)?;
            }
        }
        if self.nodes.is_empty() { writeln!(out, "Nothing to show.") } else { Ok(()) }
    }
}

struct Tree<'a> {
    graph: &'a Graph<'a>,
    /// The node's branches have been written.
    is_open: Vec<bool>,
    roots: VecDeque<usize>,
}

impl Tree<'_> {
    fn label(&self, index: usize) -> String {
        let Node { path, state, .. } = &self.graph.nodes[index];
        state.map_or_else(|| path.to_string(), |state| format!("{path} {}", in_state(state, format_args!("[{state}]"))))
    }

    fn write_branches(&mut self, index: usize, indent: &str, depth: usize, out: &mut impl Write) -> io::Result<()> {
        self.is_open[index] = true;
        let edges = &self.graph.nodes[index].edges;
        for (position, &(relation, child)) in edges.iter().enumerate() {
            let (branch, below) = if position + 1 == edges.len() { ("└─", "   ") } else { ("├─", "│  ") };
            let remark = match () {
                () if self.graph.nodes[child].edges.is_empty() => "",
                () if self.is_open[child] => " (see above)",
                () if depth == MAX_TREE_DEPTH => " (see below)",
                () => "",
            };
            writeln!(out, "{indent}{branch} {} {}{remark}", dim(<&str>::from(relation)), self.label(child))?;
            if remark.is_empty() {
                self.write_branches(child, &[indent, below].concat(), depth + 1, out)?;
            } else if !self.is_open[child] {
                self.roots.push_front(child);
            }
        }
        Ok(())
    }
}
