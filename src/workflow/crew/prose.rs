//! Small changes to text: marks taken off what is read, and put on what is written.

use crate::project::text;

/// A name's letters and digits in lower case, by which it is known however it is spelled.
pub fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Without emphasis and backticks.
pub fn plain(text: &str) -> String {
    text::flat(text.replace(['*', '`'], "").trim_matches([' ', '_']))
}

/// A heading's text without the `#`s that may close it.
pub fn unclosed(title: &str) -> &str {
    title
        .trim()
        .rsplit_once(' ')
        .filter(|(_, last)| last.chars().all(|c| c == '#'))
        .map_or(title, |(text, _)| text)
        .trim()
}

/// Without remarks in parentheses.
pub fn without_asides(text: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |c: &char| {
        depth += usize::from("(（".contains(*c));
        let is_outside = depth == 0;
        depth = depth.saturating_sub(")）".contains(*c).into());
        is_outside
    };
    text.chars().filter(is_outside).collect()
}

/// A person's words as the text of one table cell.
pub fn cell(words: &str) -> String {
    text::flat(&text::printable(words)).replace('\\', "\\\\").replace('|', "\\|").replace('<', "&lt;")
}

/// A person's words, unchanged, and fenced if Markdown would take any of them for structure.
pub fn verbatim(words: &str) -> String {
    let is_structure =
        |line: &str| ["#", "```", "~~~", "<", "---", "==="].iter().any(|mark| line.trim_start().starts_with(mark));
    if !words.lines().any(is_structure) && !words.contains("//") {
        return words.to_owned();
    }
    let fence = "`".repeat(words.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{words}\n{fence}")
}

pub fn bullets<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| format!("\n- {item}")).collect()
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}
