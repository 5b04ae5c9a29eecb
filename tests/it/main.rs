//! Tests through the binary, and of the library where a case needs a project on disk.

mod audit;
mod boundaries;
mod check;
mod check_output;
mod client;
mod client_interactive;
mod confinement;
mod consent;
mod differential;
mod gates;
mod generate;
mod graph;
mod green;
mod headers;
mod landing;
mod plugin;
mod rebuild;
mod setup;
mod shell;
mod support;
mod tickets;
mod toolchains;
