//! `doctor`: is the guard live in this project, and is anything weaker than it should be?

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{codex, plugin, probe, settings};
use crate::project::config::Config;
use crate::project::git::Checkout;
use crate::project::text::listed;
use crate::project::{CONFIG_FILE, Project, home};
use crate::{gate, policy};

/// The oldest client on which `onFailure`, `args`, `updatedInput` and `omitClaudeMd` were seen to work.
pub const OLDEST_CLIENT: [u32; 3] = [2, 1, 358];
const MANAGED_SETTINGS: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warn,
    Fail,
}

#[derive(Debug, serde::Serialize)]
pub struct Check {
    pub name: &'static str,
    pub health: Health,
    pub detail: String,
}

fn check(name: &'static str, on_error: Health, result: Result<String>) -> Check {
    match result {
        Ok(detail) => Check { name, health: Health::Ok, detail },
        Err(error) => Check { name, health: on_error, detail: format!("{error:#}") },
    }
}

/// `plugin_dir` stands for Claude Code's `--plugin-dir`.
pub fn examine(project: &Project, plugin_dir: Option<PathBuf>) -> Vec<Check> {
    let mut checks = vec![
        check("config", Health::Fail, Config::load(project).map(|_| format!("{CONFIG_FILE} reads"))),
        check("test command", Health::Warn, test_command(project)),
        check(
            "roles",
            Health::Fail,
            policy::custom_boundary(project, "")
                .map(|_| "no fault in .unslop/roles.yaml".to_owned())
                .map_err(Into::into),
        ),
        check(
            "git",
            Health::Warn,
            Checkout::containing(project.root())
                .map(|_| "in a repository".to_owned())
                .context("not in a repository, so nothing can land"),
        ),
        check("binary", Health::Fail, binary_on_path()),
    ];
    let has_skill = codex::is_installed(project);
    if has_skill {
        checks.push(check("codex", Health::Fail, current_skill(project)));
    }
    if has_skill
        && plugin_dir.is_none()
        && !setting_files(project).iter().flatten().any(|path| settings::names_plugin(path))
    {
        let detail = format!("{} For Claude Code, run `unslop-guard init`", codex::LIMITS);
        checks.push(Check { name: "hook", health: Health::Warn, detail });
    } else {
        checks.extend(examine_claude_code(project, plugin_dir));
    }
    checks.push(confinement());
    checks
}

fn examine_claude_code(project: &Project, plugin_dir: Option<PathBuf>) -> Vec<Check> {
    let layers = setting_layers(project);
    let known = layers.as_deref().unwrap_or_default();
    let switched = layers
        .as_ref()
        .map_err(|error| anyhow::anyhow!("{error:#}"))
        .and_then(|layers| switches(layers, plugin_dir.is_some()));
    let mut checks = vec![check("settings", Health::Fail, switched)];
    match plugin_dir.map_or_else(|| installed_plugin(known), Ok) {
        Ok(folder) => checks.extend([
            check("plugin", Health::Fail, same_version(&folder)),
            check("hook", Health::Fail, probe::hook(&folder)),
        ]),
        Err(error) => checks.push(check("plugin", Health::Fail, Err(error))),
    }
    let client = home::program("claude").context("`claude` is not on PATH, so its version is unknown");
    checks.push(match client.and_then(|client| version_of(&client)) {
        Ok(version) => check("client", Health::Fail, is_new_enough(version)),
        unknown => check("client", Health::Warn, unknown),
    });
    checks
}

fn confinement() -> Check {
    match gate::mechanism() {
        Some(mechanism) => {
            check("confinement", Health::Fail, probe::confinement().map(|detail| format!("{mechanism}: {detail}")))
        }
        None => {
            let detail = "the kernel offers none: `exec` refuses, and code under test can read whatever you can, behaviour files included";
            Check { name: "confinement", health: Health::Warn, detail: detail.to_owned() }
        }
    }
}

/// Fails if Claude Code's settings switch hooks off.
pub fn require_hooks(project: &Project) -> Result<()> {
    switches(&setting_layers(project)?, true).map(drop)
}

fn test_command(project: &Project) -> Result<String> {
    Ok(Config::load(project)?
        .test_command()
        .context("none is set, so nothing can be generated; run `unslop-guard init`")?
        .to_owned())
}

