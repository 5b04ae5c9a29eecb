//! Running a command so that nothing it starts outlives it, or us.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signalled,
    TimedOut,
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

/// A process group whose leader waits on a pipe that only we hold. It kills the group when we
/// die, even by SIGKILL, which no signal handler of ours could do.
pub struct Group(Child);

impl Group {
    pub fn start() -> Result<Self> {
        let mut leader = Command::new("/bin/sh");
        Ok(Self(
            leader.args(["-c", "read line; kill -9 0"]).env_clear().stdin(Stdio::piped()).process_group(0).spawn()?,
        ))
    }

    pub fn spawn(self, mut command: Command, spawn: impl FnOnce(&mut Command) -> Result<Child>) -> Result<Running> {
        let mut child = spawn(command.process_group(self.0.id().cast_signed()))?;
        let (sender, status) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        Ok(Running { status, _group: self })
    }
}

/// A command and all that it has started. Dropping this ends them.
pub struct Running {
    status: mpsc::Receiver<std::io::Result<ExitStatus>>,
    _group: Group,
}

impl Running {
    pub fn wait(self, limit: Duration) -> Result<Exit> {
        Ok(match self.status.recv_timeout(limit) {
            Ok(status) => status?.code().map_or(Exit::Signalled, Exit::Code),
            Err(_) => Exit::TimedOut,
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Either fails only if the leader is gone already.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}
