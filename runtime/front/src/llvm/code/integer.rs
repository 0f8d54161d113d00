//! Integers of any width up to 64 bits, in an `I32` or an `I64`.

use super::builder::Code;
use super::value::{UpperBits, Val};
use bowyer_ir::{Binary, Op, Operand, Type};

fn container_type(bits: u32) -> Type {
    if bits <= 32 { Type::I32 } else { Type::I64 }
}

impl Val {
    /// The low `bits` of a number.
    pub fn integer(bits: u32, number: i128) -> Self {
        if bits > 64 {
            let limb = |index: u32| Operand::i32((number >> (32 * index).min(127)) as i32).into();
            return (0..bits.div_ceil(32)).map(limb).collect();
        }
        let pattern = number as u64 & u64::MAX >> (64 - bits);
        let upper = UpperBits {
            zeros: true,
            signs: pattern >> (bits - 1) == 0,
        };
        Val::One(Operand::Const(container_type(bits), pattern), upper)
    }

    /// Whether extending it by its sign costs nothing.
    fn is_signed(&self) -> bool {
        matches!(self, Val::One(operand, upper) if upper.signs || operand.as_const().is_some())
    }

    fn upper(&self) -> UpperBits {
        match self {
            Val::One(_, upper) => *upper,
            _ => UpperBits::default(),
        }
    }
}

impl Code {
    /// An integer of up to 64 bits, extended to fill its operand.
    pub fn extended(&mut self, bits: u32, value: &Val, signed: bool) -> Operand {
        let (operand, upper, ty) = (value.operand(), value.upper(), container_type(bits));
        let constant = |bits| Operand::constant(ty, bits);
        match (bits, signed) {
            (32 | 64, _) => operand,
            (_, true) if upper.signs => operand,
            (_, false) if upper.zeros => operand,
            (8 | 16, _) => self.compute(
                Op::Extend {
                    signed,
                    bits: bits as u8,
                },
                &[operand],
                ty,
            ),
            (1, true) if upper.zeros => self.binary(Binary::Sub, Operand::ZERO, operand),
            (_, false) => self.binary(Binary::And, operand, constant((1 << bits) - 1)),
            (_, true) => {
                let spare = constant((ty.bits() - bits).into());
                let top = self.binary(Binary::Shl, operand, spare);
                self.binary(Binary::ShrS, top, spare)
            }
        }
    }

    /// Truncates or extends.
    pub fn resize(&mut self, from: u32, to: u32, value: &Val, signed: bool) -> Val {
        if from == to {
            return value.clone();
        }
        if from.max(to) > 64 {
            let mut limbs = self.limbs(from, value, signed);
            let fill = if signed && to > from {
                self.sign_limb(&limbs)
            } else {
                Operand::ZERO
            };
            limbs.resize(to.div_ceil(32) as usize, fill);
            return self.join_limbs(to, &limbs);
        }
        let (mut operand, upper) = if to < from {
            (value.operand(), UpperBits::default())
        } else {
            (
                self.extended(from, value, signed),
                UpperBits {
                    zeros: !signed,
                    signs: true,
                },
            )
        };
        if container_type(from) != container_type(to) {
            operand = self.compute(Op::Convert { signed }, &[operand], container_type(to));
        }
        Val::One(operand, upper)
    }

    /// At any width, except that a division takes at most 64 bits. A comparison gives an `i1`.
    pub fn integer(&mut self, op: Binary, bits: u32, a: &Val, b: &Val) -> Val {
        use Binary::*;
        if bits > 64 {
            return self.wide(op, bits, a, b);
        }
        let signed = match op {
            Add | Sub | Mul | And | Or | Xor | Shl => None,
            Eq | Ne => Some(a.is_signed() && b.is_signed()),
            _ => Some(matches!(
                op,
                DivS | RemS | ShrS | MinS | MaxS | LtS | LeS | GtS | GeS
            )),
        };
        let x = signed.map_or(a.operand(), |signed| self.extended(bits, a, signed));
        let y = match (op, signed) {
            // A count is below the width, and the machine ignores its high bits.
            (Shl | ShrS | ShrU, _) if bits >= 6 => b.operand(),
            (Shl | ShrS | ShrU, _) => self.extended(bits, b, false),
            (_, Some(signed)) => self.extended(bits, b, signed),
            (_, None) => b.operand(),
        };
        let (a, b) = (a.upper(), b.upper());
        let upper = match (op, signed) {
            _ if op.is_comparison() => UpperBits::extended(false),
            (And, _) => UpperBits {
                zeros: a.zeros || b.zeros,
                signs: a.signs && b.signs,
            },
            (Or | Xor, _) => UpperBits {
                zeros: a.zeros && b.zeros,
                signs: a.signs && b.signs,
            },
            (DivS, _) | (_, None) => UpperBits::default(),
            (_, Some(signed)) => UpperBits::extended(signed),
        };
        Val::One(self.binary_unsimplified(op, x, y), upper)
    }

    /// [`Self::integer`] with a constant on the right.
    pub fn with_constant(&mut self, op: Binary, bits: u32, a: &Val, b: i128) -> Val {
        if b == 0 && matches!(op, Binary::Shl | Binary::ShrU) {
            return a.clone();
        }
        self.integer(op, bits, a, &Val::integer(bits, b))
    }
}
