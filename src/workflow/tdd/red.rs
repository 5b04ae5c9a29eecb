//! The red commit, of tests that were seen to fail.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::delivery::{Left, Work};
use super::draft::Draft;
use super::feature::{Feature, Phase};
use super::history::{ALREADY_PASSING, RED};
use super::inline;
use super::matrix::{Row, Test};
use super::reading::text_of;
use super::tester::{Bench, Handed, Written};
use crate::header::hash;
use crate::project::text::{flat, listed};
use crate::project::{RepoPath, files};
use crate::run::edits::Edits;
use crate::run::landing::{REFUSED, current_hash};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Context, committed};

const HOOK_ADVICE: &str = "The new tests are meant to fail. If a git hook runs them, put this line before that part of it, and run \
    the feature again:\n    case $UNSLOP_COMMIT in 'tdd('*'): red'*) exit 0 ;; esac";

/// The tests as they were last committed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Red {
    /// How many red commits there are.
    pub commits: usize,
    /// The commit at which they were frozen.
    pub head: Option<String>,
    pub rows: Vec<Row>,
    pub is_all_passing: bool,
    /// Old tests that an approved escalation took away.
    pub retired: Vec<Test>,
    /// Each file of the tests, with the hashes that it may have: as committed, and as the git hooks left it.
    pub frozen: BTreeMap<RepoPath, [Option<String>; 2]>,
    pub left: Left,
    pub remarks: Vec<String>,
}

pub fn commit(script: &mut Script<'_>, bench: &Bench<'_>) -> Flow<Red> {
    bench.job.feature.enter(script, Phase::GeneratingTests)?;
    let tries =
        script.once(&Script::each_run("tries"), |context| Ok(context.config.budgets.max_coverage_iterations))?;
    script.slowly("baseline", |context| Baseline::of(context, bench.job.history, &[]).map(drop))?;
    let (mut draft, mut round) = (Draft::default(), 0);
    loop {
        round += 1;
        let script = &mut script.within(format_args!("tests {round}"));
        draft = match write(script, bench, &draft, tries)? {
            Err(overtaken) => draft.followed_by(overtaken),
            Ok((work, written)) => match rejection(script, bench, &written)? {
                Some(wish) => draft.followed_by(Draft::new(work.edits, wish)),
                None => match deliver(script, bench, &work, &written)? {
                    Ok(remarks) => {
                        return script.once("red", |context| freeze(context, bench, &work, written, remarks));
                    }
                    Err(setback) => draft.followed_by(setback),
                },
            },
        };
    }
}

fn write(script: &mut Script<'_>, bench: &Bench<'_>, draft: &Draft, tries: u8) -> Flow<Handed> {
    let order = |context: &Context<'_>| bench.order(context, draft);
    match script.agent_within(tries, "write", order, |context, ticket| bench.review(context, ticket)) {
        Err(Halt::Failed(reason)) => {
            let (feature, report) = (bench.job.feature, ".tdd/reports/coverage_gap.md");
            script.once(&Script::each_run("gap"), |context| {
                feature.write(context.project, report, &format!("# Coverage gap\n\n{reason}\n"))
            })?;
            Err(Halt::Failed(format!("{} {reason}\nThis is also in {}.", super::COVERAGE_GAP, feature.place(report))))
        }
        written => written,
    }
}

/// Shows the person the tests that pass already. Gives their wish, if they want those rewritten.
fn rejection(script: &mut Script<'_>, bench: &Bench<'_>, written: &Written) -> Flow<Option<String>> {
    let is_known = |test: &&Test| bench.earlier.is_some_and(|(red, _)| red.tests().any(|known| known == *test));
    let news: Vec<&Test> = written.passing.iter().filter(|test| !is_known(test) || written.is_all_passing()).collect();
    if news.is_empty() {
        return Ok(None);
    }
    let question = format!(
        "These tests of {} pass before any code is written, so they prove nothing new. Keep them?{}",
        bench.job.feature.slug,
        news.iter().map(|test| format!("\n- {test}")).collect::<String>()
    );
    let options = [("approve", "Keep them; the behaviour exists already"), ("reject", "Have them rewritten")];
    let answer = script.ask("passing", |_| Ok(Checkpoint::new(0, super::PASSING_TESTS, question, &options, b"")))?;
    Ok((answer.option != "approve").then(|| {
        format!(
            "These pass already, and the user wants tests that fail until the scenario holds: {}. {}",
            listed(news),
            flat(&answer.text.unwrap_or_default())
        )
    }))
}

