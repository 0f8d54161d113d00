//! The analyses of control flow and of values that passes and lowering both need.

mod accumulation;
mod cfg;
pub mod definitions;
mod loops;
mod postorder;
pub mod range;
pub mod ranges;
mod recurrences;

pub use accumulation::{Accumulation, Accumulations};
pub use cfg::{Cfg, Dominators};
pub use loops::{Loop, LoopId, Loops};
pub use postorder::postorder;
pub use recurrences::{recurrent_values, tested_values};
