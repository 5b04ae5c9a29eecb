//! Copying the user's current files, less what a role may not see, so that checks really run there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::committed;
use crate::gate::Site;
use crate::header::hash;
use crate::policy::Kind;
use crate::project::config::Config;
use crate::project::git::{Checkout, Git, Started};
use crate::project::{Project, RepoPath, files, resolve};

/// Manifests, and the ignored folders of installed dependencies that may lie beside each.
const DEPENDENCY_FOLDERS: [(&str, &[&str]); 8] = [
    ("package.json", &["node_modules"]),
    ("pyproject.toml", &[".venv", "venv"]),
    ("setup.py", &[".venv", "venv"]),
    ("requirements.txt", &[".venv", "venv"]),
    ("go.mod", &["vendor"]),
    ("Cargo.toml", &["vendor"]),
    ("composer.json", &["vendor"]),
    ("Gemfile", &["vendor"]),
];

/// How a copy differs from the project. Paths are relative to the project's root.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// `None` leaves the file out.
    pub changed: BTreeMap<RepoPath, Option<Vec<u8>>>,
    /// Whether a changed file is executable, where that does not follow from the project's.
    pub executable: BTreeMap<RepoPath, bool>,
    pub targets: Vec<RepoPath>,
    /// The copy starts from the last commit, without the user's uncommitted work.
    pub is_committed: bool,
}

/// In a workspace: the folder that holds the copy, and the temporary files of its commands.
pub(super) const COPY: &str = "tree";
pub(super) const TEMPORARY: &str = "scratch/tmp";

/// What there is to copy. Paths are relative to the top of the git working tree, because a
/// project in a monorepo needs the manifests above it.
pub struct Inventory {
    top: PathBuf,
    prefix: RepoPath,
    files: Vec<RepoPath>,
    linked: BTreeSet<RepoPath>,
}

fn is_copied(file: &RepoPath) -> bool {
    !matches!(Kind::of(file), Kind::Behaviour | Kind::ChangeRequest | Kind::Instructions | Kind::Copy)
}

impl Inventory {
    pub fn take(project: &Project, config: &Config) -> Result<Self> {
        Self::take_during(project, config, || ())
    }

    /// Does other work while git lists the files.
    pub fn take_during(project: &Project, config: &Config, meanwhile: impl FnOnce()) -> Result<Self> {
        let checkout = Checkout::containing(project.root()).context("the project is not in a git repository")?;
        let (prefix, top) = (checkout.prefix(project.root()), checkout.top);
        // git starts sooner without a locale to load.
        let listing = Started::new(Git(&top).command(&LIST_FILES).env("LC_ALL", "C"))?;
        meanwhile();
        let mut files = with_submodules(&top, &RepoPath::default(), listing.paths()?)?;
        files.sort_unstable();
        files.dedup();

        let mut linked = BTreeSet::from([".venv", "venv", "node_modules"].map(|name| prefix.child(name)));
        for file in &files {
            let folders = DEPENDENCY_FOLDERS
                .iter()
                .filter(|(manifest, _)| *manifest == file.name())
                .flat_map(|(_, folders)| *folders);
            linked.extend(folders.map(|folder| file.parent().child(folder)));
        }
        linked.extend(config.sandbox.read.iter().filter_map(|path| prefix.join_written(path).ok()));
        // What git lists is copied, so that the role's limits apply to it.
        let is_listed = |folder: &RepoPath| files.iter().any(|file| file != folder && file.is_within(folder.as_str()));
        linked.retain(|path| {
            top.join(path).exists()
                && Kind::of(&path.child("x")) != Kind::Copy
                && Kind::of(path) != Kind::Behaviour
                && !is_listed(path)
        });
        files.retain(|file| !linked.contains(file));
        files.retain(is_copied);
        Ok(Self { top, prefix, files, linked })
    }

