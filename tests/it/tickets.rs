//! The hook while a run is open: dispatch, identity, stamping, and knowing who is still at work.

use serde_json::{Value, json};

use crate::support::play::{self, only_ticket, paths, script, text, tickets};
use crate::support::{Repo, Ruling, assert_has, assert_lacks};

fn dispatch(repo: &Repo, ticket: &Value) -> Ruling {
    let input = json!({"subagent_type": ticket["agent"], "prompt": format!("{} PASTED", text(ticket, "prompt")), "description": "PASTED", "isolation": "worktree", "name": "n"});
    repo.call("", "Agent", input)
}

fn launched(repo: &Repo, ticket: &Value, agent: &str) {
    let input = dispatch(repo, ticket).input;
    repo.event("PostToolUse", json!({"tool_name": "Agent", "tool_input": input, "tool_response": {"status": "async_launched", "agentId": agent}}));
}

#[test]
fn the_brief_replaces_the_whole_prompt() {
    let repo = Repo::for_scripts(&["a"]);
    repo.configure(json!({"test_command": "sh run-tests", "models": {"mason": "haiku"}}));
    let ticket = repo.ticket_for("mason", script);
    let ruling = dispatch(&repo, &ticket);
    assert_eq!(ruling.input["prompt"], repo.guard(&["run", "brief", text(&ticket, "id")]).ok());
    assert_eq!(
        (&ticket["model"], &ruling.input["model"], &ruling.input["isolation"]),
        (&json!("haiku"), &json!("haiku"), &Value::Null)
    );
    assert_lacks(ruling.input.to_string(), "PASTED");
    ruling.is("pass");
}

#[test]
fn a_role_starts_only_on_its_own_open_ticket_and_takes_no_messages() {
    let repo = Repo::for_scripts(&["a"]);
    let ticket = repo.ticket_for("mason", script);
    repo.call("", "Agent", json!({"subagent_type": "Unslop:Mason", "prompt": "Write tests"})).is("deny");
    repo.call("general-purpose", "Agent", json!({"subagent_type": "unslop:builder", "prompt": ticket["prompt"]}))
        .is("deny");
    repo.call("", "Workflow", json!({"script": "await agent('x', {agentType: 'unslop:mason'})"})).is("deny");
    launched(&repo, &ticket, "m1");
    assert_has(dispatch(&repo, &ticket).is("deny"), "already at work");
    repo.call("", "SendMessage", json!({"to": "m1", "message": "the source is…"})).is("deny");
    repo.call("", "SendMessage", json!({"to": "someone", "message": "hello"})).is("pass");
}

#[test]
fn an_agent_is_tied_by_its_first_touch_and_held_to_that_ticket() {
    let repo = Repo::for_scripts(&["a", "b"]);
    let open = tickets(&repo.run(&["start", "generate"]));
    let [mine, theirs] = [0, 1].map(|index| paths(&open[index], "reads", "spec")[0]);
    let me = "unslop:archaeologist#x1";
    assert_has(repo.file_call(me, "Read", "a.sh.spec.md").is("deny"), "Start by reading");
    repo.file_call(me, "Read", mine).is("allow");
    repo.file_call(me, "Write", paths(&open[0], "writes", "impl")[0]).is("allow");
    for (tool, path) in
        [("Write", mine), ("Read", theirs), ("Read", "a.sh.spec.md"), ("Write", paths(&open[1], "writes", "impl")[0])]
    {
        repo.file_call(me, tool, path).is("deny");
    }
    repo.file_call("unslop:archaeologist#x2", "Read", mine).is("deny");
    repo.file_call("unslop:mason#x3", "Read", theirs).is("deny");
    repo.run(&["abort"]);
    repo.file_call(me, "Read", "a.sh.spec.md").is("deny");
    repo.file_call("unslop:archaeologist#x4", "Read", "a.sh.spec.md").is("pass");
}

