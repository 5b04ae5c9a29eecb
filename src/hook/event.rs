//! An event as Claude Code sends it. Unknown fields are ignored, and large ones stay unparsed until needed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::value::MapDeserializer;
use serde_json::value::RawValue;

use crate::project::{Project, home, resolve};
use crate::run::caller::Caller;
use crate::run::workspace;

#[derive(Deserialize)]
pub struct Event<'a> {
    #[serde(borrow)]
    pub hook_event_name: Cow<'a, str>,
    #[serde(default)]
    pub session_id: String,
    cwd: Option<PathBuf>,
    agent_id: Option<String>,
    agent_type: Option<String>,
    pub tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<BTreeMap<String, &'a RawValue>>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    #[serde(default)]
    pub tool_use_id: String,
    pub duration_ms: Option<f64>,
    /// Why a session starts.
    pub source: Option<String>,
    pub command_name: Option<String>,
    pub command_args: Option<String>,
    #[serde(default)]
    pub stop_hook_active: bool,
    pub background_tasks: Option<Vec<BackgroundTask>>,
}

#[derive(Deserialize)]
pub struct BackgroundTask {
    pub id: String,
    pub status: Option<String>,
    pub r#type: Option<String>,
}

impl<'a> Event<'a> {
    pub fn caller(&self) -> Caller<'_> {
        fn given(field: &Option<String>) -> Option<&str> {
            field.as_deref().filter(|text| !text.is_empty())
        }
        Caller { session: &self.session_id, agent_id: given(&self.agent_id), agent_type: given(&self.agent_type) }
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        self.cwd.clone().filter(|cwd| cwd.is_absolute()).map_or_else(|| Ok(std::env::current_dir()?), Ok)
    }

    /// The project that the conversation works in: that of its current folder, or of the folder it started in.
    pub fn home(&self) -> Option<Project> {
        let folders = self.cwd().ok().into_iter().chain(home::path_variable("CLAUDE_PROJECT_DIR"));
        folders.into_iter().find_map(|folder| workspace::project_at(&resolve::follow(&folder)))
    }

    pub fn tool(&self) -> Result<&str> {
        self.tool_name.as_deref().context("the event names no tool")
    }

    pub fn input<T: Deserialize<'a>>(&self) -> Result<T> {
        self.input_without(&[])
    }

    /// The library's message could quote the input, so it is left out.
    pub fn input_without<T: Deserialize<'a>>(&self, skipped: &[&str]) -> Result<T> {
        let parsed = self.tool_input.as_ref().and_then(|fields| {
            let fields = fields.iter().map(|(key, value)| (key.as_str(), *value));
            T::deserialize(MapDeserializer::new(fields.filter(|(key, _)| !skipped.contains(key)))).ok()
        });
        parsed.context("the tool's input is missing or has an unexpected shape")
    }

    /// A field of the input, without reading through it again.
    pub fn raw_input(&self, key: &str) -> Option<&'a RawValue> {
        self.tool_input.as_ref()?.get(key).copied()
    }

    pub fn response<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.tool_response?.get()).ok()
    }
}
