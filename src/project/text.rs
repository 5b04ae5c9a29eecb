//! Text as people save it, and as it is safe to show.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::Problem;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// Drops a byte order mark and turns CRLF and lone CR into LF.
pub fn normalise(bytes: &[u8]) -> Cow<'_, [u8]> {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    match memchr::memchr(b'\r', bytes) {
        None => Cow::Borrowed(bytes),
        Some(_) => Cow::Owned(bytes.replace("\r\n", "\n").replace("\r", "\n")),
    }
}

/// The normalised text of a file that must be UTF-8.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String, Problem> {
    String::from_utf8(normalise(bytes).into_owned()).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        Problem::new(file, line, "the text is not UTF-8", "save the file as UTF-8")
    })
}

/// A key in lower case with `separator` between its words, however it was spelled: `dependsOn`, `Depends_On`.
pub fn canonical_key(written: &str, separator: char) -> String {
    let (mut key, mut follows_lower) = (String::with_capacity(written.len()), false);
    for c in written.chars() {
        if c.is_uppercase() && follows_lower {
            key.push(separator);
        }
        key.push(if matches!(c, '-' | '_' | ' ') { separator } else { c.to_ascii_lowercase() });
        follows_lower = c.is_lowercase();
    }
    key
}

/// The 1-based line that holds the byte at `offset`.
pub fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &bytes[..offset]).count()
}

/// The line ending that the file's first line uses.
pub fn line_ending(bytes: &[u8]) -> &'static str {
    match memchr::memchr(b'\n', bytes) {
        Some(end) if bytes[..end].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// A normalised text with the BOM and line endings of a saved one.
pub fn saved_like(saved: &[u8], normal: &str) -> String {
    [if saved.starts_with(BOM) { "\u{feff}" } else { "" }, &normal.replace('\n', line_ending(saved))].concat()
}

/// Replaces a path or name wherever it is not part of a longer one.
pub fn replace_word(text: &str, old: &str, new: &str) -> String {
    let is_boundary = |c: char| c.is_whitespace() || "[]{},:'\"".contains(c);
    let replaced = |piece: &'_ str| {
        piece
            .strip_prefix(old)
            .filter(|rest| rest.chars().all(is_boundary))
            .map_or(piece.to_owned(), |rest| [new, rest].concat())
    };
    text.split_inclusive(is_boundary).map(replaced).collect()
}

/// For a pattern that is written in our own source.
pub fn pattern(fixed: &str) -> regex::Regex {
    regex::Regex::new(fixed).expect("the pattern is fixed")
}

/// The words of a text, one space apart.
pub fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Spells out control characters, so that a user's text cannot start a line or steer a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape_controls(text, char::is_control)
}

/// Like [`one_line`], for text whose lines and tabs are meant.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape_controls(text, |c| c.is_control() && c != '\n' && c != '\t')
}

fn escape_controls(text: &str, is_escaped: fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(is_escaped) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_escaped(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The word as a shell needs it, for commands that a message invites people to run.
pub fn shell_word(word: &str) -> String {
    let word = one_line(word);
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), Cow::into_owned)
}

/// At most the last `limit` bytes.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// The first lines of a text, none of them very long.
pub fn head(text: &str, lines: usize) -> String {
    let shown: Vec<&str> = text.lines().take(lines).map(|line| &line[..line.floor_char_boundary(1000)]).collect();
    match text.lines().count().saturating_sub(lines) {
        0 => shown.join("\n"),
        more => format!("{}\n… and {more} more lines", shown.join("\n")),
    }
}

/// "1 file" or "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A comma-separated list that stays short however many items there are.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A unified diff.
pub fn diff(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().header(old_name, new_name).to_string()
}
