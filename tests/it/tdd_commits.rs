//! Each TDD commit is what it says, whatever the person and their git hooks do meanwhile.

use serde_json::{Value, json};

use crate::support::play::{Played, copy_in, pytest, text};
use crate::support::{Repo, assert_has, assert_lacks};
use crate::tdd::{CODE, DOUBLES, GHERKIN, SIGN, STUB, both_tests, escalating, play, project, subjects, troupe};

const RED_AND_GREEN: [&str; 2] = ["red — failing tests", "green — implementation"];
const FEATURE: &str = ".sluice/features/double-it/gherkin/double-it.feature";
const AGAIN: [&str; 3] = ["start", "tdd", "double-it"];

fn honest(kind: &str, ticket: &Value) -> Option<String> {
    troupe(both_tests(), json!({"sums.py": CODE}))(kind, ticket)
}

/// Plays up to the role's first ticket, and gives that directive.
fn reach(repo: &Repo, role: &str) -> Value {
    play(repo, &[], honest).question();
    repo.play_until(role, repo.run(&["answer", "approve"]), honest).last
}

/// The person does something while the role works.
fn meanwhile(repo: &Repo, role: &str, script: &str) -> Played {
    let directive = reach(repo, role);
    repo.shell(script).ok();
    repo.play_until("", directive, honest)
}

fn passes_alone(repo: &Repo, commit: &str) -> bool {
    repo.shell(&format!("cd $(mktemp -d -p ..) && git -C ../project archive {commit} | tar x && {}", pytest())).code
        == 0
}

#[test]
fn uncommitted_files_make_no_test_fail_and_none_pass() {
    let repo = project();
    play(&repo, &[], honest).question();
    repo.write("conftest.py", "import sums\nsums.double = lambda n: n * 2\n");
    repo.write("helper.py", CODE);
    repo.write("tests/test_old.py", "assert False\n");
    let borrowing = troupe(both_tests(), json!({"sums.py": "from helper import double\n"}));
    assert_has(repo.play(&["answer", "approve"], borrowing).failed(), "No module named 'helper'");

    repo.play(&AGAIN, honest).done();
    assert_eq!(subjects(&repo), RED_AND_GREEN);
    assert!(passes_alone(&repo, "HEAD") && !passes_alone(&repo, "HEAD~"));
    assert_eq!(repo.git(&["status", "--porcelain"]), " M tests/test_old.py\n?? conftest.py\n?? helper.py");
}

#[test]
fn uncommitted_work_in_a_file_of_the_commit_is_neither_committed_nor_lost() {
    let repo = project();
    assert_has(meanwhile(&repo, "tester", "echo '# MINE' >> sums.py").failed(), "Commit or stash");
    assert_has(repo.read("sums.py"), "MINE");
    repo.git(&["stash", "--quiet"]);
    let played = repo.play(&AGAIN, honest);
    assert_has(played.done(), "is green");
    assert!(played.roles().is_empty());
}

#[test]
fn the_tester_may_add_to_a_test_file_and_do_nothing_else_to_it() {
    let repo = project();
    repo.configure(json!({"test_command": pytest(), "budgets": {"max_coverage_iterations": 1}}));
    let old = repo.read("tests/test_old.py");
    let extending = |start: &str| json!({"tests/test_old.py": format!("{start}\n\n{DOUBLES}{SIGN}")});
    let with_conftest = |text: &str| json!({"tests/test_double.py": format!("{DOUBLES}{SIGN}"), "conftest.py": text});
    let unloadable = |name: &str, sign: &str| json!({name: format!("import later\n{DOUBLES}{sign}")});
    let cases = [
        (extending(&old.replace("assert sums.double(0) == 0", "pass")), "must stay as it is"),
        (extending(&old.replace("    assert", "    return\n    assert")), "must stay as it is"),
        (extending(&format!("{old}\n\ndef test_old():\n    pass\n")), "must stay as it is"),
        (extending(&old.replace("def", "import pytest\n@pytest.mark.skip\ndef")), "must stay as it is"),
        (with_conftest("collect_ignore = ['tests/test_old.py']\n"), "no longer do: test_old"),
        (with_conftest("import sums\nsums.double = lambda n: 1\n"), "no longer do: test_old"),
        (unloadable("tests/test_double.py", &SIGN.replace("test_sign", "sign")), "::sign did not run"),
        (unloadable("tests/doubling.py", SIGN), "::test_sign did not run"),
        (unloadable("tests/test_double.py", &SIGN.replace("def", "@later.mark.skip\ndef")), "::test_sign did not run"),
    ];
    play(&repo, &[], honest).question();
    for (number, (tests, complaint)) in cases.into_iter().enumerate() {
        let arguments: &[&str] = if number == 0 { &["answer", "approve"] } else { &AGAIN };
        assert_has(repo.play(arguments, troupe(tests, json!({}))).failed(), complaint);
    }
    let widened = extending(&old.replace("import sums", "import later, sums"));
    repo.play(&AGAIN, troupe(widened, json!({"sums.py": CODE, "later.py": ""}))).done();
}

