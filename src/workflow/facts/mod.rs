//! What workflows read of a project, and what they tell a role of it.

mod documents;
mod guidance;
mod import_paths;
mod reading;

pub use documents::{dependencies, file_names, in_tree, loose, spec_document};
pub use guidance::{binding_guidance, guidance, runner_line};
pub use import_paths::{python_module, target_line};
pub use reading::{read_text, still_reads};
