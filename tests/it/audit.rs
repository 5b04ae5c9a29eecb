//! What the hook says after a command that it could not see through.

use serde_json::json;

use crate::boundaries::sample;
use crate::support::{Repo, assert_has, assert_lacks};

/// Runs a command between its two hook events, and gives what the model is told.
fn around(repo: &Repo, command: &str) -> String {
    repo.bash("", command).is("pass");
    let event = if repo.shell(command).code == 0 { "PostToolUse" } else { "PostToolUseFailure" };
    let reply = repo.event(event, json!({"tool_name": "Bash", "tool_input": {"command": command}, "duration_ms": 1}));
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn it_names_what_changed_and_restores_nothing() {
    let repo = sample();
    repo.write("tool.sh", "echo 'B = 2' >> src/gen.py; rm src/n*w.py; echo x >> src/hand.py; exit 1");
    let told = around(&repo, "sh tool.sh");
    assert_has(&told, "src/gen.py (edited; its spec is src/gen.py.spec.md), src/né w.py (removed;");
    assert_has(&told, "git restore");
    assert_lacks(&told, "hand.py");
    assert_has(repo.read("src/gen.py"), "B = 2");
    assert_eq!(around(&repo, "sh -c 'uptime'"), "", "earlier damage is not blamed on a later command");
}

#[test]
fn a_stripped_header_and_a_restored_time_do_not_hide_a_change() {
    let repo = sample();
    repo.write("tool.sh", "cp -p src/gen.py old; sed -i 1,2d src/gen.py; touch -r old src/gen.py");
    assert_has(around(&repo, "sh tool.sh"), "src/gen.py (edited");
}

#[test]
fn moving_through_history_is_not_damage_and_new_files_are_watched() {
    let repo = sample();
    repo.git(&["switch", "--quiet", "--create", "side"]);
    repo.managed("src/gen.py", "Other.\n", "LIMIT = 9\n");
    repo.managed("added.py", "Spec.\n", "A = 1\n");
    repo.commit();
    assert_eq!(around(&repo, "git switch main") + &around(&repo, "git switch side"), "");
    repo.write("tool.sh", "echo x >> added.py");
    assert_has(around(&repo, "sh tool.sh"), "added.py (edited");
}

#[test]
fn a_read_only_command_costs_no_scan() {
    let repo = sample();
    assert_eq!(
        around(&repo, "cd src && grep -rn LIMIT . | head -5 && git status --short && find . | xargs wc -l; ls"),
        ""
    );
    assert!(!repo.has(".unslop/run"));
}
