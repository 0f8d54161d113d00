//! What instruction selection needs to know of the calling convention.

use bowyer_ir::{Block, FunctionId};
use bowyer_model::Register;
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Linkage {
    /// Where the function's parameters arrive and its results leave, in order.
    pub registers: Vec<Register>,
    /// For each block that returns, the function and block that it returns to.
    pub returns: FxHashMap<Block, Site>,
    /// How many values the function had before the convention added its own.
    pub original_values: usize,
}

/// A calling function, and the block where it resumes.
pub type Site = (FunctionId, Block);
