//! The examples that close each command's `--help`.

use clap::{Command, CommandFactory};

use super::arguments::Arguments;

/// A command, and argument lists for it.
const EXAMPLES: &[(&str, &[&str])] = &[
    ("", &["init", "doctor", "status", "check --format github"]),
    ("init", &["init --test-command 'make check'", "init --ci=https://example.com/unslop.git#v0.1.0", "init --codex"]),
    ("uninstall", &["uninstall --project", "uninstall"]),
    ("doctor", &["doctor", "doctor --plugin-dir ../unslop --format json"]),
    ("check", &["check --staged", "check src --allow stale,test-drifted", "check --min-kill-rate 80% --format sarif"]),
    ("status", &["status --all src", "status --diff", "status --html > status.html"]),
    ("stamp", &["stamp src/retry.py"]),
    ("move", &["move src/retry.py src/net/", "move src/retry.py src/backoff.py"]),
    ("release", &["release src/retry.py"]),
    ("graph", &["graph --scope src/retry.py.spec.md", "graph --stale-only --format mermaid"]),
    ("ripple", &["ripple src/retry.py.spec.md"]),
    ("order", &["order", "order src/client.py --format json"]),
    ("explain", &["explain mason Read src/retry.py", "explain main Bash 'sed -i s/3/5/ src/*.py'"]),
    ("log", &["log -n 5"]),
    ("mutate", &["mutate src/retry.py", "mutate src/retry.py --budget 0 --shard 1/4 --format json"]),
    ("run", &["run start generate --dry-run", "run start sync src/retry.py", "run drive", "run answer approve"]),
    ("tdd", &["tdd new 'Add rate limiting'", "tdd run", "tdd run --decision approve"]),
    ("gate", &["gate TICKET"]),
    ("exec", &["exec TICKET -- python3 -m pytest -k retry"]),
    ("schema", &["schema > config.schema.json"]),
    ("mcp", &["-C path/to/project mcp"]),
    ("hook", &["hook < event.json"]),
    (
        "completions",
        &[
            "completions bash > ~/.local/share/bash-completion/completions/unslop-guard",
            "completions zsh > ~/.zfunc/_unslop-guard",
            "completions fish > ~/.config/fish/completions/unslop-guard.fish",
        ],
    ),
];

fn with_examples(command: Command, name: &str) -> Command {
    let Some((_, examples)) = EXAMPLES.iter().find(|(known, _)| *known == name) else { return command };
    let examples: String = examples.iter().map(|example| format!("\n  unslop-guard {example}")).collect();
    let rest = command.get_after_help().map(|text| format!("\n\n{text}")).unwrap_or_default();
    command.after_help(format!("Examples:{examples}{rest}"))
}

/// The parser of the command line.
pub fn command() -> Command {
    with_examples(Arguments::command(), "").mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        with_examples(command, &name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_is_accepted_and_shown() {
        for (name, examples) in EXAMPLES {
            let help =
                command().try_get_matches_from(["unslop-guard", name, "--help"].iter().filter(|word| !word.is_empty()));
            let help = help.unwrap_err().to_string();
            for example in *examples {
                let words =
                    shlex::split(&format!("unslop-guard {}", example.split(['<', '>']).next().unwrap())).unwrap();
                command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
                assert!(help.contains(example), "{help}");
            }
        }
    }
}
