//! The hook's verdicts on file tools, with no run open.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Repo, assert_has, assert_lacks, header};

pub fn sample() -> Repo {
    let repo = Repo::new();
    repo.managed("src/gen.py", "Spec.\n", "LIMIT = 3\n");
    repo.managed("src/né w.py", "Spec.\n", "PRICE = 4\n");
    for name in [
        "src/gen.py.impl.md",
        "src/gen.py.behaviour.yaml",
        "src/gen.py.change.md",
        "src/hand.py",
        "tests/test_gen.py",
        "docs/a.md",
        "README.md",
    ] {
        repo.write(name, "text\n");
    }
    repo.write(".unslop/principles.md", "text\n");
    repo.write(".unslop/archive/src/gen.py.20260101T000000Z", "text\n");
    symlink("../src/gen.py", repo.path("docs/link.py")).unwrap();
    repo.commit();
    repo
}

#[test]
fn each_role_reads_by_file_kind_and_writes_nothing() {
    // Architect, Archaeologist, Mason, Builder, Saboteur.
    let table = [
        ("src/gen.py.spec.md", "yy-yy"),
        ("src/gen.py.impl.md", "-y-y-"),
        ("src/gen.py.behaviour.yaml", "--y--"),
        ("src/GEN.PY.BEHAVIOUR.YAML", "--y--"),
        ("src/gen.py.change.md", "y----"),
        ("src/gen.py", "---yy"),
        ("docs/link.py", "---yy"),
        ("tests/../src/hand.py", "---yy"),
        ("tests/test_gen.py", "--yyy"),
        (".unslop/principles.md", "yy-yy"),
        (".unslop/config.json", "---y-"),
        (".unslop/archive/src/gen.py.20260101T000000Z", "-----"),
        ("src/__pycache__/gen.cpython-311.pyc", "-----"),
        (".git/HEAD", "-----"),
        ("../home/.claude/projects/x.jsonl", "-----"),
    ];
    let repo = sample();
    for (path, expected) in table {
        for (role, may_read) in
            ["architect", "archaeologist", "mason", "builder", "saboteur"].iter().zip(expected.chars())
        {
            let caller = format!("unslop:{role}");
            assert_eq!(
                repo.file_call(&caller, "Read", path).decision,
                if may_read == 'y' { "pass" } else { "deny" },
                "{role} {path}"
            );
            assert_eq!(repo.file_call(&caller, "Write", path).decision, "deny", "{role} {path}");
        }
        repo.file_call("", "Read", path).is("pass");
    }
}

#[test]
fn a_search_is_judged_by_the_files_that_it_can_reach() {
    let repo = sample();
    let cases = [
        ("builder", json!({}), "deny"),
        ("builder", json!({"path": "src"}), "deny"),
        ("builder", json!({"type": "yaml"}), "deny"),
        ("builder", json!({"path": "src", "glob": "*.py *.yaml"}), "deny"),
        ("builder", json!({"path": "src", "glob": "*.{py,yaml}"}), "deny"),
        ("builder", json!({"path": "src", "glob": "*.py"}), "pass"),
        ("builder", json!({"type": "py"}), "pass"),
        ("builder", json!({"path": "tests"}), "pass"),
        ("architect", json!({"glob": "**/*.spec.md"}), "pass"),
        ("architect", json!({"glob": "src/*.md"}), "deny"),
        ("mason", json!({"path": "src/gen.py.behaviour.yaml"}), "pass"),
        ("mason", json!({"path": "docs/link.py"}), "deny"),
    ];
    for (role, input, expected) in cases {
        assert_eq!(repo.call(&format!("unslop:{role}"), "Grep", input.clone()).decision, expected, "{role} {input}");
    }
}

#[test]
fn only_some_roles_see_file_names_and_only_the_projects() {
    let repo = sample();
    let glob =
        |role: &str, pattern: &str| repo.call(&format!("unslop:{role}"), "Glob", json!({"pattern": pattern})).decision;
    assert_eq!([glob("architect", "**/*.py"), glob("mason", "**/*.py")], ["pass", "deny"]);
    assert_eq!(
        [glob("architect", "~/.cache/**"), glob("architect", "*/../../*"), glob("architect", "/etc/*")],
        ["deny"; 3]
    );
}

#[test]
fn a_role_with_a_read_limit_may_use_no_tool_that_cannot_be_judged() {
    let repo = sample();
    for tool in ["Agent", "Skill", "SendMessage", "LSP", "WebFetch", "mcp__files__read", "ToolOfTomorrow"] {
        repo.call("unslop:builder", tool, json!({})).is("deny");
        repo.call("Explore", tool, json!({})).is("pass");
    }
    assert_has(repo.file_call("unslop:mason", "Edit", "tests/test_gen.py").is("deny"), "may not use Edit");
}

