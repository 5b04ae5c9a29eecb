//! Code that people wrote is rebuilt from a spec alone.

use serde_json::{Value, json};

use crate::support::play::{SPEC, TESTS, except, paths, pytest, python, script, text};
use crate::support::{Repo, assert_has, assert_lacks};

pub const ORIGINAL: &str = "def double(n):\n    return n * 2  # OLDWORD\n";

pub fn with_original() -> Repo {
    let repo = Repo::for_python();
    repo.remove("double.py.spec.md");
    repo.write("double.py", ORIGINAL);
    repo.write("build/lib/double.py", ORIGINAL);
    repo.write("tests/test_double.py", TESTS);
    repo.commit();
    repo
}

pub fn taking(kind: &str, ticket: &Value) -> Option<String> {
    match kind {
        "spec" => Some(SPEC.to_owned()),
        "report" => Some("[]".to_owned()),
        _ => python(kind, ticket),
    }
}

#[test]
fn nothing_changes_before_approval_and_the_builder_sees_nothing_of_the_original() {
    let repo = with_original();
    let asked = repo.play(&["start", "takeover", "double.py"], taking);
    assert_eq!(asked.roles(), ["archaeologist", "architect"]);
    assert_has(asked.shown_to("architect"), "OLDWORD");
    assert_has(asked.question(), "double.py is then archived");

    let ticket = &repo.play_until("builder", repo.run(&["answer", "approve"]), taking).last["tickets"][0];
    assert_eq!(
        repo.shell(&format!("grep -rl OLDWORD ~/.cache/*/{}; git status --porcelain", text(ticket, "id"))).out,
        ""
    );
    assert!(!repo.has(paths(ticket, "writes", "source")[0]));
    let played = repo.play(&["status"], taking);
    assert_has(played.done(), "rebuilt from its spec alone");
    assert_has(played.done(), "double.py: it does what its spec says");
    assert_eq!(repo.shell("cat .unslop/archive/double.py.*").ok(), ORIGINAL);
    assert_eq!(
        (repo.states(), repo.read("tests/test_double.py")),
        (vec!["double.py fresh".to_owned()], TESTS.to_owned())
    );
    assert_has(repo.read("double.py.spec.md"), "distilled-from");
    assert_has(repo.play(&["start", "takeover", "double.py"], taking).failed(), "is managed already");
}

#[test]
fn existing_tests_must_still_pass_and_a_failure_keeps_the_interview_for_the_retry() {
    let repo = with_original();
    repo.write(
        "tests/test_other.py",
        "from double import double\n\n\ndef test_text():\n    assert double('a') == 'aa'\n",
    );
    let narrower = except(taking, "source", "def double(n):\n    return int(n) * 2\n");
    assert_has(
        repo.interview(&["start", "takeover", "double.py"], &["approve"], narrower).failed(),
        "tests/test_other.py::test_text",
    );
    assert_eq!((repo.read("double.py"), repo.has("double.py.spec.md")), (ORIGINAL.to_owned(), false));
    assert_eq!(
        repo.play(&["start", "sync", "--resume"], taking).roles(),
        ["archaeologist", "builder", "archaeologist"]
    );
}

fn folder() -> Repo {
    let repo = Repo::for_scripts(&[]);
    repo.shell("mkdir lib; echo 'echo lib/a.sh' > lib/a.sh; echo 'echo lib/b.sh' > lib/b.sh; echo x > lib/notes.txt")
        .ok();
    repo.commit();
    repo
}

fn mutual(kind: &str, ticket: &Value) -> Option<String> {
    let other = if text(ticket, "subject").starts_with("lib/a") { "b" } else { "a" };
    match kind {
        "spec" => Some(format!("---\ndepends-on: [lib/{other}.sh.spec.md]\n---\nIt prints its name.\n")),
        "report" => Some("[]".to_owned()),
        _ => script(kind, ticket),
    }
}

#[test]
fn an_abort_takes_back_what_had_landed() {
    let repo = folder();
    let before = repo.git(&["ls-tree", "-r", "HEAD"]);
    repo.interview(&["start", "takeover", "lib/*.sh"], &["continue", "approve"], mutual).question();
    repo.play_until("builder", repo.run(&["answer", "approve"]), mutual);
    repo.hand_in(&repo.run(&["status"])["tickets"][0], &mutual);
    repo.run(&["next"]);
    assert_eq!(repo.state("lib/b.sh"), "fresh");
    assert_has(text(&repo.run(&["abort"]), "reason"), "Every file is as it was before");
    assert_eq!((repo.git(&["ls-tree", "-r", "HEAD"]), repo.git(&["status", "--porcelain"])), (before, String::new()));
}

#[test]
fn a_rejected_spec_stops_no_other_and_spec_only_leaves_the_code() {
    let repo = folder();
    let played =
        repo.interview(&["start", "takeover", "lib/*.sh", "--spec-only"], &["continue", "approve", "reject"], mutual);
    assert_has(played.done(), "You rejected the spec of lib/b.sh");
    assert_eq!(repo.states(), ["lib/a.sh unmanaged"]);
    let played = repo.interview(&["start", "takeover", "lib/a.sh"], &["approve"], mutual);
    assert_eq!(played.roles(), ["archaeologist", "mason", "builder", "archaeologist"]);
    assert_lacks(played.done(), "failed");
}

#[test]
fn size_and_flags_are_checked_before_any_agent() {
    let repo = with_original();
    repo.configure(json!({"test_command": pytest(), "preflight": {"suggest_split_lines": 1}}));
    assert_has(
        repo.interview(&["start", "takeover", "double.py"], &["cancel"], taking).questions.concat(),
        "has 2 lines, and would be safer split",
    );
    repo.configure(json!({"test_command": pytest(), "preflight": {"require_split_lines": 1}}));
    assert_has(repo.play(&["start", "takeover", "."], taking).failed(), "Split it first");
    assert_has(repo.play(&["start", "takeover", "tests"], taking).failed(), "no unmanaged code");
    assert_eq!(repo.guard(&["run", "start", "takeover", ".", "--skip-adversarial", "--full-adversarial"]).code, 2);
}
