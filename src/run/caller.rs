//! From who is calling to the boundary that holds them.

use anyhow::Result;

use super::{Ticket, attendance, workspace};
use crate::policy::{self, Access, Boundary, Role, Scope, Verdict};
use crate::project::Project;
use crate::shell::Effect;

/// As Claude Code describes the source of an event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller<'a> {
    pub session: &'a str,
    pub agent_id: Option<&'a str>,
    pub agent_type: Option<&'a str>,
}

/// A caller's place in a project.
pub struct Standing {
    pub boundary: Boundary,
    /// The ticket's project, or else the conversation's.
    pub project: Option<Project>,
    pub ticket: Option<Ticket>,
}

impl Caller<'_> {
    pub fn is_main(&self) -> bool {
        self.agent_id.is_none() && self.agent_type.is_none()
    }

    pub fn role(&self) -> Option<Role> {
        Role::from_agent_type(self.agent_type?)
    }

    /// A whole conversation can be one agent, with `claude --agent`.
    pub fn agent(&self) -> &str {
        self.agent_id.unwrap_or(self.session)
    }

    /// The ticket that the caller was tied to: its id, and its project.
    pub fn tie(&self, home: Option<&Project>) -> Option<(String, Project)> {
        let tied = |project| attendance::ticket_of(project, self.agent()).filter(|ticket| !ticket.is_empty());
        let at_home = home.and_then(|home| Some((tied(Some(home))?, home.clone())));
        at_home
            .or_else(|| tied(None).and_then(|ticket| workspace::project_of(&ticket).map(|project| (ticket, project))))
    }

    /// `Err` holds the verdict for a caller whose boundary cannot be known.
    pub fn standing(&self, home: Option<Project>, access: &Access<'_>) -> Result<Result<Standing, Verdict>> {
        let role = self.role();
        if self.is_main() {
            return Ok(Ok(Standing { boundary: Boundary::OPEN, project: home, ticket: None }));
        }
        if let (None, Some(agent_type)) = (role, self.agent_type) {
            return Ok(match home.as_ref().map(|home| policy::custom_boundary(home, agent_type)).transpose() {
                Ok(custom) => {
                    Ok(Standing { boundary: custom.flatten().unwrap_or(Boundary::OPEN), project: home, ticket: None })
                }
                Err(problem) => Err(Verdict::deny(
                    "broken-roles",
                    format!("Subagents are held until the main conversation or the user mends this: {problem}"),
                )),
            });
        }

        let tie = match self.tie(home.as_ref()) {
            Some(tie) => Some(tie),
            None => self.tie_on_first_touch(home.as_ref(), access)?,
        };
        let unbound = |project| Standing {
            boundary: role.unwrap_or(Role::Mason).boundary(Scope::Unbound),
            project,
            ticket: None,
        };
        if let Some((id, project)) = tie {
            let is_held = attendance::holder(&project, &id).as_deref() == Some(self.agent());
            return Ok(Ok(
                match Ticket::find(&project, &id)?
                    .filter(|ticket| is_held && role.is_none_or(|role| role == ticket.role))
                {
                    Some(ticket) => {
                        let boundary = ticket.role.boundary(Scope::Ticket(Box::new(ticket.grant())));
                        Standing { boundary, project: Some(project), ticket: Some(ticket) }
                    }
                    None => unbound(Some(project)),
                },
            ));
        }

        let Some(project) =
            attendance::project_dispatched_from(self.session).or(home).or_else(|| project_reached(access))
        else {
            return Ok(Ok(Standing { boundary: Boundary::OPEN, project: None, ticket: None }));
        };
        // An agent without a type may be any role, so it waits while any ticket is open.
        if Ticket::all_open(&project)?.iter().any(|ticket| role.is_none_or(|role| role == ticket.role)) {
            let mut standing = unbound(Some(project));
            if role.is_none() {
                standing.boundary.title = "An agent of unknown type, while a run is open,".to_owned();
            }
            return Ok(Ok(standing));
        }
        let boundary = role.map_or(Boundary::OPEN, |role| role.boundary(Scope::Kinds(role.reads())));
        Ok(Ok(Standing { boundary, project: Some(project), ticket: None }))
    }

    /// Only the brief gives an agent its ticket's id, so naming the ticket's workspace proves whose agent it is.
    fn tie_on_first_touch(&self, home: Option<&Project>, access: &Access<'_>) -> Result<Option<(String, Project)>> {
        let named = match access {
            Access::Shell { command, .. } => Some(*command),
            _ => first_path(access).and_then(std::path::Path::to_str),
        };
        for id in named.into_iter().flat_map(Ticket::ids_in) {
            if let Some((ticket, project)) = find_ticket(home, id)?
                && self.role().is_none_or(|role| role == ticket.role)
            {
                return Ok(attendance::tie(&project, id, self.agent(), self.session)?.then_some((ticket.id, project)));
            }
        }
        Ok(None)
    }
}

/// An open ticket of the conversation's project or of any other.
pub fn find_ticket(home: Option<&Project>, id: &str) -> Result<Option<(Ticket, Project)>> {
    for project in home.cloned().into_iter().chain(std::iter::once_with(|| workspace::project_of(id)).flatten()) {
        if let Some(ticket) = Ticket::find(&project, id)? {
            return Ok(Some((ticket, project)));
        }
    }
    Ok(None)
}

fn first_path<'a>(access: &'a Access<'_>) -> Option<&'a std::path::Path> {
    match access {
        Access::Edit(path, _) => Some(path),
        Access::Files(effects) => match effects.first()? {
            Effect::Read(path) | Effect::List(path) => Some(path),
            Effect::Search(search) => Some(&search.root),
            other => other.changed_path(),
        },
        _ => None,
    }
}

/// For a role whose conversation is in no project: the one that it reaches for.
fn project_reached(access: &Access<'_>) -> Option<Project> {
    first_path(access).and_then(|path| workspace::project_at(&crate::project::resolve::follow(path)))
}
