//! `init`. It adds only what is missing, so it is safe to repeat, and writes nothing until all is known to fit.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::plan::Plan;
use super::{ci, codex, detect, import, plugin, settings};
use crate::project::config::Config;
use crate::project::text::one_line;
use crate::project::{CONFIG_FILE, MARKER_DIR, Project, RepoPath, Snapshot, home};

const IGNORED: &str = "/run/\n/archive/\n/last-failure/\n/alignment-summary.md\n";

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
    Config::load(&project)?;

    let (mut plan, mut lines) =
        (Plan::default(), vec![format!("Project: {}", one_line(&project.root().to_string_lossy()))]);
    lines.extend(import::run(&mut plan, &project, wishes.reimports)?);
    lines.push(configure(&mut plan, &project, wishes.test_command, ask)?);
    let ignore_file = project.path(MARKER_DIR).join(".gitignore");
    if !ignore_file.exists() {
        plan.write(&ignore_file, IGNORED);
    }
    lines.extend(wishes.ci.map(|source| ci::add_workflow(&mut plan, &project, &source)).transpose()?);
    if wishes.codex || codex::is_installed(&project) {
        lines.extend(codex::install(&mut plan, &project)?);
    }
    if wishes.codex {
        lines.push("Next: write FILE.spec.md, start Codex, and type $unslop generate.".to_owned());
    } else {
        lines.extend(enable_plugin(&mut plan, &project)?);
        // The plugin must be there before any setting names it.
        plan.check()?;
        plugin::unpack()?;
    }
    plan.apply()?;
    Ok(lines)
}

fn enable_plugin(plan: &mut Plan, project: &Project) -> Result<Vec<String>> {
    let (project_settings, user_settings) = (project.path(settings::SHARED), home::claude()?.join("settings.json"));
    let (of_project, of_user) = (settings::read(&project_settings)?, settings::read(&user_settings)?);
    // Claude Code loads a marketplace that a project declares only after a prompt, and never when headless.
    let folder = home::plugin()?.to_string_lossy().into_owned();
    let source = &of_user["extraKnownMarketplaces"][plugin::MARKETPLACE]["source"];
    let is_ours = source.is_null() || plugin::is_unpacked(source);
    if is_ours && source["path"] != folder {
        let entry = json!({"source": "directory", "path": folder});
        settings::set(plan, &user_settings, &["extraKnownMarketplaces", plugin::MARKETPLACE, "source"], &entry)?;
    }
    let mut lines = vec![if is_ours {
        format!("Plugin: {folder}, registered in {}", user_settings.display())
    } else {
        format!(
            "Plugin: a marketplace named `unslop` was already registered ({source}), and was kept. Unless it is this plugin, \
             run `claude plugin marketplace remove unslop` and then `init` again."
        )
    }];
    if of_project["enabledPlugins"][plugin::ID] != true {
        settings::set(plan, &project_settings, &["enabledPlugins", plugin::ID], &json!(true))?;
    }
    lines.push(format!("Enabled for this project in {}", settings::SHARED));
    lines.push("Next: write FILE.spec.md, start Claude Code, and type /unslop:generate. `unslop-guard doctor` tests the setup.".to_owned());
    Ok(lines)
}

fn configure(
    plan: &mut Plan,
    project: &Project,
    given: Option<String>,
    ask: impl FnOnce() -> Option<String>,
) -> Result<String> {
    let path = project.path(CONFIG_FILE);
    let saved = plan.read(&path)?;
    let config = Config::parse(&saved)?;
    if let Some(command) = config.test_command().filter(|_| given.is_none()) {
        return Ok(format!("Test command: {} (kept)", one_line(command)));
    }
    let old = std::fs::read_to_string(project.path(MARKER_DIR).join("config.md")).unwrap_or_default();
    let snapshot = Snapshot::with_config(project, config)?;
    let detected = || detect::test_command(project.root(), snapshot.listing.files.iter().map(RepoPath::name));
    let Some(command) = given.or_else(|| detect::in_old_config(&old)).or_else(detected).or_else(ask) else {
        if saved.is_empty() {
            plan.write(&path, "{\n  \"test_command\": null\n}\n");
        }
        return Ok("Test command: none found. Run `unslop-guard init --test-command 'COMMAND'`, or `init` again once there is a spec.".to_owned());
    };
    settings::set_in_config(plan, project, "test_command", &command.as_str().into())?;
    Ok(format!("Test command: {}", one_line(&command)))
}
