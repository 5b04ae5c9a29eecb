//! Turns the text of a bash command into the files that it reads, writes and removes, or into
//! "cannot tell". It looks at the disk to expand globs, and runs nothing.

mod braces;
mod builtins;
mod commands;
mod control;
mod disk;
mod effect;
mod expand;
mod glob;
mod interpreter;
mod options;
mod redirect;
mod search;
mod stream;
mod table;
mod world;

use std::path::Path;

pub use effect::{Analysis, Effect};
pub use search::Search;

use interpreter::Interpreter;
use stream::Stream;
use world::World;

pub const MAX_COMMAND_BYTES: usize = 4 << 20;
/// The most operators and brackets in a command, here-documents included.
pub const MAX_OPERATORS: usize = 100_000;

/// A word of a command line. `None` stands for text that cannot be known, and for any number of words.
pub type Arg = Option<String>;

/// Which effects the caller will judge. Following reads can mean walking whole trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    Writes,
    ReadsAndWrites,
}

/// The command is past [`MAX_COMMAND_BYTES`] or [`MAX_OPERATORS`].
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

pub fn analyse(command: &str, cwd: &Path, interest: Interest) -> Result<Analysis, TooLarge> {
    if command.len() > MAX_COMMAND_BYTES {
        return Err(TooLarge);
    }
    let run = || {
        let mut interpreter = Interpreter::new(interest);
        interpreter.script(command, World::at(cwd), &Stream::UNKNOWN);
        interpreter.finish()
    };
    let operators = command.bytes().filter(|byte| b"|&({[`!".contains(byte)).count();
    if operators > MAX_OPERATORS {
        return Err(TooLarge);
    }
    Ok(with_stack_for(operators, run))
}

/// The parser recurses on some nestings without a limit, and a stack overflow cannot be caught.
fn with_stack_for<T: Send>(operators: usize, work: impl FnOnce() -> T + Send) -> T {
    const FITS_ANY_STACK: usize = 64;
    const BYTES_PER_OPERATOR: usize = if cfg!(debug_assertions) { 16 << 10 } else { 2 << 10 };
    if operators <= FITS_ANY_STACK {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size((16 << 20) + operators * BYTES_PER_OPERATOR);
        let result = thread.spawn_scoped(scope, work).expect("the system can start a thread").join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
