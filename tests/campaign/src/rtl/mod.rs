//! Compares the Verilog with the simulator: on random pairs of tile and program, and on given tiles.

mod pairs;
mod steps;
mod tiles;

pub use pairs::{Effort, cases};
pub use tiles::{Selection, run_tiles};
