//! Code that people wrote is rebuilt from a spec alone.

use serde_json::{Value, json};

use crate::support::play::{SOURCE, SPEC, TESTS, except, paths, pytest, python, script, text};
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

const START: [&str; 3] = ["start", "takeover", "double.py"];

/// The code lands, and the last step fails.
fn land_and_fail(repo: &Repo) -> String {
    let played = repo.interview(&START, &["approve"], except(taking, "report", "nonsense"));
    assert_has(played.failed(), "take it back with `unslop-guard run abort");
    text(&played.last, "run").to_owned()
}

#[test]
fn an_abort_after_a_failure_restores_what_was_uncommitted_or_untracked_as_such() {
    for setup in [
        "echo '# mine' >> double.py",
        "echo '# staged' >> double.py; git add double.py; echo >> double.py",
        "git rm -q --cached double.py && git commit -qm Untrack",
    ] {
        let repo = with_original();
        repo.shell(setup).ok();
        let state = || repo.shell("git ls-tree -r HEAD; git status --porcelain; git diff --cached; cat double.py").ok();
        let before = state();
        land_and_fail(&repo);
        assert_has(text(&repo.run(&["abort"]), "reason"), "Every file is as it was before");
        assert_eq!(state(), before, "{setup}");
    }
}

#[test]
fn an_abort_keeps_later_work_and_can_be_tried_again() {
    let repo = with_original();
    let run = land_and_fail(&repo);
    repo.write("notes.txt", "Mine.\n");
    repo.append("double.py.spec.md", "Committed.\n");
    repo.commit();
    repo.append("double.py", "# LATERWORD\n");
    repo.play(&["start", "spec", "double.py"], taking).done();

    let abort = ["run", "abort", "--run", &run];
    repo.git(&["switch", "--quiet", "--create", "other"]);
    assert_has(repo.guard(&abort).err, "switch back");
    repo.git(&["switch", "--quiet", "main"]);
    repo.write_script(".git/hooks/pre-commit", "exit 1");
    assert_has(repo.guard(&abort).out, "could not be taken back");
    repo.remove(".git/hooks/pre-commit");
    assert_has(repo.guard(&abort).out, "Your later version of double.py is in .unslop/archive/");
    assert_eq!(repo.shell("git status --porcelain; cat double.py notes.txt").ok(), format!("{ORIGINAL}Mine.\n"));
    assert!(!repo.has("double.py.spec.md"));
    repo.shell("grep -rq LATERWORD .unslop/archive").ok();
}

#[test]
fn the_shebang_the_mode_and_the_names_that_others_use_survive() {
    let repo = with_original();
    let extra = "\n\ndef _half(n):\n    return n / 2\n\n\nLIMIT = 9\nUNUSED = 1\n";
    repo.write("double.py", format!("#!/usr/bin/python3 -u\n{ORIGINAL}{extra}"));
    repo.write("one.py", "from double import (\n    _half as h,\n)\nUNUSED = 2\n");
    repo.write("two.py", "import double as d\nprint(d.LIMIT)\n");
    repo.shell("chmod +x double.py").ok();
    assert_has(repo.play(&START, taking).failed(), "other files use: `LIMIT` (in two.py), `_half` (in one.py).");

    let spec = format!("{SPEC}`_half` halves, and `LIMIT` is nine.\n");
    let agents = except(taking, "spec", &spec);
    assert_has(repo.interview(&START, &["approve"], &agents).failed(), "must provide what other files use");
    let source = format!("#!/usr/bin/env python\n{SOURCE}{extra}");
    repo.play(&["start", "sync", "--resume"], except(&agents, "source", &source)).done();
    assert!(repo.read("double.py").starts_with("#!/usr/bin/python3 -u\n# @unslop"));
    repo.play(&["start", "sync", "double.py", "--refactor"], taking).done();
    assert!(repo.read("double.py").starts_with("#!/usr/bin/python3 -u\n# @unslop"));
    assert!(repo.git(&["ls-tree", "HEAD", "double.py"]).starts_with("100755"));
}

#[test]
fn near_copies_are_hidden_from_the_builder_and_still_there_for_the_tests() {
    let repo = with_original();
    let rules: String = (1..9).map(|number| format!("RULE_{number} = 'OLDWORD {number}'\n")).collect();
    repo.write("double.py", format!("{ORIGINAL}{rules}"));
    repo.write("legacy.py", format!("{ORIGINAL}{}", rules.replace("OLDWORD 1", "other")));
    repo.write("double.txt", format!("An old one:\n{ORIGINAL}{}", &rules[..rules.len() / 2]));
    repo.write("vendor/notes.md", rules.replace("RULE", "    # RULE"));
    repo.write("unrelated.py", "def double(n):\n    return 'KEPTWORD'\n");
    repo.write("tests/test_legacy.py", "def test_legacy():\n    import legacy\n");
    repo.remove("build/lib/double.py");
    repo.configure(json!({"test_command": pytest(), "exclude_patterns": ["vendor"]}));
    repo.play(&START, taking).question();
    let ticket = &repo.play_until("builder", repo.run(&["answer", "approve"]), taking).last["tickets"][0];
    let found = repo.shell(&format!("grep -rhoE 'OLDWORD|KEPTWORD' ~/.cache/*/{}", text(ticket, "id"))).out;
    assert_eq!(found, "KEPTWORD\n");
    repo.play(&["status"], taking).done();
}

