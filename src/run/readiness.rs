//! Whether work that the tests must judge is worth starting.

use super::{Context, checks, landing};
use crate::gate::{Exit, TestReport};
use crate::project::{CONFIG_FILE, home};

/// What would make the run fail only after its agents were paid for.
pub fn obstacle(context: &Context<'_>) -> Option<String> {
    let root = context.project.root();
    let Some(command) = context.config.test_command() else {
        return Some(format!(
            "There is no test command. Set `test_command` in {CONFIG_FILE}, or run `unslop-guard init`."
        ));
    };
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let is_builtin = |word: &str| {
        [
            "cd", "exit", "exec", "export", "set", "if", "for", "true", "false", ".", "ulimit", "umask", "unset",
            "case", "while",
        ]
        .contains(&word)
    };
    if let Some(program) = command.split_whitespace().next().filter(is_plain).filter(|word| !is_builtin(word))
        && home::program(program).is_none()
        && !root.join(program).is_file()
    {
        return Some(format!(
            "The test command starts `{program}`, which is not installed. Install it, or change `test_command` in {CONFIG_FILE}."
        ));
    }
    landing::obstacle(context.project)
}

/// Why the test command can judge nothing, if its run without the new work shows that.
pub fn unusable(context: &Context<'_>, baseline: &TestReport) -> Option<String> {
    if baseline.exit == Exit::TimedOut {
        let seconds = context.config.test_timeout;
        return Some(format!(
            "The project's tests take longer than {seconds} seconds. Raise `test_timeout` in {CONFIG_FILE}."
        ));
    }
    baseline.could_not_start().then(|| {
        format!("The test command cannot start in a confined copy of the project. Check `test_command` and `sandbox.read` in {CONFIG_FILE}.\n\n{}", checks::quoted(&baseline.output))
    })
}
