//! `status`: a project at a glance, however large it is.

use std::io::{self, Write};

use super::findings::Checked;
use super::style::{diff_line, dim, in_state};
use crate::freshness::verification::{Status, Verified, percent};
use crate::freshness::{Finding, State};
use crate::project::text::{counted, one_line, printable};

/// Up to this many files, every one is listed.
const SMALL_PROJECT: usize = 20;
const SHOWN_PER_GROUP: usize = 3;

pub fn write(checked: &Checked, shows_all: bool, out: &mut impl Write) -> io::Result<()> {
    let shows_all = shows_all || checked.findings.len() <= SMALL_PROJECT;
    let limit = if shows_all { usize::MAX } else { SHOWN_PER_GROUP };
    let write_rest = |out: &mut dyn Write, total: usize| match total.saturating_sub(limit) {
        0 => Ok(()),
        more => writeln!(out, "  {}", dim(format!("… and {more} more"))),
    };
    writeln!(out, "{}", checked.tally())?;

    for (state, count) in checked.counts().into_iter().rev().filter(|(state, _)| shows_all || *state != State::Fresh) {
        writeln!(out, "\n{}  {}", in_state(state, state), dim(state.meaning()))?;
        let mut group = checked.findings.iter().filter(|finding| finding.state == state).take(limit).peekable();
        let fix = group.peek().and_then(|first| first.fix.as_ref()).filter(|_| state != State::Error);
        for finding in group {
            let cause =
                if state.is_settled() { String::new() } else { format!("  {}", one_line(&finding.reasons.join("; "))) };
            writeln!(out, "  {}{cause}", finding.path)?;
        }
        write_rest(out, count)?;
        match fix {
            Some(_) if count > 1 && state.wants_build() => writeln!(out, "  fix: /unslop:generate")?,
            Some(fix) => writeln!(out, "  {}: {fix}", if count > 1 { "fix, for the first" } else { "fix" })?,
            None => {}
        }
    }

    let mut verified: Vec<(&Finding, &Verified)> =
        checked.findings.iter().filter_map(|finding| Some((finding, finding.verification.as_deref()?))).collect();
    if !verified.is_empty() {
        writeln!(out, "\nkill rates")?;
        verified.sort_by_key(|(_, result)| (result.status == Status::Pass, result.outdated_by.is_none()));
        verified
            .iter()
            .take(limit)
            .try_for_each(|(finding, result)| writeln!(out, "  {}  {}", finding.path, kill_rate(result)))?;
        write_rest(out, verified.len())?;
    }

    let notes: Vec<(&Finding, &String)> =
        checked.findings.iter().flat_map(|finding| finding.notes.iter().map(move |note| (finding, note))).collect();
    if !notes.is_empty() {
        writeln!(out, "\nnotes")?;
        notes
            .iter()
            .take(limit)
            .try_for_each(|(finding, note)| writeln!(out, "  {}  {}", finding.path, one_line(note)))?;
        write_rest(out, notes.len())?;
    }
    if !shows_all && (notes.len() > limit || checked.failures().nth(limit).is_some()) {
        writeln!(out, "\n{}", dim("`status --all` lists every file, and `status PATH` some."))?;
    }
    checked.write_nested(out)
}

fn kill_rate(Verified { status, kill_rate, killed, survived, violations, outdated_by }: &Verified) -> String {
    let mut parts = vec![format!("{} ({killed} of {})", percent(*kill_rate), killed + survived)];
    parts.extend((*violations > 0).then(|| format!("{} of the principles", counted(*violations, "violation"))));
    parts.extend((*status == Status::Fail).then(|| "failed".to_owned()));
    parts.extend(outdated_by.as_ref().map(|changed| format!("outdated: {changed} changed")));
    parts.join(", ")
}

/// `diff` is `None` if git does not have the stamped version.
pub fn write_diff(finding: &Finding, diff: Option<&str>, out: &mut impl Write) -> io::Result<()> {
    match diff {
        Some(diff) => {
            writeln!(out)?;
            printable(diff).lines().try_for_each(|line| writeln!(out, "{}", diff_line(line)))
        }
        None => {
            writeln!(out, "\n{}: git does not have the version that was stamped, so there is no diff.", finding.path)
        }
    }
}
