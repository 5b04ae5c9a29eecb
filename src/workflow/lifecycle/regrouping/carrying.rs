//! The frontmatter that the binary itself takes from the old specs to the new, since no agent need judge it.

use anyhow::Result;

use super::Regrouping;
use crate::project::text::canonical_key;
use crate::project::yaml::{self, Value};
use crate::spec::edit::Editor;
use crate::spec::front::{BOOKKEEPING, Parts};

/// The Architect places or rewrites these.
const DRAFTED: [&str; 6] = ["intent", "depends-on", "managed-file", "non-goals", "protected-regions", "blocked-by"];
/// Unlike the rest of the bookkeeping, these hold what people decided or have yet to.
const DECISIONS: [&str; 3] = ["constitutional-overrides", "rejected", "uncertain"];
const HISTORY: [&str; 2] = ["spec-changelog", "provenance-history"];

fn entries(text: &str) -> Result<Vec<(String, Value)>> {
    let fields: Value = Parts::split("", text)?.fields("")?;
    let entries = fields.as_mapping().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok(entries.map(|(key, value)| (canonical_key(&yaml::prose(key), '-'), value.clone())).collect())
}

fn items(value: &Value) -> &[Value] {
    value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice)
}

impl Regrouping {
    /// Adds to every draft what none of them has. Gives each value that had to yield to another spec's.
    pub(super) fn carry_fields(&self, texts: &mut [String]) -> Result<Vec<String>> {
        let mut dropped = Vec::new();
        for old in &self.old {
            let source = Editor::open("", old.text().as_bytes())?;
            for (key, value) in entries(&old.text())? {
                let (key, is_decision) = (key.as_str(), DECISIONS.contains(&key.as_str()));
                let is_history = HISTORY.contains(&key);
                if DRAFTED.contains(&key) || (BOOKKEEPING.contains(&key) && !is_decision && !is_history) {
                    continue;
                }
                let present =
                    |text: &String| Ok(entries(text)?.into_iter().find(|(other, _)| other == key).map(|entry| entry.1));
                let present: Vec<Option<Value>> = texts.iter().map(present).collect::<Result<_>>()?;
                let is_placed = |item: &&Value| present.iter().flatten().any(|known| items(known).contains(item));
                let lacking: Vec<&Value> = items(&value).iter().filter(|item| !is_placed(item)).collect();
                for ((new, text), known) in self.new.iter().zip(texts.iter_mut()).zip(&present) {
                    if lacking.is_empty() || (is_history && new.spec != old.spec) {
                        continue;
                    }
                    let mut editor = Editor::open(new.spec.as_str(), text.as_bytes())?;
                    match (known, source.entry_text(key)?) {
                        (None, Some(written)) if lacking.len() == items(&value).len() => {
                            editor.set_entry(key, written)?
                        }
                        _ if is_decision || value.is_sequence() => {
                            lacking.iter().try_for_each(|item| editor.push(key, item))?
                        }
                        _ => dropped.push(format!("`{key}: {}` of {}", yaml::prose(&value), old.spec)),
                    }
                    *text = editor.finish()?;
                }
            }
        }
        dropped.dedup();
        Ok(dropped)
    }
}
