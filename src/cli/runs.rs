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
use crate::workflow::{self, Progress, Rehearsed, Report};

/// How much of the tests' output `gate` prints, from its end. Claude Code cuts a longer result.
const GATE_OUTPUT_BYTES: usize = 24_000;

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    directive: &'a Directive,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequel: Option<&'a str>,
    /// The one place that tells a conversation how to play a run.
    instruction: String,
    #[serde(skip_serializing_if = "<[Progress]>::is_empty")]
    files: &'a [Progress],
}

fn instruction(Report { run, directive, sequel }: &Report) -> String {
    const CALL: &str = "Give each `unslop-guard run` a Bash call of its own, with a timeout of 600000, and follow the `instruction` that it prints.";
    let run = run.as_deref().unwrap_or_default();
    let afterwards = sequel.as_ref().map_or("Then stop.".to_owned(), |id| {
        format!("Then run `unslop-guard run next --run {id}`, which measures the new tests while the user goes on working. {CALL}")
    });
    match directive {
        Directive::Dispatch { .. } => format!(
            "In one message, call the Agent tool once for each ticket, with `subagent_type` set to its `agent` and `prompt` to its `prompt`. \
             Add nothing: the guard supplies the brief and the model. Each time an agent finishes, run `unslop-guard run next --run {run}`; \
             while agents work in the background, end your turn. The binary judges, tests and commits, so do not open the tickets' files, \
             do their work, or message an agent. {CALL}"
        ),
        Directive::Wait => {
            format!("Agents are working. End your turn, and run `unslop-guard run next --run {run}` when one finishes.")
        }
        Directive::Ask { free_text, .. } => {
            let own_words = free_text.as_ref().map(|option| {
                format!(" If they answer in their own words, ID is `{option}`; add `--text` and those words exactly, quoted. If they pick `{option}` and give none, ask for them.")
            });
            format!(
                "Put `question` to the user with AskUserQuestion, word for word, with the `options`. Then run `unslop-guard run answer ID --run {run}` \
                 with the id that they chose.{} Without that tool, show the question and the options, and tell them to type `/unslop:answer ID`, \
                 followed by any words of their own. Never choose for them. {CALL}",
                own_words.unwrap_or_default()
            )
        }
        Directive::Done { .. } => format!("Give the user the `summary`. {afterwards}"),
        Directive::Failed { .. } => {
            format!("Give the user the `reason`. Do not mend it yourself, or start again unasked. {afterwards}")
        }
    }
}

pub fn print(console: &mut Console, report: &Report, files: &[Progress]) -> Result<()> {
    let Report { run, directive, sequel } = report;
    console.json(&Printed {
        directive,
        run: run.as_deref(),
        sequel: sequel.as_deref(),
        instruction: instruction(report),
        files,
    })
}

pub fn move_file(console: &mut Console, from: String, to: String) -> Result<Status> {
    let project = console.project_of(&[from.as_str().into()])?;
    match workflow::start(&project, &console.cwd, "move", &["--".to_owned(), from, to])?.directive {
        Directive::Done { summary } => Ok(writeln!(console.out, "{summary}").map(|()| Status::Fine)?),
        Directive::Failed { reason } => anyhow::bail!(reason),
        _ => anyhow::bail!("the move is waiting; `unslop-guard run status` says for what"),
    }
}

pub fn step(console: &mut Console, run: Option<&str>, step: RunStep) -> Result<Status> {
    let report = match step {
        RunStep::Start { workflow, arguments } => {
            workflow::start(&console.project()?, &console.cwd, &workflow, &arguments)?
        }
        RunStep::Drive => return super::unattended::drive(console, run),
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

fn every_gate(console: &mut Console, ticket: &Ticket) -> Result<Status> {
    let gates = with_gate(console, &ticket.id, |gate| workflow::rehearse(gate, ticket))?;
    let failures = gates.iter().filter(|gate| gate.complaints.is_some()).count();
    for Rehearsed { verdict, complaints } in &gates {
        let shown = |output: &String| format!("{}\n", printable(tail(output.trim_end(), GATE_OUTPUT_BYTES / failures)));
        writeln!(console.out, "{}gate: {verdict}", complaints.as_ref().map(shown).unwrap_or_default())?;
    }
    Ok(Status::unless(failures > 0))
}

pub fn gate(console: &mut Console, ticket: &str) -> Result<Status> {
    let (found, _) = open_ticket(console, ticket)?;
    if found.runs_every_gate() {
        return every_gate(console, &found);
    }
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
