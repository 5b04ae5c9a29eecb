//! The environment of a confined command: no secrets, and every tool's cache in the site's scratch folder.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use super::Gate;
use crate::project::files;
use crate::project::git::Checkout;

const SITE_CUSTOMIZE: &str = include_str!("sitecustomize.py");
const SECRET_WORDS: [&str; 9] =
    ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "CREDENTIALS", "AUTH"];

fn is_withheld(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    // git's own variables would lead it back to the real repository.
    ["ANTHROPIC_", "CLAUDE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().any(|prefix| name.starts_with(prefix))
        || name.split('_').any(|word| SECRET_WORDS.iter().any(|secret| word.ends_with(secret)))
}

pub fn prepare(command: &mut Command, gate: &Gate<'_>) -> Result<()> {
    let Gate { project, config, site } = gate;
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| is_withheld(name) && !config.sandbox.env.iter().any(|kept| kept == name)) {
            command.env_remove(name);
        }
    }
    let caches = [
        ("TMPDIR", "tmp"),
        ("XDG_CACHE_HOME", "cache"),
        ("CARGO_TARGET_DIR", "cargo"),
        ("CARGO_BUILD_BUILD_DIR", "cargo"),
        ("GOCACHE", "go"),
        ("npm_config_cache", "npm"),
    ];
    command.envs(caches.map(|(name, folder)| (name, site.scratch.join(folder))));
    command.envs([
        ("NO_COLOR", "1"),
        // Watch modes end, and snapshot tests write no new snapshots.
        ("CI", "true"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("CARGO_INCREMENTAL", "0"),
        ("RUSTC_WRAPPER", ""),
        ("PYTHONDONTWRITEBYTECODE", "1"),
        ("UV_NO_SYNC", "1"),
        ("npm_config_update_notifier", "false"),
    ]);
    // Both make the runner report on each test, which is how new failures are told from old.
    command.env(
        "PYTEST_ADDOPTS",
        extended("PYTEST_ADDOPTS", " ", "--continue-on-collection-errors --maxfail=0 -rfE".as_ref()),
    );
    command.env("GOFLAGS", extended("GOFLAGS", " ", "-v -buildvcs=false".as_ref()));

    let hooks = site.scratch.join("python");
    if !files::read(&hooks.join("sitecustomize.py")).is_ok_and(|found| found == SITE_CUSTOMIZE.as_bytes()) {
        // Confined code may have left a link here, and we are not confined.
        files::remove(&hooks)?;
        files::create(&hooks.join("sitecustomize.py"), SITE_CUSTOMIZE.as_bytes())?;
    }
    let checkout = Checkout::containing(project.root()).map_or(project.root().to_owned(), |found| found.top);
    command.env("PYTHONPATH", extended("PYTHONPATH", ":", hooks.as_os_str()));
    command.env("UNSLOP_CHECKOUT", checkout).env("UNSLOP_WORKSPACE", &site.top).env("PWD", &site.root);
    Ok(())
}

fn extended(name: &str, separator: &str, first: &std::ffi::OsStr) -> OsString {
    let inherited = env::var_os(name).filter(|value| !value.is_empty());
    inherited.map_or(first.to_owned(), |value| [first, &value].join(separator.as_ref()))
}
