//! Which files of its copy a role may change, when its ticket does not name them one by one.

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::project::RepoPath;
use crate::spec::names;

/// What decides which tests run, and how.
const RUNNER_FILES: &str = "conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py setup.cfg setup.py pyproject.toml \
    sitecustomize.py usercustomize.py package.json .npmrc cargo.toml build.rs go.mod go.work makefile gnumakefile justfile rakefile .rspec \
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts gradlew mvnw phpunit.xml phpunit.xml.dist";
const RUNNER_PREFIXES: &str = "jest.config jest.setup vitest.config vitest.setup vitest.workspace vite.config babel.config .babelrc .mocharc \
    karma.conf ava.config playwright.config setuptests. tsconfig";
const RUNNER_FOLDERS: [&str; 4] = [".cargo", "__mocks__", "__snapshots__", "fixtures"];
/// git and other tools run these outside any confinement.
const RUN_ON_THE_HOST: &str = ".husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml .gitattributes .gitmodules .envrc .mcp.json .sluice";
/// Where SDD and ship keep their plans and marks.
pub const PLAN_FOLDERS: [&str; 2] = [".specs", ".ship"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Tests,
    Code,
    /// What it does to tests and to the checks' settings is judged afterwards.
    Both,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Editing {
    pub side: Side,
    /// Globs for tests whose names do not say that they are.
    pub test_globs: Vec<String>,
    /// Further files and folders that count as tests.
    pub tests: Vec<RepoPath>,
    /// Further files and folders that run the tests.
    pub runner: Vec<RepoPath>,
    /// What a person has opened to the tests' side.
    pub opened: Vec<RepoPath>,
}

impl Editing {
    pub fn is_test(&self, path: &RepoPath) -> bool {
        // Some disks ignore letter case.
        let lowered = RepoPath::new(&path.as_str().to_ascii_lowercase()).unwrap_or_default();
        [path, &lowered].into_iter().any(|path| names::is_test(path) || super::custom::selects(&self.test_globs, path))
            || self.tests.iter().any(|known| path.is_within(known.as_str()))
    }

    /// Why the file is closed, in words that follow its name.
    pub fn objection(&self, path: &RepoPath) -> Option<&'static str> {
        let lowered = path.as_str().to_ascii_lowercase();
        let name = lowered.rsplit('/').next().unwrap_or_default();
        let is_runners = RUNNER_FILES.split(' ').any(|known| known == name)
            || RUNNER_PREFIXES.split(' ').any(|start| name.starts_with(start))
            || name.ends_with(".pth")
            || self.runner.iter().any(|known| path.is_within(known.as_str()));
        let is_support = lowered.split('/').any(|folder| RUNNER_FOLDERS.contains(&folder));
        match self.side {
            _ if !matches!(Kind::of(path), Kind::Source | Kind::Tests) => Some("is neither code nor a test"),
            _ if lowered.split('/').any(|part| RUN_ON_THE_HOST.split(' ').any(|known| known == part)) => {
                Some("configures a tool that runs unconfined")
            }
            _ if PLAN_FOLDERS.iter().any(|folder| lowered.split('/').next() == Some(folder)) => {
                Some("belongs to the plan")
            }
            Side::Both => None,
            Side::Tests if (is_runners && self.opened.contains(path)) || name == "conftest.py" => None,
            _ if is_runners => Some("decides how the tests run, and is frozen"),
            // Rust's tests may lie inside its source, which is checked afterwards.
            Side::Tests => {
                (!(self.is_test(path) || path.extension() == "rs" || (is_support && !lowered.contains(".cargo"))))
                    .then_some("is not a test")
            }
            Side::Code => (self.is_test(path) || is_support).then_some("belongs to the tests, which are frozen"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_has_its_own_files_and_neither_the_runners() {
        let path = |text: &str| RepoPath::new(text).unwrap();
        let is_open = |side, file: &&str| {
            let editing = Editing {
                side,
                test_globs: vec!["checks/*.py".into()],
                tests: Vec::new(),
                runner: vec![path("go.sh")],
                opened: Vec::new(),
            };
            editing.objection(&path(file)).is_none()
        };
        let tests = [
            "tests/data.json",
            "Tests/a.py",
            "a_test.go",
            "src/a.test.ts",
            "checks/a.py",
            "conftest.py",
            "src/__mocks__/a.js",
        ];
        let code = ["src/a.py", "README.md", "contest.py"];
        let neither = [
            "pytest.ini",
            "web/package.json",
            "go.sh",
            "vitest.config.ts",
            ".git/hooks/x",
            ".husky/pre-commit",
            ".claude/settings.json",
            ".unslop/config.json",
            ".sluice/config.yaml",
            "a.py.spec.md",
        ];
        assert!(tests.iter().all(|file| is_open(Side::Tests, file) && !is_open(Side::Code, file)));
        assert!(code.iter().all(|file| !is_open(Side::Tests, file) && is_open(Side::Code, file)));
        assert_eq!(neither.iter().find(|file| is_open(Side::Tests, file) || is_open(Side::Code, file)), None);
    }
}
