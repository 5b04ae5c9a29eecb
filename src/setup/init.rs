//! `init`. It adds only what is missing, so it is safe to repeat.

use std::path::Path;

use anyhow::{Result, ensure};
use jsonc_parser::cst::CstInputValue;

use super::{ci, codex, detect, import, plugin, settings};
use crate::project::config::Config;
use crate::project::text::one_line;
use crate::project::{CONFIG_FILE, MARKER_DIR, Project, RepoPath, Snapshot, files, home};

const IGNORED: &str = "/run/\n/archive/\n/last-failure/\n/alignment-summary.md\n";
const PROJECT_SETTINGS: &str = ".claude/settings.json";

pub struct Wishes {
    pub test_command: Option<String>,
    /// Imported settings replace those that exist.
    pub reimports: bool,
    /// A CI workflow, which installs from this source. It may be empty.
    pub ci: Option<String>,
    /// Codex's skill in place of Claude Code's plugin.
    pub codex: bool,
}

/// `ask` is called for a test command if none is configured, given or detected. Gives a line for each thing done.
pub fn run(cwd: &Path, wishes: Wishes, ask: impl FnOnce() -> Option<String>) -> Result<Vec<String>> {
    let is_package = detect::MANIFESTS.iter().any(|name| cwd.join(name).exists());
    let project = Project::containing(cwd).filter(|_| !is_package).unwrap_or_else(|| Project::at(cwd.to_owned()));
    ensure!(
        home::home().is_none_or(|home| home != project.root()),
        "run `init` in a project's folder, not in your home"
    );
    // A file that cannot be read stops everything before anything is written.
    Config::load(&project)?;
    let (project_settings, user_settings) = (project.path(PROJECT_SETTINGS), home::claude()?.join("settings.json"));
    let (of_project, of_user) = (settings::read(&project_settings)?, settings::read(&user_settings)?);

    let mut lines = vec![format!("Project: {}", one_line(&project.root().to_string_lossy()))];
    lines.extend(import::run(&project, wishes.reimports)?);
    lines.push(configure(&project, Config::load(&project)?, wishes.test_command, ask)?);
    let ignore_file = project.path(MARKER_DIR).join(".gitignore");
    if !ignore_file.exists() {
        files::write(&ignore_file, IGNORED.as_bytes())?;
    }

    lines.extend(wishes.ci.map(|source| ci::write_workflow(&project, &source)).transpose()?);
    if wishes.codex || codex::is_installed(&project) {
        lines.extend(codex::install(&project)?);
    }
    if wishes.codex {
        lines.push("Next: write FILE.spec.md, start Codex, and type $unslop generate.".to_owned());
        return Ok(lines);
    }

    // Claude Code loads a marketplace that a project declares only after a prompt, and never when headless.
    let folder = plugin::unpack()?.to_string_lossy().into_owned();
    let source = &of_user["extraKnownMarketplaces"][plugin::MARKETPLACE]["source"];
    let is_ours = source.is_null() || plugin::is_unpacked(source);
    if is_ours && source["path"] != folder {
        let entry = CstInputValue::Object(vec![
            ("source".to_owned(), "directory".into()),
            ("path".to_owned(), folder.as_str().into()),
        ]);
        settings::set(&user_settings, &["extraKnownMarketplaces", plugin::MARKETPLACE, "source"], entry)?;
    }
    lines.push(if is_ours {
        format!("Plugin: {folder}, registered in {}", user_settings.display())
    } else {
        format!(
            "Plugin: a marketplace named `unslop` was already registered ({source}), and was kept. Unless it is this plugin, \
             run `claude plugin marketplace remove unslop` and then `init` again."
        )
    });
    if of_project["enabledPlugins"][plugin::ID] != true {
        settings::set(&project_settings, &["enabledPlugins", plugin::ID], true.into())?;
    }
    lines.push(format!("Enabled for this project in {PROJECT_SETTINGS}"));
    lines.push("Next: write FILE.spec.md, start Claude Code, and type /unslop:generate. `unslop-guard doctor` tests the setup.".to_owned());
    Ok(lines)
}

fn configure(
    project: &Project,
    config: Config,
    given: Option<String>,
    ask: impl FnOnce() -> Option<String>,
) -> Result<String> {
    if let Some(command) = config.test_command().filter(|_| given.is_none()) {
        return Ok(format!("Test command: {} (kept)", one_line(command)));
    }
    let path = project.path(CONFIG_FILE);
    let old = std::fs::read_to_string(project.path(MARKER_DIR).join("config.md")).unwrap_or_default();
    let snapshot = Snapshot::with_config(project, config)?;
    let detected = || detect::test_command(project.root(), snapshot.listing.files.iter().map(RepoPath::name));
    let Some(command) = given.or_else(|| detect::in_old_config(&old)).or_else(detected).or_else(ask) else {
        if !path.exists() {
            files::write(&path, b"{\n  \"test_command\": null\n}\n")?;
        }
        return Ok("Test command: none found. Run `unslop-guard init --test-command 'COMMAND'`, or `init` again once there is a spec.".to_owned());
    };
    settings::set_in_config(project, "test_command", &command.as_str().into())?;
    Ok(format!("Test command: {}", one_line(&command)))
}
