//! The gates and hard blocks that SDD and ship share, mostly by way of `/unslop:quick`.

use serde_json::{Value, json};

use crate::ship::{briefs, crew, feature_of};
use crate::support::crew::{module, told, with};
use crate::support::play::{Played, copy_in, only_ticket, pytest, text};
use crate::support::{Repo, assert_has, assert_lacks, real_program};

fn quick(repo: &Repo, edits: &Value) -> Played {
    repo.play(&["start", "quick", "Mend", "it"], |kind, _| (kind == "edits").then(|| edits.to_string()))
}

#[test]
fn quick_commits_up_to_three_files_and_keeps_the_persons_own_edits_out() {
    let repo = Repo::for_crew();
    repo.write("notes.txt", "1\n2\n3\n4\n5\n");
    repo.commit();
    repo.append("notes.txt", "MINE\n");
    let edits = with(module("new"), "notes.txt", &format!("top\n{}", repo.read("notes.txt")));
    let played = quick(&repo, &with(edits.clone(), "fourth.txt", "4\n"));
    assert_has(played.failed(), "The limit is 3 files");
    assert_eq!((played.roles().len(), repo.has("new.py")), (3, false));

    assert_has(quick(&repo, &edits).done(), "Committed new.py, notes.txt, test_new.py.");
    assert_eq!(repo.git(&["log", "-1", "--format=%s"]), "fix(ship): Mend it");
    assert_eq!(repo.git(&["show", "HEAD:notes.txt"]), "top\n1\n2\n3\n4\n5");
    assert_eq!(repo.read("notes.txt"), "top\n1\n2\n3\n4\n5\nMINE\n");
}

#[test]
fn work_that_needs_uncommitted_files_is_not_committed_without_them() {
    let repo = Repo::for_crew();
    repo.write("mine.py", "A = 1\n");
    let played = quick(&repo, &json!({"test_mine.py": "import mine\n\n\ndef test_mine():\n    assert mine.A\n"}));
    assert_has(played.failed(), "passes only with your uncommitted changes (mine.py)");
    assert!(repo.subjects().is_empty());
}

