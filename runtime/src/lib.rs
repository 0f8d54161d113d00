//! Bowyer's compiler and simulator. A target is data here: nothing names a unit or a tile.
//!
//! This crate joins the others into a pipeline. [`compile`] reads a program into the IR, optimises it,
//! lowers it to the tile's operations, schedules and links those, and has the checker prove the
//! listing. [`Program::run`] then binds the arguments to the entry point's types and simulates it.

mod arguments;
mod compile;
mod compiled;
mod host;
#[doc(hidden)]
pub mod inspect;
mod optimise;
mod options;
mod profile;
mod program;
#[doc(hidden)]
pub mod reach;
mod report;
mod run;
mod streams;
#[cfg(test)]
mod tests;

pub use arguments::{Argument, Array};
pub use bowyer_ir::diagnostics::{Error, Source};
pub use bowyer_ir::{Number, Returned};
pub use bowyer_model::{Grid, Target};
pub use compile::{Lowered, Optimised, Prepared, compile};
pub use host::Host;
pub use options::{Objective, OptLevel, Options, Progress, Solver};
pub use program::Program;
pub use report::{LoopReport, Report, ReshapedLoop, Stalls, TileReport};
pub use run::RunOptions;
