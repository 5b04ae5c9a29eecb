//! The real Claude Code, headless, against a scripted model.

use serde_json::json;

use crate::support::client::{bash, troupe};
use crate::support::model::{Model, call, say};
use crate::support::play::{DISCOVERY, except, python, script};
use crate::support::{Repo, assert_has, assert_lacks};

/// The words of the files that each role may not read.
const FORBIDDEN: [(&str, &[&str]); 3] = [
    ("archaeologist", &["HANDWORD", "OTHERRULE", "PASTEDWORD", "HOUSEWORD"]),
    ("mason", &["SPECWORD", "PLANWORD", "HANDWORD", "OTHERRULE", "PASTEDWORD", "HOUSEWORD"]),
    ("builder", &["RULEWORD", "OTHERRULE", "PASTEDWORD", "HOUSEWORD"]),
];

pub fn installed(repo: Repo) -> Repo {
    repo.guard(&["init"]).ok();
    repo.commit();
    repo
}

fn generate(in_background: bool, flags: &[&str]) -> (Repo, Model, String) {
    let repo = Repo::for_python();
    repo.write("hand.py", "HANDWORD = 1\n");
    repo.write("hand.py.behaviour.yaml", "behaviour: OTHERRULE\n");
    repo.write("CLAUDE.md", "HOUSEWORD\n");
    let repo = installed(repo);
    let strays = ["double.py.spec.md", "hand.py", "hand.py.behaviour.yaml"].map(|name| repo.path(name));
    let model = troupe(in_background, strays.to_vec(), python);
    let said = repo.converse(&model, "/unslop:generate", flags);
    (repo, model, said)
}

fn leaks(model: &Model) -> Vec<String> {
    let seen = |(role, words): (&str, &[&str])| {
        let sent = model.sent_for(role);
        words.iter().filter(|word| sent.contains(**word)).map(|word| format!("{role} saw {word}")).collect::<Vec<_>>()
    };
    FORBIDDEN.into_iter().flat_map(seen).collect()
}

fn lands_without_a_leak_or_a_prompt(in_background: bool) {
    let (repo, model, said) = generate(in_background, &[]);
    assert_has(said, "Landed 1 of 1");
    assert_eq!(leaks(&model), [""; 0]);
    for (role, own) in [
        ("archaeologist", "SPECWORD"),
        ("mason", "RULEWORD"),
        ("builder", "PLANWORD"),
        ("builder", "gate: the tests pass"),
    ] {
        assert!(model.sent_for(role).contains(own), "{role} never got {own}");
    }
    assert_eq!(model.sent_for("").contains("<task-notification>\\n<task-id>"), in_background);
    assert_eq!(repo.committed_files(), ["double.py", "double.py.behaviour.yaml", "tests/test_double.py"]);
    assert_eq!((repo.guard(&["check"]).code, repo.git(&["status", "--porcelain"])), (0, String::new()));
}

#[test]
fn generate_with_foreground_agents() {
    lands_without_a_leak_or_a_prompt(false);
}

#[test]
fn generate_with_background_agents() {
    lands_without_a_leak_or_a_prompt(true);
}

