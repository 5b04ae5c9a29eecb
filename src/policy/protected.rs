//! The rules that bind every caller: managed files, a run's state, and the guard's own settings.

use std::path::{Path, PathBuf};

use super::boundary::shown;
use super::{Change, Verdict, managed};
use crate::project::{CONFIG_FILE, MARKER_DIR, Project, ROLES_FILE, RepoPath, STAMPS_FILE, STATE_DIR, home, resolve};
use crate::shell::Effect;

/// Relative to a project's root.
const SETTINGS: [&str; 5] =
    [CONFIG_FILE, ROLES_FILE, STAMPS_FILE, ".claude/settings.json", ".claude/settings.local.json"];

pub(super) fn judge(home: Option<&Project>, effect: &Effect, change: &Change<'_>) -> Verdict {
    let (path, change) = match effect {
        Effect::Write(path) => (resolve::follow(path), Some(change)),
        Effect::Append(path) => (resolve::follow(path), Some(&Change::Append)),
        Effect::Remove(path) => (resolve::follow_parent(path), Some(&Change::Removal)),
        Effect::Touch(path) => (resolve::follow(path), None),
        _ => return Verdict::PASS,
    };
    let is_removal = matches!(change, Some(Change::Removal));
    // Some disks ignore letter case.
    let lowered = path.to_string_lossy().to_ascii_lowercase() + "/";
    if [STATE_DIR, home::WORKSPACES_NAME].iter().any(|folder| lowered.contains(&format!("/{folder}/"))) {
        let reason = "A run's state and workspaces belong to unslop-guard. Use `unslop-guard run status` or `unslop-guard run abort`.";
        return Verdict::deny("run-state", reason);
    }

    let owner = path.parent().and_then(Project::containing);
    let swallowed = home.filter(|home| is_removal && home.root().starts_with(&path));
    let Some(project) = swallowed.or(owner.as_ref()).or(home) else { return Verdict::PASS };
    let generated = match change {
        _ if swallowed.is_some() => managed::judge_folder(project, project.root()),
        None => Verdict::PASS,
        Some(_) if is_removal && path.is_symlink() => Verdict::PASS,
        Some(_) if is_removal && owner.is_some() && path.is_dir() => managed::judge_folder(project, &path),
        Some(change) => {
            // A hard link outside the project is still the project's file.
            let elsewhere = || {
                RepoPath::new(path.file_name()?.to_str()?)
                    .ok()
                    .filter(|_| !is_removal && resolve::has_other_names(&path))
            };
            let name = project.relative(&path).or_else(elsewhere);
            name.map_or(Verdict::PASS, |name| managed::judge(project, &name, &path, change))
        }
    };
    let spelled = effect.changed_path().unwrap_or(&path);
    let setting = std::iter::once_with(|| {
        if is_setting(project, spelled, &path, is_removal) {
            Verdict::ask("guard-settings", format!("This changes {}, which the guard depends on.", shown(home, &path)))
        } else {
            Verdict::PASS
        }
    });
    Verdict::strictest(std::iter::once(generated).chain(setting))
}

fn is_setting(project: &Project, spelled: &Path, path: &Path, is_removal: bool) -> bool {
    let is_named = |path: &Path| {
        let lowered = PathBuf::from(path.to_string_lossy().to_ascii_lowercase());
        SETTINGS.iter().any(|setting| lowered.ends_with(setting))
            || (lowered.ends_with(MARKER_DIR) && (is_removal || !path.exists()))
    };
    if is_named(spelled) || is_named(path) {
        return true;
    }
    let claude = home::claude().ok();
    let user_settings = claude.as_ref().map(|folder| folder.join("settings.json"));
    let mut files = SETTINGS
        .iter()
        .map(|setting| project.path(setting))
        .chain(user_settings.clone())
        .chain(std::env::current_exe());
    // A setting may be a link, as with dotfile managers.
    let may_be_linked =
        path.extension().is_none_or(|end| end == "json" || end == "yaml") || resolve::has_other_names(path);
    let is_hit = |file: PathBuf| {
        (is_removal && file.starts_with(path) && file.exists()) || (may_be_linked && resolve::same_file(&file, path))
    };
    if files.any(is_hit) {
        return true;
    }

    // Whoever develops the plugin has it as their project.
    let loaded = home::path_variable("CLAUDE_PLUGIN_ROOT").filter(|root| !project.root().starts_with(root));
    let plugin = loaded.into_iter().chain(home::path_variable("CLAUDE_PLUGIN_DATA")).chain(home::plugin().ok());
    let mut folders = plugin.chain(claude.map(|folder| folder.join("plugins"))).map(|folder| resolve::follow(&folder));
    // A link in such a folder counts, wherever it leads.
    let link = (spelled != path).then(|| resolve::follow_parent(spelled));
    folders.any(|folder| {
        [path, spelled].into_iter().chain(link.as_deref()).any(|name| name.starts_with(&folder))
            || (is_removal && folder.starts_with(path) && folder.exists())
    })
}
