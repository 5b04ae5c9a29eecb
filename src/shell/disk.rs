//! What earlier parts of a command did to the disk that later parts will see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::stream::Stream;
use crate::project::resolve;

/// The most entries that one walk or glob visits.
pub const MAX_ENTRIES: usize = 200_000;

#[derive(Default)]
pub struct Disk {
    changed: BTreeSet<PathBuf>,
    /// Names that may now lead elsewhere, and where to if that is known.
    links: BTreeMap<PathBuf, Option<PathBuf>>,
    texts: BTreeMap<PathBuf, Stream>,
    /// Each path that was found undisturbed, and whose state on disk was then relied on.
    relied_on: RefCell<Vec<PathBuf>>,
}

impl Disk {
    pub fn record_change(&mut self, path: &Path) {
        self.changed.insert(resolve::follow_parent(path));
    }

    pub fn record_link(&mut self, name: &Path, target: Option<PathBuf>) {
        self.links.insert(resolve::follow_parent(name), target);
    }

    pub fn record_text(&mut self, path: &Path, text: Stream) {
        self.texts.insert(resolve::follow(path), text);
    }

    /// Whether the command may already have changed the path, or something above or below it.
    pub fn is_disturbed(&self, path: &Path) -> bool {
        let is_disturbed = self.overlaps_change(path);
        self.relied_on.borrow_mut().extend((!is_disturbed).then(|| path.to_owned()));
        is_disturbed
    }

    /// How many paths have been relied on so far.
    pub fn reliances(&self) -> usize {
        self.relied_on.borrow().len()
    }

    /// Whether any of those paths has been changed since.
    pub fn has_undermined(&self, reliances: Range<usize>) -> bool {
        self.relied_on.borrow()[reliances].iter().any(|path| self.overlaps_change(path))
    }

    fn overlaps_change(&self, path: &Path) -> bool {
        if self.changed.is_empty() {
            return false;
        }
        [resolve::follow_parent(path), resolve::follow(path)].into_iter().any(|path| {
            path.ancestors().any(|above| self.changed.contains(above))
                || self.changed.range(path.clone()..).next().is_some_and(|below| below.starts_with(&path))
        })
    }

    /// Whether every change so far lies strictly below or beside the path, which so stays what it is.
    pub fn is_only_filled(&self, path: &Path) -> bool {
        self.changed.is_empty()
            || !path.ancestors().any(|above| self.changed.contains(&resolve::follow_parent(above)))
                && !resolve::follow(path).ancestors().any(|above| self.changed.contains(above))
    }

    /// `Some` if the path runs through a name that the command linked or moved, with where it may lead.
    pub fn detour(&self, path: &Path) -> Option<Option<PathBuf>> {
        if self.links.is_empty() {
            return None;
        }
        path.ancestors().find_map(|above| {
            let target = self.links.get(&resolve::follow_parent(above))?;
            let rest = path.strip_prefix(above).ok()?;
            Some(target.as_ref().map(|target| target.components().chain(rest.components()).collect()))
        })
    }

    /// The text that the command itself wrote there.
    pub fn written_text(&self, path: &Path) -> Option<String> {
        self.texts.get(&resolve::follow(path))?.text()
    }
}
