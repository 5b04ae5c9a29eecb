//! Verdicts, and the kill rate that they add up to.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Killed,
    Survived,
    Timeout,
    /// It does not build, which says nothing about the tests.
    Unviable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub total: usize,
    pub killed: usize,
    pub survived: usize,
    pub timeout: usize,
    pub unviable: usize,
}

impl Tally {
    pub fn of(verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts {
            tally.total += 1;
            *match verdict {
                Verdict::Killed => &mut tally.killed,
                Verdict::Survived => &mut tally.survived,
                Verdict::Timeout => &mut tally.timeout,
                Verdict::Unviable => &mut tally.unviable,
            } += 1;
        }
        tally
    }

    pub fn caught(&self) -> usize {
        self.killed + self.timeout
    }

    /// From 0 to 1. `equivalent` of the survivors are left out. `None` if no mutant counts.
    pub fn kill_rate(&self, equivalent: usize) -> Option<f64> {
        let counted = self.caught() + self.survived.saturating_sub(equivalent);
        (counted > 0).then(|| self.caught() as f64 / counted as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn timeouts_are_caught_and_unviable_or_equivalent_mutants_do_not_count() {
        let tally = Tally::of([Killed, Killed, Timeout, Survived, Survived, Survived, Unviable]);
        assert_eq!([0, 2, 9].map(|equivalent| tally.kill_rate(equivalent)), [Some(0.5), Some(0.75), Some(1.0)]);
        assert_eq!(Tally::of([Unviable]).kill_rate(0), None);
    }
}
