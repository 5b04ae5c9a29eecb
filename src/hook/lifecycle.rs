//! Events about conversations and agents, as opposed to tool calls.

use anyhow::Result;

use super::event::Event;
use super::reply::Reply;
use crate::freshness::watch;
use crate::project::Project;
use crate::run::consent::{self, Session};
use crate::run::{Directive, Summary, attendance};
use crate::setup::plugin;

pub fn handle(event: &Event<'_>) -> Result<Reply> {
    let (caller, session, home) = (event.caller(), &event.session_id, event.home());
    match (event.hook_event_name.as_ref(), &home) {
        ("SubagentStop", _) => {
            let project =
                caller.tie(home.as_ref()).map(|(_, project)| project).or(home.filter(|_| caller.role().is_some()));
            project.map(|project| attendance::stopped(&project, caller.agent())).transpose()?;
        }
        ("SubagentStart", Some(project)) if caller.role().is_some() => attendance::started(project, caller.agent())?,
        ("UserPromptExpansion", Some(project)) if caller.agent_id.is_none() => {
            if let Some(command) = event.command_name.as_deref().and_then(|name| name.strip_prefix("unslop:")) {
                consent::typed(project, session, command, event.command_args.as_deref().unwrap_or_default())?;
            }
        }
        ("SessionStart", Some(project)) => return greet(event, project),
        ("SessionEnd", _) => {
            let project = home.clone().or_else(|| attendance::project_dispatched_from(session));
            project.map(|project| attendance::session_ended(&project, session)).transpose()?;
        }
        ("Stop", Some(project)) => return remind(event, project),
        _ => {}
    }
    Ok(Reply::Silence)
}

fn greet(event: &Event<'_>, project: &Project) -> Result<Reply> {
    // Agents outlive a compaction, but not their client.
    if matches!(event.source.as_deref(), Some("startup" | "resume")) {
        attendance::reconcile(project, &event.session_id, &[])?;
    }
    consent::forget_old(project)?;
    Session::update(project, &event.session_id, |_| ())?;
    watch::forget(project)?;

    let runs = Summary::all_open(project).into_iter().map(|Summary { id, workflow, .. }| {
        format!("unslop: run {id} (/unslop:{workflow}) is unfinished. The user can take it up with `/unslop:sync --resume`, or drop it with `unslop-guard run abort --run {id}`.")
    });
    let lines: Vec<String> = runs.chain(plugin::keep_in_step()?).collect();
    Ok(if lines.is_empty() { Reply::Silence } else { Reply::Context(lines.join("\n")) })
}

/// Reminds the conversation that drives a run, once for each state that the run is left in.
fn remind(event: &Event<'_>, project: &Project) -> Result<Reply> {
    let session = &event.session_id;
    if let Some(tasks) = &event.background_tasks {
        let agents = tasks.iter().filter(|task| task.r#type.as_deref().is_none_or(|kind| kind == "subagent"));
        let running =
            agents.filter(|task| task.status.as_deref().is_none_or(|status| matches!(status, "running" | "pending")));
        attendance::reconcile(project, session, &running.map(|task| task.id.as_str()).collect::<Vec<_>>())?;
    }
    let known = Session::load(project, session);
    let run = known.driven_run(project).filter(|_| !event.stop_hook_active);
    let Some(run) = run.filter(|run| matches!(run.directive(project), Directive::Dispatch { .. })) else {
        return Ok(Reply::Silence);
    };

    let state = Some(run.tickets.iter().map(|ticket| ticket.id.as_str()).collect::<String>());
    // A working agent's notification will wake the conversation.
    if known.reminded == state || run.tickets.iter().any(|ticket| attendance::is_working(project, &ticket.id)) {
        return Ok(Reply::Silence);
    }
    Session::update(project, session, |session| session.reminded = state)?;
    Ok(Reply::KeepGoing(format!(
        "unslop run {0} is not finished, and no agent is working on it. Dispatch the tickets of its last directive if you have not; \
         otherwise run `unslop-guard run next --run {0}`. If the user asked you to stop, say so and stop.",
        run.id
    )))
}
