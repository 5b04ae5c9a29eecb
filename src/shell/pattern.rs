//! The regular expressions of grep and its relatives, rewritten for the regex crate.

use regex::bytes::{Regex, RegexBuilder};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Fixed,
    Basic,
    Extended,
    /// The regex crate's own, which ripgrep and fd use.
    Native,
}

/// A pattern that is compiled only if it is needed.
#[derive(Clone)]
pub struct Pattern {
    source: String,
    ignores_case: bool,
}

impl Pattern {
    /// Matches what any of the patterns does. `None` if one might mean something else to the regex crate.
    pub fn any_of(patterns: &[&str], dialect: Dialect) -> Option<Self> {
        let translated = patterns.iter().map(|pattern| match dialect {
            _ if pattern.len() > MAX_PATTERN_BYTES || pattern.contains('\n') => None,
            Dialect::Fixed => Some(regex::escape(pattern)),
            Dialect::Native => Some((*pattern).to_owned()),
            Dialect::Basic | Dialect::Extended => from_posix(pattern, dialect == Dialect::Basic),
        });
        let sources: Vec<_> = translated.collect::<Option<_>>()?;
        (!sources.is_empty()).then(|| Self { source: sources.join("|"), ignores_case: false })
    }

    pub fn ignoring_case(self, ignores_case: bool) -> Self {
        Self { ignores_case, ..self }
    }

    pub fn whole_words(self) -> Self {
        Self { source: format!(r"\b{{start-half}}(?:{})\b{{end-half}}", self.source), ..self }
    }

    pub fn whole_line(self) -> Self {
        Self { source: format!("^(?:{})$", self.source), ..self }
    }

    pub fn compile(&self) -> Option<Regex> {
        let mut builder = RegexBuilder::new(&self.source);
        builder.multi_line(true).case_insensitive(self.ignores_case).size_limit(MAX_COMPILED_BYTES).build().ok()
    }
}

fn from_posix(pattern: &str, is_basic: bool) -> Option<String> {
    // In a basic pattern these are special only after a backslash, and in an extended one only without.
    const SWAPPED: &str = "()|+?{}";
    let (mut source, mut rest, mut opens_branch) = (String::new(), pattern, true);
    while !rest.is_empty() {
        let (is_escaped, after) = rest.strip_prefix('\\').map_or((false, rest), |after| (true, after));
        let c = after.chars().next()?;
        rest = &after[c.len_utf8()..];
        let is_special = match c {
            _ if SWAPPED.contains(c) => is_escaped == is_basic,
            _ if is_escaped => false,
            '^' => !is_basic || opens_branch,
            '$' => !is_basic || rest.is_empty() || rest.starts_with("\\|") || rest.starts_with("\\)"),
            _ => ".*[".contains(c),
        };
        match c {
            '*' | '+' | '?' | '{' if is_special && (opens_branch || source.ends_with('^')) => return None,
            '[' if is_special => {
                let class;
                (class, rest) = bracket(rest)?;
                source.extend(["[", class]);
            }
            _ if is_special => source.push(c),
            'b' | 'B' | 'w' | 'W' | 's' | 'S' | '<' | '>' if is_escaped => source.extend(['\\', c]),
            _ if is_escaped && (c.is_alphanumeric() || "`'".contains(c)) => return None,
            _ => source.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
        }
        opens_branch = is_special && "(|".contains(c);
    }
    Some(source)
}

/// Splits after the `]` that closes a bracket expression, if that is written alike in both syntaxes.
fn bracket(text: &str) -> Option<(&str, &str)> {
    let closes = |at: &usize| !matches!(&text[..*at], "" | "^") && !text[..*at].ends_with(':');
    let (class, rest) = text.split_at(text.match_indices(']').map(|(at, _)| at).find(closes)? + 1);
    let is_balanced = class.matches("[:").count() == class.matches(":]").count();
    let differs = ["\\", "[", "&&", "--", "~~"].iter().any(|sign| class.replace("[:", "").contains(sign));
    (is_balanced && !differs).then_some((class, rest))
}

#[cfg(test)]
mod tests {
    use super::Dialect::{Basic, Extended};
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_to_grep() {
        let cases = [
            (Basic, "range(", "range(3)", Some(true)),
            (Basic, "a|b", "a", Some(false)),
            (Basic, r"^a\|^b\+$", "bb", Some(true)),
            (Basic, "a^b$c", "a^b$c", Some(true)),
            (Basic, "[[:upper:]_]x[]]", "_x]", Some(true)),
            (Extended, r"MAX_[A-Z]{2,}\(", "MAX_AB(", Some(true)),
            (Extended, r"\<id\>", "idle", Some(false)),
            (Basic, r"\(a\)\1", "aa", None),
            (Basic, r"[\d]", "1", None),
            (Basic, "*a", "*a", None),
        ];
        for (dialect, pattern, text, expected) in cases {
            let regex = Pattern::any_of(&[pattern], dialect).and_then(|pattern| pattern.compile());
            assert_eq!(regex.map(|regex| regex.is_match(text.as_bytes())), expected, "{pattern}");
        }
    }
}
