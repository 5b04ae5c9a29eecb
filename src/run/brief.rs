//! The whole prompt of a role's agent. The hook puts it in place of whatever the dispatcher wrote.

use std::fmt::Write;

use super::Ticket;
use super::ticket::TicketFile;
use crate::policy::Side;
use crate::project::text::one_line;

pub fn compose(ticket: &Ticket, task: &str, feedback: Option<&str>) -> String {
    let list = |files: &[TicketFile]| -> String {
        files.iter().map(|file| format!("- {}\n  {}\n", one_line(&file.path.to_string_lossy()), file.about)).collect()
    };
    let id = &ticket.id;
    let mut brief = format!(
        "# Ticket {id}\n\n{}\n\n## Read\n{}{}",
        task.trim(),
        list(&ticket.reads),
        if ticket.writes.is_empty() { String::new() } else { format!("\n## Write\n{}", list(&ticket.writes)) }
    );
    let changes = match ticket.editing.as_ref().map(|editing| editing.side) {
        None => "Change only the files under \"Write\".",
        Some(Side::Tests) => "Add and edit test files in it, in place, and nothing else.",
        Some(Side::Code) => "Add and edit code in it, in place.",
        Some(Side::Both) => "Add and edit code, tests and documents in it, in place.",
    };
    let checks = if ticket.runs_every_gate() { "lint, type check and tests" } else { "tests" };
    let _ = match &ticket.site {
        None => writeln!(brief, "\nThese are the only files open to you. Use the paths exactly as given."),
        Some(site) => writeln!(
            brief,
            "\n## Your copy of the project\n{}\n\
             Read anything in it, by absolute path; your working directory is the real project, which is closed to you. \
             {changes}\n\
             - `unslop-guard gate {id}` runs the project's {checks} in the copy.\n\
             - `unslop-guard exec {id} -- COMMAND` runs any other command there.\n\
             Give each of these a Bash call of its own, with no `cd` and no pipe.",
            one_line(&site.root.to_string_lossy())
        ),
    };
    if let Some(feedback) = feedback {
        let _ = writeln!(
            brief,
            "\n## Why the last try was turned down\nWhatever it wrote is still in place.\n\n{}",
            feedback.trim()
        );
    }
    brief + "\nOnly your files are judged. When they are written, reply with one short line.\n"
}
