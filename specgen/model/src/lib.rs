//! The machine model: a tile as plain tables, which specgen produces and the runtime reads.
//!
//! A [`Target`] has two declared parts. The [`Isa`] lists the operations, each with a [`Meaning`]
//! that [`Operation::evaluate`] can run, and the [`Datapath`] lists the units and their links. Three
//! more parts are derived from these: [`Tables`] for the schedulers, a [`Grammar`] for instruction
//! selection, and the [`Encoding`]. The checker and the simulator read only the declared parts, so a mistake in the
//! derivation cannot hide itself.
//!
//! These items are public so that generated code can name them. They are an interface between
//! Bowyer's own crates, which pin each other's exact version, and not one for other programs.

mod data_type;
mod datapath;
mod encoding;
mod evaluate;
mod grammar;
mod grid;
mod instructions;
mod isa;
mod meaning;
mod operator;
mod state;
mod storage;
mod streams;
mod tables;
mod target;

pub use data_type::{DataType, Width};
pub use datapath::*;
pub use encoding::*;
pub use evaluate::*;
pub use grammar::*;
pub use grid::*;
pub use instructions::*;
pub use isa::*;
pub use meaning::*;
pub use operator::*;
pub use state::*;
pub use storage::*;
pub use streams::*;
pub use tables::*;
pub use target::*;
