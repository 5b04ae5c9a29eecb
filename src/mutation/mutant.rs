//! One change to a file's text.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::header::Located;
use crate::project::{RepoPath, text};
use crate::syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    Comparison,
    Boundary,
    Arithmetic,
    Logic,
    Constant,
    Condition,
    Return,
    Statement,
    /// Made from a [`Proposal`].
    Proposed,
}

impl std::fmt::Display for Operator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutant {
    /// The bytes that are replaced.
    pub range: Range<usize>,
    pub line: usize,
    pub operator: Operator,
    pub original: String,
    pub replacement: String,
    /// The enclosing declaration, as [`syntax::Symbols`] names it.
    pub symbol: Option<String>,
}

/// A mutant as a model describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    #[serde(deserialize_with = "crate::project::yaml::unquoted")]
    pub line: usize,
    /// Text that starts on that line, once.
    pub original: String,
    pub replacement: String,
}

impl Mutant {
    /// `tail` is the length of the protected tail, in bytes.
    pub fn proposed(path: &RepoPath, text: &str, tail: usize, proposal: &Proposal) -> Result<Self> {
        let Proposal { line, original, replacement } = proposal.clone();
        ensure!(!original.trim().is_empty(), "the original text is empty");
        ensure!(original.trim() != replacement.trim(), "the replacement is the same as the original");
        let lines = || text.split_inclusive('\n');
        let own_line = line.checked_sub(1).and_then(|above| lines().nth(above));
        let length = own_line.with_context(|| format!("{path} has no line {line}"))?.len();
        let line_start: usize = lines().take(line - 1).map(str::len).sum();
        let mut starts =
            (line_start..line_start + length).filter(|&at| text.as_bytes()[at..].starts_with(original.as_bytes()));
        let start = starts.next().with_context(|| format!("line {line} does not hold `{original}`"))?;
        ensure!(starts.next().is_none(), "line {line} holds `{original}` more than once; quote more of it");

        let range = start..start + original.len();
        ensure!(range.end <= text.len().saturating_sub(tail), "line {line} is in the protected tail");
        let header = Located::find(path.name(), text.as_bytes()).map_or(0..0, |found| found.lines);
        ensure!(range.end <= header.start || range.start >= header.end, "line {line} is in the header");
        let symbol = syntax::parse(path.extension(), text).and_then(|tree| syntax::symbol_at(&tree, text, start));
        Ok(Self { range, line, operator: Operator::Proposed, original, replacement, symbol })
    }

    /// Whether the text still holds the original at this place. A stored mutant may be older than its file.
    pub fn fits(&self, text: &str) -> bool {
        text.get(self.range.clone()) == Some(&self.original)
    }

    /// The mutated text. The mutant must [fit](Self::fits).
    pub fn apply(&self, text: &str) -> String {
        [&text[..self.range.start], &self.replacement, &text[self.range.end..]].concat()
    }

    pub fn diff(&self, path: &RepoPath, text: &str) -> String {
        text::diff(&format!("a/{path}"), text, &format!("b/{path}"), &self.apply(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# @unslop-managed -- do not edit directly. Edit a.sh.spec.md instead.\n\
        [ $1 -lt 3 ] && echo é 3\nexit 0\n# mine\n";

    fn propose(line: usize, original: &str, replacement: &str) -> Result<Mutant> {
        let proposal = Proposal { line, original: original.into(), replacement: replacement.into() };
        Mutant::proposed(&RepoPath::new("a.sh").unwrap(), TEXT, "# mine\n".len(), &proposal)
    }

    #[test]
    fn a_proposal_may_run_over_several_lines() {
        let mutant = propose(2, "é 3\nexit 0", "4").unwrap();
        assert!(mutant.apply(TEXT).ends_with("] && echo 4\n# mine\n"));
        assert!(mutant.diff(&RepoPath::new("a.sh").unwrap(), TEXT).contains("\n-exit 0\n+[ $1 -lt 3 ] && echo 4\n"));
        assert!(mutant.fits(TEXT) && !mutant.fits("exit 0\n"));
    }

    #[test]
    fn a_proposal_that_does_not_match_the_text_is_refused() {
        for (line, original, replacement, reason) in [
            (3, "-lt", "-le", "does not hold"),
            (2, "3", "4", "more than once"),
            (0, "exit", "", "no line 0"),
            (9, "exit", "", "no line 9"),
            (3, "exit", "exit ", "the same"),
            (3, " ", "x", "empty"),
            (1, "do not", "do", "header"),
            (4, "mine", "ours", "protected tail"),
        ] {
            let error = propose(line, original, replacement).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
