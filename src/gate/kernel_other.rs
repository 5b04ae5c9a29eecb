//! Confinement with Seatbelt on macOS, and none elsewhere.

use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Result, ensure};

use super::reach::Reach;
use super::seatbelt;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The name of what confines commands here, if anything does.
pub fn mechanism() -> Option<&'static str> {
    Path::new(SANDBOX_EXEC).exists().then_some("Seatbelt")
}

pub fn command(reach: &Reach, words: &[String]) -> Command {
    let prefix = mechanism().map(|_| [SANDBOX_EXEC.to_owned(), "-p".to_owned(), seatbelt::profile(reach)]);
    let words: Vec<&String> = prefix.iter().flatten().chain(words).collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

pub fn spawn(reach: &Reach, command: &mut Command) -> Result<Child> {
    ensure!(
        reach.network || mechanism().is_some(),
        "sandbox.network is false, and this system cannot close the network"
    );
    Ok(command.spawn()?)
}
