//! What an instruction reads: a value, a constant or an address.

use crate::{FrameId, FunctionId, GlobalId, Type, Value};
use cranelift_entity::PrimaryMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Value(Value),
    /// A bit pattern, zero-extended. To a [`TileOp`] it is an immediate, which fills every lane.
    Const(Type, u64),
    /// A symbol's address plus an offset: an `I32`.
    Address(Symbol, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Global(GlobalId),
    /// A number other than 0, good only for calling and comparing.
    Function(FunctionId),
    Frame(FrameId),
}

impl Operand {
    pub const ZERO: Self = Self::i32(0);

    pub const fn i32(number: i32) -> Self {
        Self::Const(Type::I32, number as u32 as u64)
    }

    /// The constant with as many of the low `bits` as the type has.
    pub fn constant(ty: Type, bits: u64) -> Self {
        Self::Const(ty, bits & u64::MAX >> 64u32.saturating_sub(ty.bits()))
    }

    pub fn type_in(self, values: &PrimaryMap<Value, Type>) -> Type {
        match self {
            Self::Value(value) => values[value],
            Self::Const(ty, _) => ty,
            Self::Address(..) => Type::I32,
        }
    }

    pub fn as_value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_const(self) -> Option<u64> {
        match self {
            Self::Const(_, bits) => Some(bits),
            _ => None,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}
