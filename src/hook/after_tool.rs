//! PostToolUse: stamping a role's files, following dispatches and answers, and auditing commands.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde::Deserialize;

use super::event::Event;
use super::reply::Reply;
use super::{dispatch, tools};
use crate::freshness::watch::{self, Damage, Moment};
use crate::policy::{self, Access, Boundary, Decision, Role};
use crate::project::text::listed;
use crate::project::{Project, resolve};
use crate::run::{Ticket, attendance, consent};

pub fn handle(event: &Event<'_>) -> Result<Reply> {
    let has_failed = event.hook_event_name == "PostToolUseFailure";
    match event.tool()? {
        "Agent" | "Task" => follow_dispatch(event, has_failed)?,
        "AskUserQuestion" if !has_failed => note_answers(event)?,
        "Write" | "Edit" if !has_failed && !event.caller().is_main() => stamp(event)?,
        tool if tools::runs_shell(tool) || tool.starts_with("mcp__") => return audit(event),
        _ => {}
    }
    Ok(Reply::Silence)
}

fn stamp(event: &Event<'_>) -> Result<()> {
    let (input, cwd) = (tools::input_of(event)?, event.cwd()?);
    let access = tools::access(event, &input, &cwd)?;
    let (Access::Edit(path, _), Ok(standing)) = (&access, event.caller().standing(event.home(), &access)?) else {
        return Ok(());
    };
    let path = resolve::follow(path);
    standing
        .ticket
        .iter()
        .flat_map(|ticket| &ticket.writes)
        .filter(|file| file.path == path)
        .try_for_each(|file| file.stamp())
}

fn follow_dispatch(event: &Event<'_>, has_failed: bool) -> Result<()> {
    #[derive(Deserialize)]
    struct Input {
        prompt: String,
        subagent_type: Option<String>,
    }
    #[derive(Deserialize)]
    struct Response {
        status: String,
        #[serde(rename = "agentId")]
        agent: Option<String>,
    }
    let input: Input = event.input()?;
    let Some(role) = input.subagent_type.as_deref().and_then(Role::from_agent_type) else { return Ok(()) };
    let Some((Ticket { id, .. }, project)) = dispatch::ticket_in(&input.prompt, role, event.home().as_ref())? else {
        return Ok(());
    };
    match event.response().filter(|_| !has_failed) {
        Some(Response { status, agent: Some(agent) }) if status == "async_launched" => {
            attendance::tie(&project, &id, &agent, &event.session_id).map(drop)
        }
        _ => attendance::returned(&project, &id),
    }
}

fn note_answers(event: &Event<'_>) -> Result<()> {
    #[derive(Deserialize)]
    struct Response {
        answers: BTreeMap<String, String>,
    }
    let Some((project, Response { answers })) = event.home().zip(event.response()) else { return Ok(()) };
    answers.iter().try_for_each(|(question, label)| consent::chose(&project, &event.session_id, question, label))
}

fn audit(event: &Event<'_>) -> Result<Reply> {
    let (input, cwd) = (tools::input_of(event)?, event.cwd()?);
    let Some(project) = event.home() else { return Ok(Reply::Silence) };
    let mark = consent::mark_path(&project, &event.tool_use_id);
    let start = match watch::changed_at(&mark) {
        Some(marked) => std::fs::remove_file(&mark).map(|()| marked)?,
        None if may_write_unseen(&project, &tools::access(event, &input, &cwd)?) => estimated_start(event),
        None => return Ok(Reply::Silence),
    };
    Ok(report(&project, &watch::damage_since(&project, start)?))
}

/// For a call that left no mark. One that was understood needs no audit, unless it should have been refused.
fn may_write_unseen(project: &Project, access: &Access<'_>) -> bool {
    let judgement = policy::judge(&Boundary::OPEN, Some(project), access);
    judgement.needs_audit || judgement.verdict.decision == Decision::Deny
}

fn estimated_start(event: &Event<'_>) -> Moment {
    /// Between the command's end and this hook's start.
    const SLACK: Duration = Duration::from_millis(500);
    let duration = event
        .duration_ms
        .and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok())
        .unwrap_or(Duration::from_secs(120));
    let start =
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(duration.saturating_add(SLACK));
    (start.as_secs().cast_signed(), start.subsec_nanos().into())
}

fn report(project: &Project, damage: &[(crate::project::RepoPath, Damage)]) -> Reply {
    if damage.is_empty() {
        return Reply::Silence;
    }
    let described = damage.iter().map(|(path, damage)| {
        let spec = crate::freshness::stamping::spec_of(project, path);
        format!("{path} ({}; its spec is {spec})", if *damage == Damage::Removed { "removed" } else { "edited" })
    });
    Reply::Context(format!(
        "unslop [audit]: that command changed generated files: {}. Nothing was restored. Tell the user. \
         To undo it, run `git restore FILE`. To keep the effect, edit the spec and run /unslop:sync; \
         or the user can accept a file as it stands with `unslop-guard stamp FILE`.",
        listed(described)
    ))
}
