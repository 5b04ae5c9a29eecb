//! Listing a project's files, less what git or the config ignores.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use super::git::Checkout;
use super::{CONFIG_FILE, MARKER_DIR, Problem, RepoPath};

/// Folders that hold other people's code or a tool's state, whether or not git ignores them.
pub fn is_foreign_folder(name: &str) -> bool {
    matches!(name, ".git" | ".prunejuice" | "node_modules" | "__pycache__" | ".venv" | ".tox" | "site-packages")
}

/// A folder with such an entry is a virtual environment or a build cache, such as Cargo's `target/`.
pub const FOREIGN_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

/// Whether a scan skips this folder without looking inside.
pub fn is_never_scanned(folder: &RepoPath) -> bool {
    is_foreign_folder(folder.name()) || folder.name() == MARKER_DIR || folder.as_str().ends_with(".claude/worktrees")
}

#[derive(Default)]
pub struct Listing {
    /// Regular files, sorted.
    pub files: Vec<RepoPath>,
    pub symlinks: Vec<RepoPath>,
    /// Folders that are projects of their own, and were not entered.
    pub nested: Vec<RepoPath>,
    pub problems: Vec<Problem>,
}

/// The config's `exclude_patterns`, compiled.
pub fn exclusions(root: &Path, patterns: &[String]) -> Result<Gitignore, Problem> {
    let bad =
        |error: ignore::Error| Problem::new(CONFIG_FILE, 1, format!("exclude_patterns: {error}"), "mend the glob");
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder.add_line(None, pattern.strip_prefix("./").unwrap_or(pattern)).map_err(bad)?;
    }
    builder.build().map_err(bad)
}

/// One ignore file, and those that apply further out.
struct Rules<'a> {
    own: &'a Gitignore,
    outer: Option<&'a Rules<'a>>,
}

impl Rules<'_> {
    fn ignore(&self, path: &Path, is_dir: bool) -> bool {
        match self.own.matched(path, is_dir) {
            ignore::Match::None => self.outer.is_some_and(|outer| outer.ignore(path, is_dir)),
            found => found.is_ignore(),
        }
    }
}

/// Lists everything below `root`. The `ignore` crate's own walker probes each folder for several
/// ignore files; reading the listing first is faster, and also reveals nested projects.
pub fn list(root: &Path, excluded: &Gitignore) -> Listing {
    start_pool();
    let walk = Walk { root, excluded, found: Mutex::default() };
    walk.with_outer_rules(&outer_ignore_files(root), None);
    let mut listing = walk.found.into_inner().expect("no walker thread panicked");
    listing.files.par_sort_unstable();
    listing.symlinks.sort_unstable();
    listing.nested.sort_unstable();
    listing
}

/// Parallel work begins with a listing, so a command without one starts no pool.
fn start_pool() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // With this thread in the pool, a small project is done before another thread has started. But this one
        // may be waiting for a thread that needs the pool, so there is always another.
        let threads = std::thread::available_parallelism().map_or(0, NonZero::get).max(2);
        // If a pool runs already, that one serves.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    });
}

/// Each ignore file that applies from above `root`, outermost first, with the folder it speaks for.
fn outer_ignore_files(root: &Path) -> Vec<(PathBuf, PathBuf)> {
    let Some(checkout) = Checkout::containing(root) else { return Vec::new() };
    let above = root.ancestors().skip(1).take_while(|folder| folder.starts_with(&checkout.top));
    let mut found: Vec<_> = above.map(|folder| (folder.to_owned(), folder.join(".gitignore"))).collect();
    found.push((checkout.top.clone(), checkout.common_dir().join("info/exclude")));
    found.reverse();
    found
}

fn ignore_file(folder: &Path, file: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    // git skips a line that it cannot read, and so do we.
    builder.add(file);
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

struct Walk<'a> {
    root: &'a Path,
    excluded: &'a Gitignore,
    found: Mutex<Listing>,
}

impl Walk<'_> {
    fn with_outer_rules(&self, remaining: &[(PathBuf, PathBuf)], outer: Option<&Rules<'_>>) {
        match remaining.split_first() {
            None => self.visit(&RepoPath::default(), outer),
            Some(((folder, file), rest)) => {
                self.with_outer_rules(rest, Some(&Rules { own: &ignore_file(folder, file), outer }));
            }
        }
    }

    fn record(&self, change: impl FnOnce(&mut Listing)) {
        change(&mut self.found.lock().expect("no walker thread panicked"));
    }

    fn visit(&self, folder: &RepoPath, outer: Option<&Rules<'_>>) {
        let disk = self.root.join(folder);
        let entries: Vec<(String, fs::FileType)> = match fs::read_dir(&disk) {
            Ok(entries) => entries
                .flatten()
                .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)))
                .collect(),
            Err(error) => {
                let hint = "make it readable, or add it to .gitignore or exclude_patterns";
                let problem = Problem::new(folder.as_str(), 1, format!("cannot list the folder: {error}"), hint);
                return self.record(|found| found.problems.push(problem));
            }
        };
        let holds = |is_wanted: fn(&str) -> bool| entries.iter().any(|(name, _)| is_wanted(name));
        if !folder.is_root() && holds(|name| name == MARKER_DIR) {
            return self.record(|found| found.nested.push(folder.clone()));
        }
        if !folder.is_root() && holds(|name| FOREIGN_MARKERS.contains(&name)) {
            return;
        }

        let own = holds(|name| name == ".gitignore").then(|| ignore_file(&disk, &disk.join(".gitignore")));
        let own = own.as_ref().map(|own| Rules { own, outer });
        let rules = own.as_ref().or(outer);
        let (mut files, mut symlinks, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for (name, kind) in &entries {
            let (path, on_disk) = (folder.child(name), disk.join(name));
            if self.excluded.matched(&on_disk, kind.is_dir()).is_ignore()
                || rules.is_some_and(|rules| rules.ignore(&on_disk, kind.is_dir()))
            {
                continue;
            }
            if kind.is_file() {
                files.push(path);
            } else if kind.is_symlink() {
                symlinks.push(path);
            } else if kind.is_dir() && !is_never_scanned(&path) {
                folders.push(path);
            }
        }
        self.record(|found| {
            found.files.append(&mut files);
            found.symlinks.append(&mut symlinks);
        });
        folders.par_iter().for_each(|folder| self.visit(folder, rules));
    }
}
