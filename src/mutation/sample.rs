//! Choosing which mutants run. The same list always gives the same choice.

use std::str::FromStr;

use super::Mutant;

/// One of `count` equal parts. `0/N` is another name for `N/N`, so CI may count from 0 or from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let parts = written.split_once('/');
        let shard =
            parts.and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard.filter(|shard| shard.count > 0 && shard.index <= shard.count).ok_or("write I/N, with I from 1 to N")
    }
}

/// At most `budget` mutants, or all for 0, and of those the shard's part. They come in the file's order.
pub fn sample(mut mutants: Vec<Mutant>, budget: usize, shard: Shard) -> Vec<Mutant> {
    if (1..mutants.len()).contains(&budget) {
        // Equal steps through this order give each operator its share, spread over the file.
        mutants.sort_by_key(|mutant| (mutant.operator, mutant.range.start));
        mutants = (0..budget).map(|step| mutants[(2 * step + 1) * mutants.len() / (2 * budget)].clone()).collect();
    }
    mutants.sort_by_key(|mutant| mutant.range.start);
    let first = shard.index.checked_sub(1).unwrap_or(shard.count - 1);
    mutants.into_iter().skip(first).step_by(shard.count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutation::{Operator, mutants};
    use crate::project::RepoPath;

    fn all() -> Vec<Mutant> {
        mutants(&RepoPath::new("a.py").unwrap(), &"x = a + b == c\n".repeat(50), 0).unwrap()
    }

    #[test]
    fn a_budget_is_spread_over_operators_and_lines() {
        let chosen = sample(all(), 10, Shard::WHOLE);
        for operator in [Operator::Arithmetic, Operator::Comparison] {
            let lines = chosen.iter().filter(|mutant| mutant.operator == operator).map(|mutant| mutant.line);
            assert_eq!(Vec::from_iter(lines), [6, 16, 26, 36, 46]);
        }
        assert_eq!(sample(all(), 0, Shard::WHOLE), all());
        assert_eq!(sample(all(), 1000, Shard::WHOLE), all());
    }

    #[test]
    fn shards_share_out_the_sample_however_they_are_numbered() {
        for names in [["1/3", "2/3", "3/3"], ["0/3", "1/3", "2/3"]] {
            let parts = names.iter().flat_map(|name| sample(all(), 20, name.parse().unwrap())).collect();
            assert_eq!(sample(parts, 0, Shard::WHOLE), sample(all(), 20, Shard::WHOLE));
        }
        assert!(["4/3", "0/0", "1", "-1/2", "a/b"].iter().all(|name| name.parse::<Shard>().is_err()));
    }
}
