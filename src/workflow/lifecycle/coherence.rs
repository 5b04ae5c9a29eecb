//! `coherence`: contradictions between specs that must fit together. It changes nothing.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};

use super::subject::MAX_SUBJECTS;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::{counted, flat, listed};
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order};
use crate::spec::names;
use crate::workflow::facts::{loose, read_text};
use crate::workflow::summary;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the edges that start or end at these specs [default: all]
    specs: Vec<PathBuf>,
}

const TASK: &str = "Look for contradictions between the first spec and the other files, and among the parts of a spec that covers several \
    files: a name, type, unit, limit or error that one side relies on and the other defines differently or not at all. Report only what \
    cannot hold together. Gaps and style do not count, nor does anything under `blocked-by`.";
const FORMAT: &str = "A YAML list. Each entry has `files` (their paths, as described above) and `contradiction` (what each side says, and \
    how to reconcile them). Write `[]` if they agree.";

#[derive(Serialize, Deserialize)]
struct Contradiction {
    files: Vec<String>,
    contradiction: String,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let groups: Vec<Vec<RepoPath>> = script.once("groups", |context| groups(context, cwd, &arguments.specs))?;
    if groups.is_empty() {
        return Ok("There is nothing to compare: no dependency, unit spec or lasting concrete spec.".to_owned());
    }
    let results = script.each("spec", &groups, |script, group| {
        let order = |context: &Context<'_>| {
            let document = |path: &RepoPath| {
                let kind = if path.as_str().ends_with(names::CONCRETE) { FileKind::Impl } else { FileKind::Spec };
                loose(kind, path.name(), path.to_string(), Some(read_text(context.project, path).unwrap_or_default()))
            };
            let order = Order::new(Role::Archaeologist, &context.config.models.archaeologist, TASK.to_owned());
            Ok(order.about(
                &group[0],
                group.iter().map(document).collect(),
                vec![loose(FileKind::Report, "contradictions.yaml", FORMAT, None)],
            ))
        };
        let found: Vec<Contradiction> =
            script.agent("compare", order, |_, ticket| Ok(ticket.list(FileKind::Report, "contradictions")))?;
        let lines =
            found.iter().map(|one| format!("\n  - {}: {}", flat(&listed(&one.files)), flat(&one.contradiction)));
        Ok(lines.fold(counted(found.len(), "contradiction"), |text, line| text + &line))
    })?;
    summary::of_each(groups.iter().map(|group| &group[0]), results)
}

/// Each spec, followed by the files that it must agree with.
fn groups(context: &Context<'_>, cwd: &Path, paths: &[PathBuf]) -> anyhow::Result<Vec<Vec<RepoPath>>> {
    let survey = context.survey()?;
    let (catalog, named) = (&survey.catalog, survey.specs_named(cwd, paths)?);
    let is_named = |index: &usize| named.as_ref().is_none_or(|named| named.contains(index));
    let mut groups = Vec::new();
    for (index, spec) in catalog.specs.iter().enumerate() {
        let dependencies: Vec<usize> =
            spec.dependencies.iter().copied().filter(|other| is_named(&index) || is_named(other)).collect();
        if !is_named(&index) && dependencies.is_empty() {
            continue;
        }
        if let Some(problem) = spec.problems.first() {
            bail!("{problem}");
        }
        let specs = std::iter::once(spec).chain(dependencies.iter().map(|&other| &catalog.specs[other]));
        let concretes =
            specs.clone().flat_map(|spec| catalog.concretes_of(spec)).filter(|concrete| !concrete.is_ephemeral());
        let mut group: Vec<RepoPath> =
            specs.map(|spec| spec.path.clone()).chain(concretes.map(|concrete| concrete.path.clone())).collect();
        let providers: Vec<RepoPath> =
            catalog.providers(spec).into_keys().filter(|provider| !group.contains(provider)).collect();
        group.extend(providers);
        groups.extend((group.len() > 1 || spec.targets.len() > 1).then_some(group));
    }
    ensure!(
        groups.len() <= MAX_SUBJECTS,
        "that is {} comparisons; name a folder or specs, for at most {MAX_SUBJECTS}",
        groups.len()
    );
    Ok(groups)
}
