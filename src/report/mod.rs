//! Results as people and tools read them. Text carries ANSI styles; the output stream drops them off a terminal.

pub mod annotations;
pub mod diagram;
pub mod findings;
pub mod graph;
pub mod mutants;
pub mod page;
pub mod ripple;
pub mod status;
mod style;

/// Writes it in one piece, because the stream that drops styles is slow on many small ones.
pub fn json_line(out: &mut (impl std::io::Write + ?Sized), value: &impl serde::Serialize) -> std::io::Result<()> {
    out.write_all(&serde_json::to_vec(value)?)?;
    writeln!(out)
}
