//! The binary's own runs of the project's commands. Each gets a fresh copy of the project, so
//! nothing that an agent did in its workspace counts, other than the files that it hands in.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::script::Kept;
use super::{Contents, Context, Inventory, Ticket, workspace};
use crate::freshness::watch::changed_at;
use crate::gate::stacks::Check;
use crate::gate::{Ending, Gate, Site, TestReport, TestResult, in_junit};
use crate::project::text::{shell_word, tail};
use crate::project::{RepoPath, files, walk};

/// How much of a command's output an agent or a person is shown.
const SHOWN_OUTPUT_BYTES: usize = 6000;

fn with_gate<T>(context: &Context<'_>, contents: &Contents, work: impl FnOnce(&Gate<'_>) -> Result<T>) -> Result<T> {
    let folder = workspace::claim(context.project, &context.run, &context.run)?;
    let site = context.inventory()?.copy(&folder, contents)?;
    work(&Gate { project: context.project, config: &context.config, site: &site })
}

pub fn test(context: &Context<'_>, contents: &Contents) -> Result<TestReport> {
    with_gate(context, contents, |gate| Ok(with_short_paths(gate.test()?, gate)))
}

fn with_short_paths(report: TestReport, gate: &Gate<'_>) -> TestReport {
    TestReport { output: report.output.replace(&format!("{}/", gate.site.root.display()), ""), ..report }
}

/// A run with the result of each test.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestRun {
    pub report: TestReport,
    pub results: Vec<TestResult>,
    /// The files that it made, and that git would not ignore.
    pub leftovers: BTreeSet<RepoPath>,
}

pub fn each_test(context: &Context<'_>, contents: &Contents) -> Result<TestRun> {
    with_gate(context, contents, |gate| observe(gate, || gate.test_each()))
}

/// Reads the runner's output, or else any JUnit XML that the run writes into the project.
fn observe(gate: &Gate<'_>, run: impl FnOnce() -> Result<(TestReport, Vec<TestResult>)>) -> Result<TestRun> {
    let root = &gate.site.root;
    let listed = || Ok::<_, anyhow::Error>(BTreeSet::from_iter(walk::list(root, &walk::exclusions(root, &[])?).files));
    let xml_files = || {
        let entries =
            walkdir::WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != "node_modules").flatten();
        let found = entries
            .filter(|entry| entry.file_type().is_file() && entry.path().extension().is_some_and(|end| end == "xml"));
        found.map(|entry| (changed_at(entry.path()), entry.into_path())).collect::<BTreeSet<_>>()
    };
    let (files_before, xml_before) = (listed()?, xml_files());
    let (report, mut results) = run()?;
    if results.iter().all(|result| result.ending != Ending::Passed) {
        let written = xml_files()
            .into_iter()
            .filter(|file| !xml_before.contains(file))
            .filter_map(|(_, path)| files::read(&path).ok());
        results.extend(written.flat_map(|xml| in_junit(&String::from_utf8_lossy(&xml))));
    }
    Ok(TestRun { report: with_short_paths(report, gate), results, leftovers: &listed()? - &files_before })
}

/// A run of each check that has a command, remembered for as long as the files stay as they are.
pub fn each_check(context: &Context<'_>, contents: &Contents, checks: &[Check]) -> Result<Vec<Option<TestRun>>> {
    if checks.iter().all(|check| check.command.is_err()) {
        return Ok(vec![None; checks.len()]);
    }
    let run_all = |gate: &Gate<'_>| {
        let run = |check: &Check| {
            let run = check.command.as_ref().ok().map(|command| observe(gate, || gate.check(check, command)));
            Ok(run.transpose()?.map(|mut run| (run.clone(), std::mem::take(&mut run.report.output))))
        };
        Ok(Remembered { runs: checks.iter().map(run).collect::<Result<_>>()? })
    };
    // The person may yet install what a failed command lacked.
    let has_passed = |found: &Remembered| found.runs.iter().flatten().all(|(run, _)| run.report.exit.is_success());
    let inputs = format!("{checks:?}{:?}{}", contents.executable, context.inventory()?.fingerprint(contents));
    let Remembered { runs } = remembered(context, &inputs, || with_gate(context, contents, run_all), has_passed)?;
    let with_output = |(run, output): (TestRun, String)| TestRun { report: TestReport { output, ..run.report }, ..run };
    Ok(runs.into_iter().map(|run| run.map(with_output)).collect())
}

/// For `gate`: what a check says of the project without the agent's work. It shares the agent's build caches.
pub fn without_the_work(gate: &Gate<'_>, ticket: &Ticket, check: &Check, command: &str) -> Result<TestReport> {
    let site = Inventory::take(gate.project, gate.config)?.copy(&ticket.folder.join("before"), &Contents::default())?;
    let site = Site { scratch: gate.site.scratch.clone(), ..site };
    let (report, _) = Gate { site: &site, ..*gate }.check(check, command)?;
    Ok(TestReport {
        output: report.output.replace(&*site.root.to_string_lossy(), &gate.site.root.to_string_lossy()),
        ..report
    })
}

/// A stored report has no output, so each has it beside it.
#[derive(Serialize, Deserialize)]
struct Remembered {
    runs: Vec<Option<(TestRun, String)>>,
}

/// Like [`test`], but remembered for as long as the files stay as they are. The output is not kept.
pub fn baseline(context: &Context<'_>, contents: &Contents) -> Result<TestReport> {
    let inputs = context.inventory()?.fingerprint(contents);
    remembered(context, &inputs, || test(context, contents), |report| !report.could_not_start())
}

/// Does the work once in a run for these inputs and this config, unless its result is not worth keeping.
pub fn remembered<T: Kept>(
    context: &Context<'_>,
    inputs: &str,
    work: impl FnOnce() -> Result<T>,
    is_worth_keeping: impl FnOnce(&T) -> bool,
) -> Result<T> {
    let name = super::file_name_for(&format!("{:?}{inputs}", context.config));
    let place = workspace::claim(context.project, &context.run, &context.run)?.join(name);
    if let Ok(Some(result)) = files::read_record(&place) {
        return Ok(result);
    }
    let result = work()?;
    if is_worth_keeping(&result) {
        files::replace(&place, &files::encode_record(&result)?)?;
    }
    Ok(result)
}

/// The file as the project's format command leaves it, or the command's complaint.
pub fn format(context: &Context<'_>, contents: &Contents, path: &RepoPath) -> Result<Option<Result<String, String>>> {
    let Some(command) = context.config.format_command.as_deref().filter(|command| !command.trim().is_empty()) else {
        return Ok(None);
    };
    let file = shell_word(&format!("./{}", path.as_str()));
    let command =
        if command.contains("{file}") { command.replace("{file}", &file) } else { format!("{command} {file}") };
    with_gate(context, contents, |gate| {
        let (exit, output) = gate.capture(&command)?;
        let formatted = gate.site.root.join(path);
        let text = files::read(&formatted).ok().filter(|_| exit.is_success() && !formatted.is_symlink());
        let text = text.and_then(|bytes| crate::project::text::decode(path.as_str(), &bytes).ok());
        Ok(Some(text.ok_or_else(|| format!("The format command failed on {path}:\n{}", quoted(&output)))))
    })
}

/// The end of a command's output, indented so that it cannot pass for part of the message around it.
pub fn quoted(output: &str) -> String {
    let shown = crate::project::text::printable(tail(output.trim(), SHOWN_OUTPUT_BYTES));
    shown.lines().map(|line| format!("    {line}\n")).collect()
}
