//! Turns the text of a bash command into the files that it reads, writes and removes, or into
//! "cannot tell". It looks at the disk to expand globs, and runs nothing.

mod braces;
mod builtins;
mod commands;
mod conditions;
mod control;
mod disk;
mod effect;
mod expand;
mod glob;
mod interpreter;
mod options;
mod pattern;
mod redirect;
mod search;
mod status;
mod stream;
mod table;
mod world;

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

pub use effect::{Analysis, Effect, GitAct};
pub use search::Search;

use interpreter::Interpreter;
use stream::Stream;
use world::World;

pub const MAX_COMMAND_BYTES: usize = 1 << 20;
/// The most operators and brackets in a command, here-documents included.
pub const MAX_OPERATORS: usize = 100_000;
/// How long an analysis may take. Past it a long command is too large, and a short one is "cannot tell".
pub const MAX_TIME: Duration = Duration::from_secs(if cfg!(debug_assertions) { 20 } else { 2 });

/// A word of a command line. `None` stands for text that cannot be known, and for any number of words.
pub type Arg = Option<String>;

/// Which effects the caller will judge. Following reads can mean walking whole trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    Writes,
    ReadsAndWrites,
}

/// The command is past [`MAX_COMMAND_BYTES`], [`MAX_OPERATORS`] or [`MAX_TIME`].
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

pub fn analyse(command: &str, cwd: &Path, interest: Interest) -> Result<Analysis, TooLarge> {
    /// No nesting of this many operators is slow or deep.
    const FEW_OPERATORS: usize = 32;
    const FEW_BYTES: usize = 16 << 10;
    const STACK_PER_OPERATOR: usize = if cfg!(debug_assertions) { 24 << 10 } else { 4 << 10 };

    let keywords: usize = ["time", "coproc"].iter().map(|keyword| command.matches(keyword).count()).sum();
    // The parser's frames for these two are several times the size of others.
    let operators = 8 * keywords + command.bytes().filter(|byte| b"|&({[`!".contains(byte)).count();
    if command.len() > MAX_COMMAND_BYTES || operators > MAX_OPERATORS {
        return Err(TooLarge);
    }
    if operators <= FEW_OPERATORS && command.len() <= FEW_BYTES {
        return Ok(interpret(command, cwd, interest));
    }
    // On some nestings the parser recurses without a limit, or takes quadratic time. A stack
    // overflow cannot be caught, and a parse cannot be interrupted, only left behind.
    let (command, cwd, (sender, receiver)) = (command.to_owned(), cwd.to_owned(), mpsc::channel());
    let thread = std::thread::Builder::new().stack_size((16 << 20) + operators * STACK_PER_OPERATOR);
    thread.spawn(move || sender.send(interpret(&command, &cwd, interest))).map_err(|_| TooLarge)?;
    receiver.recv_timeout(MAX_TIME).map_err(|_| TooLarge)
}

fn interpret(command: &str, cwd: &Path, interest: Interest) -> Analysis {
    let mut interpreter = Interpreter::new(interest);
    interpreter.script(command, World::at(cwd), &Stream::UNKNOWN);
    interpreter.analysis
}
