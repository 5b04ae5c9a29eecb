//! Reading a test runner's output: pytest, unittest, cargo, go, Jest, Vitest, Mocha and node:test.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Exit;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    pub exit: Exit,
    /// `None` if no known runner gave a count.
    pub passed: Option<usize>,
    /// How many failed, by the runner's own count.
    pub failures: usize,
    pub failed: BTreeSet<String>,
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
}

impl TestReport {
    pub fn parse(exit: Exit, output: String) -> Self {
        let missing_modules = output.lines().filter_map(missing_module).map(str::to_owned).collect();
        let mut report =
            Self { exit, passed: None, failures: 0, failed: BTreeSet::new(), missing_modules, output: String::new() };
        let mut unittest_ran = None;
        for line in output.lines() {
            let line = line.trim().trim_matches('=').trim();
            report.failed.extend(failed_test(line).map(str::to_owned));
            if let Some(count) = line.strip_prefix("Ran ").filter(|rest| rest.contains(" in ")).and_then(leading_number)
            {
                unittest_ran = Some(count);
            } else if let Some(ran) =
                unittest_ran.take_if(|_| line.starts_with("OK") || line.starts_with("FAILED") || line == "NO TESTS RAN")
            {
                let count =
                    |label: &str| line.split_once(label).and_then(|(_, rest)| leading_number(rest)).unwrap_or(0);
                let failures = count("(failures=") + count("errors=");
                report.add(ran.saturating_sub(failures + count("skipped=")), failures);
            } else if let Some((passed, failures)) = counts(line) {
                report.add(passed, failures);
            }
        }
        Self { output, ..report }
    }

    fn add(&mut self, passed: usize, failures: usize) {
        *self.passed.get_or_insert(0) += passed;
        self.failures += failures;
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

    pub fn outcome(&self, baseline: &Self) -> Outcome {
        let Exit::Code(code) = self.exit else { return Outcome::Red };
        if self.new_failures(baseline).next().is_some() || self.failures > baseline.failures {
            return Outcome::Red;
        }
        let has_new_passes = self.passed.map(|passed| passed > baseline.passed.unwrap_or(0));
        match (code, has_new_passes) {
            (0, Some(true)) => Outcome::Green,
            // A runner that reported before and is silent now was cut short.
            (0, None) if baseline.passed.is_none() => Outcome::Green,
            (0, _) => Outcome::NoneRan,
            (_, Some(true)) if !self.failed.is_empty() => Outcome::Green,
            (_, Some(false)) if self.exit == baseline.exit && self.failed == baseline.failed => Outcome::NoneRan,
            _ => Outcome::Red,
        }
    }
}

fn missing_module(line: &str) -> Option<&str> {
    let signs = ["No module named ", "Cannot find module ", "Cannot find package ", "Failed to resolve import "];
    signs.iter().find_map(|sign| line.split_once(sign))?.1.split(['\'', '"']).nth(1)
}

fn leading_number(text: &str) -> Option<usize> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

/// The passes and failures that a summary line counts.
fn counts(line: &str) -> Option<(usize, usize)> {
    let before = |labels: &[&str]| -> usize {
        let words: Vec<&str> = line.split([' ', ',', ';']).filter(|word| !word.is_empty()).collect();
        words.windows(2).filter(|pair| labels.contains(&pair[1])).filter_map(|pair| pair[0].parse::<usize>().ok()).sum()
    };
    let after = |labels: [&str; 2]| labels.iter().find_map(|label| line.strip_prefix(label)?.parse().ok());
    let is_pytest_summary = line.rsplit_once(" in ").is_some_and(|(counts, time)| {
        let is_count = |part: &str| leading_number(part).is_some() && part.split(' ').count() <= 3;
        leading_number(time).is_some() && (counts == "no tests ran" || counts.split(", ").all(is_count))
    });
    if is_pytest_summary || ["test result: ", "Tests: ", "Tests  "].iter().any(|start| line.starts_with(start)) {
        Some((before(&["passed"]), before(&["failed", "error", "errors"])))
    } else if let Some(count) =
        leading_number(line).filter(|_| matches!(line.split(' ').nth(1), Some("passing" | "failing")))
    {
        Some(if line.contains("passing") { (count, 0) } else { (0, count) })
    } else if line.starts_with("--- PASS: ") {
        Some((1, 0))
    } else if line.starts_with("--- FAIL: ") {
        Some((0, 1))
    } else if line.ends_with("[no test files]")
        || line.ends_with("[no tests to run]")
        || line.starts_with("No tests found")
        || line.starts_with("No test files found")
    {
        Some((0, 0))
    } else {
        after(["# pass ", "ℹ pass "])
            .map(|passed| (passed, 0))
            .or_else(|| after(["# fail ", "ℹ fail "]).map(|failures| (0, failures)))
    }
}

/// The test, file or package that a line reports as failed, without anything that varies between runs.
fn failed_test(line: &str) -> Option<&str> {
    let until = |text: &'_ str, end: &str| text.find(end).unwrap_or(text.len());
    let cut = |start: &str, end: &str| line.strip_prefix(start).map(|rest| rest[..until(rest, end)].trim());
    let pytest = cut("FAILED ", " - ")
        .or_else(|| cut("ERROR ", " - "))
        .filter(|name| name.contains(".py") && !name.starts_with("collecting "));
    let tap = || line.strip_prefix("not ok ").and_then(|rest| rest.split_once(" - ")).map(|(_, name)| name);
    let cargo = || line.strip_prefix("test ")?.strip_suffix(" ... FAILED").map(|name| &name[..until(name, " (line ")]);
    let unittest = || cut("FAIL: ", "\n").or_else(|| cut("ERROR: ", "\n")).filter(|name| name.ends_with(')'));
    let go_package = || cut("FAIL\t", "\t");
    let jest_or_vitest = || cut("FAIL ", " (").or_else(|| cut("● ", "\n").filter(|name| *name != "Console"));
    let node = || cut("✖ ", " (").filter(|name| *name != "failing tests:");
    pytest
        .or_else(cargo)
        .or_else(|| cut("--- FAIL: ", " ("))
        .or_else(go_package)
        .or_else(unittest)
        .or_else(jest_or_vitest)
        .or_else(tap)
        .or_else(node)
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
}
