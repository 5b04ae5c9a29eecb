//! A run whose workflow is a script.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::command::Command;
use super::reversal::{self, Before, Touch};
use crate::project::{Project, RepoPath};
use crate::run::landing::{Landed, current_hash};
use crate::run::script::{Event, Flow, Halt, Memory, Script};
use crate::run::{Answer, Checkpoint, Context, Outcome, Reversal, Step, Ticket, Workflow};

#[derive(Debug, Serialize, Deserialize)]
pub struct Play {
    command: String,
    arguments: Vec<String>,
    cwd: PathBuf,
    pub memory: Memory,
    /// The failed runs whose work it goes on with.
    #[serde(default)]
    pub earlier_runs: Vec<String>,
    /// The files that it has landed.
    pub touched: BTreeMap<RepoPath, Touch>,
    /// Those of the landing under way, with their text if an abort must restore it.
    landing: Vec<(RepoPath, Before)>,
}

impl Play {
    pub fn new(command: &str, arguments: &[String], cwd: PathBuf) -> Self {
        let (command, arguments) = (command.to_owned(), arguments.to_vec());
        Self {
            command,
            arguments,
            cwd,
            memory: Memory::default(),
            earlier_runs: Vec::new(),
            touched: BTreeMap::new(),
            landing: Vec::new(),
        }
    }

    /// Whether it may rebuild code, and does not verify that itself.
    pub fn wants_verification(&self) -> bool {
        matches!(self.command.as_str(), "generate" | "sync" | "change" | "weed")
    }

    /// Where the project's own files say how far the work has come, a retry goes by those.
    pub fn prepare_retry(&mut self) {
        match self.command.as_str() {
            "plan-task" | "implement-task" | "ship" | "quick" | "grade" => self.memory = Memory::default(),
            _ => self.memory.forget_unfinished(),
        }
        let is_resumed = |word: &String| word.starts_with("--continue") || word == "--refine";
        if self.command == "plan-task" && !self.arguments.iter().any(is_resumed) {
            self.arguments.push("--continue".to_owned());
        } else if self.command == "ship" && self.has_planned() {
            self.arguments.clear();
        }
    }

    fn has_planned(&self) -> bool {
        self.touched.keys().any(|path| path.as_str() == super::ship::PRIOR_ART)
    }

    /// Whether it passes a verdict on files as they are, which is worth nothing once they have changed.
    pub fn only_examines(&self) -> bool {
        matches!(self.command.as_str(), "weed" | "verify" | "cover" | "adversarial")
    }

    /// Whether it has landed this file, and nobody has changed that since.
    pub fn is_as_it_left(&self, project: &Project, path: &RepoPath) -> bool {
        self.touched.get(path).is_some_and(|touch| touch.hash_after == current_hash(project, path))
    }

    fn is_undone_by_abort(&self) -> bool {
        self.command == "takeover"
    }

    fn replay(&mut self, context: &Context<'_>, event: &Event<'_>) -> Result<Flow<String>> {
        let command = Command::parse(&self.command, &self.arguments)?;
        Ok(command.play(&mut Script::new(context, &mut self.memory, event), &self.cwd))
    }

    fn deliver(&mut self, context: &Context<'_>, event: &Event<'_>) -> Result<Option<String>> {
        match self.replay(context, event)? {
            Err(Halt::Handled(complaint)) => Ok(complaint),
            Err(Halt::Failed(reason)) => bail!(reason),
            _ => bail!("no step of the run was waiting for this; `unslop-guard run abort` drops the run"),
        }
    }
}

impl Workflow for Play {
    fn next(&mut self, context: &Context<'_>, may_ask: bool) -> Result<Option<Step>> {
        let step = match self.replay(context, &Event::Next { may_ask })? {
            Ok(summary) => Step::Finish(Outcome::Done(summary)),
            Err(Halt::Failed(reason)) if self.is_reversible() => Step::Finish(Outcome::Failed(format!(
                "{reason}\nWhat has landed stays, unless you take it back with `unslop-guard run abort --run {}`.",
                context.run
            ))),
            Err(Halt::Failed(reason)) => Step::Finish(Outcome::Failed(reason)),
            Err(Halt::Needs(step)) => *step,
            Err(Halt::Waits | Halt::Handled(_)) => return Ok(None),
        };
        if let Step::Land(landing) = &step {
            let before = |path| self.is_undone_by_abort().then(|| Before::of(context.project, path));
            self.landing = landing.paths().map(|path| (path.clone(), before(path).unwrap_or_default())).collect();
        }
        Ok(Some(step))
    }

    fn judge(&mut self, context: &Context<'_>, ticket: &Ticket) -> Result<Option<String>> {
        self.deliver(context, &Event::Handed(ticket))
    }

    fn answer(&mut self, context: &Context<'_>, checkpoint: &Checkpoint, answer: &Answer) -> Result<()> {
        self.deliver(context, &Event::Answered(checkpoint, answer)).map(drop)
    }

    fn landed(&mut self, context: &Context<'_>, job: usize, result: Landed) -> Result<()> {
        for (path, before) in std::mem::take(&mut self.landing).into_iter().filter(|_| result.refusal.is_none()) {
            let hash_after = current_hash(context.project, &path);
            self.touched.entry(path).or_insert(Touch { before, hash_after: None }).hash_after = hash_after;
        }
        self.deliver(context, &Event::Landed(job, result)).map(drop)
    }

    fn is_reversible(&self) -> bool {
        self.is_undone_by_abort() && !self.touched.is_empty()
    }

    fn reversal(&self, context: &Context<'_>) -> Result<Option<Reversal>> {
        reversal::of(context, &self.touched)
    }

    fn reversed(&mut self, context: &Context<'_>) -> Result<()> {
        self.memory = Memory::default();
        reversal::restage(context.project, &std::mem::take(&mut self.touched))
    }
}
