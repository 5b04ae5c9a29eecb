//! Setting a project up, and proving that the guard is live in it.

mod ci;
mod codex;
pub mod detect;
pub mod doctor;
mod import;
pub mod init;
mod jsonc;
mod plan;
pub mod plugin;
mod probe;
mod settings;
pub mod uninstall;
