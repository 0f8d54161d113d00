//! Writes the listings that a probe gives the machine.

mod instruction;
mod stimulus;
mod writer;

pub use instruction::{Operand, evaluate, simplest_type};
pub use stimulus::Stimuli;
pub use writer::Listing;
