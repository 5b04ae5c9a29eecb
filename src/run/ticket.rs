//! A ticket: one dispatch of a role, narrowed to named files in a workspace of its own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Contents;
use super::edits::Edits;
use crate::gate::Site;
use crate::header::{self, Header, Product, hash};
use crate::policy::{Editing, Grant, Role, Side};
use crate::project::{Project, RepoPath, files, text, yaml};

const PUBLISHED: &str = "tickets";
/// The largest file that an agent may hand in.
pub(super) const MAX_OUTPUT_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Spec,
    Impl,
    Behaviour,
    Discovered,
    Tests,
    Source,
    Principles,
    Skill,
    /// The names of the project's files.
    Files,
    /// How the spec changed, and the symbols of the existing code.
    Changes,
    /// The symbols that may change.
    Scope,
    Failure,
    /// What a person asked for.
    Request,
    /// What an agent would ask a person.
    Questions,
    Mutants,
    /// The start of a test file that has yet to be made.
    Preamble,
    Scenarios,
    Escalation,
    /// A task, a feature's brief, or a part of either.
    Plan,
    /// What an agent found out, for those that follow.
    Notes,
    Report,
}

/// What a workflow asks a role to do.
pub struct Order {
    pub job: usize,
    pub role: Role,
    pub model: String,
    pub subject: String,
    pub task: String,
    /// Why the last try was turned down. It must hold nothing that the role may not read.
    pub feedback: Option<String>,
    pub inputs: Vec<Document>,
    pub outputs: Vec<Output>,
    /// The role gets a copy of the project, and may run commands in it.
    pub tree: Option<Contents>,
    /// The files of that copy which it may change, and the edits to start from.
    pub editing: Option<(Editing, Edits)>,
}

impl Order {
    pub fn new(role: Role, model: &str, task: String) -> Self {
        let (inputs, outputs) = (Vec::new(), Vec::new());
        Self {
            job: 0,
            role,
            model: model.to_owned(),
            subject: String::new(),
            task,
            feedback: None,
            inputs,
            outputs,
            tree: None,
            editing: None,
        }
    }

    pub fn about(self, subject: impl ToString, inputs: Vec<Document>, outputs: Vec<Document>) -> Self {
        let outputs = outputs.into_iter().map(|document| Output { document, becomes: None }).collect();
        Self { subject: subject.to_string(), inputs, outputs, ..self }
    }
}

pub enum Place {
    /// A file of this name and text beside the workspace's others.
    Loose { name: String, text: Option<String> },
    /// A file of the copy of the project.
    InTree(RepoPath),
}

pub struct Document {
    pub kind: FileKind,
    /// What the brief says that it is.
    pub about: String,
    pub place: Place,
}

pub struct Output {
    pub document: Document,
    /// The project file that it becomes, and the header that it gets.
    pub becomes: Option<(RepoPath, Header)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub run: String,
    pub job: usize,
    pub role: Role,
    pub model: String,
    pub subject: String,
    pub brief: String,
    pub folder: PathBuf,
    pub reads: Vec<TicketFile>,
    pub writes: Vec<TicketFile>,
    pub site: Option<Site>,
    pub editing: Option<Editing>,
    /// A directive has named it.
    pub is_issued: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TicketFile {
    pub kind: FileKind,
    pub path: PathBuf,
    pub about: String,
    pub becomes: Option<(RepoPath, Header)>,
    /// The hash of what was there when the ticket opened.
    pub initial: Option<String>,
}

impl TicketFile {
    /// What the agent left there, without any header. The error is feedback for the agent.
    pub fn text(&self) -> Result<Option<String>, String> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        // The binary reads this unconfined, so a link must not lead it to a file that the role may not see.
        if crate::project::resolve::follow(&self.path) != self.path {
            return Err(format!("{name} must be a plain file, not a link."));
        }
        let bytes = match files::read_head(&self.path, MAX_OUTPUT_BYTES as u64 + 1) {
            Err(error) if files::is_absent(&error) => return Ok(None),
            read => read.map_err(|error| format!("{name} cannot be read: {error}."))?,
        };
        if bytes.len() > MAX_OUTPUT_BYTES {
            return Err(format!("{name} is larger than the limit of {} MiB.", MAX_OUTPUT_BYTES >> 20));
        }
        let plain = if self.becomes.is_some() { header::strip(&name, &bytes) } else { bytes };
        let text = text::decode(&name, &plain).map_err(|problem| problem.to_string())?;
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }

