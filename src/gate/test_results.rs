//! The result of each test, from a runner's output or from JUnit XML.

use quick_xml::events::Event;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestResult {
    /// As the runner wrote it, if it did.
    pub file: Option<String>,
    /// From the outermost suite to the test, without parameters.
    pub names: Vec<String>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Passed,
    Failed,
    Skipped,
}

fn result<'a>(file: Option<&str>, names: impl IntoIterator<Item = &'a str>, ending: Ending) -> Option<TestResult> {
    Some(TestResult {
        file: file.map(str::to_owned),
        names: names.into_iter().map(|name| name.trim().to_owned()).collect(),
        ending,
    })
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split(end).next().unwrap_or(text)
}

/// A title without the time that follows it: `(3 ms)`, `(0.4ms)` or `12ms`.
fn untimed(title: &str) -> &str {
    let is_time = |text: &str| text.trim_end_matches([')', 'm', 's', ' ']).parse::<f64>().is_ok() && text.contains('s');
    let cuts = [title.rsplit_once(" ("), title.rsplit_once(' ')];
    cuts.into_iter().flatten().find(|(_, time)| is_time(time)).map_or(title, |(title, _)| title)
}

/// For pytest, unittest, cargo, go, Jest, Vitest, Mocha and node:test, each asked to name every test.
pub fn in_line(line: &str) -> Option<TestResult> {
    let line = line.trim();
    let ending = |word: &str| match word {
        "PASSED" | "PASS" | "ok" | "✓" | "✔" | "√" => Some(Ending::Passed),
        "FAILED" | "FAIL" | "ERROR" | "✕" | "×" | "✖" => Some(Ending::Failed),
        "SKIP" | "skipped" | "ignored" | "↓" | "﹣" => Some(Ending::Skipped),
        _ => None,
    };
    let (first, rest) = line.split_once(' ')?;
    if let Some((name, outcome)) = line.rsplit_once(" ... ") {
        let name = if first == "test" { before(&name[5.min(name.len())..], " - ") } else { first };
        return result(None, name.split("::"), ending(before(before(outcome, " "), ","))?);
    }
    if let Some((word, name)) = rest.split_once(": ").filter(|_| first == "---") {
        return result(None, before(name, " (").split('/'), ending(word)?);
    }
    if let Some((file, names)) = rest.split_once("::").filter(|(file, _)| file.ends_with(".py")) {
        return result(Some(file), before(before(names, "["), " - ").split("::"), ending(first)?);
    }
    if let Some((_, title)) =
        line.strip_prefix("not ").unwrap_or(line).strip_prefix("ok ").and_then(|rest| rest.split_once(" - "))
    {
        let ending = if title.contains(" # SKIP") || title.contains(" # TODO") {
            Ending::Skipped
        } else if first == "ok" {
            Ending::Passed
        } else {
            Ending::Failed
        };
        return result(None, [before(title, " # ").replace("\\#", "#").as_str()], ending);
    }
    let ending = ending(first).filter(|_| !first.is_ascii() && rest != "failing tests:")?;
    let (title, ending) = rest
        .split_once(" # ")
        .filter(|(title, _)| title.ends_with("ms)"))
        .map_or((rest, ending), |(title, _)| (title, Ending::Skipped));
    match untimed(title).split_once(" > ").filter(|(file, _)| file.contains('.') && !file.contains(' ')) {
        Some((file, names)) => result(Some(file), names.split(" > "), ending),
        None => result(None, [untimed(title)], ending),
    }
}

/// Gives what it could read of a damaged report.
pub fn in_junit(xml: &str) -> Vec<TestResult> {
    let (mut reader, mut results, mut is_in_case) = (quick_xml::Reader::from_str(xml), Vec::<TestResult>::new(), false);
    loop {
        let (tag, has_content) = match reader.read_event() {
            Ok(Event::Start(tag)) => (tag, true),
            Ok(Event::Empty(tag)) => (tag, false),
            Ok(Event::End(tag)) if tag.name().as_ref() == "testcase" => {
                is_in_case = false;
                continue;
            }
            Ok(Event::Eof) | Err(_) => return results,
            Ok(_) => continue,
        };
        match (tag.name().as_ref(), results.last_mut().filter(|_| is_in_case)) {
            ("testcase", _) => {
                let name = tag
                    .try_get_attribute("name")
                    .ok()
                    .flatten()
                    .and_then(|name| Some(quick_xml::escape::unescape(&name.value).ok()?.into_owned()));
                let name = name.unwrap_or_default();
                // A method's name may be followed by its parameters; a title may hold anything.
                let method = Some(before(before(&name, "("), "[")).filter(|method| !method.contains(' '));
                results.extend(result(None, method.unwrap_or(&name).split(" > "), Ending::Passed));
                is_in_case = has_content;
            }
            ("failure" | "error", Some(case)) => case.ending = Ending::Failed,
            ("skipped", Some(case)) => case.ending = Ending::Skipped,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Ending::*;
    use super::*;

    #[test]
    fn each_runner_names_its_tests() {
        let lines = [
            ("PASSED tests/test_a.py::A::test_x[1 - 2]", Some(("A test_x", Passed))),
            ("FAILED tests/test_a.py::test_x - assert a::b", Some(("test_x", Failed))),
            ("test_x (t.A.test_x) ... ok", Some(("test_x", Passed))),
            ("test m::adds - should panic ... FAILED", Some(("m adds", Failed))),
            ("test adds ... ignored, later", Some(("adds", Skipped))),
            ("    --- PASS: TestA/two_rows (0.00s)", Some(("TestA two_rows", Passed))),
            ("    ✓ adds 2 numbers (3 ms)", Some(("adds 2 numbers", Passed))),
            (" × src/a.test.ts > sum > adds 2 12ms", Some(("sum adds 2", Failed))),
            ("✔ later (0.1ms) # TODO", Some(("later", Skipped))),
            ("not ok 3 - row \\#1", Some(("row #1", Failed))),
            ("ok 3 - later # SKIP", Some(("later", Skipped))),
            ("ok  \texample/p\t0.002s", None),
            ("PASS src/a.test.js", None),
            ("ERROR tests/test_a.py", None),
        ];
        for (line, expected) in lines {
            let found = in_line(line).map(|result| (result.names.join(" "), result.ending));
            assert_eq!(found, expected.map(|(name, ending)| (name.to_owned(), ending)), "{line}");
        }
    }

    #[test]
    fn junit_is_read_under_either_root() {
        let cases = r#"<testcase name="adds(int)[1]"/><testcase name="a &amp; b"><failure/></testcase><error/><testcase name="c"><skipped/></testcase>"#;
        for xml in [format!("<testsuite>{cases}</testsuite>"), format!("<testsuites><testsuite>{cases}")] {
            let found: Vec<_> =
                in_junit(&xml).into_iter().map(|result| (result.names.concat(), result.ending)).collect();
            assert_eq!(found, [("adds".to_owned(), Passed), ("a & b".to_owned(), Failed), ("c".to_owned(), Skipped)]);
        }
    }
}
