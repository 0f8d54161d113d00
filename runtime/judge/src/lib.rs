//! Two independent tests of a listing: the checker proves it, and the simulator runs it.
//!
//! This crate cannot see the schedulers, and reads a tile's declared links and not the tables derived
//! from them. One mistake therefore cannot be in both the scheduler and what tests it.

pub mod check;
pub mod sim;
