//! Reading and marking the Markdown plans that people also edit. All but the changed span stays as it was saved.

use std::ops::Range;

use anyhow::{Context as _, Result};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::prose::{key, plain, unclosed, without_asides};
use crate::header::hash;
use crate::project::{Problem, Project, RepoPath, files, text};
use crate::workflow::changeset::Changeset;

const MAX_BYTES: usize = 4 << 20;

pub struct Page {
    pub path: RepoPath,
    /// Normalised.
    pub text: String,
    saved: Option<Vec<u8>>,
}

/// A line that is neither fenced code, frontmatter nor a comment.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    pub start: usize,
    pub number: usize,
}

/// A span of a page.
#[derive(Clone)]
pub struct Part<'a> {
    page: &'a Page,
    pub span: Range<usize>,
    pub lines: Vec<Line<'a>>,
}

pub struct Heading<'a> {
    pub level: usize,
    pub title: String,
    pub line: Line<'a>,
}

pub struct Row<'a> {
    pub line: Line<'a>,
    /// The column's name as a [`key`], and the cell's span.
    cells: Vec<(String, Range<usize>)>,
}

pub struct Checkbox<'a> {
    pub text: &'a str,
    /// The character between the brackets.
    pub mark: Range<usize>,
}

impl Page {
    pub fn new(path: RepoPath, text: String) -> Self {
        Self { path, text, saved: None }
    }

    /// Empty if there is no such file.
    pub fn open(project: &Project, path: &RepoPath) -> Result<Self> {
        let saved = files::read_optional(&project.path(path))?;
        let bytes = saved.as_deref().unwrap_or_default();
        anyhow::ensure!(bytes.len() <= MAX_BYTES, "{path} is larger than the limit of {} MiB", MAX_BYTES >> 20);
        Ok(Self { path: path.clone(), text: text::decode(path.as_str(), bytes)?, saved })
    }

    pub fn require(project: &Project, path: &RepoPath) -> Result<Self> {
        Some(Self::open(project, path)?).filter(Self::exists).with_context(|| format!("{path} does not exist"))
    }

    pub fn exists(&self) -> bool {
        self.saved.is_some()
    }

    /// With the line endings that it had.
    fn as_saved(&self) -> String {
        text::saved_like(self.saved.as_deref().unwrap_or_default(), &self.text)
    }

    pub fn save(&self, changeset: &mut Changeset<'_>) {
        changeset.replace(&self.path, Some(self.as_saved()), self.saved.as_deref().map(hash::exact));
    }

    pub fn save_as(&self, path: &RepoPath, changeset: &mut Changeset<'_>) {
        if *path == self.path {
            return self.save(changeset);
        }
        changeset.replace(path, Some(self.as_saved()), None);
        changeset.replace(&self.path, None, self.saved.as_deref().map(hash::exact));
    }

    /// The spans must not overlap.
    pub fn replace(&mut self, changes: impl IntoIterator<Item = (Range<usize>, String)>) {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        changes.into_iter().for_each(|(span, new)| self.text.replace_range(span, &new));
    }

    /// After a blank line.
    pub fn append(&mut self, more: &str) {
        self.text = format!("{}\n\n{}\n", self.text.trim_end(), more.trim()).trim_start_matches('\n').to_owned();
    }

    pub fn whole(&self) -> Part<'_> {
        let events = Parser::new_ext(&self.text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
        let is_opaque = |event: &Event<'_>, span: &Range<usize>| match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => true,
            // The parser also takes what stands between two later rules for frontmatter.
            Event::Start(Tag::MetadataBlock(_)) => self.text[..span.start].trim().is_empty(),
            Event::Start(Tag::HtmlBlock) => self.text[span.clone()].trim_start().starts_with("<!--"),
            _ => false,
        };
        let mut opaque = events.filter(|(event, span)| is_opaque(event, span)).map(|(_, span)| span).peekable();
        let (mut lines, mut start) = (Vec::new(), 0);
        for (index, text) in self.text.split('\n').enumerate() {
            while opaque.next_if(|span| span.end <= start).is_some() {}
            if opaque.peek().is_none_or(|span| span.start >= start + text.len()) {
                lines.push(Line { text, start, number: index + 1 });
            }
            start += text.len() + 1;
        }
        Part { page: self, span: 0..self.text.len(), lines }
    }
}

impl<'a> Line<'a> {
    /// Of its text, less any white space.
    pub fn end(&self) -> usize {
        self.start + self.text.trim_end().len()
    }

