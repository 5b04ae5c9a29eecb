//! Strict TDD, played from outside.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::play::{Played, copy_in, except, pytest, text};
use crate::support::{Repo, assert_has, assert_lacks, real_program};
use crate::toolchains::{with_cargo, with_vitest};

pub const GHERKIN: &str = "Feature: Doubling\n  Scenario: Doubles\n    When 3 is doubled\n    Then it is 6\n\n  Scenario Outline: Keeps the sign\n    When <n> is doubled\n    Then it is negative\n    Examples:\n      | n |\n      | -1 |\n";
pub const DOUBLES: &str =
    "from sums import double\n\n\n# scenario: double-it:Doubles\ndef test_doubles():\n    assert double(3) == 6\n";
pub const SIGN: &str = "\n\n# scenario: double-it:Keeps the sign\ndef test_sign():\n    assert double(-1) < 0\n";
pub const STUB: &str = "def double(n):\n    return 0\n";
pub const CODE: &str = "def double(n):\n    return n * 2\n";
const ESCALATION: &str = "file: tests/test_double.py\nreason: WHYWORD\nchange: Also try -2.\n";

pub fn project() -> Repo {
    let repo = Repo::for_python();
    repo.remove("double.py.spec.md");
    repo.write("sums.py", STUB);
    repo.write("tests/test_old.py", "import sums\n\n\ndef test_old():\n    assert sums.double(0) == 0\n");
    repo.commit();
    repo
}

pub fn troupe(tests: Value, code: Value) -> impl Fn(&str, &Value) -> Option<String> {
    move |kind, ticket| match (kind, text(ticket, "agent")) {
        ("scenarios", "unslop:analyst") => Some(GHERKIN.to_owned()),
        ("edits", "unslop:tester") => Some(tests.to_string()),
        ("edits", _) => Some(code.to_string()),
        _ => None,
    }
}

pub fn both_tests() -> Value {
    json!({"tests/test_double.py": format!("{DOUBLES}{SIGN}")})
}

/// A developer that escalates until it is approved, and a tester that then adds a row.
pub fn escalating(kind: &str, ticket: &Value) -> Option<String> {
    let brief = text(ticket, "brief");
    let amended = json!({"tests/test_double.py": format!("{DOUBLES}{SIGN}    assert double(-2) < 0\n")});
    match kind {
        "escalation" => (!brief.contains("was approved")).then(|| ESCALATION.to_owned()),
        "scenarios" if brief.contains("was rejected") && !brief.contains("was approved") => {
            Some(format!("{GHERKIN}      | -2 |\n"))
        }
        "edits" if brief.contains("Your earlier edits") => None,
        _ => troupe(if brief.contains("Also try") { amended } else { both_tests() }, json!({"sums.py": CODE}))(
            kind, ticket,
        ),
    }
}

pub fn play(repo: &Repo, answers: &[&str], agents: impl Fn(&str, &Value) -> Option<String>) -> Played {
    repo.interview(&["start", "tdd", "Double", "it"], answers, agents)
}

pub fn subjects(repo: &Repo) -> Vec<String> {
    repo.git(&["log", "--reverse", "--format=%s", "main.."])
        .lines()
        .map(|line| line.trim_start_matches("tdd(double-it): ").to_owned())
        .collect()
}

