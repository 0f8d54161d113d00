//! The selector's state, and the ways of adding nodes that all its parts use.

use super::cover::dag::Shape;
use super::cover::label::Labeller;
use super::joint::Results;
use super::usage::Uses;
use crate::abi::{CallGraph, Linkage};
use crate::cuts::Cuts;
use crate::jumps::Jumps;
use bowyer_ir::forms::AccessForms;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Location};
use bowyer_machine::lir::{self, Operand, Pin, Value, Width};
use bowyer_model::{DataType, Operator, Target};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What a function's code must know of the rest of the program.
pub struct ProgramContext<'a> {
    pub program: &'a ir::Program,
    pub linkage: &'a SecondaryMap<ir::FunctionId, Linkage>,
    pub calls: &'a CallGraph,
    pub jumps: &'a Jumps,
    pub accesses: &'a AccessForms,
    /// Each function's place in the code, and each of its blocks'.
    pub positions: &'a FxHashMap<ir::FunctionId, (lir::FunctionId, BlockPositions)>,
    /// Whether an operation may be repeated to save a spill.
    pub optimise: bool,
    /// No streams follow its code.
    pub is_alone: bool,
}

pub type BlockPositions = SecondaryMap<ir::Block, Option<lir::Block>>;

/// Numbers the functions, and the blocks of each, in the order of the code.
pub fn positions(
    program: &ir::Program,
    order: &[ir::FunctionId],
) -> FxHashMap<ir::FunctionId, (lir::FunctionId, BlockPositions)> {
    let position = |(index, &id): (usize, &ir::FunctionId)| {
        let mut blocks = BlockPositions::new();
        for (index, &block) in program.functions[id].layout.iter().enumerate() {
            blocks[block] = Some(lir::Block::new(index));
        }
        (id, (lir::FunctionId::new(index), blocks))
    };
    order.iter().enumerate().map(position).collect()
}

/// What the selector remembers about vectors.
#[derive(Default)]
pub struct Vectors {
    /// The vectors and words that are constant.
    pub known: FxHashMap<ir::Value, u128>,
    /// The vector that scratch memory holds.
    pub in_scratch: Option<Operand>,
}

/// The state of selecting one function.
pub struct Selector<'a, 't> {
    pub id: ir::FunctionId,
    pub function: &'a ir::Function,
    pub context: &'a ProgramContext<'a>,
    pub target: &'t Target,
    pub labeller: Labeller<'a, 't>,
    pub layout: &'a mut Layout,
    pub uses: SecondaryMap<ir::Value, Uses<'a>>,
    pub cuts: Cuts<'a>,
    /// What the nodes for each value of this block cost.
    pub spent: FxHashMap<ir::Value, i64>,
    /// What stands for each value of the IR that has been defined so far.
    pub operands: SecondaryMap<ir::Value, Operand>,
    /// By node.
    pub locations: Vec<Location>,
    pub footprints: FxHashMap<Value, Arc<bowyer_ir::Footprint>>,
    /// For a node whose cover has several results, the nodes that stand for those.
    pub results: FxHashMap<Value, Results>,
    /// The loads that have taken the sign of the extension that reads them.
    pub sign_changed: EntitySet<ir::Value>,
    /// The nodes that issue whether or not anything reads them.
    pub required: EntitySet<Value>,
    /// The nodes that edges and pins read.
    pub exits: Vec<Value>,
    /// The constants that this block has put in registers.
    pub constants: FxHashMap<u128, Value>,
    pub vectors: Vectors,
    pub output: lir::Function,
}

impl Selector<'_, '_> {
    pub fn place(&self, block: ir::Block) -> lir::Block {
        self.context.positions[&self.id].1[block].expect("every block in use has a place")
    }

    /// Gives every node so far a value.
    pub fn size_values(&mut self) {
        let missing = self.labeller.dag.nodes.len() - self.output.values.len();
        for _ in 0..missing {
            self.output.values.push(Width::Scalar);
        }
    }

    pub fn define_opaque(&mut self, value: ir::Value) -> Value {
        let node = self.labeller.dag.opaque(None);
        self.operands[value] = Operand::Value(node);
        if self.function.values[value] == ir::Type::I32 {
            let range = self.cuts.range(value.into());
            self.labeller.dag.nodes[node].range = range.min as i32..=range.max as i32;
        }
        self.output.names[node] = self.function.names[value].clone();
        node
    }

    /// Defines values that come into `block` in the registers of function `owner`.
    pub fn define_arrivals(
        &mut self,
        block: ir::Block,
        values: &[ir::Value],
        owner: ir::FunctionId,
    ) {
        for (&value, &register) in values.iter().zip(&self.context.linkage[owner].registers) {
            let node = self.define_opaque(value);
            self.size_values();
            let words = self.function.values[value].bits().div_ceil(32);
            self.output.values[node] = self.target.isa.width_of(DataType::U32.with_lanes(words));
            let place = self.place(block);
            self.output.blocks[place].arrivals.push(Pin {
                value: node,
                register,
            });
        }
    }

    pub fn node(&mut self, operator: Operator, data_type: DataType, inputs: &[Operand]) -> Operand {
        Operand::Value(self.add(operator, data_type, inputs))
    }

    pub fn add(&mut self, operator: Operator, data_type: DataType, inputs: &[Operand]) -> Value {
        self.labeller.add(Shape::new(operator, data_type, inputs))
    }

    pub fn scalar(&self, operand: ir::Operand) -> Operand {
        match operand {
            ir::Operand::Value(value) => self.operands[value],
            ir::Operand::Const(_, bits) => Operand::Immediate(bits as u32),
            ir::Operand::Address(symbol, offset) => {
                Operand::Immediate(self.layout.address(symbol).wrapping_add_signed(offset))
            }
        }
    }
}
