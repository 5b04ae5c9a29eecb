//! A halted pytest process, and what `unslop_forks.py` says from inside it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::survey::Survey;
use crate::gate::{Running, extend_variable};
use crate::mutation::station::{Station, tune};
use crate::project::files;

const PLUGIN: [(&str, &str); 4] = [
    ("unslop_direct.py", include_str!("unslop_direct.py")),
    ("unslop_forks.py", include_str!("unslop_forks.py")),
    ("unslop_survey.py", include_str!("unslop_survey.py")),
    ("unslop_swap.py", include_str!("unslop_swap.py")),
];
const MAX_MESSAGE_BYTES: u64 = 256 << 20;

/// Where the process stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Halt {
    Load,
    Tests,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Request<'a> {
    /// `None` runs the whole suite.
    pub tests: Option<&'a [&'a str]>,
    /// The mutated line, unless the file is unmutated.
    pub line: Option<usize>,
    /// Seconds of processor time for each test, or 0 for no limit.
    pub spin_limit: f64,
    pub is_survey: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Halted(Halt),
    Failed(String),
    Surveyed(Survey),
    Ended(bool),
    Spun,
    Unsure,
}

pub enum Outcome {
    Passed(Option<Survey>),
    /// With the test that failed, if it was a test.
    Failed(Option<String>),
    /// A test went over the spin limit.
    Spun,
    TimedOut,
    Unsure,
}

pub struct Server {
    channel: BufReader<UnixStream>,
    pub halt: Halt,
    _process: Running,
}

impl Server {
    /// Starts the test command, with the plugin, and waits for its first halt.
    pub fn start(station: &Station<'_>, call: &super::Call) -> Result<Option<Self>> {
        let folder = station.site.scratch.join("forks");
        files::remove(&folder)?;
        PLUGIN.iter().try_for_each(|(name, source)| files::create(&folder.join(name), source.as_bytes()))?;
        let extend = |word: &String| match word.starts_with("PYTHONPATH=") {
            true => format!("{word}:{}", folder.display()),
            false => word.clone(),
        };
        // Python's own tracebacks are the cheapest to make, and nobody reads these.
        let ours = ["-p", "unslop_forks", "--tb=native"].map(String::from);
        let program = std::iter::once("env".to_owned()).chain(call.program.iter().map(extend));
        let words: Vec<String> = program.chain(ours).chain(call.arguments.iter().cloned()).collect();

        let (channel, theirs) = UnixStream::pair()?;
        let process = station.gate().start(&words, |command| {
            tune(command);
            extend_variable(command, "PYTHONPATH", ":", folder.as_os_str());
            command.env("UNSLOP_MUTATED", station.site.root.join(station.trial.path));
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        })?;
        let server = Self { channel: BufReader::new(channel), halt: Halt::Load, _process: process };
        Ok(server.at_next_halt(station.gate().time_limit()))
    }

    /// Lets the process go on to its next halt. The unmutated file must be in place.
    pub fn advance(mut self, limit: Duration) -> Option<Self> {
        self.send(&None)?;
        self.at_next_halt(limit)
    }

    fn at_next_halt(mut self, limit: Duration) -> Option<Self> {
        let Message::Halted(halt) = self.receive(limit)? else { return None };
        Some(Self { halt, ..self })
    }

    /// After `TimedOut` or `Unsure` the server must be dropped, which ends the fork too.
    pub fn fork(&mut self, request: Request<'_>, limit: Duration) -> Outcome {
        let (start, mut failed, mut survey) = (Instant::now(), None, None);
        if self.send(&Some(request)).is_none() {
            return Outcome::Unsure;
        }
        loop {
            match self.receive(limit.saturating_sub(start.elapsed())) {
                Some(Message::Failed(test)) => failed = Some(test),
                Some(Message::Surveyed(found)) => survey = Some(found),
                Some(Message::Ended(true)) => return Outcome::Passed(survey),
                Some(Message::Ended(false)) => return Outcome::Failed(failed),
                Some(Message::Spun) => return Outcome::Spun,
                None if start.elapsed() >= limit => return Outcome::TimedOut,
                _ => return Outcome::Unsure,
            }
        }
    }

    fn send(&mut self, request: &Option<Request<'_>>) -> Option<()> {
        self.channel.get_mut().write_all(format!("{}\n", serde_json::to_string(request).ok()?).as_bytes()).ok()
    }

    fn receive(&mut self, limit: Duration) -> Option<Message> {
        // The kernel may end the wait a tick early.
        self.channel.get_ref().set_read_timeout(Some(limit + Duration::from_millis(20))).ok()?;
        let mut line = String::new();
        self.channel.by_ref().take(MAX_MESSAGE_BYTES).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}