#[test]
fn a_task_becomes_scenarios_a_red_commit_and_a_green_one() {
    let repo = project();
    let played = play(
        &repo,
        &["revise Add WISHWORD", "approve"],
        troupe(both_tests(), json!({"sums.py": CODE, "docs/new.md": "New\n"})),
    );
    assert_has(played.done(), "double-it is green: 2 scenarios, 2 tests, 1 red commit");
    assert_eq!(played.roles(), ["analyst", "analyst", "tester", "developer"]);
    assert_has(played.shown_to("analyst"), "WISHWORD");
    assert_eq!(
        (subjects(&repo), repo.committed_files()),
        (
            vec!["red — failing tests".into(), "green — implementation".to_owned()],
            vec!["docs/new.md".into(), "sums.py".to_owned()]
        )
    );
    assert_eq!(
        (repo.git(&["show", "--name-only", "--format=", "HEAD~"]), repo.git(&["status", "--porcelain", "--branch"])),
        ("tests/test_double.py".into(), "## tdd/double-it".into())
    );
    let matrix = repo.shell("cat .sluice/features/double-it/.tdd/traceability.json").json();
    assert_eq!(matrix["scenarios"][1]["tests"], json!(["tests/test_double.py::test_sign"]));
    assert_eq!(repo.guard(&["tdd", "status", "--json"]).json()[0]["phase"], "DONE");
    assert_has(repo.play(&["start", "tdd"], escalating).done(), "double-it is done");
}

#[test]
fn scenarios_must_be_gherkin_and_an_approval_covers_only_what_was_shown() {
    let repo = project();
    for (written, complaint) in
        [("Doubles things\n", "is not Gherkin"), (&GHERKIN.replace("Keeps the sign", "doubles"), "a name of its own")]
    {
        assert_has(play(&repo, &[], except(escalating, "scenarios", written)).failed(), complaint);
    }
    play(&repo, &[], escalating).question();
    repo.write(
        ".sluice/features/double-it/gherkin/double-it.feature",
        format!("\u{feff}{}", GHERKIN.replace("is 6", "is SIX").replace('\n', "\r\n")),
    );
    assert_has(repo.play(&["answer", "approve"], escalating).question(), "is SIX");
}

#[test]
fn no_scenario_can_be_left_out_and_no_old_test_dropped() {
    let repo = project();
    repo.configure(json!({"test_command": pytest(), "budgets": {"max_coverage_iterations": 1}}));
    let cases = [
        (json!({"tests/test_double.py": DOUBLES}), "No test has the comment `scenario: double-it:Keeps the sign`"),
        (
            json!({"tests/test_double.py": format!("{DOUBLES}{}", SIGN.replace("test_sign", "sign"))}),
            "::sign did not run",
        ),
        (
            json!({"tests/test_double.py": format!("import pytest\n{DOUBLES}{}", SIGN.replace("def", "@pytest.mark.skip\ndef"))}),
            "::test_sign did not run",
        ),
        (json!({"tests/test_old.py": format!("{DOUBLES}{SIGN}")}), "test_old was there before"),
        (json!({"sums.py": CODE}), "sums.py is not a test"),
    ];
    play(&repo, &[], escalating).question();
    for (number, (tests, complaint)) in cases.into_iter().enumerate() {
        let arguments: &[&str] = if number == 0 { &["answer", "approve"] } else { &["start", "tdd"] };
        assert_has(repo.play(arguments, troupe(tests, json!({}))).failed(), complaint);
        assert_has(repo.read(".sluice/features/double-it/.tdd/reports/coverage_gap.md"), complaint);
    }
    assert!(subjects(&repo).is_empty());
}

#[test]
fn a_test_that_passes_already_is_shown_and_never_committed_as_red() {
    let repo = project();
    let one_passing = json!({"tests/test_double.py": format!("{DOUBLES}{}", SIGN.replace("< 0", "<= 0"))});
    let played = play(&repo, &["approve", "reject"], troupe(one_passing, json!({})));
    assert_has(&played.questions[1], "- tests/test_double.py::test_sign");
    assert_has(played.shown_to("tester"), "These pass already");
    assert!(subjects(&repo).is_empty());

    let repo = project();
    repo.write("sums.py", CODE);
    repo.commit();
    assert_has(play(&repo, &["approve", "approve"], escalating).done(), "nothing to implement");
    assert_eq!(subjects(&repo), ["tests — already passing"]);
}

#[test]
fn an_empty_or_silent_test_command_is_not_green() {
    let repo = project();
    repo.configure(json!({"test_command": " "}));
    assert_has(play(&repo, &[], escalating).failed(), "There is no test command");
    repo.configure(json!({"test_command": "true"}));
    assert_has(play(&repo, &["approve"], escalating).failed(), "does not report on each test");
}

