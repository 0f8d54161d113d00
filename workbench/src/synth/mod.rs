//! A tile's area and clock period, for `bowyer synth`.
//!
//! A [`Synthesis`] has Yosys map each module of the tile's Verilog to a [`Library`]'s cells. `gates`
//! then joins the modules, buffers the whole and times it. The memories are priced by `sram`.
//! A [`Model`] estimates the same [`Report`] with no tool, and the energy of a run.

mod estimate;
mod gates;
mod liberty;
mod mapping;
mod measure;
mod part;
mod report;
mod sram;
mod text;

pub use crate::hub::of as hub;
pub use estimate::{Activity, Energy, EnergyParts, Model};
pub use liberty::{DEFAULT_LIBERTY, Library};
pub use mapping::{Event, Flow};
pub use measure::Synthesis;
pub use report::{
    Areas, CriticalPath, GridFigures, MemoryFigures, OperationPrice, Report, Step, UnitArea,
};
