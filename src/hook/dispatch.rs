//! Calls that put text before an agent or a person. The binary writes that text, not the model.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::event::Event;
use super::reply::Reply;
use crate::policy::{Role, Verdict};
use crate::project::Project;
use crate::run::{Ticket, attendance, caller, consent};

type Input = Map<String, Value>;

fn text<'a>(input: &'a Input, key: &str) -> &'a str {
    input.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn refuse(rule: &'static str, reason: impl Into<String>) -> Result<Reply> {
    Ok(Reply::Verdict(Verdict::deny(rule, reason)))
}

/// The open ticket that a dispatch's prompt names for this role.
pub fn ticket_in(prompt: &str, role: Role, home: Option<&Project>) -> Result<Option<(Ticket, Project)>> {
    for id in Ticket::ids_in(prompt) {
        if let Some(found) = caller::find_ticket(home, id)?.filter(|(ticket, _)| ticket.role == role) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

pub fn before(event: &Event<'_>, home: Option<&Project>) -> Result<Reply> {
    let input: Input = event.input()?;
    let is_role = |agent: &str| {
        !agent.is_empty()
            && (Role::from_agent_type(agent).is_some()
                || [home, None].into_iter().any(|at| attendance::ticket_of(at, agent).is_some()))
    };
    let is_broadcast =
        text(&input, "to") == "*" && home.is_some_and(|home| Ticket::all_open(home).is_ok_and(|open| !open.is_empty()));
    if is_broadcast || ["to", "recipient", "resume"].iter().any(|key| is_role(text(&input, key).trim())) {
        return refuse(
            "role-message",
            "An unslop role takes no messages: its brief is all that it may know. Run `unslop-guard run next`.",
        );
    }
    let script = text(&input, "script").to_ascii_lowercase();
    if home.is_some() && Role::ALL.iter().any(|role| script.contains(role.agent_type())) {
        return refuse(
            "no-ticket",
            "A workflow script would give an unslop role a prompt of its own. Dispatch each ticket with the Agent tool.",
        );
    }
    let Some(role) = Role::from_agent_type(text(&input, "subagent_type")) else { return Ok(Reply::Silence) };

    let Some((ticket, project)) = ticket_in(text(&input, "prompt"), role, home)? else {
        let reason = format!(
            "{} works only on an open ticket. Start a run with /unslop:generate, or run `unslop-guard run status`, \
             and dispatch with the ticket's `prompt`.",
            role.agent_type()
        );
        return if home.is_some() { refuse("no-ticket", reason) } else { Ok(Reply::Silence) };
    };
    if attendance::is_working(&project, &ticket.id) && attendance::holder(&project, &ticket.id).is_some() {
        return refuse("ticket-taken", "An agent is already at work on that ticket. Wait until it finishes.");
    }
    attendance::dispatched(&project, &ticket.id, &event.session_id)?;
    if home != Some(&project) {
        attendance::dispatched_from_outside(&project, &event.session_id)?;
    }
    consent::note_driver(&project, &event.session_id, &ticket.run)?;

    let mut rewritten = Input::new();
    rewritten.insert("description".into(), ticket.subject.into());
    rewritten.insert("prompt".into(), ticket.brief.into());
    rewritten.insert("subagent_type".into(), role.agent_type().into());
    // The tool's schema takes only these names.
    let alias = ["sonnet", "opus", "haiku"].into_iter().find(|alias| ticket.model.to_ascii_lowercase().contains(alias));
    rewritten.extend(alias.map(|alias| ("model".into(), alias.into())));
    rewritten.extend(input.get_key_value("run_in_background").map(|(key, value)| (key.clone(), value.clone())));
    Ok(Reply::Rewrite(rewritten))
}

/// A checkpoint is put to the person in the binary's words, and with no answer filled in.
pub fn before_question(event: &Event<'_>, project: &Project) -> Result<Reply> {
    let mut input: Input = event.input()?;
    let is_prefilled =
        input.get("answers").is_some_and(|answers| answers.as_object().is_none_or(|answers| !answers.is_empty()));
    if is_prefilled {
        return refuse("needs-person", "Leave `answers` out. Only the user answers a question.");
    }
    let mut is_rewritten = false;
    for question in input.get_mut("questions").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(checkpoint) =
            question["question"].as_str().and_then(|asked| consent::checkpoint_behind(project, asked))
        {
            let options = checkpoint
                .options
                .iter()
                .map(|choice| json!({"label": choice.label, "description": format!("Answers `{}`", choice.id)}));
            *question = json!({"question": checkpoint.question, "header": "unslop", "multiSelect": false, "options": options.collect::<Vec<_>>()});
            is_rewritten = true;
        }
    }
    Ok(if is_rewritten { Reply::Rewrite(input) } else { Reply::Silence })
}
