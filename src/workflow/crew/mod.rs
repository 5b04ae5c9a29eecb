//! What SDD and ship share: plans in Markdown, work that must pass the gates and the hard blocks, and its grading.

pub mod changes;
mod commit;
mod delivery;
pub mod hard_blocks;
pub mod inspection;
pub mod markdown;
pub mod rubric;
pub mod rules;
pub mod work;

use anyhow::Result;

pub use delivery::{Delivered, Review, complete};

use crate::policy::{PLAN_FOLDERS, Role};
use crate::project::RepoPath;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, Document, Order};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts;

/// The most Developers that work at once.
pub const MAX_DEVELOPERS: usize = 5;

/// Leaves the plans out of a copy. An agent gets the part that concerns it, and a new mark outdates no test run.
pub fn without_plans(context: &Context<'_>, mut contents: Contents) -> Contents {
    let entries = PLAN_FOLDERS.iter().flat_map(|folder| walkdir::WalkDir::new(context.project.path(folder))).flatten();
    let paths =
        entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| context.project.relative(entry.path()));
    contents.changed.extend(paths.map(|path| (path, None)));
    contents
}

/// An order for a role that studies a copy of the project, and writes only its own documents.
pub fn study(context: &Context<'_>, role: Role, model: &str, task: String, copy: Contents) -> Order {
    Order { tree: Some(without_plans(context, copy)), ..Order::new(role, model, task) }
}

/// The principles, and the skills that apply to every file.
pub fn guidance(context: &Context<'_>) -> Vec<Document> {
    facts::guidance(context.project, &[])
}

/// Changes plans and marks, without a commit.
pub fn write(
    script: &mut Script<'_>,
    name: &str,
    change: impl FnOnce(&Context<'_>, &mut Changeset<'_>) -> Result<()>,
) -> Flow<()> {
    let landing = |context: &Context<'_>| {
        let mut changeset = Changeset::uncommitted(context);
        change(context, &mut changeset)?;
        changeset.into_landing(name)
    };
    script.land(name, landing).map(drop)
}

/// One of the units that wait for each other, if any do.
pub fn in_a_cycle(dependencies: &[Vec<usize>]) -> Option<usize> {
    let edges =
        dependencies.iter().enumerate().flat_map(|(unit, needed)| needed.iter().map(move |&other| (unit, other)));
    let graph = petgraph::graph::DiGraph::<(), (), usize>::from_edges(edges);
    let groups = petgraph::algo::kosaraju_scc(&graph);
    let cycle = groups.into_iter().find(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))?;
    cycle.into_iter().map(|node| node.index()).min()
}

pub fn path(fixed: &str) -> RepoPath {
    RepoPath::default().child(fixed)
}

pub fn bullets<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("\n- {item}")).collect()
}
