//! Running a command so that nothing it starts outlives it, or us.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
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

pub fn run(mut command: Command, limit: Duration, spawn: impl FnOnce(&mut Command) -> Result<Child>) -> Result<Exit> {
    // The group's leader waits on a pipe that only we hold. It kills the group when we die, even
    // by SIGKILL, which no signal handler of ours could do.
    let mut leader =
        Command::new("/bin/sh").args(["-c", "read line; kill -9 0"]).stdin(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_child(&leader);
    let waited = spawn(command.process_group(group.as_raw_nonzero().get())).map(|mut child| {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(child.wait()));
        receiver.recv_timeout(limit)
    });
    kill_process_group(group, Signal::KILL)?;
    leader.wait()?;
    Ok(match waited? {
        Ok(status) => status?.code().map_or(Exit::Signalled, Exit::Code),
        Err(_) => Exit::TimedOut,
    })
}