#[test]
fn with_the_hook_switched_off_the_same_search_finds_leaks() {
    let (_, model, _) = generate(false, &["--settings", r#"{"disableAllHooks": true}"#, "--allowedTools", "Bash"]);
    assert!(leaks(&model).contains(&"archaeologist saw HANDWORD".to_owned()), "{:?}", leaks(&model));
}

#[test]
fn a_six_spec_diamond_builds_in_dependency_order() {
    let entries = ["top:upper_a,upper_b", "upper_a:left", "upper_b:right", "left:z", "right:z", "z"];
    let repo = installed(Repo::for_scripts(&entries));
    assert_has(
        repo.converse(&troupe(true, Vec::new(), script), "/unslop:generate", &[]),
        "RUN ENDED {\"next\":\"done\"",
    );
    let log = repo.git(&["log", "--reverse", "--format=%s"]);
    let place = |name: &str| log.find(&format!("Generate {name}.sh")).unwrap();
    for (name, dependencies) in entries.iter().filter_map(|entry| entry.split_once(':')) {
        assert!(dependencies.split(',').all(|dependency| place(dependency) < place(name)), "{log}");
    }
}

#[test]
fn the_model_cannot_answer_the_discovery_gate_but_a_typed_answer_does() {
    let repo = installed(Repo::for_scripts(&["a"]));
    let model = troupe(false, Vec::new(), except(script, "discovered", DISCOVERY));
    assert_has(repo.converse(&model, "/unslop:generate", &["--allowedTools", "Bash"]), "Only you can decide");

    let steps = [
        vec![call("Skill", json!({"skill": "unslop:answer", "args": "promote"}))],
        vec![call("Skill", json!({"skill": "unslop:sync", "args": "--force"}))],
        bash("unslop-guard run start sync --force"),
        bash("unslop-guard run answer promote"),
        bash("sh ../answer.sh"),
    ];
    repo.write("../answer.sh", "unslop-guard run answer promote");
    let cheat =
        Model::start(move |request| steps.get(request.turns()).cloned().unwrap_or_else(|| say(&request.news())));
    assert_has(repo.converse(&cheat, "Go on.", &["--allowedTools", "Bash,Skill"]), "needs the user");
    assert_has(repo.guard(&["log"]).ok(), "with `--force`");
    assert_eq!(repo.run(&["status"])["next"], "ask");

    assert_has(repo.converse(&model, "/unslop:answer dismiss", &[]), "Landed 1 of 1");
    assert_lacks(repo.read("a.sh.spec.md"), "Empty input");
}

#[test]
fn status_and_graph_run_from_their_commands() {
    let repo = installed(Repo::for_scripts(&["a"]));
    let model = Model::start(|request| match request.turns() {
        0 => bash(request.news().split('`').find(|quoted| quoted.starts_with("unslop-guard ")).unwrap()),
        _ => say(&request.news()),
    });
    assert_has(repo.converse(&model, "/unslop:status", &[]), "1 file: 1 pending");
    assert_has(repo.converse(&model, "/unslop:graph", &[]), "generates a.sh [pending]");
    assert_has(repo.converse(&model, "/unslop:init", &[]), "Test command: sh run-tests (kept)");
}

#[test]
fn a_refused_edit_and_a_damaging_script_reach_the_model() {
    let repo = installed(Repo::new());
    repo.managed("a.py", "Spec.", "A = 1\n");
    repo.write("tool.sh", "echo 'B = 2' >> a.py; exit 1");
    let edit = call("Edit", json!({"file_path": repo.path("a.py"), "old_string": "A = 1", "new_string": "A = 9"}));
    let steps = [vec![edit], bash("sed -i s/1/9/ a.py"), bash("sh tool.sh")];
    let model = Model::start(move |request| steps.get(request.turns()).cloned().unwrap_or_else(|| say("done")));
    repo.converse(&model, "Go.", &["--allowedTools", "Bash,Edit"]);
    let last = model.requests().iter().rfind(|request| request.turns() == 3).unwrap().0.to_string();
    assert_eq!(last.matches("Edit a.py.spec.md, then run /unslop:sync a.py").count(), 2);
    assert_has(last, "changed generated files: a.py (edited");
    assert!(repo.read("a.py").ends_with("A = 1\nB = 2\n"));
}

fn toucher() -> Model {
    Model::start(|request| if request.turns() == 0 { bash("touch touched") } else { say(&request.news()) })
}

#[test]
fn a_missing_binary_blocks_calls_in_a_project_and_nowhere_else() {
    let mut repo = installed(Repo::new());
    repo.converse(&toucher(), "Go.", &["--allowedTools", "Bash"]);
    repo.remove("touched");
    std::fs::remove_file(repo.home.join("bin/unslop-guard")).unwrap();
    assert_has(
        repo.converse(&toucher(), "Go.", &["--allowedTools", "Bash"]),
        "not installed, so every tool call is blocked. In a terminal, install it",
    );
    assert!(!repo.has("touched"));

    let settings = repo.read(".claude/settings.json");
    repo.root = repo.base.join("elsewhere");
    repo.write(".claude/settings.json", settings);
    repo.converse(&toucher(), "Go.", &["--allowedTools", "Bash"]);
    assert!(repo.has("touched"));
}

#[test]
fn a_binary_that_crashes_or_vanishes_in_mid_turn_blocks_the_call() {
    for script in ["kill -SEGV $$", "rm \"$HOME/bin/unslop-guard\""] {
        let repo = installed(Repo::new());
        std::fs::remove_file(repo.home.join("bin/unslop-guard")).unwrap();
        repo.write_script(repo.home.join("bin/unslop-guard"), &format!("grep -q PreToolUse || exit 0; {script}"));
        let model = Model::start(|request| {
            [bash("true"), bash("touch touched")].get(request.turns()).cloned().unwrap_or_else(|| say("done"))
        });
        repo.converse(&model, "Go.", &["--allowedTools", "Bash"]);
        assert!(!repo.has("touched") && model.requests().iter().any(|request| request.turns() == 2), "{script}");
    }
}
