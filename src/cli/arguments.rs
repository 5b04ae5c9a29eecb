use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::freshness::State;
use crate::mutation::Shard;

/// Holds coding agents inside their information boundaries while they derive tests and code from specs.
#[derive(Parser)]
#[command(
    name = "unslop-guard",
    version,
    after_help = "Exit status: 0 fine, 1 findings or a failed run, 2 could not run."
)]
pub struct Arguments {
    /// Act as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Set this project up and enable the plugin for it
    Init(Init),
    /// Remove the plugin from this project and this machine; specs, code and .unslop/ stay
    Uninstall {
        /// Only from this project
        #[arg(long)]
        project: bool,
    },
    /// Prove that the guard is live, by sending probes through the installed hook
    Doctor {
        /// Examine the plugin that `claude --plugin-dir DIR` would load
        #[arg(long, value_name = "DIR")]
        plugin_dir: Option<PathBuf>,
        #[arg(long, default_value = "text")]
        format: Plain,
    },
    /// Fail unless every managed file is fresh or pending
    Check(Check),
    /// Summarise the state of the managed files
    Status(StatusArguments),
    /// Accept files as they stand
    Stamp {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Rename a managed file, with its spec, sidecars and tests, and mend what refers to them
    Move {
        from: String,
        /// The new name, or a folder
        to: String,
    },
    /// Take the stamp off files, so that anyone may edit them
    Release {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Show the specs, their files and what depends on what
    Graph(Graph),
    /// Show what a change to these specs reaches
    Ripple {
        /// Specs, concrete specs or managed files
        #[arg(required = true)]
        specs: Vec<PathBuf>,
        #[arg(long, default_value = "text")]
        format: Plain,
    },
    /// List specs in build order
    Order {
        /// Only these and what they depend on
        specs: Vec<PathBuf>,
        #[arg(long, default_value = "text")]
        format: Plain,
    },
    /// Name the rule that decides a call
    Explain(Explain),
    /// Show what the hook refused or asked about
    Log {
        /// How many of the latest entries
        #[arg(short = 'n', long, default_value = "20")]
        count: usize,
        #[arg(long, default_value = "text")]
        format: Plain,
    },
    /// Put small faults into a file, and show those that its tests miss
    Mutate(Mutate),
    /// Start or move on a run; each step prints one directive as JSON
    Run {
        /// Which run, when several are open
        #[arg(long, value_name = "ID", global = true)]
        run: Option<String>,
        #[command(subcommand)]
        step: RunStep,
    },
    /// Build a feature by strict TDD, unattended
    #[command(
        subcommand,
        after_help = "Exit status: 0 done, 1 failed, 10 scenarios await review, 11 they are not covered by failing tests, \
        12 an escalation awaits you, 13 a budget is spent, 20 no feature, 21 wrong branch, 22 not initialised."
    )]
    Tdd(Tdd),
    /// Run the project's tests, confined to a ticket's workspace
    Gate { ticket: String },
    /// Run any command, confined to a ticket's workspace
    Exec {
        ticket: String,
        /// A program and its arguments, or one shell command line
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Print the JSON schema of .unslop/config.json
    Schema,
    /// Serve read-only tools over MCP, on standard input and output
    Mcp,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print this binary's path, which a version manager's launcher hides
    #[command(hide = true)]
    Locate,
    /// Handle one Claude Code hook event, given as JSON on standard input
    Hook,
}

#[derive(Args, Default)]
pub struct Init {
    /// The command that runs the tests [default: detected]
    #[arg(long, value_name = "COMMAND")]
    pub test_command: Option<String>,
    /// Also write a GitHub workflow that runs `check`, installing unslop from this git URL
    #[arg(long, value_name = "URL[#REV]", num_args = 0..=1, default_missing_value = "")]
    pub ci: Option<String>,
    /// Install a skill for Codex, in place of the Claude Code plugin
    #[arg(long)]
    pub codex: bool,
}

#[derive(Subcommand)]
pub enum RunStep {
    /// Start a workflow, or take up the open run that was started the same way
    #[command(disable_help_flag = true)]
    Start {
        /// A slash command's name, such as `generate`; `--help` lists them
        #[arg(allow_hyphen_values = true)]
        workflow: String,
        /// The slash command's arguments; `--help` lists them
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Judge what the agents wrote, and move on
    Next,
    /// Play the run with one `claude -p` for each ticket; exits with 10 at a question, and 13 when a budget is spent
    Drive,
    /// Answer the open question
    Answer {
        option: String,
        /// Your own words, for an option that takes them
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Show where each file is, and change nothing
    Status {
        /// [default: text on a terminal, otherwise json]
        #[arg(long)]
        format: Option<Plain>,
    },
    /// End the run; what has landed stays
    Abort,
    /// Print the prompt that a ticket's agent gets
    Brief { ticket: String },
}

#[derive(Subcommand)]
pub enum Tdd {
    /// The same as `init`, which imports .sluice/config.yaml
    Init {
        /// Let that file replace settings that exist
        #[arg(long)]
        force: bool,
    },
    /// Start a feature on a new branch
    New {
        #[arg(required = true)]
        title: Vec<String>,
        /// Read the task from standard input [default: the title]
        #[arg(long)]
        task_stdin: bool,
    },
    /// Go on until the feature is green, or needs you
    Run(TddRun),
    /// List the features with their phases
    Status {
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct TddRun {
    /// [default: that of this branch]
    #[arg(long, value_name = "SLUG")]
    pub feature: Option<String>,
    /// Go on although another branch is checked out
    #[arg(long)]
    pub force: bool,
    /// Your answer to what the last run stopped at
    #[arg(long)]
    pub decision: Option<Decision>,
    /// Your words for the agent
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub feedback: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Decision {
    Approve,
    Reject,
}

#[derive(Args)]
pub struct Check {
    /// Only files and specs at or below these paths
    pub paths: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Do not fail on this state; may be repeated
    #[arg(long, value_name = "STATE", value_delimiter = ',')]
    pub allow: Vec<State>,
    /// Judge what is staged, and only the files that the commit would affect
    #[arg(long)]
    pub staged: bool,
    /// Also fail on code whose recorded kill rate is below R, outdated or missing; as in 0.8 or 80%
    #[arg(long, value_name = "R", value_parser = rate)]
    pub min_kill_rate: Option<f64>,
}

fn rate(written: &str) -> Result<f64, &'static str> {
    let number =
        written.strip_suffix('%').map_or(written.parse(), |percent| percent.parse().map(|share: f64| share / 100.0));
    number.ok().filter(|rate| (0.0..=1.0).contains(rate)).ok_or("write a rate from 0 to 1, or a percentage such as 80%")
}

#[derive(Args)]
#[command(override_usage = "unslop-guard status [OPTIONS] [PATHS]...\n       unslop-guard status --html")]
pub struct StatusArguments {
    /// Only files and specs at or below these paths
    pub paths: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// List every file
    #[arg(long)]
    pub all: bool,
    /// Show each hand edit as a diff
    #[arg(long)]
    pub diff: bool,
    /// Print one web page of the whole project, with the graph, kill rates and recent refusals. It takes no path
    #[arg(long, conflicts_with_all = ["paths", "format", "diff"])]
    pub html: bool,
}

#[derive(Args)]
pub struct Mutate {
    /// A Python, JavaScript, TypeScript, Rust or Go file
    pub file: PathBuf,
    /// How many mutants to run, or 0 for all [default: mutation_budget, which is 20 unless set]
    #[arg(long, value_name = "N")]
    pub budget: Option<usize>,
    /// How many to run at once [default: one for each core, and at most 2 for Rust and Go]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// Run only the Ith of N equal parts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The command that runs the tests [default: the configured one, or else detected]
    #[arg(long, value_name = "COMMAND")]
    pub test_command: Option<String>,
    /// Start the test command anew for each mutant, even if it is pytest
    #[arg(long)]
    pub plain: bool,
    #[arg(long, default_value = "text")]
    pub format: Plain,
}

#[derive(Args)]
pub struct Graph {
    #[arg(long, default_value = "tree")]
    pub format: Diagram,
    /// Only these specs or folders, what they depend on, and what depends on them
    #[arg(long, value_name = "SPEC", num_args = 1..)]
    pub scope: Vec<PathBuf>,
    /// Only specs with a file that is not fresh
    #[arg(long)]
    pub stale_only: bool,
    /// Leave out the generated files
    #[arg(long)]
    pub no_code: bool,
}

#[derive(Args)]
pub struct Explain {
    /// `main`, a role, a subagent type, or an open ticket's id
    pub caller: String,
    /// Read, Write, Edit, Grep, Glob, Bash or any other tool
    pub tool: String,
    /// A path, a command, or the tool's input as a JSON object
    #[arg(allow_hyphen_values = true, default_value = "{}")]
    pub input: String,
    #[arg(long, default_value = "text")]
    pub format: Plain,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Plain {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Github,
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Diagram {
    #[value(alias = "text")]
    Tree,
    Mermaid,
    Dot,
    Json,
}
