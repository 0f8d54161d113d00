//! Constant folding and algebraic identities.

use super::walk::{Expression, Simplifier, ordered};
use crate::analysis::range::{Range, low_bits};
use bowyer_ir::Binary::*;
use bowyer_ir::*;

impl Simplifier<'_, '_> {
    /// A simpler operand for the expression, which is otherwise put in its canonical form.
    pub(super) fn rewrite(&mut self, expression: &mut Expression) -> Option<Operand> {
        let Expression { op, args, ty } = expression;
        if let Some(constant) = op.fold(args, *ty).filter(|_| ty.is_scalar()) {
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
            &mut Op::Vector(VectorOp::Extract(lane)) => {
                let (built, shape) = (self.definition(first)?, self.type_of(first).lanes()?);
                let is_known = built.op == Op::Vector(VectorOp::Build) && shape.bits == 32;
                is_known.then(|| built.args[usize::from(lane)])
            }
            _ => None,
        }
    }

    /// The results of an operation of the tile that only computes, if they are constants.
    pub(super) fn fold_named(&self, inst: &Inst) -> Option<Vec<Operand>> {
        let (Op::Tile(op), isa) = (&inst.op, self.context.settings.isa) else {
            return None;
        };
        let operation = op.find(isa)?;
        let contents = op.contents(operation, isa, &inst.args, |it| {
            it.as_const().map(u128::from)
        });
        let fold = |(index, &result): (usize, &Value)| {
            let bits = operation.result(index, op.data_type, &contents, Default::default());
            let (ty, bits) = (self.type_of(result.into()), bits.ok()??.try_into().ok()?);
            (ty == Type::I32).then_some(Operand::Const(ty, bits))
        };
        inst.results.iter().enumerate().map(fold).collect()
    }

    /// Going to a type at least as wide and back changes nothing.
    fn round_trip(&mut self, op: &Op, middle: Operand, ty: Type) -> Option<Operand> {
        let inner = self.definition(middle)?;
        let keeps_bits = match (op, &inner.op) {
            (Op::Bitcast, Op::Bitcast) => inner.ty.bits() >= ty.bits(),
            (Op::Convert { .. }, Op::Convert { .. }) => (inner.ty, ty) == (Type::I64, Type::I32),
            _ => false,
        };
        let original = *inner.args.first().filter(|_| keeps_bits)?;
        match self.type_of(original) {
            from if from == ty => Some(original),
            from if !from.is_scalar() && !ty.is_scalar() => {
                Some(self.build(Op::Bitcast, &[original], ty))
            }
            _ => None,
        }
    }

    fn extension(&mut self, value: Operand, signed: bool, bits: u8) -> Option<Operand> {
        if self
            .range(value)
            .is_within(Range::extended(signed, bits.into()))
        {
            return Some(value);
        }
        let inner = self.definition(value)?;
        let is_wider = matches!(inner.op, Op::Extend { bits: kept, .. } if kept >= bits);
        let original = *inner.args.first().filter(|_| is_wider)?;
        Some(self.build(Op::Extend { signed, bits }, &[original], Type::I32))
    }

    /// What a load from a constant global gives.
    pub(super) fn constant_load(&self, inst: &Inst, ty: Type) -> Option<Operand> {
        let Op::Load(Access {
            bytes,
            signed,
            volatile: false,
            ..
        }) = inst.op
        else {
            return None;
        };
        let (Symbol::Global(id), offset) = inst.fixed_address()? else {
            return None;
        };
        let (global, start) = (&self.context.globals[id], u32::try_from(offset).ok()?);
        let end = start + u32::from(bytes);
        if !global.constant || !ty.is_scalar() || end > global.size {
            return None;
        }
        if let Some(relocation) = global
            .relocations
            .iter()
            .find(|r| r.offset < end && start < r.offset + 4)
        {
            let is_whole = (relocation.offset, bytes, ty) == (start, 4, Type::I32);
            return is_whole.then_some(Operand::Address(relocation.symbol, relocation.addend));
        }
        let byte = |at: u32| u64::from(global.bytes.get(at as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        Some(Operand::constant(
            ty,
            if signed {
                sign_extend(bits, 8 * u32::from(bytes)) as u64
            } else {
                bits
            },
        ))
    }

    fn arithmetic(&mut self, op: Binary, a: Operand, b: Operand) -> Option<Operand> {
        let ty = self.type_of(a);
        let first_is_chosen = match op {
            MinS => Some(LeS),
            MinU => Some(LeU),
            MaxS => Some(GeS),
            MaxU => Some(GeU),
            _ => None,
        };
        if let Some(holds) = first_is_chosen.and_then(|it| self.range(a).decide(it, self.range(b)))
        {
            return Some(if holds { a } else { b });
        } else if let Some(number) = b.as_const() {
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
            (
                And | Or,
                Some((test @ (Eq | Ne), x, Operand::ZERO)),
                Some((same, y, Operand::ZERO)),
            ) if test == same => self.both_zero_tests(op, test, x, y)?,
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
        let is_power = number.is_power_of_two();
        let log = constant(number.trailing_zeros().into());
        Some(match (op, number) {
            (Add | Sub | Or | Xor | Shl | ShrS | ShrU, 0) | (Mul | DivS | DivU, 1) => a,
            (RemS | RemU, 1) => constant(0),
            (And, _) if self.range(a).possible & !number == 0 => a,
            (Mul, _) if number == low_bits(width) => self.binary(Sub, constant(0), a),
            (Sub, _) => self.binary(Add, a, constant(number.wrapping_neg())),
            (DivU, _) if is_power => self.binary(ShrU, a, log),
            (RemU, _) if is_power => self.binary(And, a, constant(number - 1)),
            (DivS | RemS, _) if number >> (width - 1) == 0 && self.range(a).min >= 0 => {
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
