//! First builds, played from outside.

use serde_json::json;
use unslop_guard::header::hash;

use crate::support::play::{
    self, BEHAVIOUR, DISCOVERY, SOURCE, SPEC, STRATEGY, except, only_ticket, paths, python, script, text, tickets,
};
use crate::support::{Repo, assert_has, assert_lacks};

#[test]
fn spec_tests_and_code_land_in_one_commit() {
    let repo = Repo::for_python();
    repo.append("double.py.spec.md", "Not yet committed.\n");
    repo.write(".unslop/principles.md", "LAWWORD\n");
    let played = repo.generate(python);
    assert_has(played.done(), "double.py: landed (generated; 1 test passed)");
    assert_eq!(played.roles(), ["archaeologist", "mason", "builder"]);
    assert_eq!(
        repo.committed_files(),
        ["double.py", "double.py.behaviour.yaml", "double.py.spec.md", "tests/test_double.py"]
    );
    assert_eq!(repo.states(), ["double.py fresh", "tests/test_double.py fresh"]);
    assert_has(
        repo.read("double.py"),
        &format!("output-hash:{} principles-hash:", hash::exact(SOURCE.trim().as_bytes())),
    );
    assert_lacks(repo.read("tests/test_double.py"), "output-hash");
    assert_has(repo.read(".unslop/alignment-summary.md"), "- `double.py` <- `double.py.spec.md` (fresh, 20");
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? .unslop/principles.md");
    assert_eq!(repo.shell("find ~/.cache -mindepth 2").ok(), "");

    ["SPECWORD", "PLANWORD", "LAWWORD"].iter().for_each(|word| assert_lacks(played.shown_to("mason"), word));
    ["SPECWORD", "PLANWORD", "LAWWORD"].iter().for_each(|word| assert_has(played.shown_to("builder"), word));
    assert_lacks(played.shown_to("builder"), "RULEWORD");
    assert_has(repo.generate(python).done(), "Nothing to build");
}

#[test]
fn a_role_gets_three_tries_with_feedback_and_a_failure_changes_nothing() {
    let repo = Repo::for_python();
    let played = repo.generate(except(python, "source", "def double(n):\n    return n\n"));
    assert_eq!(played.roles(), ["archaeologist", "mason", "builder", "builder", "builder"]);
    assert_has(played.shown_to("builder"), "These tests fail: tests/test_double.py::test_double");
    assert_has(played.failed(), "assert 3 == 6");
    assert_eq!((repo.git(&["status", "--porcelain"]), repo.guard(&["run", "next"]).code), (String::new(), 1));

    let retried = repo.play(&["start", "sync", "--resume"], python);
    retried.done();
    assert_has(retried.shown_to("builder"), "assert 3 == 6");
    assert_lacks(retried.shown_to("archaeologist") + &retried.shown_to("mason"), "assert 3 == 6");
    assert!(!repo.has(".unslop/last-failure/double.py.spec.md.md"));
}

#[test]
fn an_agent_that_writes_nothing_uses_up_its_tries() {
    let played = Repo::for_scripts(&["a"]).generate(|_, _| None);
    assert_eq!(played.roles(), ["archaeologist"; 3]);
    assert_has(played.failed(), "was not written");
}

#[test]
fn the_archaeologists_files_are_validated() {
    let plan = "Walk the list from both ends at once and swap each pair until the two cursors meet.";
    let cases = [
        ("behaviour", "behaviour: [".to_owned(), "bad YAML"),
        ("behaviour", "behaviour: x\nconstraints: [y]\n".to_owned(), "top-level `interface`"),
        ("behaviour", format!("{BEHAVIOUR}notes: {plan}\n"), "in a row with the strategy"),
        ("impl", "## Notes\nx\n".to_owned(), "`## Strategy`"),
        ("discovered", "- observation: x\n".to_owned(), "needs `title`"),
    ];
    let (repo, strategy) = (Repo::for_scripts(&["a"]), format!("## Strategy\n{plan}\n"));
    for (kind, written, complaint) in cases {
        let played = repo.generate(except(except(script, "impl", &strategy), kind, &written));
        assert_eq!(played.roles(), ["archaeologist"; 3]);
        assert_has(played.shown_to("archaeologist"), complaint);
    }
}

