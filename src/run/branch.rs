//! A run builds on the branch that it began on, unless the person moves it.

use anyhow::{Result, bail};

use super::Checkpoint;
use crate::project::Project;
use crate::project::git::Checkout;
use crate::project::text::one_line;

/// In place of a workflow's number for a job: the question is about the whole run.
pub const WHOLE_RUN: usize = usize::MAX;
pub const SUBJECT: &str = "the branch";
pub const MOVE: &str = "move";

pub fn current(project: &Project) -> Option<String> {
    Checkout::containing(project.root()).map(|checkout| checkout.branch())
}

/// The question to ask if another branch is checked out. While git is in the middle of something, nothing can go on.
pub fn checkpoint(project: &Project, own: Option<&str>) -> Result<Option<Checkpoint>> {
    let Some((checkout, own)) = Checkout::containing(project.root()).zip(own) else { return Ok(None) };
    if let Some(operation) = checkout.unfinished_operation() {
        bail!("a git {operation} is under way; finish it, and `unslop-guard run next` goes on");
    }
    let now = checkout.branch();
    let shown = |name: &str| if name.is_empty() { "no branch".to_owned() } else { format!("`{}`", one_line(name)) };
    let question =
        format!("The run began on {}, and you are now on {}. Where should it commit?", shown(own), shown(&now));
    let options = [("back", "Where it began; I have switched back"), (MOVE, "Where I am now")];
    Ok((now != own).then(|| Checkpoint::new(WHOLE_RUN, SUBJECT, question, &options, b"")))
}
