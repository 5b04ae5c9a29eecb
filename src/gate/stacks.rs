//! Finding the lint, type and test commands of each stack in a project.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::project::config::Config;
use crate::project::text::one_line;
use crate::project::{RepoPath, files, home, walk};
use crate::spec::names;

/// Manifests in these belong to other people's code, or to samples.
const FOREIGN_FOLDERS: [&str; 6] = ["vendor", "third_party", "fixtures", "examples", "templates", "docs"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    Lint,
    Types,
    Tests,
    /// A command that a task asks for.
    Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stack {
    Node,
    Python,
    Rust,
    Go,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub stack: Stack,
    pub folder: RepoPath,
    pub purpose: Purpose,
    /// Or why there is none.
    pub command: Result<String, String>,
}

impl Check {
    pub fn has_place_of(&self, other: &Self) -> bool {
        (self.stack, &self.folder, self.purpose) == (other.stack, &other.folder, other.purpose)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = match self.purpose {
            Purpose::Lint => "lint",
            Purpose::Types => "types",
            Purpose::Tests => "tests",
            Purpose::Task => "check",
        };
        let place = if self.folder.is_root() { String::new() } else { format!(" in {}", self.folder) };
        match &self.command {
            Ok(command) => write!(formatter, "{purpose}{place} (`{}`)", one_line(command)),
            Err(why) => write!(formatter, "{purpose}{place} ({why})"),
        }
    }
}

impl Stack {
    pub fn marked_by(name: &str) -> Option<Self> {
        match name {
            "package.json" => Some(Self::Node),
            "pyproject.toml" | "requirements.txt" | "setup.py" => Some(Self::Python),
            "Cargo.toml" => Some(Self::Rust),
            "go.mod" => Some(Self::Go),
            _ => None,
        }
    }

    fn run_by(command: &str) -> Self {
        let stack = |word: &str| match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "npm" | "npx" | "pnpm" | "yarn" | "bun" | "node" | "eslint" | "tsc" => Some(Self::Node),
            "python" | "pytest" | "ruff" | "mypy" | "pyright" | "flake" | "tox" | "uv" | "poetry" => Some(Self::Python),
            "cargo" => Some(Self::Rust),
            "go" | "golangci-lint" => Some(Self::Go),
            _ => None,
        };
        let mut stacks = command.split([' ', '/']).filter_map(stack);
        stacks.next().filter(|first| stacks.all(|other| other == *first)).unwrap_or(Self::Other)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "ts-node",
            Self::Python => "python",
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Other => "other",
        }
    }
}

/// The files under a folder, with some changed. `None` leaves a file out.
struct Tree<'a> {
    root: &'a Path,
    changed: &'a BTreeMap<RepoPath, Option<Vec<u8>>>,
}

impl Tree<'_> {
    fn read(&self, path: &RepoPath) -> Option<String> {
        let bytes = self.changed.get(path).map_or_else(|| files::read(&self.root.join(path)).ok(), Clone::clone)?;
        crate::project::text::decode("", &bytes).ok()
    }

    fn nearest(&self, folder: &RepoPath, names: &[&str]) -> Option<RepoPath> {
        let mut folders = std::iter::successors(Some(folder.clone()), |at| (!at.is_root()).then(|| at.parent()));
        folders.find_map(|at| names.iter().map(|name| at.child(name)).find(|path| self.root.join(path).exists()))
    }

    fn node(&self, folder: &RepoPath) -> Vec<(Purpose, Result<String, String>)> {
        let text = self.read(&folder.child("package.json")).unwrap_or_default();
        let package: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let lock = self.nearest(folder, &["pnpm-lock.yaml", "yarn.lock", "bun.lock", "package-lock.json"]);
        let manager = ["pnpm", "yarn", "bun"]
            .into_iter()
            .find(|manager| lock.as_ref().is_some_and(|lock| lock.name().starts_with(manager)))
            .unwrap_or("npm");
        let script = |names: &[&str]| {
            let is_real = |name: &&&str| {
                package["scripts"][**name].as_str().is_some_and(|script| !script.contains("no test specified"))
            };
            let name = names.iter().find(is_real).ok_or(format!("package.json has no `{}` script", names[0]))?;
            installed(manager, format!("{manager} run {name}"))
        };
        vec![
            (Purpose::Lint, script(&["lint"])),
            (Purpose::Types, script(&["typecheck", "type-check", "check-types"])),
            (Purpose::Tests, script(&["test"])),
        ]
    }

    fn python(&self, folder: &RepoPath) -> Vec<(Purpose, Result<String, String>)> {
        let tool = |name: &str, arguments: &str| {
            let places = [".venv", "venv"].map(|environment| format!("{environment}/bin/{name}"));
            match self.nearest(folder, &places.each_ref().map(String::as_str)) {
                Some(own) => Ok(format!("{} {arguments}", own.relative_to(folder))),
                None => installed(name, format!("{name} {arguments}")),
            }
        };
        // As a module, pytest can import from the folder that it starts in.
        let tests = tool("python", "-m pytest -q").ok().filter(|command| command.contains("venv/"));
        vec![
            (Purpose::Lint, tool("ruff", "check --output-format concise .")),
            (Purpose::Types, tool("mypy", ".")),
            (Purpose::Tests, tests.map_or_else(|| installed("python3", "python3 -m pytest -q".to_owned()), Ok)),
        ]
    }

    /// The compilers of Rust and Go check types as they lint.
    fn commands(&self, stack: Stack, folder: &RepoPath) -> Vec<(Purpose, Result<String, String>)> {
        let both = |program: &str, lint: &str, tests: &str| {
            vec![(Purpose::Lint, installed(program, lint.into())), (Purpose::Tests, installed(program, tests.into()))]
        };
        match stack {
            Stack::Node => self.node(folder),
            Stack::Python => self.python(folder),
            Stack::Rust => both(
                "cargo",
                "cargo fmt --all --check && cargo clippy --workspace --all-targets --message-format short -- -D warnings",
                "cargo test --workspace",
            ),
            Stack::Go => both("go", "go vet ./...", "go test ./..."),
            Stack::Other => Vec::new(),
        }
    }

    /// Whether a command of a folder further up also checks this one.
    fn is_covered(&self, check: &Check, above: &Check) -> bool {
        let has = |name: &str, word: &str| self.read(&above.folder.child(name)).is_some_and(|text| text.contains(word));
        (check.stack, check.purpose) == (above.stack, above.purpose)
            && check.folder != above.folder
            && check.folder.is_within(above.folder.as_str())
            && match check.stack {
                Stack::Node => {
                    above.command.is_ok() && (has("package.json", "\"workspaces\"") || has("pnpm-workspace.yaml", ""))
                }
                Stack::Rust => has("Cargo.toml", "[workspace"),
                Stack::Python => true,
                Stack::Go | Stack::Other => false,
            }
    }
}

