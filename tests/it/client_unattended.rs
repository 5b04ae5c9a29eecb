//! TDD and `run drive` with the real Claude Code.

use serde_json::json;

use crate::client::installed;
use crate::support::client::{CLIENT, troupe};
use crate::support::model::Model;
use crate::support::play::{DISCOVERY, except, pytest, python, script};
use crate::support::{BINARY, Done, Repo, assert_has, assert_lacks};
use crate::tdd::{escalating, project, subjects};

const COMMITS: [&str; 3] = ["red — failing tests", "red(2) — amended scenarios", "green — implementation"];

fn with_client(repo: Repo) -> Repo {
    repo.install("claude", &CLIENT);
    installed(repo)
}

fn unattended(repo: &Repo, model: &Model, arguments: &[&str]) -> Done {
    repo.against(model, BINARY).args(arguments).output().unwrap().into()
}

#[test]
fn a_feature_goes_green_in_a_conversation() {
    let (repo, model) = (installed(project()), troupe(false, Vec::new(), escalating));
    for prompt in ["/unslop:tdd Double it", "/unslop:answer approve", "/unslop:answer reject"] {
        assert_has(repo.converse(&model, prompt, &[]), "Only you can decide");
    }
    assert_has(repo.converse(&model, "/unslop:answer approve", &[]), "double-it is green");
    assert_eq!(subjects(&repo), COMMITS);
}

#[test]
fn a_feature_goes_green_through_tdd_run() {
    let (repo, model) = (with_client(project()), troupe(false, Vec::new(), escalating));
    repo.guard(&["tdd", "new", "Double it"]).ok();
    let steps: [(&[&str], i32); 4] = [
        (&[], 10),
        (&["--decision", "approve"], 12),
        (&["--decision", "reject", "--feedback", "NOWORD"], 12),
        (&["--decision", "approve"], 0),
    ];
    for (options, code) in steps {
        let done = unattended(&repo, &model, &[&["tdd", "run"], options].concat());
        assert_eq!(done.code, code, "{}{}", done.out, done.err);
    }
    assert_eq!(subjects(&repo), COMMITS);
    ["NOWORD", "gate: the tests pass"].iter().for_each(|word| assert_has(model.sent_for("developer"), word));
}

#[test]
fn drive_completes_a_generate_inside_the_same_boundaries() {
    let repo = Repo::for_python();
    repo.write("hand.py", "HANDWORD = 1\n");
    repo.write("CLAUDE.md", "HOUSEWORD\n");
    repo.write("double.py.spec.md", "---\nnon-goals: []\n---\n`double` doubles, unlike @hand.py. SPECWORD\n");
    let repo = with_client(repo);
    let model = troupe(false, ["hand.py", "double.py.spec.md"].map(|name| repo.path(name)).to_vec(), python);
    repo.run(&["start", "generate"]);
    let done = unattended(&repo, &model, &["run", "drive"]);
    assert_has(&done.err, "double.py: Mason starts");
    assert_has(done.ok(), "Landed 1 of 1");
    assert_has(model.sent_for("mason"), "RULEWORD");
    ["HANDWORD", "HOUSEWORD", "SPECWORD"].iter().for_each(|word| assert_lacks(model.sent_for("mason"), word));
    ["HOUSEWORD", "RULEWORD"].iter().for_each(|word| assert_lacks(model.sent_for("builder"), word));
}

#[test]
fn drive_works_in_parallel_and_stops_at_a_question() {
    let repo = with_client(Repo::for_scripts(&["a", "b"]));
    repo.run(&["start", "generate"]);
    let done =
        unattended(&repo, &troupe(false, Vec::new(), except(script, "discovered", DISCOVERY)), &["run", "drive"]);
    assert!(done.err.starts_with("a.sh: the Archaeologist starts\nb.sh: the Archaeologist starts\n"), "{}", done.err);
    assert_eq!((done.code, done.json()["next"].clone()), (10, json!("ask")));
}

#[test]
fn a_spent_budget_or_a_client_that_cannot_work_costs_no_try() {
    let repo = with_client(Repo::for_python());
    let model = troupe(false, Vec::new(), python);
    repo.run(&["start", "generate"]);
    for (key, value) in
        [("max_turns_per_loop", json!(1)), ("max_cost_usd", json!(1e-9)), ("max_wall_clock_minutes", json!(1e-6))]
    {
        repo.configure(json!({"test_command": pytest(), "budgets": {key: value}}));
        let done = unattended(&repo, &model, &["run", "drive"]);
        assert_eq!((done.code, done.err.contains(key)), (13, true), "{}", done.err);
    }
    repo.configure(json!({"test_command": pytest()}));
    let logged_out = Done::from(
        repo.against(&model, BINARY).env_remove("ANTHROPIC_API_KEY").args(["run", "drive"]).output().unwrap(),
    );
    assert_eq!((logged_out.code, logged_out.err.contains("log in")), (2, true), "{}", logged_out.err);
    assert_has(repo.guard(&["run", "status", "--format", "text"]).ok(), "the Archaeologist, try 1 of 3");

    repo.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    assert_has(unattended(&repo, &model, &["run", "drive"]).err, "disableAllHooks");
    assert_lacks(model.sent_for("mason"), "RULEWORD");
    repo.remove(".claude/settings.local.json");
    assert_has(unattended(&repo, &model, &["run", "drive"]).ok(), "Landed 1 of 1");
}
