//! The life of a spec: bringing code in, changing it, and keeping the two in step.

pub mod absorb;
pub mod approval;
pub mod change;
pub mod coherence;
pub mod crystallize;
pub mod distill;
pub mod elicit;
pub mod exude;
pub mod harden;
mod imports;
mod intake;
pub mod interview;
mod leftovers;
pub mod moving;
mod preconditions;
pub mod promote;
mod proposal;
mod python_imports;
mod regrouping;
mod renames;
mod soundness;
pub mod subject;
pub mod takeover;
mod vetting;
pub mod weed;
