//! `<file>.change.md`: changes that were asked for and are not in the spec yet.

use pulldown_cmark::HeadingLevel;

use super::sections;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// The description of each `[pending]` or `[tactical]` entry.
    pub pending: Vec<String>,
    pub unknown_tags: Vec<String>,
}

impl Changes {
    pub fn parse(text: &str) -> Self {
        let mut changes = Self::default();
        for entry in sections::split_at_level(text, HeadingLevel::H3) {
            let Some((tag, rest)) = entry.title.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
                continue;
            };
            let dated = [" -- ", " — "].iter().find_map(|dash| rest.rsplit_once(dash));
            let dated = dated.filter(|(_, time)| time.starts_with(|c: char| c.is_ascii_digit()));
            match tag.to_ascii_lowercase().as_str() {
                "pending" | "tactical" => changes.pending.push(dated.map_or(rest, |(text, _)| text).trim().to_owned()),
                _ => changes.unknown_tags.push(tag.to_owned()),
            }
        }
        changes
    }
}
