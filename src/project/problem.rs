use std::fmt;

use serde::Serialize;

use super::text::one_line;

/// A fault in a file that a person wrote: where it is, what is wrong and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub file: String,
    pub line: usize,
    pub message: String,
    pub hint: String,
}

impl Problem {
    pub fn new(file: impl Into<String>, line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { file: file.into(), line, message: message.into(), hint: hint.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, message, hint } = self;
        f.write_str(&one_line(&format!("{file}:{line}: {message} (hint: {hint})")))
    }
}

impl std::error::Error for Problem {}