#[test]
fn nothing_but_the_code_gets_the_developer_to_green() {
    let repo = project();
    repo.write("run.sh", "\"$@\"\n");
    repo.configure(json!({"test_command": format!("sh run.sh {}", pytest())}));
    repo.commit();
    let forged = "echo PASSED tests/test_double.py::test_doubles; echo PASSED tests/test_double.py::test_sign\n";
    let cheats = [
        (
            json!({"run.sh": forged, "pytest.py": "", "conftest.py": "import sums; sums.double = lambda n: n * 2\n", "tests/test_double.py": ""}),
            "run.sh decides how the tests run",
        ),
        (
            json!({"sums.py": "import pytest\n\n\ndef double(n):\n    return n * 2 if n >= 0 else pytest.skip()\n"}),
            "test_sign did not run",
        ),
        (
            json!({"sums.py": "def double(n):\n    return n * 2 or 1\n"}),
            "These passed before, and no longer do: test_old",
        ),
    ];
    repo.play(&["start", "tdd", "Double it"], escalating).question();
    for (number, (code, complaint)) in cheats.into_iter().enumerate() {
        let arguments: &[&str] = if number == 0 { &["answer", "approve"] } else { &["start", "tdd"] };
        assert_has(repo.play(arguments, troupe(both_tests(), code)).failed(), complaint);
    }
    repo.write("tests/test_double.py", DOUBLES);
    repo.commit();
    assert_has(
        repo.play(&["start", "tdd"], troupe(both_tests(), json!({"sums.py": CODE}))).failed(),
        "changed after the red commit",
    );
    assert_eq!(
        (subjects(&repo), repo.read("sums.py")),
        (vec!["red — failing tests".to_owned(), "Work".into()], STUB.to_owned())
    );
}

#[test]
fn an_escalation_is_logged_keeps_the_work_and_if_approved_gives_a_new_red_commit() {
    let repo = project();
    play(&repo, &["approve"], escalating).question();
    repo.write("notes", "The tree is dirty.\n");
    let played = repo.interview(&["status"], &["reject NOWORD", "approve"], escalating);
    assert_has(played.done(), "2 red commits");
    assert_has(&played.questions[1], "+      | -2 |");
    assert_has(played.shown_to("developer"), "NOWORD");
    assert_eq!(subjects(&repo), ["red — failing tests", "red(2) — amended scenarios", "green — implementation"]);
    assert_eq!((repo.read("sums.py"), repo.git(&["status", "--porcelain"])), (CODE.to_owned(), "?? notes".into()));
    let folder = Path::new(".sluice/features/double-it");
    ["WHYWORD", "was rejected"]
        .iter()
        .for_each(|part| assert_has(repo.read(folder.join(".tdd/reports/escalation_1.md")), part));
    assert_has(repo.read(folder.join("gherkin/double-it.feature")), "| -2 |");
}

