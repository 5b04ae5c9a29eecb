//! A task, or the plan of features, has one run at a time, however that was started.

use super::command::Command;
use super::sdd::claimed_task;
use crate::project::Project;
use crate::run::Summary;

/// What the command works on, and whether it only asks to go on with that.
fn claim(project: &Project, command: &Command) -> Option<(String, bool)> {
    match command {
        Command::Ship(arguments) if !arguments.only_adds() => Some(("the plan".to_owned(), arguments.words.is_empty())),
        Command::PlanTask(arguments) => claimed_task(project, &arguments.options(), arguments.folders()),
        Command::ImplementTask(arguments) => claimed_task(project, &arguments.options(), arguments.folders()),
        _ => None,
    }
}

/// The arguments of an open run that the command takes up. The error says why it cannot start.
pub fn open_run(
    project: &Project,
    workflow: &str,
    arguments: &[String],
    command: &Command,
) -> Result<Option<Vec<String>>, String> {
    let Some((subject, goes_on)) = claim(project, command) else { return Ok(None) };
    let goes_on = goes_on && arguments.iter().all(|word| !word.starts_with("--") || word == "--continue");
    let is_rival = |run: &Summary| {
        let other = Command::parse(&run.workflow, &run.arguments).ok().and_then(|command| claim(project, &command));
        other.is_some_and(|(other, _)| other == subject)
    };
    match Summary::all_open(project).into_iter().find(is_rival) {
        None => Ok(None),
        Some(run) if run.workflow == workflow && (goes_on || run.arguments == arguments) => Ok(Some(run.arguments)),
        Some(Summary { id, workflow, .. }) => Err(format!(
            "Run {id} is at work on {subject}. Take it up with /unslop:{workflow} and no flags, or drop it with `unslop-guard run abort --run {id}`."
        )),
    }
}
