//! Editing a spec in place. Whatever an edit does not name keeps its bytes: comments, order,
//! unknown fields, line endings and a BOM.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::front::{BOOKKEEPING, Parts};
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

    /// Sets a top-level field to a one-line YAML value.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if self.parts()?.yaml.is_empty() {
            self.text.insert_str(0, "---\n---\n");
        }
        let yaml = self.parts()?.yaml;
        let first = yaml.lines().find(|line| !matches!(line.trim(), "" | "---") && !line.trim().starts_with('#'));
        let is_block = first.is_none_or(|line| !line.starts_with([' ', '{']));
        ensure!(is_block, "{}: to let `{key}` be set, write the frontmatter as unindented lines", self.file);
        let end = yaml.len();
        match self.entry(key)? {
            None => self.text.insert_str(end, &format!("{key}: {value}\n")),
            Some(entry) => {
                let line = self.text[entry.clone()].lines().next().unwrap_or_default();
                let (written_key, old) = line.split_once(':').unwrap_or_default();
                let comment = old.find(" #").map_or("", |at| &old[old[..at].trim_end().len()..]);
                let replacement = format!("{written_key}: {value}{comment}\n");
                self.text.replace_range(entry, &replacement);
            }
        }
        Ok(())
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
        let mut editor = Editor::open("a.spec.md", saved.as_bytes()).unwrap();
        edit(&mut editor).unwrap();
        editor.finish().unwrap()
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
    fn bookkeeping_is_told_from_substance() {
        let same = |new: &str| differ_only_in_bookkeeping(b"Body\n", new.as_bytes());
        assert!(same("---\nneeds_review: abc\nintent-approved: false\n---\n\nBody\n"));
        assert!(!same("---\nnon-goals: [x]\n---\nBody\n"));
        assert!(!same("Body, changed\n"));
    }
}