    fn heading(self) -> Option<Heading<'a>> {
        let marked = self.text.trim_start_matches(' ');
        let title = marked.trim_start_matches('#');
        let level = marked.len() - title.len();
        ((1..=6).contains(&level) && title.starts_with(char::is_whitespace) && self.text.len() - marked.len() < 4)
            .then(|| Heading { level, title: plain(unclosed(title)), line: self })
    }

    /// What follows the bullet, if it has one.
    pub fn item(&self) -> Option<&'a str> {
        let text = self.text.trim_start();
        let numbered = text.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
        ["- ", "* ", "+ "].iter().find_map(|bullet| text.strip_prefix(bullet)).or(numbered).map(str::trim_start)
    }

    /// The [`key`] of a heading, or of the `Name` in `Name:`, `**Name:**` or `**Name**`; and what follows it.
    pub fn label(&self) -> Option<(String, &'a str)> {
        let text = self.item().unwrap_or(self.text).trim();
        let whole = (text.starts_with(['#', '*', '_'])).then_some((text, &text[text.len()..]));
        let (name, value) = text.split_once([':', '：']).or(whole)?;
        Some((key(&without_asides(name)), value.trim_start_matches(['*', '_']).trim()))
    }

    /// Where a slice of this line lies in the page.
    pub fn span_of(&self, slice: &str) -> Range<usize> {
        let start = self.start + (slice.as_ptr().addr() - self.text.as_ptr().addr());
        start..start + slice.len()
    }

    /// A `|` in backticks, or after a backslash, is text.
    fn cells(&self) -> Vec<&'a str> {
        let text = self.text.trim().trim_start_matches('|');
        let (has_spans, mut is_code, mut is_escaped) = (text.matches('`').count().is_multiple_of(2), false, false);
        let ends_cell = |c: char| {
            let ends = c == '|' && !is_code && !is_escaped;
            (is_code, is_escaped) = (is_code ^ (c == '`' && has_spans), c == '\\' && !is_escaped);
            ends
        };
        text.split_terminator(ends_cell).map(str::trim).collect()
    }
}

impl Row<'_> {
    /// The first cell whose column's name starts with `column`.
    pub fn span(&self, column: &str) -> Option<Range<usize>> {
        self.cells.iter().find(|(name, _)| name.starts_with(column)).map(|(_, span)| span.clone())
    }

    pub fn get(&self, column: &str) -> &str {
        self.span(column).map_or("", |span| &self.line.text[span.start - self.line.start..span.end - self.line.start])
    }
}

