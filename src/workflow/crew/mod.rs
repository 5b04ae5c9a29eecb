//! What SDD and ship share: plans in Markdown, work that must pass the gates and the hard blocks, and its grading.

pub mod changes;
mod commit;
mod delivery;
pub mod hard_blocks;
pub mod inspection;
pub mod markdown;
mod orders;
mod plans;
pub mod prose;
pub mod rehearsal;
pub mod rubric;
pub mod rules;
pub mod work;

pub use delivery::{Delivered, Review, complete};
pub use orders::{guidance, study, without_plans};
pub use plans::{in_a_cycle, path, write};
pub use prose::{bullets, indented};

/// The most Developers that work at once.
pub const MAX_DEVELOPERS: usize = 5;