fn deliver(
    script: &mut Script<'_>,
    bench: &Bench<'_>,
    work: &Work,
    written: &Written,
) -> Flow<Result<Vec<String>, Draft>> {
    let history = bench.job.history;
    let subject = |context: &Context<'_>| {
        history.subject(&match history.red_commits(context.project) + 1 {
            _ if written.is_all_passing() => ALREADY_PASSING.to_owned(),
            1 => format!("{RED} — failing tests"),
            number if bench.earlier.is_some() => format!("{RED}({number}) — amended scenarios"),
            number => format!("{RED}({number}) — amended tests"),
        })
    };
    let complaint = |context: &Context<'_>, edits: &Edits| {
        Ok(bench.examine(context, &mut edits.clone())?.map_or_else(Some, |now| {
            let news: Vec<&Test> = now.passing.iter().filter(|test| !written.passing.contains(test)).collect();
            match news[..] {
                [] => (now.rows != written.rows).then(|| "The scenarios have other tests than before.".to_owned()),
                _ => Some(format!("These pass before any code is written: {}.", listed(news))),
            }
        }))
    };
    let left = bench.earlier.map(|(red, _)| red.left.clone()).unwrap_or_default();
    work.deliver(script, subject, &left, complaint).map_err(|halt| match halt {
        Halt::Failed(reason) if reason.starts_with(REFUSED) => Halt::Failed(format!("{reason}{HOOK_ADVICE}")),
        other => other,
    })
}

fn freeze(context: &Context<'_>, bench: &Bench<'_>, work: &Work, written: Written, news: Vec<String>) -> Result<Red> {
    let (project, earlier) = (context.project, bench.earlier.map(|(red, _)| red));
    let (mut left, mut remarks) = earlier.map(|red| (red.left.clone(), red.remarks.clone())).unwrap_or_default();
    left.extend(work.edits.keys().map(|path| (path.clone(), current_hash(project, path))));
    remarks.extend(news);
    let hashes = |path: &RepoPath| {
        let in_git = committed::bytes(project, path);
        let is_ours = left.get(path) == Some(&current_hash(project, path));
        let by_hooks = if is_ours { files::read(&project.path(path)).ok() } else { in_git.clone() };
        (path.clone(), [in_git, by_hooks].map(|bytes| frozen_hash(path, bytes)))
    };
    let tested = written.rows.iter().flat_map(|row| &row.tests).map(|test| &test.file);
    let frozen = left.keys().chain(tested).map(hashes).collect();
    let (commits, is_all_passing) = (bench.job.history.red_commits(project), written.is_all_passing());
    let head = context.head().map(str::to_owned);
    let red =
        Red { commits, head, rows: written.rows, is_all_passing, retired: written.retired, frozen, left, remarks };
    red.publish(context, bench.job.feature, "failing").map(|()| red)
}

/// Of a source file, only the tests inside are frozen.
fn frozen_hash(path: &RepoPath, bytes: Option<Vec<u8>>) -> Option<String> {
    let tests = |bytes: Vec<u8>| inline::tests("rs", &text_of(Some(&bytes))).concat().into_bytes();
    bytes.map(|bytes| hash::of(&if inline::is_host(path) { tests(bytes) } else { bytes }))
}

impl Red {
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.rows.iter().flat_map(|row| &row.tests)
    }

    /// The frozen files that the last commit has otherwise.
    pub fn disturbed(&self, context: &Context<'_>) -> Vec<&RepoPath> {
        let now = |path| frozen_hash(path, committed::bytes(context.project, path));
        self.frozen.iter().filter(|(path, hashes)| !hashes.contains(&now(path))).map(|(path, _)| path).collect()
    }

    /// As after a reset, or on a branch that was deleted and made anew.
    pub fn is_gone(&self, context: &Context<'_>, job: &super::Job<'_>) -> bool {
        job.history.red_commits(context.project) < self.commits && !self.disturbed(context).is_empty()
    }

    /// Writes the traceability matrix.
    pub fn publish(&self, context: &Context<'_>, feature: &Feature, notes: &str) -> Result<()> {
        let row = |row: &Row| {
            let tests: Vec<String> = row.tests.iter().map(Test::to_string).collect();
            serde_json::json!({"scenario_id": row.scenario_id, "feature_file": row.feature_file, "revision": self.commits, "tests": tests, "status": "covered", "notes": notes})
        };
        let matrix =
            serde_json::json!({"slug": feature.slug, "scenarios": self.rows.iter().map(row).collect::<Vec<_>>()});
        feature.write(context.project, ".tdd/traceability.json", &String::from_utf8(files::encode_record(&matrix)?)?)
    }
}
