//! `init`, `uninstall`, `doctor`, `explain` and `log`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::arguments::{Explain, Init, Plain};
use super::{Console, Status};
use crate::policy::Role;
use crate::project::Project;
use crate::project::text::one_line;
use crate::run::{consent, refusals};
use crate::setup::doctor::{self, Check, Health};
use crate::setup::{init, uninstall};

pub fn init(console: &mut Console, Init { test_command, ci, codex }: Init, reimports: bool) -> Result<Status> {
    Project::containing(&console.cwd).map(|project| consent::require_person(&project, "init")).transpose()?;
    let ask = || {
        (std::io::stdin().is_terminal() && std::io::stderr().is_terminal())
            .then(|| eprint!("Which command runs the tests? (Enter to skip) "))?;
        Some(std::io::stdin().lines().next()?.ok()?.trim().to_owned()).filter(|command| !command.is_empty())
    };
    init::run(&console.cwd, init::Wishes { test_command, reimports, ci, codex }, ask)?
        .iter()
        .try_for_each(|line| writeln!(console.out, "{line}"))?;
    Ok(Status::Fine)
}

pub fn uninstall(console: &mut Console, is_for_machine: bool) -> Result<Status> {
    let project = console.project().ok();
    project.as_ref().map(|project| consent::require_person(project, "uninstall")).transpose()?;
    uninstall::run(uninstall::unmarked_project(&console.cwd).or(project).as_ref(), is_for_machine)?
        .iter()
        .try_for_each(|line| writeln!(console.out, "{}", one_line(line)))?;
    Ok(Status::Fine)
}

pub fn doctor(console: &mut Console, plugin_dir: Option<PathBuf>, format: Plain) -> Result<Status> {
    let checks = doctor::examine(&console.project()?, plugin_dir.map(|folder| console.cwd.join(folder)));
    match format {
        Plain::Json => console.json(&json!({"checks": checks}))?,
        Plain::Text => {
            for Check { name, health, detail } in &checks {
                writeln!(console.out, "{:5}{name:13}{}", format!("{health:?}").to_lowercase(), one_line(detail))?;
            }
        }
    }
    Ok(Status::unless(checks.iter().any(|check| check.health == Health::Fail)))
}

pub fn explain(console: &mut Console, Explain { caller, tool, input, format }: &Explain) -> Result<Status> {
    let role = Role::from_agent_type(&format!("unslop:{caller}")).map(Role::agent_type);
    let agent_type = role.or(Some(caller.as_str()).filter(|caller| *caller != "main"));
    let known = ["Read", "Write", "Edit", "NotebookEdit", "Grep", "Glob", "Bash", "Monitor"];
    let tool = known.into_iter().find(|known| known.eq_ignore_ascii_case(tool)).unwrap_or(tool);
    let whole = serde_json::from_str(input).ok().filter(Value::is_object);
    let input = whole.unwrap_or_else(|| json!({"file_path": input, "path": input, "command": input}));
    let event = json!({"hook_event_name": "PreToolUse", "cwd": console.cwd, "agent_type": agent_type, "tool_name": tool, "tool_input": input});
    let verdict = crate::hook::explain(&console.project()?, event.to_string().as_bytes())?;
    match format {
        Plain::Json => console.json(&verdict)?,
        Plain::Text => writeln!(
            console.out,
            "{}",
            format!("{} [{}] {}", verdict.decision, verdict.rule, verdict.reason).trim_end()
        )?,
    }
    Ok(Status::Fine)
}

pub fn log(console: &mut Console, count: usize, format: Plain) -> Result<Status> {
    let all = refusals::read(&console.project()?)?;
    let latest = &all[all.len().saturating_sub(count)..];
    match format {
        Plain::Json => console.json(&json!({"refusals": latest}))?,
        Plain::Text if all.is_empty() => writeln!(console.out, "Nothing has been refused.")?,
        Plain::Text => {
            for refusals::Refusal { time, caller, tool, decision, rule, reason, .. } in latest {
                writeln!(
                    console.out,
                    "{}",
                    one_line(&format!("{time} {decision:4} {caller} {tool} [{rule}] {reason}"))
                )?;
            }
        }
    }
    Ok(Status::Fine)
}