#[test]
fn non_goals_must_be_in_both_projections() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write("a.sh.spec.md", "---\nnon-goals:\n  - Colour\n    output (inferred)\n---\nIt prints.\n");
    let (strategy, behaviour) = (
        format!("{STRATEGY}## Exclusions\n- Colour output\n"),
        format!("{BEHAVIOUR}invariants: ['MUST NOT: colour output']\n"),
    );
    assert_has(
        repo.generate(except(script, "impl", &strategy)).failed(),
        "behaviour file does not quote the non-goal \"Colour output\"",
    );
    assert_has(repo.generate(except(script, "behaviour", &behaviour)).failed(), "concrete spec does not quote");
    repo.generate(except(except(script, "impl", &strategy), "behaviour", &behaviour)).done();
}

#[test]
fn masons_tests_must_parse_run_and_fail_first_and_feedback_quotes_no_source() {
    let repo = Repo::for_python();
    repo.write("helper.py", "def explode():\n    raise ValueError('CODEWORD')\n");
    let cases = [
        ("def test_a(:\n", "does not parse"),
        ("import helper\n\n\ndef test_a():\n    assert helper\n", "pass although the code does not exist"),
        ("def helper():\n    pass\n", "ran none of your tests"),
        ("import leftpad\nfrom double import double\n", "`leftpad`, which is neither installed"),
    ];
    for (tests, complaint) in cases {
        let played = repo.generate(except(python, "tests", tests));
        assert_eq!(played.roles(), ["archaeologist", "mason", "mason", "mason"]);
        assert_has(played.shown_to("mason"), complaint);
        assert_lacks(played.shown_to("mason"), "CODEWORD");
    }
}

#[test]
fn the_builder_cannot_get_to_green_except_by_its_code() {
    let repo = Repo::for_python();
    let ticket = repo.ticket_for("builder", python);
    let target = paths(&ticket, "writes", "source")[0];
    repo.write(target, "def double(n):\n    return 0\n");
    repo.write(paths(&ticket, "reads", "tests")[0], "def test_nothing():\n    pass\n");
    repo.write(target.replace("double.py", "pytest.ini"), "[pytest]\naddopts = --collect-only\n");
    let second = only_ticket(&repo.run(&["next"]), "builder");
    assert!(repo.read(paths(&second, "reads", "tests")[0]).ends_with(play::TESTS));

    repo.write(paths(&second, "writes", "source")[0], "import os\nos._exit(0)\n");
    let skipping = "import pytest\npytest.skip('x', allow_module_level=True)\n";
    assert_has(repo.play(&["next"], except(python, "source", skipping)).failed(), "None of the tests");
    assert!(!repo.has("double.py"));
}

#[test]
fn an_output_that_links_to_a_forbidden_file_is_not_read() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write("other.behaviour.yaml", "RULEWORD");
    let ticket = repo.ticket_for("builder", script);
    std::os::unix::fs::symlink(repo.path("other.behaviour.yaml"), paths(&ticket, "writes", "source")[0]).unwrap();
    let second = only_ticket(&repo.run(&["next"]), "builder");
    assert_has(repo.guard(&["run", "brief", text(&second, "id")]).ok(), "not a link");
    assert!(!repo.has(paths(&second, "writes", "source")[0]));
}

#[test]
fn failures_from_before_the_run_are_not_blamed_on_it() {
    let repo = Repo::for_python();
    repo.write("tests/test_broken.py", "import gone\n");
    repo.write("tests/test_old.py", "def test_old():\n    assert False\n");
    assert_has(
        repo.generate(except(python, "source", "double = abs\n")).failed(),
        "These tests fail: tests/test_double.py::test_double. ",
    );
    assert_has(
        repo.generate(python).done(),
        "failing before and still: tests/test_broken.py, tests/test_old.py::test_old",
    );
}

#[test]
fn a_persons_tests_are_used_and_never_overwritten() {
    let repo = Repo::for_python();
    let theirs = "from double import double\n\n\ndef test_mine():\n    assert double(1) == 2\n";
    repo.write("tests/test_double.py", theirs);
    assert_eq!(repo.generate(python).roles(), ["archaeologist", "builder"]);
    repo.play(&["start", "generate", "--regenerate-tests"], python).done();
    assert_eq!(repo.read("tests/test_double.py"), theirs);
    assert_eq!(repo.states(), ["double.py fresh", "tests/test_double_spec.py fresh"]);
}

