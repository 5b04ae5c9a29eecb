//! Claude Code's hook protocol: an event as JSON on standard input, a reply on standard output.

mod after_tool;
mod before_tool;
mod dispatch;
mod event;
mod lifecycle;
mod reply;
mod tools;

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};

pub use before_tool::explain;
use event::Event;
use reply::Reply;

use crate::policy::Verdict;
use crate::project::{Project, home, resolve};
use crate::run::refusals;

pub const MAX_EVENT_BYTES: u64 = 64 << 20;
/// To Claude Code, this exit code blocks the call and shows standard error to the model.
const BLOCK: u8 = 2;

/// Whether a fault must block. It must not on other events: a blocked Stop wakes the agent for ever.
static GUARDS_A_CALL: AtomicBool = AtomicBool::new(true);

/// Handles the event on standard input, and gives the exit code.
pub fn main() -> u8 {
    std::panic::set_hook(Box::new(|panic| std::process::exit(fail(&format!("it crashed ({panic})")).into())));
    respond().map_or_else(|error| fail(&format!("{error:#}")), |()| 0)
}

fn respond() -> Result<()> {
    let mut input = Vec::with_capacity(8 << 10);
    std::io::stdin().lock().take(MAX_EVENT_BYTES + 1).read_to_end(&mut input)?;
    let parsed = parse(&input);
    if parsed.is_err() {
        // A damaged event may still say what it is.
        let others = ["Stop\"", "\"Session", "\"UserPrompt", "\"PostToolUse"];
        let name = memchr::memmem::find(&input, b"\"hook_event_name\"")
            .map(|at| String::from_utf8_lossy(&input[at..input.len().min(at + 48)]));
        GUARDS_A_CALL
            .store(!name.is_some_and(|name| others.iter().any(|other| name.contains(other))), Ordering::Relaxed);
    }
    let event = parsed?;
    GUARDS_A_CALL.store(event.hook_event_name == "PreToolUse", Ordering::Relaxed);
    if let Some(json) = handle(&event)?.to_json(&event.hook_event_name) {
        std::io::stdout().write_all((json + "\n").as_bytes())?;
    }
    Ok(())
}

fn parse(input: &[u8]) -> Result<Event<'_>> {
    ensure!(
        input.len() as u64 <= MAX_EVENT_BYTES,
        "the event is larger than the limit of {} MiB",
        MAX_EVENT_BYTES >> 20
    );
    serde_json::from_slice(input).map_err(|error| {
        anyhow::anyhow!(
            "the event is not the JSON that was expected (line {}, column {})",
            error.line(),
            error.column()
        )
    })
}

/// The reply to an event, as JSON. For tests and fuzzing; [`main`] adds the failure policy.
pub fn reply_to(input: &[u8]) -> Result<Option<String>> {
    let event = parse(input)?;
    Ok(handle(&event)?.to_json(&event.hook_event_name))
}

fn handle(event: &Event<'_>) -> Result<Reply> {
    match event.hook_event_name.as_ref() {
        "PreToolUse" => before_tool::handle(event),
        "PostToolUse" | "PostToolUseFailure" => after_tool::handle(event),
        _ => lifecycle::handle(event),
    }
}

/// Fails closed in an unslop project, and open everywhere else.
fn fail(cause: &str) -> u8 {
    let folders = std::env::current_dir().ok().into_iter().chain(home::path_variable("CLAUDE_PROJECT_DIR"));
    let Some(project) = folders.into_iter().find_map(|folder| Project::containing(&resolve::follow(&folder))) else {
        return 0;
    };
    let blocks = GUARDS_A_CALL.load(Ordering::Relaxed);
    if blocks {
        // A crash's message can quote the input, so the log does not get it.
        let _ = refusals::record(
            &project,
            "unknown",
            "unknown",
            &Verdict::deny("guard-fault", "The event could not be judged."),
        );
    }
    let consequence = if blocks { "so the call is blocked" } else { "and did nothing" };
    eprintln!(
        "unslop-guard could not handle this event, {consequence}: {cause}. \
         Run `unslop-guard doctor` in a terminal; it says what to mend or reinstall."
    );
    if blocks { BLOCK } else { 1 }
}
