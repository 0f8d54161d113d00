//! Analyses of a compiled program, for `bowyer analyze`, the viewer and the explorer.
//!
//! [`Counts`] says how often each bundle issues, from a run or as an estimate. The others weigh
//! their figures by it: [`Losses`] splits the cycles by their cause, and [`Usage`] says how busy
//! each part of the tile is. [`Analysis`] adds each block's schedules on an ideal machine.

mod analysis;
mod bounds;
mod counts;
mod definitions;
mod list;
mod losses;
mod text;
mod usage;

pub use analysis::{Analysis, Machine};
pub use counts::{Counts, StallCycles};
pub use definitions::{Definition, ReachingDefinitions};
pub use losses::{Losses, Split};
pub use usage::{Link, UnitUsage, Usage};
