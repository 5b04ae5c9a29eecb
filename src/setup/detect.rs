//! Working out a project's test command from its files.

use std::path::Path;

use crate::project::{files, text};

/// Files that make a folder the root of a package.
pub const MANIFESTS: [&str; 6] = [".git", "package.json", "Cargo.toml", "go.mod", "pyproject.toml", "setup.py"];

/// `names` are the project's files, for a project that has no manifest yet.
pub fn test_command<'a>(root: &Path, mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let read = |name: &str| text::decode(name, &files::read(&root.join(name)).ok()?).ok();
    let has = |name: &str| root.join(name).exists();
    let pytest = || {
        let environment = [".venv", "venv"].into_iter().find(|folder| has(&format!("{folder}/bin/python")));
        environment.map_or("python3 -m pytest -q".to_owned(), |folder| format!("{folder}/bin/python -m pytest -q"))
    };
    let names_pytest = has("pytest.ini")
        || has("conftest.py")
        || ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().filter_map(read).any(|text| text.contains("pytest"));
    let package = read("package.json").and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    let has_script = package.is_some_and(|package| {
        package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"))
    });
    let is_test_target = |line: &str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !line.starts_with(['\t', '#'])
                && !rest.starts_with('=')
                && targets.split(' ').any(|target| target == "test")
        })
    };
    let has_target = ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .filter_map(read)
        .any(|text| text.lines().any(is_test_target));

    Some(match () {
        () if names_pytest => pytest(),
        () if has_script && has("pnpm-lock.yaml") => "pnpm test".to_owned(),
        () if has_script && has("yarn.lock") => "yarn test".to_owned(),
        () if has_script => "npm test".to_owned(),
        () if has("Cargo.toml") => "cargo test".to_owned(),
        () if has("go.mod") => "go test ./...".to_owned(),
        () if has_target => "make test".to_owned(),
        () if has("pyproject.toml") || has("setup.py") || has("requirements.txt") => pytest(),
        () => return names.any(|name| name.ends_with(".py") || name.ends_with(".py.spec.md")).then(pytest),
    })
}

/// The command in an old `.unslop/config.md`: the first backticked text from the line that mentions it.
pub fn in_old_config(markdown: &str) -> Option<String> {
    let from_mention =
        markdown.lines().skip_while(|line| !line.to_lowercase().replace(['_', '-'], " ").contains("test command"));
    from_mention
        .take(4)
        .find_map(|line| line.split('`').nth(1).filter(|command| !command.trim().is_empty()))
        .map(str::to_owned)
}
