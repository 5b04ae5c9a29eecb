//! Branches of a script that run side by side.

use super::{Event, Flow, Halt, Script};

/// How many branches of one [`Script::each`] are under way at once.
const MAX_BRANCHES: usize = 8;

/// How a branch ended. `None` while it has not.
pub type Ended<T> = Option<Result<T, String>>;

impl Script<'_> {
    /// Runs a branch for each item. One that fails stops no other.
    pub fn each<Item, T>(
        &mut self,
        name: &str,
        items: &[Item],
        mut branch: impl FnMut(&mut Script<'_>, &Item) -> Flow<T>,
    ) -> Flow<Vec<Result<T, String>>> {
        let ended =
            self.in_turn(name, items.len(), MAX_BRANCHES, |_, _| true, |script, at| branch(script, &items[at]))?;
        Ok(ended.into_iter().flatten().collect())
    }

    /// Runs `count` branches, at most `width` at once, each from when `may_start` lets it. Ends when none is under way.
    pub fn in_turn<T>(
        &mut self,
        name: &str,
        count: usize,
        width: usize,
        may_start: impl Fn(usize, &[Ended<T>]) -> bool,
        mut branch: impl FnMut(&mut Script<'_>, usize) -> Flow<T>,
    ) -> Flow<Vec<Ended<T>>> {
        let (begun, mut unbegun): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|number| self.memory.has_steps_within(&self.key(&format!("{name} {number}/"))));
        // A question leaves no step behind until it is answered, so an event may be for a branch that seems new.
        let width = if matches!(self.event, Event::Next { .. }) { width } else { count };
        let (mut ended, mut waiting): (Vec<Ended<T>>, usize) = ((0..count).map(|_| None).collect(), 0);
        let mut play = |number: usize, ended: &mut [Ended<T>], waiting: &mut usize| {
            match branch(&mut self.within(format_args!("{name} {number}")), number) {
                Ok(value) => ended[number] = Some(Ok(value)),
                Err(Halt::Failed(reason)) => ended[number] = Some(Err(reason)),
                Err(Halt::Waits) => *waiting += 1,
                Err(halt) => return Err(halt),
            }
            Ok(())
        };
        begun.into_iter().try_for_each(|number| play(number, &mut ended, &mut waiting))?;
        loop {
            let mut held = Vec::new();
            for &number in &unbegun {
                if waiting < width && may_start(number, &ended) {
                    play(number, &mut ended, &mut waiting)?;
                } else {
                    held.push(number);
                }
            }
            // One that ended at once may have freed another.
            if std::mem::replace(&mut unbegun, held).len() == unbegun.len() {
                return if waiting == 0 { Ok(ended) } else { Err(Halt::Waits) };
            }
        }
    }

    /// A number that is larger for a step that was reached later, in whichever branch.
    pub fn moment(&mut self, name: &str) -> Flow<usize> {
        let taken = self.memory.steps.len();
        self.once(name, |_| Ok(taken))
    }
}
