//! Editing JSON settings that people keep, so that all else in them stays as it was written.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::project::config::parse_json;
use crate::project::{CONFIG_FILE, Project, files, text};

/// `Null` for a file that is missing or empty.
pub fn read(path: &Path) -> Result<Value> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    Ok(parse_json::<Option<Value>>(&path.to_string_lossy(), &bytes)?.unwrap_or_default())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// Sets a setting such as `models.tester`, under the spelling that the config has for it.
pub fn set_in_config(project: &Project, setting: &str, value: &Value) -> Result<()> {
    let (path, mut keys) = (project.path(CONFIG_FILE), Vec::new());
    let saved = read(&path)?;
    let mut within = &saved;
    for name in setting.split('.') {
        let mut written = within.as_object().into_iter().flat_map(|entries| entries.keys());
        let key = written.find(|key| text::canonical_key(key, '_') == name).map_or(name, String::as_str);
        within = &within[key];
        keys.push(key);
    }
    set(&path, &keys, input(value))
}

/// The file's syntax tree, and any byte order mark before it.
fn open(path: &Path) -> Result<(CstRootNode, &'static [u8])> {
    read(path)?;
    let saved = files::read_optional(path)?.unwrap_or_default();
    let bom = if saved.starts_with(text::BOM) { text::BOM } else { b"" };
    Ok((CstRootNode::parse(str::from_utf8(&saved[bom.len()..])?, &Default::default())?, bom))
}

/// Removes the entry at a path of keys, and says whether there was one. With `tidies`, the objects and the file
/// that this leaves empty go too.
pub fn remove(path: &Path, keys: &[&str], tidies: bool) -> Result<bool> {
    let (root, bom) = open(path)?;
    let entry = |depth: usize| {
        keys[..depth].iter().try_fold(root.object_value()?, |object, key| object.object_value(key))?.get(keys[depth])
    };
    let Some(found) = keys.len().checked_sub(1).and_then(entry) else { return Ok(false) };
    found.remove();
    let is_bare = |text: String| tidies && text.split_whitespace().collect::<String>() == "{}";
    for above in (0..keys.len() - 1).rev().filter_map(entry) {
        if above.value().is_some_and(|value| is_bare(value.to_string())) {
            above.remove();
        }
    }
    if is_bare(root.to_string()) && !path.is_symlink() {
        files::remove(path)?;
        // The folder stays if it holds anything else.
        let _ = path.parent().map(std::fs::remove_dir);
    } else {
        files::write(path, &[bom, root.to_string().as_bytes()].concat())?;
    }
    Ok(true)
}

/// Sets the value at a path of keys.
pub fn set(path: &Path, keys: &[&str], value: CstInputValue) -> Result<()> {
    let (root, bom) = open(path)?;
    let (last, above) = keys.split_last().context("no key was given")?;
    let descend = |object: CstObject, key: &&str| object.object_value_or_create(key);
    let object = root.object_value_or_create().and_then(|top| above.iter().try_fold(top, descend));
    let object = object.with_context(|| {
        format!("{}: `{}` has no place, since a value above it is not an object", path.display(), keys.join("."))
    })?;
    match object.get(last) {
        Some(entry) => entry.set_value(value),
        None => drop(object.append(last, value)),
    }
    files::write(path, &[bom, root.to_string().as_bytes()].concat())
}
