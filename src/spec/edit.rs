//! Editing a spec in place. Whatever an edit does not name keeps its bytes: comments, order,
//! unknown fields, line endings and a BOM.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::front::{BOOKKEEPING, Parts, SpecFields};
use super::sections;
use crate::header::hash;
use crate::project::{text, yaml};

/// A spec's text, with its saved form set aside.
pub struct Editor {
    file: String,
    text: String,
    bom: bool,
    ending: &'static str,
}

impl Editor {
    pub fn open(file: &str, saved: &[u8]) -> Result<Self> {
        let (bom, ending) = (saved.starts_with(text::BOM), text::line_ending(saved));
        Ok(Self { file: file.to_owned(), text: text::decode(file, saved)?, bom, ending })
    }

    /// The text as it should be saved. Fails if an edit left YAML that does not parse.
    pub fn finish(self) -> Result<String> {
        self.parts()?.fields::<yaml::Value>(&self.file)?;
        Ok([if self.bom { "\u{feff}" } else { "" }, &self.text.replace('\n', self.ending)].concat())
    }

    fn parts(&self) -> Result<Parts<'_>> {
        Ok(Parts::split(&self.file, &self.text)?)
    }

    /// The lines of a top-level entry, without the comments and blank lines that follow it.
    fn entry(&self, key: &str) -> Result<Option<Range<usize>>> {
        let (mut found, mut offset) = (None::<Range<usize>>, 0);
        for line in self.parts()?.yaml.split_inclusive('\n') {
            let end = offset + line.len();
            match &mut found {
                None if yaml::starts_entry(line, key) => found = Some(offset..end),
                None => {}
                Some(_) if line.trim().is_empty() || line.trim_start().starts_with('#') => {}
                Some(entry) if line.starts_with([' ', '-', ']']) => entry.end = end,
                Some(_) => break,
            }
            offset = end;
        }
        Ok(found)
    }

    pub fn fields(&self) -> Result<SpecFields> {
        Ok(self.parts()?.fields(&self.file)?)
    }

    pub fn body(&self) -> Result<&str> {
        Ok(self.parts()?.body)
    }

    /// A top-level entry as it was written, key and all.
    pub fn entry_text(&self, key: &str) -> Result<Option<&str>> {
        Ok(self.entry(key)?.map(|entry| &self.text[entry]))
    }

    /// Puts whole lines in the place of an entry, or at the end of the frontmatter.
    pub fn set_entry(&mut self, key: &str, lines: &str) -> Result<()> {
        if lines.is_empty() {
            return self.remove(key);
        }
        if self.parts()?.yaml.is_empty() {
            self.text.insert_str(0, "---\n---\n");
        }
        let yaml = self.parts()?.yaml;
        let first = yaml.lines().find(|line| !matches!(line.trim(), "" | "---") && !line.trim().starts_with('#'));
        let is_block = first.is_none_or(|line| !line.starts_with([' ', '{']));
        ensure!(is_block, "{}: to let `{key}` be set, write the frontmatter as unindented lines", self.file);
        let place = self.entry(key)?.unwrap_or(yaml.len()..yaml.len());
        self.text.replace_range(place, lines);
        Ok(())
    }

    /// Sets a top-level field to a one-line YAML value.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let line = self.entry_text(key)?.and_then(|entry| entry.lines().next()?.split_once(':'));
        let (written_key, old) = line.unwrap_or((key, ""));
        let comment = old.find(" #").map_or("", |at| &old[old[..at].trim_end().len()..]);
        self.set_entry(key, &format!("{written_key}: {value}{comment}\n"))
    }

    /// Adds an item to the end of a list.
    pub fn push(&mut self, key: &str, item: &impl Serialize) -> Result<()> {
        let entry = self.entry_text(key)?.unwrap_or_default();
        let first_item = entry.lines().skip(1).find(|line| line.trim_start().starts_with('-'));
        let lines = match first_item.and_then(|line| line.split_once('-')) {
            Some((indent, _)) => entry.to_owned() + &yaml::list_item(indent, item)?,
            None => {
                let old = yaml::parse::<Option<BTreeMap<String, yaml::Value>>>(&self.file, entry)?;
                let old = old.into_iter().flat_map(BTreeMap::into_values).flat_map(|value| match value {
                    yaml::Value::Sequence(items) => items,
                    yaml::Value::Null => Vec::new(),
                    only => vec![only],
                });
                let old: String = old.map(|item| yaml::list_item("  ", &item)).collect::<Result<_>>()?;
                format!("{key}:\n{old}{}", yaml::list_item("  ", item)?)
            }
        };
        self.set_entry(key, &lines)
    }

    /// Makes a list of paths hold just these. In a list with one item a line, the comments stay.
    pub fn set_paths(&mut self, key: &str, paths: &[String]) -> Result<()> {
        let entry = self.entry_text(key)?.unwrap_or_default().to_owned();
        let value_of = |line: &str| {
            yaml::parse::<[String; 1]>("", line)
                .ok()
                .filter(|_| line.trim_start().starts_with('-'))
                .map(|[value]| value)
        };
        let old: Vec<String> = entry.lines().filter_map(value_of).collect();
        if old.is_empty() || paths.is_empty() {
            return if paths.is_empty() {
                self.remove(key)
            } else {
                self.set(key, &serde_json::to_string(paths)?.replace("\",\"", "\", \""))
            };
        }
        let mut added = paths.iter().filter(|path| !old.contains(path));
        let mut lines = String::new();
        for line in entry.split_inclusive('\n') {
            if value_of(line).is_none_or(|value| paths.contains(&value)) {
                lines += line;
            } else if let Some(path) = added.next() {
                let item = yaml::list_item(line.split('-').next().unwrap_or_default(), path)?;
                lines.extend([item.trim_end(), line.find(" #").map_or("\n", |at| &line[at..])]);
            }
        }
        self.set_entry(key, &lines)?;
        added.try_for_each(|path| self.push(key, path))
    }

    pub fn remove(&mut self, key: &str) -> Result<()> {
        if let Some(entry) = self.entry(key)? {
            self.text.replace_range(entry, "");
        }
        Ok(())
    }

    /// Records that a person approved the body as it now stands.
    pub fn approve(&mut self, time: &str) -> Result<()> {
        let body_hash = hash::of(self.parts()?.body.as_bytes());
        self.set("intent-approved", time)?;
        self.set("intent-hash", &format!("\"{body_hash}\""))
    }

    /// Adds a bullet to a section, which is created above any changelog if the body lacks it.
    pub fn add_bullet(&mut self, title: &str, bullet: &str) -> Result<()> {
        let body = self.parts()?.body;
        let body_start = self.text.len() - body.len();
        let spans = sections::spans(body);
        let (at, addition) = match spans.iter().find(|(found, _)| found == title) {
            Some((_, span)) => (body[..span.end].trim_end().len(), format!("\n- {bullet}")),
            None => {
                let changelog = spans.iter().find(|(found, _)| found == "Changelog");
                let end = changelog.map_or(body.len(), |(_, span)| span.start);
                (body[..end].trim_end().len(), format!("\n\n## {title}\n- {bullet}"))
            }
        };
        self.text.insert_str(body_start + at, &addition);
        Ok(())
    }
}

