//! A function: its blocks, the types of its values, and its frame.

use crate::{
    Block, FrameId, FrameSet, InlinedCalls, Inst, Location, LoopHints, Operand, RestrictSet,
    Terminator, Type, Value,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks in use, in the order of the code. The first is the entry: its parameters are the
    /// function's, and no edge leads to it. Readers and passes leave only reachable blocks here.
    pub layout: Vec<Block>,
    pub values: PrimaryMap<Value, Type>,
    /// The source's variables that values stand for, for reports. A replacement inherits the name.
    pub names: SecondaryMap<Value, Option<Arc<str>>>,
    pub results: Vec<Type>,
    pub frame: PrimaryMap<FrameId, FrameObject>,
    /// The parameters declared `restrict`.
    pub restrict: Vec<Value>,
    /// The other `restrict` pointers whose scopes run at most once in a call.
    pub restrict_once: RestrictSet,
    /// The frame objects that are dead on every back edge whose [hints](LoopHints::live_objects) omit them.
    pub scoped: FrameSet,
    pub inlining: Inlining,
    /// Every stream may run a call of it at once, to the same effect as one would. It returns nothing.
    pub is_parallel: bool,
    pub location: Location,
    /// What [`Location::inlined`] indexes.
    pub inlined: InlinedCalls,
    /// For reports: what the optimiser did to the source's loops, or why not.
    pub remarks: Vec<Remark>,
}

/// A sentence about the loop at this place.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub location: Location,
    pub text: String,
}

/// What the source asks of the inliner for calls of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    /// C's `noinline`.
    Never,
    /// C's `always_inline`. A function that calls itself or `alloca` is still called.
    Always,
}

/// Memory that lasts for one call of its function, and starts with unspecified contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameObject {
    /// 0 for an object that is no longer used.
    pub size: u32,
    pub align: u32,
}

/// In operations of the tile. Larger loops have parallelism enough within one iteration, and would be slow to pipeline.
pub const LARGEST_PIPELINED_LOOP: usize = 400;

/// No pipeline has more iterations under way, which limits how far its loads can run ahead.
pub const DEEPEST_PIPELINE: u32 = 256;

/// The highest [`BlockData::frequency`] that a source may give.
pub const HIGHEST_FREQUENCY: f64 = 1e15;

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// The terminator's location.
    pub location: Location,
    /// How often the block runs, if the source or a profile says. Otherwise lowering estimates it.
    pub frequency: Option<f64>,
    /// If this block is a loop to pipeline, how often it is expected to run each time.
    pub trips: Option<f64>,
    /// Neither the source nor a profile tells `trips`, so the loop may run far more often.
    pub is_trips_guess: bool,
    /// Whether it is a copy of a loop that runs only when a fault is near. Reports leave it out.
    pub is_fallback: bool,
}

impl Function {
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    /// Whether legalisation may add calls to it, for what the tile cannot do by itself.
    pub fn is_routine(&self) -> bool {
        self.name.starts_with("__")
    }

    /// A new empty block, not yet in the layout.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ty);
        self.blocks[block].params.push(value);
        value
    }

    /// Gives `new_value` the name of `value`, unless it has one.
    pub fn pass_name(&mut self, value: Value, new_value: Value) {
        if self.names.get(new_value).is_none_or(Option::is_none) {
            self.names[new_value] = self.names[value].clone();
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        operand.type_in(&self.values)
    }

    /// The hints of a loop: those that all its back edges have.
    pub fn loop_hints(&self, header: Block, latches: impl IntoIterator<Item = Block>) -> LoopHints {
        let edges = (latches.into_iter()).flat_map(|latch| self.blocks[latch].terminator.edges());
        let hints = edges.filter(|edge| edge.to == header).map(|it| it.hints);
        hints.reduce(LoopHints::common).unwrap_or_default()
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.layout
            .iter()
            .flat_map(|&block| &self.blocks[block].insts)
    }

    /// Visits every operand, edge arguments included.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        for &block in &self.layout {
            self.blocks[block].for_each_operand(&mut visit);
        }
    }

    /// Rewrites every operand, edge arguments included.
    pub fn map_operands(&mut self, mut map: impl FnMut(Operand) -> Operand) {
        for &block in &self.layout {
            self.blocks[block].map_operands(&mut map);
        }
    }
}

impl BlockData {
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        let operands = self.insts.iter().flat_map(|inst| &inst.args);
        let passed = self.terminator.edges().flat_map(|edge| &edge.args);
        for &operand in operands.chain(self.terminator.operands()).chain(passed) {
            visit(operand);
        }
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Operand) -> Operand) {
        for operand in self.insts.iter_mut().flat_map(|inst| &mut inst.args) {
            *operand = map(*operand);
        }
        self.terminator.map_operands(map);
    }
}
