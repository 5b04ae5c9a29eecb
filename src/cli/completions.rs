//! `completions`.

use std::io::Write;

use anyhow::Result;
use clap_complete::Shell;

use super::{Console, Status, examples};

pub fn print(console: &mut Console, shell: Shell) -> Result<Status> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut examples::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash it spells the hyphen of the program's name in two ways, so that no subcommand would complete.
    let script = String::from_utf8(script)?.replace("unslop__subcmd__guard", "unslop__guard");
    Ok(console.out.write_all(script.as_bytes()).map(|()| Status::Fine)?)
}