#[test]
fn tests_at_a_packages_root_are_found_and_a_namesake_elsewhere_is_avoided() {
    let repo = Repo::for_python();
    repo.write("checks/test_double.py", "def test_other():\n    pass\n");
    repo.generate(python).done();
    assert!(repo.has("tests/test_double_spec.py"));

    let repo = Repo::for_scripts(&["lib/a"]);
    repo.write("test_a.sh", "");
    assert_eq!(repo.play_until("builder", repo.run(&["start", "generate"]), script).roles(), ["archaeologist"]);
}

#[test]
fn a_test_command_that_cannot_fail_proves_nothing() {
    let repo = Repo::for_scripts(&["a"]);
    repo.configure(json!({"test_command": "true"}));
    assert_has(repo.generate(script).failed(), "pass although");
    repo.write("tests/test_a.sh", "false");
    assert_has(repo.generate(script).failed(), "passes even without the code");
}

#[test]
fn promoting_a_discovery_amends_the_spec_and_dismissing_does_not() {
    for option in ["promote", "dismiss"] {
        let repo = Repo::for_python();
        let asked = repo.generate(except(python, "discovered", DISCOVERY));
        assert_has(asked.question(), "Should it fail?");
        assert_eq!((repo.run(&["next"]), repo.guard(&["run", "answer", "maybe"]).code), (asked.last, 2));
        let played = repo.play(&["answer", option], except(python, "discovered", DISCOVERY));
        assert_eq!(played.roles(), ["archaeologist", "mason", "builder"]);
        assert_has(
            played.shown_to("archaeologist"),
            if option == "promote" { "**Empty input**" } else { "dismissed it" },
        );
        assert_eq!(repo.git(&["show", "HEAD:double.py.spec.md"]).contains("Should it fail? Yes."), option == "promote");
        assert_eq!(repo.states(), ["double.py fresh", "tests/test_double.py fresh"]);
    }
}

#[test]
fn a_failed_build_leaves_the_spec_alone_and_keeps_its_amendment_for_the_retry() {
    let repo = Repo::for_python();
    repo.generate(except(python, "discovered", DISCOVERY)).question();
    repo.play(&["answer", "promote", "--text", "None fails."], except(python, "source", "x = 1\n")).failed();
    assert_eq!(repo.read("double.py.spec.md"), SPEC);
    repo.generate(except(python, "discovered", DISCOVERY)).done();
    assert_eq!(
        repo.read("double.py.spec.md"),
        format!("{SPEC}\n## Discovered Requirements\n- **Empty input**: None fails.\n")
    );
}

#[test]
fn a_promoted_discovery_outlasts_an_abort_and_is_offered_again_if_the_spec_changed() {
    for edit in ["", "More.\n"] {
        let repo = Repo::for_scripts(&["a"]);
        repo.generate(except(script, "discovered", DISCOVERY)).question();
        repo.run(&["answer", "promote", "--text", "MYWORDS hold."]);
        repo.run(&["abort"]);
        repo.append("a.sh.spec.md", edit);
        let mut played = repo.generate(script);
        if !edit.is_empty() {
            assert_has(played.question(), "which the spec now lacks: MYWORDS hold.");
            played = repo.play(&["answer", "promote"], script);
        }
        played.done();
        assert_has(repo.git(&["show", "HEAD:a.sh.spec.md"]), "- **Empty input**: MYWORDS hold.");
    }
}

