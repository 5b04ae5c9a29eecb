//! What single lines of a runner's output say.

/// How many tests ended in each way.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    /// Counts labelled with a runner's words for the three endings.
    fn of<'a>(labelled: impl IntoIterator<Item = (usize, &'a str)>) -> Self {
        let mut counts = Self::default();
        for (count, label) in labelled {
            match label {
                "passed" | "passing" | "pass" | "PASS" => counts.passed += count,
                "failed" | "failing" | "fail" | "FAIL" | "error" | "errors" | "failures" | "cancelled" => {
                    counts.failed += count
                }
                "skipped" | "SKIP" | "xfailed" | "ignored" | "pending" | "todo" | "expected failures" => {
                    counts.skipped += count
                }
                _ => {}
            }
        }
        counts
    }
}

pub fn missing_module(line: &str) -> Option<&str> {
    let signs = ["No module named ", "Cannot find module ", "Cannot find package ", "Failed to resolve import "];
    signs.iter().find_map(|sign| line.split_once(sign))?.1.split(['\'', '"']).nth(1)
}

pub fn leading_number(text: &str) -> Option<usize> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

/// What a summary line counts.
pub fn counts(line: &str) -> Option<Counts> {
    let is_pytest_summary = line.rsplit_once(" in ").is_some_and(|(counts, time)| {
        let is_count = |part: &str| leading_number(part).is_some() && part.split(' ').count() <= 3;
        leading_number(time).is_some() && (counts == "no tests ran" || counts.split(", ").all(is_count))
    });
    let is_mocha_summary =
        || leading_number(line).is_some() && matches!(line.split(' ').nth(1), Some("passing" | "failing" | "pending"));
    let has_none = || {
        ["[no test files]", "[no tests to run]"].iter().any(|end| line.ends_with(end))
            || ["No tests found", "No test files found"].iter().any(|start| line.starts_with(start))
    };
    if is_pytest_summary
        || ["test result: ", "Tests: ", "Tests  "].iter().any(|start| line.starts_with(start))
        || is_mocha_summary()
    {
        let words: Vec<&str> = line.split([' ', ',', ';']).filter(|word| !word.is_empty()).collect();
        Some(Counts::of(words.windows(2).filter_map(|pair| Some((pair[0].parse().ok()?, pair[1])))))
    } else if let Some(("--- PASS" | "--- FAIL" | "--- SKIP", _)) = line.split_once(": ") {
        Some(Counts::of([(1, &line[4..8])]))
    } else {
        node_count(line).map(|labelled| Counts::of([labelled])).or_else(|| has_none().then(Counts::default))
    }
}

/// One line of node:test's summary.
pub fn node_count(line: &str) -> Option<(usize, &str)> {
    let (label, count) = line.strip_prefix("# ").or_else(|| line.strip_prefix("ℹ "))?.split_once(' ')?;
    count.parse().ok().zip(["pass", "fail", "cancelled", "skipped", "todo"].contains(&label).then_some(label))
}

/// What unittest's last line says of the tests that it ran.
pub fn unittest_counts(ran: usize, line: &str) -> Option<Counts> {
    (line.starts_with("OK") || line.starts_with("FAILED") || line == "NO TESTS RAN").then_some(())?;
    let labelled = line.split(['(', ',', ')']).filter_map(|part| part.trim().split_once('='));
    let counts = Counts::of(labelled.filter_map(|(label, count)| Some((count.parse().ok()?, label))));
    Some(Counts { passed: ran.saturating_sub(counts.failed + counts.skipped), ..counts })
}

/// How the line changes the number of things that a runner has begun and not seen through.
pub fn unfinished(line: &str) -> isize {
    let pytest_gave_up = line.starts_with("!!") && line.ends_with("!!");
    let jest_gave_up = line.starts_with("Test Suites:") && line.contains(" of ");
    let cargo_began = line
        .strip_prefix("running ")
        .is_some_and(|rest| leading_number(rest).is_some() && (rest.ends_with(" test") || rest.ends_with(" tests")));
    isize::from(pytest_gave_up || jest_gave_up || cargo_began) - isize::from(line.starts_with("test result: "))
}

/// cargo names a failed test binary either way, and sums them up only if it went on after each.
pub fn cargo_gave_up(output: &str) -> bool {
    output.contains("error: test failed, to rerun pass") && !output.contains(" failed:\n    `")
}

/// The test, file or package that a line reports as failed, without anything that varies between runs.
pub fn failed_test(line: &str) -> Option<&str> {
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
