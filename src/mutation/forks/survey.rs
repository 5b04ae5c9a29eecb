//! Which tests reach a mutant, and which of them are likely to kill it.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;

use crate::mutation::{Mutant, Operator};

/// What pytest itself spends on a test, beyond the time that it reports.
const SECONDS_PER_TEST: f64 = 0.0005;

/// What a run of the unmutated suite showed.
#[derive(Deserialize)]
pub struct Survey {
    tests: Vec<Test>,
    statements: Vec<Statement>,
    /// The most seconds of processor time that one test took.
    pub most_work: f64,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    seconds: f64,
    has_passed: bool,
}

#[derive(Deserialize)]
struct Statement {
    range: Range<usize>,
    /// Positions in `tests`. A negative one stands for the time before the first test.
    reachers: Vec<isize>,
}

/// A test that has killed a mutant, and that mutant's line.
pub struct Kill {
    pub test: String,
    pub line: usize,
}

impl Survey {
    pub fn has_passing_test(&self) -> bool {
        self.tests.iter().any(|test| test.has_passed)
    }

    /// `None` if the mutant may take effect before the first test.
    pub fn reachers(&self, mutant: &Mutant) -> Option<Vec<usize>> {
        let holds = |statement: &&Statement| {
            statement.range.start <= mutant.range.start && mutant.range.end <= statement.range.end
        };
        let innermost = self.statements.iter().filter(holds).min_by_key(|statement| statement.range.len());
        // A proposal can do anything, such as turn its function into a generator from a line that never runs.
        let reachers = &innermost.filter(|_| mutant.operator != Operator::Proposed)?.reachers;
        reachers.iter().map(|&test| usize::try_from(test).ok().filter(|&test| test < self.tests.len())).collect()
    }

    /// The tests to try before the whole suite: those that have killed nearby, other cases of the same
    /// functions, and then the quickest. Together they take at most a quarter of the suite's time.
    pub fn likely_killers(&self, mutant: &Mutant, kills: &[Kill]) -> Vec<&str> {
        let mut distances: HashMap<&str, usize> = HashMap::new();
        for kill in kills {
            let distance = kill.line.abs_diff(mutant.line);
            for name in [&kill.test, function_of(&kill.test)] {
                distances.entry(name).and_modify(|least| *least = distance.min(*least)).or_insert(distance);
            }
        }
        let rank = |test: &Test| {
            let as_sibling = || Some((true, *distances.get(function_of(&test.name))?));
            distances.get(test.name.as_str()).map(|&distance| (false, distance)).or_else(as_sibling)
        };
        let reachers = self.reachers(mutant);
        let is_known = reachers.is_some();
        let tests = reachers.unwrap_or_else(|| (0..self.tests.len()).collect()).into_iter().map(|at| &self.tests[at]);
        let mut ranked: Vec<_> =
            tests.map(|test| (rank(test), test)).filter(|(rank, _)| is_known || rank.is_some()).collect();
        // Tenths of a second, so that noise does not shuffle the quick ones.
        ranked.sort_by_key(|(rank, test)| (rank.is_none(), *rank, (test.seconds * 10.0) as u64));

        let cost = |test: &Test| test.seconds + SECONDS_PER_TEST;
        let mut seconds_left = self.tests.iter().map(cost).sum::<f64>() / 4.0;
        let has_time = |test: &&Test| {
            let had_time = seconds_left > 0.0;
            seconds_left -= cost(test);
            had_time
        };
        ranked.into_iter().map(|(_, test)| test).take_while(has_time).map(|test| test.name.as_str()).collect()
    }
}

/// A test's name without its parameters.
fn function_of(test: &str) -> &str {
    test.split('[').next().unwrap_or(test)
}
