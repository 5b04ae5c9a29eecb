//! Results as people and tools read them. Text carries ANSI styles; the output stream drops them off a terminal.

pub mod annotations;
pub mod diagram;
pub mod findings;
pub mod graph;
pub mod ripple;
pub mod status;
mod style;
