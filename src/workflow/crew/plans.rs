//! What every plan needs, whatever its format: a place, an order without cycles, and saving.

use anyhow::Result;

use crate::project::RepoPath;
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::spec::graph;
use crate::workflow::changeset::Changeset;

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
    graph::cycles(dependencies.iter().map(|needed| needed.iter().copied())).first().map(|cycle| cycle[0])
}

pub fn path(fixed: &str) -> RepoPath {
    RepoPath::default().child(fixed)
}
