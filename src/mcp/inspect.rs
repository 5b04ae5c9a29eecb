//! The tools that describe a project as it stands.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Place, resolved};
use crate::freshness::{Finding, State, roots};
use crate::policy::Kind;
use crate::project::config::Config;
use crate::project::{Project, RepoPath, Snapshot, text, walk};
use crate::spec::graph::Cause;
use crate::spec::{names, sections};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Freshness {
    #[serde(flatten)]
    place: Place,
    /// Folder names or `.gitignore` patterns to leave out.
    #[serde(default)]
    exclude_patterns: Vec<String>,
}

pub(super) fn freshness(input: Freshness) -> Result<Value> {
    let roots::Surveyed { base, mut findings, .. } = roots::survey(&input.place.folder()?, &[], false)?;
    let excluded = walk::exclusions(&base, &input.exclude_patterns)?;
    findings.retain(|finding| !excluded.matched_path_or_any_parents(&finding.path, false).is_ignore());
    let mut summary = BTreeMap::from(State::ALL.map(|state| (state, 0)));
    findings.iter().for_each(|finding| *summary.entry(finding.state).or_default() += 1);
    let row = |finding: &Finding| {
        let mut row = json!(finding);
        (row["managed"], row["hint"]) = (json!(finding.path), json!(finding.fix));
        row
    };
    let status = if findings.iter().any(|finding| finding.fails(&[])) { "fail" } else { "ok" };
    Ok(json!({"status": status, "files": findings.iter().map(row).collect::<Vec<_>>(), "summary": summary}))
}

pub(super) fn build_order(place: Place) -> Result<Value> {
    let survey = place.survey()?;
    let specs = survey.catalog.in_build_order(None);
    let problems: Vec<_> = specs.iter().flat_map(|spec| &spec.problems).collect();
    Ok(json!({"order": specs.iter().map(|spec| &spec.path).collect::<Vec<_>>(), "problems": problems}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dependencies {
    #[serde(flatten)]
    place: Place,
    /// A spec, or a file that it manages.
    spec_path: PathBuf,
}

/// The result has no room for a fault, such as a cycle, that makes the order wrong; so that is an error.
pub(super) fn dependencies(input: Dependencies) -> Result<Value> {
    let survey = input.place.survey()?;
    let named = survey.specs_named(&input.place.folder()?, &[input.spec_path])?.unwrap_or_default();
    let specs = survey.catalog.in_build_order(Some(&named));
    if let Some(problem) = specs.iter().find_map(|spec| spec.problems.first()) {
        anyhow::bail!("{problem}");
    }
    let is_named = |path: &RepoPath| named.iter().any(|&index| survey.catalog.specs[index].path == *path);
    Ok(specs.iter().filter(|spec| !is_named(&spec.path)).map(|spec| json!(spec.path)).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ripple {
    #[serde(flatten)]
    place: Place,
    /// Specs, concrete specs or managed files.
    spec_paths: Vec<PathBuf>,
}

pub(super) fn ripple(input: Ripple) -> Result<Value> {
    let survey = input.place.survey()?;
    let (catalog, findings) = (&survey.catalog, survey.findings_by_spec());
    let ripple = survey.ripple_from(&input.place.folder()?, &input.spec_paths)?;
    let reached_by = |causes: &[Cause]| -> Vec<(usize, Cause)> {
        ripple.specs.iter().copied().filter(|(_, cause)| causes.contains(cause)).collect()
    };
    let paths = |specs: &[(usize, Cause)]| -> Vec<&RepoPath> {
        specs.iter().map(|&(index, _)| &catalog.specs[index].path).collect()
    };
    let files = |specs: &[(usize, Cause)]| -> Vec<Value> {
        let entry = |row: &Finding, cause| {
            let exists = survey.snapshot.has(&row.path);
            json!({"managed": row.path, "spec": row.spec, "exists": exists, "currentState": row.state, "cause": cause})
        };
        specs.iter().flat_map(|&(index, cause)| findings[index].iter().map(move |row| entry(row, cause))).collect()
    };
    let (changed, ghostly) = (reached_by(&[Cause::Direct, Cause::Transitive]), reached_by(&[Cause::GhostStale]));
    let is_own = |concrete: &usize| changed.iter().any(|&(index, _)| catalog.specs[index].concrete.contains(concrete));
    let impls = |are_own: bool| -> Vec<&RepoPath> {
        let wanted = ripple.concretes.iter().filter(|concrete| is_own(concrete) == are_own);
        wanted.map(|&index| &catalog.concretes[index].path).collect()
    };
    let (regenerate, ghost_stale) = (files(&changed), files(&ghostly));
    Ok(json!({
        "inputSpecs": input.spec_paths,
        "layers": {
            "abstract": {
                "directlyChanged": paths(&reached_by(&[Cause::Direct])),
                "transitivelyAffected": paths(&reached_by(&[Cause::Transitive])),
                "total": changed.len(),
            },
            "concrete": {"affectedImpls": impls(true), "ghostStaleImpls": impls(false), "total": ripple.concretes.len()},
            "code": {"totalFiles": regenerate.len() + ghost_stale.len(), "regenerate": regenerate, "ghostStale": ghost_stale},
        },
        "buildOrder": paths(&ripple.specs),
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SpecDiff {
    /// The earlier text.
    old_spec: String,
    /// The later text.
    new_spec: String,
}

pub(super) fn spec_diff(input: SpecDiff) -> Result<Value> {
    let normal = |saved: &str| text::decode("", saved.as_bytes());
    let diff = sections::diff_of_specs(&normal(&input.old_spec)?, &normal(&input.new_spec)?);
    Ok(json!({"changedSections": diff.changed, "unchangedSections": diff.unchanged}))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Discovery {
    /// The folder to search. The paths in the result start there.
    directory: PathBuf,
    /// Such as `.py`. Default: those of programming languages.
    #[serde(default)]
    extensions: Vec<String>,
    /// Folder names or `.gitignore` patterns to leave out.
    #[serde(default)]
    extra_excludes: Vec<String>,
}

pub(super) fn discover(input: Discovery) -> Result<Value> {
    let folder = resolved(&input.directory)?;
    let project = Project::containing(&folder).unwrap_or_else(|| Project::at(folder.clone()));
    let mut config = Config::load(&project)?;
    config.exclude_patterns.extend(input.extra_excludes.into_iter().chain(["vendor/".to_owned()]));
    let is_wanted = |file: &&RepoPath| match &input.extensions[..] {
        _ if Kind::of(file) != Kind::Source => false,
        [] => names::is_program(file),
        wanted => wanted.iter().any(|end| file.name().ends_with(&format!(".{}", end.trim_start_matches('.')))),
    };
    let (snapshot, searched) = (Snapshot::with_config(&project, config)?, Project::at(folder));
    let found =
        snapshot.listing.files.iter().filter(is_wanted).filter_map(|file| searched.relative(&project.path(file)));
    Ok(json!(found.collect::<Vec<_>>()))
}
