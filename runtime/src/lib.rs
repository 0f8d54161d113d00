//! Bowyer's compiler and simulator. A target is data here: nothing names a unit or a tile.

mod lir;
mod schedule;
