//! The operations that an instruction can do.

use crate::{Binary, FloatBinary, Operand, Unary, VectorOp};
use bowyer_model::{DataType, Operation};
use std::sync::Arc;

/// An operation. Its types are those of the instruction's operands and result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[x]`: a `const` if `x` is not a value.
    Copy,
    /// `[x]`: an `I32`, or each lane of a vector.
    Unary(Unary),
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
    /// The operands as the instruction set lists them, states included, and a result for each
    /// assignment of the meaning. None is an `I64` or an `F64`: a lane of 64 bits is an `i32x2`.
    Tile(TileOp),
}

/// An access to local memory. It faults unless the address is a multiple of its
/// [alignment](Self::alignment), or of 4 if that is less and the value is an `I64` or an `F64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The value's size; or 1 or 2 for an `I32`; or any smaller power of two for a word. A
    /// vector of 2 bytes is accessed as an `I32` and bitcast.
    pub bytes: u8,
    /// Whether a load of 1 or 2 bytes into an `I32` extends the sign. Otherwise false.
    pub signed: bool,
    pub volatile: bool,
    /// If it is under-aligned, the power of two below `bytes` that the address is a multiple of.
    pub align: Option<u8>,
    /// It is the load or the store of a pair that changes some bytes and writes the others back.
    /// Those may lie outside the object that the address points into, so no other store passes it.
    pub writes_back: bool,
    /// It is a load that also runs where the source would not have run it. If its address is then
    /// bad, it gives any value that a load of its kind could.
    pub speculation: Option<Speculation>,
}

/// What is known of a speculative load's address when the source would not have run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Speculation {
    /// Nothing, so the tile must mask it or use a load that never faults.
    Anywhere,
    /// It is aligned, and lies within [`Self::NEAR`] of an object that it is derived from.
    Near,
    /// It is aligned and within memory, though perhaps in no object.
    InMemory,
}

impl Speculation {
    /// In bytes. No global lies so low that the start of this range would leave memory.
    pub const NEAR: std::ops::RangeInclusive<i32> = -16..=4096;
}

/// An operation of the tile, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TileOp {
    pub name: Arc<str>,
    pub data_type: DataType,
    /// Whether it repeats some operand's immediate in several lanes, or extends it to 64 bits.
    widens_immediates: bool,
}

impl Op {
    /// The operator of an operation on two integers, or on two vectors of them.
    pub fn binary(&self) -> Option<Binary> {
        match *self {
            Op::Binary(op) | Op::Vector(VectorOp::Binary(op)) => Some(op),
            _ => None,
        }
    }

    /// Whether this constant would mean something else than a value that holds it, because it
    /// would be an immediate: one of 32 bits, which fills every lane.
    pub fn needs_register_for(&self, constant: Operand) -> bool {
        let is_long = constant.as_const().is_some_and(|bits| bits >> 32 != 0);
        matches!(self, Op::Tile(op) if op.widens_immediates || is_long)
    }
}

impl Access {
    /// An ordinary access that extends no sign.
    pub const fn plain(bytes: u8) -> Self {
        Self {
            bytes,
            signed: false,
            volatile: false,
            align: None,
            writes_back: false,
            speculation: None,
        }
    }

    /// What the address must be a multiple of.
    pub fn alignment(self) -> u32 {
        self.align
            .map_or(self.bytes, |it| it.min(self.bytes))
            .into()
    }

    pub fn is_under_aligned(self) -> bool {
        self.alignment() < self.bytes.into()
    }
}

impl TileOp {
    pub fn of(operation: &Operation, data_type: DataType) -> Self {
        let mut op = Self::new(&operation.name, data_type);
        let mut operands = operation.meaning.parameters.iter();
        op.widens_immediates |= operands.any(|it| widens_immediates(it.data_type(data_type)));
        op
    }

    /// Only for an operation whose operands have its own type, or are scalars of at most 32 bits.
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
            widens_immediates: widens_immediates(data_type),
        }
    }
}

fn widens_immediates(operand: DataType) -> bool {
    operand.lanes() > 1 || operand.bits() == 64
}
