//! The instructions that can be timed. None touches memory, branches, reads a flag or can trap, so
//! any sequence of them is safe to run, and only registers constrain its order.

use Bank::{General, Vector};
use Shape::{Constant, Replace, Shift, Unary, Update};

#[derive(Debug, PartialEq)]
pub struct Form {
    pub name: &'static str,
    pub bank: Bank,
    pub shape: Shape,
    /// Any prefix, and the opcode.
    pub bytes: &'static [u8],
    pub needs: Option<Extension>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bank {
    /// All 64 bits of `rax` and the like.
    General,
    /// `xmm0` to `xmm15`.
    Vector,
}

/// What follows the destination. A number here extends the opcode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A register, which is combined with the destination.
    Update,
    /// A register, which alone gives the result.
    Replace,
    Unary(u8),
    /// A count of bits.
    Shift(u8),
    /// A 32-bit number.
    Constant(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extension {
    Bmi1,
    Lzcnt,
    Popcnt,
    Sse41,
    Sse42,
}

const fn form(name: &'static str, bank: Bank, shape: Shape, bytes: &'static [u8]) -> Form {
    Form {
        name,
        bank,
        shape,
        bytes,
        needs: None,
    }
}

impl Form {
    const fn needing(mut self, extension: Extension) -> Form {
        self.needs = Some(extension);
        self
    }
}

/// The first is the reference, of which a chain takes one cycle a step on every x86-64 processor.
pub static FORMS: &[Form] = &[
    form("add", General, Update, &[0x03]),
    form("sub", General, Update, &[0x2b]),
    form("and", General, Update, &[0x23]),
    form("or", General, Update, &[0x0b]),
    form("xor", General, Update, &[0x33]),
    form("not", General, Unary(2), &[0xf7]),
    form("neg", General, Unary(3), &[0xf7]),
    form("inc", General, Unary(0), &[0xff]),
    form("dec", General, Unary(1), &[0xff]),
    form("mov", General, Replace, &[0x8b]),
    form("shl", General, Shift(4), &[0xc1]),
    form("shr", General, Shift(5), &[0xc1]),
    form("sar", General, Shift(7), &[0xc1]),
    form("rol", General, Shift(0), &[0xc1]),
    form("ror", General, Shift(1), &[0xc1]),
    form("imul", General, Update, &[0x0f, 0xaf]),
    form("bsf", General, Replace, &[0x0f, 0xbc]),
    form("bsr", General, Replace, &[0x0f, 0xbd]),
    form("popcnt", General, Replace, &[0xf3, 0x0f, 0xb8]).needing(Extension::Popcnt),
    form("lzcnt", General, Replace, &[0xf3, 0x0f, 0xbd]).needing(Extension::Lzcnt),
    form("tzcnt", General, Replace, &[0xf3, 0x0f, 0xbc]).needing(Extension::Bmi1),
    form("crc32", General, Update, &[0xf2, 0x0f, 0x38, 0xf1]).needing(Extension::Sse42),
    form("addss", Vector, Update, &[0xf3, 0x0f, 0x58]),
    form("addsd", Vector, Update, &[0xf2, 0x0f, 0x58]),
    form("addps", Vector, Update, &[0x0f, 0x58]),
    form("subss", Vector, Update, &[0xf3, 0x0f, 0x5c]),
    form("subsd", Vector, Update, &[0xf2, 0x0f, 0x5c]),
    form("mulss", Vector, Update, &[0xf3, 0x0f, 0x59]),
    form("mulsd", Vector, Update, &[0xf2, 0x0f, 0x59]),
    form("mulps", Vector, Update, &[0x0f, 0x59]),
    form("divss", Vector, Update, &[0xf3, 0x0f, 0x5e]),
    form("divsd", Vector, Update, &[0xf2, 0x0f, 0x5e]),
    form("sqrtss", Vector, Replace, &[0xf3, 0x0f, 0x51]),
    form("sqrtsd", Vector, Replace, &[0xf2, 0x0f, 0x51]),
    form("minsd", Vector, Update, &[0xf2, 0x0f, 0x5d]),
    form("maxsd", Vector, Update, &[0xf2, 0x0f, 0x5f]),
    form("rcpps", Vector, Replace, &[0x0f, 0x53]),
    form("cvtdq2ps", Vector, Replace, &[0x0f, 0x5b]),
    form("andps", Vector, Update, &[0x0f, 0x54]),
    form("xorps", Vector, Update, &[0x0f, 0x57]),
    form("movaps", Vector, Replace, &[0x0f, 0x28]),
    form("unpcklps", Vector, Update, &[0x0f, 0x14]),
    form("paddd", Vector, Update, &[0x66, 0x0f, 0xfe]),
    form("psubd", Vector, Update, &[0x66, 0x0f, 0xfa]),
    form("pmullw", Vector, Update, &[0x66, 0x0f, 0xd5]),
    form("pmulld", Vector, Update, &[0x66, 0x0f, 0x38, 0x40]).needing(Extension::Sse41),
    // For sequences only.
    form("add", General, Constant(0), &[0x81]),
    form("sub", General, Constant(5), &[0x81]),
    form("and", General, Constant(4), &[0x81]),
    form("or", General, Constant(1), &[0x81]),
    form("xor", General, Constant(6), &[0x81]),
    form("mov", General, Constant(0), &[0xc7]),
];
