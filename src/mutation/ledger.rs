//! The verdicts so far, and the sharing of open mutants among jobs.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::{Mutant, Tally, Trial, Verdict};

/// A way to run the tests in one copy.
pub trait Runner: Send {
    /// `None` leaves the mutant to a plainer runner.
    fn judge(&mut self, mutant: &Mutant) -> Result<Option<Verdict>>;
    /// Whether the tests still pass on the unmutated file.
    fn is_sound(&mut self) -> Result<bool>;
}

pub struct Ledger<'a> {
    trial: &'a Trial<'a>,
    verdicts: Mutex<Vec<Option<Verdict>>>,
}

impl<'a> Ledger<'a> {
    pub fn new(trial: &'a Trial<'a>) -> Self {
        Self { trial, verdicts: Mutex::new(vec![None; trial.mutants.len()]) }
    }

    /// `None` while any is open.
    pub fn verdicts(&self) -> Option<Vec<Verdict>> {
        locked(&self.verdicts).iter().copied().collect()
    }

    fn record(&self, index: usize, verdict: Option<Verdict>) {
        let mut verdicts = locked(&self.verdicts);
        verdicts[index] = verdict;
        (self.trial.progress)(&Tally::of(verdicts.iter().flatten().copied()));
    }

    /// Has the runners judge the open mutants that are wanted. A mutant can spoil a copy so that all
    /// later ones seem caught, so a runner's verdicts stand only if it is sound afterwards.
    pub fn work_off(&self, runners: &mut [impl Runner], is_wanted: impl Fn(&Mutant) -> bool) -> Result<()> {
        let open = self.trial.mutants.iter().enumerate();
        let open = open.filter(|(index, mutant)| locked(&self.verdicts)[*index].is_none() && is_wanted(mutant));
        let queue = Mutex::new(Vec::from_iter(open).into_iter());
        let take = || locked(&queue).next();
        let work = |runner: &mut dyn Runner| {
            let mut caught = Vec::new();
            while let Some((index, mutant)) = take() {
                let verdict = runner.judge(mutant)?;
                self.record(index, verdict);
                caught.extend(verdict.filter(|verdict| *verdict != Verdict::Survived).map(|_| index));
            }
            if !caught.is_empty() && !runner.is_sound()? {
                caught.into_iter().for_each(|index| self.record(index, None));
            }
            Ok(())
        };
        in_parallel(runners, |runner| work(runner)).map(drop)
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread for each item, because each mostly waits for a process.
pub fn in_parallel<Item: Send, Done: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
