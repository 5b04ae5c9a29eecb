//! PreToolUse: the verdict on a call.

use std::io::Write;

use anyhow::Result;
use serde::Deserialize;

use super::event::Event;
use super::reply::Reply;
use super::{dispatch, tools};
use crate::freshness::watch;
use crate::policy::{self, Access, Decision, GuardCall, Judgement, Verdict};
use crate::project::Project;
use crate::run::caller::Standing;
use crate::run::{Summary, consent, refusals};

pub fn handle(event: &Event<'_>) -> Result<Reply> {
    let (tool, caller) = (event.tool()?, event.caller());
    if caller.is_main() && tools::only_reads(tool) {
        return Ok(Reply::Silence);
    }
    let (input, cwd) = (tools::input_of(event)?, event.cwd()?);
    let access = tools::access(event, &input, &cwd)?;
    let (reply, project) = match caller.standing(event.home(), &access)? {
        Ok(standing) => (decide(event, &standing, &access)?, standing.project),
        Err(verdict) => (Reply::Verdict(verdict), event.home()),
    };
    if let (Reply::Verdict(verdict), Some(project)) = (&reply, &project)
        && verdict.decision >= Decision::Ask
    {
        // A full or read-only disk must not turn a clear refusal into a fault.
        let _ = refusals::record(project, caller.agent_type.or(caller.agent_id).unwrap_or("main"), tool, verdict);
    }
    Ok(reply)
}

fn decide(event: &Event<'_>, standing: &Standing, access: &Access<'_>) -> Result<Reply> {
    let (tool, project) = (event.tool()?, standing.project.as_ref());
    let judgement = policy::judge(&standing.boundary, project, access);
    if judgement.verdict.decision == Decision::Deny {
        return Ok(Reply::Verdict(judgement.verdict));
    }
    if let Access::Delegate { .. } = access {
        return dispatch::before(event, project);
    }
    let Some(project) = project else { return with_consent(event, standing, judgement).map(Reply::Verdict) };
    match tool {
        "AskUserQuestion" => return dispatch::before_question(event, project),
        "CronCreate" | "ScheduleWakeup" => return Ok(Reply::Verdict(scheduled_prompt(event))),
        // A role's command must not take away the permit of one that the main conversation is starting.
        _ if tools::runs_shell(tool) && standing.ticket.is_none() => consent::revoke_permit(project, &event.session_id),
        _ => {}
    }
    if judgement.needs_audit {
        // Without the mark, the audit falls back on the duration that Claude Code reports.
        let _ = mark_start(event, project);
    }
    Ok(Reply::Verdict(with_consent(event, standing, judgement)?))
}

/// Adds the verdict on each call of `unslop-guard` in a command.
fn with_consent(event: &Event<'_>, standing: &Standing, judgement: Judgement) -> Result<Verdict> {
    let Judgement { verdict, guard_calls, stands_alone, .. } = judgement;
    let mut verdicts = if stands_alone && verdict.decision == Decision::Pass { Vec::new() } else { vec![verdict] };
    for (call, project) in &guard_calls {
        let by_person = |run: &str| Summary::load(project, run).is_ok_and(|run| run.by_person);
        verdicts.push(match (call, &standing.ticket) {
            // `exec` runs any command, so the user's permission rules decide on it.
            (GuardCall::Confined { is_gate: true, .. }, Some(ticket)) if stands_alone && by_person(&ticket.run) => {
                Verdict::allow("own-step", "The project's tests, confined, in a run that you started.")
            }
            _ => consent::judge(project, &event.session_id, call, stands_alone)?,
        });
    }
    Ok(Verdict::strictest(verdicts))
}

fn scheduled_prompt(event: &Event<'_>) -> Verdict {
    #[derive(Deserialize)]
    struct Input {
        prompt: String,
    }
    match event.input().ok().and_then(|Input { prompt }| GuardCall::of_prompt(&prompt)) {
        Some(_) => Verdict::ask(
            "needs-person",
            "The model wants to schedule an unslop command, which would count as typed by you.",
        ),
        None => Verdict::PASS,
    }
}

/// Leaves a file whose time is that of the command's start, by the clock that dates files.
fn mark_start(event: &Event<'_>, project: &Project) -> Result<()> {
    watch::prepare(project)?;
    let path = consent::mark_path(project, &event.tool_use_id);
    let create = || std::fs::File::create(&path);
    let mut mark =
        create().or_else(|_| path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| create()))?;
    // Linux dates a change finely only if the file's time was just looked at.
    mark.metadata()?;
    Ok(mark.write_all(b"\n")?)
}

/// The verdict that a caller without a ticket would get for a call, with nothing recorded.
pub fn explain(project: &Project, event: &[u8]) -> Result<Verdict> {
    let event = super::parse(event)?;
    let (input, cwd, caller) = (tools::input_of(&event)?, event.cwd()?, event.caller());
    let access = tools::access(&event, &input, &cwd)?;
    let boundary = match (caller.role(), caller.agent_type) {
        (_, Some(id)) if let Some(ticket) = crate::run::Ticket::find(project, id)? => {
            ticket.role.boundary(policy::Scope::Ticket(Box::new(ticket.grant())))
        }
        (Some(role), _) => role.boundary(policy::Scope::Kinds(role.reads())),
        (None, Some(agent_type)) => policy::custom_boundary(project, agent_type)?.unwrap_or(policy::Boundary::OPEN),
        (None, None) => policy::Boundary::OPEN,
    };
    let judgement = policy::judge(&boundary, Some(project), &access);
    let needs_person = judgement.guard_calls.iter().filter(|(call, _)| call.needs_person()).map(|_| {
        Verdict::ask("needs-person", "Only a person may decide this, so the hook asks unless it saw them say so.")
    });
    Ok(Verdict::strictest(std::iter::once(judgement.verdict).chain(needs_person)))
}