impl<'a> Part<'a> {
    pub fn text(&self) -> &'a str {
        &self.page.text[self.span.clone()]
    }

    /// Less its first line.
    pub fn body(&self) -> &'a str {
        self.text().split_once('\n').unwrap_or_default().1.trim()
    }

    pub fn problem_at(&self, line: usize, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        Problem::new(self.page.path.as_str(), line, message, hint)
    }

    pub fn problem(&self, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        self.problem_at(self.lines.first().map_or(1, |line| line.number), message, hint)
    }

    /// From a line of this part up to the next that `ends` it.
    pub fn from(&self, first: &Line<'_>, ends: impl Fn(&Line<'a>) -> bool) -> Self {
        let rest = &self.lines[self.lines.partition_point(|line| line.start < first.start)..];
        let count = rest.iter().skip(1).position(ends).map_or(rest.len(), |at| at + 1);
        let end = rest.get(count).map_or(self.span.end, |line| line.start);
        Self { page: self.page, span: first.start..end, lines: rest[..count].to_vec() }
    }

    pub fn headings(&self) -> impl Iterator<Item = Heading<'a>> + '_ {
        self.lines.iter().filter_map(|line| line.heading())
    }

    /// The first of the highest headings with this title.
    pub fn heading(&self, title: &str) -> Option<Heading<'a>> {
        let is_named = |heading: &Heading<'_>| {
            key(&without_asides(&heading.title)).trim_start_matches(|c: char| c.is_ascii_digit()) == key(title)
        };
        self.headings().filter(is_named).min_by_key(|heading| heading.level)
    }

    /// A heading with what is under it. `ends` may rule on a later heading, whatever its level.
    pub fn under(&self, heading: &Heading<'_>, ends: impl Fn(&Heading<'_>) -> Option<bool>) -> Self {
        self.from(&heading.line, |line| {
            line.heading().is_some_and(|next| ends(&next).unwrap_or(next.level <= heading.level))
        })
    }

    /// From a label up to the next of its `siblings`.
    pub fn block(&self, name: &str, siblings: &[&str]) -> Option<Self> {
        let is_one_of = |line: &Line<'_>, names: &[&str]| {
            // An item of a list, as in `- Goal: …`, opens a block only if it is bold.
            line.item().is_none_or(|item| item.starts_with("**"))
                && line.label().is_some_and(|(label, _)| names.iter().any(|name| key(name) == label))
        };
        let first = self.lines.iter().find(|line| is_one_of(line, &[name]))?;
        Some(self.from(first, |line| is_one_of(line, siblings)))
    }

    /// The line `Name: value`, and the value.
    pub fn field(&self, name: &str) -> Option<(Line<'a>, &'a str)> {
        let name = key(name);
        self.lines
            .iter()
            .find_map(|line| line.label().filter(|(label, _)| *label == name).map(|(_, value)| (*line, value)))
    }

    /// The rows of each table that has all these columns. A blank line between two rows ends none.
    pub fn table(&self, columns: &[&str]) -> Option<Vec<Row<'a>>> {
        let names = |line: &Line<'_>| line.cells().into_iter().map(key).collect::<Vec<_>>();
        let is_rule = |line: &Line<'_>| line.text.contains('-') && line.text.chars().all(|c| "|-: \t".contains(c));
        let has_columns =
            |line: &Line<'_>| columns.iter().all(|column| names(line).iter().any(|name| name.starts_with(column)));
        let (mut rows, mut header) = (None::<Vec<Row<'a>>>, None);
        for (at, line) in self.lines.iter().enumerate() {
            let text = line.text.trim();
            if text.contains('|') && self.lines.get(at + 1).is_some_and(|next| is_rule(next) && next.text.contains('|'))
            {
                header = has_columns(line).then(|| names(line));
                rows = rows.or(header.as_ref().map(|_| Vec::new()));
            } else if text.is_empty() || text.starts_with("//") || is_rule(line) {
                continue;
            } else if let Some(names) =
                header.as_ref().filter(|names| line.cells().len() * 2 > names.len() && text.contains('|'))
            {
                let spans = line.cells().into_iter().map(|cell| line.span_of(cell));
                rows.get_or_insert_default()
                    .push(Row { line: *line, cells: names.iter().cloned().zip(spans).collect() });
            } else {
                header = None;
            }
        }
        rows
    }

    pub fn checkboxes(&self) -> Vec<Checkbox<'a>> {
        let checkbox = |line: &Line<'a>| {
            let item = line.item().filter(|item| ["[ ]", "[x]", "[X]"].iter().any(|mark| item.starts_with(mark)))?;
            Some(Checkbox { text: item[3..].trim(), mark: line.span_of(&item[1..2]) })
        };
        self.lines.iter().filter_map(checkbox).collect()
    }

    /// The changes that tick all its checkboxes.
    pub fn ticks(&self) -> Vec<(Range<usize>, String)> {
        self.checkboxes().into_iter().map(|checkbox| (checkbox.mark, "x".to_owned())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::prose::verbatim;
    use super::*;

    fn page(text: &str) -> Page {
        Page::new(RepoPath::default().child("plan.md"), text.to_owned())
    }

    #[test]
    fn code_comments_and_frontmatter_hold_no_structure() {
        let page = page("---\n# no\n---\n# One\n```\n# no\n```\n<!--\n# no\n-->\n---\n## Two ##\n---\n");
        assert_eq!(page.whole().headings().map(|heading| heading.title).collect::<Vec<_>>(), ["One", "Two"]);
    }

    #[test]
    fn a_field_is_found_however_it_is_marked() {
        for line in ["**Depends on:** a", "**Depends On**: a", "- depends-on: a", "__Depends on:__ a  "] {
            assert_eq!(page(line).whole().field("Depends on").map(|(_, value)| value), Some("a"), "{line}");
        }
    }

    #[test]
    fn a_bar_in_code_or_after_a_backslash_ends_no_cell() {
        let page = page(
            "**Table:**\nID | Question | Weight (%)\n:--|--|--\n| 1 | `a | b` or c \\| d | 2 |\n\n| 3 | 4 | 5 |\nText\n| 6 | 7 | 8 |\n",
        );
        let rows = page.whole().table(&["id", "weight"]).unwrap();
        assert_eq!((rows.len(), rows[0].get("question"), rows[0].get("weight")), (2, "`a | b` or c \\| d", "2"));
    }

    #[test]
    fn a_persons_words_add_no_heading() {
        for words in ["a\n## Description\nb", "```\n## A", "<!-- open"] {
            let page = page(&format!("# One\n\n{}\n\n# Two\n", verbatim(words)));
            assert!(page.text.contains(words) && page.whole().headings().count() == 2, "{words}");
        }
    }
}