fn installed(program: &str, command: String) -> Result<String, String> {
    home::program(program).map(|_| command).ok_or(format!("{program} is not installed"))
}

/// Whether these are the checks of a project with no stack, and no command of its own.
pub fn are_none(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.stack == Stack::Other && check.command.is_err())
}

/// Every gate that is not turned off, for the files under `root` as `changed` leaves them.
pub fn detect(root: &Path, changed: &BTreeMap<RepoPath, Option<Vec<u8>>>, config: &Config) -> Result<Vec<Check>> {
    let tree = Tree { root, changed };
    let mut paths = walk::list(root, &walk::exclusions(root, &config.exclude_patterns)?).files;
    paths.retain(|path| !changed.contains_key(path));
    paths.extend(changed.iter().filter(|(_, text)| text.is_some()).map(|(path, _)| path.clone()));
    paths.retain(|path| {
        !names::is_test(path)
            && !path.parent().as_str().split('/').any(|name| name.starts_with('.') || FOREIGN_FOLDERS.contains(&name))
    });
    let mut stacks: Vec<_> =
        paths.iter().filter_map(|path| Some((path.parent(), Stack::marked_by(path.name())?))).collect();
    let has_loose_python = stacks.is_empty() && paths.iter().any(|path| path.extension() == "py");
    stacks.extend(has_loose_python.then(|| (RepoPath::default(), Stack::Python)));
    stacks.sort();
    stacks.dedup();

    let mut checks: Vec<Check> = Vec::new();
    for (folder, stack) in stacks {
        for (purpose, command) in tree.commands(stack, &folder) {
            let check = Check { stack, folder: folder.clone(), purpose, command };
            if !checks.iter().any(|above| tree.is_covered(&check, above)) {
                checks.push(check);
            }
        }
    }
    let is_unknown = checks.is_empty();
    let settings = [
        (Purpose::Lint, config.gates.lint, config.lint_command.as_deref(), "lint_command"),
        (Purpose::Types, config.gates.types, config.types_command.as_deref(), "types_command"),
        (Purpose::Tests, config.gates.tests, config.test_command(), "test_command"),
    ];
    for (purpose, is_on, configured, key) in settings {
        let at_root = |stack, command| Check { stack, folder: RepoPath::default(), purpose, command };
        if let Some(command) = configured.filter(|command| !command.trim().is_empty()) {
            // A command such as `make test` is taken to speak for every stack at the root.
            let stack = Stack::run_by(command);
            checks.retain(|check| {
                !(check.purpose == purpose && check.folder.is_root() && [check.stack, Stack::Other].contains(&stack))
            });
            checks.push(at_root(stack, Ok(command.to_owned())));
        } else if is_unknown {
            checks.push(at_root(Stack::Other, Err(format!("no stack was recognised, and `{key}` is not set"))));
        }
        checks.retain(|check| is_on || check.purpose != purpose);
    }
    checks.sort_by_key(|check| (check.purpose, check.folder.clone(), check.stack));
    Ok(checks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(files: &[(&str, &str)], config: &Config) -> Vec<String> {
        let changed = files.iter().map(|(path, text)| (RepoPath::new(path).unwrap(), Some(text.as_bytes().to_vec())));
        let checks = detect(tempfile::tempdir().unwrap().path(), &changed.collect(), config).unwrap();
        let tests = checks.iter().filter(|check| check.purpose == Purpose::Tests);
        tests.map(|check| format!("{} {}", check.stack.name(), check.folder.as_str()).trim().to_owned()).collect()
    }

    #[test]
    fn each_stack_has_its_gates_once() {
        let files = [
            ("setup.py", ""),
            ("requirements.txt", ""),
            ("lib/pyproject.toml", ""),
            ("package.json", "{}"),
            ("core/Cargo.toml", "[workspace]"),
            ("core/a/Cargo.toml", ""),
            ("api/go.mod", ""),
            ("tests/sample/go.mod", ""),
        ];
        assert_eq!(places(&files, &Config::default()), ["ts-node", "python", "go api", "rust core"]);
        let with = |command: &str| Config { test_command: Some(command.to_owned()), ..Config::default() };
        assert_eq!(places(&files, &with("uv run pytest")), ["ts-node", "python", "go api", "rust core"]);
        assert_eq!(places(&files, &with("make test")), ["other", "go api", "rust core"]);
    }
}
