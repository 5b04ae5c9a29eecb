//! Setting a project up, and proving that the guard is live in it.

pub mod detect;
pub mod doctor;
mod import;
pub mod init;
pub mod plugin;
mod probe;
mod settings;
