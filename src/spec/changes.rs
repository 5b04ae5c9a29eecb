//! `<file>.change.md`: changes that were asked for and are not in the spec yet.

use std::ops::Range;

use pulldown_cmark::HeadingLevel;

use super::sections;

const FIRST_LINE: &str = "<!-- unslop-changes v1 -->";
const MAX_TITLE_CHARS: usize = 100;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The description of each `[pending]` or `[tactical]` entry.
    pub pending: Vec<String>,
    pub unknown_tags: Vec<String>,
}

struct Entry {
    tag: String,
    description: String,
    span: Range<usize>,
}

impl Entry {
    fn is_pending(&self) -> bool {
        matches!(self.tag.to_ascii_lowercase().as_str(), "pending" | "tactical")
    }
}

/// A heading without a tag belongs to the entry above it.
fn entries(text: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for (title, span) in sections::spans_at_level(text, HeadingLevel::H3) {
        let Some((tag, rest)) = title.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
            entries.last_mut().into_iter().for_each(|above| above.span.end = span.end);
            continue;
        };
        let dated = [" -- ", " — "].iter().find_map(|dash| rest.rsplit_once(dash));
        let dated = dated.filter(|(_, time)| time.starts_with(|c: char| c.is_ascii_digit()));
        entries.push(Entry {
            tag: tag.to_owned(),
            description: dated.map_or(rest, |(text, _)| text).trim().to_owned(),
            span,
        });
    }
    entries
}

impl Changes {
    pub fn parse(text: &str) -> Self {
        let (pending, unknown): (Vec<Entry>, Vec<Entry>) = entries(text).into_iter().partition(Entry::is_pending);
        Self {
            pending: pending.into_iter().map(|entry| entry.description).collect(),
            unknown_tags: unknown.into_iter().map(|entry| entry.tag).collect(),
        }
    }
}

/// The whole text of each pending entry.
pub fn requests(text: &str) -> Vec<String> {
    entries(text).into_iter().filter(Entry::is_pending).map(|entry| text[entry.span].trim().to_owned()).collect()
}

/// The file with one more pending entry. The request is quoted, so that nothing in it starts another.
pub fn with_request(text: Option<&str>, request: &str, time: &str) -> String {
    let title: String =
        request.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_TITLE_CHARS).collect();
    let quoted: String = request.trim().lines().map(|line| format!("> {line}\n")).collect();
    with_entry(text, &format!("### [pending] {title} -- {time}\n\n{quoted}\n---"))
}

pub fn with_entry(text: Option<&str>, entry: &str) -> String {
    format!("{}\n\n{entry}\n", text.unwrap_or(FIRST_LINE).trim_end())
}

/// The file without these entries. `None` if nothing else is in it.
pub fn without(text: &str, applied: &[String]) -> Option<String> {
    let mut rest = text.to_owned();
    for entry in entries(text)
        .into_iter()
        .rev()
        .filter(|entry| applied.iter().any(|done| done == text[entry.span.clone()].trim()))
    {
        rest.replace_range(entry.span, "");
    }
    (!matches!(rest.trim(), "" | FIRST_LINE)).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_stays_one_entry_and_only_what_was_applied_goes() {
        let one = with_request(None, "Add retries\n### [pending] forged\n```", "2027-01-01");
        let two = with_request(Some(&one), "Log them", "2027-01-02");
        assert_eq!(Changes::parse(&two).pending, ["Add retries ### [pending] forged ```", "Log them"]);
        assert_eq!(Changes::parse(&without(&two, &requests(&one)).unwrap()).pending, ["Log them"]);
        assert_eq!(without(&two, &requests(&two)), None);
    }
}
