//! Reading a test runner's output: pytest, unittest, cargo, go, Jest, Vitest, Mocha and node:test.

mod lines;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Exit;

/// Followed by an exit status, this line closes the output of one command of several.
pub const END_OF_STEP: &str = "unslop: that command exited with ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    pub exit: Exit,
    /// `None` if no known runner gave a count.
    pub passed: Option<usize>,
    /// How many failed, by the runner's own count.
    pub failures: usize,
    /// Skipped tests, and those that are expected to fail.
    pub skipped: usize,
    pub failed: BTreeSet<String>,
    /// A runner stopped with tests still to run.
    pub is_cut_short: bool,
    /// One of the commands failed without naming a failed test.
    pub has_nameless_failure: bool,
    /// The modules that could not be imported.
    pub missing_modules: BTreeSet<String>,
    #[serde(skip)]
    pub output: String,
}

/// What new tests did, beside a run without them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Green,
    Red,
    /// Nothing new failed, but nothing new passed either.
    NoneRan,
    /// Nothing new failed, but the runner did not get to the end.
    CutShort,
}

impl TestReport {
    pub fn parse(exit: Exit, output: String) -> Self {
        let mut report = Self {
            exit,
            passed: None,
            failures: 0,
            skipped: 0,
            failed: BTreeSet::new(),
            is_cut_short: lines::cargo_gave_up(&output),
            has_nameless_failure: false,
            missing_modules: output.lines().filter_map(lines::missing_module).map(str::to_owned).collect(),
            output: String::new(),
        };
        let (mut unittest_ran, mut unfinished, mut step_names_a_failure) = (None, 0, false);
        for line in output.lines() {
            let line = line.trim().trim_matches('=').trim();
            if let Some((_, status)) = line.split_once(END_OF_STEP) {
                report.has_nameless_failure |= !std::mem::take(&mut step_names_a_failure) && status != "0";
            }
            if let Some(name) = lines::failed_test(line) {
                report.failed.insert(name.to_owned());
                step_names_a_failure = true;
            }
            unfinished += lines::unfinished(line);
            let ran = line.strip_prefix("Ran ").filter(|rest| rest.contains(" in ")).and_then(lines::leading_number);
            let by_unittest = unittest_ran.and_then(|ran| lines::unittest_counts(ran, line));
            unittest_ran = ran.or(unittest_ran.filter(|_| by_unittest.is_none()));
            if let Some(counts) = by_unittest.or_else(|| lines::counts(line)) {
                *report.passed.get_or_insert(0) += counts.passed;
                report.failures += counts.failed;
                report.skipped += counts.skipped;
            }
        }
        Self { output, is_cut_short: report.is_cut_short || unfinished > 0, ..report }
    }

    /// The shell could not start the test command, or Python has no such runner.
    pub fn could_not_start(&self) -> bool {
        self.passed.is_none()
            && (matches!(self.exit, Exit::Code(126 | 127))
                || self.output.lines().any(|line| line.ends_with(": No module named pytest")))
    }

    pub fn new_failures<'a>(&'a self, baseline: &'a Self) -> impl Iterator<Item = &'a String> {
        self.failed.difference(&baseline.failed)
    }

    /// node:test counts a file that exits early with 0 as a pass, but it names each test that it ran.
    pub fn is_from_node(&self) -> bool {
        self.output.lines().any(|line| lines::node_count(line).is_some())
    }

