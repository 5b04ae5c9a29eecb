//! What a script has done so far, by the name of each step.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::run::edits::Edits;

/// Ends the name of a step that a retry forgets.
pub(super) const EACH_RUN: &str = " (each run)";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub(super) steps: BTreeMap<String, Slot>,
    /// By job number: the step, and the number that a nested workflow has for the job.
    routes: Vec<(String, usize)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Slot {
    Done(Value),
    Failed(String),
    Trying(Tries),
    Nested(Value),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tries {
    pub has_ticket: bool,
    pub failed: u8,
    pub feedback: Option<String>,
    /// What the last try wrote to each of its files.
    pub written: Vec<Option<String>>,
    pub edits: Option<Edits>,
}

impl Memory {
    pub(super) fn job_for(&mut self, step: &str, inner: usize) -> usize {
        self.routes.iter().position(|(known, job)| known == step && *job == inner).unwrap_or_else(|| {
            self.routes.push((step.to_owned(), inner));
            self.routes.len() - 1
        })
    }

    /// The nested number of a job, if it is this step's.
    pub(super) fn inner_job(&self, step: &str, job: usize) -> Option<usize> {
        self.routes.get(job).filter(|(known, _)| known == step).map(|&(_, inner)| inner)
    }

    pub(super) fn has_steps_within(&self, scope: &str) -> bool {
        self.steps.range(scope.to_owned()..).next().is_some_and(|(name, _)| name.starts_with(scope))
    }

    /// The states of the nested workflows that are still going.
    pub fn nested(&self) -> impl Iterator<Item = &Value> {
        self.steps.values().filter_map(|slot| if let Slot::Nested(state) = slot { Some(state) } else { None })
    }

    /// Every value of this type that a step has given, at any depth.
    pub fn recalled<T: DeserializeOwned>(&self) -> Vec<T> {
        let done = self.steps.values().filter_map(|slot| if let Slot::Done(value) = slot { Some(value) } else { None });
        let (mut found, mut pending): (_, Vec<&Value>) = (Vec::new(), done.collect());
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => match T::deserialize(value) {
                    Ok(wanted) => found.push(wanted),
                    Err(_) => pending.extend(fields.values()),
                },
                _ => {}
            }
        }
        found
    }

    /// Whether some steps have succeeded, and a retry would take others again.
    pub fn is_half_done(&self) -> bool {
        let done = self.steps.values().filter(|slot| matches!(slot, Slot::Done(_))).count();
        (1..self.steps.len()).contains(&done)
    }

    /// Keeps what succeeded, for a run that tries the rest again.
    pub fn forget_unfinished(&mut self) {
        self.steps.retain(|name, slot| matches!(slot, Slot::Done(_)) && !name.ends_with(EACH_RUN));
    }
}
