//! `uninstall`: takes back what `init` and Claude Code wrote for the plugin, and leaves the project's work alone.

use anyhow::Result;

use super::plugin::{self, ID, MARKETPLACE};
use super::{codex, settings};
use crate::project::{Project, files, home};

const ENABLED: [&str; 2] = ["enabledPlugins", ID];

/// Gives a line for each thing done.
pub fn run(project: Option<&Project>, is_for_machine: bool) -> Result<Vec<String>> {
    let (claude, mut lines) = (home::claude()?, Vec::new());
    let of_project = project
        .iter()
        .flat_map(|project| [".claude/settings.json", ".claude/settings.local.json"].map(|name| project.path(name)));
    let mut entries: Vec<_> = of_project.map(|path| (path, ENABLED.to_vec())).collect();
    let mut folders = Vec::new();
    if is_for_machine {
        let (of_user, known) = (claude.join("settings.json"), claude.join("plugins/known_marketplaces.json"));
        let sources = [
            settings::read(&of_user)?["extraKnownMarketplaces"][MARKETPLACE]["source"].clone(),
            settings::read(&known)?[MARKETPLACE]["source"].clone(),
        ];
        match sources.iter().find(|source| !source.is_null() && !plugin::is_unpacked(source)) {
            Some(other) => lines.push(format!(
                "Kept the marketplace at {other}, which `init` did not add. `claude plugin marketplace remove unslop` removes it."
            )),
            None => {
                entries.extend([
                    (of_user.clone(), ENABLED.to_vec()),
                    (of_user, vec!["extraKnownMarketplaces", MARKETPLACE]),
                    (known, vec![MARKETPLACE]),
                ]);
                folders.extend(["plugins/cache/unslop", "plugins/data/unslop-unslop"].map(|name| claude.join(name)));
                entries.push((claude.join("plugins/installed_plugins.json"), vec!["plugins", ID]));
            }
        }
        folders.push(home::plugin()?);
    }
    // A file that cannot be read stops everything before anything is written.
    entries.iter().try_for_each(|(path, _)| settings::read(path).map(drop))?;

    for (path, keys) in entries {
        // Claude Code's own records must keep their shape.
        let tidies = !path.starts_with(claude.join("plugins"));
        if settings::remove(&path, &keys, tidies)? {
            lines.push(format!("Removed {} from {}", keys.join("."), path.display()));
        }
    }
    for folder in folders.iter().filter(|folder| folder.exists()) {
        files::remove(folder)?;
        // It stays if it holds anything else.
        let _ = folder.parent().filter(|above| above.ends_with(MARKETPLACE)).map(std::fs::remove_dir);
        lines.push(format!("Removed {}", folder.display()));
    }
    if let Some(project) = project.filter(|project| codex::is_installed(project)) {
        codex::remove(project)?;
        lines.push(format!("Removed {}", codex::FOLDER));
    }
    lines.push(match (lines.is_empty(), is_for_machine) {
        (true, _) => "There was nothing to remove.",
        (_, true) => "No project on this machine has that plugin until `init` is run again. Specs, code and .unslop/ stay. Restart \
            Claude Code, and remove the binary with the tool that installed it.",
        (_, false) => "Specs, code and .unslop/ stay. Restart Claude Code.",
    }.to_owned());
    Ok(lines)
}
