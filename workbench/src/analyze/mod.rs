//! What a program asks of a machine: on an ideal one, and on a tile.

mod counts;
mod flow;
mod list;
mod losses;
mod usage;

pub use counts::Counts;
pub use flow::{Flow, Origin};
pub use losses::{Losses, Split};
pub use usage::{Link, UnitUsage, Usage};
