//! `uninstall`: takes back what `init` and Claude Code wrote for the plugin, and leaves the project's work alone.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::plan::Plan;
use super::plugin::{self, ID, MARKETPLACE};
use super::{codex, jsonc, settings};
use crate::project::git::{Checkout, Git};
use crate::project::{MARKER_DIR, Project, files, home, resolve};

const ENABLED: [&str; 2] = ["enabledPlugins", ID];

/// The nearest folder that `init` set up, if it has lost its `.unslop/`.
pub fn unmarked_project(cwd: &Path) -> Option<Project> {
    // The settings in the home are the user's, not a project's.
    let is_home = |folder: &Path| {
        home::home().is_some_and(|home| resolve::same_file(&home, folder))
            || home::claude().is_ok_and(|claude| claude == folder.join(".claude"))
    };
    let folders = cwd.ancestors().take_while(|folder| !folder.join(MARKER_DIR).is_dir() && !is_home(folder));
    folders.map(|folder| Project::at(folder.to_owned())).find(|project| {
        codex::is_installed(project)
            || settings::OF_PROJECT.iter().any(|name| settings::names_plugin(&project.path(name)))
    })
}

/// Gives a line for each thing done.
pub fn run(project: Option<&Project>, is_for_machine: bool) -> Result<Vec<String>> {
    let (claude, mut plan) = (home::claude()?, Plan::default());
    let of_user = claude.join("settings.json");
    let of_project: Vec<_> = project.iter().flat_map(|own| settings::OF_PROJECT.map(|name| own.path(name))).collect();
    let mut entries: Vec<_> = of_project.iter().map(|path| (path.clone(), ENABLED.to_vec())).collect();
    let (mut folders, mut foreign_source) = (Vec::new(), None);
    if is_for_machine {
        let known = claude.join("plugins/known_marketplaces.json");
        let sources = [
            settings::read(&of_user)?["extraKnownMarketplaces"][MARKETPLACE]["source"].clone(),
            settings::read(&known)?[MARKETPLACE]["source"].clone(),
        ];
        foreign_source = sources.into_iter().find(|source| !source.is_null() && !plugin::is_unpacked(source));
        if foreign_source.is_none() {
            entries.extend([
                (of_user.clone(), ENABLED.to_vec()),
                (of_user.clone(), vec!["extraKnownMarketplaces", MARKETPLACE]),
                (known, vec![MARKETPLACE]),
                (claude.join("plugins/installed_plugins.json"), vec!["plugins", ID]),
            ]);
            folders.extend(["plugins/cache/unslop", "plugins/data/unslop-unslop"].map(|name| claude.join(name)));
        }
        folders.push(home::plugin()?);
    }

    let (mut lines, mut emptied) = (Vec::new(), Vec::new());
    for (path, keys) in entries {
        // Claude Code's own records must keep their shape.
        let tidies = !path.starts_with(claude.join("plugins"));
        if settings::remove(&mut plan, &path, &keys, tidies)? {
            lines.push(format!("Removed {} from {}", keys.join("."), path.display()));
            // Any project may have a link to the user's file, so that one always stays.
            if of_project.contains(&path)
                && path != of_user
                && jsonc::is_bare(&String::from_utf8_lossy(&plan.read(&path)?))
                && !is_linked(&path, of_project.iter().chain([&of_user]).cloned())
            {
                plan.remove(&path);
                emptied.push(path);
            }
        }
    }
    plan.apply()?;
    for folder in emptied.iter().filter_map(|path| path.parent()) {
        // It stays if it holds anything else.
        let _ = std::fs::remove_dir(folder);
    }
    for folder in folders.iter().filter(|folder| folder.exists()) {
        files::remove(folder)?;
        let _ = folder.parent().filter(|above| above.ends_with(MARKETPLACE)).map(std::fs::remove_dir);
        lines.push(format!("Removed {}", folder.display()));
    }
    lines.extend(project.map(codex::remove).transpose()?.flatten());

    let stays = "Specs, code and .unslop/ stay. Restart Claude Code";
    lines.push(match foreign_source {
        Some(source) => format!(
            "Kept the marketplace at {source}, which `init` did not add. Projects that enable its plugin still have it, and \
             need the binary. `claude plugin marketplace remove unslop` removes it."
        ),
        None if lines.is_empty() => "There was nothing to remove.".to_owned(),
        None if is_for_machine => format!(
            "No project on this machine has that plugin until `init` is run again. {stays}, and remove the binary with the \
             tool that installed it."
        ),
        None => format!("{stays}."),
    });
    Ok(lines)
}

/// Whether the file is reached through a link, or a link among `others` or in its repository leads to it or its folder.
fn is_linked(path: &Path, others: impl Iterator<Item = PathBuf>) -> bool {
    let in_repository =
        path.parent().and_then(Checkout::containing).into_iter().flat_map(|Checkout { top, .. }| {
            let names = Git(&top).paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
            names.unwrap_or_default().into_iter().map(move |name| top.join(name))
        });
    let mut targets = others.chain(in_repository).filter(|other| other.is_symlink()).map(|link| resolve::follow(&link));
    resolve::follow(path) != path || targets.any(|target| path.ancestors().take(2).any(|ours| ours == target))
}