#[test]
fn no_way_past_a_gate_lands() {
    let repo = Repo::for_crew();
    repo.managed("made.py", "A spec.\n", "A = 1\n");
    repo.write("test_other.py", "def test_more():\n    pass\n");
    repo.write("later.py.spec.md", "A spec.\n");
    repo.commit();
    let cases = [
        ("old.py", repo.read("old.py").replace("\"old\"", "\"new\""), "test_old"),
        ("a.py", "import os  # noqa\n".into(), "a new suppression"),
        ("a.py", "def (:\n".into(), "a.py:1 has a syntax error"),
        (
            "test_old.py",
            format!("import pytest\npytestmark = pytest.mark.skip\n{}", repo.read("test_old.py")),
            "a test is skipped",
        ),
        ("test_old.py", "def test_other():\n    pass\n".into(), "`test_old` is deleted"),
        (
            "conftest.py",
            "def pytest_collection_modifyitems(items):\n    del items[0]\n".into(),
            "`test_old` is deleted",
        ),
        ("conftest.py", "import os\nos._exit(0)\n".into(), "fails"),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"-k old\"\n".into(), "settings of a gate"),
        ("made.py", "A = 2\n".into(), "made.py is generated from a spec"),
        ("later.py", "A = 2\n".into(), "later.py is for /unslop:generate"),
        (".ship/plan.md", "Mine\n".into(), "belongs to the plan"),
    ];
    for (path, text, expected) in cases {
        let ticket = only_ticket(&repo.run(&["start", "quick", "it"]), "developer");
        let brief = |ticket: &Value| repo.guard(&["run", "brief", ticket["id"].as_str().unwrap()]).ok();
        repo.write(copy_in(&brief(&ticket)).unwrap().join(path), text);
        let again = brief(&only_ticket(&repo.run(&["next"]), "developer"));
        assert_has(again.split_once("turned down").unwrap().1, expected);
        repo.run(&["abort"]);
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn only_the_person_can_allow_a_breach_and_refusing_one_stops_the_batch() {
    let repo = Repo::for_crew();
    repo.configure(json!({"test_command": pytest(), "ship": {"parallel_features": false}}));
    repo.write(".ship/plan.md", briefs(&["alpha", "beta"]));
    let agents = |kind: &str, ticket: &Value| match kind {
        "edits" if feature_of(ticket) == "alpha" => {
            Some(with(module("alpha"), "a.py", "import os  # noqa\n").to_string())
        }
        "escalation" if feature_of(ticket) == "alpha" => Some("reason: WHYWORD\n".into()),
        _ => crew(kind, ticket),
    };
    let played = repo.interview(&["start", "ship"], &["refuse OTHERWORD", "stop"], agents);
    assert_has(&played.questions[0], "`noqa`, in a.py\nThe Developer says: WHYWORD");
    assert_has(played.shown_to("developer"), "OTHERWORD");
    assert_has(played.failed(), "skipped  Feature 2: beta: a hard block stopped the batch");
    assert_has(repo.interview(&["start", "ship"], &["allow"], agents).done(), "you allowed that a new suppression");
    assert!(repo.has("a.py"));
}

#[test]
fn no_agent_pushes_or_skips_hooks_while_shipping_and_the_users_hook_stays_and_runs() {
    let repo = Repo::for_crew();
    let commands = [
        "git push",
        "cd . && git -C . push -f origin",
        "git commit -nm x",
        "git merge --no-verify a",
        "git -c core.hooksPath=/x commit",
    ];
    commands.iter().for_each(|command| drop(repo.bash("", command).is("pass")));
    repo.write_script(".git/hooks/pre-commit", "! grep -q BAD a.txt || { echo HOOKWORD; exit 1; }");
    let hook = repo.read(".git/hooks/pre-commit");

    let ticket = only_ticket(&repo.run(&["start", "quick", "it"]), "developer");
    repo.file_call("unslop:developer", "Read", text(&ticket["reads"][0], "path")).is("allow");
    for command in commands {
        assert_has(repo.bash("", command).is("deny"), "while /unslop:quick is under way");
        repo.bash("unslop:developer", command).is("deny");
    }
    ["git commit -m 'push --no-verify'", "git log -n 3", "git stash push"]
        .iter()
        .for_each(|command| drop(repo.bash("", command).is("pass")));
    repo.call("unslop:developer", "WebSearch", json!({"query": "a"})).is("pass");
    repo.call("unslop:builder#b", "WebFetch", json!({"url": "https://example.invalid"})).is("deny");

    let agents = |kind: &str, ticket: &Value| {
        (kind == "edits").then(|| json!({"a.txt": if told(ticket, "HOOKWORD") { "good" } else { "BAD" }}).to_string())
    };
    repo.run(&["abort"]);
    repo.play(&["start", "quick", "it"], agents).done();
    assert_eq!((repo.git(&["show", "HEAD:a.txt"]), repo.read(".git/hooks/pre-commit")), ("good".into(), hook));
}

#[test]
fn the_users_rules_reach_each_brief_marked_and_their_private_ones_no_file() {
    let repo = Repo::for_crew();
    repo.write("CLAUDE.md", "\u{feff}# Ours\r\n- Use tabs\r\n- Never use `any`\r\n- Don't add dependencies\r\n");
    repo.write(repo.home.join(".claude/CLAUDE.md"), "Never mention PRIVATEWORD.\n");
    repo.write(".ship/HARD_BLOCKS.md", "- Keep functions short\n");
    let played = repo.interview(&["start", "ship", "It"], &["accept-all", "yes", "yes"], crew);
    for role in ["analyst", "developer", "judge"] {
        let rules = [
            "[enforced] Never use any",
            "[advisory] Don't add dependencies",
            "[advisory] Never mention PRIVATEWORD",
            "[advisory] Keep functions short",
        ];
        rules.iter().for_each(|rule| assert_has(played.shown_to(role), rule));
        assert_lacks(played.shown_to(role), "Use tabs");
    }
    assert_eq!(repo.shell("grep -rl PRIVATEWORD .ship").out, "");
}

#[test]
fn every_stack_is_gated_and_only_new_faults_count() {
    let repo = Repo::for_crew();
    repo.remove("pyproject.toml");
    repo.write("setup.py", "");
    repo.write("legacy.py", "import os\n");
    repo.write(
        "web/package.json",
        json!({"scripts": {"test": "node --test", "lint": "node --check a.js"}}).to_string(),
    );
    repo.write("web/a.js", "exports.a = 1;\n");
    repo.write(
        "web/a.test.js",
        "require('node:test')('is one', () => require('node:assert').equal(require('./a').a, 1));\n",
    );
    ["ruff", "mypy"].iter().for_each(|tool| repo.install_tool(tool));
    ["node", "npm"].iter().for_each(|program| repo.install(program, &real_program(program)));
    repo.commit();

    let ticket = only_ticket(&repo.run(&["start", "quick", "it"]), "developer");
    let gate = repo.guard(&["gate", text(&ticket, "id")]);
    for line in [
        "failing as before, which does not count: lint (`ruff",
        "passed: lint in web (`npm run lint`)",
        "passed: types (`mypy .`)",
        "missing: types in web",
        "passed: tests in web",
    ] {
        assert_has(&gate.out, line);
    }
    let cases = [
        ("new.py", "import sys\n", "F401"),
        ("new.py", "A: int = ''\n", "Incompatible types"),
        ("web/a.js", "exports.a = 2;\n", "tests in web"),
    ];
    let tries = std::cell::Cell::new(0);
    let played = repo.play(&["start", "quick", "it"], |kind, _| {
        let (path, text, _) = (kind == "edits").then(|| cases[tries.replace(tries.get() + 1)])?;
        Some(with(json!({"new.py": ""}), path, text).to_string())
    });
    let complaints = [text(&played.tickets[1], "brief"), text(&played.tickets[2], "brief"), played.failed()];
    complaints.iter().zip(cases).for_each(|(complaint, (.., expected))| assert_has(complaint, expected));
    assert_has(
        quick(&repo, &json!({"legacy.py": "A = 1\n\nB = 2\n", "more.py": "C = 3\n"})).done(),
        "missing: types in web",
    );
    repo.write("legacy.py", "import os\n");
    repo.commit();
    assert_has(
        quick(&repo, &json!({"legacy.py": "\"\"\"Old.\"\"\"\n\nimport os\n"})).done(),
        "failing as before: lint",
    );
}

#[test]
fn the_person_hears_of_dropped_edits_and_decides_on_their_own_entangled_work() {
    let repo = Repo::for_crew();
    repo.write("mine.txt", "Mine\r\n");
    let edits = json!({"mine.txt": "Mine\r\nOurs\r\n", "empty.txt": "", "CLAUDE.md": "Ours\n"});
    let agents = |kind: &str, _: &Value| (kind == "edits").then(|| edits.to_string());
    let start = ["start", "quick", "Add", "a", "--json", "flag"];
    let played = repo.interview(&start, &["stop"], agents);
    assert_has(&played.questions[0], "builds on your uncommitted work in mine.txt");
    assert_has(played.failed(), ".unslop/last-failure/addajsonflag.patch");
    assert_has(repo.shell("git apply .unslop/last-failure/*.patch && cat mine.txt empty.txt").ok(), "Mine\r\nOurs\r\n");

    repo.write("mine.txt", "Mine\r\n");
    repo.remove("empty.txt");
    assert_has(repo.interview(&start, &["include"], agents).done(), "these changes were dropped: CLAUDE.md");
    assert_eq!(repo.subjects(), ["fix(ship): Add a --json flag"]);
    assert_has(repo.play(&["start", "quick", " "], agents).failed(), "Say what should change");
}

#[test]
fn a_refusal_that_no_code_can_mend_is_not_graded_again() {
    let repo = Repo::for_crew();
    repo.write(".ship/plan.md", briefs(&["alpha"]));
    repo.write_script(".git/hooks/commit-msg", "echo HOOKWORD; exit 1");
    let played = repo.play(&["start", "ship"], crew);
    assert_has(played.failed(), "HOOKWORD");
    assert_eq!(played.roles(), ["developer", "judge", "developer"]);
}
