//! `init --ci`: a GitHub workflow that runs `check`.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::plan::Plan;
use crate::project::git::Checkout;
use crate::project::{Project, files, text};

const WORKFLOWS: &str = ".github/workflows";
const TEMPLATE: &str = include_str!("ci.yml");

/// `source` is the git repository to install from. Without one, the workflow reads it from a variable.
pub fn add_workflow(plan: &mut Plan, project: &Project, source: &str) -> Result<String> {
    let checkout = Checkout::containing(project.root()).context("`--ci` needs a git repository; run `git init`")?;
    let folder = checkout.prefix(project.root());
    // Each project of a monorepo has its own.
    let stem =
        if folder.is_root() { "unslop".to_owned() } else { format!("unslop-{}", folder.as_str().replace('/', "-")) };
    let workflows = checkout.top.join(WORKFLOWS);
    let is_ours = |name: &String| {
        let read = || serde_yaml::from_slice(&text::normalise(&files::read(&workflows.join(name)).ok()?)).ok();
        (folder.is_root() && name == "unslop.yml")
            || (!folder.is_root()
                && name.starts_with(&stem)
                && read().is_some_and(|flow| enters(&flow, folder.as_str())))
    };
    if let Some(name) = files::names_in(&workflows).into_iter().find(is_ours) {
        return Ok(format!("CI: {WORKFLOWS}/{name} (kept)"));
    }
    // `a/b` and `a-b` have one stem.
    let mut titles = std::iter::once(stem.clone()).chain((2..u16::MAX).map(|number| format!("{stem}-{number}")));
    let title = titles.find(|title| !workflows.join(format!("{title}.yml")).exists()).context("no name is free")?;
    let name = format!("{WORKFLOWS}/{title}.yml");
    ensure!(
        ![source, folder.as_str()].iter().any(|text| text.contains("${{")),
        "GitHub would evaluate the `${{{{` in that name"
    );
    let source = [source, env!("CARGO_PKG_REPOSITORY")].into_iter().find(|source| !source.is_empty());
    let values = [
        ("TITLE", title.as_str()),
        ("FOLDER", if folder.is_root() { "." } else { folder.as_str() }),
        ("ORIGIN", source.unwrap_or("${{ vars.UNSLOP_SOURCE }}")),
        ("VERSION", env!("CARGO_PKG_VERSION")),
    ];
    let fill = |line: &str| match values.iter().find_map(|(mark, value)| Some((line.strip_suffix(mark)?, value))) {
        Some((key, value)) if key.ends_with(": ") => format!("{key}{}\n", Value::from(*value)),
        _ => format!("{line}\n"),
    };
    plan.write(&checkout.top.join(&name), TEMPLATE.lines().map(fill).collect::<String>());
    let remark = ". In the repository's settings, set the Actions variable UNSLOP_SOURCE to unslop's git URL";
    Ok(format!("CI: {name}{}", if source.is_none() { remark } else { "" }))
}

/// Whether a workflow, or this part of one, does something in that folder.
fn enters(part: &Value, folder: &str) -> bool {
    let is_folder = |written: &str| written.trim_start_matches("./").trim_end_matches('/') == folder;
    match part {
        Value::Object(entries) => {
            part["working-directory"].as_str().is_some_and(is_folder)
                || entries.values().any(|part| enters(part, folder))
        }
        Value::Array(items) => items.iter().any(|part| enters(part, folder)),
        Value::String(command) => {
            let words = shlex::split(command).unwrap_or_default();
            words.windows(2).any(|pair| ["-C", "cd"].contains(&pair[0].as_str()) && is_folder(&pair[1]))
        }
        _ => false,
    }
}
