//! The user's own folders, as the environment names them.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::resolve;

/// The hook knows a workspace by this name in its path, whatever the environment says.
pub const WORKSPACES_NAME: &str = "unslop-workspaces";

/// An absolute path from the environment.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn home() -> Option<PathBuf> {
    path_variable("HOME")
}

fn folder(variable: &str, below_home: &str) -> Result<PathBuf> {
    let path = path_variable(variable).or_else(|| Some(home()?.join(below_home)));
    Ok(resolve::follow(&path.with_context(|| format!("neither HOME nor {variable} is set"))?))
}

/// Holds every project's workspaces. They lie outside the project so that no tool looking in
/// parent folders finds the real checkout.
pub fn workspaces() -> Result<PathBuf> {
    Ok(folder("XDG_CACHE_HOME", ".cache")?.join(WORKSPACES_NAME))
}

/// Where `init` unpacks the plugin that the binary carries.
pub fn plugin() -> Result<PathBuf> {
    Ok(folder("XDG_DATA_HOME", ".local/share")?.join("unslop/plugin"))
}

/// Claude Code's user settings, plugins and transcripts.
pub fn claude() -> Result<PathBuf> {
    folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// The Claude Code conversation whose shell started this process.
pub fn session() -> Option<String> {
    env::var("CLAUDE_CODE_SESSION_ID").ok().filter(|id| !id.is_empty())
}

pub fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|path| path.is_absolute()).collect()
}

/// The first program of that name on `PATH`.
pub fn program(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}