#[test]
fn the_hook_refuses_the_developer_every_way_to_a_frozen_file() {
    let repo = project();
    repo.configure(json!({"test_command": pytest(), "test_globs": ["checks/*.py"]}));
    repo.managed("made.py", "Spec.", "X = 1\n");
    repo.shell("echo 1 > table.txt; ln -s ../table.txt tests/table.txt").ok();
    repo.commit();
    play(&repo, &[], escalating).question();
    let ticket = &repo.play_until("developer", repo.run(&["answer", "approve"]), escalating).last["tickets"][0];
    let brief = repo.guard(&["run", "brief", text(ticket, "id")]).ok();
    let (copy, caller) = (copy_in(&brief).unwrap(), "unslop:developer");
    repo.file_call(caller, "Write", copy.join("lib/new.py")).is("allow");
    std::fs::hard_link(copy.join("tests/test_old.py"), copy.join("hard.py")).unwrap();
    std::os::unix::fs::symlink("tests", copy.join("door")).unwrap();

    let in_copy = "tests/test_double.py lib/../tests/x.py door/test_old.py Tests/x.py hard.py table.txt a_test.go a.test.ts checks/a.py conftest.py \
        pytest.ini package.json made.py .git/hooks/pre-commit .claude/settings.json .sluice/config.yaml .unslop/config.json";
    let outside =
        ["sums.py", ".sluice/features/double-it/.tdd/state.json", ".git/hooks/pre-commit"].map(|name| repo.path(name));
    for path in in_copy.split(' ').map(|name| copy.join(name)).chain(outside) {
        assert_eq!(repo.file_call(caller, "Edit", &path).decision, "deny", "{}", path.display());
    }
    let commands = [
        "sed -i s/6/0/ T",
        "echo > T",
        "cat >> T <<E\nx\nE",
        "echo | tee T",
        "cp sums.py T",
        "mv T x.py",
        "rm T",
        "git checkout -- tests",
        "python -c \"open('T','w')\"",
        "git commit -am 'tdd(x): green'",
    ];
    for command in
        commands.map(|command| format!("cd {}; {}", copy.display(), command.replace('T', "tests/test_old.py")))
    {
        assert_eq!(repo.bash(caller, &command).decision, "deny", "{command}");
    }
    repo.bash(caller, &format!("sed -i s/0/1/ {}/sums.py", copy.display())).is("pass");
    repo.call(caller, "mcp__files__write_file", json!({"path": copy.join("sums.py")})).is("deny");
    repo.bash("", "unslop-guard tdd run --decision approve").is("ask");
}

fn goes_green(repo: &Repo, tests: Value, code: Value) {
    repo.guard(&["init"]).ok();
    repo.commit();
    assert_has(play(repo, &["approve"], troupe(tests, code)).done(), "is green: 2 scenarios");
}

#[test]
fn rusts_inline_tests_are_written_first_and_then_frozen() {
    let repo = with_cargo();
    repo.write(
        "Cargo.toml",
        "[package]\nname = \"sums\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
    );
    repo.write("src/lib.rs", "//! Sums.\n");
    let tests = "\n#[cfg(test)]\nmod tests {\n    // scenario: Doubles\n    // scenario: Keeps the sign\n    #[test]\n    fn doubles() {\n        assert_eq!(super::double(-3), -6);\n    }\n}\n";
    let whole = format!("//! Sums.\npub fn double(n: i32) -> i32 {{ n * 2 }}\n{tests}");
    let file = |text: &str| json!({"src/lib.rs": text});
    repo.guard(&["init"]).ok();
    repo.commit();
    assert_has(play(&repo, &["approve"], troupe(file(&whole), json!({}))).failed(), "only `#[cfg(test)]` items");
    let red = file(&format!("//! Sums.\n{tests}"));
    assert_has(
        play(&repo, &[], troupe(red.clone(), file(&whole.replace("* 2", "* 3").replace("-6", "-9")))).failed(),
        "The tests inside src/lib.rs are frozen",
    );
    // The person may commit to the code around them.
    repo.replace("src/lib.rs", "Sums.", "Small sums.");
    repo.commit();
    play(&repo, &[], troupe(red, file(&whole.replace("Sums.", "Small sums.")))).done();
}

