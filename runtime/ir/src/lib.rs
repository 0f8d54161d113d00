//! The IR that every reader produces: functions in SSA form, with block parameters for phis.
//!
//! It knows no target. Generic operations have a fixed meaning; a [`TileOp`] only names an
//! operation, whose meaning an instruction set supplies.
//!
//! A variadic function is an ordinary one whose last parameter points to the extra arguments. The
//! caller packs them into a frame object, each in a slot of its size rounded up to four bytes.

mod arithmetic;
mod builder;
mod cfg;
pub mod channel;
pub mod diagnostics;
mod edit;
mod footprint;
mod inlined;
pub mod input;
mod inst;
pub mod interpret;
pub mod layout;
mod loops;
mod operator;
mod routines;
mod signature;
mod ssa;
pub mod text;
mod types;
mod vector;
mod verify;
pub mod writer;

pub use builder::Builder;
pub use cfg::{Cfg, Dominators};
pub use edit::Substitution;
pub use footprint::{Footprint, Object, Pointees};
pub use inlined::{InlinedCall, InlinedCalls};
pub use inst::*;
pub use loops::{Loop, LoopId, Loops};
pub use operator::{Binary, FloatBinary};
pub use routines::support_routine;
pub use signature::{Element, Field, Number, Parameter, ResultArea, Returned, Scalar};
pub use types::{Lanes, Type, sign_extend};
pub use vector::VectorOp;
pub use verify::{verify, verify_function};

pub use crate::diagnostics::{InlinedCallId, Location};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "bb");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FrameId(u32);
entity_impl!(FrameId, "frame");

/// A whole program.
#[derive(Clone, Debug)]
pub struct Program {
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub entry: FunctionId,
    /// How each parameter of the entry point was declared.
    pub parameters: Vec<Parameter>,
    /// The type of the entry point's result, whose bytes are its results one after another. It is
    /// `int` if there are none.
    pub result: Element,
    /// Bytes from address 0 that the program addresses by number. Everything else lies above.
    pub reserved: u32,
    /// What the reserved bytes hold at the start, by address, where that is not zero.
    pub data: Vec<(u32, Vec<u8>)>,
    /// The first bytes of common memory. Array arguments go above.
    pub common: Vec<u8>,
    /// The names that [`Location::file`] indexes.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Global {
    pub name: String,
    pub size: u32,
    pub align: u32,
    /// The first bytes. The rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Nothing stores to it.
    pub constant: bool,
}

/// Four bytes of a global that start as the address of a global or a function, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Symbol,
    pub addend: i32,
}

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
    pub inlining: Inlining,
    pub location: Location,
    /// What [`Location::inlined`] indexes.
    pub inlined: InlinedCalls,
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

/// The highest [`BlockData::frequency`] that a source may give.
pub const HIGHEST_FREQUENCY: f64 = 1e15;

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub location: Location,
    /// As given in the source. Otherwise it follows from the loop depth.
    pub frequency: Option<f64>,
    /// If this block is a loop to pipeline, how often it is expected to run each time.
    pub trips: Option<f64>,
}

impl Program {
    /// A program of one function with untyped parameters.
    pub fn of_function(function: Function, file: &str) -> Self {
        let parameters = vec![Parameter::Untyped; function.params().len()];
        let mut functions = PrimaryMap::new();
        let entry = functions.push(function);
        Self {
            functions,
            globals: PrimaryMap::new(),
            entry,
            parameters,
            result: Element::INT,
            reserved: 0,
            data: Vec::new(),
            common: Vec::new(),
            files: vec![file.to_owned()],
        }
    }

    /// Whether this is a direct call whose arguments or results differ in number or type from its
    /// callee's, as they may in old C.
    pub fn is_mismatched_call(&self, caller: &Function, inst: &Inst) -> bool {
        let callee = inst.callee().and_then(|id| self.functions.get(id));
        // The optimiser takes the function that it is working on out of the program.
        callee
            .filter(|it| !it.layout.is_empty())
            .is_some_and(|callee| {
                let args = inst.args[1..].iter().map(|&arg| caller.type_of(arg));
                let results = inst.results.iter().map(|&result| &caller.values[result]);
                !args.eq(callee.params().iter().map(|&param| callee.values[param]))
                    || !results.eq(&callee.results)
            })
    }
}

impl Function {
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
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

    /// Gives `heir` the name of `value`, unless it has one.
    pub fn pass_name(&mut self, value: Value, heir: Value) {
        if self.names.get(heir).is_none_or(Option::is_none) {
            self.names[heir] = self.names[value].clone();
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        operand.type_in(&self.values)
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

    pub fn remove_unreachable_blocks(&mut self) {
        let cfg = Cfg::new(self);
        for &block in self
            .layout
            .iter()
            .filter(|&&block| !cfg.is_reachable(block))
        {
            self.blocks[block] = BlockData::default();
        }
        self.layout.retain(|&block| cfg.is_reachable(block));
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