#[test]
fn a_git_hook_that_runs_the_tests_can_tell_the_red_commit() {
    let repo = project();
    repo.write_script(".git/hooks/pre-commit", &format!("PYTHONDONTWRITEBYTECODE=1 {}", pytest()));
    let refused = play(&repo, &["approve"], honest);
    let advice = refused.failed().lines().find(|line| line.contains("UNSLOP_COMMIT")).unwrap();
    repo.replace(".git/hooks/pre-commit", "\n", &format!("\n{advice}\n"));
    assert_eq!(repo.play(&AGAIN, honest).roles(), ["developer"]);
    assert_eq!(subjects(&repo), RED_AND_GREEN);
}

/// A pre-commit hook that edits each staged file with sed, and does `then` if that changed any.
fn rewriting_hook(repo: &Repo, edit: &str, then: &str) {
    let body = format!(
        "files=$(git diff --cached --name-only); sed -i '{edit}' $files; git diff --quiet -- $files || {{ {then}; }}"
    );
    repo.write_script(".git/hooks/pre-commit", &body);
}

#[test]
fn a_formatter_may_stage_its_text_refuse_the_commit_or_leave_it_unstaged() {
    for then in ["git add $files", "exit 1", "true"] {
        let repo = project();
        rewriting_hook(&repo, "s/ \\* /*/; s/ == /==/", then);
        assert_has(play(&repo, &["approve", "approve"], escalating).done(), "2 red commits");
        assert_has(repo.read("sums.py"), "n*2");
        assert_eq!(repo.git(&["status", "--porcelain"]).is_empty(), then != "true");
        assert!(passes_alone(&repo, "HEAD"));
    }
}

#[test]
fn what_a_git_hook_rewrote_is_tested_again() {
    for (edit, then, complaint, role) in [
        ("s/n \\* 2/n * 2 or 1/", "git add $files", "no longer do: test_old", "developer"),
        ("s/n \\* 2/n * 3/", "exit 1", "test_doubles fails", "developer"),
        ("s/== 6/== 0/", "git add $files", "test_doubles", "tester"),
    ] {
        let repo = project();
        rewriting_hook(&repo, edit, then);
        assert_has(play(&repo, &["approve"], honest).failed(), complaint);
        repo.remove(".git/hooks/pre-commit");
        let played = repo.play(&AGAIN, honest);
        assert_has(played.done(), "is green");
        assert_has(played.shown_to(role), complaint);
        assert!(passes_alone(&repo, "HEAD"));
    }
}

#[test]
fn the_persons_own_edits_to_the_scenarios_are_kept() {
    let (repo, own) = (project(), format!("{GHERKIN}# MINE\n"));
    let note = format!("echo '# MINE' >> {FEATURE}");
    assert_has(meanwhile(&repo, "tester", &note).done(), "edited after you approved");
    assert_eq!(repo.read(FEATURE), own);

    let repo = project();
    play(&repo, &["approve", "reject"], escalating).question();
    repo.shell(&note).ok();
    assert_has(repo.play(&["answer", "approve"], escalating).done(), ".unslop/archive/");
    assert_has(repo.read(FEATURE), "| -2 |");
    assert_eq!(repo.shell("find .unslop/archive -name '*.feature*' -exec cat {} +").ok(), own);
}

#[test]
fn modes_and_binary_files_are_committed_and_dropped_edits_are_named() {
    let repo = project();
    repo.shell("echo a > a.sh; echo b > b.sh; printf '\\377\\0' > old.png; chmod +x b.sh").ok();
    repo.commit();
    let directive = reach(&repo, "developer");
    let brief = repo.guard(&["run", "brief", text(&directive["tickets"][0], "id")]).ok();
    let changes = "chmod +x a.sh; mv b.sh c.sh; mv old.png new.png; echo '[pytest]' > pytest.ini";
    repo.shell(&format!("cd {}; {changes}", copy_in(&brief).unwrap().display())).ok();
    // The first try is turned down, so the changes must also survive into the second copy.
    let second = repo.run(&["next"]);
    repo.write_script(".git/hooks/pre-commit", "exit 1");
    let agents = troupe(json!({}), json!({"sums.py": CODE, "tox.ini": ""}));
    assert_has(repo.play_until("", second, agents).failed(), "The commit was refused");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    repo.remove(".git/hooks/pre-commit");
    assert_has(repo.play(&AGAIN, honest).done(), "tox.ini decides how the tests run");
    let modes = repo.git(&["ls-tree", "--format=%(objectmode) %(path)", "HEAD", "a.sh", "b.sh", "c.sh", "new.png"]);
    assert_eq!(modes, "100755 a.sh\n100755 c.sh\n100644 new.png");
    assert_eq!(std::fs::read(repo.path("new.png")).unwrap(), b"\xff\0");
}

