//! What each of Claude Code's tools asks for.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::event::Event;
use crate::policy::{Access, Change, LazyText};
use crate::project::home;
use crate::shell::{Effect, Search};

/// The fields of the built-in tools that say what they reach.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Input<'a> {
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    path: Option<String>,
    pattern: Option<String>,
    glob: Option<String>,
    r#type: Option<String>,
    command: Option<String>,
    #[serde(skip)]
    content: Option<&'a RawValue>,
    #[serde(skip)]
    old_string: Option<&'a RawValue>,
    #[serde(skip)]
    new_string: Option<&'a RawValue>,
    replace_all: Option<Value>,
}

impl LazyText for &RawValue {
    fn text(&self) -> Option<String> {
        serde_json::from_str(self.get()).ok()
    }
}

/// Tools about which there is nothing to decide for a caller without limits.
pub fn only_reads(tool: &str) -> bool {
    matches!(tool, "Read" | "Grep" | "Glob" | "LSP" | "WebFetch" | "WebSearch" | "ToolSearch")
}

pub fn runs_shell(tool: &str) -> bool {
    matches!(tool, "Bash" | "Monitor")
}

pub fn input_of<'a>(event: &Event<'a>) -> Result<Input<'a>> {
    let tool = event.tool()?;
    let is_known =
        matches!(tool, "Read" | "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "Grep" | "Glob") || runs_shell(tool);
    if !is_known {
        return Ok(Input::default());
    }
    let long_texts = ["content", "old_string", "new_string"];
    let [content, old_string, new_string] = long_texts.map(|key| event.raw_input(key));
    Ok(Input { content, old_string, new_string, ..event.input_without(&long_texts)? })
}

pub fn access<'a>(event: &'a Event<'_>, input: &'a Input<'_>, cwd: &'a Path) -> Result<Access<'a>> {
    let tool = event.tool()?;
    let file = || input.file_path.as_deref().map(|path| absolute(cwd, path)).context("the tool's input names no file");
    let folder = || absolute(cwd, input.path.as_deref().unwrap_or_default());
    Ok(match (tool, &input.command) {
        ("Read", _) => Access::Files(vec![Effect::Read(file()?)]),
        ("Write", _) => {
            Access::Edit(file()?, input.content.as_ref().map_or(Change::Unknown, |text| Change::Content(text)))
        }
        ("Edit", _) => {
            let everywhere = input.replace_all.as_ref().is_some_and(|flag| *flag != false);
            let (old, new) = input
                .old_string
                .as_ref()
                .zip(input.new_string.as_ref())
                .map_or((&"" as &dyn LazyText, &"" as &dyn LazyText), |(old, new)| (old, new));
            Access::Edit(file()?, Change::Replace { old, new, everywhere })
        }
        // Like Edit, these read the file that they change.
        ("MultiEdit" | "NotebookEdit", _) => {
            Access::Edit(file()?, Change::Replace { old: &"", new: &"", everywhere: false })
        }
        ("Grep", _) => Access::Files(vec![Effect::Search(search(input, folder(), cwd))]),
        ("Glob", _) => {
            Access::Files(vec![Effect::List(glob_base(folder(), input.pattern.as_deref().unwrap_or_default()))])
        }
        ("Bash" | "Monitor", Some(command)) => Access::Shell { command, cwd },
        ("Bash", None) => anyhow::bail!("the tool's input holds no command"),
        ("ToolSearch" | "TodoWrite", _) => Access::Harmless,
        ("WebFetch" | "WebSearch", _) => Access::Web { tool },
        ("Agent" | "Task" | "Skill" | "SendMessage" | "Workflow", _) => Access::Delegate { tool },
        _ => Access::Unknown { tool, suggested: suggested_writes(tool, event, cwd) },
    })
}

fn absolute(cwd: &Path, typed: &str) -> PathBuf {
    let typed = typed.trim();
    let in_home = typed.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    in_home.and_then(|rest| Some(home::home()?.join(rest.trim_start_matches('/')))).unwrap_or_else(|| cwd.join(typed))
}

/// The Grep tool is ripgrep with hidden files on and version control folders off.
fn search(input: &Input<'_>, root: PathBuf, cwd: &Path) -> Search {
    let words = input.glob.as_deref().unwrap_or_default().split_whitespace();
    let globs = words.flat_map(|word| if word.contains('{') { vec![word] } else { word.split(',').collect() });
    let globs: Vec<String> = globs.filter(|glob| !glob.is_empty()).map(str::to_owned).collect();
    // Which folder a glob with a `/` starts from is not documented, so it is matched at any depth.
    let anywhere = |glob: String| match glob.strip_prefix('!') {
        Some(excluded) => (!excluded.trim_start_matches("**/").contains('/')).then_some(glob),
        None => Some(format!("**/{}", glob.trim_start_matches("./").trim_start_matches('/'))),
    };
    Search {
        base: cwd.to_owned(),
        globs: globs.into_iter().filter_map(anywhere).collect(),
        types: input.r#type.iter().map(|name| (true, name.clone())).collect(),
        skipped_folders: vec![".git".to_owned()],
        honours_ignore_files: true,
        ..Search::of_tree(root)
    }
}

/// The folder below which a Glob pattern stays.
fn glob_base(folder: PathBuf, pattern: &str) -> PathBuf {
    let (fixed, wild) = pattern.split_at(pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len()));
    if ["..", "{/", ",/", "~"].iter().any(|escape| wild.contains(escape)) {
        return PathBuf::from("/");
    }
    absolute(&folder, &fixed[..fixed.rfind('/').map_or(0, |at| at + 1)])
}

/// For an MCP or other unknown tool whose name says that it writes: the paths in its input.
fn suggested_writes(tool: &str, event: &Event<'_>, cwd: &Path) -> Vec<Effect> {
    let action = tool.rsplit("__").next().unwrap_or(tool).to_ascii_lowercase();
    let says = |verbs: &[&str]| verbs.iter().any(|verb| action.contains(verb));
    let (removes, moves, copies) =
        (says(&["delete", "remove", "unlink", "trash"]), says(&["move", "rename"]), says(&["copy"]));
    let writes =
        says(&["write", "edit", "create", "update", "replace", "insert", "append", "patch", "save", "modify", "put_"]);
    if !(removes || moves || copies || writes) || says(&["comment", "review", "issue"]) {
        return Vec::new();
    }
    let (mut effects, mut pending) = (Vec::new(), vec![(String::new(), event.input().unwrap_or(Value::Null))]);
    while let Some((key, value)) = pending.pop() {
        let is_source = ["source", "src", "from", "old"].iter().any(|word| key.starts_with(word));
        let is_path = (key.contains("path") && !key.starts_with("project"))
            || [
                "file",
                "files",
                "filename",
                "file_name",
                "uri",
                "source",
                "destination",
                "target",
                "src",
                "dst",
                "dest",
                "from",
                "to",
            ]
            .contains(&key.as_str());
        match value {
            Value::Object(fields) => {
                pending.extend(fields.into_iter().map(|(key, value)| (key.to_ascii_lowercase(), value)))
            }
            Value::Array(items) => pending.extend(items.into_iter().map(|item| (key.clone(), item))),
            Value::String(text) if is_path && (1..4096).contains(&text.len()) && !(is_source && copies) => {
                let path = absolute(cwd, text.trim_start_matches("file://"));
                effects.push(if removes || (moves && is_source) { Effect::Remove(path) } else { Effect::Write(path) });
            }
            _ => {}
        }
    }
    effects
}
