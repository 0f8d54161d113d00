//! The spellings of types and operations, in tables that the printer and the parser share.

use crate::{Binary, FloatBinary, Lanes, Op, Type};
use std::fmt;
use std::str::FromStr;

const TYPES: [(&str, Type); 5] = [
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("word", Type::Word),
];

const fn extend(signed: bool, bits: u8) -> Op {
    Op::Extend { signed, bits }
}

/// The operations that are written as a word and a list of operands.
pub const OPERATIONS: &[(&str, Op)] = &[
    ("copy", Op::Copy),
    ("add", Op::Binary(Binary::Add)),
    ("sub", Op::Binary(Binary::Sub)),
    ("mul", Op::Binary(Binary::Mul)),
    ("sdiv", Op::Binary(Binary::DivS)),
    ("udiv", Op::Binary(Binary::DivU)),
    ("srem", Op::Binary(Binary::RemS)),
    ("urem", Op::Binary(Binary::RemU)),
    ("and", Op::Binary(Binary::And)),
    ("or", Op::Binary(Binary::Or)),
    ("xor", Op::Binary(Binary::Xor)),
    ("shl", Op::Binary(Binary::Shl)),
    ("sshr", Op::Binary(Binary::ShrS)),
    ("ushr", Op::Binary(Binary::ShrU)),
    ("smin", Op::Binary(Binary::MinS)),
    ("umin", Op::Binary(Binary::MinU)),
    ("smax", Op::Binary(Binary::MaxS)),
    ("umax", Op::Binary(Binary::MaxU)),
    ("eq", Op::Binary(Binary::Eq)),
    ("ne", Op::Binary(Binary::Ne)),
    ("slt", Op::Binary(Binary::LtS)),
    ("ult", Op::Binary(Binary::LtU)),
    ("sle", Op::Binary(Binary::LeS)),
    ("ule", Op::Binary(Binary::LeU)),
    ("sgt", Op::Binary(Binary::GtS)),
    ("ugt", Op::Binary(Binary::GtU)),
    ("sge", Op::Binary(Binary::GeS)),
    ("uge", Op::Binary(Binary::GeU)),
    ("sext8", extend(true, 8)),
    ("zext8", extend(false, 8)),
    ("sext16", extend(true, 16)),
    ("zext16", extend(false, 16)),
    ("select", Op::Select),
    ("fadd", Op::Float(FloatBinary::Add)),
    ("fsub", Op::Float(FloatBinary::Sub)),
    ("fmul", Op::Float(FloatBinary::Mul)),
    ("fdiv", Op::Float(FloatBinary::Div)),
    ("feq", Op::Float(FloatBinary::Eq)),
    ("flt", Op::Float(FloatBinary::Lt)),
    ("fle", Op::Float(FloatBinary::Le)),
    ("sconvert", Op::Convert { signed: true }),
    ("uconvert", Op::Convert { signed: false }),
    ("bitcast", Op::Bitcast),
    ("alloca", Op::Alloca),
    ("stack_save", Op::StackSave),
    ("stack_restore", Op::StackRestore),
    ("fence", Op::Fence),
];

/// The word for an operation of [`OPERATIONS`] or on lanes.
pub fn mnemonic(op: &Op) -> String {
    let shape = |lanes: Lanes| format!("i{}x{}", lanes.bits, lanes.count);
    match *op {
        Op::Lanewise(op, lanes) => format!("{}.{}", mnemonic(&Op::Binary(op)), shape(lanes)),
        Op::ExtractLane(lanes, lane) => format!("extract.{}.{lane}", shape(lanes)),
        Op::InsertLane(lanes, lane) => format!("insert.{}.{lane}", shape(lanes)),
        _ => (OPERATIONS.iter().find(|entry| entry.1 == *op))
            .map_or_else(|| format!("{op:?}"), |entry| entry.0.to_owned()),
    }
}

/// The inverse of [`mnemonic`].
pub fn operation(word: &str) -> Option<Op> {
    let lanes = |shape: &str| {
        let (bits, count) = shape.strip_prefix('i')?.split_once('x')?;
        let (bits, count) = (bits.parse().ok()?, count.parse().ok()?);
        (matches!(bits, 8 | 16 | 32) && (1..=128 / bits).contains(&count))
            .then_some(Lanes { count, bits })
    };
    Some(match word.split('.').collect::<Vec<_>>()[..] {
        ["extract", shape, lane] => Op::ExtractLane(lanes(shape)?, lane.parse().ok()?),
        ["insert", shape, lane] => Op::InsertLane(lanes(shape)?, lane.parse().ok()?),
        [name, shape] => match operation(name)? {
            Op::Binary(op) => Op::Lanewise(op, lanes(shape)?),
            _ => return None,
        },
        _ => OPERATIONS.iter().find(|entry| entry.0 == word)?.1.clone(),
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let entry = TYPES.iter().find(|entry| entry.1 == *self);
        f.write_str(entry.expect("every type is listed").0)
    }
}

impl FromStr for Type {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let entry = TYPES.iter().find(|entry| entry.0 == word);
        entry.map(|entry| entry.1).ok_or(())
    }
}
