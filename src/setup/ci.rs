//! `init --ci`: a GitHub workflow that runs `check`.

use anyhow::{Context, Result, ensure};

use crate::project::git::Checkout;
use crate::project::{Project, files};

const TEMPLATE: &str = include_str!("ci.yml");

/// `source` is the git repository to install from. Without one, the workflow reads it from a variable.
pub fn write_workflow(project: &Project, source: &str) -> Result<String> {
    let checkout = Checkout::containing(project.root()).context("`--ci` needs a git repository; run `git init`")?;
    let folder = checkout.prefix(project.root());
    // Each project of a monorepo has its own.
    let title =
        if folder.is_root() { "unslop".to_owned() } else { format!("unslop-{}", folder.as_str().replace('/', "-")) };
    let name = format!(".github/workflows/{title}.yml");
    if checkout.top.join(&name).exists() {
        return Ok(format!("CI: {name} (kept)"));
    }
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
        Some((key, value)) if key.ends_with(": ") => format!("{key}{}\n", serde_json::Value::from(*value)),
        _ => format!("{line}\n"),
    };
    files::write(&checkout.top.join(&name), TEMPLATE.lines().map(fill).collect::<String>().as_bytes())?;
    let remark = ". In the repository's settings, set the Actions variable UNSLOP_SOURCE to unslop's git URL";
    Ok(format!("CI: {name}{}", if source.is_none() { remark } else { "" }))
}
