//! Running the project's test command so that a failure which was there before hides no other test.

use anyhow::{Context, Result};

use super::stacks::{Check, Purpose};
use super::test_report::END_OF_STEP;
use super::{Gate, TestReport, TestResult, test_results};
use crate::project::text::shell_word;
use crate::project::{RepoPath, files};

impl Gate<'_> {
    pub fn test(&self) -> Result<TestReport> {
        let command = self.config.test_command().context("the config has no test_command")?;
        let (exit, output) = self.capture(&thorough(command, without_bail))?;
        Ok(TestReport::parse(exit, output))
    }

    /// Also has the runner name each test, and gives those results.
    pub fn test_each(&self) -> Result<(TestReport, Vec<TestResult>)> {
        let command = self.config.test_command().context("the config has no test_command")?;
        self.test_each_in(&RepoPath::default(), command)
    }

    fn test_each_in(&self, folder: &RepoPath, command: &str) -> Result<(TestReport, Vec<TestResult>)> {
        let package = files::read(&self.site.root.join(folder.child("package.json"))).unwrap_or_default();
        let package = String::from_utf8_lossy(&package);
        let package: serde_json::Value =
            serde_json::from_str(package.trim_start_matches('\u{feff}')).unwrap_or_default();
        let command = thorough(command, |step| {
            verbose(&without_bail(step), package["scripts"]["test"].as_str().unwrap_or_default())
        });
        let with_passes = |command: &mut _| super::extend_variable(command, "PYTEST_ADDOPTS", " ", "-rpfE".as_ref());
        let (exit, output) = self.capture_with(&in_folder(folder, &command), self.time_limit(), with_passes)?;
        let results = output.lines().filter_map(test_results::in_line).collect();
        Ok((TestReport::parse(exit, output), results))
    }

    /// Runs one of a stack's commands. Only tests have results.
    pub fn check(&self, check: &Check, command: &str) -> Result<(TestReport, Vec<TestResult>)> {
        if check.purpose == Purpose::Tests {
            return self.test_each_in(&check.folder, command);
        }
        let (exit, output) = self.capture(&in_folder(&check.folder, &thorough(command, str::to_owned)))?;
        Ok((TestReport::parse(exit, output), Vec::new()))
    }
}

fn in_folder(folder: &RepoPath, command: &str) -> String {
    if folder.is_root() {
        command.to_owned()
    } else {
        format!("cd {} || exit 1\n{command}", shell_word(&format!("./{}", folder.as_str())))
    }
}

/// The command line with nothing in it that stops at the first failure. Only `A && B && …` is taken apart.
fn thorough(command: &str, adjusted: impl Fn(&str) -> String) -> String {
    let is_simple = |step: &&str| {
        shlex::split(step).is_some() && !step.replace("2>&1", "").contains(['|', ';', '&', '(', '{', '`', '#', '\n'])
    };
    let steps: Vec<&str> = command.trim().split("&&").map(str::trim).collect();
    match steps[..] {
        _ if !steps.iter().all(is_simple) => command.to_owned(),
        [only] => adjusted(only),
        _ => {
            let reported = |step: &&str| {
                format!("{}\nstep=$?; echo \"{END_OF_STEP}$step\"; [ $step = 0 ] || whole=$step\n", adjusted(step))
            };
            format!("whole=0\n{}exit $whole", steps.iter().map(reported).collect::<String>())
        }
    }
}

/// `script` is what `npm test` would run.
fn verbose(step: &str, script: &str) -> String {
    let has = |text: &str, names: &[&str]| text.split([' ', '/']).any(|word| names.contains(&word));
    let is_scripted = has(step, &["npm", "pnpm", "yarn"]) && has(step, &["test", "t"]);
    let runner = if is_scripted { script.rsplit("&&").next().unwrap_or(script) } else { step };
    let separator = if is_scripted && has(step, &["npm"]) && !has(step, &["--"]) { " --" } else { "" };
    match () {
        () if has(runner, &["jest"]) => format!("{step}{separator} --verbose"),
        () if has(runner, &["vitest"]) => format!("{step}{separator} --reporter=verbose"),
        () if has(step, &["unittest"]) => format!("{step} -v"),
        () if has(step, &["cargo"]) => {
            step.split(' ').filter(|word| !matches!(*word, "-q" | "--quiet")).collect::<Vec<_>>().join(" ")
        }
        () => step.replace(" -rfE", " -rpfE"),
    }
}

fn without_bail(step: &str) -> String {
    let mut words: Vec<&str> = step.split(' ').collect();
    let place_of =
        |names: &[&str]| words.iter().position(|word| names.contains(&word.rsplit('/').next().unwrap_or(word)));
    if let Some(runner) = place_of(&["pytest", "py.test"]).filter(|_| !words.contains(&"install")) {
        // The last of each option counts.
        let end = words[runner..].iter().position(|word| *word == "--").map_or(words.len(), |at| runner + at);
        let ends_in_quotes = shlex::split(&words[..runner].join(" ")).is_none();
        if !ends_in_quotes {
            words.insert(end, "--maxfail=0 -rfE");
        }
    } else if let Some(cargo) = place_of(&["cargo"]) {
        let test = words[cargo..].iter().take(3).position(|word| *word == "test");
        test.filter(|_| !words.contains(&"--no-fail-fast"))
            .into_iter()
            .for_each(|at| words.insert(cargo + at + 1, "--no-fail-fast"));
    } else {
        let short = if place_of(&["unittest"]).is_some() {
            "-f"
        } else if place_of(&["jest", "mocha"]).is_some() {
            "-b"
        } else {
            "--bail"
        };
        let mut follows_bail = false;
        words.retain(|word| {
            let is_count = std::mem::take(&mut follows_bail) && word.parse::<u32>().is_ok();
            follows_bail = *word == "--bail";
            let name = word.split('=').next().unwrap_or_default();
            !is_count && ![short, "--bail", "-failfast", "--failfast", "--fail-fast"].contains(&name)
        });
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_that_stop_at_the_first_failure_are_undone() {
        let cases = [
            ("uv run -- pytest -xq -- tests", "uv run -- pytest -xq --maxfail=0 -rfE -- tests"),
            ("cargo +nightly test --all", "cargo +nightly test --no-fail-fast --all"),
            ("npx vitest run --bail 1 src", "npx vitest run src"),
            ("go test -failfast ./...", "go test ./..."),
            ("python -m unittest -f", "python -m unittest"),
            ("make -f Makefile test", "make -f Makefile test"),
            ("sh -c 'cd a && pytest -x'", "sh -c 'cd a && pytest -x'"),
        ];
        for (command, expected) in cases {
            assert_eq!(thorough(command, without_bail), expected);
        }
    }

    #[test]
    fn each_runner_is_asked_to_name_its_tests() {
        let cases = [
            ("npm test", "tsc && jest", "npm test -- --verbose"),
            ("pnpm test", "vitest run", "pnpm test --reporter=verbose"),
            ("npm test", "node --test", "npm test"),
            ("cargo test -q --all", "jest", "cargo test --all"),
            ("python -m unittest", "", "python -m unittest -v"),
        ];
        cases.iter().for_each(|(step, script, expected)| assert_eq!(verbose(step, script), *expected));
    }
}
