//! What the tester's and the developer's tickets share: a copy of the project to edit, and the rule for editing it.

use anyhow::Result;

use super::scenarios::{Scenarios, task_document};
use crate::policy::{Editing, Side};
use crate::project::text::listed;
use crate::project::{RepoPath, resolve};
use crate::run::checks::{self, TestRun};
use crate::run::edits::{Edits, Harvest, contents_with};
use crate::run::landing::Landing;
use crate::run::{Contents, Context, Order};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, read_text};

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

pub fn editing(context: &Context<'_>, side: Side, tests: &[RepoPath]) -> Result<Editing> {
    let (project, config) = (context.project, &context.config);
    let mut runner = named_by(context, config.test_command().unwrap_or_default());
    // A script that they call in turn is told from the code under test by its name.
    let is_script =
        |path: &RepoPath| ["test", "check", "scripts/", "bin/", "ci/"].iter().any(|word| path.as_str().contains(word));
    let callers: Vec<String> = runner
        .iter()
        .map(RepoPath::as_str)
        .chain(["package.json", "Makefile"])
        .filter_map(|path| read_text(project, path))
        .collect();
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

/// Completes an order for a role that edits a copy of the project.
pub fn furnished(
    context: &Context<'_>,
    mut order: Order,
    task: &str,
    scenarios: &Scenarios,
    editing: Editing,
    edits: Edits,
) -> Order {
    order.inputs.push(task_document(task));
    order.inputs.extend(scenarios.documents("The scenarios that the user approved."));
    order.inputs.extend(facts::guidance(context.project, &[]));
    order.task += &format!("\n\n{}", facts::runner_line(context));
    Order { tree: Some(Contents::default()), editing: Some((editing, edits)), ..order }
}

/// Runs the tests on the edits, and drops those files that the tests themselves leave behind.
pub fn try_out(context: &Context<'_>, edits: &mut Edits, baseline: &TestRun) -> Result<TestRun> {
    edits.retain(|path, edit| edit.found.is_some() || !baseline.leftovers.contains(path));
    checks::each_test(context, &contents_with(edits))
}

/// Feedback, with whatever explains it.
pub fn complaint(faults: &[String], harvest: &Harvest, run: Option<&TestRun>) -> String {
    let mut text = faults.join("\n");
    if !harvest.ignored.is_empty() {
        text += &format!("\nThese changes do not count, and were undone: {}.", listed(&harvest.ignored));
    }
    text + &run
        .map(|run| format!("\n\nThe end of the tests' output:\n\n{}", checks::quoted(&run.report.output)))
        .unwrap_or_default()
}

pub fn landing(context: &Context<'_>, message: String, edits: &Edits) -> Result<Option<Landing>> {
    let mut changeset = Changeset::with_message(context, message);
    edits.iter().for_each(|(path, edit)| changeset.replace(path, edit.text.clone(), edit.found.clone()));
    changeset.into_landing(listed(edits.keys()))
}
