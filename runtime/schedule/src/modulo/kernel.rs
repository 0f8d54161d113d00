//! The forms that a pipelined loop takes.

use crate::problem::{Binding, BlockPlan, Place, RegisterSet};
use bowyer_machine::lir::Hop;
use cranelift_entity::PrimaryMap;

/// The instructions of one iteration, which can start every `interval` cycles without conflict.
pub struct Kernel {
    pub interval: u32,
    /// It has one issue for each task of the body, in order. Its entry is the loop's invariants.
    pub code: BlockPlan,
}

/// A kernel with its prologue and epilogues. It expects its inputs only in files and memory, leaves
/// its outputs in files, and has nothing in flight at either end.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub interval: u32,
    /// The cycles that it takes when the loop runs once.
    pub single_trip: u32,
    /// Its entry numbers spill slots from 0, regardless of their widths.
    pub code: BlockPlan,
    pub hops: Vec<Hop>,
    pub exports: Vec<Binding>,
    /// The registers whose contents do not survive the loop.
    pub clobbered: PrimaryMap<Place, RegisterSet>,
}
