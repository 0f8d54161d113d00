//! Conversions and binary operators. Both fold constants, which initialisers and lengths rely on.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::types::{CType, Integer};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;

impl Generator<'_> {
    pub(super) fn scalar_type(&self, value: &Typed, at: Token) -> Result<Integer> {
        value
            .ty
            .scalar()
            .ok_or_else(|| self.error(at, "a `void` expression has no value"))
    }

    /// As a cast does.
    pub(super) fn convert(&mut self, value: Typed, ty: &CType, at: Token) -> Result<Typed> {
        if ty.is_void() {
            return Ok(Typed::void());
        }
        let from = self.scalar_type(&value, at)?;
        let to = ty
            .scalar()
            .ok_or_else(|| self.error(at, "nothing converts to an array"))?;
        let mut operand = value.operand;
        if to == Integer::BOOL && from != to {
            operand = self.arithmetic(Binary::Ne, operand, Operand::Const(value.ty.ir_type(), 0));
        } else {
            if value.ty.ir_type() != ty.ir_type() {
                operand = self.folded(
                    Op::Convert {
                        signed: from.signed,
                    },
                    &[operand],
                    ty.ir_type(),
                );
            }
            if to.bits < 32 && !to.holds(from) {
                operand = self.folded(
                    Op::Extend {
                        signed: to.signed,
                        bits: to.bits,
                    },
                    &[operand],
                    Type::I32,
                );
            }
        }
        Ok(Typed::new(operand, ty.shape.clone()))
    }

    pub(super) fn operate(
        &mut self,
        operator: &str,
        a: Typed,
        b: Typed,
        at: Token,
    ) -> Result<Typed> {
        self.locate(at);
        let (left, right) = (self.scalar_type(&a, at)?, self.scalar_type(&b, at)?);
        let ty = if matches!(operator, "<<" | ">>") {
            left.promoted()
        } else {
            left.common_with(right)
        };
        let op = binary(operator, ty.signed);
        if !op.is_comparison() && (a.ty.pointee().is_some() || b.ty.pointee().is_some()) {
            return self.pointer_arithmetic(op, a, b, at);
        }
        let (a, b) = (
            self.convert(a, &ty.into(), at)?,
            self.convert(b, &ty.into(), at)?,
        );
        Ok(Typed::new(
            self.arithmetic(op, a.operand, b.operand),
            if op.is_comparison() { Integer::INT } else { ty },
        ))
    }

    fn pointer_arithmetic(&mut self, op: Binary, a: Typed, b: Typed, at: Token) -> Result<Typed> {
        match (op, a.ty.pointee(), b.ty.pointee()) {
            (Binary::Add, None, Some(_)) => self.pointer_arithmetic(op, b, a, at),
            (Binary::Add | Binary::Sub, Some(element), None) => {
                let offset = self.scaled(b, element, at)?;
                Ok(Typed::new(self.arithmetic(op, a.operand, offset), a.ty))
            }
            (Binary::Sub, Some(element), Some(other)) if element.size() == other.size() => {
                let bytes = self.arithmetic(op, a.operand, b.operand);
                let count = match self.stride(element, at)? {
                    1 => bytes,
                    size if size.is_power_of_two() => {
                        self.arithmetic(Binary::ShrS, bytes, Operand::i32(size.ilog2() as i32))
                    }
                    size => self.arithmetic(Binary::DivS, bytes, Operand::i32(size as i32)),
                };
                Ok(Typed::new(count, Integer::INT))
            }
            _ => Err(self.error(
                at,
                format!("`{}` does not apply to `{}` and `{}`", at.text, a.ty, b.ty),
            )),
        }
    }

    fn stride(&self, element: &CType, at: Token) -> Result<u32> {
        if element.is_void() {
            Ok(1)
        } else {
            self.size_of(element, at)
        }
    }

    /// The bytes that `index` elements take.
    pub(super) fn scaled(&mut self, index: Typed, element: &CType, at: Token) -> Result<Operand> {
        if index.ty.integer().is_none() {
            return Err(self.error(
                at,
                format!("an index must be an integer, not `{}`", index.ty),
            ));
        }
        let index = self.convert(index, &Integer::INT.into(), at)?.operand;
        Ok(match self.stride(element, at)? {
            1 => index,
            size => self.arithmetic(Binary::Mul, index, Operand::i32(size as i32)),
        })
    }

    pub(super) fn arithmetic(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        match (op, a, b) {
            (Binary::Add, Operand::Address(symbol, offset), Operand::Const(_, bits)) => {
                Operand::Address(symbol, offset.wrapping_add(bits as i32))
            }
            (Binary::Sub, Operand::Address(symbol, offset), Operand::Const(_, bits)) => {
                Operand::Address(symbol, offset.wrapping_sub(bits as i32))
            }
            _ => {
                let ty = if op.is_comparison() {
                    Type::I32
                } else {
                    self.builder.function.type_of(a)
                };
                self.folded(Op::Binary(op), &[a, b], ty)
            }
        }
    }

    fn folded(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        op.fold(args, ty)
            .unwrap_or_else(|| self.builder.value(op, args, ty))
    }
}

fn binary(operator: &str, signed: bool) -> Binary {
    use Binary::*;
    let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    match operator {
        "+" => Add,
        "-" => Sub,
        "*" => Mul,
        "&" => And,
        "|" => Or,
        "^" => Xor,
        "<<" => Shl,
        "==" => Eq,
        "!=" => Ne,
        "/" => by_sign(DivS, DivU),
        "%" => by_sign(RemS, RemU),
        ">>" => by_sign(ShrS, ShrU),
        "<" => by_sign(LtS, LtU),
        "<=" => by_sign(LeS, LeU),
        ">" => by_sign(GtS, GtU),
        ">=" => by_sign(GeS, GeU),
        _ => unreachable!("the parser has no operator {operator}"),
    }
}
