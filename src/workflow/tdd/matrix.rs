//! Which tests stand for which scenario, going by the `scenario: ID` comment above each, and how each ended.

use serde::{Deserialize, Serialize};

use super::scenarios::Scenario;
use crate::gate::{Ending, TestResult};
use crate::project::RepoPath;
use crate::project::text::flat;

/// How far below its comment a test may start, past decorators and tables.
const REACH: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub file: RepoPath,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub scenario_id: String,
    pub feature_file: String,
    pub tests: Vec<Test>,
}

impl std::fmt::Display for Test {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}::{}", self.file, flat(&self.name))
    }
}

/// The title of a test that starts on this line as a call.
pub fn title_on(line: &str) -> Option<String> {
    let titled = || {
        let (call, rest) = line.split_at(line.find(['\'', '"', '`'])?);
        let call = call.trim_end();
        let is_test = ["it", "test", "t.Run", "specify", "scenario"]
            .iter()
            .any(|name| call.trim_end_matches('(').trim_end_matches(".concurrent") == *name);
        let title = rest[1..].split(&rest[..1]).next().filter(|_| is_test)?;
        Some(title.to_owned())
    };
    // `test.each(TABLE)('title', …)`, whose table may have ended on this line.
    let after_table = || {
        let rest = line.rsplit_once(")(")?.1;
        Some(rest.get(1..)?.split(rest.get(..1).filter(|quote| "'\"`".contains(quote))?).next()?.to_owned())
    };
    titled().or_else(after_table)
}

/// The function or the titled test that starts on this line.
pub fn declared_on(line: &str) -> Option<String> {
    let line = line.trim();
    let function = || {
        let words: Vec<&str> = line.split_once('(')?.0.split_whitespace().collect();
        match words[..] {
            [.., "def" | "fn" | "func" | "fun" | "function" | "void" | "Task", name] => Some(name.to_owned()),
            [name] if line.ends_with("() {") => Some(name.to_owned()),
            _ => None,
        }
    };
    title_on(line).or_else(function).filter(|_| !line.starts_with(['#', '/', '*']))
}

pub fn declared(text: &str) -> Vec<String> {
    text.lines().filter_map(declared_on).collect()
}

pub fn marker(line: &str) -> Option<String> {
    let comment = line.trim().strip_prefix(['#', '/', '*', '-', ';'])?.trim_start_matches(['/', '*', '-', ';', ' ']);
    let (label, id) = comment.split_once(':')?;
    label.eq_ignore_ascii_case("scenario").then(|| flat(id.trim_end_matches("*/")))
}

/// A row for each scenario, and a complaint for each comment that leads nowhere.
pub fn trace<'a>(
    scenarios: &[Scenario],
    files: impl IntoIterator<Item = (&'a RepoPath, &'a str)>,
) -> (Vec<Row>, Vec<String>) {
    let row = |scenario: &Scenario| Row {
        scenario_id: scenario.id.clone(),
        feature_file: scenario.file.clone(),
        tests: Vec::new(),
    };
    let (mut rows, mut faults): (Vec<Row>, _) = (scenarios.iter().map(row).collect(), Vec::new());
    for (file, text) in files {
        let lines: Vec<&str> = text.lines().collect();
        for (index, written) in lines.iter().enumerate().filter_map(|(index, line)| Some((index, marker(line)?))) {
            let is_meant = |scenario: &Scenario| {
                [&scenario.id, &scenario.name].iter().any(|known| known.eq_ignore_ascii_case(&written))
            };
            // Other features' tests may share the file.
            let Some(place) = scenarios.iter().position(is_meant) else { continue };
            match lines[index..]
                .iter()
                .take(REACH)
                .find_map(|line| declared_on(line))
                .map(|name| Test { file: file.clone(), name })
            {
                Some(test) if !rows[place].tests.contains(&test) => rows[place].tests.push(test),
                Some(_) => {}
                None => faults.push(format!("{file}:{}: no test follows this `scenario:` comment.", index + 1)),
            }
        }
    }
    faults.extend(
        rows.iter()
            .filter(|row| row.tests.is_empty())
            .map(|row| format!("No test has the comment `scenario: {}`.", row.scenario_id)),
    );
    (rows, faults)
}

impl Test {
    fn is_named(&self, written: &str) -> bool {
        let plain = |text: &str| flat(&text.replace('_', " "));
        // A table's title has placeholders such as `%s` and `$name`, which stand for anything.
        let is_placeholder = |word: &str| word.contains(['%', '$']);
        let (own, written) = (plain(&self.name), plain(written));
        let mut theirs = written.split(' ');
        match own.split(' ').any(is_placeholder) {
            true => own.split(' ').filter(|word| !is_placeholder(word)).all(|word| theirs.any(|other| other == word)),
            false => own == written,
        }
    }

    pub fn is_in_file_of(&self, result: &TestResult) -> bool {
        // A runner may name the file from a folder of its own.
        result.file.as_ref().is_none_or(|file| self.file.as_str().ends_with(file.trim_start_matches("./")))
    }

    pub fn gave(&self, result: &TestResult) -> bool {
        self.is_in_file_of(result) && result.names.iter().any(|name| self.is_named(name))
    }

    /// The worst of its results. `None` if it did not run.
    pub fn ending(&self, results: &[TestResult]) -> Option<Ending> {
        let endings: Vec<Ending> =
            results.iter().filter(|result| self.gave(result)).map(|result| result.ending).collect();
        [Ending::Failed, Ending::Skipped, Ending::Passed].into_iter().find(|ending| endings.contains(ending))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_its_first_line_in_each_framework() {
        let lines = [
            ("    async def test_a(self):", Some("test_a")),
            ("fn adds() {", Some("adds")),
            ("func TestA(t *testing.T) {", Some("TestA")),
            ("t.Run(\"two rows\", func(t *testing.T) {", Some("two rows")),
            ("  it('adds (twice)', function () {", Some("adds (twice)")),
            ("test.each([['a', 1]])('row %s', (a) => {", Some("row %s")),
            ("  it \"adds\" do", Some("adds")),
            ("  @Test public void adds() {", Some("adds")),
            ("it.skip('later', () => {", None),
            ("@pytest.mark.parametrize('a', [1])", None),
            ("# def test_a():", None),
        ];
        lines.iter().for_each(|(line, name)| assert_eq!(declared_on(line).as_deref(), *name, "{line}"));
    }

    #[test]
    fn a_title_with_placeholders_matches_each_row() {
        let named = |name: &str, written| Test { file: RepoPath::default(), name: name.to_owned() }.is_named(written);
        assert!(named("adds %i to $b", "adds 1 to two") && named("two rows", "two_rows"));
        assert!(!named("adds %i to $b", "takes 1 from 2") && !named("adds", "adds twice"));
    }
}