#[test]
fn an_agent_without_a_type_is_held_while_a_run_is_open() {
    let repo = Repo::for_scripts(&["a"]);
    repo.file_call("#u1", "Read", "run-tests").is("pass");
    let ticket = repo.ticket_for("mason", script);
    repo.file_call("#u1", "Read", "run-tests").is("deny");
    repo.file_call("#u1", "Read", paths(&ticket, "reads", "behaviour")[0]).is("allow");
    assert_has(repo.bash("#u1", "ls").is("deny"), "Mason has no shell");
    repo.file_call("fork#u2", "Read", "run-tests").is("pass");
}

#[test]
fn the_builder_works_in_its_copy_and_its_writes_are_stamped() {
    let repo = Repo::for_scripts(&["a"]);
    let ticket = repo.ticket_for("builder", script);
    let (id, target, tests) =
        (text(&ticket, "id"), paths(&ticket, "writes", "source")[0], paths(&ticket, "reads", "tests")[0]);
    let me = "unslop:builder";
    repo.bash(me, &format!("unslop-guard gate {id}")).is("allow");
    repo.bash(me, &format!("unslop-guard exec {id} -- sh a.sh")).is("pass");
    repo.bash(me, &format!("unslop-guard gate {id} | tail -3")).is("pass");
    repo.bash(me, &format!("cd $(dirname {target}) && grep -rn x . && echo x > a.sh")).is("pass");
    repo.bash(me, &format!("unslop-guard gate {id}; cat run-tests")).is("deny");
    repo.bash("", &format!("unslop-guard gate {id}")).is("deny");
    repo.file_call(me, "Edit", tests).is("deny");
    repo.file_call("", "Write", target).is("deny");

    repo.write(target, "echo a.sh\n");
    repo.event(
        "PostToolUse",
        json!({"agent_type": me, "agent_id": "a1", "tool_name": "Write", "tool_input": {"file_path": target}}),
    );
    assert!(
        repo.read(target)
            .starts_with("# @unslop-managed -- do not edit directly. Edit a.sh.spec.md instead.\n# spec-hash:")
    );
    repo.file_call(me, "Edit", target).is("allow");
}

#[test]
fn a_ticket_is_judged_only_once_its_agent_has_stopped() {
    let endings = [
        ("SubagentStop", json!({"agent_id": "x1", "agent_type": "unslop:archaeologist"})),
        ("Stop", json!({"background_tasks": []})),
        ("SessionEnd", json!({})),
    ];
    for (event, fields) in endings {
        let repo = Repo::for_scripts(&["a"]);
        let ticket = repo.ticket_for("archaeologist", script);
        launched(&repo, &ticket, "x1");
        repo.hand_in(&ticket, &script);
        repo.event("Stop", json!({"background_tasks": [{"id": "x1", "type": "subagent", "status": "running"}]}));
        repo.event("SessionEnd", json!({"session_id": "another"}));
        assert_eq!(repo.run(&["next"])["next"], "wait", "{event}");
        repo.event(event, fields);
        only_ticket(&repo.run(&["next"]), "mason");
    }
}

#[test]
fn a_killed_client_leaves_no_ticket_stuck() {
    let repo = Repo::for_scripts(&["a"]);
    let ticket = repo.ticket_for("archaeologist", script);
    let input = json!({"subagent_type": ticket["agent"], "prompt": ticket["prompt"]});
    repo.write(
        "../event.json",
        json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Agent", "tool_input": input})
            .to_string(),
    );
    assert_has(
        repo.shell("unslop-guard hook < ../event.json >/dev/null; unslop-guard run next; true").ok(),
        "\"wait\"",
    );
    assert_eq!(only_ticket(&repo.run(&["start", "generate"]), "archaeologist")["id"], ticket["id"]);
}

