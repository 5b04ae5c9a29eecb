//! Plan, then implement: a task is analysed, designed and cut into steps, and the steps are built and reviewed by phase.

pub mod adding;
pub mod brainstorm;
mod criteria;
pub mod ideas;
pub mod implementing;
mod options;
pub mod planning;
mod process;
mod rounds;
mod task;

use crate::project::Project;
use options::Options;
use task::{Folder, Task};

/// The task that the options mean, and whether they ask for nothing new.
pub fn claimed_task(project: &Project, options: &Options, folders: &[Folder]) -> Option<(String, bool)> {
    let written = Some(options.task.join(" ")).filter(|words| !words.is_empty());
    let task = Task::choose(project, written.as_deref(), folders).ok()?.ok()?;
    Some((task.to_string(), options.go_on.as_deref().is_none_or(str::is_empty)))
}
