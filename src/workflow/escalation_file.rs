//! The file in which a developer says that it cannot go on without the person.

use serde::de::DeserializeOwned;

use super::facts::loose;
use crate::project::yaml;
use crate::run::{Document, FileKind, Ticket};

const NAME: &str = "escalation.yaml";

pub fn document(format: &str) -> Document {
    loose(FileKind::Escalation, NAME, format, None)
}

/// The error is feedback for the agent.
pub fn handed_in<T: DeserializeOwned>(ticket: &Ticket) -> Result<Option<T>, String> {
    let text = ticket.outputs(FileKind::Escalation).next().map_or(Ok(None), |file| file.text())?;
    text.map(|text| yaml::parse(NAME, &text).map_err(|problem| problem.to_string())).transpose()
}
