//! The project's files as one check sees them: in the working tree, or as staged.

use std::collections::{BTreeMap, HashSet};
use std::io;

use anyhow::Result;

use super::config::Config;
use super::git::Git;
use super::walk::{self, Listing};
use super::{CONFIG_FILE, MARKER_DIR, Project, RepoPath, files, resolve};

pub struct Snapshot {
    pub project: Project,
    pub config: Config,
    pub listing: Listing,
    index: Option<Index>,
    /// Texts that stand in for files, or add to them. `None` hides a file.
    drafts: BTreeMap<RepoPath, Option<String>>,
}

/// What is staged. Only files that differ from the working tree are fetched from git.
struct Index {
    tracked: HashSet<RepoPath>,
    differing: HashSet<RepoPath>,
}

impl Snapshot {
    pub fn of_working_tree(project: &Project) -> Result<Self> {
        Self::with_config(project, Config::load(project)?)
    }

    pub fn with_config(project: &Project, config: Config) -> Result<Self> {
        let listing = walk::list(project.root(), &walk::exclusions(project.root(), &config.exclude_patterns)?);
        Ok(Self { project: project.clone(), config, listing, index: None, drafts: BTreeMap::new() })
    }

    /// The project as it would be with these texts written.
    pub fn with_drafts(mut self, drafts: BTreeMap<RepoPath, Option<String>>) -> Self {
        if !drafts.is_empty() {
            let Listing { files, symlinks, .. } = &mut self.listing;
            [&mut *files, symlinks].into_iter().for_each(|paths| paths.retain(|path| !drafts.contains_key(path)));
            files.extend(drafts.iter().filter(|(_, text)| text.is_some()).map(|(path, _)| path.clone()));
            files.sort_unstable();
        }
        Self { drafts, ..self }
    }

    pub fn of_index(project: &Project) -> Result<Self> {
        let git = Git(project.root());
        let tracked: HashSet<_> = git.paths(&["ls-files", "-z"])?.into_iter().collect();
        let differing = git.paths(&["diff-files", "--name-only", "--relative", "-z"])?.into_iter().collect();
        let config =
            git.show("", CONFIG_FILE).map_or_else(|_| Config::load(project), |text| Ok(Config::parse(&text)?))?;

        let excluded = walk::exclusions(project.root(), &config.exclude_patterns)?;
        let marker = format!("/{MARKER_DIR}/");
        let roots = tracked.iter().filter_map(|path| RepoPath::new(path.as_str().split_once(&marker)?.0).ok());
        let mut listing = Listing { nested: roots.collect(), ..Listing::default() };
        listing.nested.sort();
        listing.nested.dedup();
        for path in &tracked {
            let mut folders = std::iter::successors(Some(path.parent()), |up| (!up.is_root()).then(|| up.parent()));
            let is_skipped = folders.any(|up| walk::is_never_scanned(&up) || listing.nested.binary_search(&up).is_ok())
                || excluded.matched_path_or_any_parents(path, false).is_ignore();
            if !is_skipped {
                let kind = if project.path(path).is_symlink() { &mut listing.symlinks } else { &mut listing.files };
                kind.push(path.clone());
            }
        }
        listing.files.sort_unstable();
        listing.symlinks.sort_unstable();
        Ok(Self {
            project: project.clone(),
            config,
            listing,
            index: Some(Index { tracked, differing }),
            drafts: BTreeMap::new(),
        })
    }

    /// Whether the scan found a regular file there.
    pub fn lists(&self, path: &RepoPath) -> bool {
        self.listing.files.binary_search(path).is_ok()
    }

    /// Whether a file is there, scanned or not.
    pub fn has(&self, path: &RepoPath) -> bool {
        self.lists(path)
            || match &self.index {
                Some(index) => index.tracked.contains(path),
                None => self.project.path(path).is_file(),
            }
    }

    /// Whether a symlink on the way to `path` leads out of the project.
    pub fn escapes(&self, path: &RepoPath) -> bool {
        !self.lists(path) && !resolve::follow(&self.project.path(path)).starts_with(self.project.root())
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.staged(path).unwrap_or_else(|| files::read(&self.project.path(path)))
    }

    pub fn read_head(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        self.staged(path).unwrap_or_else(|| files::read_head(&self.project.path(path), limit))
    }

    /// `None` if the working tree's copy serves.
    fn staged(&self, path: &str) -> Option<io::Result<Vec<u8>>> {
        if let Some(draft) = self.drafts.get(path) {
            return Some(draft.clone().map(String::into_bytes).ok_or(io::ErrorKind::NotFound.into()));
        }
        let index = self.index.as_ref()?;
        if !index.tracked.contains(path) {
            return Some(Err(io::ErrorKind::NotFound.into()));
        }
        index.differing.contains(path).then(|| Git(self.project.root()).show("", path).map_err(io::Error::other))
    }
}