#[test]
fn only_code_is_taken() {
    let repo = folder();
    let files =
        [("tests.py", "X = 1\n"), ("logo.png", "\0PNG"), ("blob.py", "\0"), ("LICENSE", "Free."), ("a.json", "1")];
    files.iter().for_each(|(name, text)| repo.write(format!("lib/{name}"), text));
    repo.write("lib/tool", "#!/bin/sh\ntrue\n");
    for path in ["lib", "lib/*"] {
        let played = repo.interview(&["start", "takeover", path], &["cancel"], mutual);
        assert!(played.questions[0].ends_with("changes.\nlib/a.sh\nlib/b.sh\nlib/tool"), "{}", played.questions[0]);
    }
    repo.shell("mkdir lib/out; cp lib/a.sh lib/out; echo out > .gitignore").ok();
    for (name, why) in
        [("out/a.sh", "ignores"), ("tests.py", "is a test"), ("logo.png", "is binary"), ("notes.txt", "is prose")]
    {
        let played = repo.play(&["start", "takeover", &format!("lib/{name}")], mutual);
        assert!(played.roles().is_empty() && played.failed().contains(why), "{}", played.last);
    }
    assert_eq!(repo.run(&["start", "takeover", "lib/*.json"])["tickets"][0]["subject"], "lib/a.json");
}

#[test]
fn what_failed_in_a_persons_tests_before_is_not_blamed_on_the_takeover() {
    let repo = with_original();
    repo.configure(json!({"test_command": pytest(), "adversarial": true}));
    let broken = "\n\ndef test_broken():\n    assert False\n";
    repo.write("tests/test_double.py", broken);
    assert_has(repo.interview(&START, &["approve"], taking).failed(), "passes on the original");

    repo.write("tests/test_double.py", format!("{TESTS}{broken}"));
    let wrong = except(taking, "source", "def double(n):\n    return n\n");
    assert_has(
        repo.play(&["start", "sync", "--resume"], wrong).failed(),
        "These tests fail: tests/test_double.py::test_double.",
    );
    let played = repo.play(&["start", "sync", "--resume"], taking);
    assert_has(played.done(), "1 test passed; failing before and still: tests/test_double.py::test_broken");
    assert_has(played.done(), "No kill rate was measured");
}

#[test]
fn an_original_that_was_edited_after_a_failure_is_not_replaced_by_the_retry() {
    let repo = with_original();
    repo.interview(&START, &["approve"], except(taking, "source", "X = 1\n")).failed();
    repo.append("double.py", "LATER = 1\n");
    assert_has(repo.play(&["start", "sync", "--resume"], taking).failed(), "double.py.spec.md.approved");
    assert!(repo.read("double.py").ends_with("LATER = 1\n"));
}

#[test]
fn aborting_a_run_that_was_taken_up_again_undoes_no_finished_takeover() {
    let repo = with_original();
    let first = land_and_fail(&repo);
    repo.play(&["start", "sync", "--resume"], taking).done();
    assert_eq!(repo.run(&["abort", "--run", &first])["next"], "done");
    assert_eq!(repo.state("double.py"), "fresh");
}

#[test]
fn used_names_are_found_in_each_language_and_a_callers_own_are_not_among_them() {
    let repo = Repo::for_scripts(&[]);
    let files = [
        ("p/x.go", "package p\nfunc helper() {}\nfunc lonely() {}\nfunc Pub() {}\nfunc init() {}\n"),
        ("p/y.go", "package p\nfunc init() { helper() }\n"),
        ("main.go", "package main\nimport \"m/p\"\nfunc main() { p.Pub() }\n"),
        ("src/u.rs", "pub fn one() {}\npub fn two() {}\npub fn lonely() {}\nmod tests {}\n"),
        ("src/v.rs", "fn z() { crate::u::one() }\n"),
        ("src/w.rs", "use crate::u::*;\nfn z() { two() }\nmod tests {}\n"),
        ("lib/u.js", "export function one() {}\nexport const two = 2;\nconst log = 3;\n"),
        ("m.js", "import {\n  one,\n} from './lib/u.js';\nconst log = 1;\n"),
        ("n.ts", "import * as all from './lib/u';\nall.two;\n"),
        ("pkg/s.py", "import os\ndef one(): pass\ndef lonely(): pass\n"),
        ("pkg/__init__.py", "import os\nfrom .s import *\n"),
        ("t.py", "from pkg import one\n"),
    ];
    files.iter().for_each(|(path, text)| repo.write(path, text));
    for (path, names) in
        [("p/x.go", "Pub, helper"), ("src/u.rs", "one, two"), ("lib/u.js", "one, two"), ("pkg/s.py", "one")]
    {
        let ticket = &repo.run(&["start", "takeover", path])["tickets"][0];
        assert_has(repo.guard(&["run", "brief", text(ticket, "id")]).ok(), &format!("private or not: {names}.\n"));
    }
}
