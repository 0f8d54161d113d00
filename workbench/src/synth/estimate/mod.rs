//! Estimates a tile's area, period and energy from its `Design`, with no tool.
//!
//! `operators`, `unit` and `tile` count what each part is built from, and `paths` the logic along
//! each path. A [`Model`] gives each such term a weight, which `fit` finds by synthesis.

mod activity;
mod energy;
mod fit;
mod grid;
mod model;
mod operators;
mod paths;
mod prices;
mod regression;
mod samples;
mod terms;
mod tile;
mod unit;

pub use activity::Activity;
pub use energy::{Energy, EnergyParts};
pub use model::Model;
