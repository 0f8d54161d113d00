//! The analyses of control flow, which readers, passes and lowering all need.

mod cfg;
mod loops;

pub use cfg::{Cfg, Dominators};
pub use loops::{Loop, LoopId, Loops};