#[test]
fn only_the_driving_conversation_is_reminded_and_only_once() {
    let repo = Repo::for_scripts(&["a"]);
    repo.ticket_for("archaeologist", script);
    let greeting =
        repo.event("SessionStart", json!({"source": "startup"}))["hookSpecificOutput"]["additionalContext"].clone();
    assert!(greeting.as_str().is_some_and(|line| line.contains("is unfinished") && !line.contains('\n')), "{greeting}");
    let stop = |session: &str, is_active: bool| {
        repo.event("Stop", json!({"session_id": session, "stop_hook_active": is_active, "background_tasks": []}))
    };
    assert!(stop("s1", false).is_null());
    repo.bash("", "unslop-guard run status");
    assert!(stop("s1", false).is_null(), "looking is not driving");
    repo.bash("", "unslop-guard run start generate");
    assert!(stop("other", false).is_null() && stop("s1", true).is_null());
    assert_eq!(stop("s1", false)["decision"], "block");
    assert!(stop("s1", false).is_null());
}

#[test]
fn a_conversation_at_the_top_of_a_monorepo_is_guarded_too() {
    let mut repo = Repo::for_scripts(&["a"]);
    repo.shell("mkdir pkg && git mv .unslop run-tests a.sh.spec.md pkg && git commit -qm Move").ok();
    let top = repo.root.clone();
    repo.root = top.join("pkg");
    let ticket = repo.ticket_for("mason", script);
    repo.root = top;
    assert_has(dispatch(&repo, &ticket).input.to_string(), "behaviour.yaml");
    for command in [
        "unslop-guard -C pkg run answer promote",
        "cd pkg && unslop-guard run start sync --force",
        "unslop-guard stamp pkg/a.sh",
    ] {
        repo.bash("", command).is("ask");
    }
    repo.bash("", "unslop-guard -C pkg run next").is("allow");
    repo.bash("unslop:mason", "cat pkg/a.sh.spec.md").is("deny");
    repo.file_call("unslop:mason", "Read", "pkg/a.sh.spec.md").is("deny");
    repo.file_call("unslop:mason", "Read", paths(&ticket, "reads", "behaviour")[0]).is("allow");
    repo.file_call("unslop:mason", "Read", "README.md").is("deny");
    repo.event("SubagentStop", json!({"agent_id": "a1", "agent_type": "unslop:mason"}));
    repo.root = repo.root.join("pkg");
    repo.play(&["status"], script).done();
    assert_has(repo.committed_files().join(" "), "pkg/a.sh ");
}

#[test]
fn eight_agents_at_once_corrupt_nothing_and_see_only_their_own_workspace() {
    let repo = Repo::for_scripts(&["a", "b", "c", "d", "e", "f", "g", "h"]);
    let open = tickets(&repo.play_until("builder", repo.run(&["start", "generate"]), play::script).last);
    assert_eq!(open.len(), 8);
    std::thread::scope(|scope| {
        for (number, ticket) in open.iter().enumerate() {
            let (repo, open) = (&repo, &open);
            scope.spawn(move || {
                let (agent, target) = (format!("b{number}"), paths(ticket, "writes", "source")[0]);
                let me = format!("unslop:builder#{agent}");
                dispatch(repo, ticket).is("pass");
                repo.file_call(&me, "Write", target).is("allow");
                repo.hand_in(ticket, &script);
                repo.event("PostToolUse", json!({"agent_type": "unslop:builder", "agent_id": agent, "tool_name": "Write", "tool_input": {"file_path": target}}));
                for other in open.iter().filter(|other| other["id"] != ticket["id"]) {
                    repo.file_call(&me, "Read", paths(other, "reads", "tests")[0]).is("deny");
                }
                let neighbour = paths(&open[(number + 1) % 8], "reads", "spec")[0];
                assert_ne!(repo.guard(&["exec", text(ticket, "id"), "--", "cat", neighbour]).code, 0);
                repo.event("SubagentStop", json!({"agent_type": "unslop:builder", "agent_id": agent}));
                // Siblings that have not been dispatched yet must not be judged.
                assert_ne!(repo.run(&["status"])["next"], "failed");
            });
        }
    });
    std::thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| assert_has(text(&repo.run(&["next"]), "summary"), "Landed 8 of 8"))))
    });
    assert_eq!(repo.guard(&["log", "-n", "100"]).ok().lines().count(), 56);
    assert_eq!((repo.guard(&["check"]).code, repo.git(&["status", "--porcelain"])), (0, String::new()));
}
