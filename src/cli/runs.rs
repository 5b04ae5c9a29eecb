//! `run`, `gate` and `exec`.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use super::arguments::{Plain, RunStep};
use super::{Console, Status};
use crate::gate::{Exit, Gate};
use crate::project::Project;
use crate::project::config::Config;
use crate::project::text::{one_line, printable, tail};
use crate::run::{Directive, Ticket, caller};
use crate::workflow::{self, Progress, Report};

/// How much of the tests' output `gate` prints, from its end. Claude Code cuts a longer result.
const GATE_OUTPUT_BYTES: usize = 24_000;

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    directive: &'a Directive,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a str>,
    /// For a conversation that no longer has the command's text in view.
    instruction: &'static str,
    #[serde(skip_serializing_if = "<[Progress]>::is_empty")]
    files: &'a [Progress],
}

fn instruction(directive: &Directive) -> &'static str {
    match directive {
        Directive::Dispatch { .. } => {
            "Start one Agent per ticket, with `agent` as subagent_type and `prompt` as it is. Each time an agent finishes, run `unslop-guard run next`."
        }
        Directive::Wait => "Agents are working. End your turn, and run `unslop-guard run next` when one finishes.",
        Directive::Ask { .. } => {
            "Put the question to the user word for word, then run `unslop-guard run answer ID` with their choice. Never choose yourself."
        }
        Directive::Done { .. } | Directive::Failed { .. } => "Tell the user, and stop.",
    }
}

fn print(console: &mut Console, Report { run, directive }: &Report, files: &[Progress]) -> Result<()> {
    console.json(&Printed { directive, run: run.as_deref(), instruction: instruction(directive), files })
}

pub fn step(console: &mut Console, run: Option<&str>, step: RunStep) -> Result<Status> {
    let report = match step {
        RunStep::Start { workflow, arguments } => {
            workflow::start(&console.project()?, &console.cwd, &workflow, &arguments)?
        }
        RunStep::Next => workflow::next(&console.project()?, run)?,
        RunStep::Answer { option, text } => workflow::answer(&console.project()?, run, &option, text.as_deref())?,
        RunStep::Abort => {
            let report = workflow::abort(&console.project()?, run)?;
            return print(console, &report, &[]).map(|()| Status::Fine);
        }
        RunStep::Status { format } => return status(console, run, format).map(|()| Status::Fine),
        RunStep::Brief { ticket } => {
            let brief = open_ticket(console, &ticket)?.0.brief;
            return Ok(console.out.write_all(brief.as_bytes()).map(|()| Status::Fine)?);
        }
    };
    print(console, &report, &[])?;
    Ok(Status::unless(matches!(report.directive, Directive::Failed { .. })))
}

fn status(console: &mut Console, run: Option<&str>, format: Option<Plain>) -> Result<()> {
    let (report, files) = workflow::status(&console.project()?, run)?;
    if format.map_or(!std::io::stdout().is_terminal(), |format| format == Plain::Json) {
        return print(console, &report, &files);
    }
    let state = match &report.directive {
        Directive::Dispatch { .. } => {
            "has tickets that no agent is working on; /unslop:sync --resume takes it up".to_owned()
        }
        Directive::Wait => "is waiting for its agents".to_owned(),
        Directive::Ask { question, options, .. } => {
            let options: String =
                options.iter().map(|choice| format!("\n  /unslop:answer {}  {}", choice.id, choice.label)).collect();
            format!("asks:\n{question}{options}")
        }
        Directive::Done { .. } => "is done".to_owned(),
        Directive::Failed { .. } => "has failed".to_owned(),
    };
    writeln!(console.out, "{}", report.run.map_or("No run is open.".to_owned(), |id| format!("Run {id} {state}")))?;
    for Progress { subject, stage, detail, .. } in &files {
        writeln!(console.out, "{stage:>13}  {subject}  ({})", one_line(detail.lines().next().unwrap_or_default()))?;
    }
    Ok(())
}

fn open_ticket(console: &Console, id: &str) -> Result<(Ticket, Project)> {
    caller::find_ticket(console.project().ok().as_ref(), id)?.with_context(|| format!("no open ticket is called {id}"))
}

fn with_gate<T>(console: &Console, id: &str, work: impl FnOnce(&Gate<'_>) -> Result<T>) -> Result<T> {
    let (ticket, project) = open_ticket(console, id)?;
    let site = ticket.site.with_context(|| format!("{} runs no commands", ticket.role.title()))?;
    work(&Gate { project: &project, config: &Config::load(&project)?, site: &site })
}

pub fn gate(console: &mut Console, ticket: &str) -> Result<Status> {
    let report = with_gate(console, ticket, |gate| gate.test())?;
    let verdict = match report.exit {
        Exit::Code(0) if report.passed == Some(0) => "no test ran".to_owned(),
        Exit::Code(0) => "the tests pass".to_owned(),
        Exit::Code(code) => format!(
            "the test command exited with {code}. Failures that were there before this run will not count against you"
        ),
        Exit::Signalled => "the test command was killed".to_owned(),
        Exit::TimedOut => "the tests did not finish in time".to_owned(),
    };
    writeln!(console.out, "{}\ngate: {verdict}.", printable(tail(report.output.trim_end(), GATE_OUTPUT_BYTES)))?;
    Ok(Status::unless(!report.exit.is_success() || report.passed == Some(0)))
}

pub fn exec(console: &Console, ticket: &str, command: &[String]) -> Result<Status> {
    Ok(match with_gate(console, ticket, |gate| gate.exec(command))? {
        Exit::Code(code) => Status::Passed(u8::try_from(code).unwrap_or(1)),
        Exit::Signalled => Status::Findings,
        Exit::TimedOut => anyhow::bail!("the command did not finish within `test_timeout`, and was stopped"),
    })
}
