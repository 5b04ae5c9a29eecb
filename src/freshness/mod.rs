//! The state of every managed file, with its cause and its remedy.

mod judge;
mod notes;
pub mod roots;
pub mod stamping;
mod state;
mod strays;
mod survey;
mod upstream;
pub mod verification;
pub mod watch;

pub use state::{Finding, State};
pub use strays::{named_spec, product};
pub use survey::Survey;