#[test]
fn a_commit_to_a_file_that_an_agent_is_editing_has_that_edit_made_again() {
    let repo = project();
    let directive = reach(&repo, "developer");
    repo.append("sums.py", "MINE = 1\n");
    repo.commit();
    let careful = |kind: &str, ticket: &Value| {
        let found = repo.read(copy_in(text(ticket, "brief")).unwrap().join("sums.py"));
        troupe(json!({}), json!({"sums.py": found.replace(STUB, CODE)}))(kind, ticket)
    };
    let played = repo.play_until("", directive, careful);
    assert_has(played.done(), "is green");
    assert_has(played.shown_to("developer"), "n * 2");
    assert_eq!(repo.read("sums.py"), format!("{CODE}MINE = 1\n"));

    let repo = project();
    let played = meanwhile(&repo, "tester", "echo > tests/test_double.py; git add .; git commit -qm Mine");
    assert_has(played.done(), "is green");
    assert_eq!(played.roles(), ["tester", "tester", "developer"]);
}

#[test]
fn what_the_person_does_to_other_tests_is_not_held_against_the_developer() {
    for change in ["git rm -q tests/test_old.py", "sed -i 's/== 0/== 1/' tests/test_old.py"] {
        let played = meanwhile(&project(), "developer", &format!("{change}; git commit -qam Mine"));
        assert_has(played.done(), "is green");
    }
}

#[test]
fn work_that_waited_while_the_branch_moved_is_tested_again() {
    let repo = project();
    meanwhile(&repo, "developer", "echo >> sums.py").failed();
    repo.write("sums.py", STUB);
    repo.write("tests/test_more.py", "import sums\n\n\ndef test_more():\n    assert sums.double('a') == 0\n");
    repo.commit();
    assert_has(repo.play(&AGAIN, honest).failed(), "no longer do: test_more");
    assert_lacks(subjects(&repo).concat(), "green");
}

#[test]
fn a_deleted_branch_is_made_again_and_gets_a_new_red_commit() {
    let repo = project();
    reach(&repo, "developer");
    repo.shell("git switch -q main && git branch -qD tdd/double-it").ok();
    assert_has(repo.play(&AGAIN, honest).done(), "1 red commit");
    assert_eq!(repo.git(&["branch", "--show-current"]), "tdd/double-it");
    assert_eq!(subjects(&repo), RED_AND_GREEN);
}

#[test]
fn after_an_abort_the_feature_starts_from_the_tests_as_they_stand() {
    let repo = project();
    let change = "sed -i '1i import later' tests/test_double.py; git commit -qam Mine";
    assert_has(meanwhile(&repo, "developer", change).failed(), "run abort");
    repo.run(&["abort"]);
    let agents = troupe(json!({}), json!({"sums.py": CODE, "later.py": ""}));
    assert_has(repo.interview(&AGAIN, &["approve"], agents).done(), "2 tests, 1 red commit");
    assert_eq!(subjects(&repo), [RED_AND_GREEN[0], "Mine", RED_AND_GREEN[1]]);
}

#[test]
fn a_project_in_a_monorepo_is_judged_on_the_last_commit_of_all_of_it() {
    let mut repo = project();
    repo.shell("mkdir app; git mv sums.py tests .unslop app; echo 'exec \"$@\"' > run; chmod +x run").ok();
    repo.root.push("app");
    repo.configure(json!({"test_command": format!("cd . && ../run {}", pytest())}));
    repo.commit();
    let played = meanwhile(&repo, "tester", "rm ../run; git rm -q tests/test_old.py; git commit -qm Mine");
    assert_has(played.done(), "is green");
    assert_eq!(repo.git(&["status", "--porcelain"]), " D run");
}

#[test]
fn an_approved_escalation_may_change_or_remove_an_old_test() {
    for old in ["", "import sums\n\n\ndef test_old():\n    assert sums.double(0) == 1\n"] {
        let agents = |kind: &str, ticket: &Value| match (kind, text(ticket, "brief")) {
            ("escalation", brief) if !brief.contains("was approved") => {
                Some("file: tests/test_old.py\nreason: Outdated.\nchange: Zero gives one.\n".to_owned())
            }
            (_, brief) if brief.contains("Zero gives one") => {
                troupe(json!({"tests/test_old.py": old}), json!({}))(kind, ticket)
            }
            _ => troupe(both_tests(), json!({"sums.py": CODE.replace("2", "2 or 1")}))(kind, ticket),
        };
        assert_has(play(&project(), &["approve", "approve"], agents).done(), "2 red commits");
    }
}
