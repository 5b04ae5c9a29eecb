//! `graph`, `ripple` and `order`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use super::arguments::{self, Diagram, Plain};
use super::{Console, Status};
use crate::freshness::Survey;
use crate::project::RepoPath;
use crate::report::diagram;
use crate::report::graph::{Filter, Graph};
use crate::report::ripple::Reach;

pub fn graph(console: &mut Console, arguments: &arguments::Graph) -> Result<Status> {
    let survey = Survey::of_working_tree(&console.project_of(&arguments.scope)?)?;
    let scope = survey.specs_named(&console.cwd, &arguments.scope)?;
    let graph = Graph::of(&survey, &Filter { scope, stale_only: arguments.stale_only, no_code: arguments.no_code });
    match arguments.format {
        Diagram::Tree => graph.write_tree(&mut console.out)?,
        Diagram::Mermaid => diagram::write_mermaid(&graph, &mut console.out)?,
        Diagram::Dot => diagram::write_dot(&graph, &mut console.out)?,
        Diagram::Json => console.json(&graph)?,
    }
    Ok(Status::Fine)
}

pub fn ripple(console: &mut Console, paths: &[PathBuf], format: Plain) -> Result<Status> {
    let survey = Survey::of_working_tree(&console.project_of(paths)?)?;
    let concrete =
        |typed: &PathBuf| survey.catalog.concrete_index(survey.typed_path(&console.cwd, typed).ok()?.as_str());
    let others: Vec<PathBuf> = paths.iter().filter(|typed| concrete(typed).is_none()).cloned().collect();
    let concretes: Vec<usize> = paths.iter().filter_map(concrete).collect();
    let specs = survey.specs_named(&console.cwd, &others)?.unwrap_or_default();
    let reach = Reach::of(&survey, &survey.catalog.ripple(&specs, &concretes));
    match format {
        Plain::Text => reach.write_text(&mut console.out)?,
        Plain::Json => console.json(&reach)?,
    }
    Ok(Status::Fine)
}

/// Fails if a listed spec has a fault, since its place may then be wrong.
pub fn order(console: &mut Console, paths: &[PathBuf], format: Plain) -> Result<Status> {
    let survey = Survey::of_working_tree(&console.project_of(paths)?)?;
    let catalog = &survey.catalog;
    let wanted = survey.specs_named(&console.cwd, paths)?.map(|named| catalog.with_dependencies(named));
    let order = catalog.build_order().into_iter().filter(|&index| wanted.as_ref().is_none_or(|wanted| wanted[index]));
    let specs: Vec<_> = order.map(|index| &catalog.specs[index]).collect();
    let (order, problems): (Vec<&RepoPath>, Vec<_>) =
        (specs.iter().map(|spec| &spec.path).collect(), specs.iter().flat_map(|spec| &spec.problems).collect());
    match format {
        Plain::Text => order.iter().try_for_each(|path| writeln!(console.out, "{path}"))?,
        Plain::Json => console.json(&serde_json::json!({"order": order, "problems": problems}))?,
    }
    problems.iter().for_each(|problem| eprintln!("error: {problem}"));
    Ok(Status::unless(!problems.is_empty()))
}
