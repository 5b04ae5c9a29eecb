//! Surveying what a command line means: some paths, in one project or in several.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Finding, Survey};
use crate::project::git::Git;
use crate::project::{Project, RepoPath, STAMPS_FILE, Snapshot, resolve, walk};

pub struct Surveyed {
    /// The folder that all paths start from: the project's root, or the folder above several.
    pub base: PathBuf,
    pub findings: Vec<Finding>,
    /// Projects within the surveyed ones that no path named.
    pub nested: Vec<RepoPath>,
}

pub fn survey(cwd: &Path, paths: &[PathBuf], staged: bool) -> Result<Surveyed> {
    let home = Project::containing(cwd).map_or_else(|| cwd.to_owned(), |project| project.root().to_owned());
    let wanted: Vec<PathBuf> = if paths.is_empty() {
        vec![home.clone()]
    } else {
        paths.iter().map(|path| resolve::follow(&cwd.join(path))).collect()
    };
    let mut scopes: BTreeMap<PathBuf, Vec<RepoPath>> = BTreeMap::new();
    for path in &wanted {
        let roots = match Project::containing(path) {
            Some(project) => vec![project],
            None => projects_below(path)?,
        };
        for project in roots {
            scopes.entry(project.root().to_owned()).or_default().push(project.relative(path).unwrap_or_default());
        }
    }
    let holds_all = |folder: &&Path| scopes.keys().all(|root| root.starts_with(folder));
    let base = home.ancestors().find(holds_all).unwrap_or(&home).to_owned();

    let mut surveyed = Surveyed { base, findings: Vec::new(), nested: Vec::new() };
    for (root, scope) in &scopes {
        let (project, prefix) =
            (Project::at(root.clone()), Project::at(surveyed.base.clone()).relative(root).unwrap_or_default());
        let survey =
            Survey::of(if staged { Snapshot::of_index(&project) } else { Snapshot::of_working_tree(&project) }?)?;
        let is_unnamed = |nested: &&RepoPath| is_in(scope, nested) && !scopes.contains_key(&project.path(nested));
        surveyed.nested.extend(
            survey.snapshot.listing.nested.iter().filter(is_unnamed).map(|nested| prefix.child(nested.as_str())),
        );
        surveyed.findings.extend(select(survey, scope, staged)?.into_iter().map(|finding| finding.below(&prefix)));
    }
    if scopes.len() > 1 {
        surveyed.findings.sort_by(|a, b| a.path.cmp(&b.path));
    }
    Ok(surveyed)
}

fn projects_below(folder: &Path) -> Result<Vec<Project>> {
    let nested = walk::list(folder, &walk::exclusions(folder, &[])?).nested;
    if nested.is_empty() {
        Ok(vec![Project::require(folder)?])
    } else {
        Ok(nested.iter().map(|root| Project::at(folder.join(root))).collect())
    }
}

fn is_in(scope: &[RepoPath], path: &RepoPath) -> bool {
    scope.iter().any(|folder| path.is_within(folder.as_str()))
}

fn select(survey: Survey, scope: &[RepoPath], staged: bool) -> Result<Vec<Finding>> {
    let Survey { snapshot, catalog, mut findings } = survey;
    let project = &snapshot.project;
    for path in scope {
        let is_known =
            project.path(path).exists() || findings.iter().any(|finding| finding.path.is_within(path.as_str()));
        ensure!(is_known, "{path} does not exist, and no spec names it");
    }
    findings.retain(|finding| {
        inputs(finding)
            .any(|input| scope.iter().any(|folder| RepoPath::default().child(input).is_within(folder.as_str())))
    });
    if staged {
        // A stale file elsewhere must not stand in the way of an unrelated commit.
        let changed =
            Git(project.root()).paths(&["diff", "--cached", "--name-only", "--no-renames", "--relative", "-z"])?;
        let changed: HashSet<&str> = changed.iter().map(RepoPath::as_str).collect();
        let is_affected = |finding: &Finding| {
            let spec = catalog.spec_index(finding.spec.as_str()).map(|index| &catalog.specs[index]);
            let concretes =
                spec.into_iter().flat_map(|spec| catalog.concretes_of(spec)).map(|concrete| concrete.path.as_str());
            let stamps = crate::header::comment::is_commentless(finding.path.name()).then_some(STAMPS_FILE);
            // A fault such as a cycle or a lost dependency can come from any spec.
            inputs(finding).chain(concretes).chain(stamps).any(|input| changed.contains(input))
                || (!finding.problems.is_empty() && changed.iter().any(|path| path.ends_with(crate::spec::names::SPEC)))
        };
        findings.retain(is_affected);
    }
    Ok(findings)
}

/// The files that a row is about.
fn inputs(finding: &Finding) -> impl Iterator<Item = &str> {
    let causes = finding.upstream.iter().chain(finding.problems.iter().map(|problem| &problem.file));
    [finding.path.as_str(), finding.spec.as_str()].into_iter().chain(causes.map(String::as_str))
}
