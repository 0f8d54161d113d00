//! The terms of sums that a tile can compute and add in one instruction. Lowering finds them, and
//! the optimiser groups sums to suit.

use crate::{Operand, Value};
use rustc_hash::FxHashMap;

/// By the term's value.
pub type Accumulations = FxHashMap<Value, Accumulation>;

#[derive(Clone, Debug, Default)]
pub struct Accumulation {
    /// What the instruction reads besides the sum.
    pub inputs: Vec<Operand>,
    /// The latency of the instruction that adds the term, and of the one that subtracts it.
    pub latencies: [Option<u32>; 2],
}
