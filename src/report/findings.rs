//! The result of `check`, as text and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::style::{dim, in_state};
use crate::freshness::{Finding, State};
use crate::project::RepoPath;
use crate::project::text::{counted, one_line};

pub struct Checked {
    /// Sorted by path.
    pub findings: Vec<Finding>,
    pub allowed: Vec<State>,
    /// Projects within those that were checked, which were not.
    pub nested: Vec<RepoPath>,
    /// The way from the top of the git working tree to where the paths start.
    pub prefix: RepoPath,
}

impl Checked {
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.fails(&self.allowed))
    }

    pub fn counts(&self) -> BTreeMap<State, usize> {
        let mut counts = BTreeMap::new();
        self.findings.iter().for_each(|finding| *counts.entry(finding.state).or_default() += 1);
        counts
    }

    /// "12 files: 10 fresh, 2 stale".
    pub(super) fn tally(&self) -> String {
        let counts: Vec<_> =
            self.counts().into_iter().map(|(state, count)| in_state(state, format!("{count} {state}"))).collect();
        match self.findings.len() {
            0 => "No managed files to check.".to_owned(),
            total => format!("{}: {}", counted(total, "file"), counts.join(", ")),
        }
    }

    pub(super) fn write_nested(&self, out: &mut impl Write) -> io::Result<()> {
        if self.nested.is_empty() {
            return Ok(());
        }
        let nested = crate::project::text::listed(&self.nested);
        writeln!(
            out,
            "{}",
            dim(format!("Not checked, being projects of their own: {nested}. Name them to check them."))
        )
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        for finding in self.findings.iter().filter(|finding| finding.needs_attention()) {
            let allowed = if finding.fails(&self.allowed) { "" } else { " (allowed)" };
            writeln!(out, "{} {}{allowed}", in_state(finding.state, format!("{:12}", finding.state)), finding.path)?;
            let notes = finding.notes.iter().map(|note| format!("note: {note}"));
            for line in finding.reasons.iter().cloned().chain(notes) {
                writeln!(out, "{:12} {}", "", one_line(&line))?;
            }
            if let Some(fix) = finding.fix.as_ref().filter(|_| finding.state != State::Error) {
                writeln!(out, "{:12} {}", "", dim(format!("fix: {fix}")))?;
            }
        }
        writeln!(out, "{}", self.tally())?;
        self.write_nested(out)
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Document<'a> {
            ok: bool,
            summary: BTreeMap<State, usize>,
            files: &'a [Finding],
        }
        super::json_line(
            out,
            &Document { ok: self.failures().next().is_none(), summary: self.counts(), files: &self.findings },
        )
    }
}
