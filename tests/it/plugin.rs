//! The plugin's files and the example.

use std::path::Path;

use unslop_guard::setup::plugin::FILES;

use crate::client::installed;
use crate::support::client::CLIENT;
use crate::support::model::{Model, say};
use crate::support::{BINARY, Done, REPOSITORY, Repo, assert_has};

#[test]
fn the_binary_carries_every_file_of_the_plugin_at_its_own_version() {
    let folders =
        [".claude-plugin", "agents", "commands", "hooks", "skills"].map(|folder| Path::new(REPOSITORY).join(folder));
    let files = folders
        .iter()
        .flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name())
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let on_disk: Vec<_> =
        files.map(|entry| entry.path().strip_prefix(REPOSITORY).unwrap().display().to_string()).collect();
    assert_eq!(on_disk, FILES.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    assert_has(FILES[1].1, &format!("\"version\": \"{}\"", env!("CARGO_PKG_VERSION")));
    assert!(FILES.iter().all(|(name, text)| !name.starts_with("commands/") || text.len() <= 4096));
}

#[test]
fn claude_code_finds_the_plugin_valid() {
    let repo = Repo::bare();
    for manifest in [".", ".claude-plugin/plugin.json"] {
        Done::from(
            repo.command(&*CLIENT)
                .args(["plugin", "validate", "--strict"])
                .arg(Path::new(REPOSITORY).join(manifest))
                .output()
                .unwrap(),
        )
        .ok();
    }
}

#[test]
fn the_demo_shows_what_the_readme_says() {
    let repo = Repo::bare();
    let shown = Done::from(repo.command(Path::new(REPOSITORY).join("scripts/demo")).arg(BINARY).output().unwrap()).ok();
    for part in [
        "Mason may not read src/clamp.py",
        "src/clamp.py is generated. Edit src/clamp.py.spec.md",
        "# spec-hash:",
        "stale        src/clamp.py",
    ] {
        assert_has(&shown, part);
    }
}

#[test]
fn nothing_stands_between_claude_code_and_the_binary_on_a_tool_call() {
    let hooks: serde_json::Value = serde_json::from_str(include_str!("../../hooks/hooks.json")).unwrap();
    let hook = &hooks["hooks"]["PreToolUse"][0]["hooks"][0];
    let repo = Repo::bare();
    repo.shell(&format!("CLAUDE_PLUGIN_DATA=~/data sh '{REPOSITORY}/hooks/link.sh' link")).ok();
    let started =
        hook["command"].as_str().unwrap().replace("${CLAUDE_PLUGIN_DATA}", repo.home.join("data").to_str().unwrap());
    assert_eq!(Path::new(&started).canonicalize().unwrap(), Path::new(BINARY).canonicalize().unwrap());
    assert_eq!((&hook["args"], &hook["onFailure"]), (&serde_json::json!(["hook"]), &serde_json::json!("block")));
}

#[test]
fn what_every_conversation_loads_is_within_six_kilobytes() {
    let size = |repo: Repo| {
        let model = Model::start(|_| say("Hello."));
        repo.converse(&model, "Hello", &[]);
        model.requests().iter().map(|request| request.0.to_string().len()).max().unwrap()
    };
    let added = size(installed(Repo::for_python())) - size(Repo::for_python());
    println!("{added} bytes");
    assert!((1000..=6000).contains(&added), "{added} bytes");
}