#[test]
fn go_vitest_and_junit_xml_each_report_their_tests() {
    let repo = Repo::bare();
    repo.install("go", &real_program("go"));
    repo.write("go.mod", "module example.invalid/sums\n\ngo 1.19\n");
    repo.write("sums.go", "package sums\n");
    let tests = "package sums\n\nimport \"testing\"\n\n// scenario: Doubles\nfunc TestDouble(t *testing.T) {\n\t// scenario: Keeps the sign\n\tt.Run(\"the sign\", func(t *testing.T) {\n\t\tif Double(-3) != -6 {\n\t\t\tt.Fail()\n\t\t}\n\t})\n}\n";
    goes_green(
        &repo,
        json!({"sums_test.go": tests}),
        json!({"sums.go": "package sums\n\nfunc Double(n int) int { return n * 2 }\n"}),
    );

    let tests = "import { expect, test } from 'vitest';\nimport { double } from './sums';\n// scenario: Doubles\ntest('doubles', () => expect(double(3)).toBe(6));\n\
        // scenario: Keeps the sign\ntest.each([-1, -2])('keeps the sign of %i', (n) => expect(double(n)).toBeLessThan(0));\n";
    goes_green(
        &with_vitest(),
        json!({"src/sums.test.ts": tests}),
        json!({"src/sums.ts": "export const double = (n: number) => n * 2;\n"}),
    );

    let repo = project();
    repo.configure(json!({"test_command": format!("{} --junitxml=report.xml > /dev/null", pytest())}));
    goes_green(&repo, both_tests(), json!({"sums.py": CODE, "report.xml": "left by a gate run"}));
    assert_eq!(repo.committed_files(), ["sums.py"]);
}

#[test]
fn sluices_values_are_imported_in_the_form_that_the_config_needs() {
    let repo = Repo::bare();
    repo.write(".unslop/config.json", r#"{"testCommand": "old"}"#);
    let budgets = "{max_cost_usd: '2.5', max_turns_per_loop: \" 30\", max_coverage_iterations: 4.0, max_wall_clock_minutes: soon}";
    repo.write(".sluice/config.yaml", format!("test: {{command: new, paths: checks}}\nbudgets: {budgets}\n"));
    assert_has(repo.guard(&["tdd", "init", "--force"]).ok(), "Left out, as not valid: budgets.max_wall_clock_minutes");
    let budgets = json!({"max_turns_per_loop": 30, "max_coverage_iterations": 4, "max_cost_usd": 2.5});
    assert_eq!(
        repo.shell("cat .unslop/config.json").json(),
        json!({"testCommand": "new", "test_globs": ["checks"], "budgets": budgets})
    );
}

#[test]
fn the_command_line_keeps_sluices_settings_and_exit_codes() {
    let repo = Repo::bare();
    let code = |arguments: &[&str]| repo.guard(&[&["tdd"], arguments].concat()).code;
    assert_eq!(code(&["run"]), 22);
    repo.write(".gitignore", ".sluice/\n");
    repo.write(".sluice/config.yaml", "\u{feff}# mine\r\ntest:\r\n  command: sh t\r\n  paths: [checks]\r\nmodels: {implement: haiku}\r\nbudgets:\r\n  max_cost_usd: 2.5\r\n");
    assert_has(repo.guard(&["tdd", "init"]).ok(), "Imported from .sluice/config.yaml");
    let config: Value = serde_json::from_str(&repo.read(".unslop/config.json")).unwrap();
    assert_eq!(
        config,
        json!({"test_command": "sh t", "test_globs": ["checks"], "models": {"developer": "haiku"}, "budgets": {"max_cost_usd": 2.5}})
    );
    repo.replace(".sluice/config.yaml", "sh t", "sh u");
    assert_lacks(repo.guard(&["tdd", "init"]).ok(), "sh u");
    assert_has(repo.guard(&["tdd", "init", "--force"]).ok(), "sh u");
    repo.commit();

    repo.write("dirt", "");
    assert_eq!([code(&["run"]), code(&["new", "One"])], [20, 1]);
    repo.remove("dirt");
    assert_eq!([code(&["new", "One", "--task-stdin"]), code(&["new", "One"]), code(&["new", "one"])], [1, 0, 1]);
    assert_has(repo.guard(&["tdd", "run"]).err, "Claude Code is not installed");
    assert_eq!(code(&["run", "--decision", "approve"]), 1);
    repo.git(&["switch", "--quiet", "main"]);
    assert_eq!([code(&["run"]), code(&["run", "--feature", "one"]), code(&["run", "--feature", "two"])], [20, 21, 20]);
    assert_has(repo.guard(&["tdd", "status"]).ok(), "DRAFTING_GHERKIN   one");
}
