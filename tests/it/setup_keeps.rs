//! `init` and `uninstall` leave alone what they did not write.

use crate::support::{Repo, assert_has, assert_lacks};

const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".agents/skills/unslop";

#[test]
fn uninstall_keeps_every_comment() {
    let cases = [
        ("{PLUGINS: {\n OURS // , \"x@y\": true\n}}", "{PLUGINS: {\n // , \"x@y\": true\n}}"),
        (
            "{\n \"a\": 1,\n // team\n PLUGINS: {\n  OURS\n } // ask Bob\n}\n",
            "{\n \"a\": 1\n // team\n // ask Bob\n}\n",
        ),
        ("{PLUGINS: {\"x@y\": true, /* about x */ OURS }}", "{PLUGINS: {\"x@y\": true /* about x */ }}"),
        ("{PLUGINS: { OURS, /* x */ \"x@y\": true }}", "{PLUGINS: { /* x */ \"x@y\": true }}"),
        ("{PLUGINS: {\"unslop@unslop\": /* é */ true /* b */, \"x\": 1}}", "{PLUGINS: {/* é */ /* b */ \"x\": 1}}"),
        ("{PLUGINS: // why\r\n{OURS}}", "{// why\r\n}"),
        ("{PLUGINS: {OURS, OURS}, \"a\": 1, PLUGINS: {OURS}}", "{\"a\": 1}"),
    ];
    let repo = Repo::new();
    let filled = |text: &str| text.replace("PLUGINS", "\"enabledPlugins\"").replace("OURS", "\"unslop@unslop\": true");
    for (before, after) in cases {
        repo.write(SETTINGS, filled(before));
        repo.guard(&["uninstall", "--project"]).ok();
        assert_eq!(repo.read(SETTINGS), filled(after));
    }
}

#[test]
fn settings_of_any_layout_come_back_byte_for_byte() {
    let layouts = [
        "{\"a\":1}",
        "{ \"a\": 1, }\n",
        "{\n \"a\": 1 }",
        "{\n\t\"a\": 1,\n\t// last\n}\n",
        "{\n \"a\": 1 // about a\n\n}\n",
        "{\r\n // note\r\n}\r\n",
        "{\n  \"enabledPlugins\": { /* none */ }\n}\n",
        "{ \"enabledPlugins\": {\"x@y\": true /* keep x */ } }\n",
        "\u{feff}{\r\n  \"enabledPlugins\": {\r\n    \"x@y\": true // mine\r\n  },\r\n  \"extraKnownMarketplaces\": {\"y\": {}} /* c */\r\n}\r\n",
    ];
    let repo = Repo::bare();
    let files = [repo.path(SETTINGS), repo.home.join(SETTINGS)];
    for layout in layouts {
        files.iter().for_each(|file| repo.write(file, layout));
        repo.guard(&["init"]).ok();
        let report = repo.guard(&["doctor"]).out;
        ["the plugin is enabled", "unslop/plugin matches"].iter().for_each(|part| assert_has(&report, part));
        repo.guard(&["uninstall"]).ok();
        files.iter().for_each(|file| assert_eq!(repo.read(file), layout));
    }
}

#[test]
fn uninstall_leaves_no_link_dangling() {
    let links = [
        ("../shared.json", SETTINGS),
        ("~/.claude/settings.json", SETTINGS),
        ("~/.claude/settings.json", "../elsewhere.json"),
        (SETTINGS, "~/.claude/settings.json"),
        (SETTINGS, ".claude/settings.local.json"),
        (SETTINGS, "sibling.json"),
    ];
    for (target, link) in links {
        let repo = Repo::bare();
        repo.shell(&format!("mkdir .claude ~/.claude; echo '{{}}' > {target}; ln -s $(realpath {target}) {link}")).ok();
        repo.shell("unslop-guard init && unslop-guard uninstall").ok();
        assert_eq!(repo.shell(&format!("test -L {link} && cat {link}")).ok(), "{}\n", "{link}");
    }
}

#[test]
fn a_skill_that_init_did_not_write_is_never_touched() {
    let setups = [
        format!("mkdir -p {SKILL}/roles; echo mine | tee {SKILL}/SKILL.md {SKILL}/roles/mine.md"),
        format!("mkdir -p .agents/skills ../shared; echo mine > ../shared/SKILL.md; ln -s ../../../shared {SKILL}"),
        "mkdir ../shared; ln -s ../shared .agents".to_owned(),
    ];
    for setup in setups {
        let repo = Repo::bare();
        repo.shell(&setup).ok();
        let everything = || repo.shell("find -L .agents -type f | sort | xargs -r cksum").ok();
        let before = everything();
        assert_eq!(repo.guard(&["init", "--codex"]).code, 2);
        assert!(!repo.has(".unslop"));
        assert_lacks(repo.shell("unslop-guard init && unslop-guard uninstall").ok(), SKILL);
        assert_eq!(everything(), before);
    }
}

#[test]
fn files_added_to_the_skill_or_edited_in_it_stay() {
    let repo = Repo::bare();
    repo.guard(&["init", "--codex"]).ok();
    repo.shell(&format!("cd {SKILL}; cp roles/mason.md roles/mine.md; echo MINE >> SKILL.md")).ok();
    assert_has(repo.guard(&["init"]).ok(), "kept your own SKILL.md");
    assert_lacks(repo.guard(&["uninstall", "--project"]).ok(), &format!("Removed {SKILL}"));
    assert_eq!(repo.shell(&format!("cd {SKILL}; find . -type f | sort")).ok(), "./SKILL.md\n./roles/mine.md\n");
    assert_has(repo.read(format!("{SKILL}/SKILL.md")), "MINE");
}

#[test]
fn uninstall_finds_a_project_that_has_lost_its_marker() {
    for command in ["uninstall --project", "uninstall"] {
        let repo = Repo::bare();
        repo.write("app/go.mod", "");
        repo.shell("unslop-guard init && cd app && unslop-guard init --codex && unslop-guard init && rm -r .unslop")
            .ok();
        repo.shell(&format!("mkdir app/src; unslop-guard -C app/src {command}")).ok();
        assert!(!repo.has("app/.claude") && !repo.has("app/.agents"));
        assert_has(repo.read(SETTINGS), "unslop@unslop");
    }
    let repo = Repo::bare();
    repo.write(repo.home.join(SETTINGS), r#"{"enabledPlugins": {"unslop@unslop": true}}"#);
    assert_has(repo.shell("cd ~/bin; unslop-guard uninstall --project").ok(), "nothing to remove");
}
