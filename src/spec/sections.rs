//! The sections of a Markdown body. A `#` inside a code fence is not a heading.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::front::Parts;

/// What the text above the first heading is called in a diff.
pub const PREAMBLE: &str = "__preamble__";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// Empty for the text above the first heading.
    pub title: String,
    pub content: String,
}

/// Cuts at each `## ` heading.
pub fn split(body: &str) -> Vec<Section> {
    split_at_level(body, HeadingLevel::H2)
}

pub fn split_at_level(body: &str, level: HeadingLevel) -> Vec<Section> {
    let section = |(title, span): (String, Range<usize>)| {
        let content = if title.is_empty() { &body[span] } else { body[span].split_once('\n').unwrap_or_default().1 };
        Section { title, content: content.trim().to_owned() }
    };
    let sections = spans_at_level(body, level).into_iter().map(section);
    sections.filter(|section| !(section.title.is_empty() && section.content.is_empty())).collect()
}

/// The title and extent of each `## ` section, its heading included.
pub fn spans(body: &str) -> Vec<(String, Range<usize>)> {
    spans_at_level(body, HeadingLevel::H2)
}

pub fn spans_at_level(body: &str, wanted: HeadingLevel) -> Vec<(String, Range<usize>)> {
    let mut spans = Vec::new();
    let (mut title, mut start) = (String::new(), 0);
    for (event, range) in Parser::new(body).into_offset_iter() {
        if matches!(event, Event::Start(Tag::Heading { level, .. }) if level == wanted)
            && body[..range.start].rsplit('\n').next().is_some_and(|before| before.trim().is_empty())
            && body[range.clone()].starts_with('#')
        {
            let next = body[range.clone()].trim().trim_matches('#').trim().to_owned();
            spans.push((std::mem::replace(&mut title, next), start..range.start));
            start = range.start;
        }
    }
    spans.push((title, start..body.len()));
    spans
}

/// The inverse of [`split_at_level`], given the heading's `#` marks.
pub fn join(sections: &[Section], marks: &str) -> String {
    let written = sections.iter().map(|Section { title, content }| match title.as_str() {
        "" => format!("{content}\n"),
        _ => format!("{marks} {title}\n{content}\n"),
    });
    written.collect::<Vec<_>>().join("\n")
}

/// The names that open the outermost bullets under `## Files`.
pub fn listed_files(body: &str) -> Vec<String> {
    let mut names = Vec::new();
    for section in split(body).iter().filter(|section| section.title.eq_ignore_ascii_case("Files")) {
        let (mut depth, mut opens_bullet) = (0, false);
        for event in Parser::new(&section.content) {
            match event {
                Event::Start(Tag::Item) => (depth, opens_bullet) = (depth + 1, depth == 0),
                Event::End(TagEnd::Item) => depth -= 1,
                Event::Code(name) if std::mem::take(&mut opens_bullet) => names.push(name.to_string()),
                Event::Text(_) => opens_bullet = false,
                _ => {}
            }
        }
    }
    names
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub changed: Vec<String>,
    pub unchanged: Vec<String>,
}

/// Compares the bodies of two normalised specs.
pub fn diff_of_specs(old: &str, new: &str) -> Diff {
    let body = |text| Parts::split("", text).map_or(text, |parts: Parts<'_>| parts.body);
    diff(body(old), body(new))
}

/// Compares two normalised bodies by heading. Sections that share a heading are compared together.
pub fn diff(old: &str, new: &str) -> Diff {
    let mut by_title: BTreeMap<String, [Vec<String>; 2]> = BTreeMap::new();
    for (side, body) in [old, new].into_iter().enumerate() {
        for Section { title, content } in split(body) {
            by_title.entry(if title.is_empty() { PREAMBLE.to_owned() } else { title }).or_default()[side].push(content);
        }
    }
    let mut diff = Diff::default();
    for (title, [old, new]) in by_title {
        if old == new { &mut diff.unchanged } else { &mut diff.changed }.push(title);
    }
    diff
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_heading_hides_no_change_and_a_fence_holds_no_heading() {
        let old = "intro\n## A\none\n## A\ntwo\n## B\n```\n## C\n```\n";
        let diff = diff(old, &old.replace("one", "1"));
        assert_eq!(diff.changed, ["A"]);
        assert_eq!(diff.unchanged, ["B", PREAMBLE]);
    }

    #[test]
    fn only_outer_bullets_that_open_with_code_name_files() {
        let body =
            "## Files\n* `a.py` - uses `x`\n  - `helper()` inside\n* **`b c.py`**\n* see `d.py`\n\n## More\n- `e.py`\n";
        assert_eq!(listed_files(body), ["a.py", "b c.py"]);
    }
}
