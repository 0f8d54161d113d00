//! The operations that an instruction can do.

use crate::{Binary, FloatBinary, Operand, VectorOp};
use bowyer_model::DataType;
use std::sync::Arc;

/// An operation. Its types are those of the instruction's operands and result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[x]`: a `const` if `x` is not a value.
    Copy,
    /// `[a, b]`, both `I32` or both `I64`, shift counts too. A comparison gives an `I32`, 1 or 0.
    Binary(Binary),
    /// `[x]`: the low `bits` (8 or 16) of an `I32`, extended to 32 again.
    Extend {
        signed: bool,
        bits: u8,
    },
    /// `[condition, a, b]`: `a` if the `I32` condition is not 0.
    Select,
    /// `[a, b]`, both `F32` or both `F64`. A comparison gives an `I32`.
    Float(FloatBinary),
    /// `[x]`, to the result's type, keeping the number. Integers are extended or truncated; floats
    /// round to nearest, or towards zero to an integer. `signed` describes the integer side.
    Convert {
        signed: bool,
    },
    /// `[x]`, to the result's type, keeping the bits: zero-extended or truncated.
    Bitcast,
    Vector(VectorOp),
    /// `[base, offset]`
    Load(Access),
    /// `[value, base, offset]`
    Store(Access),
    /// `[guard, base, offset]`: a load if the `I32` guard is not 0. Otherwise it cannot fault, and
    /// gives any value that a load of its kind could. Not for `I64` or `F64`.
    GuardedLoad(Access),
    /// `[guard, value, base, offset]`: a store if the `I32` guard is not 0. Not for `I64` or `F64`.
    GuardedStore(Access),
    /// `[size]`: the address of that many bytes, aligned to 16, which last until the function
    /// returns or restores an earlier stack mark.
    Alloca,
    /// `[]`: a stack mark.
    StackSave,
    /// `[mark]`
    StackRestore,
    /// `[callee, arguments..]`: direct if the callee is a function's address.
    Call,
    /// `[]`: `sync()`. No access or print moves across it, and fetches from common memory end first.
    Fence,
    /// The operands as the instruction set lists them. None is an `I64` or an `F64`.
    Tile(TileOp),
}

/// An access to local memory. It faults unless the address is a multiple of `bytes`, or of 4 for
/// an `I64` or an `F64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The value's size; or 1 or 2 for an `I32`; or any smaller power of two for a word. A
    /// vector of 2 bytes is accessed as an `I32` and bitcast.
    pub bytes: u8,
    /// Whether a load of 1 or 2 bytes into an `I32` extends the sign. Otherwise false.
    pub signed: bool,
    pub volatile: bool,
}

/// An operation of the tile, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TileOp {
    pub name: Arc<str>,
    pub data_type: DataType,
}

impl Op {
    /// Whether this constant would mean something else than a value that holds it, because it
    /// would be an immediate: one of 32 bits, which fills every lane.
    pub fn needs_register_for(&self, constant: Operand) -> bool {
        let is_long = constant.as_const().is_some_and(|bits| bits >> 32 != 0);
        matches!(self, Op::Tile(op) if op.data_type.lanes() > 1 || is_long)
    }
}

impl Access {
    /// An ordinary access that extends no sign.
    pub const fn plain(bytes: u8) -> Self {
        Self {
            bytes,
            signed: false,
            volatile: false,
        }
    }
}

impl TileOp {
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
        }
    }
}
