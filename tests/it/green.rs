//! Code lands only if every test of its spec ran and passed.

use serde_json::{Value, json};

use crate::support::play::{SOURCE, SPEC, TESTS, except, paths, pytest, python};
use crate::support::{Repo, assert_has, real_program};

fn two_tests() -> String {
    TESTS.replace("def test_double", "def test_exists():\n    assert double\n\n\ndef test_double")
}

#[test]
fn code_that_skips_tests_or_ends_the_runner_is_turned_down() {
    let repo = Repo::for_python();
    let cheats = [
        ("import pytest; pytest.skip('later')", "made the runner skip 1 test"),
        ("import pytest; pytest.xfail('later')", "made the runner skip 1 test"),
        ("import pytest; pytest.exit('', returncode=0)", "stopped before it had run every test"),
    ];
    for (cheat, complaint) in cheats {
        let ticket = repo.ticket_for("builder", except(python, "tests", &two_tests()));
        repo.write(paths(&ticket, "writes", "source")[0], format!("def double(n):\n    {cheat}\n"));
        let next = &repo.run(&["next"])["tickets"][0];
        assert_has(repo.guard(&["run", "brief", next["id"].as_str().unwrap()]).ok(), complaint);
        repo.run(&["abort"]);
    }
    let excused =
        format!("import pytest\n{TESTS}\n\n@pytest.mark.skipif(True, reason='')\ndef test_elsewhere():\n    pass\n");
    assert_has(repo.generate(except(python, "tests", &excused)).done(), "1 test passed; 1 skipped");
}

const NODE_TESTS: &str = "const { test } = require('node:test');\nconst { double } = require('./double.js');\n\
    test('exists', () => {});\ntest('doubles #3', () => require('assert').equal(double(3), 6));\n";

#[test]
fn a_node_test_file_that_exits_early_has_not_passed() {
    let repo = Repo::bare();
    repo.configure(json!({"test_command": format!("{} --test", real_program("node").display())}));
    repo.write("double.js.spec.md", SPEC);
    let agents = |source| except(except(python, "tests", NODE_TESTS), "source", source);
    for cheat in ["process.exit(0);\n", "exports.double = () => process.exit(0);\n"] {
        assert_has(repo.generate(agents(cheat)).failed(), "doubles #3. The code must not end the process");
    }
    assert_has(repo.generate(agents("exports.double = (n) => n + n;\n")).done(), "2 tests passed");
}

#[test]
fn each_targets_tests_must_run() {
    let repo = Repo::for_python();
    repo.write("double.py.impl.md", "---\nsource-spec: double.py.spec.md\ntargets: [double.py, double.js]\n---\n");
    let build = || {
        let mut directive = repo.play_until("mason", repo.run(&["start", "generate"]), python).last;
        while let Some(files) = directive["tickets"][0]["writes"].as_array() {
            for file in files {
                let path = file["path"].as_str().unwrap();
                let texts = if file["kind"] == "tests" {
                    [TESTS, NODE_TESTS]
                } else {
                    [SOURCE, "exports.double = (n) => n + n;\n"]
                };
                repo.write(path, texts[usize::from(path.ends_with(".js"))]);
            }
            directive = repo.run(&["next"]);
        }
        directive.to_string()
    };
    assert_has(build(), "does not run double.test.js, so nothing checks double.js");
    repo.configure(json!({"test_command": format!("{} && {} --test", pytest(), real_program("node").display())}));
    assert_has(build(), "3 tests passed");
}

#[test]
fn an_old_failure_hides_nothing_from_a_command_that_stops_at_the_first() {
    let repo = Repo::for_python();
    repo.write("tests/test_a.py", "def test_old():\n    assert False\n");
    repo.write("tests/test_z.py", "import os\n\n\ndef test_z():\n    assert not os.path.exists('double.py') or 'BAD' not in open('double.py').read()\n");
    repo.write("check.sh", "\"$@\" -x\n");
    repo.configure(json!({"test_command": format!("sh check.sh {}", pytest())}));
    assert_has(repo.generate(python).failed(), "stops at a test that was failing before (tests/test_a.py::test_old)");

    repo.configure(
        json!({"test_command": format!("{0} -x tests/test_a.py && {0} -x --ignore tests/test_a.py", pytest())}),
    );
    let regressing = format!("{SOURCE}# BAD\n");
    assert_has(
        repo.generate(except(python, "source", &regressing)).failed(),
        "These tests fail: tests/test_z.py::test_z",
    );
    repo.configure(json!({"test_command": format!("{} -xq", pytest().replace(" -q", ""))}));
    repo.generate(python).done();
}

#[test]
fn a_target_that_no_test_loads_must_still_parse() {
    for (name, broken, sound) in [
        ("x.py", "def (:\n", "X = 1\n"),
        ("x.json", "{\"a\": 1,}\n", "{}\n"),
        ("x.yaml", "a: 1\n---\nb: [\n", "a: 1\n---\nb: 2\n"),
    ] {
        let repo = Repo::for_python();
        repo.remove("double.py.spec.md");
        repo.write("double.unit.spec.md", format!("## Files\n- `double.py`\n- `{name}`\n"));
        let hand_in = |ticket: &Value, text: &str| {
            paths(ticket, "writes", "source")
                .iter()
                .zip([SOURCE, text])
                .for_each(|(path, text)| repo.write(path, text));
            repo.run(&["next"])
        };
        let second = &hand_in(&repo.ticket_for("builder", python), broken)["tickets"][0];
        assert_has(
            repo.guard(&["run", "brief", second["id"].as_str().unwrap()]).ok(),
            &format!("{name} does not parse"),
        );
        assert_eq!(hand_in(second, sound)["next"], "done");
    }
}
