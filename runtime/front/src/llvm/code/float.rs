//! Floating point: comparisons, and the operations that only look at bits.

use super::builder::Code;
use super::value::{Val, register_type};
use crate::llvm::text::types::{Half, Ty};
use bowyer_ir::{Binary, FloatBinary, Op, Operand, Type};

impl Code {
    /// `None` if there is no such predicate.
    pub fn compare_floats(&mut self, predicate: &str, a: Operand, b: Operand) -> Option<Val> {
        use FloatBinary::*;
        let mut test = |op, a, b| self.compute(Op::Float(op), &[a, b], Type::I32);
        // Each unordered predicate is the negation of an ordered one.
        let holds = match predicate {
            "false" | "true" => return Some(Val::integer(1, (predicate == "true").into())),
            "oeq" | "une" => test(Eq, a, b),
            "olt" | "uge" => test(Lt, a, b),
            "ole" | "ugt" => test(Le, a, b),
            "ogt" | "ule" => test(Lt, b, a),
            "oge" | "ult" => test(Le, b, a),
            "one" | "ueq" | "ord" | "uno" => {
                let is_order = matches!(predicate, "ord" | "uno");
                let below = test(Lt, a, b);
                let above = test(if is_order { Le } else { Lt }, b, a);
                self.binary(Binary::Or, below, above)
            }
            _ => return None,
        };
        Some(Val::flag(self.binary(
            Binary::Xor,
            holds,
            Operand::i32(predicate.starts_with('u').into()),
        )))
    }

    /// An integer, of at most 64 bits, to or from a float, or one float to another.
    pub fn convert(&mut self, from: &Ty, to: &Ty, value: &Val, signed: bool) -> Option<Val> {
        let (_, ty) = (register_type(from)?, register_type(to)?);
        let operand = match *from {
            Ty::Int(bits) => self.extended(bits, value, signed),
            _ => value.operand(),
        };
        Some(self.compute(Op::Convert { signed }, &[operand], ty).into())
    }

    /// Combines a float's bits with a mask, and gives an integer.
    fn masked(&mut self, op: Binary, ty: &Ty, value: &Val, mask: i128) -> Val {
        let bits = self.bitcast(ty, &Ty::Int(ty.bits()), value);
        self.with_constant(op, ty.bits(), &bits, mask)
    }

    pub fn negate_float(&mut self, ty: &Ty, value: &Val) -> Val {
        let bits = self.masked(Binary::Xor, ty, value, sign_bit(ty));
        self.bitcast(&Ty::Int(ty.bits()), ty, &bits)
    }

    pub fn copy_sign(&mut self, ty: &Ty, value: &Val, sign: &Val) -> Val {
        let magnitude = self.masked(Binary::And, ty, value, !sign_bit(ty));
        let sign = self.masked(Binary::And, ty, sign, sign_bit(ty));
        let bits = self.binary(Binary::Or, magnitude.operand(), sign.operand());
        self.bitcast(&Ty::Int(ty.bits()), ty, &bits.into())
    }

    /// `classes` has a bit for each kind of NaN, and then for each class from -inf to +inf.
    pub fn is_in_class(&mut self, ty: &Ty, value: &Val, classes: u64) -> Val {
        let (bits, sign) = (ty.bits(), sign_bit(ty));
        let normal: i128 = match ty {
            Ty::Half(Half::Brain) => 1 << 7,
            Ty::Half(Half::Ieee) => 1 << 10,
            Ty::Float(Type::F32) => 1 << 23,
            _ => 1 << 52,
        };
        let infinite = sign - normal;
        let quiet = infinite + normal / 2;
        let magnitudes = [0..1, 1..normal, normal..infinite, infinite..infinite + 1];
        let negative = magnitudes
            .iter()
            .rev()
            .map(|range| sign + range.start..sign + range.end);
        let ranges = [infinite + 1..quiet, quiet..sign]
            .into_iter()
            .chain(negative)
            .chain(magnitudes.clone());
        let whole = self.bitcast(ty, &Ty::Int(bits), value);
        let magnitude = self.with_constant(Binary::And, bits, &whole, !sign);
        let mut found = Operand::ZERO;
        for (class, range) in ranges
            .enumerate()
            .filter(|(class, _)| classes >> class & 1 == 1)
        {
            let offset = self.with_constant(
                Binary::Sub,
                bits,
                if class < 2 { &magnitude } else { &whole },
                range.start,
            );
            let inside = self.with_constant(Binary::LtU, bits, &offset, range.end - range.start);
            found = self.binary(Binary::Or, found, inside.operand());
        }
        Val::flag(found)
    }
}

fn sign_bit(ty: &Ty) -> i128 {
    1 << (ty.bits() - 1)
}
