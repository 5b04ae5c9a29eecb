//! Reading and editing the JSON settings that people keep.

use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde_json::Value;

use super::plan::Plan;
use super::{jsonc, plugin};
use crate::project::config::parse_json;
use crate::project::{CONFIG_FILE, Project, files, text};

pub const SHARED: &str = ".claude/settings.json";
/// Claude Code's settings in a project, the one that wins first.
pub const OF_PROJECT: [&str; 2] = [".claude/settings.local.json", SHARED];

/// `Null` for a file that is missing or empty.
pub fn read(path: &Path) -> Result<Value> {
    read_planned(&Plan::default(), path)
}

pub fn read_planned(plan: &Plan, path: &Path) -> Result<Value> {
    Ok(parse_json::<Option<Value>>(&path.to_string_lossy(), &plan.read(path)?)?.unwrap_or_default())
}

/// Whether the file switches the plugin on or off. A broken one may, if it has the name.
pub fn names_plugin(path: &Path) -> bool {
    match read(path) {
        Ok(settings) => !settings["enabledPlugins"][plugin::ID].is_null(),
        Err(_) => files::read(path).is_ok_and(|bytes| bytes.contains_str(plugin::ID)),
    }
}

/// Sets a setting such as `models.tester`, under the spelling that the config has for it.
pub fn set_in_config(plan: &mut Plan, project: &Project, setting: &str, value: &Value) -> Result<()> {
    let (path, mut keys) = (project.path(CONFIG_FILE), Vec::new());
    let saved = read_planned(plan, &path)?;
    let mut within = &saved;
    for name in setting.split('.') {
        let mut written = within.as_object().into_iter().flat_map(|entries| entries.keys());
        let key = written.find(|key| text::canonical_key(key, '_') == name).map_or(name, String::as_str);
        within = &within[key];
        keys.push(key);
    }
    set(plan, &path, &keys, value)
}

/// Changes the text after any byte order mark, and says whether that made a difference.
fn edit(plan: &mut Plan, path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    read_planned(plan, path)?;
    let saved = plan.read(path)?;
    let (bom, old) = saved.split_at(if saved.starts_with(text::BOM) { text::BOM.len() } else { 0 });
    let new = change(str::from_utf8(old)?).with_context(|| path.display().to_string())?;
    let differs = new.as_bytes() != old;
    if differs {
        plan.write(path, [bom, new.as_bytes()].concat());
    }
    Ok(differs)
}

/// Sets the value at a path of keys.
pub fn set(plan: &mut Plan, path: &Path, keys: &[&str], value: &Value) -> Result<()> {
    edit(plan, path, |old| jsonc::set(old, keys, value)).map(drop)
}

/// Removes the entry at a path of keys, and says whether there was one. With `tidies`, the objects that this leaves
/// empty go too.
pub fn remove(plan: &mut Plan, path: &Path, keys: &[&str], tidies: bool) -> Result<bool> {
    edit(plan, path, |old| {
        let new = jsonc::remove(old, keys, |_| true)?;
        if !tidies || new == old {
            return Ok(new);
        }
        (1..keys.len()).rev().try_fold(new, |new, depth| jsonc::remove(&new, &keys[..depth], jsonc::is_bare))
    })
}
