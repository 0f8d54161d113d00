//! The low-level IR: the target's operations in SSA form, laid out in blocks, not yet scheduled.
//!
//! It is the problem that the schedulers solve and the statement that the checker holds their
//! answers to. Every operation listed here issues, whether or not its result is used.

mod code;

pub use bowyer_model::Width;
pub use code::*;

use bowyer_ir::{Footprint, Parameter, ResultArea};
use bowyer_model::{
    BinaryOp, Contents, DataType, Effect, Expr, Isa, Opcode, OperandKind, Outcome, Register,
    StateId, Target,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;
use std::sync::Arc;

bowyer_ir::entities!(
    Value = "v",
    Block = "bb",
    FunctionId = "fn",
    TableId = "table"
);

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
    /// The tables that calls through pointers read, with the address of a function's code in each word.
    pub call_tables: PrimaryMap<TableId, Table<FunctionId>>,
}

/// Words of data that the linker fills with addresses of code.
#[derive(Clone, Debug)]
pub struct Table<Entry> {
    pub address: u32,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// The stream that runs it, unless the tile is then in lockstep.
    pub stream: Option<u16>,
    /// In layout order, all reachable. The first is the entry, and no edge leads to it.
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, Width>,
    /// The state that a value fits, and so may lie in as well as in any place that is wide enough.
    /// State operands and destinations have theirs, as do the arguments of a parameter that has one.
    pub states: SecondaryMap<Value, Option<StateId>>,
    /// By unit, how many of its file's registers the function and its callees may write, from the first
    /// up. It is empty if they may write all.
    pub register_limits: Vec<u16>,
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
    pub role: bowyer_ir::LoopRole,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The block's phis. Each edge gives one argument for each.
    pub params: Vec<Value>,
    /// Values defined by lying in a register when control arrives from outside the function. It is
    /// a file's, except that a link may lie in a state or a result register.
    /// Only the entry and a block that resumes after a call have them, and neither has params.
    pub arrivals: Vec<Pin>,
    /// In program order. A branch can only be last, and issues in the block's last cycle.
    pub operations: Vec<Operation>,
    pub exit: Exit,
    pub frequency: f64,
    /// How often its closing branch is taken, on the scale of `frequency`.
    pub taken: f64,
    /// Present on a block whose closing branch leads back to it, if it may be pipelined.
    pub repeat: Option<Repeat>,
}

/// What pipelining needs to know of a loop of one block.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// How often the loop is entered, on the scale of the block's frequency.
    pub entries: f64,
    /// Nothing tells how often the loop runs when entered, so it may run far more often.
    pub is_guess: bool,
    /// A branch that is always taken and reads no value.
    pub jump: Alternative,
}

/// A value in the register that a calling convention gives it.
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
    /// The closing jump reads an entry of `table`, and so takes one of `edges`. They lead to different
    /// blocks, and pass no arguments.
    Switch {
        table: Table<Block>,
        edges: Vec<Edge>,
    },
    /// The closing jump enters `callee`, with `pins` in place. Control comes back at `resume`, whose
    /// only predecessor this is, with every register lost but those of files above the callee's
    /// [limits](Function::register_limits). The function's spill slots are static, so no value may live
    /// across a call that can enter the function again.
    Call {
        callee: Callee,
        pins: Vec<Pin>,
        /// Where the callee expects the jump's one result, which is the address of the following block,
        /// `resume`. To the scheduler that result is unused, and the linker names this register for it.
        link: Option<Register>,
        resume: Block,
    },
    /// The closing jump leaves for a block that resumes after a call, with `pins` in place. Unless
    /// `to` says which, the jump reads the address that the call passed.
    Return {
        to: Option<(FunctionId, Block)>,
        pins: Vec<Pin>,
    },
    /// The closing fork sends some sequencers to `to`, with no register in use. The others fall into `next`.
    Fork {
        to: (FunctionId, Block),
        next: Option<Edge>,
    },
    /// The program ends: by the closing jump, or by falling off the last block of the last function.
    #[default]
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Direct(FunctionId),
    /// The jump reads an entry of this table.
    Among(TableId),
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
    /// A value for each destination, which every alternative has in the same storage.
    pub outputs: SmallVec<[Value; 1]>,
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
    /// The address at which the block's call resumes. It is not known before linking, so it counts as a
    /// long immediate.
    ReturnAddress,
}

impl Program {
    /// The functions that a call may enter, perhaps with repeats.
    pub fn callees<'a>(&'a self, callee: &'a Callee) -> &'a [FunctionId] {
        match callee {
            Callee::Direct(function) => std::slice::from_ref(function),
            Callee::Among(table) => &self.call_tables[*table].entries,
        }
    }

    /// Every table of code addresses, with the block that each entry names.
    pub fn tables(&self) -> impl Iterator<Item = Table<(FunctionId, Block)>> {
        let entry = |&function: &FunctionId| (function, Block::from_u32(0));
        let of_calls = self.call_tables.values().map(move |it| it.map(entry));
        let of_switches = self.functions.iter().flat_map(|(id, function)| {
            function
                .blocks
                .values()
                .filter_map(move |data| match &data.exit {
                    Exit::Switch { table, .. } => Some(table.map(|&block| (id, block))),
                    _ => None,
                })
        });
        of_calls
            .chain(of_switches)
            .filter(|it| !it.entries.is_empty())
    }
}

impl<Entry> Table<Entry> {
    fn map<New>(&self, convert: impl Fn(&Entry) -> New) -> Table<New> {
        Table {
            address: self.address,
            entries: self.entries.iter().map(convert).collect(),
        }
    }
}

