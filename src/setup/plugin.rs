//! The plugin's files, which the binary carries so that the two cannot differ in version.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::project::{files, home, resolve, text};

pub const MARKETPLACE: &str = "unslop";
pub const ID: &str = "unslop@unslop";

macro_rules! carried {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../", $path)))),*] };
}

pub const FILES: &[(&str, &str)] = carried![
    ".claude-plugin/marketplace.json",
    ".claude-plugin/plugin.json",
    "agents/analyst.md",
    "agents/archaeologist.md",
    "agents/architect.md",
    "agents/builder.md",
    "agents/developer.md",
    "agents/judge.md",
    "agents/mason.md",
    "agents/saboteur.md",
    "agents/tester.md",
    "commands/absorb.md",
    "commands/add-task.md",
    "commands/adversarial.md",
    "commands/answer.md",
    "commands/brainstorm.md",
    "commands/change.md",
    "commands/coherence.md",
    "commands/cover.md",
    "commands/create-ideas.md",
    "commands/crystallize.md",
    "commands/distill.md",
    "commands/elicit.md",
    "commands/exude.md",
    "commands/generate.md",
    "commands/grade.md",
    "commands/graph.md",
    "commands/harden.md",
    "commands/help.md",
    "commands/implement-task.md",
    "commands/init.md",
    "commands/plan-task.md",
    "commands/promote.md",
    "commands/quick.md",
    "commands/ship.md",
    "commands/spec.md",
    "commands/status.md",
    "commands/sync.md",
    "commands/takeover.md",
    "commands/tdd.md",
    "commands/verify.md",
    "commands/weed.md",
    "hooks/hooks.json",
    "hooks/link.sh",
    "skills/concrete-specs/SKILL.md",
    "skills/generation/SKILL.md",
    "skills/specs/SKILL.md",
];

/// The carried files that a copy of the plugin lacks or has otherwise.
pub fn differences(folder: &Path) -> Vec<&'static str> {
    let differs = |(name, carried): &&(&str, &str)| {
        !files::read(&folder.join(name)).is_ok_and(|found| text::normalise(&found) == carried.as_bytes())
    };
    FILES.iter().filter(differs).map(|(name, _)| *name).collect()
}

/// Makes the user's copy of the plugin that of this binary, and gives its folder.
pub fn unpack() -> Result<PathBuf> {
    let folder = home::plugin()?;
    let outdated = differences(&folder);
    for (name, carried) in FILES.iter().filter(|(name, _)| outdated.contains(name)) {
        files::replace(&folder.join(name), carried.as_bytes())?;
    }
    for entry in walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let is_temporary = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !is_temporary && !FILES.iter().any(|(name, _)| folder.join(name) == entry.path()) {
            files::remove(entry.path())?;
        }
    }
    Ok(folder)
}

/// Whether a marketplace's source is a folder that `init` unpacked, on this machine or with another home.
pub fn is_unpacked(source: &serde_json::Value) -> bool {
    source["path"].as_str().map(Path::new).is_some_and(|path| {
        home::plugin().is_ok_and(|own| own == path)
            || (path.ends_with("unslop/plugin") && !path.join("../.git").exists())
    })
}

/// At the start of a conversation: renews the unpacked plugin after an upgrade. Gives what the user should be told.
pub fn keep_in_step() -> Result<Option<String>> {
    let Some(loaded) = home::path_variable("CLAUDE_PLUGIN_ROOT").filter(|loaded| !differences(loaded).is_empty())
    else {
        return Ok(None);
    };
    let version = env!("CARGO_PKG_VERSION");
    Ok(Some(if resolve::same_file(&loaded, &home::plugin()?) {
        unpack()?;
        format!("unslop: the plugin was renewed to match unslop-guard {version}. Ask the user to run /reload-plugins.")
    } else {
        format!(
            "unslop: the loaded plugin differs from that of unslop-guard {version}. Ask the user to run `unslop-guard doctor`."
        )
    }))
}
