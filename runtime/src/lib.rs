//! Bowyer's compiler and simulator. A target is data here: nothing names a unit or a tile.

mod error;
mod lir;
mod schedule;
mod source;

pub use error::Error;
pub use source::Source;
