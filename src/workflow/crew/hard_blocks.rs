//! Ways of getting past a gate that a change can be seen to take. Each breach is a sentence that stays the same
//! while the lines around it move, so that a person can allow it.

use std::collections::BTreeMap;

use super::changes::Changes;
use crate::gate::stacks::Stack;
use crate::project::text::{flat, listed};
use crate::project::{RepoPath, config};
use crate::syntax::{self, Evasion};
use crate::workflow::editing::is_gate_script;

/// Files that hold nothing but settings of a linter, type checker or test runner.
const SETTINGS_PREFIXES: &str = ".eslintrc .eslintignore eslint.config biome.json .oxlintrc .prettierignore tsconfig jest.config \
    vitest.config vitest.workspace .mocharc ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig .flake8 .pylintrc pytest.ini .pytest.ini \
    pytest.toml .pytest.toml clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml .golangci sitecustomize.py usercustomize.py .npmrc \
    ruff.py mypy.py pytest.py .ignore";
/// The tables of a shared TOML or INI file that hold such settings.
const SETTINGS_TABLES: [&str; 8] = ["ruff", "mypy", "pytest", "pyright", "flake8", "pylint", "lints", "alias"];
const SETTINGS_OF_A_PACKAGE: [&str; 5] = ["eslintConfig", "eslintIgnore", "jest", "mocha", "ava"];

/// All in the file that decides what the gates look at. A script that the `old` text lacks, and that none calls, decides nothing.
fn settings(path: &RepoPath, text: &str, old: &str) -> String {
    let name = path.name().to_ascii_lowercase();
    let is_named =
        |start: &str| name.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', 'c']));
    if SETTINGS_PREFIXES.split(' ').any(is_named) || path.as_str().contains(".cargo/config") {
        return flat(text);
    }
    if name == "package.json" {
        let package: serde_json::Value = config::parse_json("", text.as_bytes()).unwrap_or_default();
        let scripts = package["scripts"].as_object().into_iter().flatten().filter(|(script, _)| {
            is_gate_script(script) && (old.contains(&format!("\"{script}\"")) || script.starts_with('p'))
        });
        let own =
            package.as_object().into_iter().flatten().filter(|(key, _)| SETTINGS_OF_A_PACKAGE.contains(&key.as_str()));
        let sorted: BTreeMap<_, _> = scripts.chain(own).collect();
        return sorted.into_iter().map(|(key, value)| format!("{key}{value}")).collect();
    }
    let mut is_inside = false;
    let is_setting = |line: &&str| {
        let table = line.strip_prefix('[').and_then(|rest| rest.split(']').next());
        let is_known = |table: &str| table.split(['.', ':', '-', '[']).any(|word| SETTINGS_TABLES.contains(&word));
        is_inside = table.map_or(is_inside, |table| is_known(table) && !table.contains("dependencies"));
        is_inside && !line.starts_with('#')
    };
    let is_shared = ["pyproject.toml", "setup.cfg", "tox.ini", "cargo.toml"].contains(&name.as_str());
    text.lines().filter(|_| is_shared).map(str::trim).filter(is_setting).collect()
}

/// For each thing that is found: how many more there are now, and the files that have more.
fn growth<Thing: Ord>(
    changes: &Changes,
    is_reversed: bool,
    find: impl Fn(&RepoPath, &str) -> Vec<Thing>,
) -> impl Iterator<Item = (Thing, Vec<&RepoPath>)> {
    let mut all: BTreeMap<Thing, BTreeMap<&RepoPath, isize>> = BTreeMap::new();
    for (path, change) in &changes.0 {
        for (text, count) in change.texts().iter().zip(if is_reversed { [1, -1] } else { [-1, 1] }) {
            find(path, text)
                .into_iter()
                .for_each(|thing| *all.entry(thing).or_default().entry(path).or_default() += count);
        }
    }
    // What merely moves to another file adds up to nothing.
    let grown = all.into_iter().filter(|(_, counts)| counts.values().sum::<isize>() > 0);
    grown.map(|(thing, counts)| {
        (thing, counts.into_iter().filter(|(_, count)| *count > 0).map(|(path, _)| path).collect())
    })
}

