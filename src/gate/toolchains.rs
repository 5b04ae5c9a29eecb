//! Where the programs that a project's commands need are installed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Gate;
use crate::project::{files, home, resolve};

/// Below a home folder.
pub const IN_HOME: [&str; 27] = [
    ".cargo",
    ".rustup",
    ".pyenv",
    ".nvm",
    ".volta",
    ".bun",
    ".deno",
    ".asdf",
    ".rbenv",
    ".gem",
    ".sdkman",
    ".dotnet",
    "go",
    "sdk",
    ".config/go",
    ".local/lib",
    ".local/pipx",
    ".local/share/uv",
    ".local/share/pipx",
    ".local/share/mise",
    ".local/share/fnm",
    ".local/share/pnpm",
    ".local/share/virtualenvs",
    ".virtualenvs",
    ".cache/pypoetry/virtualenvs",
    ".cache/node",
    ".cache/ms-playwright",
];
/// Each holds a path, or a list of them.
const VARIABLES: &str = "CARGO_HOME RUSTUP_HOME PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX GOROOT GOPATH JAVA_HOME NVM_DIR \
    PYTHONPATH NODE_PATH LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// The paths that exist, each once, with symlinks resolved.
pub fn resolved(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.into_iter().filter(|path| path.is_absolute()).collect();
    paths.sort();
    paths.dedup();
    paths.into_iter().filter(|path| path.exists()).map(|path| resolve::follow(&path)).collect()
}

/// The user's home, and any other whose toolchains are on `PATH`, as under `sudo` or in a container.
pub fn homes() -> BTreeSet<PathBuf> {
    let is_toolchain = |folder: &&Path| {
        IN_HOME.iter().any(|name| name.starts_with('.') && !name.contains('/') && folder.ends_with(name))
    };
    let on_path = home::search_path()
        .into_iter()
        .filter_map(|folder| Some(folder.ancestors().find(is_toolchain)?.parent()?.to_owned()));
    on_path.chain(home::home()).collect()
}

/// The words of the configured commands. `NAME=value` gives its value.
fn command_words(gate: &Gate<'_>) -> Vec<String> {
    let commands = [&gate.config.test_command, &gate.config.format_command].into_iter().flatten();
    let words = commands.flat_map(|command| shlex::split(command).unwrap_or_default());
    words.map(|word| word.split_once('=').map_or(word.clone(), |(_, value)| value.to_owned())).collect()
}

/// For a program in a virtual environment, the Python that the environment was made from.
fn base_interpreter(program: &Path) -> Option<PathBuf> {
    let settings = std::fs::read_to_string(program.parent()?.with_file_name("pyvenv.cfg")).ok()?;
    Some(Path::new(settings.lines().find_map(|line| line.strip_prefix("home = "))?).join("python3"))
}

/// What the environment and the configured commands point to: the folders of their programs, the
/// installations that those belong to, and any other path that they name.
pub fn installations(gate: &Gate<'_>, homes: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let words = command_words(gate);
    let programs = words
        .iter()
        .filter_map(|word| if word.contains('/') { Some(gate.project.path(word)) } else { home::program(word) });
    let interpreters = gate.site.shared.iter().map(|environment| environment.join("bin/python"));
    let programs = programs.chain(interpreters).chain(home::program("python3"));
    let programs = programs.flat_map(|program| [base_interpreter(&program), Some(program)]).flatten();
    let programs = programs.filter(|path| path.is_file());
    let programs = programs.flat_map(|program| [resolve::follow(&program), program]);
    let folders: BTreeSet<PathBuf> =
        programs.filter_map(|program| Some(program.parent()?.to_owned())).chain(home::search_path()).collect();

    let personal =
        resolved(homes.iter().flat_map(|home| [home.join(".local"), home.clone()]).chain([std::env::temp_dir()]));
    let is_too_wide = |path: &Path| personal.iter().any(|folder| folder.starts_with(path));
    let prefixes = folders.iter().filter_map(|folder| {
        let prefix = folder.parent().filter(|_| folder.ends_with("bin") || folder.ends_with(".bin"))?;
        (prefix.join("lib").is_dir() || prefix.ends_with("node_modules")).then(|| prefix.to_owned())
    });
    let values = VARIABLES.split_whitespace().filter_map(std::env::var_os).chain(words.iter().map(Into::into));
    let named = values.flat_map(|value| std::env::split_paths(&value).collect::<Vec<_>>());
    let mut found = resolved(prefixes.chain(folders.iter().cloned()).chain(named));
    found.retain(|path| !is_too_wide(path));
    found
}

/// Where `pip install .` would have put the targets, if a stamped file or the same text is there.
pub fn installed_copies(gate: &Gate<'_>, prefix: &Path) -> Vec<PathBuf> {
    let mut copies = Vec::new();
    for target in gate.site.targets.iter().filter(|target| target.extension() == "py") {
        let pythons = files::names_in(&prefix.join("lib")).into_iter().filter(|name| name.starts_with("python"));
        for packages in pythons.map(|python| prefix.join("lib").join(python).join("site-packages")) {
            let starts = std::iter::once(0).chain(target.as_str().match_indices('/').map(|(at, _)| at + 1));
            for copy in starts.map(|start| packages.join(&target.as_str()[start..])) {
                let head = files::read_head(&copy, crate::header::HEAD_BYTES).unwrap_or_default();
                // Code that is being taken over has no header yet.
                let is_original = || {
                    !head.is_empty()
                        && files::read_head(&gate.project.path(target), crate::header::HEAD_BYTES)
                            .is_ok_and(|own| own == head)
                };
                if crate::header::Located::find(target.name(), &head).is_some() || is_original() {
                    copies.extend([copy.with_file_name("__pycache__"), copy]);
                }
            }
        }
    }
    copies
}