fn current_skill(project: &Project) -> Result<String> {
    let outdated: Vec<_> = codex::outdated(project).into_iter().map(|(name, _)| name).collect();
    ensure!(
        outdated.is_empty(),
        "missing or of another version: {}; run `unslop-guard init --codex`",
        listed(outdated)
    );
    Ok(format!("the skill is in {}", codex::FOLDER))
}

/// Claude Code's settings files, the one that wins first.
fn setting_files(project: &Project) -> Result<Vec<PathBuf>> {
    let of_project = settings::OF_PROJECT.map(|name| project.path(name));
    Ok(MANAGED_SETTINGS
        .map(PathBuf::from)
        .into_iter()
        .chain(of_project)
        .chain([home::claude()?.join("settings.json")])
        .collect())
}

fn setting_layers(project: &Project) -> Result<Vec<(PathBuf, Value)>> {
    setting_files(project)?.into_iter().map(|path| settings::read(&path).map(|value| (path, value))).collect()
}

/// The winning value at a JSON pointer, with its file.
fn effective<'a>(layers: &'a [(PathBuf, Value)], pointer: &str) -> Option<(&'a Path, &'a Value)> {
    layers.iter().find_map(|(path, value)| Some((path.as_path(), value.pointer(pointer)?)))
}

fn switches(layers: &[(PathBuf, Value)], is_loaded_by_flag: bool) -> Result<String> {
    for key in ["disableAllHooks", "allowManagedHooksOnly"] {
        if let Some((path, Value::Bool(true))) = effective(layers, &format!("/{key}")) {
            anyhow::bail!("hooks are disabled by `{key}` in {}; nothing is enforced", path.display());
        }
    }
    match effective(layers, &format!("/enabledPlugins/{}", plugin::ID)) {
        _ if is_loaded_by_flag => Ok("hooks are on".to_owned()),
        Some((_, Value::Bool(true))) => Ok("the plugin is enabled, and hooks are on".to_owned()),
        Some((path, _)) => anyhow::bail!("the plugin is disabled in {}; nothing is enforced", path.display()),
        None => anyhow::bail!("the plugin is not enabled for this project; run `unslop-guard init`"),
    }
}

fn installed_plugin(layers: &[(PathBuf, Value)]) -> Result<PathBuf> {
    let registered = effective(layers, &format!("/extraKnownMarketplaces/{}/source/path", plugin::MARKETPLACE))
        .map(|(_, path)| path.clone());
    let installed = settings::read(&home::claude()?.join("plugins/installed_plugins.json"))?["plugins"][plugin::ID][0]
        ["installPath"]
        .clone();
    let folder = registered.into_iter().chain([installed]).find_map(|path| path.as_str().map(PathBuf::from));
    folder.context("it is not installed; run `unslop-guard init`")
}

fn same_version(folder: &Path) -> Result<String> {
    let (version, differing) = (env!("CARGO_PKG_VERSION"), plugin::differences(folder));
    ensure!(
        differing.is_empty(),
        "version mismatch: {} differs from the plugin of unslop-guard {version} in {}; run `unslop-guard init`",
        folder.display(),
        listed(differing)
    );
    Ok(format!("{} matches {version}", folder.display()))
}

fn version_of(program: &Path) -> Result<String> {
    let done = Command::new(program).arg("--version").stdin(std::process::Stdio::null()).output();
    let done = done.with_context(|| format!("cannot start {}", program.display()))?;
    ensure!(done.status.success(), "`{} --version` failed", program.display());
    Ok(String::from_utf8_lossy(&done.stdout).trim().to_owned())
}

fn binary_on_path() -> Result<String> {
    let found =
        home::program("unslop-guard").context("`unslop-guard` is not on PATH, where the commands look for it")?;
    let version = version_of(&found)?;
    ensure!(
        version.split(' ').next_back() == Some(env!("CARGO_PKG_VERSION")),
        "version mismatch: {} is `{version}`, and this is {}",
        found.display(),
        env!("CARGO_PKG_VERSION")
    );
    Ok(found.display().to_string())
}

fn is_new_enough(version: String) -> Result<String> {
    let numbers: Vec<u32> = version.split(['.', ' ', '-']).map_while(|number| number.parse().ok()).collect();
    let [major, minor, patch] = OLDEST_CLIENT;
    ensure!(
        numbers[..] >= OLDEST_CLIENT[..],
        "`{version}` is too old: the guard relies on what {major}.{minor}.{patch} does; run `claude update`"
    );
    Ok(version)
}
