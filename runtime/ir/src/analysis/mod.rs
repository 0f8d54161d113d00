//! The analyses of control flow, which readers, passes and lowering all need.

mod cfg;
mod loops;
mod postorder;

pub use cfg::{Cfg, Dominators};
pub use loops::{Loop, LoopId, Loops};
pub use postorder::postorder;
