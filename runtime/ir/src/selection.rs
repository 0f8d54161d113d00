//! What the optimiser asks of instruction selection, which it cannot see.

use crate::range::Range;
use crate::{Accumulations, Function, Global, GlobalId, Lanes, Op, Operand, TileOp, Type, Value};
use bowyer_model::UnitId;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::rc::Rc;

pub trait Selection {
    /// The terms of the function's sums that one instruction can compute and add.
    fn accumulations(
        &self,
        function: &Function,
        globals: &PrimaryMap<GlobalId, Global>,
    ) -> Accumulations;

    /// What an instruction becomes on the tile. `None` if it needs a routine, or cannot be done.
    fn price(&self, signature: &Signature) -> Option<Rc<Price>>;

    /// The vector instructions that do in each lane what some values of a scalar function compute.
    /// The function has one block of pure instructions, and its parameters lie in these ranges.
    fn idioms(&self, lane: &Function, params: &[Range]) -> Idioms;
}

/// An instruction, as far as its price depends on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub op: Op,
    pub args: SmallVec<[Given; 3]>,
    pub results: SmallVec<[Type; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Given {
    Value(Type),
    Constant(Type, u128),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Price {
    /// The tile's operations, without those that only make constants.
    pub operations: Vec<Occupation>,
    /// The cycles from its operands to its result, routing aside.
    pub latency: u32,
    /// The constants that it needs in registers.
    pub constants: u32,
}

/// One operation of the tile, which keeps any one of these units busy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Occupation {
    /// Sorted.
    pub units: Rc<[UnitId]>,
    pub cycles: u16,
}

/// By the value that they compute.
pub type Idioms = FxHashMap<Value, Vec<Idiom>>;

/// A vector instruction that is proved to compute a scalar value in each lane of its inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Idiom {
    pub op: TileOp,
    pub operands: Vec<IdiomOperand>,
    /// The lanes that each [`IdiomOperand::Lanes`] has.
    pub count: u8,
    /// The type of the instruction's result.
    pub result: Type,
    pub outcome: IdiomOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdiomOperand {
    /// A vector of this shape, with the low bits of the value in each lane.
    Lanes(Operand, Lanes),
    /// A value that must be the same for all lanes, as an `I32`.
    Scalar(Operand),
    Immediate(i32),
    /// The running total of a sum, which has the result's type.
    Total,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdiomOutcome {
    /// Each lane of the result has the low bits of the value for that lane of the inputs.
    Lanewise,
    /// The value for each lane of the inputs is added to exactly one lane of the result, which
    /// starts as the total, or as 0 without one. A result of type `I32` is a single lane. The sums wrap.
    Sum,
}
