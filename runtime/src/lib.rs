//! Bowyer's compiler and simulator. A target is data here: nothing names a unit or a tile.

mod asm;
mod check;
mod compile;
mod compiled;
mod error;
#[doc(hidden)]
pub mod inspect;
mod interpret;
mod ir;
mod link;
mod lir;
mod lower;
mod opt;
mod options;
mod profile;
mod program;
mod read;
mod report;
mod schedule;
mod sim;
mod source;
#[cfg(test)]
mod testing;
mod verify;

pub use bowyer_model::Target;
pub use compile::{Prepared, compile};
pub use error::Error;
pub use options::{Objective, OptLevel, Options, Progress, Solver};
pub use program::Program;
pub use report::{LoopReport, Report};
pub use sim::{Argument, RunOptions};
pub use source::Source;
