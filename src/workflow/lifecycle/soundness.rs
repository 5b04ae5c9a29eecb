//! What a hand edit must pass before it is stamped: it parses, and breaks no test that will still count afterwards.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Result, bail};

use crate::freshness::{Finding, State, stamping};
use crate::gate::TestReport;
use crate::header::Product;
use crate::project::git::Git;
use crate::project::text::{self, listed, one_line, shell_word};
use crate::project::{RepoPath, home};
use crate::run::{Contents, Context, checks, readiness};
use crate::syntax;

/// For each of these specs, why its hand edit cannot be kept. Their generated tests are left out, since the edits may
/// change what those should expect.
pub fn faults(context: &Context<'_>, specs: &[&RepoPath]) -> Result<Vec<Option<String>>> {
    let trial = Trial::of(context, specs, |_| true)?;
    // Edits may only work together, so they are tried apart only to find the culprit.
    let joint = trial.breakage(specs)?;
    let alone = |spec| if joint.is_some() && specs.len() > 1 { trial.breakage(&[spec]) } else { Ok(None) };
    let apart = specs.iter().map(|&spec| alone(spec)).collect::<Result<Vec<_>>>()?;
    let broken = if apart.iter().any(Option::is_some) { apart } else { vec![joint; specs.len()] };
    Ok(specs
        .iter()
        .zip(broken)
        .map(|(spec, broken)| trial.refusal(spec, trial.syntax_error(spec).or(broken)))
        .collect())
}

/// For an edit that leaves its spec as it is, and so must also pass the tests that were written from that.
pub fn require_same_behaviour(context: &Context<'_>, spec: &RepoPath) -> Result<()> {
    let trial = Trial::of(context, &[spec], |tests| tests.state != State::Fresh)?;
    trial.refusal(spec, trial.breakage(&[spec])?).map_or(Ok(()), |refusal| bail!(refusal))
}

struct Trial<'a> {
    context: &'a Context<'a>,
    /// Each edited file, with its text before the edit if git has that.
    edits: Vec<(&'a Finding, Option<Vec<u8>>)>,
    left_out: Vec<&'a RepoPath>,
}

impl<'a> Trial<'a> {
    fn of(context: &'a Context<'a>, specs: &[&RepoPath], is_left_out: impl Fn(&Finding) -> bool) -> Result<Self> {
        let own =
            || Ok::<_, anyhow::Error>(context.survey()?.findings.iter().filter(|file| specs.contains(&&file.spec)));
        let before = |path: &RepoPath| {
            stamping::stamped_text(context.project, path)
                .or_else(|| Git(context.project.root()).show("HEAD", path.as_str()).ok())
        };
        let edited = own()?.filter(|file| file.kind == Product::Source && file.edited);
        let tests = own()?.filter(|file| file.kind == Product::Tests && is_left_out(file));
        Ok(Self {
            context,
            edits: edited.map(|file| (file, before(&file.path))).collect(),
            left_out: tests.map(|file| &file.path).collect(),
        })
    }

    fn edits_of(&self, spec: &RepoPath) -> impl Iterator<Item = &(&'a Finding, Option<Vec<u8>>)> {
        self.edits.iter().filter(move |(file, _)| file.spec == *spec)
    }

    /// A grammar can lag behind its language, so a file that never parsed is left to the tests.
    fn syntax_error(&self, spec: &RepoPath) -> Option<String> {
        self.edits_of(spec).find_map(|(Finding { path, .. }, before)| {
            let error_line = |saved: &[u8]| {
                let text = text::decode("", saved).ok()?;
                if matches!(path.extension(), "sh" | "bash") {
                    shell_error_line(&text)
                } else {
                    syntax::file_error_line(path, &text)
                }
            };
            let line = error_line(&self.context.survey().ok()?.snapshot.read(path.as_str()).ok()?)?;
            before
                .as_deref()
                .and_then(error_line)
                .is_none()
                .then(|| format!("has a syntax error near line {line} of {path}."))
        })
    }

    /// The project with only the edits of these specs. A file without an earlier text is otherwise absent.
    fn contents(&self, specs: &[&RepoPath]) -> Contents {
        let undone = self.edits.iter().filter(|(file, _)| !specs.contains(&&file.spec));
        let undone = undone.map(|(file, before)| (file.path.clone(), before.clone()));
        Contents {
            changed: self.left_out.iter().map(|&tests| (tests.clone(), None)).chain(undone).collect(),
            targets: self.edits.iter().map(|(file, _)| file.path.clone()).collect(),
            ..Contents::default()
        }
    }

    fn breakage(&self, specs: &[&RepoPath]) -> Result<Option<String>> {
        if self.edits.is_empty() || self.context.config.test_command().is_none() {
            return Ok(None);
        }
        let report = checks::test(self.context, &self.contents(specs))?;
        let baseline = checks::baseline(self.context, &self.contents(&[]))?;
        if let Some(reason) = readiness::unusable(self.context, &baseline) {
            bail!(reason);
        }
        // Without the earlier text, no failure of a test is known to be old.
        let is_known = self.edits.iter().all(|(_, before)| before.is_some());
        let failures: Vec<_> =
            report.failed.iter().filter(|name| !is_known || !baseline.failed.contains(*name)).collect();
        let output = checks::quoted(&report.output);
        Ok(match failures.is_empty() {
            false => Some(format!("breaks {}.\n{output}", listed(failures.into_iter().map(|name| one_line(name))))),
            true => {
                is_worse(&report, &baseline).then(|| format!("keeps tests from passing that passed before.\n{output}"))
            }
        })
    }

    fn refusal(&self, spec: &RepoPath, fault: Option<String>) -> Option<String> {
        let file = shell_word(self.edits_of(spec).next()?.0.path.as_str());
        Some(format!(
            "the hand edit {}\nIt is left as it is. Mend it and weed again, or accept it untested with `unslop-guard stamp {file}`.",
            fault?.trim_end()
        ))
    }
}

/// `bash -n` runs nothing. Without bash, no error is found.
fn shell_error_line(script: &str) -> Option<usize> {
    let mut input = tempfile::tempfile().ok()?;
    input.write_all(script.as_bytes()).and_then(|()| input.rewind()).ok()?;
    let mut bash = Command::new(home::program("bash")?);
    let done = bash
        .args(["-n", "-O", "extglob"])
        .env_clear()
        .stdin(input)
        .output()
        .ok()
        .filter(|done| !done.status.success())?;
    String::from_utf8_lossy(&done.stderr).split_once("line ")?.1.split(':').next()?.parse().ok()
}

fn is_worse(report: &TestReport, baseline: &TestReport) -> bool {
    report.passed < baseline.passed
        || report.failures > baseline.failures
        || (!report.exit.is_success() && report.exit != baseline.exit && report.passed <= baseline.passed)
}
