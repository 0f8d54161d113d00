//! Multiplication and division of all lanes by one constant, where the tile has no such vector operation.

use super::Expander;
use crate::legalise::scalar::reciprocal;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::{Lanes, Operand, VectorOp, sign_extend};

impl Expander<'_, '_> {
    /// `None` if neither operand is such a constant, or if the tile would do the steps lane by lane.
    pub(super) fn by_constant(&mut self, op: Binary, a: Operand, b: Operand) -> Option<Operand> {
        let (a, number) = match op {
            Mul if let Some(number) = self.repeated_number(a) => (b, number),
            Mul | DivS | DivU | RemS | RemU => (a, self.repeated_number(b).filter(|&it| it != 0)?),
            _ => return None,
        };
        let shape = self.shape(a);
        let magnitude = match op.is_signed() {
            true => sign_extend(number, shape.bits.into()).unsigned_abs(),
            false => number,
        };
        let high = if op.is_signed() { MulHighS } else { MulHighU };
        let needed: &[_] = match op {
            Mul => &[Add, Sub, Shl],
            _ if magnitude.is_power_of_two() => &[Add, Sub, And, Shl, ShrS, ShrU],
            _ => &[Add, Sub, Shl, ShrS, ShrU, high],
        };
        let has = |&op: &Binary| self.native_shape(&VectorOp::Binary(op), shape).is_some();
        if !needed.iter().all(has) {
            return None;
        }
        Some(match op {
            Mul => self.shifted_sum(a, number),
            RemU if number.is_power_of_two() => self.with_number(And, a, number - 1),
            DivU => self.unsigned_quotient(a, number),
            DivS if magnitude == number && number >> (shape.bits - 1) == 0 => {
                self.signed_quotient(a, magnitude)
            }
            DivS => {
                let (quotient, zero) = (self.signed_quotient(a, magnitude), self.filled(shape, 0));
                self.binary(Sub, zero, quotient)
            }
            _ => {
                let quotient = match op {
                    RemS => self.signed_quotient(a, magnitude),
                    _ => self.unsigned_quotient(a, magnitude),
                };
                let product = self.with_number(Mul, quotient, magnitude);
                self.binary(Sub, a, product)
            }
        })
    }

    /// The constant that all lanes of a vector hold.
    fn repeated_number(&self, vector: Operand) -> Option<u64> {
        let shape = self.shape(vector);
        let lane = |k: u8| match vector.as_const() {
            Some(bits) => Some(shape.get(bits.into(), k)),
            None => Some(shape.get(
                self.built.get(&vector)?[usize::from(k)].as_const()?.into(),
                0,
            )),
        };
        lane(0).filter(|&first| (1..shape.count).all(|k| lane(k) == Some(first)))
    }

    fn filled(&mut self, shape: Lanes, number: u64) -> Operand {
        self.by_lane(shape, |_, _| {
            Operand::i32(shape.get(number.into(), 0) as i32)
        })
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.emit(VectorOp::Binary(op), &[a, b], self.shape(a).into())
    }

    pub(super) fn with_number(&mut self, op: Binary, a: Operand, number: u64) -> Operand {
        if number == 0 && matches!(op, Shl | ShrS | ShrU) {
            return a;
        }
        let b = self.filled(self.shape(a), number);
        self.binary(op, a, b)
    }

    /// A product, with a term for each digit of the factor's non-adjacent form.
    fn shifted_sum(&mut self, a: Operand, mut factor: u64) -> Operand {
        let (shape, mut digits) = (self.shape(a), Vec::new());
        for shift in 0..shape.bits.into() {
            if factor % 2 == 1 {
                digits.push((factor % 4 == 3, shift));
                factor += factor % 4 / 2;
            }
            factor /= 2;
        }
        digits.sort_unstable();
        let mut sum = None;
        for (is_negative, shift) in digits {
            let term = self.with_number(Shl, a, shift);
            sum = Some(match (sum, is_negative) {
                (None, false) => term,
                (Some(sum), false) => self.binary(Add, sum, term),
                (_, true) => {
                    let sum = sum.unwrap_or_else(|| self.filled(shape, 0));
                    self.binary(Sub, sum, term)
                }
            });
        }
        sum.unwrap_or_else(|| self.filled(shape, 0))
    }

    fn unsigned_quotient(&mut self, a: Operand, divisor: u64) -> Operand {
        if divisor.is_power_of_two() {
            return self.with_number(ShrU, a, divisor.ilog2().into());
        }
        let bits = self.shape(a).bits.into();
        let (multiplier, shift) = reciprocal(divisor as u32, bits, bits);
        let high = self.with_number(MulHighU, a, multiplier);
        if multiplier >> bits == 0 {
            return self.with_number(ShrU, high, shift.into());
        }
        let rest = self.binary(Sub, a, high);
        let half = self.with_number(ShrU, rest, 1);
        let sum = self.binary(Add, half, high);
        self.with_number(ShrU, sum, (shift - 1).into())
    }

    fn signed_quotient(&mut self, a: Operand, magnitude: u64) -> Operand {
        let bits = u32::from(self.shape(a).bits);
        let sign = self.with_number(ShrS, a, (bits - 1).into());
        if magnitude.is_power_of_two() {
            let bias = self.with_number(And, sign, magnitude - 1);
            let biased = self.binary(Add, a, bias);
            return self.with_number(ShrS, biased, magnitude.ilog2().into());
        }
        let (multiplier, shift) = reciprocal(magnitude as u32, bits - 1, bits);
        let mut high = self.with_number(MulHighS, a, multiplier);
        if multiplier >> (bits - 1) != 0 {
            high = self.binary(Add, high, a);
        }
        let floor = self.with_number(ShrS, high, shift.into());
        self.binary(Sub, floor, sign)
    }
}
