//! Real projects under confinement. In each, a wrong Builder must fail although the user's
//! checkout holds code that would pass, which shows that the tests ran against the workspace.

use serde_json::json;

use crate::support::play::{except, python, text};
use crate::support::{Repo, TOOLS, assert_has, real_program};

struct Stack<'a> {
    target: &'a str,
    tests_path: &'a str,
    tests: &'a str,
    right: &'a str,
    /// What the Archaeologist must be told, to give Mason a working import.
    fact: &'a str,
}

fn builds(repo: &Repo, Stack { target, tests_path, tests, right, fact }: Stack<'_>) {
    repo.write(format!("{target}.spec.md"), "## Behaviour\n`double` doubles.\n");
    repo.guard(&["init"]).ok();
    repo.commit();
    let agents = |source| except(except(python, "tests", tests), "source", source);
    let first = repo.play_until("builder", repo.run(&["start", "generate"]), agents(right));
    assert_has(first.shown_to("archaeologist"), fact);
    assert_eq!(first.roles(), ["archaeologist", "mason"], "{}", first.shown_to("mason"));
    let ticket = &first.last["tickets"][0];
    repo.hand_in(ticket, &agents(right));
    repo.guard(&["gate", text(ticket, "id")]).ok();
    assert_has(text(&repo.run(&["next"]), "summary"), "1 test passed");
    assert_eq!((repo.state(target), repo.state(tests_path)), ("fresh".into(), "fresh".into()));

    repo.append(&format!("{target}.spec.md"), "Still.\n");
    let wrong = right.replace("* 2", "* 3");
    assert_has(repo.generate(agents(&wrong)).failed(), "These tests fail:");
    assert_has(repo.read(target), "* 2");
    assert_has(repo.generate(agents(&right.replace("n * 2", "2 * n"))).done(), "updated surgically");
}

/// A virtual environment in the project that borrows the tools' packages, so that nothing is downloaded.
fn with_environment(repo: &Repo, layout: &str) {
    let tools = TOOLS.join("venv");
    repo.write(".gitignore", ".venv/\n*.egg-info/\nbuild/\n");
    repo.write("pyproject.toml", format!("[project]\nname = \"sums\"\nversion = \"0\"\n{layout}"));
    let link = format!("cp -r {}/lib/python*/site-packages/[!mr]* .venv/lib/python*/site-packages/", tools.display());
    repo.shell(&format!("{}/bin/python -m venv --without-pip .venv && {link}", tools.display())).ok();
}

const PYTHON_TESTS: &str = "from sums.double import double\n\n\ndef test_double():\n    assert double(3) == 6\n";

#[test]
fn python_with_an_editable_install() {
    // The first layout is installed as a path entry, and the second as an import hook.
    for (folder, layout) in
        [("src/sums", ""), ("lib", "[tool.setuptools]\npackages = [\"sums\"]\npackage-dir = {sums = \"lib\"}\n")]
    {
        let repo = Repo::bare();
        with_environment(&repo, layout);
        repo.write(format!("{folder}/__init__.py"), "");
        repo.shell(".venv/bin/python -m pip install --quiet --no-index --no-build-isolation --editable .").ok();
        let fact = if layout.is_empty() { "`sums.double`" } else { "Python module" };
        let (target, right) = (&format!("{folder}/double.py"), "def double(n):\n    return n * 2\n");
        builds(&repo, Stack { target, tests_path: "tests/test_double.py", tests: PYTHON_TESTS, right, fact });
    }
}

#[test]
fn an_installed_copy_of_the_old_code_is_out_of_reach() {
    let repo = Repo::bare();
    with_environment(&repo, "");
    repo.write("src/sums/__init__.py", "");
    repo.managed("src/sums/double.py", "Doubles.", "def double(n):\n    return n * 2  # OLDWORD\n");
    repo.shell(".venv/bin/python -m pip install --quiet --no-index --no-build-isolation . && unslop-guard init").ok();
    repo.commit();
    let agents = except(except(python, "tests", PYTHON_TESTS), "source", "double = abs\n");
    let ticket = &repo
        .play_until("builder", repo.run(&["start", "sync", "src", "--refactor", "--regenerate-tests"]), &agents)
        .last["tickets"][0];
    let done = repo.guard(&[
        "exec",
        text(ticket, "id"),
        "--",
        "cat .venv/lib/*/site-packages/sums/double.py; .venv/bin/python -m pytest --version",
    ]);
    assert!(!done.out.contains("OLDWORD") && done.code == 0, "{}{}", done.out, done.err);
    repo.play(&["status"], agents).failed();
}

pub fn with_vitest() -> Repo {
    let repo = Repo::bare();
    ["node", "npm"].iter().for_each(|name| repo.install(name, &real_program(name)));
    repo.write(".gitignore", "node_modules/\n");
    repo.write(
        "package.json",
        json!({"type": "module", "scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}).to_string(),
    );
    repo.shell(&format!(
        "mkdir node_modules && cd {}/node_modules && cp -a .bin [a-z]* @[b-z]* \"$OLDPWD/node_modules\"",
        TOOLS.display()
    ))
    .ok();
    repo
}

#[test]
fn typescript_with_node_modules() {
    let repo = with_vitest();
    let tests = "import { expect, test } from 'vitest';\nimport { double } from './double';\n\ntest('doubles', () => expect(double(3)).toBe(6));\n";
    let right = "export function double(n: number): number {\n  return n * 2;\n}\n";
    builds(
        &repo,
        Stack { target: "src/double.ts", tests_path: "src/double.test.ts", tests, right, fact: "tested with vitest" },
    );
}

pub fn with_cargo() -> Repo {
    let mut repo = Repo::bare();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    repo.variables.push(("PATH".into(), format!("{}/bin:{toolchain}:/usr/bin:/bin", repo.home.display())));
    repo.write(".gitignore", "target/\nCargo.lock\n");
    repo
}

#[test]
fn rust_inside_a_cargo_workspace() {
    let mut repo = with_cargo();
    repo.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"sums\"]\nresolver = \"2\"\n[workspace.package]\nedition = \"2021\"\n",
    );
    repo.root = repo.root.join("sums");
    repo.write("Cargo.toml", "[package]\nname = \"my-sums\"\nversion = \"0.1.0\"\nedition.workspace = true\n[lib]\ndoctest = false\ntest = false\n");
    repo.write("src/lib.rs", "pub mod double;\n");
    let tests = "#[test]\nfn doubles() {\n    assert_eq!(my_sums::double::double(3), 6);\n}\n";
    let right = "pub fn double(n: i32) -> i32 {\n    n * 2\n}\n";
    builds(
        &repo,
        Stack { target: "src/double.rs", tests_path: "tests/double.rs", tests, right, fact: "`my_sums::double`" },
    );
}

#[test]
fn go_with_a_module() {
    let repo = Repo::bare();
    repo.install("go", &real_program("go"));
    repo.write("go.mod", "module example.invalid/sums\n\ngo 1.19\n");
    let tests = "package sums\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) {\n\tif Double(3) != 6 {\n\t\tt.Fail()\n\t}\n}\n";
    let right = "package sums\n\nfunc Double(n int) int {\n\treturn n * 2\n}\n";
    builds(&repo, Stack { target: "double.go", tests_path: "double_test.go", tests, right, fact: "Go package `sums`" });
}
