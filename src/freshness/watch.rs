//! Noticing which managed files a shell command changed, at the cost of one `stat` for each.
//!
//! The list of stamped files is cached. It is made again after a commit, checkout or pull, and
//! whenever the binary stamps a file or a conversation starts.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::{AtFlags, statat};

use super::stamping;
use crate::header::HEAD_BYTES;
use crate::project::config::Config;
use crate::project::git::Checkout;
use crate::project::{Project, RepoPath, STATE_DIR, Snapshot, files};
use crate::spec::names;

const LIST: &str = "watched-v1";
/// Below this many files, a second thread costs more than it saves.
const FILES_PER_THREAD: usize = 1000;

/// A moment by the clock that dates files: seconds and nanoseconds.
pub type Moment = (i64, i64);

pub fn changed_at(path: &Path) -> Option<Moment> {
    fs::metadata(path).ok().map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}

pub fn forget(project: &Project) -> Result<()> {
    files::remove(&project.state_path(LIST))
}

fn head_moved_at(project: &Project) -> Option<Moment> {
    changed_at(&Checkout::containing(project.root())?.git_dir.join("logs/HEAD"))
}

/// Makes the list if it is missing or out of date.
pub fn prepare(project: &Project) -> Result<()> {
    let listed_at = changed_at(&project.state_path(LIST));
    if listed_at.is_some() && listed_at >= head_moved_at(project) {
        return Ok(());
    }
    // A broken config must not switch the audit off.
    let snapshot = Snapshot::of_working_tree(project).or_else(|_| Snapshot::with_config(project, Config::default()))?;
    let is_stamped = |path: &&RepoPath| {
        let head = || snapshot.read_head(path.as_str(), HEAD_BYTES).unwrap_or_default();
        !path.as_str().ends_with(names::SPEC)
            && stamping::locate(project, path, &head())
                .is_some_and(|found| !found.is_displaced || snapshot.lists(&path.with_suffix(names::SPEC)))
    };
    let stamped: Vec<&str> = snapshot.listing.files.par_iter().filter(is_stamped).map(RepoPath::as_str).collect();
    project.private_dir(STATE_DIR)?;
    files::replace(&project.state_path(LIST), stamped.join("\0").as_bytes())
}

#[derive(Debug, PartialEq, Eq)]
pub enum Damage {
    Edited,
    Removed,
}

/// The managed files that were edited or removed at or after `start`.
pub fn damage_since(project: &Project, start: Moment) -> Result<Vec<(RepoPath, Damage)>> {
    if !project.state_path(LIST).exists() {
        prepare(project)?;
    }
    let list = String::from_utf8(files::read(&project.state_path(LIST))?)?;
    let paths: Vec<&str> = list.split('\0').filter(|path| !path.is_empty()).collect();
    let threads = if paths.len() < FILES_PER_THREAD { 1 } else { std::thread::available_parallelism()?.get().min(4) };
    let touched: Vec<&str> = std::thread::scope(|scope| {
        let mut shares = paths.chunks(paths.len().div_ceil(threads).max(1));
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(move || touched_since(project, share, start))).collect();
        let own = touched_since(project, own, start);
        own.into_iter().chain(others.into_iter().flat_map(|thread| thread.join().unwrap_or_default())).collect()
    });

    // A checkout removes and replaces files rightly.
    let head_moved = !touched.is_empty() && head_moved_at(project) >= Some(start);
    let damage = |path: &RepoPath| match files::read(&project.path(path)) {
        Ok(text) => match stamping::locate(project, path, &text) {
            Some(found) => (!found.is_intact(&text)).then_some(Damage::Edited),
            None => (!head_moved).then_some(Damage::Edited),
        },
        Err(_) => {
            let emptied_at = project.path(path).ancestors().find_map(changed_at);
            (!head_moved && emptied_at >= Some(start)).then_some(Damage::Removed)
        }
    };
    let touched = touched.into_iter().filter_map(|path| RepoPath::new(path).ok());
    let found: Vec<_> = touched.filter_map(|path| damage(&path).map(|damage| (path, damage))).collect();
    if found.iter().any(|(_, damage)| *damage == Damage::Removed) {
        let remaining: Vec<_> = paths.into_iter().filter(|path| project.path(path).exists()).collect();
        files::replace(&project.state_path(LIST), remaining.join("\0").as_bytes())?;
    }
    Ok(found)
}

/// The paths that are gone, or changed at or after `start`.
fn touched_since<'a>(project: &Project, paths: &[&'a str], start: Moment) -> Vec<&'a str> {
    let Ok(root) = File::open(project.root()) else { return Vec::new() };
    let is_touched = |path: &&str| {
        statat(&root, *path, AtFlags::empty()).map_or(true, |stat| (stat.st_ctime, stat.st_ctime_nsec as _) >= start)
    };
    paths.iter().copied().filter(is_touched).collect()
}
