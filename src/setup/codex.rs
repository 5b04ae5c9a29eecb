//! `init --codex`: a skill that plays the run protocol, with each role's text beside it.

use anyhow::Result;

use super::plugin;
use crate::project::{Project, files};

pub const FOLDER: &str = ".agents/skills/unslop";
const SKILL: &str = include_str!("codex.md");

pub fn is_installed(project: &Project) -> bool {
    project.path(FOLDER).join("roles").is_dir()
}

/// Replaces the skill of any other version.
pub fn install(project: &Project) -> Result<Vec<String>> {
    remove(project)?;
    let folder = project.path(FOLDER);
    for (name, text) in plugin::FILES.iter().filter_map(|(path, text)| Some((path.strip_prefix("agents/")?, text))) {
        let craft = text.split_once("\n---\n").map_or(*text, |(_, body)| body.trim_start());
        files::write(&folder.join("roles").join(name), craft.as_bytes())?;
    }
    files::write(&folder.join("SKILL.md"), SKILL.as_bytes())?;
    let limits = "Codex runs without unslop's hooks: reads are not prevented, and writes are only audited, by `run next` and `check`.";
    Ok(vec![format!("Codex skill: {FOLDER}"), limits.to_owned()])
}

pub fn remove(project: &Project) -> Result<()> {
    ["roles", "SKILL.md"].iter().try_for_each(|name| files::remove_with_empty_folders(&project.path(FOLDER).join(name)))
}
