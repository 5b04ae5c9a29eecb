//! One headless Claude Code for one ticket.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Ticket, attendance, workspace};
use crate::gate::{Group, Running};
use crate::project::text::{flat, tail};
use crate::project::{Project, files, home};

pub struct Client {
    pub ticket: Ticket,
    running: Running,
    output: std::fs::File,
}

pub struct Ending {
    pub cost: f64,
    pub fault: Option<Fault>,
}

pub enum Fault {
    OutOfTurns,
    OutOfMoney,
    /// The agent did not get to work, or worked unguarded.
    Broken(String),
}

/// The last line of `claude -p --output-format json`.
#[derive(Deserialize)]
struct Printed {
    subtype: String,
    is_error: bool,
    #[serde(default)]
    result: String,
    #[serde(default)]
    total_cost_usd: f64,
}

impl Client {
    pub fn start(project: &Project, ticket: Ticket, max_turns: u32, max_cost: f64) -> Result<Self> {
        let program = home::program("claude").context("Claude Code is not installed: there is no `claude` on PATH")?;
        // In the user's prompt, `@path` would bring in a file without any hook being asked.
        let brief = ticket.folder.join("brief.md");
        files::replace(&brief, ticket.brief.as_bytes())?;
        let output = tempfile::tempfile()?;
        let mut command = Command::new(program);
        command.current_dir(project.root()).env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_SESSION_ID");
        command.args([
            "-p",
            &format!("Work on unslop ticket {}. Its brief is at the end of your instructions.", ticket.id),
        ]);
        command
            .args(["--agent", ticket.role.agent_type(), "--model", &ticket.model, "--append-system-prompt-file"])
            .arg(brief);
        // The user's own default may be to bypass permissions.
        command.args(["--permission-mode", "default", "--output-format", "json", "--strict-mcp-config"]);
        command.args(["--max-turns", &max_turns.to_string(), "--max-budget-usd", &format!("{max_cost:.4}")]);
        if !ticket.role.reads_instructions() {
            command.envs([("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"), ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")]);
        }
        command.env("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1");
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        attendance::driven(project, &ticket.id)?;
        let running =
            Group::start()?.spawn(command, |command| Ok(command.spawn()?)).context("cannot start `claude`")?;
        Ok(Self { ticket, running, output })
    }

    /// Waits for it, but no longer than `limit`. `None` if it had to be stopped.
    pub fn finish(mut self, project: &Project, limit: std::time::Duration) -> Result<Option<Ending>> {
        let exit = self.running.wait(limit);
        let was_seen = attendance::holder(project, &self.ticket.id).is_some();
        attendance::returned(project, &self.ticket.id)?;
        if exit? == crate::gate::Exit::TimedOut {
            return Ok(None);
        }
        let mut output = Vec::new();
        self.output.rewind().and_then(|()| self.output.read_to_end(&mut output))?;
        let output = String::from_utf8_lossy(&output);
        let printed = output.lines().rev().find_map(|line| serde_json::from_str::<Printed>(line).ok());
        let broken = |said: &str| Some(Fault::Broken(format!("Claude Code stopped with: {}", flat(tail(said, 600)))));
        let fault = match &printed {
            _ if !was_seen && self.ticket.has_new_output(project) => {
                workspace::discard(&self.ticket.folder, &self.ticket.run);
                Some(Fault::Broken("an agent worked without the guard's hook, so its files were dropped".to_owned()))
            }
            None => broken(&output),
            Some(printed) if printed.subtype == "error_max_turns" => Some(Fault::OutOfTurns),
            Some(printed) if printed.subtype.starts_with("error_max_budget") => Some(Fault::OutOfMoney),
            Some(printed) if printed.is_error => broken(&printed.result),
            Some(printed) if !was_seen => {
                broken(&format!("the guard's hook saw the agent open none of its files. It said: {}", printed.result))
            }
            Some(_) => None,
        };
        Ok(Some(Ending { cost: printed.map_or(0.0, |printed| printed.total_cost_usd), fault }))
    }
}
