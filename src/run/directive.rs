//! What a run asks of whoever plays it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{FileKind, Outcome, Ticket};
use crate::header::hash;

#[derive(Debug, Serialize)]
#[serde(tag = "next", rename_all = "lowercase")]
pub enum Directive {
    Dispatch {
        tickets: Vec<Dispatch>,
    },
    Wait,
    Ask {
        question: String,
        options: Vec<Choice>,
        subject: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        free_text: Option<String>,
    },
    Done {
        summary: String,
    },
    Failed {
        reason: String,
    },
}

impl From<Outcome> for Directive {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done(summary) => Self::Done { summary },
            Outcome::Failed(reason) => Self::Failed { reason },
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Dispatch {
    pub id: String,
    agent: &'static str,
    model: String,
    subject: String,
    prompt: String,
    reads: Vec<NamedFile>,
    writes: Vec<NamedFile>,
}

#[derive(Debug, Serialize)]
struct NamedFile {
    kind: FileKind,
    path: PathBuf,
}

impl From<&Ticket> for Dispatch {
    fn from(ticket: &Ticket) -> Self {
        let named = |file: &super::ticket::TicketFile| NamedFile { kind: file.kind, path: file.path.clone() };
        Self {
            id: ticket.id.clone(),
            agent: ticket.role.agent_type(),
            model: ticket.model.clone(),
            subject: ticket.subject.clone(),
            prompt: format!("Work on unslop ticket {}.", ticket.id),
            reads: ticket.reads.iter().map(named).collect(),
            writes: ticket.writes.iter().map(named).collect(),
        }
    }
}

/// A question that only a person may answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The hash of what the question is about. An answer counts for this text and no other.
    pub id: String,
    /// The workflow's own number for the piece of work that waits.
    pub job: usize,
    pub subject: String,
    pub question: String,
    pub options: Vec<Choice>,
    /// The option that takes the person's own words, and that any such words stand for.
    pub free_text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub label: String,
}

impl Checkpoint {
    /// `evidence` is the full text behind the question, which may show only part of it.
    pub fn new(job: usize, subject: &str, question: String, options: &[(&str, &str)], evidence: &[u8]) -> Self {
        let id = hash::exact(&[question.as_bytes(), evidence].concat());
        let options =
            options.iter().map(|&(id, label)| Choice { id: id.to_owned(), label: label.to_owned() }).collect();
        Self {
            id,
            job,
            subject: subject.to_owned(),
            question: crate::project::text::printable(&question).into_owned(),
            options,
            free_text: None,
        }
    }

    pub fn with_free_text(self, option: &str) -> Self {
        Self { free_text: Some(option.to_owned()), ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub option: String,
    pub text: Option<String>,
}

impl Answer {
    /// The person's own words for an agent, to follow another sentence.
    pub fn relayed(&self) -> Option<String> {
        self.text.as_ref().map(|words| format!(" The user says: {}", crate::project::text::flat(words)))
    }
}
