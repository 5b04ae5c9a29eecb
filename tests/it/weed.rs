//! `weed`: hand edits enter the spec, and only if they work.

use serde_json::Value;

use crate::change::built;
use crate::support::play::{TESTS, except, python, script, text};
use crate::support::{Repo, assert_has, assert_lacks};

const FINDINGS: &str = "- {kind: spec-behind, title: Warning, observation: It warns., rule: It prints its name and warns., replaces: It prints its name.}\n\
    - {kind: code-drifted, title: Status, observation: It ends with 3., rule: It ends with status 3.}\n";

#[test]
fn weed_folds_a_hand_edit_into_the_spec_and_the_tests_catch_up() {
    let repo = built(&["a", "b"]);
    assert_has(repo.play(&["start", "weed"], script).done(), "No file was edited");
    repo.append("a.sh", "echo HANDWORD >&2\n");
    let played = repo.interview(&["start", "weed"], &["fold", "fold"], except(script, "report", FINDINGS));
    played.done();
    assert_eq!(played.roles(), ["archaeologist", "archaeologist", "mason"]);
    assert_has(text(&played.tickets[0], "seen"), "+echo HANDWORD");
    assert_lacks(played.shown_to("archaeologist") + &played.shown_to("mason"), "HANDWORD");
    assert!(
        repo.read("a.sh.spec.md")
            .ends_with("It prints its name and warns.\n\n## Discovered Requirements\n- It ends with status 3.\n")
    );
    assert_has(repo.git(&["show", "HEAD:a.sh"]), "HANDWORD");
    assert_eq!((repo.guard(&["check"]).code, repo.git(&["status", "--porcelain"])), (0, String::new()));
}

#[test]
fn weed_keeps_no_edit_that_the_person_has_not_accepted() {
    let repo = built(&["a"]);
    repo.append("a.sh", "# HANDWORD\n");
    assert_has(
        repo.interview(&["start", "weed"], &["rebuild", "skip"], except(script, "report", FINDINGS)).done(),
        "--force",
    );
    repo.interview(&["start", "weed"], &["skip"], except(script, "report", "[]")).done();
    assert_eq!(repo.state("a.sh"), "modified");
    let vague = FINDINGS.replace("replaces: It prints its name.", "replaces: Not there");
    assert_has(repo.play(&["start", "weed"], except(script, "report", &vague)).failed(), "occurs 0 times");
    repo.interview(&["start", "weed"], &["keep"], except(script, "report", "findings: []")).done();
    assert_eq!(repo.guard(&["check"]).code, 0);

    repo.replace(
        "a.sh.spec.md",
        "depends-on",
        "constitutional-overrides: [{principle: No globals, rationale: x}]\ndepends-on",
    );
    let played = repo.interview(&["start", "weed", "--all"], &["skip", "rebuild"], except(script, "report", FINDINGS));
    assert_has(played.done(), "overrides \"No globals\", which is no longer among the principles");
    assert_has(repo.read("a.sh.change.md"), "It ends with status 3.");
}

const TRIPLES: &str = "- {kind: spec-behind, title: Thrice, observation: It triples., rule: It gives three times n.}\n";

fn weeding<'a>(report: &'a str, tests: &'a str) -> impl Fn(&str, &Value) -> Option<String> + 'a {
    except(except(python, "report", report), "tests", tests)
}

fn tripled() -> Repo {
    let repo = Repo::for_python();
    repo.write("tests/test_old.py", "def test_broken_before():\n    assert False\n");
    repo.generate(python).done();
    repo.replace("double.py", "n + n", "n * 3");
    repo
}

#[test]
fn an_edit_that_does_not_parse_or_breaks_a_test_is_not_stamped() {
    let repo = tripled();
    let refusal = |report| repo.play(&["start", "weed"], weeding(report, "")).failed().to_owned();
    assert_has(refusal("[]"), "breaks tests/test_double.py::test_double.");

    repo.write("tests/test_mine.py", TESTS);
    assert_has(refusal(TRIPLES), "breaks tests/test_mine.py::test_double.");
    repo.remove("tests/test_mine.py");
    repo.append("double.py", "def broken(:\n");
    assert_has(refusal(TRIPLES), "syntax error near line 5");
    assert_eq!(repo.state("double.py"), "modified");
    repo.replace("double.py", "def broken(:\n", "");
    assert_has(repo.play(&["start", "sync", "--resume"], weeding(TRIPLES, "")).question(), "It triples.");
}

#[test]
fn of_several_edits_only_the_one_that_breaks_a_dependent_is_refused() {
    let repo = Repo::for_scripts(&["a", "b:a", "c"]);
    repo.write("tests/test_b.sh", "sh a.sh\n");
    repo.generate(script).done();
    repo.append("a.sh", "exit 3\n");
    repo.append("c.sh", "echo warning >&2\n");
    let played = repo.interview(&["start", "weed"], &["fold", "fold"], except(script, "report", FINDINGS));
    assert_has(played.failed(), "a.sh: the hand edit breaks tests/test_b.sh");
    assert_eq!(["a.sh", "c.sh", "tests/test_c.sh"].map(|path| repo.state(path)), ["modified", "fresh", "fresh"]);
}

#[test]
fn tests_that_disagree_with_kept_code_go_back_to_mason_and_no_builder_comes() {
    let repo = tripled();
    let played = repo.interview(&["start", "weed"], &["fold"], weeding(TRIPLES, TESTS));
    assert_has(played.failed(), "The code was kept");
    assert_eq!(played.roles(), ["archaeologist", "archaeologist", "mason", "mason", "mason"]);
    assert_has(played.shown_to("mason"), "do not all run and pass on it (test_double)");
    assert_lacks(played.shown_to("mason"), "n * 3");

    repo.play(&["start", "sync", "--resume"], weeding(TRIPLES, &TESTS.replace('6', "9"))).done();
    let played = repo.play(&["start", "adversarial", "double.py", "--phase", "mason"], python);
    assert!(played.failed().contains("The code was kept") && !played.roles().contains(&"builder"));
    assert!(repo.read("double.py").contains("n * 3") && repo.guard(&["check"]).code == 0);
}

#[test]
fn weed_builds_no_dependency_and_is_not_advised_for_tests() {
    let repo = built(&["a", "b:a"]);
    repo.append("a.sh.spec.md", "More.\n");
    repo.append("b.sh", "echo warning >&2\n");
    let played = repo.interview(&["start", "weed"], &["fold", "skip"], except(script, "report", FINDINGS));
    assert_eq!((played.roles(), repo.state("a.sh")), (vec!["archaeologist", "archaeologist", "mason"], "stale".into()));

    for (tests, state) in [("tests/test_a.sh", "conflict"), ("tests/test_b.sh", "modified")] {
        repo.append(tests, "true\n");
        assert_eq!(repo.state(tests), state);
        assert_lacks(text(&repo.row(tests), "fix"), "weed");
    }
}

#[test]
fn a_broken_script_or_header_is_refused_before_any_agent() {
    let repo = built(&["a"]);
    let refusal = || {
        let played = repo.play(&["start", "weed"], script);
        assert!(played.roles().is_empty());
        played.failed().to_owned()
    };
    repo.append("a.sh", "if true; then\n  echo )\n");
    assert_has(refusal(), "syntax error near line 5");
    repo.git(&["restore", "a.sh"]);
    repo.replace("a.sh", "instead.\n", "instead.\necho MINE\n");
    assert_has(refusal(), "shares a line with code");
}