    pub fn outcome(&self, baseline: &Self) -> Outcome {
        let Exit::Code(code) = self.exit else { return Outcome::Red };
        if self.new_failures(baseline).next().is_some() || self.failures > baseline.failures {
            return Outcome::Red;
        }
        let has_new_passes = self.passed.map(|passed| passed > baseline.passed.unwrap_or(0));
        match (code, has_new_passes) {
            _ if self.is_cut_short => Outcome::CutShort,
            (0, Some(true)) => Outcome::Green,
            // A runner that reported before and is silent now was made to exit.
            (0, None) if baseline.passed.is_none() => Outcome::Green,
            (0, _) => Outcome::NoneRan,
            (_, Some(true)) if !self.failed.is_empty() && !self.has_nameless_failure => Outcome::Green,
            (_, Some(false)) if self.exit == baseline.exit && self.failed == baseline.failed => Outcome::NoneRan,
            _ => Outcome::Red,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(code: i32, output: &str) -> TestReport {
        TestReport::parse(Exit::Code(code), output.to_owned())
    }

    #[test]
    fn each_runner_gives_its_counts_and_failed_names() {
        let cases = [
            (
                "FAILED t/test_a.py::test_x - assert 1\n=== 1 failed, 2 passed, 1 warning in 0.12s ===",
                2,
                "t/test_a.py::test_x",
            ),
            ("FAIL: test_x (t.A.test_x)\nRan 3 tests in 0.001s\n\nFAILED (failures=1)", 2, "test_x (t.A.test_x)"),
            (
                "test a::x ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\ntest result: ok. 1 passed; 0 failed",
                2,
                "a::x",
            ),
            ("--- PASS: TestA (0.00s)\n--- PASS: TestB (0.00s)\n--- FAIL: TestX (0.01s)", 2, "TestX"),
            ("  ● sum › adds\nTests:       1 failed, 2 passed, 3 total", 2, "sum › adds"),
            (
                " FAIL  a.test.ts > adds\n Test Files  1 failed (1)\n      Tests  1 failed | 2 passed (3)",
                2,
                "a.test.ts > adds",
            ),
            ("not ok 3 - adds\n# pass 2\n# fail 1", 2, "adds"),
        ];
        for (output, passed, name) in cases {
            let report = report(1, output);
            assert_eq!(
                (report.passed, report.failures, Vec::from_iter(report.failed)),
                (Some(passed), 1, vec![name.to_owned()]),
                "{output}"
            );
        }
    }

    #[test]
    fn old_failures_are_not_blamed_and_new_ones_are() {
        let baseline = report(1, "FAILED a.py::old\n1 failed, 1 passed in 1s");
        assert_eq!(report(1, "FAILED a.py::old\n1 failed, 2 passed in 1s").outcome(&baseline), Outcome::Green);
        assert_eq!(
            report(1, "FAILED a.py::old\nFAILED b.py::new\n2 failed, 2 passed in 1s").outcome(&baseline),
            Outcome::Red
        );
        assert_eq!(
            report(1, "FAILED a.py::old\n1 failed, 1 passed, 1 skipped in 1s").outcome(&baseline),
            Outcome::NoneRan
        );
    }

    #[test]
    fn zero_tests_and_a_silenced_runner_are_not_green() {
        let baseline = report(5, "no tests ran in 0.01s");
        assert_eq!(report(5, "no tests ran in 0.01s").outcome(&baseline), Outcome::NoneRan);
        assert_eq!(report(0, "").outcome(&baseline), Outcome::NoneRan);
        assert_eq!(report(0, "2 skipped in 0.01s").outcome(&baseline), Outcome::NoneRan);
        assert_eq!(report(0, "1 passed in 0.01s").outcome(&baseline), Outcome::Green);
    }

    #[test]
    fn each_runner_gives_its_skips() {
        let outputs = [
            "1 passed, 1 skipped, 1 xfailed in 0.1s",
            "Ran 3 tests in 0.001s\n\nOK (skipped=1, expected failures=1)",
            "test result: ok. 1 passed; 0 failed; 2 ignored",
            "--- PASS: A (0s)\n--- SKIP: B (0s)\n--- SKIP: C (0s)",
            "Tests:       1 skipped, 1 todo, 1 passed, 3 total",
            "1 passing (2ms)\n2 pending",
            "ℹ pass 1\nℹ skipped 1\nℹ todo 1",
        ];
        for output in outputs {
            assert_eq!((report(0, output).passed, report(0, output).skipped), (Some(1), 2), "{output}");
        }
    }

    #[test]
    fn a_runner_that_stopped_early_is_not_green() {
        let passed = "running 1 test\ntest result: ok. 1 passed; 0 failed\n";
        let outputs = [
            "!!!! _pytest.outcomes.Exit: x !!!!\n1 passed in 0.1s".to_owned(),
            "Test Suites: 1 passed, 1 of 3 total\nTests: 1 passed, 1 total".to_owned(),
            format!("{passed}running 2 tests\n"),
            format!("{passed}error: test failed, to rerun pass `--lib`\n"),
        ];
        for output in outputs {
            assert_eq!(report(0, &output).outcome(&report(0, "")), Outcome::CutShort, "{output}");
        }
        assert_eq!(report(0, passed).outcome(&report(0, "")), Outcome::Green);
    }

    #[test]
    fn an_old_failure_does_not_excuse_another_command_that_fails() {
        let run = |passed: usize, status: u8| {
            report(
                1,
                &format!("FAILED a.py::old\n1 failed, {passed} passed in 1s\n{END_OF_STEP}1\n{END_OF_STEP}{status}"),
            )
        };
        assert_eq!([0, 2].map(|status| run(2, status).outcome(&run(1, 0))), [Outcome::Green, Outcome::Red]);
    }
}
