//! A run as it is stored. One file holds all of it, so each step is saved whole or not at all.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::landing::Landing;
use super::{Checkpoint, Ticket};
use crate::project::text::listed;
use crate::project::{Project, STATE_DIR, files};

const OPEN: &str = "open";
const FINISHED: &str = "finished";
const KEPT_FINISHED_RUNS: usize = 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Run<Plan> {
    pub id: String,
    pub workflow: String,
    pub arguments: Vec<String>,
    pub started: String,
    /// A person typed the command, so the run's steps need no permission prompt each.
    pub by_person: bool,
    /// The binary opened it after another run. It gives way to any that a person starts.
    #[serde(default)]
    pub is_sequel: bool,
    /// The branch that it works on.
    pub branch: Option<String>,
    pub tickets: Vec<Ticket>,
    pub checkpoint: Option<Checkpoint>,
    pub landing: Option<Landing>,
    pub outcome: Option<Outcome>,
    pub plan: Plan,
}

/// A run without its workflow's own state.
pub type Summary = Run<IgnoredAny>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Done(String),
    Failed(String),
}

impl From<Outcome> for Result<String> {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done(summary) => Ok(summary),
            Outcome::Failed(reason) => Err(anyhow::Error::msg(reason)),
        }
    }
}

fn path(project: &Project, shelf: &str, id: &str) -> PathBuf {
    project.state_path(shelf).join(format!("{id}.json"))
}

fn ids(project: &Project, shelf: &str) -> Vec<String> {
    let names = files::names_in(&project.state_path(shelf));
    names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect()
}

/// Oldest first.
fn finished_ids(project: &Project) -> Vec<String> {
    let mut finished = ids(project, FINISHED);
    finished.sort_by_cached_key(|id| crate::freshness::watch::changed_at(&path(project, FINISHED, id)));
    finished
}

impl Summary {
    pub fn open_ids(project: &Project) -> Vec<String> {
        ids(project, OPEN)
    }

    /// The open runs that can be read.
    pub fn all_open(project: &Project) -> Vec<Self> {
        ids(project, OPEN).iter().filter_map(|id| Self::load(project, id).ok()).collect()
    }

    pub fn last_finished_id(project: &Project) -> Option<String> {
        finished_ids(project).pop()
    }

    /// Where `run drive` keeps what the run has cost.
    pub fn spending_path(project: &Project, id: &str) -> PathBuf {
        path(project, "spent", id)
    }

    /// Newest first.
    pub fn finished(project: &Project) -> impl Iterator<Item = Self> {
        finished_ids(project).into_iter().rev().filter_map(|id| Self::load(project, &id).ok())
    }

    /// The run that a command means: the named one, the only open one, or else the last to finish.
    pub fn choose(project: &Project, wanted: Option<&str>) -> Result<String> {
        let mut open = ids(project, OPEN);
        match (wanted, open.len()) {
            (Some(id), _) if open.iter().chain(&ids(project, FINISHED)).any(|known| known == id) => Ok(id.to_owned()),
            (Some(id), _) => bail!("there is no run {id}"),
            (None, 0) => Self::last_finished_id(project).context("no run is open; start one with /unslop:generate"),
            (None, 1) => Ok(open.remove(0)),
            (None, _) => {
                let is_sequel = |id: &&String| Self::load(project, id).is_ok_and(|run| run.is_sequel);
                match open.iter().filter(|id| !is_sequel(id)).collect::<Vec<_>>()[..] {
                    [] => Ok(open.remove(0)),
                    [only] => Ok(only.clone()),
                    _ => bail!("several runs are open ({}); pick one with --run ID", listed(open)),
                }
            }
        }
    }

    pub fn discard(project: &Project, id: &str) -> Result<()> {
        files::remove(&path(project, OPEN, id))
    }
}

impl<Plan: DeserializeOwned> Run<Plan> {
    pub fn load(project: &Project, id: &str) -> Result<Self> {
        let hint = || format!("the state of run {id} is damaged; `unslop-guard run abort` drops it");
        let open = files::read_record(&path(project, OPEN, id)).with_context(hint)?;
        let found = open.map_or_else(|| files::read_record(&path(project, FINISHED, id)), |run| Ok(Some(run)))?;
        found.with_context(|| format!("there is no run {id}"))
    }
}

impl<Plan: Serialize> Run<Plan> {
    pub fn save(&self, project: &Project) -> Result<()> {
        files::replace(&path(project, OPEN, &self.id), &files::encode_record(self)?)
    }

    /// Moves a saved run out of the open ones, and forgets the oldest.
    pub fn shelve(&self, project: &Project) -> Result<()> {
        let open = path(project, OPEN, &self.id);
        if open.exists() {
            std::fs::create_dir_all(project.state_path(FINISHED))?;
            std::fs::rename(open, path(project, FINISHED, &self.id))?;
        }
        for id in finished_ids(project).iter().rev().skip(KEPT_FINISHED_RUNS) {
            files::remove(&path(project, FINISHED, id))?;
            files::remove(&super::journal::path(project, id))?;
            files::remove(&Summary::spending_path(project, id))?;
            files::remove(&project.state_path("locks").join(id))?;
        }
        Ok(())
    }
}

/// Waits for a lock that lasts until every copy of the returned file is closed.
pub fn lock(project: &Project, name: &str) -> Result<File> {
    let folder = project.private_dir(STATE_DIR)?.join("locks");
    std::fs::create_dir_all(&folder)?;
    let file = File::options().read(true).append(true).create(true).open(folder.join(name));
    let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;
    file.lock()?;
    Ok(file)
}
