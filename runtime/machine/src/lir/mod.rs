//! The low-level IR: the target's operations in SSA form, laid out in blocks, not yet scheduled.
//!
//! It is the problem that the schedulers solve and the statement that the checker holds their
//! answers to. Every operation listed here issues, whether or not its result is used.

mod code;

pub use code::*;

use bowyer_ir::{Footprint, Parameter, ResultArea};
use bowyer_model::{BinaryOp, DataType, Effect, Expr, Opcode, Outcome, Register, Target};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;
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

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// In layout order. Execution starts in the first.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// How the entry point's own parameters were declared.
    pub arguments: Vec<Parameter>,
    /// Bytes from address 0 that data, frames and the stack take. Spill slots go above.
    pub reserved: u32,
    /// Initial bytes, by address.
    pub data: Vec<(u32, Vec<u8>)>,
    /// The first bytes of common memory. Array arguments go above.
    pub common: Vec<u8>,
    /// Where the entry point leaves its return value.
    pub result: Option<ResultArea>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// In layout order, all reachable. The first is the entry, and no edge leads to it.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Width>,
    /// For reports: the source's variables that parameters stand for.
    pub names: SecondaryMap<Value, Option<Arc<str>>>,
    /// A loop comes before those that contain it.
    pub loops: Vec<Loop>,
    /// For reports: where it is defined.
    pub location: bowyer_ir::Location,
    /// For reports: the inlined calls that the locations of its operations name.
    pub inlined: bowyer_ir::InlinedCalls,
}

/// A natural loop, for reports.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The header comes first. Those of inner loops are included.
    pub blocks: Vec<Block>,
    pub location: bowyer_ir::Location,
    pub is_innermost: bool,
}

/// How much of a register a value may fill, and so how large its spill slot is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// All bits above the low 32 are 0.
    Scalar,
    Word,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The block's phis. Each edge gives one argument for each.
    pub params: Vec<Value>,
    /// Values defined by lying in a file register when control arrives from outside the function.
    /// Only the entry and a block that resumes after a call have them, and neither has params.
    pub arrivals: Vec<Pin>,
    /// In program order. A branch can only be last, and issues in the block's last cycle.
    pub operations: Vec<Operation>,
    pub exit: Exit,
    pub frequency: f64,
    /// Present on a block whose closing branch leads back to it, if it may be pipelined.
    pub repeat: Option<Repeat>,
}

/// What pipelining needs to know of a loop of one block.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// How often the loop is entered, on the scale of the block's frequency.
    pub entries: f64,
    /// A branch that is always taken and reads no value.
    pub jump: Alternative,
}

/// A value in the file register that a calling convention gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    pub value: Value,
    pub register: Register,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// Control stays in the function. `taken` is where the closing branch leads, and `next`, which
    /// is always the following block, where control falls. At least one is present.
    Local {
        taken: Option<Edge>,
        next: Option<Edge>,
    },
    /// The closing jump enters `callee`, with `pins` in place. Control comes back at `resume`, whose
    /// only predecessor this is, with every register lost. The function's spill slots are static,
    /// so no value may live across a call that can enter the function again.
    Call {
        callee: FunctionId,
        pins: Vec<Pin>,
        resume: Block,
    },
    /// The closing jump leaves for a block that resumes after a call, with `pins` in place.
    Return {
        to: (FunctionId, Block),
        pins: Vec<Pin>,
    },
    /// The program ends: by the closing jump, or by falling off the last block of the last function.
    #[default]
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// Ways to do the same thing, with the same effect and the same set of operand values. The
    /// tile has a unit for each.
    pub alternatives: SmallVec<[Alternative; 1]>,
    /// Present exactly when the operation writes a result register.
    pub result: Option<Value>,
    pub location: bowyer_ir::Location,
    /// The memory that an access may touch. It may be reordered with those that it does not overlap.
    pub footprint: Option<Arc<Footprint>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alternative {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub operands: SmallVec<[Operand; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Value(Value),
    Immediate(u32),
    /// Where the block's [`Exit`] says that its branch leads.
    Target,
}

impl Operation {
    /// The least number of iterations, from `least` up, by which `later` can follow this operation
    /// and touch a byte that it touches. 0 is the same run of the block; more concern a block that
    /// repeats. Prints always meet.
    pub fn overlap(&self, later: &Operation, least: u32) -> Option<u32> {
        match (&self.footprint, &later.footprint) {
            (Some(own), Some(other)) => own.overlap(other, least),
            _ => Some(least),
        }
    }

    /// Whether it faults for some values of its operands. If so it keeps its place among the prints,
    /// so that a run which faults has printed exactly what the source prints before the fault.
    pub fn may_fault(&self, target: &Target) -> bool {
        let is_in_bounds = self.footprint.as_ref().is_some_and(|it| it.cannot_fault);
        let faults = |form: &Alternative| {
            form.may_divide_by_zero(target) || !is_in_bounds && form.may_access_bad_address(target)
        };
        self.alternatives.iter().any(faults)
    }

    /// What the source calls the two objects, if these accesses overlap only for want of `restrict`.
    pub fn confusable<'a>(&'a self, other: &'a Operation) -> Option<(&'a str, &'a str)> {
        self.footprint
            .as_ref()?
            .confusable(other.footprint.as_ref()?)
    }
}

impl Alternative {
    /// The operands that are values, in order, with repeats.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Value(value) => Some(*value),
            _ => None,
        })
    }

    fn immediate(&self, index: usize) -> Option<u32> {
        match self.operands[index] {
            Operand::Immediate(number) => Some(number),
            _ => None,
        }
    }

    fn may_divide_by_zero(&self, target: &Target) -> bool {
        let meaning = &target.isa.operation(self.opcode).meaning;
        meaning.nodes.iter().any(|node| {
            let Expr::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), _, divisor) = node.expr else {
                return false;
            };
            let known = match meaning.node(divisor).expr {
                Expr::Constant(number) => Some(number),
                Expr::Operand(index) => self.immediate(index.into()),
                _ => None,
            };
            let element = node.element.resolve(self.data_type);
            op.apply(element, 1, known.unwrap_or(0).into()).is_none()
        })
    }

    /// An access is known to be safe if its immediates alone give an aligned address in local memory.
    fn may_access_bad_address(&self, target: &Target) -> bool {
        let operation = target.isa.operation(self.opcode);
        if !matches!(operation.effect(), Effect::Load | Effect::Store) {
            return false;
        }
        let known =
            |index| Some(operation.immediate(self.data_type, index, self.immediate(index)?));
        let operands: SmallVec<[_; 4]> = (0..self.operands.len()).map(known).collect();
        match operation.evaluate(self.data_type, &operands, Default::default()) {
            Ok(Outcome::Load { address, bytes } | Outcome::Store { address, bytes, .. }) => {
                address.saturating_add(bytes) > target.datapath.memory
            }
            _ => true,
        }
    }
}

impl Exit {
    /// The edges along which registers keep their values.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let edges = match self {
            Exit::Local { taken, next } => [taken.as_ref(), next.as_ref()],
            _ => [None, None],
        };
        edges.into_iter().flatten()
    }

    pub fn pins(&self) -> &[Pin] {
        match self {
            Exit::Call { pins, .. } | Exit::Return { pins, .. } => pins,
            _ => &[],
        }
    }
}
