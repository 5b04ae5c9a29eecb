//! Installing, upgrading and uninstalling.

use std::path::Path;

use serde_json::{Value, json};
use unslop_guard::setup::plugin::FILES;

use crate::support::client::{CLIENT, troupe};
use crate::support::model::{Model, say};
use crate::support::play::{python, text};
use crate::support::{BINARY, Repo, assert_has, assert_lacks};

const HOOK: &str = ".claude/plugins/data/unslop-unslop/unslop-guard";

fn builds_in_claude_code(repo: &Repo, binary: &Path) {
    repo.commit();
    assert_has(repo.converse(&troupe(false, Vec::new(), python), "/unslop:generate", &[]), "Landed 1 of 1");
    assert_eq!(repo.home.join(HOOK).canonicalize().unwrap(), binary.canonicalize().unwrap());
    repo.shell("unslop-guard check && unslop-guard doctor").ok();
}

/// `scripts/test-installs` names each binary that it installs.
#[test]
fn an_installed_binary_builds_a_spec_and_is_the_hook_itself() {
    let (repo, binary) = (Repo::for_python(), std::env::var("INSTALLED").unwrap_or(BINARY.to_owned()));
    assert!(!std::fs::read(&binary).unwrap().starts_with(b"#!"));
    // As a version manager has it.
    std::fs::remove_file(repo.home.join("bin/unslop-guard")).unwrap();
    repo.write_script(repo.home.join("bin/unslop-guard"), &format!("exec '{binary}' \"$@\""));
    repo.shell("unslop-guard init").ok();
    builds_in_claude_code(&repo, Path::new(&binary));
}

#[test]
fn the_plugin_installs_from_a_marketplace_which_uninstall_leaves_to_its_owner() {
    let repo = Repo::for_python();
    FILES.iter().for_each(|(name, text)| repo.write(repo.base.join("market").join(name), text));
    repo.install("claude", &CLIENT);
    repo.shell("claude plugin marketplace add ../market && claude plugin install unslop@unslop").ok();
    std::fs::remove_file(repo.home.join("bin/claude")).unwrap();
    builds_in_claude_code(&repo, Path::new(BINARY));
    let said = repo.guard(&["uninstall"]).ok();
    assert_has(&said, "claude plugin marketplace remove unslop");
    assert_lacks(&said, "No project on this machine");
    assert!(repo.home.join(HOOK).exists());
}

#[test]
fn uninstall_leaves_settings_as_they_were_before_init() {
    let repo = Repo::for_python();
    let of_user = "{\r\n    \"z\": 1.50,\r\n    \"enabledPlugins\": {\r\n        \"other@x\": false\r\n    }\r\n}\r\n";
    let user_settings = repo.home.join(".claude/settings.json");
    repo.write(&user_settings, of_user);
    repo.guard(&["init", "--codex"]).ok();
    repo.guard(&["init"]).ok();
    let is_loaded = || {
        let model = Model::start(|_| say("Fine."));
        repo.converse(&model, "Hello", &[]);
        model.sent_for("").contains("unslop:mason")
    };
    assert!(is_loaded());
    repo.bash("", "unslop-guard uninstall").is("ask");

    repo.guard(&["uninstall", "--project"]).ok();
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? .unslop/.gitignore");
    assert!(!repo.has(".claude") && !repo.has(".agents"));
    assert_has(repo.read(&user_settings), "unslop");

    repo.guard(&["init"]).ok();
    repo.guard(&["uninstall"]).ok();
    assert_eq!(repo.read(&user_settings), of_user);
    assert_eq!(repo.shell("cd; find .claude/plugins .local | grep unslop; grep -rl unslop .claude/plugins").out, "");
    assert_has(repo.guard(&["uninstall"]).ok(), "nothing to remove");
    assert!(!is_loaded());
    repo.guard(&["init"]).ok();
    assert!(is_loaded());
}

#[test]
fn uninstall_changes_nothing_if_a_settings_file_is_broken() {
    let repo = Repo::bare();
    repo.guard(&["init"]).ok();
    repo.write(".claude/settings.local.json", "{");
    assert_eq!(repo.guard(&["uninstall"]).code, 2);
    assert_has(repo.read(".claude/settings.json"), "unslop@unslop");
}

#[test]
fn init_after_an_upgrade_renews_what_an_older_one_wrote() {
    let mut repo = Repo::bare();
    repo.guard(&["init", "--codex"]).ok();
    repo.guard(&["init"]).ok();
    for name in ["roles/retired.md", "SKILL.md"] {
        let hash = unslop_guard::header::hash::of(format!("{name}\nold\n").as_bytes());
        let sealed = format!("old\n\n<!-- `unslop-guard init` renews this file unless it is edited. {hash} -->\n");
        repo.write(format!(".agents/skills/unslop/{name}"), sealed.replace('\n', "\r\n"));
    }
    assert_has(repo.guard(&["doctor"]).out, "of another version: SKILL.md");
    repo.variables.push(("XDG_DATA_HOME".into(), repo.home.join("moved").display().to_string()));
    repo.guard(&["init"]).ok();
    let settings = repo.read(repo.home.join(".claude/settings.json"));
    assert_has(&settings, "moved/unslop/plugin");
    assert_lacks(&settings, ".local");
    assert_has(repo.read(".agents/skills/unslop/SKILL.md"), "name: unslop");
    assert!(!repo.has(".agents/skills/unslop/roles/retired.md"));
}

#[test]
fn the_codex_skills_commands_play_a_run_and_find_a_stray_write() {
    let repo = Repo::for_python();
    repo.managed("other.py", "Other.", "X = 1\n");
    repo.commit();
    assert_has(repo.guard(&["init", "--codex"]).ok(), "reads are not prevented");
    assert!(!repo.has(".claude") && !repo.home.join(".claude").exists());
    let skill = repo.read(".agents/skills/unslop/SKILL.md");
    let follow = |command: &str, filled: &str| {
        assert_has(&skill, &format!("`unslop-guard {command}`"));
        repo.shell(&format!("unslop-guard {filled}"))
    };
    assert_has(follow("run start --help", "run start --help").ok(), "generate");
    let mut directive: Value = follow("run start WORKFLOW ARGUMENTS", "run start generate").json();
    repo.append("other.py", "Y = 2\n");
    while directive["next"] == "dispatch" {
        let ticket = &directive["tickets"][0];
        let role =
            repo.read(format!(".agents/skills/unslop/roles/{}.md", text(ticket, "agent").replace("unslop:", "")));
        assert_lacks(role, "\ntools:");
        assert_has(follow("run brief TICKET", &format!("run brief {}", text(ticket, "id"))).ok(), "## Write");
        repo.hand_in(ticket, &python);
        directive = follow("run next", &format!("run next --run {}", text(&directive, "run"))).json();
    }
    assert_eq!(directive["next"], json!("done"));
    assert_has(follow("check", "check").out, "modified     other.py");
}