/// A saved spec after some edits.
pub fn edited(file: &str, saved: &str, edit: impl FnOnce(&mut Editor) -> Result<()>) -> Result<String> {
    let mut editor = Editor::open(file, saved.as_bytes())?;
    edit(&mut editor)?;
    editor.finish()
}

/// Whether two versions of a spec ask for the same code.
pub fn differ_only_in_bookkeeping(old: &[u8], new: &[u8]) -> bool {
    let substance = |saved: &[u8]| -> Result<(yaml::Value, String)> {
        let mut editor = Editor::open("", saved)?;
        BOOKKEEPING.iter().try_for_each(|key| editor.remove(key))?;
        let parts = editor.parts()?;
        Ok((parts.fields("")?, parts.body.trim().to_owned()))
    };
    matches!((substance(old), substance(new)), (Ok(old), Ok(new)) if old == new)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(saved: &str, edit: impl FnOnce(&mut Editor) -> Result<()>) -> String {
        super::edited("a.spec.md", saved, edit).unwrap()
    }

    #[test]
    fn comments_order_unknown_fields_and_the_saved_form_survive() {
        let saved = "\u{feff}---\r\n# why\r\nversion: 2\r\nintent_hash: 1  # old\r\ndiscovered:\r\n- title: a\r\n\r\n# next\r\nz: [1]\r\n---\r\nBody\r\n";
        let result = edited(saved, |editor| {
            editor.set("intent-hash", "\"2\"")?;
            editor.remove("discovered")?;
            editor.set("new", "x")
        });
        let expected = "\u{feff}---\r\n# why\r\nversion: 2\r\nintent_hash: \"2\"  # old\r\n\r\n# next\r\nz: [1]\r\nnew: x\r\n---\r\nBody\r\n";
        assert_eq!(result, expected);
    }

    #[test]
    fn bullets_gather_in_one_section_above_the_changelog() {
        let result = edited("## A\none\n\n## Changelog\nold\n", |editor| {
            editor.add_bullet("Found", "first")?;
            editor.add_bullet("Found", "second")
        });
        assert_eq!(result, "## A\none\n\n## Found\n- first\n- second\n\n## Changelog\nold\n");
    }

    #[test]
    fn lists_change_in_the_form_that_they_have() {
        let set = |saved| edited(saved, |editor| editor.set_paths("depends-on", &["new", "b", "c"].map(str::to_owned)));
        assert_eq!(
            set("---\ndepends_on:\n- a # why\n# too\n- 'b'\n---\n"),
            "---\ndepends_on:\n- new # why\n# too\n- 'b'\n- c\n---\n"
        );
        assert_eq!(set("---\ndepends-on: [a] # why\n---\n"), "---\ndepends-on: [\"new\", \"b\", \"c\"] # why\n---\n");
        assert_eq!(edited("---\nk: one\n---\n", |editor| editor.push("k", &"12")), "---\nk:\n  - one\n  - '12'\n---\n");
    }

    #[test]
    fn bookkeeping_is_told_from_substance() {
        let same = |new: &str| differ_only_in_bookkeeping(b"Body\n", new.as_bytes());
        assert!(same("---\nneeds_review: abc\nintent-approved: false\n---\n\nBody\n"));
        assert!(!same("---\nnon-goals: [x]\n---\nBody\n"));
        assert!(!same("Body, changed\n"));
    }
}
