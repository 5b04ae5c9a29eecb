//! Whether drafted code may land: every test of the job ran and passed, and nothing else got worse.

use anyhow::Result;

use super::job::{Review, Stage};
use super::staging::Code;
use super::work::{Tests, Work};
use crate::gate::{Exit, Outcome, TestReport};
use crate::project::text::{counted, listed, one_line};
use crate::project::{CONFIG_FILE, RepoPath};
use crate::run::{Context, checks, readiness};
use crate::syntax;
use crate::workflow::{facts, overlap};

/// No language runs this, so a command that still passes does not load the file that holds it.
const NONSENSE: &[u8] = b"( this file is broken on purpose ]\n";
/// Words by which tests excuse themselves.
const SKIP_WORDS: [&str; 9] =
    ["skip", "xfail", "expectedfailure", "#[ignore", ", ignore", "todo", "xit(", "runif", "```ignore"];

/// The run without the job's tests. Where the code is to behave as it did, what failed in a person's tests counts as old.
pub fn baseline(context: &Context<'_>, work: &Work) -> Result<TestReport> {
    let without = checks::baseline(context, &work.contents_before(context, Code::AsItIs)?)?;
    Ok(match with_peoples_tests(context, work)? {
        Some(with) => TestReport { passed: without.passed.or(with.passed.map(|_| 0)), ..with },
        None => without,
    })
}

fn with_peoples_tests(context: &Context<'_>, work: &Work) -> Result<Option<TestReport>> {
    if !(work.takes_over() || work.keeps_code) || work.tests.iter().all(|tests| tests.is_masons) {
        return Ok(None);
    }
    let mut contents = work.contents_before(context, Code::AsItIs)?;
    contents.changed.retain(|path, _| work.tests.iter().all(|tests| tests.is_masons || tests.path != *path));
    checks::baseline(context, &contents).map(Some)
}

/// A takeover that rests on a person's tests needs one of them to pass on the original.
pub fn require_checkable_original(context: &Context<'_>, work: &Work) -> Result<()> {
    if work.takes_over()
        && let Some(with) = with_peoples_tests(context, work)?
    {
        let tests = listed(work.tests.iter().filter(|tests| !tests.is_masons).map(|tests| &tests.path));
        anyhow::ensure!(
            with.failed.is_empty() || with.passed.is_none() || with.passed > baseline(context, work)?.passed,
            "None of the tests in {tests} passes on the original, so they could not judge a rebuild. Mend or remove them."
        );
    }
    Ok(())
}

pub fn judge(context: &Context<'_>, work: &mut Work) -> Result<Review> {
    let baseline = baseline(context, work)?;
    if let Some(reason) = readiness::unusable(context, &baseline) {
        return Ok(Review::Hopeless(reason));
    }
    let report = checks::test(context, &work.contents(context, Code::Drafted)?)?;
    let runs = Runs { context, work, baseline: &baseline, report: &report };
    Ok(match runs.objection()? {
        Some(objection) => objection,
        None => {
            let remarks = runs.remarks();
            work.remarks.extend(remarks);
            Review::Accepted(Stage::Landing)
        }
    })
}

/// `None` if the existing code already passes the job's new tests, and otherwise those that are known to fail.
pub fn failures_as_it_is(context: &Context<'_>, work: &Work) -> Result<Option<Vec<String>>> {
    let (baseline, report) = (baseline(context, work)?, checks::test(context, &work.contents(context, Code::AsItIs)?)?);
    let shortfall = Runs { context, work, baseline: &baseline, report: &report }.shortfall();
    Ok(shortfall.map(|_| report.new_failures(&baseline).cloned().collect()))
}

pub fn syntax_complaint(file: impl std::fmt::Display, line: usize) -> String {
    format!("{file} does not parse: there is a syntax error near line {line}, not counting any header.")
}

/// A run without the job's tests, and one with its tests and code.
struct Runs<'a> {
    context: &'a Context<'a>,
    work: &'a Work,
    baseline: &'a TestReport,
    report: &'a TestReport,
}

