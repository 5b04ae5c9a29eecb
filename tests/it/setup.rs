//! `init` and `doctor`.

use crate::support::{Repo, assert_has};

#[test]
fn init_detects_each_stacks_test_command() {
    let cases = [
        ("pyproject.toml", "[tool.pytest.ini_options]", "python3 -m pytest -q"),
        ("clamp.py.spec.md", "", "python3 -m pytest -q"),
        ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}", "npm test"),
        ("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\""}}"#, "none found"),
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test ./..."),
        ("Makefile", "all:\r\ncheck test: all\r\n", "make test"),
        ("Makefile", "test := 1\n", "none found"),
        (".unslop/config.md", "## Test Command\n\n`just check`\n", "just check"),
    ];
    for (name, text, command) in cases {
        let repo = Repo::bare();
        repo.write(name, text);
        assert_has(repo.guard(&["init"]).ok(), &format!("Test command: {command}"));
        assert_eq!(repo.read(".unslop/config.json").contains(command), command != "none found");
    }
}

#[test]
fn init_keeps_existing_settings_and_is_safe_to_repeat() {
    let repo = Repo::bare();
    repo.write("Cargo.toml", "");
    repo.write(
        ".claude/settings.json",
        "{\r\n    \"z\": 1.50,\r\n    \"enabledPlugins\": {\r\n        \"other@x\": false\r\n    }\r\n}\r\n",
    );
    repo.write(".unslop/config.json", "{\n  // ours\n  \"models_note\": \"x\"\n}\n");
    repo.guard(&["init"]).ok();
    let expected = "{\r\n    \"z\": 1.50,\r\n    \"enabledPlugins\": {\r\n        \"other@x\": false,\r\n        \"unslop@unslop\": true\r\n    }\r\n}\r\n";
    assert_eq!(repo.read(".claude/settings.json"), expected);
    assert_eq!(
        repo.read(".unslop/config.json"),
        "{\n  // ours\n  \"models_note\": \"x\",\n  \"test_command\": \"cargo test\"\n}\n"
    );

    repo.replace(".unslop/config.json", "cargo test", "mine");
    let everything = || repo.shell("find . ~ -type f -not -path './.git/*' | sort | xargs cksum").ok();
    let before = everything();
    repo.write("src/keep", "");
    repo.guard(&["-C", "src", "init"]).ok();
    repo.remove("src/keep");
    assert_eq!(everything(), before);
}

#[test]
fn init_writes_nothing_if_a_settings_file_is_broken() {
    let repo = Repo::bare();
    repo.write(".claude/settings.json", "{\n\"a\": ]");
    assert_has(repo.guard(&["init"]).err, "settings.json:2");
    assert!(!repo.has(".unslop"));
}

#[test]
fn doctor_proves_the_guard_live_and_catches_each_way_that_it_is_not() {
    let plugin = "~/.local/share/unslop/plugin";
    let faults = [
        ("echo '{\"disableAllHooks\": true}' > .claude/settings.local.json".to_owned(), "hooks are disabled"),
        (
            "echo '{\"enabledPlugins\": {\"unslop@unslop\": false}}' > .claude/settings.local.json".to_owned(),
            "plugin is disabled",
        ),
        (format!("sed -i s/0.1.0/0.0.1/ {plugin}/.claude-plugin/plugin.json"), "version mismatch"),
        (format!("echo '{{' > {plugin}/hooks/hooks.json"), "turns every hook off"),
        ("echo 'echo 2.1.9 \\(Claude Code\\)' >> ~/bin/claude; sed -i 2d ~/bin/claude".to_owned(), "too old"),
        ("ln -sf /bin/true ~/bin/unslop-guard".to_owned(), "an edit of a managed file got `pass`"),
        ("rm ~/bin/unslop-guard".to_owned(), "not on PATH"),
        ("echo 'roles: [' > .unslop/roles.yaml".to_owned(), "roles.yaml:"),
    ];
    for (fault, message) in faults {
        let repo = Repo::bare();
        repo.write_script(repo.home.join("bin/claude"), "echo '2.1.358 (Claude Code)'");
        repo.guard(&["init", "--test-command", "make test"]).ok();
        assert!(repo.guard(&["doctor"]).ok().lines().all(|line| line.starts_with("ok")));
        repo.shell(&fault).ok();
        let done = repo.guard(&["doctor"]);
        assert_has(&done.out, message);
        assert_eq!(done.code, 1, "{fault}");
    }
}

#[test]
fn an_upgraded_binary_renews_the_unpacked_plugin() {
    let mut repo = Repo::bare();
    repo.guard(&["init"]).ok();
    let plugin = repo.home.join(".local/share/unslop/plugin");
    repo.write(plugin.join("agents/mason.md"), "old");
    repo.write(plugin.join("commands/retired.md"), "old");
    repo.variables.push(("CLAUDE_PLUGIN_ROOT".into(), plugin.display().to_string()));
    assert_has(repo.event("SessionStart", serde_json::json!({})).to_string(), "/reload-plugins");
    assert!(
        repo.read(plugin.join("agents/mason.md")).contains("name: mason")
            && !plugin.join("commands/retired.md").exists()
    );
}

#[test]
fn init_writes_nothing_if_any_step_would_fail() {
    let faults = [
        ("rm -rf .git", "needs a git repository"),
        ("mkdir .claude; echo '{\"enabledPlugins\": null}' > .claude/settings.json", "has no place"),
        ("mkdir ~/.claude; echo '[]' > ~/.claude/settings.json", "has no place"),
        ("touch .github", "is not a folder"),
        ("touch .claude", "is not a folder"),
        ("touch ~/.local", "cannot write"),
    ];
    for (fault, message) in faults {
        let repo = Repo::bare();
        repo.write(".sluice/config.yaml", "test: {command: make}");
        let everything = || repo.shell("find . ~ | sort").ok();
        repo.shell(fault).ok();
        let before = everything();
        assert_has(repo.guard(&["init", "--ci"]).err, message);
        assert_eq!(everything(), before, "{fault}");
    }
}

#[test]
fn a_project_for_codex_alone_needs_nothing_of_claude_code() {
    let repo = Repo::bare();
    repo.write(repo.home.join(".claude/settings.json"), "{bad");
    repo.guard(&["init", "--codex"]).ok();
    assert_has(repo.guard(&["doctor"]).ok(), "reads are not prevented");
    repo.remove(".agents/skills/unslop/roles/mason.md");
    assert_eq!(repo.guard(&["doctor"]).code, 1);
    repo.guard(&["init", "--codex"]).ok();
    repo.guard(&["doctor"]).ok();
    repo.write(".claude/settings.json", r#"{"enabledPlugins": {"unslop@unslop": true}}"#);
    assert_eq!(repo.guard(&["doctor"]).code, 1);
}
