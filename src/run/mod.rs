//! What every workflow shares: tickets, workspaces, checkpoints, the journal and landing.

pub mod attendance;
mod branch;
mod brief;
pub mod caller;
pub mod checks;
pub mod client;
pub mod committed;
pub mod consent;
mod content;
mod context;
mod directive;
pub mod edits;
mod engine;
mod hard_block;
mod journal;
pub mod landing;
pub mod mutating;
pub mod readiness;
pub mod rebase;
pub mod refusals;
pub mod script;
mod state;
mod ticket;
mod tree;
pub mod workspace;

pub use branch::{MOVE as MOVE_TO_THIS_BRANCH, SUBJECT as OTHER_BRANCH};
pub use content::Content;
pub use context::Context;
pub use directive::{Answer, Checkpoint, Choice, Directive};
pub use engine::{Engine, Patience, Reversal, Step, Workflow};
pub use state::{Outcome, Run, Summary};
pub use ticket::{Document, FileKind, Order, Output, Place, Ticket, TicketFile};
pub use tree::{Contents, Inventory};

use crate::header::hash;

/// How often a role is dispatched for one piece of work.
pub const TRIES: u8 = 3;

/// Ticket ids are this many hex digits. An agent is tied to a ticket by knowing its id.
const TICKET_ID_LENGTH: usize = 20;

/// After this long, workspaces and what is known of conversations are removed.
const FORGOTTEN_AFTER: std::time::Duration = std::time::Duration::from_secs(14 * 24 * 3600);

fn is_old_enough_to_forget(path: &std::path::Path) -> bool {
    let modified = path.symlink_metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > FORGOTTEN_AFTER))
}

fn random_id(length: usize) -> anyhow::Result<String> {
    let mut bytes = vec![0; length / 2];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gave no random bytes: {error}"))?;
    Ok(hash::hex(&bytes))
}

/// A file name for an id that came from outside.
fn file_name_for(id: &str) -> String {
    hash::exact(id.as_bytes())
}
