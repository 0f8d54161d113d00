//! Constant folding and algebraic identities.

use super::*;
use Binary::*;
use bowyer_model::{Environment, Outcome};

impl Simplifier<'_> {
    /// A simpler operand for the expression, which is otherwise put in its canonical form.
    pub(super) fn rewrite(&mut self, expression: &mut Expression) -> Option<Operand> {
        let Expression { op, args, ty } = expression;
        if let Some(constant) = op.fold(args, *ty).filter(|_| *ty != Type::Word) {
            return Some(constant);
        }
        let &first = args.first()?;
        match op {
            Op::Binary(op) => {
                (*op, args[0], args[1]) = ordered(*op, first, args[1]);
                if op.is_comparison() {
                    self.comparison(*op, args[0], args[1])
                } else {
                    self.arithmetic(*op, args[0], args[1])
                }
            }
            Op::Copy | Op::Bitcast | Op::Convert { .. } if self.type_of(first) == *ty => {
                Some(first)
            }
            Op::Bitcast | Op::Convert { .. } => self.round_trip(op, first, *ty),
            &mut Op::Extend { signed, bits } => self.extension(first, signed, bits),
            Op::Select => self.select(args, *ty),
            Op::Tile(op) if *ty == Type::I32 => {
                let operation = op.find(self.context.isa)?;
                let contents = op.contents(operation, args, |arg| arg.as_const().map(u128::from));
                match operation.evaluate(op.data_type, &contents, Environment::default()) {
                    Ok(Outcome::Value(Some(bits))) => {
                        Some(Operand::Const(*ty, u32::try_from(bits).ok()?.into()))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Going to a type at least as wide and back changes nothing.
    fn round_trip(&self, op: &Op, middle: Operand, ty: Type) -> Option<Operand> {
        let inner = self.definition(middle)?;
        let keeps_bits = match (op, &inner.op) {
            (Op::Bitcast, Op::Bitcast) => inner.ty.bits() >= ty.bits(),
            (Op::Convert { .. }, Op::Convert { .. }) => (inner.ty, ty) == (Type::I64, Type::I32),
            _ => false,
        };
        inner
            .args
            .first()
            .copied()
            .filter(|&original| keeps_bits && self.type_of(original) == ty)
    }

    fn extension(&mut self, value: Operand, signed: bool, bits: u8) -> Option<Operand> {
        if self.possible_bits(value) >> (bits - u8::from(signed)) == 0 {
            return Some(value);
        }
        let inner = self.definition(value)?;
        match inner.op {
            Op::Load(access) if signed && access.signed && access.bytes * 8 <= bits => Some(value),
            Op::Extend {
                signed: true,
                bits: kept,
            } if signed && kept <= bits => Some(value),
            Op::Extend { bits: kept, .. } if kept >= bits => {
                Some(self.build(Op::Extend { signed, bits }, &[inner.args[0]], Type::I32))
            }
            _ => None,
        }
    }

    /// A mask of the bits that may be 1.
    pub(super) fn possible_bits(&self, operand: Operand) -> u64 {
        self.possible_bits_within(operand, 3)
    }

    fn possible_bits_within(&self, operand: Operand, depth: u32) -> u64 {
        let all = ones(self.type_of(operand).bits().min(64));
        let Some(Expression { op, args, ty }) = self.definition(operand).filter(|_| depth > 0)
        else {
            return operand.as_const().unwrap_or(all);
        };
        let of = |index: usize| self.possible_bits_within(args[index], depth - 1);
        match *op {
            Op::Binary(op) if op.is_comparison() => 1,
            Op::Float(op) if op.is_comparison() => 1,
            Op::Binary(And) => of(0) & of(1),
            Op::Binary(Or | Xor) => of(0) | of(1),
            Op::Binary(op @ (Shl | ShrU)) => args[1]
                .as_const()
                .and_then(|count| op.apply(ty.bits(), of(0), count))
                .unwrap_or(all),
            Op::Select => of(1) | of(2),
            Op::Extend {
                signed: false,
                bits,
            } => ones(bits.into()),
            Op::Load(access) if !access.signed && access.bytes < 4 => {
                ones(8 * u32::from(access.bytes))
            }
            _ => all,
        }
    }

    fn arithmetic(&mut self, op: Binary, a: Operand, b: Operand) -> Option<Operand> {
        let ty = self.type_of(a);
        if let Some(number) = b.as_const() {
            return self.with_constant(op, a, number, ty);
        }
        let (left, right) = (self.as_binary(a), self.as_binary(b));
        let is_zero = |operand: Operand| operand.as_const() == Some(0);
        Some(match (op, left, right) {
            (Sub | Xor, ..) if a == b => Operand::Const(ty, 0),
            (And | Or | MinS | MinU | MaxS | MaxU, ..) if a == b => a,
            (Shl | ShrS | ShrU, ..) if is_zero(a) => a,
            (Sub, Some((Add, x, y)), _) if b == x || b == y => {
                if b == x {
                    y
                } else {
                    x
                }
            }
            (Sub, _, Some((Sub, x, y))) if a == x => y,
            (Add, Some((Sub, x, y)), _) if b == y => x,
            (Add, _, Some((Sub, x, y))) if a == y => x,
            (Add, _, Some((Sub, zero, y))) if is_zero(zero) => self.binary(Sub, a, y),
            (Add, Some((Sub, zero, y)), _) if is_zero(zero) => self.binary(Sub, b, y),
            (Sub, _, Some((Sub, zero, y))) if is_zero(zero) => self.binary(Add, a, y),
            (Sub, ..) => match (a, b) {
                (Operand::Address(one, from), Operand::Address(other, to)) if one == other => {
                    Operand::i32(from.wrapping_sub(to))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn with_constant(&mut self, op: Binary, a: Operand, number: u64, ty: Type) -> Option<Operand> {
        let (width, constant) = (ty.bits(), |bits: u64| Operand::constant(ty, bits));
        let is_natural = |this: &Self| this.possible_bits(a) >> (width - 1) == 0;
        let is_power = number.is_power_of_two();
        let log = constant(number.trailing_zeros().into());
        Some(match (op, number) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU | MaxU, 0) | (Mul | DivS | DivU, 1) => a,
            (Mul | MinU, 0) | (RemS | RemU, 1) => constant(0),
            (And, _) if self.possible_bits(a) & number == 0 => constant(0),
            (And, _) if self.possible_bits(a) & !number == 0 => a,
            (Or, _) if number == ones(width) => constant(number),
            (Mul, _) if number == ones(width) => self.binary(Sub, constant(0), a),
            (Sub, _) => self.binary(Add, a, constant(number.wrapping_neg())),
            (DivU, _) if is_power => self.binary(ShrU, a, log),
            (RemU, _) if is_power => self.binary(And, a, constant(number - 1)),
            (DivS | RemS, _) if number >> (width - 1) == 0 && is_natural(self) => {
                self.binary(if op == DivS { DivU } else { RemU }, a, constant(number))
            }
            // The tile multiplies and divides 32 bits in one operation, but 64 only in many.
            (Mul, _) if is_power && ty == Type::I64 => self.binary(Shl, a, log),
            (DivS, _) if is_power && ty == Type::I64 && number >> 63 == 0 => {
                let sign = self.binary(ShrS, a, constant(63));
                let rounding = self.binary(And, sign, constant(number - 1));
                let rounded = self.binary(Add, a, rounding);
                self.binary(ShrS, rounded, log)
            }
            _ => return self.combine_constants(op, a, number, ty),
        })
    }

    /// For `a op number`, where `a` itself has a constant in it.
    fn combine_constants(
        &mut self,
        op: Binary,
        a: Operand,
        number: u64,
        ty: Type,
    ) -> Option<Operand> {
        let (width, constant) = (ty.bits(), |bits: u64| Operand::constant(ty, bits));
        if let (Add, Operand::Address(symbol, offset)) = (op, a) {
            return Some(Operand::Address(symbol, offset.wrapping_add(number as i32)));
        }
        let (inner, x, y) = self.as_binary(a)?;
        Some(match (op, inner, y) {
            (Xor, _, _) if number == 1 && inner.is_comparison() => {
                self.binary(inner.negated()?, x, y)
            }
            (Add, Sub, _) if x.as_value().is_none() => {
                let sum = self.binary(Add, x, constant(number));
                self.binary(Sub, sum, y)
            }
            (Add, Add, Operand::Address(..)) => {
                let sum = self.binary(Add, y, constant(number));
                self.binary(Add, x, sum)
            }
            (Add | Mul | And | Or | Xor, _, Operand::Const(_, first)) if inner == op => {
                self.binary(op, x, constant(op.apply(width, first, number)?))
            }
            (Mul, Shl, Operand::Const(_, count)) => {
                self.binary(Mul, x, constant(Shl.apply(width, number, count)?))
            }
            (Shl, Mul, Operand::Const(_, factor)) => {
                self.binary(Mul, x, constant(Shl.apply(width, factor, number)?))
            }
            (Shl | ShrS | ShrU, _, Operand::Const(_, count))
                if inner == op && count.saturating_add(number) < width.into() =>
            {
                self.binary(op, x, constant(count + number))
            }
            _ => return None,
        })
    }
}

/// Puts values before addresses and addresses before constants, where the operation allows.
pub fn ordered(op: Binary, a: Operand, b: Operand) -> (Binary, Operand, Operand) {
    let key = |operand: Operand| (operand.as_const().is_some(), operand);
    match op.swapped() {
        Some(swapped) if key(a) > key(b) => (swapped, b, a),
        _ => (op, a, b),
    }
}

pub fn ones(count: u32) -> u64 {
    u64::MAX >> (64 - count)
}
