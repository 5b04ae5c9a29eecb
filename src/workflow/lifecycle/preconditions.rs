//! What must hold of a file before a command makes, moves or regroups it.

use anyhow::{Result, bail};

use crate::freshness::Survey;
use crate::project::git::Git;
use crate::project::{RepoPath, walk};
use crate::run::Context;

/// Refuses a place where a file would be neither checked nor committed.
pub fn require_in_sight(context: &Context<'_>, path: &RepoPath) -> Result<()> {
    let (root, snapshot) = (context.project.root(), &context.survey()?.snapshot);
    let excluded = walk::exclusions(root, &context.config.exclude_patterns)?;
    let mut folders = std::iter::successors(Some(path.parent()), |folder| (!folder.is_root()).then(|| folder.parent()));
    let is_skipped = |folder: RepoPath| {
        walk::is_never_scanned(&folder)
            || snapshot.listing.nested.contains(&folder)
            || snapshot.listing.symlinks.contains(&folder)
    };
    anyhow::ensure!(
        !(folders.any(is_skipped)
            || excluded.matched_path_or_any_parents(path, false).is_ignore()
            || Git(root).ignores(path.as_str())),
        "git or unslop ignores {path}, so nothing can be managed there"
    );
    Ok(())
}

/// Rewriting the header of an edited file would hide the edit.
pub fn require_unedited(survey: &Survey, spec: &RepoPath) -> Result<()> {
    if let Some(file) = survey.findings_of(spec).find(|file| file.edited) {
        bail!("{} was edited by hand; /unslop:weed or `unslop-guard stamp` it first", file.path);
    }
    Ok(())
}
