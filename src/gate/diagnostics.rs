//! Telling a linter's or type checker's new complaints from its old ones.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::TestReport;
use crate::project::text::pattern;

static PLACED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.\w+[:(]\d+|^\s*\d+:\d+\s+(error|warning)"));

/// A line stays the same while the code around it moves.
fn without_numbers(line: &str) -> String {
    line.replace(|c: char| c.is_ascii_digit() || c.is_whitespace(), "")
}

impl TestReport {
    /// The lines that name a place in a file; or all of them, from a tool that names none.
    fn diagnostics(&self) -> Vec<&str> {
        let placed: Vec<&str> = self.output.lines().filter(|line| PLACED.is_match(line)).collect();
        if placed.is_empty() { self.output.lines().collect() } else { placed }
    }

    /// What counts against a failed run, given one without the work. `None` if it only fails as before.
    pub fn complaints_beyond(&self, old: &Self) -> Option<String> {
        if old.exit.is_success() {
            return Some(self.output.clone());
        }
        Some(self.new_diagnostics(old).join("\n")).filter(|news| !news.is_empty())
    }

    /// Every line of a kind that there is now more of.
    fn new_diagnostics(&self, old: &Self) -> Vec<&str> {
        let mut growth: BTreeMap<String, isize> = BTreeMap::new();
        for (report, count) in [(old, -1), (self, 1)] {
            report
                .diagnostics()
                .into_iter()
                .for_each(|line| *growth.entry(without_numbers(line)).or_default() += count);
        }
        self.diagnostics().into_iter().filter(|line| growth[&without_numbers(line)] > 0).collect()
    }
}
