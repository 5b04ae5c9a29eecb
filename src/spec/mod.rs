//! Abstract and concrete specs, their sidecars, and the graph between them.

mod approval;
mod catalog;
pub mod changes;
mod concrete;
mod document;
pub mod edit;
pub mod front;
pub mod graph;
pub mod inherit;
pub mod lineage;
pub mod names;
pub mod sections;

pub use approval::Approval;
pub use catalog::{Catalog, claimed_files};
pub use concrete::Concrete;
pub use document::Spec;