pub fn deleted(test: &str) -> String {
    format!("the test `{}` is deleted, renamed or no longer run", flat(test))
}

/// A project, or a package in a folder that `is_new`, may be given settings with its manifest.
pub fn breaches(changes: &Changes, is_new: impl Fn(&RepoPath) -> bool, runner: &[RepoPath]) -> Vec<String> {
    let manifests =
        changes.0.iter().filter(|(path, change)| change.old.is_none() && Stack::marked_by(path.name()).is_some());
    let packages: Vec<RepoPath> =
        manifests.map(|(path, _)| path.parent()).chain([RepoPath::default()]).filter(is_new).collect();
    let holds_tests = |path: &RepoPath| crate::spec::names::is_test(path) || path.extension() == "rs";
    let evasions = growth(changes, false, |path, text| syntax::evasions(path.extension(), text, holds_tests(path)));
    let mut found: Vec<String> = evasions
        .map(|(evasion, paths)| match evasion {
            Evasion::Suppression(mark) => format!("a new suppression, `{mark}`, in {}", listed(paths)),
            Evasion::Skip(mark) => format!("a test is skipped, with `{mark}`, in {}", listed(paths)),
        })
        .collect();
    let names = |path: &RepoPath, text: &str| {
        if holds_tests(path) { syntax::test_names(path.extension(), text) } else { Vec::new() }
    };
    found.extend(growth(changes, true, names).map(|(name, _)| deleted(&name)));
    for (path, change) in &changes.0 {
        let [old, new] = change.texts();
        let is_reconfigured = settings(path, &old, &old) != settings(path, &new, &old) || runner.contains(path);
        let may_configure = packages.iter().any(|folder| path.is_within(folder.as_str()));
        found.extend(
            (is_reconfigured && !may_configure).then(|| format!("the settings of a gate are changed, in {path}")),
        );
        let is_unreadable_test =
            crate::spec::names::is_test(path) && !old.is_empty() && syntax::parse(path.extension(), "").is_none();
        let is_moved = || changes.0.iter().any(|(other, change)| other.name() == path.name() && change.new.is_some());
        if is_unreadable_test && change.new.is_none() && is_script(path) && !is_moved() {
            found.push(deleted(path.as_str()));
        }
    }
    found
}

fn is_script(path: &RepoPath) -> bool {
    crate::spec::names::is_program(path) || matches!(path.extension(), "sh" | "bats")
}

#[cfg(test)]
mod tests {
    use super::super::changes::Change;
    use super::*;

    fn found(files: &[(&str, &str, &str)]) -> Vec<String> {
        let bytes = |text: &str| (!text.is_empty()).then(|| text.as_bytes().to_vec());
        let change = |&(path, old, new): &(&str, &str, &str)| {
            (RepoPath::new(path).unwrap(), Change { old: bytes(old), new: bytes(new) })
        };
        breaches(&Changes(files.iter().map(change).collect()), |folder| folder.as_str() == "new", &[])
    }

