//! Where the linker has put things. The checker takes these as hints, and does not trust them.

use crate::lir::{self, Block, FunctionId};
use bowyer_model::{DataType, Register};
use cranelift_entity::PrimaryMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct LinkMap {
    pub starts: Starts,
    /// The pipelined blocks, and where each leaves the values of its last iteration.
    pub pipelines: BTreeMap<(FunctionId, Block), Vec<(lir::Value, Home)>>,
}

/// The first bundle of every block.
pub type Starts = PrimaryMap<FunctionId, PrimaryMap<Block, u32>>;

#[derive(Clone, Copy)]
pub enum Home {
    Register(Register),
    Memory { address: u32, data_type: DataType },
}