#[test]
fn nobody_edits_a_managed_file_by_any_of_its_names() {
    let repo = sample();
    symlink("src", repo.path("alias")).unwrap();
    symlink(repo.path("src/gen.py"), repo.base.join("outside.py")).unwrap();
    std::fs::hard_link(repo.path("src/gen.py"), repo.path("docs/hard.txt")).unwrap();
    std::fs::hard_link(repo.path("src/gen.py"), repo.base.join("hard.txt")).unwrap();
    for path in [
        "src/gen.py",
        "docs/../src/gen.py",
        "docs/link.py",
        "alias/gen.py",
        "../outside.py",
        "docs/hard.txt",
        "../hard.txt",
    ] {
        for caller in ["", "general-purpose", "fork", "#a7"] {
            assert_has(
                repo.file_call(caller, "Edit", path).is("deny"),
                "Edit src/gen.py.spec.md, then run /unslop:sync",
            );
        }
    }
    repo.call("", "NotebookEdit", json!({"notebook_path": repo.path("src/gen.py")})).is("deny");
    repo.call("", "Write", json!({"file_path": "src/né w.py"})).is("deny");
}

#[test]
fn a_link_does_not_change_what_a_file_is_to_a_role() {
    let repo = sample();
    std::fs::hard_link(repo.path("src/gen.py.behaviour.yaml"), repo.path("src/hard.py")).unwrap();
    symlink("hand.py", repo.path("src/x.behaviour.yaml")).unwrap();
    repo.file_call("unslop:builder", "Read", "src/hard.py").is("deny");
    repo.file_call("unslop:mason", "Read", "src/x.behaviour.yaml").is("deny");
}

#[test]
fn ordinary_work_passes_in_silence() {
    let repo = sample();
    repo.write("docs/howto.md", format!("It looks like this:\n{}", header("#", "src/gen.py.spec.md", "", "")));
    repo.write("backup/gen.py", repo.read("src/gen.py"));
    for path in [
        "src/gen.py.spec.md",
        "src/hand.py",
        "src/new/file.py",
        "docs/howto.md",
        "backup/gen.py",
        ".unslop/principles.md",
        "../scratch.py",
    ] {
        let input = json!({"file_path": repo.path(path), "content": "x"});
        assert!(repo.event("PreToolUse", json!({"tool_name": "Write", "tool_input": input})).is_null(), "{path}");
    }
}

#[test]
fn a_file_stays_managed_with_code_above_its_header() {
    let repo = sample();
    repo.write("src/gen.py", "import os\n".repeat(5000) + &repo.read("src/gen.py"));
    repo.file_call("", "Write", "src/gen.py").is("deny");
}

#[test]
fn a_protected_tail_and_a_merge_conflict_are_open_to_anyone() {
    let repo = sample();
    let start = header("#", "src/gen.py.spec.md", "Spec.\n", "LIMIT = 3\n") + "# managed-end-line:5\nLIMIT = 3\n";
    repo.write("src/gen.py", format!("{start}mine = 3\n").replace('\n', "\r\n"));
    let edit = |old: &str, new: &str, all: bool| {
        repo.call(
            "",
            "Edit",
            json!({"file_path": repo.path("src/gen.py"), "old_string": old, "new_string": new, "replace_all": all}),
        )
        .decision
    };
    assert_eq!([edit("mine", "ours", false), edit("3\nmine", "3\nours", false)], ["pass"; 2]);
    assert_eq!([edit("= 3", "= 4", true), edit("line:5", "line:4", false), edit("absent", "x", false)], ["deny"; 3]);
    repo.call("", "Write", json!({"file_path": repo.path("src/gen.py"), "content": start + "other = 1\n"})).is("pass");
    repo.bash("", "echo 'more = 1' >> src/gen.py").is("pass");

    repo.git(&["restore", "src/gen.py"]);
    repo.shell(
        "git switch -qc side && sed -i s/3/4/ src/gen.py && unslop-guard stamp src/gen.py && git commit -qam Side",
    )
    .ok();
    repo.shell("git switch -q main && sed -i 's/= 3/= 5/' src/gen.py && unslop-guard stamp src/gen.py && git commit -qam Main; ! git merge side").ok();
    assert_eq!(repo.state("src/gen.py"), "conflict");
    repo.file_call("", "Write", "src/gen.py").is("pass");
}

