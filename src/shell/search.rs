//! The files that a recursive search can reach.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;

use super::glob;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    pub root: PathBuf,
    /// The folder that ripgrep's globs are relative to.
    pub base: PathBuf,
    /// ripgrep's `--glob` values.
    pub globs: Vec<String>,
    /// ripgrep's `--type` (true) and `--type-not` (false) values.
    pub types: Vec<(bool, String)>,
    /// grep's `--include` (true) and `--exclude` (false) values, in order.
    pub names: Vec<(bool, String)>,
    pub skipped_folders: Vec<String>,
    pub follows_links: bool,
    pub skips_hidden: bool,
    pub honours_ignore_files: bool,
}

impl Search {
    /// Every file below `root`.
    pub fn of_tree(root: PathBuf) -> Self {
        Self { root, ..Self::default() }
    }

    /// The files that a glob with `**` selects from `folder`, less those that git ignores.
    pub fn of_glob(folder: &Path, glob: &str) -> Option<Self> {
        fast_glob::validate(glob).ok()?;
        let globs = vec![format!("/{}", glob.trim_start_matches("./"))];
        Some(Self { base: folder.to_owned(), globs, honours_ignore_files: true, ..Self::of_tree(folder.to_owned()) })
    }

    /// A filter that cannot be compiled filters nothing.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> + '_ {
        let mut walker = WalkBuilder::new(&self.root);
        walker.standard_filters(self.honours_ignore_files).hidden(self.skips_hidden).follow_links(self.follows_links);
        // The user's global ignore file depends on an environment that may not be ours.
        walker.git_global(false);

        let mut overrides = OverrideBuilder::new(&self.base);
        if self.globs.iter().all(|glob| overrides.add(glob).is_ok())
            && let Ok(overrides) = overrides.build()
        {
            walker.overrides(overrides);
        }
        if !self.types.is_empty() {
            let mut types = TypesBuilder::new();
            types.add_defaults();
            for (is_selected, name) in &self.types {
                if *is_selected {
                    types.select(name)
                } else {
                    types.negate(name)
                };
            }
            if let Ok(types) = types.build() {
                walker.types(types);
            }
        }
        let skipped = self.skipped_folders.clone();
        walker.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            !(entry.file_type().is_some_and(|kind| kind.is_dir()) && skipped.iter().any(|g| glob::matches(g, &name)))
        });
        walker.build().flatten().filter(|entry| self.reads(entry)).map(ignore::DirEntry::into_path)
    }

    fn reads(&self, entry: &ignore::DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        // As in grep: the last match decides, and otherwise only a leading `--include` excludes.
        let decided = self.names.iter().rev().find(|(_, glob)| glob::matches(glob, &name)).map(|(include, _)| *include);
        entry.file_type().is_some_and(|kind| !kind.is_dir() && (!kind.is_symlink() || entry.depth() == 0))
            && decided.unwrap_or_else(|| !self.names.first().is_some_and(|(include, _)| *include))
    }
}
