//! Holds coding agents inside their information boundaries while they derive tests and code from specs.
//!
//! `docs/architecture.md` lists the layers; each module uses only those below it.

pub mod cli;
pub mod freshness;
pub mod gate;
pub mod header;
pub mod hook;
pub mod mcp;
pub mod mutation;
pub mod policy;
pub mod project;
pub mod report;
pub mod run;
pub mod setup;
pub mod shell;
pub mod spec;
pub mod syntax;
pub mod workflow;
