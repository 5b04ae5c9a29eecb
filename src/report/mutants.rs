//! What `mutate` found, and its progress on the way.

use std::io::{self, Write};

use serde::Serialize;

use super::style::{diff_line, dim};
use crate::mutation::{Mutant, Tally, Verdict};
use crate::project::RepoPath;
use crate::project::text::{counted, one_line, printable};

#[derive(Serialize)]
pub struct Mutated<'a> {
    path: &'a RepoPath,
    #[serde(flatten)]
    pub tally: Tally,
    kill_rate: Option<f64>,
    /// How many mutants the file has, before the budget and the shard.
    available: usize,
    survivors: Vec<Survivor<'a>>,
    mutants: Vec<Judged<'a>>,
}

#[derive(Serialize)]
struct Survivor<'a> {
    #[serde(flatten)]
    mutant: &'a Mutant,
    diff: String,
}

#[derive(Serialize)]
struct Judged<'a> {
    #[serde(flatten)]
    mutant: &'a Mutant,
    verdict: Verdict,
}

impl<'a> Mutated<'a> {
    pub fn new(path: &'a RepoPath, text: &str, available: usize, mutants: &'a [Mutant], verdicts: &[Verdict]) -> Self {
        let mutants: Vec<_> =
            mutants.iter().zip(verdicts).map(|(mutant, &verdict)| Judged { mutant, verdict }).collect();
        let survivors = mutants.iter().filter(|judged| judged.verdict == Verdict::Survived);
        let survivors =
            survivors.map(|&Judged { mutant, .. }| Survivor { mutant, diff: mutant.diff(path, text) }).collect();
        let tally = Tally::of(verdicts.iter().copied());
        Self { path, tally, kill_rate: tally.kill_rate(0), available, survivors, mutants }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { path, tally, available, .. } = self;
        for Survivor { mutant, diff } in &self.survivors {
            let symbol = mutant.symbol.as_deref().map(|name| format!(" in {}", one_line(name))).unwrap_or_default();
            writeln!(out, "{path}:{}: survived{symbol} {}", mutant.line, dim(format!("({})", mutant.operator)))?;
            // The lines above name the file and the hunk.
            printable(diff).lines().skip(3).try_for_each(|line| writeln!(out, "  {}", diff_line(line)))?;
            writeln!(out)?;
        }
        if *available == 0 {
            return writeln!(out, "{path} has nothing to mutate.");
        }
        let rate = self.kill_rate.map_or("No kill rate".to_owned(), |rate| format!("Kill rate {:.1}%", rate * 100.0));
        let Tally { total, killed, survived, timeout, unviable } = *tally;
        let ran = counted(total, "mutant");
        writeln!(
            out,
            "{rate} from {ran}: {killed} killed, {timeout} timed out, {survived} survived, {unviable} unviable."
        )?;
        if total < *available {
            writeln!(out, "{}", dim(format!("{path} has {available}; `--budget 0` runs them all.")))?;
        }
        Ok(())
    }
}

/// Takes a terminal's cursor to the start of its line, and empties the line.
pub const CLEAR_LINE: &str = "\r\x1b[K";

pub fn progress_bar(tally: &Tally, planned: usize) -> String {
    const WIDTH: usize = 30;
    let filled = "=".repeat(WIDTH * tally.total / planned.max(1));
    format!("[{filled:WIDTH$}] {}/{planned}, {} survived", tally.total, tally.survived)
}
