//! Shell patterns, and their expansion to file names.

use std::fs;
use std::path::{Path, PathBuf};

use super::disk::MAX_ENTRIES;

/// Matches as `fnmatch` does without flags: `*` also crosses `/`, and braces are plain.
pub fn matches(pattern: &str, text: &str) -> bool {
    // The glob library works on bytes and path segments, and gives `{`, `**` and a leading `!` meanings of its own.
    let mut foreign = Vec::new();
    let mut byte_for = |c: char| match c {
        '/' => 1,
        c if c.is_ascii() => c as u8,
        c => {
            let index = foreign.iter().position(|&seen| seen == c).unwrap_or_else(|| {
                foreign.push(c);
                foreign.len() - 1
            });
            128 | index as u8
        }
    };
    let (mut glob, mut is_escaped) = (Vec::with_capacity(pattern.len()), false);
    for (at, c) in pattern.char_indices() {
        let is_plain = matches!(c, '{' | '}') || (c == '!' && at == 0) || (c == '[' && !pattern[at..].contains(']'));
        if is_plain && !is_escaped {
            glob.push(b'\\');
        }
        glob.push(byte_for(c));
        is_escaped = c == '\\' && !is_escaped;
    }
    fast_glob::glob_match(glob, text.chars().map(byte_for).collect::<Vec<_>>())
}

/// Whether the text has a wildcard that no backslash escapes.
pub fn is_pattern(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '*' | '?' => return true,
            '[' => return chars.as_str().contains([']', '*', '?']),
            _ => {}
        }
    }
    false
}

#[derive(Default)]
pub struct Expansion {
    /// Spelled as the pattern spells them, sorted.
    pub names: Vec<String>,
    /// The folders that were listed.
    pub folders: Vec<PathBuf>,
    pub entries_seen: usize,
}

/// `None` if the pattern uses character classes, or would visit too many entries.
pub fn expand(pattern: &str, base: &Path) -> Option<Expansion> {
    if pattern.contains("[:") || pattern.contains("[=") || pattern.contains("[.") || pattern.len() > 4096 {
        return None;
    }
    let mut found = Expansion { names: vec![String::new()], ..Expansion::default() };
    for (index, segment) in pattern.split('/').enumerate() {
        let mut longer = Vec::new();
        for prefix in std::mem::take(&mut found.names) {
            let prefix = if index == 0 { prefix } else { prefix + "/" };
            if !is_pattern(segment) {
                longer.push(prefix + &super::expand::unescape(segment, "*?[]!^-\\"));
                continue;
            }
            let folder = base.join(&prefix);
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                found.entries_seen += 1;
                let name = entry.file_name().into_string().ok().filter(|_| found.entries_seen <= MAX_ENTRIES)?;
                if (segment.starts_with('.') || !name.starts_with('.')) && matches(segment, &name) {
                    longer.push([prefix.as_str(), &name].concat());
                }
            }
            found.folders.push(folder);
        }
        found.names = longer;
    }
    if !pattern.rsplit('/').next().is_some_and(is_pattern) {
        found.names.retain(|name| fs::symlink_metadata(base.join(name)).is_ok());
    }
    found.names.sort();
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn patterns_mean_what_they_mean_to_the_shell() {
        assert!(matches("*/a.py", "./src/x/a.py") && matches("caf?.py", "café.py") && matches("[!a]*", "bc"));
        assert!(matches("{a,b}", "{a,b}") && matches("!a", "!a") && matches("a[", "a[") && matches("\\*", "*"));
        assert!(!matches("{a,b}", "a") && !matches("!a", "b") && !matches("\\*", "x") && !matches("é", "è"));
    }
}
