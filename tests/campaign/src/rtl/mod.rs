//! Compares the Verilog with the simulator: on random pairs of tile and program, on random grids, and on given tiles.

mod grids;
mod pairs;
mod steps;
mod tiles;

pub use grids::cases as grid_cases;
pub use pairs::{Effort, cases};
pub use steps::parse_tool;
pub use tiles::{Selection, run_tiles};
