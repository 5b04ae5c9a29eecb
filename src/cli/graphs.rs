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
    let reach = Reach::of(&survey, &survey.ripple_from(&console.cwd, paths)?);
    match format {
        Plain::Text => reach.write_text(&mut console.out)?,
        Plain::Json => console.json(&reach)?,
    }
    Ok(Status::Fine)
}

/// Fails if a listed spec has a fault, since its place may then be wrong.
pub fn order(console: &mut Console, paths: &[PathBuf], format: Plain) -> Result<Status> {
    let survey = Survey::of_working_tree(&console.project_of(paths)?)?;
    let specs = survey.catalog.in_build_order(survey.specs_named(&console.cwd, paths)?.as_deref());
    let (order, problems): (Vec<&RepoPath>, Vec<_>) =
        (specs.iter().map(|spec| &spec.path).collect(), specs.iter().flat_map(|spec| &spec.problems).collect());
    match format {
        Plain::Text => order.iter().try_for_each(|path| writeln!(console.out, "{path}"))?,
        Plain::Json => console.json(&serde_json::json!({"order": order, "problems": problems}))?,
    }
    problems.iter().for_each(|problem| eprintln!("error: {problem}"));
    Ok(Status::unless(!problems.is_empty()))
}