    fn kept<'a>(&'a self, contents: &Contents) -> Vec<&'a RepoPath> {
        let changed: BTreeSet<_> = contents.changed.keys().map(|path| self.prefix.child(path.as_str())).collect();
        self.files.iter().filter(|file| !changed.contains(*file)).collect()
    }

    /// Changes whenever a copy with these contents would.
    pub fn fingerprint(&self, contents: &Contents) -> String {
        let describe = |file: &RepoPath| {
            let metadata = fs::symlink_metadata(self.top.join(file)).ok()?;
            Some(format!("{file} {} {} {}\n", metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
        };
        let added = contents
            .changed
            .iter()
            .filter_map(|(path, text)| Some(format!("{path} {}\n", hash::exact(text.as_ref()?))));
        hash::exact(self.kept(contents).into_iter().filter_map(describe).chain(added).collect::<String>().as_bytes())
    }

    /// Makes the copy in `folder`, in place of any earlier one. Build caches there are kept.
    pub fn copy(&self, folder: &Path, contents: &Contents) -> Result<Site> {
        let top = folder.join(COPY).join(self.top.file_name().unwrap_or("project".as_ref()));
        let root = top.components().chain(Path::new(self.prefix.as_str()).components()).collect::<PathBuf>();
        super::workspace::clear(&top)?;
        super::workspace::clear(&folder.join(TEMPORARY))?;
        fs::create_dir_all(&root)?;

        let mut by_folder: BTreeMap<RepoPath, Vec<&RepoPath>> = BTreeMap::new();
        let mut uncommitted = if contents.is_committed { committed::uncommitted(&self.top)? } else { BTreeSet::new() };
        let kept = self.kept(contents).into_iter().filter(|file| !uncommitted.contains(*file));
        kept.for_each(|file| by_folder.entry(file.parent()).or_default().push(file));
        let copy_folder = |(below, files): (&RepoPath, &Vec<&RepoPath>)| -> Result<()> {
            fs::create_dir_all(top.join(below))?;
            files.iter().try_for_each(|file| self.copy_entry(file, &top).with_context(|| format!("cannot copy {file}")))
        };
        /// Below this, starting threads costs more than copying.
        const FEW_FILES: usize = 100;
        if self.files.len() < FEW_FILES {
            by_folder.iter().try_for_each(copy_folder)
        } else {
            by_folder.par_iter().try_for_each(copy_folder)
        }?;

        contents.changed.keys().for_each(|path| _ = uncommitted.remove(&self.prefix.child(path.as_str())));
        uncommitted.retain(|file| is_copied(file) && !self.linked.contains(file));
        committed::check_out(&self.top, &uncommitted, &top)?;

        for (path, text) in contents.changed.iter().filter_map(|(path, text)| Some((path, text.as_ref()?))) {
            files::create(&root.join(path), text)?;
            let is_executable = fs::metadata(self.top.join(&self.prefix).join(path))
                .map_or(text.starts_with(b"#!/"), |old| old.mode() & 0o100 != 0);
            files::set_executable(&root.join(path), *contents.executable.get(path).unwrap_or(&is_executable))?;
        }
        self.linked.iter().try_for_each(|path| self.link(path, &top).with_context(|| format!("cannot link {path}")))?;
        let shared = self.linked.iter().map(|path| resolve::follow(&self.top.join(path))).collect();
        Ok(Site { top, root, scratch: folder.join("scratch"), shared, targets: contents.targets.clone() })
    }

    /// Opens first and asks later, which saves a path lookup for every file.
    fn copy_entry(&self, file: &RepoPath, top: &Path) -> std::io::Result<()> {
        let (from, to) = (self.top.join(file), top.join(file));
        let source = match rustix::fs::open(
            &from,
            OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        ) {
            Ok(source) => fs::File::from(source),
            Err(Errno::LOOP) => {
                let target = resolve::follow(&from);
                return symlink(target.strip_prefix(&self.top).map_or(target.clone(), |inside| top.join(inside)), &to);
            }
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let metadata = source.metadata()?;
        if metadata.is_file() {
            let mut copy = fs::File::options().write(true).create_new(true).mode(metadata.mode()).open(to)?;
            std::io::copy(&mut source.take(metadata.len()), &mut copy)?;
        }
        Ok(())
    }

    /// `node_modules` is linked entry by entry, so that tools can put caches in it and a
    /// workspace package leads to the copy, not to the checkout.
    fn link(&self, path: &RepoPath, top: &Path) -> std::io::Result<()> {
        let from = self.top.join(path);
        fs::create_dir_all(top.join(path.parent()))?;
        if from.is_dir() && (path.name() == "node_modules" || (path.name().starts_with('@') && !from.is_symlink())) {
            fs::create_dir_all(top.join(path))?;
            let is_cache = |name: &String| name == ".cache" || name == ".tmp" || name.starts_with(".vite");
            return files::names_in(&from)
                .iter()
                .filter(|name| !is_cache(name))
                .try_for_each(|name| self.link(&path.child(name), top));
        }
        let target = resolve::follow(&from);
        let is_own_package =
            |inside: &&Path| from.is_symlink() && !self.linked.iter().any(|shared| inside.starts_with(shared));
        symlink(
            target
                .strip_prefix(&self.top)
                .ok()
                .filter(is_own_package)
                .map_or(target.clone(), |inside| top.join(inside)),
            top.join(path),
        )
    }
}

/// Lists tracked files, and untracked ones that are not ignored.
const LIST_FILES: [&str; 8] = [
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    "--exclude=node_modules",
    "--exclude=.venv",
    "--exclude=/venv",
];

/// A folder's listing, with each submodule replaced by its files.
fn with_submodules(top: &Path, below: &RepoPath, listed: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
    let folder = top.join(below);
    let modules = fs::read_to_string(folder.join(".gitmodules")).unwrap_or_default();
    let mut files = Vec::with_capacity(listed.len());
    for path in listed {
        let is_module = modules.contains(path.as_str()) && folder.join(&path).join(".git").exists();
        let path = below.child(path.as_str());
        if is_module {
            files.extend(with_submodules(top, &path, Git(&top.join(&path)).paths(&LIST_FILES)?)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}
