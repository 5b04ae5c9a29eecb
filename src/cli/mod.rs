//! The command line.

mod arguments;
mod completions;
mod examples;
mod freshness;
mod graphs;
mod guard;
mod mutate;
mod runs;
mod unattended;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::AutoStream;
use anyhow::{Context as _, Result};
use clap::FromArgMatches;

use crate::project::config::Config;
use crate::project::{Project, resolve, text};
use crate::run::workspace;
use arguments::{Arguments, Command, RunStep};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine,
    /// Findings, or a failed run.
    Findings,
    CouldNotRun,
    /// That of a command which we ran.
    Passed(u8),
}

impl Status {
    fn unless(has_findings: bool) -> Self {
        if has_findings { Self::Findings } else { Self::Fine }
    }
}

/// Where a command was given, and where its output goes.
struct Console {
    cwd: PathBuf,
    out: AutoStream<Box<dyn Write>>,
}

impl Console {
    fn project(&self) -> Result<Project> {
        workspace::project_at(&self.cwd).map_or_else(|| Project::require(&self.cwd), Ok)
    }

    /// The project of the first path, which may be nested in this one.
    fn project_of(&self, paths: &[PathBuf]) -> Result<Project> {
        let named = paths.first().and_then(|path| Project::containing(&resolve::follow(&self.cwd.join(path))));
        named.map_or_else(|| self.project(), Ok)
    }

    fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        Ok(crate::report::json_line(&mut self.out, value)?)
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::from_arg_matches(&examples::command().get_matches());
    let status =
        arguments.map_err(Into::into).and_then(execute).unwrap_or_else(|error| match error.downcast::<clap::Error>() {
            Ok(usage) => usage.exit(),
            Err(error)
                if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) =>
            {
                Status::Fine
            }
            Err(error) => {
                eprintln!("error: {}", text::printable(&format!("{error:#}")));
                Status::CouldNotRun
            }
        });
    ExitCode::from(match status {
        Status::Fine => 0,
        Status::Findings => 1,
        Status::CouldNotRun => 2,
        Status::Passed(code) => code,
    })
}

fn execute(Arguments { mut directory, mut command }: Arguments) -> Result<Status> {
    // The parser hands a workflow all that follows its name.
    if let Command::Run { step: RunStep::Start { arguments, .. }, .. } = &mut command
        && let Some(at) = arguments.windows(2).position(|pair| pair[0] == "-C")
    {
        directory = arguments.drain(at..at + 2).nth(1).map(PathBuf::from);
    }
    if let Some(directory) = directory {
        std::env::set_current_dir(&directory).with_context(|| format!("cannot enter {}", directory.display()))?;
    }
    // The buffer lies below the filter that drops styles, which writes in small pieces.
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(64 << 10, io::stdout()));
    let out = AutoStream::new(buffered, AutoStream::choice(&io::stdout()));
    let console = &mut Console { cwd: std::env::current_dir()?, out };
    let status = match command {
        Command::Hook => Status::Passed(crate::hook::main()),
        Command::Init(arguments) => guard::init(console, arguments, false)?,
        Command::Uninstall { project } => guard::uninstall(console, !project)?,
        Command::Doctor { plugin_dir, format } => guard::doctor(console, plugin_dir, format)?,
        Command::Check(check) => freshness::check(console, &check)?,
        Command::Status(status) => freshness::status(console, &status)?,
        Command::Stamp { files } => freshness::stamp(console, &files)?,
        Command::Move { from, to } => runs::move_file(console, from, to)?,
        Command::Release { files } => freshness::release(console, &files)?,
        Command::Graph(graph) => graphs::graph(console, &graph)?,
        Command::Ripple { specs, format } => graphs::ripple(console, &specs, format)?,
        Command::Order { specs, format } => graphs::order(console, &specs, format)?,
        Command::Explain(explain) => guard::explain(console, &explain)?,
        Command::Log { count, format } => guard::log(console, count, format)?,
        Command::Mutate(arguments) => mutate::mutate(console, arguments)?,
        Command::Run { run, step } => runs::step(console, run.as_deref(), step)?,
        Command::Tdd(command) => unattended::tdd(console, command)?,
        Command::Gate { ticket } => runs::gate(console, &ticket)?,
        Command::Exec { ticket, command } => runs::exec(console, &ticket, &command)?,
        Command::Mcp => crate::mcp::serve().map(|()| Status::Fine)?,
        Command::Completions { shell } => completions::print(console, shell)?,
        Command::Locate => writeln!(console.out, "{}", std::env::current_exe()?.display()).map(|()| Status::Fine)?,
        Command::Schema => console.out.write_all(Config::schema().as_bytes()).map(|()| Status::Fine)?,
    };
    ignoring_closed_pipe(console.out.flush())?;
    Ok(status)
}

/// A reader such as `head` may leave early. That must not change the verdict.
fn ignoring_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