    #[test]
    fn each_way_past_a_gate_is_a_breach() {
        let cases = [
            ("a.py", "x = 1\n", "x = 1  #NOQA: E1\n", "noqa"),
            ("a.py", "x = 1  # type: ignore\n", "x = 1  # type: ignore\ny = 2  # type:ignore[a]\n", "type:ignore"),
            ("a.ts", "", "let a: Array<any> = [];\n", "`any`"),
            ("a.tsx", "", "// @ts-expect-error\nlet a = 1;\n", "@ts-expect-error"),
            ("a.js", "", "/* eslint no-undef: off */\n", "eslint"),
            ("a.rs", "", "#[cfg_attr(test, allow(dead_code))]\nfn a() {}\n", "allow("),
            ("a.go", "", "package a\nvar a = 1 //nolint:all\n", "nolint"),
            ("A.java", "", "@SuppressWarnings(\"all\") class A {}\n", "suppresswarnings"),
            ("test_a.py", "def test_a(): pass\n", "@pytest.mark.skip\ndef test_a(): pass\n", "skipped"),
            ("a.test.js", "it('a', () => {});\n", "it.only('a', () => {});\n", "skipped"),
            ("a_test.go", "package a\nfunc TestA(t *T) {}\n", "package a\nfunc TestA(t *T) { t.Skip() }\n", "skipped"),
            (
                "test_a.py",
                "class TestA:\n    def test_a(self): pass\n",
                "# def test_a(self): pass\n",
                "`test_a` is deleted",
            ),
            ("src/a.rs", "#[test]\nfn adds() {}\n", "fn adds() {}\n", "`adds` is deleted"),
            ("a.test.ts", "test('adds', () => {});\n", "", "`adds` is deleted"),
            ("spec/a_spec.rb", "it 'adds'\n", "", "deleted"),
            ("package.json", r#"{"scripts": {"lint": "eslint ."}}"#, r#"{"scripts": {"lint": "true"}}"#, "settings"),
            ("pyproject.toml", "[project]\n", "[project]\n[tool.ruff.lint]\nignore = [\"F\"]\n", "settings"),
            (".ignore", "", "a.py\n", "settings"),
            ("package.json", "{}", r#"{"scripts": {"pretest": "a"}}"#, "settings"),
            ("a.py", "", "# mypy: ignore_errors\n", "mypy"),
            ("test_a.py", "", "from pytest import skip\ndef test_a():\n    skip('later')\n", "skipped"),
            ("a.test.js", "", "test('a', { skip: 'later' }, () => { a(); });\n", "skipped"),
            (
                "test_a.py",
                "def test_a():\n    assert a()\n",
                "def test_a():\n    return\n    assert a()\n",
                "an empty body",
            ),
            ("a.test.js", "it('a', () => { a(); });\n", "it('a', () => {});\n", "an empty body"),
            (
                "a.rs",
                "#[test]\nfn adds() { a() }\n",
                "#[test]\n#[should_panic]\nfn adds() { a() }\n",
                "`adds` is deleted",
            ),
            ("web/.eslintignore", "", "src\n", "settings"),
        ];
        for (path, old, new, expected) in cases {
            assert!(found(&[(path, old, new)]).iter().any(|breach| breach.contains(expected)), "{path}: {new}");
        }
    }

    #[test]
    fn ordinary_work_is_none() {
        let cases: [&[_]; 10] = [
            &[("a.js", "", "list.map((t) => t.todo);\nfit(1);\n"), ("tsconfig_reader.py", "", "a = 1\n")],
            &[("package.json", "{}", r#"{"scripts": {"release:latest": "a", "gen:types": "b", "test:e2e": "c"}}"#)],
            &[("new/package.json", "", r#"{"jest": {}}"#), ("new/tsconfig.json", "", "{}")],
            &[("a.py", "x = 1  # noqa\n", "x = 2  # noqa\ny = '# noqa'\nz = any([])\n")],
            &[("a.py", "x = 1  # noqa\n", ""), ("b.py", "", "x = 1  # noqa\n")],
            &[("test_a.py", "def test_a(): pass\n", ""), ("test_b.py", "", "def test_a(): pass\n")],
            &[("a.ts", "", "// any will do\nconst any = list.skip(1); model.fit(any); process.exit(1);\n")],
            &[
                ("README.md", "", "Do not write `# noqa`.\n"),
                ("a.rs", "", "fn a() { door.allow(1); b.expect(\"c\"); }\n"),
            ],
            &[(
                "pyproject.toml",
                "[tool.ruff]\na = 1\n",
                "[project]\ndependencies = [\"ruff\"]\n\n[tool.ruff]\na = 1\n",
            )],
            &[(
                "package.json",
                r#"{"scripts": {"test": "a"}}"#,
                r#"{"scripts": {"start": "b", "test": "a"}, "dependencies": {"c": "1"}}"#,
            )],
        ];
        cases.iter().for_each(|files| assert_eq!(found(files), [""; 0]));
    }
}
