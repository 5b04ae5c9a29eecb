//! How a test imports a target, in each language.

use super::read_text;
use crate::project::{Project, RepoPath, files, text};

/// The nearest manifest above the target: its folder and its text.
fn manifest(project: &Project, target: &RepoPath, name: &str) -> Option<(RepoPath, String)> {
    let mut folders =
        std::iter::successors(Some(target.parent()), |folder| (!folder.is_root()).then(|| folder.parent()));
    folders.find_map(|folder| read_text(project, folder.child(name)).map(|text| (folder, text)))
}

/// One line on the target and how a test reaches it, from manifests and names alone.
pub fn target_line(project: &Project, target: &RepoPath) -> String {
    let import = match target.extension() {
        "py" => Some(format!("the Python module `{}`", python_module(project, target))),
        "rs" => rust_path(project, target),
        "go" => Some(go_package(project, target)),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" => node_setup(project, target),
        _ => None,
    };
    format!("- `{target}`{}", import.map(|import| format!(": {}", text::one_line(&import))).unwrap_or_default())
}

pub fn python_module(project: &Project, target: &RepoPath) -> String {
    // A `src` folder is an import root only in a project that is installed or configured so.
    let is_packaged =
        ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| manifest(project, target, name).is_some());
    let path = format!("/{}", target.as_str());
    let below = path
        .rsplit_once("/src/")
        .filter(|_| is_packaged && !project.path("src/__init__.py").exists())
        .map_or(&path[1..], |(_, below)| below);
    below.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

fn rust_path(project: &Project, target: &RepoPath) -> Option<String> {
    let (folder, toml) = manifest(project, target, "Cargo.toml")?;
    let name_in = |table: &str| {
        let entries =
            toml.lines().skip_while(|line| line.trim() != table).skip(1).take_while(|line| !line.starts_with('['));
        entries
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim() == "name")?
            .1
            .split(['"', '\''])
            .nth(1)
    };
    let package = name_in("[lib]").or_else(|| name_in("[package]"))?.replace('-', "_");
    let module =
        target.as_str().strip_prefix(folder.child("src/").as_str())?.trim_end_matches(".rs").trim_end_matches("/mod");
    Some(match module {
        "lib" => format!("the root of the crate `{package}`"),
        "main" => format!("the binary of the package `{package}`"),
        _ => format!("the module `{package}::{}`", module.replace('/', "::")),
    })
}

fn go_package(project: &Project, target: &RepoPath) -> String {
    let folder = target.parent();
    let siblings = files::names_in(&project.path(&folder))
        .into_iter()
        .filter(|name| name.ends_with(".go") && !name.ends_with("_test.go"));
    let clause = |name: String| {
        Some(
            read_text(project, folder.child(&name))?
                .lines()
                .find_map(|line| line.strip_prefix("package "))?
                .split_whitespace()
                .next()?
                .to_owned(),
        )
    };
    let module = || {
        Some(
            manifest(project, target, "go.mod")?
                .1
                .lines()
                .find_map(|line| line.strip_prefix("module "))?
                .rsplit('/')
                .next()?
                .trim()
                .to_owned(),
        )
    };
    let name = siblings
        .filter_map(clause)
        .next()
        .or_else(|| folder.is_root().then(module).flatten())
        .unwrap_or_else(|| folder.name().to_owned());
    format!("in the Go package `{}`", name.replace(['-', '.'], ""))
}

fn node_setup(project: &Project, target: &RepoPath) -> Option<String> {
    let package: serde_json::Value = serde_json::from_str(&manifest(project, target, "package.json")?.1).ok()?;
    let uses = |name: &&str| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
    let runner = ["vitest", "jest", "mocha", "ava"].into_iter().find(uses).unwrap_or("node:test");
    let is_module = package["type"] == "module" || matches!(target.extension(), "mjs" | "mts" | "ts" | "tsx");
    Some(format!(
        "{}, tested with {runner}",
        if is_module && target.extension() != "cjs" {
            "an ES module, imported by a relative path"
        } else {
            "a CommonJS module"
        }
    ))
}