#[test]
fn the_guards_settings_need_the_person_and_run_state_is_closed() {
    let mut repo = sample();
    repo.variables.push(("CLAUDE_PLUGIN_ROOT".into(), repo.base.join("plugin").display().to_string()));
    symlink(".unslop/config.json", repo.path("settings")).unwrap();
    std::fs::hard_link(repo.path(".unslop/config.json"), repo.path("twin.txt")).unwrap();
    let settings = [
        ".unslop/config.json",
        ".unslop/roles.yaml",
        ".unslop/stamps.json",
        ".UNSLOP/Config.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
    ];
    for path in settings.into_iter().chain([
        "settings",
        "twin.txt",
        "../home/.claude/settings.json",
        "../plugin/hooks/hooks.json",
        "../home/bin/unslop-guard",
    ]) {
        assert_eq!(repo.file_call("", "Write", path).decision, "ask", "{path}");
    }
    for path in [".unslop/run/open/x.json", "../home/.cache/unslop-workspaces/x/write/a.py"] {
        repo.file_call("", "Write", path).is("deny");
    }
}

#[test]
fn mcp_tools_that_write_are_held_to_the_same_rules() {
    let repo = sample();
    let cases = [
        ("mcp__fs__write_file", json!({"path": "src/gen.py", "content": "x"}), "deny"),
        ("mcp__fs__move_file", json!({"source": "src/gen.py", "destination": "x.py"}), "deny"),
        ("mcp__ide__replace_text", json!({"edits": [{"filePath": repo.path("src/gen.py")}]}), "deny"),
        ("mcp__fs__edit_file", json!({"path": ".unslop/config.json"}), "ask"),
        ("mcp__fs__copy_file", json!({"source": "src/gen.py", "destination": "x.py"}), "pass"),
        ("mcp__fs__read_file", json!({"path": "src/gen.py"}), "pass"),
        ("mcp__forge__create_review_comment", json!({"path": "src/gen.py"}), "pass"),
    ];
    for (tool, input, expected) in cases {
        assert_eq!(repo.call("", tool, input).decision, expected, "{tool}");
    }
}

#[test]
fn linked_worktrees_and_nested_projects_are_guarded_as_their_own() {
    let repo = sample();
    repo.git(&["worktree", "add", "--quiet", ".claude/worktrees/w"]);
    repo.write("inner/.unslop/config.json", "{}");
    repo.write("inner/a.py.spec.md", "Spec.");
    repo.write("inner/a.py", header("#", "a.py.spec.md", "Spec.", "A") + "A");
    assert_has(repo.file_call("", "Write", ".claude/worktrees/w/src/gen.py").is("deny"), ": src/gen.py is generated");
    assert_has(repo.file_call("", "Write", "inner/a.py").is("deny"), "Edit a.py.spec.md");
    repo.bash("", "cd .claude/worktrees/w && git restore src/gen.py && sed -i s/a/b/ src/hand.py").is("pass");
    repo.bash("", "rm -rf .claude/worktrees/w").is("pass");
}

#[test]
fn the_guard_holds_when_the_conversation_and_its_project_variable_are_in_different_checkouts() {
    let mut repo = sample();
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    let (main, linked) = (repo.root.clone(), repo.base.join("linked"));
    for (cwd, variable) in [(&main, &linked), (&linked, &main)] {
        repo.root = cwd.clone();
        repo.variables = vec![("CLAUDE_PROJECT_DIR".into(), variable.display().to_string())];
        for checkout in [&main, &linked] {
            repo.file_call("general-purpose", "Write", checkout.join("src/gen.py")).is("deny");
            repo.file_call("general-purpose", "Write", checkout.join("src/hand.py")).is("pass");
            repo.file_call("unslop:mason", "Read", checkout.join("src/hand.py")).is("deny");
        }
    }
}

#[test]
fn an_agent_cannot_slip_its_limits_or_a_ticket_by_starting_another() {
    let repo = sample();
    repo.write(".unslop/roles.yaml", "roles:\n  tidy:\n    write: [docs]\n");
    let start = |caller, agent| repo.call(caller, "Agent", json!({"subagent_type": agent, "prompt": "x"})).decision;
    assert_eq!(
        [start("tidy", "Explore"), start("Explore", "unslop:mason"), start("Explore", "tidy")],
        ["deny", "deny", "pass"]
    );
}

#[test]
fn a_project_gives_its_own_subagents_boundaries() {
    let repo = sample();
    repo.write(".unslop/roles.yaml", "\u{feff}roles:\r\n  writer:  # docs\r\n    read: [docs, \"*.spec.md\", \"!docs/secret*\"]\r\n    write: docs/**\r\n  tidy:\r\n    write: []\r\n");
    for (tool, path, expected) in [
        ("Read", "src/gen.py.spec.md", "pass"),
        ("Read", "src/hand.py", "deny"),
        ("Read", "docs/secret.md", "deny"),
        ("Write", "docs/b.md", "pass"),
        ("Write", "README.md", "deny"),
        ("Write", "docs/link.py", "deny"),
    ] {
        assert_eq!(repo.file_call("writer", tool, path).decision, expected, "{tool} {path}");
    }
    let shell = |caller, command| repo.bash(caller, command).decision;
    assert_eq!(
        [shell("writer", "cat docs/a.md"), shell("writer", "cat src/hand.py"), shell("writer", "make")],
        ["pass", "deny", "deny"]
    );
    assert_eq!(
        [shell("tidy", "make"), shell("tidy", "rm README.md"), shell("other", "rm README.md")],
        ["pass", "deny", "pass"]
    );
}