    pub fn required_text(&self) -> Result<String, String> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        self.text()?.ok_or_else(|| format!("{name} was not written, or is empty."))
    }

    /// Puts the header on a file that the agent has just written.
    pub fn stamp(&self) -> Result<()> {
        let Some(((target, inputs), plain)) = self.becomes.as_ref().zip(self.text().ok().flatten()) else {
            return Ok(());
        };
        let product = if self.kind == FileKind::Tests { Product::Tests } else { Product::Source };
        files::overwrite(&self.path, &header::stamp(target.name(), plain.as_bytes(), product, inputs, None).text)
    }
}

impl Ticket {
    pub fn grant(&self) -> Grant {
        let paths = |files: &[TicketFile]| files.iter().map(|file| file.path.clone()).collect();
        Grant {
            ticket: self.id.clone(),
            reads: paths(&self.reads),
            writes: paths(&self.writes),
            tree: self.site.as_ref().map(|site| site.top.clone()),
            shared: self.site.as_ref().map(|site| site.shared.clone()).unwrap_or_default(),
            editing: self.site.as_ref().map(|site| Project::at(site.root.clone())).zip(self.editing.clone()),
        }
    }

    /// Whether `gate` runs more than the tests.
    pub fn runs_every_gate(&self) -> bool {
        self.role == Role::Judge || self.editing.as_ref().is_some_and(|editing| editing.side == Side::Both)
    }

    pub fn outputs(&self, kind: FileKind) -> impl Iterator<Item = &TicketFile> {
        self.writes.iter().filter(move |file| file.kind == kind)
    }

    /// The one file of this kind that the role must write. The error is feedback for the agent.
    pub fn text(&self, kind: FileKind) -> Result<String, String> {
        self.outputs(kind).next().ok_or("The ticket has no such file.")?.required_text()
    }

    /// The same, as a YAML list that may stand under `key`.
    pub fn list<T: DeserializeOwned>(&self, kind: FileKind, key: &str) -> Result<Vec<T>, String> {
        yaml::list(&format!("{key}.yaml"), &self.text(kind)?, key).map_err(|problem| problem.to_string())
    }

    /// The same, for a file that the role need not write.
    pub fn optional_list<T: DeserializeOwned>(&self, kind: FileKind, key: &str) -> Result<Vec<T>, String> {
        match self.outputs(kind).next().map(TicketFile::text) {
            None | Some(Ok(None)) => Ok(Vec::new()),
            Some(_) => self.list(kind, key),
        }
    }

    pub fn given_up(&self, tries: u8, complaint: &str) -> String {
        format!(
            "{} was turned down {}. The last time: {complaint}",
            self.role.title(),
            text::counted(tries.into(), "time")
        )
    }

    pub fn has_new_output(&self, project: &Project) -> bool {
        self.writes.iter().any(|file| hash_of(&file.path) != file.initial) || self.has_new_edits(project)
    }

    /// Makes the ticket known to the hook, which never reads a run's whole state.
    pub(super) fn publish(&self, project: &Project) -> Result<()> {
        let path = published_path(project, &self.id);
        if path.exists() { Ok(()) } else { files::replace(&path, &files::encode_record(self)?) }
    }

    pub(super) fn withdraw(project: &Project, id: &str) -> Result<()> {
        files::remove(&published_path(project, id))?;
        super::attendance::forget(project, id)
    }

    pub fn find(project: &Project, id: &str) -> Result<Option<Self>> {
        if is_ticket_id(id) { files::read_record(&published_path(project, id)) } else { Ok(None) }
    }

    pub fn all_open(project: &Project) -> Result<Vec<Self>> {
        let names = files::names_in(&project.state_path(PUBLISHED));
        names.iter().filter_map(|name| Self::find(project, name.strip_suffix(".json")?).transpose()).collect()
    }

    /// The words of a text that could be ticket ids.
    pub fn ids_in(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| is_ticket_id(word))
    }
}

fn is_ticket_id(word: &str) -> bool {
    word.len() == super::TICKET_ID_LENGTH && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn published_path(project: &Project, id: &str) -> PathBuf {
    project.state_path(PUBLISHED).join(format!("{id}.json"))
}

pub(super) fn hash_of(path: &Path) -> Option<String> {
    files::read(path).ok().map(|bytes| hash::exact(&bytes))
}
