//! Writes the listings that a probe gives the machine.

mod instruction;
mod stimulus;
mod writer;

pub use instruction::{Operand, after_setting, contents, evaluate, shorten};
pub use stimulus::{Catalogue, Landing, Stimuli};
pub use writer::{Listing, Skip};