impl Function {
    /// Tells it from other streams' copies.
    pub fn title(&self) -> String {
        self.stream
            .map_or(self.name.clone(), |it| format!("{}.stream{it}", self.name))
    }
}

impl BlockData {
    /// Whether its last operation is a branch.
    pub fn branches(&self, isa: &Isa) -> bool {
        let last = self.operations.last().map(|it| it.alternatives[0].opcode);
        last.is_some_and(|opcode| isa.operation(opcode).effect() == Effect::Branch)
    }
}

impl Operation {
    /// All the values that it defines, in the order of its meaning's results.
    pub fn results(&self) -> impl Iterator<Item = Value> + '_ {
        self.result.into_iter().chain(self.outputs.iter().copied())
    }

    /// The least number of iterations, from `least` up, by which `later` can follow this operation
    /// and touch a byte that it touches. 0 is the same run of the block; more concern a block that
    /// repeats. Prints always meet.
    pub fn overlap(&self, later: &Operation, least: u32) -> Option<u32> {
        match (&self.footprint, &later.footprint) {
            (Some(own), Some(other)) => own.overlap(other, least),
            _ => Some(least),
        }
    }

    /// Whether this store may land after its block, once the accesses that it may meet wait for it.
    pub fn may_outlast_block(&self) -> bool {
        self.footprint.as_ref().is_some_and(|it| !it.writes_back)
    }

    /// Whether it may touch a byte that an access of another block touches. Only their objects tell, or
    /// for the compiler's own slots, which lie in no object, their base.
    pub fn may_meet_in_later_block(&self, later: &Operation) -> bool {
        let both = self.footprint.as_ref().zip(later.footprint.as_ref());
        both.is_none_or(|(own, it)| {
            own.writes_back
                || it.writes_back
                || own.base == it.base
                || own.pointees.intersects(&it.pointees)
        })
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

    /// Whether it may issue in an iteration that the source does not run: it changes no memory, and
    /// cannot fault whatever its footprint says of the iterations that do run.
    pub fn can_run_ahead(&self, target: &Target) -> bool {
        self.alternatives.iter().all(|form| {
            let operation = target.isa.operation(form.opcode);
            let never_faults = operation.meaning.access().is_some_and(|it| it.never_faults)
                || self.footprint.as_ref().is_some_and(|it| it.never_faults);
            (operation.effect() == Effect::Pure || never_faults) && !form.may_divide_by_zero(target)
        })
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

    /// Whether a bundle has room for the long immediates that no register can stand in for.
    pub fn can_fit_bundle(&self, target: &Target) -> bool {
        let kinds = &target.isa.operation(self.opcode).operands;
        let is_long = |&index: &usize| {
            let number = self
                .immediate(index)
                .filter(|_| kinds[index] == OperandKind::Immediate);
            number.is_some_and(|it| target.is_long(self.opcode, self.data_type, index, it))
        };
        (target.datapath.immediates)
            .is_none_or(|limit| (0..kinds.len()).filter(is_long).count() <= limit.long.into())
    }

    /// What a computation gives, if its immediates alone decide that.
    pub fn constant(&self, isa: &Isa) -> Option<u128> {
        let operation = isa.operation(self.opcode);
        operation
            .compute(self.data_type, &self.known_operands(operation))?
            .ok()?
    }

    fn known_operands(&self, operation: &bowyer_model::Operation) -> SmallVec<[Contents; 4]> {
        let known =
            |index| Some(operation.immediate(self.data_type, index, self.immediate(index)?));
        (0..self.operands.len()).map(known).collect()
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
                Expr::Operand(index) => self.immediate(index.into()).map(u64::from),
                _ => None,
            };
            let element = node.element.resolve(self.data_type);
            op.apply(element, 1, known.unwrap_or(0)).is_none()
        })
    }

    /// An access is known to be safe if its immediates alone give an aligned address in local memory.
    fn may_access_bad_address(&self, target: &Target) -> bool {
        let operation = target.isa.operation(self.opcode);
        if !matches!(operation.effect(), Effect::Load | Effect::Store)
            || operation.meaning.access().is_some_and(|it| it.never_faults)
        {
            return false;
        }
        let operands = self.known_operands(operation);
        match operation.evaluate(self.data_type, &operands, Default::default()) {
            Ok(Outcome::Load { address, bytes, .. } | Outcome::Store { address, bytes, .. }) => {
                address.saturating_add(bytes) > target.datapath.memory
            }
            _ => true,
        }
    }
}

impl Exit {
    /// A jump to a function that takes no arguments, and does not come back.
    pub fn to_start_of(function: FunctionId) -> Exit {
        Exit::Return {
            to: Some((function, Block(0))),
            pins: Vec::new(),
        }
    }

    /// The edges along which registers keep their values.
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let (pair, more): (_, &[Edge]) = match self {
            Exit::Local { taken, next } => ([taken.as_ref(), next.as_ref()], &[]),
            Exit::Fork { next, .. } => ([None, next.as_ref()], &[]),
            Exit::Switch { edges, .. } => ([None, None], edges),
            _ => ([None, None], &[]),
        };
        pair.into_iter().flatten().chain(more)
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (pair, more): (_, &mut [Edge]) = match self {
            Exit::Local { taken, next } => ([taken.as_mut(), next.as_mut()], &mut []),
            Exit::Fork { next, .. } => ([None, next.as_mut()], &mut []),
            Exit::Switch { edges, .. } => ([None, None], edges),
            _ => ([None, None], &mut []),
        };
        pair.into_iter().flatten().chain(more)
    }

    pub fn pins(&self) -> &[Pin] {
        match self {
            Exit::Call { pins, .. } | Exit::Return { pins, .. } => pins,
            _ => &[],
        }
    }
}
