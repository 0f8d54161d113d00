//! The forms that a pipelined loop takes.

use crate::problem::{Binding, BlockPlan, Place, RegisterSet};
use bowyer_machine::lir::Hop;
use cranelift_entity::PrimaryMap;

/// The instructions of one iteration, which can start every `interval` cycles without conflict.
#[derive(Clone)]
pub struct Kernel {
    pub interval: u32,
    /// It has one issue for each task of the body, in order. Its entry is the loop's invariants.
    pub code: BlockPlan,
}

/// A kernel with its prologue and epilogues. It expects its inputs only in files, states and memory,
/// leaves its outputs in files, states and result registers, and has nothing in flight at either end.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub interval: u32,
    /// The cycles that it takes when the loop runs once and does not restart, stalls aside.
    pub single_trip: u32,
    /// What the loop's branch stalls when it is taken.
    pub stall: u32,
    /// What the jump out of an early epilogue stalls, if the expected trip count ends in one.
    pub exit_stall: u32,
    /// Its entry numbers spill slots from 0, regardless of their widths.
    pub code: BlockPlan,
    /// In order of cycle.
    pub hops: Vec<Hop>,
    pub restart: Option<Restart>,
    pub exports: Vec<Binding>,
    /// The registers whose contents do not survive the loop.
    pub clobbered: PrimaryMap<Place, RegisterSet>,
}

/// Where the plain copy of a loop belongs, in which short runs start again.
#[derive(Clone, Copy)]
pub struct Restart {
    pub cycle: u32,
    /// The most iterations that such a run has.
    pub trips: u32,
}

/// Why a kernel gives no pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// There is no register or transfer to bring some value in or out.
    NoRoute,
    /// Its epilogues would take too many bundles.
    Oversized,
}