#[test]
fn each_file_starts_once_its_own_dependencies_land_and_a_failure_stops_only_its_dependents() {
    let repo = Repo::for_scripts(&["a", "b:a", "slow", "after:slow"]);
    let subjects = |directive: &serde_json::Value| {
        tickets(directive).iter().map(|ticket| text(ticket, "subject").to_owned()).collect::<Vec<_>>()
    };
    let mut directive = repo.run(&["start", "generate"]);
    assert_eq!(subjects(&directive), ["a.sh", "slow.sh"]);
    let slow = &tickets(&directive)[1];
    repo.call("", "Agent", json!({"subagent_type": slow["agent"], "prompt": slow["prompt"]}));
    directive = repo.run(&["status"]);
    assert_eq!(repo.play_until("", directive, script).last["next"], "wait");
    assert_eq!((repo.state("a.sh"), repo.state("b.sh")), ("fresh".into(), "fresh".into()));
    let status = repo.guard(&["run", "status", "--format", "text"]).ok();
    ["landed  b.sh", "projecting  slow.sh  (the Archaeologist, try 1 of 3)", "waiting  after.sh  (for slow.sh)"]
        .iter()
        .for_each(|line| assert_has(&status, line));

    repo.event("SessionEnd", json!({}));
    assert_has(
        repo.play(&["next"], |_, _| None).failed(),
        "after.sh: skipped (it depends on slow.sh, which did not land)",
    );
}

#[test]
fn what_was_built_in_parallel_is_tested_together() {
    let repo = Repo::for_scripts(&["a", "b"]);
    repo.write("tests/both.sh", "! { [ -f a.sh ] && [ -f b.sh ]; }");
    assert_has(repo.generate(script).failed(), "Landed 1 of 2");
}

