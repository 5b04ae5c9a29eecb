//! Which files of its copy a role may change in this project, and telling it of those that it may not.

use anyhow::Result;

use crate::policy::{Editing, Side};
use crate::project::text::listed;
use crate::project::{RepoPath, config, resolve};
use crate::run::edits::Harvest;
use crate::run::{Context, committed};

/// Whether a script of `package.json` runs a gate, going by its name.
pub fn is_gate_script(name: &str) -> bool {
    let first = name.split(':').next().unwrap_or(name).trim_start_matches("pre").trim_start_matches("post");
    ["lint", "typecheck", "type-check", "check-types", "test"].contains(&first)
}

/// The files and modules that a command line starts, whether or not they exist yet.
fn named_by(context: &Context<'_>, command: &str) -> Vec<RepoPath> {
    let words: Vec<&str> =
        command.split(|c: char| c.is_whitespace() || "\"';&|=()".contains(c)).filter(|word| !word.is_empty()).collect();
    let modules = words
        .windows(2)
        .filter(|pair| pair[0] == "-m")
        .flat_map(|pair| [pair[1].replace('.', "/"), pair[1].replace('.', "/") + ".py"]);
    let files =
        words.iter().filter_map(|word| RepoPath::new(word).ok()).filter(|path| !context.project.path(path).is_dir());
    files.chain(modules.filter_map(|module| RepoPath::new(&module).ok())).filter(|path| !path.is_root()).collect()
}

pub fn rule(context: &Context<'_>, side: Side, tests: &[RepoPath]) -> Result<Editing> {
    let (project, config) = (context.project, &context.config);
    let mut runner = named_by(context, config.test_command().unwrap_or_default());
    // A script that they call in turn is told from the code under test by its name.
    let is_script =
        |path: &RepoPath| ["test", "check", "scripts/", "bin/", "ci/"].iter().any(|word| path.as_str().contains(word));
    let text =
        |path: &RepoPath| String::from_utf8_lossy(&committed::bytes(project, path).unwrap_or_default()).into_owned();
    let at_root = |name: &str| text(&RepoPath::default().child(name));
    let package: serde_json::Value = config::parse_json("", at_root("package.json").as_bytes()).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten().filter(|(name, _)| is_gate_script(name));
    let scripts = scripts.filter_map(|(_, command)| Some(command.as_str()?.to_owned()));
    let makefile = config.test_command().is_some_and(|command| command.contains("make")).then(|| at_root("Makefile"));
    let callers: Vec<String> = runner.iter().map(text).chain(scripts).chain(makefile).collect();
    let mut editing = Editing {
        side,
        test_globs: config.test_globs.clone(),
        tests: tests.to_vec(),
        runner: Vec::new(),
        opened: Vec::new(),
    };
    editing.test_globs.extend(config.test_path.clone());
    runner.extend(
        callers
            .iter()
            .flat_map(|text| named_by(context, text))
            .filter(|path| is_script(path) && path.as_str().contains('.')),
    );
    // pytest's `tests/test_a.py` names a test, not a runner.
    let is_runner =
        |path: &RepoPath| !editing.is_test(path) || ["run", "check"].iter().any(|word| path.name().contains(word));
    let runner = runner.into_iter().filter(is_runner).collect();
    let links = context.survey()?.snapshot.listing.symlinks.iter().filter(|link| editing.is_test(link));
    let linked: Vec<RepoPath> = links
        .filter_map(|link| project.relative(&resolve::follow(&project.path(link))))
        .filter(|path| !path.is_root())
        .collect();
    editing.tests.extend(linked);
    Ok(Editing { runner, ..editing })
}

/// Feedback, which names the changes that do not count.
pub fn feedback(complaint: &str, harvest: &Harvest) -> String {
    match harvest.ignored[..] {
        [] => complaint.to_owned(),
        _ => format!(
            "{}\nThese changes do not count, and were undone: {}.",
            complaint.trim_end(),
            listed(&harvest.ignored)
        ),
    }
}
