//! Running the project's test command so that a failure which was there before hides no other test.

use anyhow::{Context, Result};

use super::test_report::END_OF_STEP;
use super::{Gate, TestReport};

impl Gate<'_> {
    pub fn test(&self) -> Result<TestReport> {
        let command = self.config.test_command().context("the config has no test_command")?;
        let (exit, output) = self.capture(&thorough(command))?;
        Ok(TestReport::parse(exit, output))
    }
}

/// The command line with nothing in it that stops at the first failure. Only `A && B && …` is taken apart.
fn thorough(command: &str) -> String {
    let is_simple = |step: &&str| {
        shlex::split(step).is_some() && !step.replace("2>&1", "").contains(['|', ';', '&', '(', '{', '`', '#', '\n'])
    };
    let steps: Vec<&str> = command.trim().split("&&").map(str::trim).collect();
    match steps[..] {
        _ if !steps.iter().all(is_simple) => command.to_owned(),
        [only] => without_bail(only),
        _ => {
            let reported = |step: &&str| {
                format!("{}\nstep=$?; echo \"{END_OF_STEP}$step\"; [ $step = 0 ] || whole=$step\n", without_bail(step))
            };
            format!("whole=0\n{}exit $whole", steps.iter().map(reported).collect::<String>())
        }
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
            assert_eq!(thorough(command), expected);
        }
    }
}
