//! Editing JSON settings that people keep, so that all else in them stays as it was written.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::project::config::parse_json;
use crate::project::{files, text};

/// `Null` for a file that is missing or empty.
pub fn read(path: &Path) -> Result<Value> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    Ok(parse_json::<Option<Value>>(&path.to_string_lossy(), &bytes)?.unwrap_or_default())
}

/// Sets the value at a path of keys.
pub fn set(path: &Path, keys: &[&str], value: CstInputValue) -> Result<()> {
    read(path)?;
    let saved = files::read_optional(path)?.unwrap_or_default();
    let (bom, old) = saved.split_at(if saved.starts_with(text::BOM) { text::BOM.len() } else { 0 });
    let root = CstRootNode::parse(str::from_utf8(old)?, &Default::default())?;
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