#[test]
fn broken_settings_open_no_boundary_and_can_be_repaired() {
    let repo = sample();
    repo.write(".unslop/config.json", "{ broken");
    for roles in [
        "roles: [",
        "roles:\n  writer:\n    raed: [docs]",
        "roles:\n  unslop:mason:\n    read: ['**']",
        "roles:\n  writer:\n    read:\n      - !secret",
    ] {
        repo.write(".unslop/roles.yaml", roles);
        assert_has(repo.file_call("writer", "Read", "src/hand.py").is("deny"), ".unslop/roles.yaml:");
        repo.file_call("unslop:mason", "Read", "src/hand.py").is("deny");
        repo.file_call("", "Write", "src/gen.py").is("deny");
        repo.file_call("", "Write", ".unslop/roles.yaml").is("ask");
        repo.file_call("", "Write", ".unslop/config.json").is("ask");
        repo.bash("", "cargo build").is("pass");
    }
}

#[test]
fn a_bad_event_blocks_in_a_project_and_nowhere_else() {
    let (project, elsewhere) = (sample(), Repo::bare());
    let deep = format!(r#"{{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{}"#, "[".repeat(1_000_000));
    let events = [
        "",
        "{",
        "[]",
        r#"{"hook_event_name":"PreToolUse"}"#,
        r#"{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":7}}"#,
        &deep,
    ];
    for event in events.map(str::to_owned).into_iter().chain([" ".repeat(65 << 20)]) {
        let blocked = project.hook_raw(event.as_bytes());
        assert_eq!(blocked.code, 2, "{event:.80}");
        assert_has(blocked.err, "unslop-guard doctor");
        assert_eq!(elsewhere.hook_raw(event.as_bytes()).ok(), "");
    }
    assert_ne!(
        project.hook_raw(br#"{"hook_event_name": "Stop", "stop_hook_active": 7}"#).code,
        2,
        "a blocked Stop would loop"
    );
    assert!(project.event("EventOfTomorrow", json!({})).is_null());
}

#[test]
fn outside_a_project_the_hook_does_nothing() {
    let repo = Repo::bare();
    repo.managed("a.py", "Spec.", "A = 1\n");
    repo.file_call("", "Write", "a.py").is("pass");
    repo.file_call("unslop:mason", "Read", "a.py").is("pass");
    repo.bash("", "unslop-guard stamp a.py; echo > ~/.claude/settings.json").is("pass");
    repo.call("", "Agent", json!({"subagent_type": "unslop:mason", "prompt": "x"})).is("pass");
    assert!(repo.event("SessionStart", json!({})).is_null() && !repo.has(".unslop"));
}

#[test]
fn refusals_are_logged_without_contents_in_bounded_space() {
    let repo = sample();
    repo.call("", "Write", json!({"file_path": repo.path("src/gen.py"), "content": "PRIVATEWORD"})).is("deny");
    repo.bash("unslop:mason", "echo PRIVATEWORD").is("deny");
    let log = repo.guard(&["log"]).ok();
    assert_has(&log, "deny main Write [managed-file] src/gen.py is generated");
    assert_has(&log, "deny unslop:mason Bash [no-shell]");
    assert_lacks(repo.read(".unslop/run/refusals.jsonl"), "PRIVATEWORD");
    for _ in 0..2 {
        repo.write(".unslop/run/refusals.jsonl", "\n".repeat(600 << 10));
        repo.file_call("", "Write", "src/gen.py").is("deny");
    }
    assert!(repo.shell("cat .unslop/run/refusals* | wc -c").ok().trim().parse::<usize>().unwrap() < 700 << 10);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn explain_names_the_deciding_rule() {
    let repo = sample();
    let explain = |arguments: &[&str]| repo.guard(&[&["explain"], arguments].concat()).ok();
    assert_has(explain(&["mason", "Read", "src/hand.py"]), "deny [read-boundary] Mason may not read src/hand.py");
    assert_has(explain(&["builder", "read", "src/hand.py"]), "pass [read-boundary]");
    assert_has(explain(&["main", "Bash", "rm -r src"]), "deny [managed-file]");
    assert_has(explain(&["main", "Bash", "unslop-guard stamp src/gen.py"]), "ask [needs-person]");
    assert_has(explain(&["builder", "Grep", r#"{"type": "yaml"}"#]), "deny [search-boundary]");
    assert_eq!(repo.guard(&["log"]).ok(), "Nothing has been refused.\n");
}
