//! Which agent holds which ticket, and whether it is still at work.
//!
//! Hooks run concurrently and take no lock, so each fact is a small file of its own.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rustix::process::{Pid, getppid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::file_name_for;
use crate::project::{Project, files, home};

/// By ticket: who dispatched it, and the agent that is tied to it.
const DISPATCHES: &str = "dispatches";
const HOLDERS: &str = "holders";
/// By agent: its ticket, and that it has stopped.
pub(super) const AGENTS: &str = "agents";
pub(super) const STOPPED: &str = "stopped";

#[derive(Serialize, Deserialize)]
struct Dispatch {
    session: String,
    /// Claude Code's process. A killed client sends no event.
    client: Option<i32>,
}

fn of_ticket(project: &Project, shelf: &str, ticket: &str) -> PathBuf {
    project.state_path(shelf).join(ticket)
}

fn of_agent(project: &Project, shelf: &str, agent: &str) -> PathBuf {
    project.state_path(shelf).join(file_name_for(agent))
}

/// Lets the hook find an agent's ticket when the conversation stands outside the project, as at the top of a monorepo.
fn signpost(agent: &str) -> Option<PathBuf> {
    Some(home::workspaces().ok()?.join(AGENTS).join(file_name_for(agent)))
}

fn session_signpost(session: &str) -> Option<PathBuf> {
    signpost(&format!("session {session}"))
}

fn dispatch(project: &Project, ticket: &str) -> Option<Dispatch> {
    files::read_record(&of_ticket(project, DISPATCHES, ticket)).ok()?
}

pub fn holder(project: &Project, ticket: &str) -> Option<String> {
    fs::read_link(of_ticket(project, HOLDERS, ticket)).ok()?.into_os_string().into_string().ok()
}

/// The ticket that an agent was tied to, open or not. Empty for a role's agent that has none.
pub fn ticket_of(project: Option<&Project>, agent: &str) -> Option<String> {
    let path = match project {
        Some(project) => of_agent(project, AGENTS, agent),
        None => signpost(agent)?,
    };
    fs::read_to_string(path).ok()
}

pub fn is_working(project: &Project, ticket: &str) -> bool {
    let Some(Dispatch { session, client }) = dispatch(project, ticket) else { return false };
    // From inside a sandboxed shell the client's process cannot be seen.
    let is_alive = Some(session) == home::session()
        || client
            .and_then(Pid::from_raw)
            .is_none_or(|client| test_kill_process(client) != Err(rustix::io::Errno::SRCH));
    is_alive && !holder(project, ticket).is_some_and(|agent| of_agent(project, STOPPED, &agent).exists())
}

fn mark_working(project: &Project, ticket: &str, session: &str) -> Result<()> {
    let dispatch = Dispatch { session: session.to_owned(), client: getppid().map(|pid| pid.as_raw_nonzero().get()) };
    files::replace(&of_ticket(project, DISPATCHES, ticket), &files::encode_record(&dispatch)?)
}

/// A new agent is about to start on the ticket. Any earlier one loses it.
pub fn dispatched(project: &Project, ticket: &str, session: &str) -> Result<()> {
    files::remove(&of_ticket(project, HOLDERS, ticket))?;
    mark_working(project, ticket, session)
}

/// This process is about to start a client for the ticket.
pub fn driven(project: &Project, ticket: &str) -> Result<()> {
    files::remove(&of_ticket(project, HOLDERS, ticket))?;
    let dispatch = Dispatch { session: "run drive".to_owned(), client: Some(std::process::id().cast_signed()) };
    files::replace(&of_ticket(project, DISPATCHES, ticket), &files::encode_record(&dispatch)?)
}

/// Notes the project for which a conversation that stands outside it dispatches roles.
pub fn dispatched_from_outside(project: &Project, session: &str) -> Result<()> {
    session_signpost(session)
        .map_or(Ok(()), |path| files::replace(&path, project.root().as_os_str().as_encoded_bytes()))
}

pub fn project_dispatched_from(session: &str) -> Option<Project> {
    Some(Project::at(fs::read_to_string(session_signpost(session)?).ok()?.into()))
}

pub fn session_ended(project: &Project, session: &str) -> Result<()> {
    reconcile(project, session, &[])?;
    session_signpost(session).map_or(Ok(()), |path| files::remove(&path))
}

/// Gives the ticket to the agent, unless another has it.
pub fn tie(project: &Project, ticket: &str, agent: &str, session: &str) -> Result<bool> {
    fs::create_dir_all(project.state_path(HOLDERS))?;
    // A symlink appears with its text or not at all, and only for one of several racers.
    let claimed = std::os::unix::fs::symlink(agent, of_ticket(project, HOLDERS, ticket));
    if claimed.is_err() && holder(project, ticket).as_deref() != Some(agent) {
        return Ok(false);
    }
    for path in std::iter::once(of_agent(project, AGENTS, agent)).chain(signpost(agent)) {
        files::replace(&path, ticket.as_bytes())?;
    }
    if claimed.is_ok() && dispatch(project, ticket).is_none() {
        mark_working(project, ticket, session)?;
    }
    Ok(true)
}

/// Notes that a role's agent has started, so that no message reaches it.
pub fn started(project: &Project, agent: &str) -> Result<()> {
    fs::create_dir_all(project.private_dir(crate::project::STATE_DIR)?.join(AGENTS))?;
    fs::File::options().append(true).create(true).open(of_agent(project, AGENTS, agent))?;
    files::remove(&of_agent(project, STOPPED, agent))
}

pub fn stopped(project: &Project, agent: &str) -> Result<()> {
    project.private_dir(crate::project::STATE_DIR)?;
    files::replace(&of_agent(project, STOPPED, agent), b"")?;
    signpost(agent).map_or(Ok(()), |signpost| files::remove(&signpost))
}

/// The dispatch is over, whether or not its agent ever started.
pub fn returned(project: &Project, ticket: &str) -> Result<()> {
    files::remove(&of_ticket(project, DISPATCHES, ticket))
}

/// Ends each of a conversation's dispatches whose agent is not among those `running`.
pub fn reconcile(project: &Project, session: &str, running: &[&str]) -> Result<()> {
    for ticket in files::names_in(&project.state_path(DISPATCHES)) {
        let is_running =
            holder(project, &ticket).map_or(!running.is_empty(), |agent| running.contains(&agent.as_str()));
        if !is_running && dispatch(project, &ticket).is_some_and(|dispatch| dispatch.session == session) {
            returned(project, &ticket)?;
        }
    }
    Ok(())
}

pub(super) fn forget(project: &Project, ticket: &str) -> Result<()> {
    returned(project, ticket)?;
    files::remove(&of_ticket(project, HOLDERS, ticket))
}