impl Runs<'_> {
    fn objection(&self) -> Result<Option<Review>> {
        let Self { context, work, baseline, report } = *self;
        if report.outcome(baseline) == Outcome::CutShort && !report.failed.is_empty() && baseline.is_cut_short {
            return Ok(Some(Review::Hopeless(format!(
                "The test command stops at a test that was failing before ({}), so the others cannot be judged. \
                 Mend that test, or let the command go on after a failure.",
                listed(report.failed.iter().map(|name| one_line(name)))
            ))));
        }
        if let Some(problem) = self.shortfall() {
            return Ok(Some(self.turned_down(&problem)));
        }
        // With no count to go by, passing means something only if the command can fail.
        if report.passed.is_none()
            && !work.has_failed_first
            && checks::test(context, &work.contents(context, Code::Absent)?)?.exit.is_success()
        {
            return Ok(Some(Review::Hopeless(format!(
                "The test command passes even without the code, so it does not run {}. Check `test_command` in {CONFIG_FILE}.",
                listed(work.tests.iter().map(|tests| &tests.path))
            ))));
        }
        for tests in work.tests.iter().filter(|_| work.tests.len() > 1) {
            if let Some(objection) = self.idle_file(tests)? {
                return Ok(Some(objection));
            }
        }
        for source in &work.sources {
            let line = source.draft.as_deref().and_then(|draft| syntax::file_error_line(&source.path, draft));
            // The language's own tools have the last word: a grammar can lag behind them.
            if let Some(line) = line
                && self.is_like_report(&self.run_with(&source.path, Some(NONSENSE))?)
            {
                return Ok(Some(Review::TurnedDown(syntax_complaint(&source.path, line))));
            }
        }
        Ok(None)
    }

    /// What the two reports alone show to be wrong.
    fn shortfall(&self) -> Option<String> {
        let Self { context, work, baseline, report } = *self;
        Some(match report.outcome(baseline) {
            Outcome::Green => return self.unexcused_skips().or_else(|| self.unnamed_tests()),
            Outcome::NoneRan => {
                format!("None of the tests in {} ran and passed.", listed(work.tests.iter().map(|tests| &tests.path)))
            }
            Outcome::CutShort => "The test runner was stopped before it had run every test.".to_owned(),
            Outcome::Red if report.exit == Exit::TimedOut => {
                format!("The tests did not finish within {} seconds.", context.config.test_timeout)
            }
            Outcome::Red if report.new_failures(baseline).next().is_some() => {
                format!("These tests fail: {}.", listed(report.new_failures(baseline).map(|name| one_line(name))))
            }
            Outcome::Red => "The tests fail.".to_owned(),
        })
    }

    fn text_of(&self, tests: &Tests) -> String {
        let own = tests.draft.as_ref().or(tests.old.as_ref()).cloned();
        own.or_else(|| facts::read_text(self.context.project, &tests.path)).unwrap_or_default()
    }

    fn new_skips(&self) -> usize {
        self.report.skipped.saturating_sub(self.baseline.skipped)
    }

    /// Tests may skip themselves. Code may not skip them.
    fn unexcused_skips(&self) -> Option<String> {
        let mentions = |text: &str, words: &[&str]| {
            let lowered = text.to_lowercase();
            words.iter().map(|word| lowered.matches(word).count()).sum::<usize>()
        };
        let raisers = ["skiptest", "pytest", "unittest"];
        let is_raised_by_code = self.work.sources.iter().any(|source| {
            let [old, new] =
                [&source.old, &source.draft].map(|text| mentions(text.as_deref().unwrap_or_default(), &raisers));
            new > old
        });
        let is_declared = self.work.tests.iter().any(|tests| mentions(&self.text_of(tests), &SKIP_WORDS) > 0);
        (self.new_skips() > 0 && (is_raised_by_code || !is_declared)).then(|| {
            format!("The code made the runner skip {}. Each must run and pass.", counted(self.new_skips(), "test"))
        })
    }

    fn unnamed_tests(&self) -> Option<String> {
        self.report.is_from_node().then_some(())?;
        let declared = self
            .work
            .tests
            .iter()
            .flat_map(|tests| syntax::declared_tests(tests.path.extension(), &self.text_of(tests)));
        let is_result = |line: &&str| ["ok ", "✔ ", "﹣ "].iter().any(|mark| line.trim_start().starts_with(mark));
        // A file that ends early is reported under its own name.
        let is_file = |line: &&str| self.work.tests.iter().any(|tests| line.contains(tests.path.name()));
        let named = overlap::flat(
            &self.report.output.lines().filter(is_result).filter(|line| !is_file(line)).collect::<Vec<_>>().join("\n"),
        );
        let named = named + &overlap::flat(&Vec::from_iter(self.baseline.failed.iter().cloned()).join("\n"));
        let unnamed: Vec<String> = declared.filter(|title| !named.contains(&overlap::flat(title))).collect();
        (!unnamed.is_empty()).then(|| {
            format!("These tests never ran: {}. The code must not end the process.", one_line(&listed(unnamed)))
        })
    }

    /// Among several test files, the passes of one can hide that another never ran.
    fn idle_file(&self, tests: &Tests) -> Result<Option<Review>> {
        if self.run_with(&tests.path, None)?.passed < self.report.passed {
            return Ok(None);
        }
        let broken = self.run_with(&tests.path, Some(NONSENSE))?;
        Ok(if self.is_like_report(&broken) {
            Some(Review::Hopeless(format!(
                "The test command does not run {}, so nothing checks {}. Check `test_command` in {CONFIG_FILE}.",
                tests.path,
                listed(&tests.subjects)
            )))
        } else {
            // A runner that counts this file's failure would have counted its passes.
            (broken.failures > self.report.failures)
                .then(|| self.turned_down(&format!("None of the tests in {} ran and passed.", tests.path)))
        })
    }

    fn run_with(&self, path: &RepoPath, text: Option<&[u8]>) -> Result<TestReport> {
        let mut contents = self.work.contents(self.context, Code::Drafted)?;
        contents.changed.insert(path.clone(), text.map(<[u8]>::to_vec));
        checks::test(self.context, &contents)
    }

    fn is_like_report(&self, other: &TestReport) -> bool {
        (other.exit, other.passed, other.failures) == (self.report.exit, self.report.passed, self.report.failures)
    }

    fn turned_down(&self, problem: &str) -> Review {
        Review::TurnedDown(format!(
            "{problem} They were run in a fresh copy of the project, with only the files under \"Write\" taken from the Builder. \
             The end of the output:\n\n{}",
            checks::quoted(&self.report.output)
        ))
    }

    fn remarks(&self) -> Vec<String> {
        let Self { work, baseline, report, .. } = *self;
        let count = report.passed.map(|passed| counted(passed - baseline.passed.unwrap_or(0), "test") + " passed");
        let deferred = &work.deferred_tests;
        let remarks = [
            count.or_else(|| Some("the tests passed".to_owned())),
            (self.new_skips() > 0).then(|| format!("{} skipped", self.new_skips())),
            (!report.failed.is_empty()).then(|| format!("failing before and still: {}", listed(&report.failed))),
            (!deferred.is_empty()).then(|| format!("not run, since a dependent is out of date: {}", listed(deferred))),
        ];
        remarks.into_iter().flatten().collect()
    }
}