#[test]
fn sync_picks_a_file_its_dependencies_and_on_request_its_dependents() {
    let repo = Repo::for_scripts(&["base", "mid:base", "top:mid", "other"]);
    let planned = |arguments: &[&str]| {
        let summary = repo.play(&[&["start", "sync", "--dry-run"], arguments].concat(), script).done().to_owned();
        summary.lines().skip(1).map(|line| line.split(' ').nth(1).unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(planned(&["mid.sh"]), "base.sh mid.sh");
    assert_eq!(planned(&["@mid.sh.spec.md", "--deep"]), "base.sh mid.sh top.sh");
    assert_eq!(planned(&["--stale-only"]), "base.sh mid.sh other.sh top.sh");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(repo.guard(&["run", "start", "sync", "typo.sh"]).code, 2);

    let first = only_ticket(&repo.run(&["start", "sync", "--max-batch", "1"]), "archaeologist");
    assert_has(text(&repo.run(&["start", "sync", "base.sh"]), "reason"), "is still working on base.sh");
    assert_eq!(only_ticket(&repo.run(&["start", "sync", "--resume"]), "archaeologist"), first);
    assert_has(repo.play(&["status"], script).done(), "Landed 4 of 4");
}

#[test]
fn several_runs_are_told_apart_and_abort_cleans_up() {
    let repo = Repo::for_scripts(&["a", "b"]);
    let [one, two] = ["a.sh", "b.sh"].map(|file| repo.run(&["start", "sync", file]));
    assert_has(repo.guard(&["run", "next"]).err, "--run ID");
    repo.run(&["abort", "--run", text(&one, "run")]);
    repo.write(format!(".unslop/run/open/{}.json", text(&two, "run")), "{");
    assert_has(repo.guard(&["run", "next"]).err, "run abort");
    repo.run(&["abort"]);
    assert_eq!(repo.shell("find ~/.cache -mindepth 2; ls .unslop/run/tickets; git status --porcelain").ok(), "");
}

#[test]
fn a_units_and_a_multi_target_specs_files_land_together_or_not_at_all() {
    let specs = [("lib/lib.unit.spec.md", "## Files\n- `one.sh`\n- `two.json`\n"), ("pair.spec.md", "Two files.\n")];
    for (name, spec) in specs {
        let repo = Repo::for_scripts(&[]);
        repo.write(name, spec);
        if name == "pair.spec.md" {
            repo.write("pair.impl.md", "---\nsource-spec: pair.spec.md\ntargets:\n  - {path: lib/one.sh, language: sh, notes: NOTEWORD}\n  - lib/two.json\n---\n");
        }
        let agents = except(except(script, "tests", "grep -q 1 lib/one.sh && grep -q 1 lib/two.json"), "source", "1\n");
        let ticket = repo.ticket_for("builder", &agents);
        assert_eq!(
            repo.guard(&["run", "brief", text(&ticket, "id")]).ok().contains("NOTEWORD"),
            name == "pair.spec.md"
        );
        repo.write(paths(&ticket, "writes", "source")[0], "1\n");
        only_ticket(&repo.run(&["next"]), "builder");
        assert!(!repo.has("lib/one.sh"));
        repo.play(&["status"], agents).done();
        assert_has(repo.committed_files().join(" "), ".unslop/stamps.json");
        assert_eq!(
            (repo.read("lib/two.json"), repo.guard(&["check"]).code, repo.rows().len()),
            ("1\n".to_owned(), 0, 3)
        );
    }
}

#[test]
fn the_builder_gets_inheritance_resolved_with_permits_and_skills() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write("base.impl.md", "## Strategy\nPARENTPLAN\n\n## Pattern\n- **Errors**: PARENTWAY\n");
    let permit = "blocked-by:\n  - {symbol: pool, reason: not written, resolution: v2, affects: reuse}";
    let own = format!(
        "---\nsource-spec: a.sh.spec.md\nephemeral: false\nextends: base.impl.md\n{permit}\n---\n## Strategy\nOWNPLAN\n"
    );
    repo.write("a.sh.impl.md", &own);
    repo.write(".unslop/skills/sh/SKILL.md", "---\napplies-to: ['*.sh']\nenforcement: constitutional\n---\nSHELLSKILL");
    repo.write(".unslop/skills/py/SKILL.md", "---\napplies-to: ['*.py']\n---\nPYTHONSKILL");
    let played = repo.generate(script);
    played.done();
    for word in
        ["PARENTWAY", "OWNPLAN", "PLANWORD", "blocked-by: pool -- not written", "SHELLSKILL", "binds like a principle"]
    {
        assert_has(played.shown_to("builder"), word);
    }
    ["PARENTPLAN", "extends", "PYTHONSKILL"].iter().for_each(|word| assert_lacks(played.shown_to("builder"), word));
    assert_eq!(repo.read("a.sh.impl.md"), own);

    repo.append("base.impl.md", "- **Logs**: none\n");
    assert_eq!(repo.state("a.sh"), "ghost-stale");
    assert_eq!(repo.generate(script).roles(), ["archaeologist", "builder"]);
    assert_eq!(repo.state("a.sh"), "fresh");
}

#[test]
fn a_complex_concrete_spec_is_kept_and_renewed_until_a_person_edits_it() {
    let repo = Repo::for_scripts(&["a"]);
    let build = |plan: &str| {
        repo.append("a.sh.spec.md", "More.\n");
        repo.generate(except(script, "impl", &format!("---\ncomplexity: high\n---\n## Strategy\n{plan}\n"))).done();
        repo.read("a.sh.impl.md")
    };
    assert_has(build("first"), "ephemeral: false");
    assert_has(build("second"), "second");
    repo.append("a.sh.impl.md", "Mine.\n");
    assert_has(build("third"), "second\nMine.");
}

#[test]
fn the_format_command_runs_before_stamping() {
    let repo = Repo::for_scripts(&["a b"]);
    repo.configure(json!({"test_command": "sh run-tests", "format_command": "sed -i 's/  */ /g' {file}"}));
    repo.generate(except(except(script, "tests", "sh   'a b.sh'\n"), "source", "echo    x\n")).done();
    assert!(repo.read("a b.sh").ends_with("\necho x\n") && repo.read("tests/test_a_b.sh").ends_with("\nsh 'a b.sh'\n"));
    assert_eq!(repo.guard(&["check"]).code, 0);
}

#[test]
fn files_of_one_name_get_tests_of_different_names() {
    let repo = Repo::for_scripts(&["x/util", "y/util"]);
    repo.generate(script).done();
    assert!(repo.has("tests/test_x_util.sh") && repo.has("tests/test_y_util.sh"));
}

#[test]
fn an_abandoned_workspace_is_cleaned_up_and_its_run_can_still_go_on() {
    let repo = Repo::for_scripts(&["a", "b"]);
    let old = only_ticket(&repo.run(&["start", "sync", "a.sh"]), "archaeologist");
    repo.shell("touch --date='15 days ago' ~/.cache/*/*/owner").ok();
    repo.run(&["start", "sync", "b.sh"]);
    assert!(!repo.has(paths(&old, "reads", "spec")[0]));
    repo.run(&["abort", "--run", text(&repo.run(&["start", "sync", "b.sh", "-C", "."]), "run")]);
    repo.play(&["start", "sync", "a.sh"], script).done();
}
