//! Where the linker has put things. The checker takes these as hints, and does not trust them.

use crate::lir::{self, Block, FunctionId};
use bowyer_model::{DataType, Register};
use cranelift_entity::PrimaryMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct LinkMap {
    pub starts: Starts,
    pub pipelines: BTreeMap<(FunctionId, Block), PipelineMap>,
}

/// What is not plain to see in a pipelined block.
pub struct PipelineMap {
    /// Where it leaves the values of its last iteration.
    pub outputs: Vec<(lir::Value, Home)>,
    /// The bundle of [`lir::PipelineCode::restart`].
    pub restart: Option<u32>,
}

impl LinkMap {
    /// For a bundle, where the edges of its block lead. Only along those does a register keep its value.
    pub fn successors(&self, program: &lir::Program) -> impl Fn(usize) -> Vec<usize> {
        // Of the blocks that start together, only the last has bundles.
        let mut blocks = BTreeMap::new();
        for (function, starts) in &self.starts {
            for (block, &start) in starts {
                blocks.insert(start as usize, (function, block));
            }
        }
        move |bundle| {
            let Some((_, &(function, block))) = blocks.range(..=bundle).next_back() else {
                return Vec::new();
            };
            let edges = program.functions[function].blocks[block].exit.edges();
            (edges.map(|edge| self.starts[function][edge.to] as usize)).collect()
        }
    }
}

/// The first bundle of every block.
pub type Starts = PrimaryMap<FunctionId, PrimaryMap<Block, u32>>;

#[derive(Clone, Copy)]
pub enum Home {
    Register(Register),
    Memory { address: u32, data_type: DataType },
}
