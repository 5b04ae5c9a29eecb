//! Mutation testing: small faults put into one file, and whether the project's tests notice each.

mod forks;
mod languages;
mod ledger;
mod mutant;
mod operators;
mod plain;
mod sample;
mod score;
mod station;
mod trial;

pub use mutant::{Mutant, Operator, Proposal};
pub use operators::{MAX_SOURCE_BYTES, mutants};
pub use sample::{Shard, sample};
pub use score::{Tally, Verdict};
pub use trial::{Obstacle, Trial};
