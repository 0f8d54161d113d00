//! Lvalues: finding, reading and writing them.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::{CType, Integer};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;

impl<'a> Generator<'a> {
    /// `None`, with nothing generated, if the expression is not an lvalue.
    pub(super) fn try_place(&mut self, expr: &Expr<'a>) -> Result<Option<Place>> {
        let global = |id, ty| Place::at(Operand::Address(Symbol::Global(id), 0), ty);
        Ok(match &expr.kind {
            ExprKind::Name => match self.lookup(expr.at)? {
                Entity::Place(place) => Some(place),
                Entity::Global(id, ty) => Some(global(id, ty)),
                _ => None,
            },
            ExprKind::String(text) => {
                let size = text.len() as u32 + 1;
                let id = self.globals.push(Global {
                    name: "string".into(),
                    size,
                    align: 1,
                    bytes: text.clone(),
                    constant: true,
                    ..Global::default()
                });
                Some(global(id, CType::from(Integer::CHAR).array(Some(size))))
            }
            ExprKind::Prefix(pointer) if expr.at.text == "*" => {
                let pointer = self.value(pointer)?;
                Some(self.element(pointer, Typed::int(0), expr.at)?)
            }
            ExprKind::Index(operands) => {
                let (a, b) = (self.value(&operands[0])?, self.value(&operands[1])?);
                let (pointer, index) = if b.ty.pointee().is_some() {
                    (b, a)
                } else {
                    (a, b)
                };
                Some(self.element(pointer, index, expr.at)?)
            }
            _ => None,
        })
    }

    fn element(&mut self, pointer: Typed, index: Typed, at: Token) -> Result<Place> {
        let Some(ty) = pointer.ty.pointee().filter(|ty| !ty.is_void()) else {
            return Err(self.error(
                at,
                format!(
                    "`{}` needs an array or a pointer to an object, not `{}`",
                    at.text, pointer.ty
                ),
            ));
        };
        self.locate(at);
        Ok(Place {
            home: Home::Memory(pointer.operand, self.scaled(index, ty, at)?),
            ty: ty.clone(),
        })
    }

    /// A place that the operator `at` may change.
    pub(super) fn target(&mut self, expr: &Expr<'a>, at: Token) -> Result<Place> {
        let cause = match self.try_place(expr)? {
            None => "something that is not a variable or an element",
            Some(place) if place.ty.element().is_some() => "a whole array",
            Some(place) if place.ty.qualifiers.constant => "something `const`",
            Some(place) if place.ty.qualifiers.common => {
                "common memory, which the tile can only read"
            }
            Some(place) => return Ok(place),
        };
        Err(self.error(at, format!("`{}` cannot change {cause}", at.text)))
    }

    /// `None` for a variable that lives in a register.
    pub(super) fn address(&mut self, place: &Place) -> Option<Operand> {
        match place.home {
            Home::Memory(base, Operand::ZERO) => Some(base),
            Home::Memory(base, offset) => Some(self.arithmetic(Binary::Add, base, offset)),
            Home::Variable(_) => None,
        }
    }

    /// An array reads as a pointer to its first element.
    pub(super) fn read(&mut self, place: &Place, at: Token) -> Result<Typed> {
        let ty = &place.ty;
        let (mut base, mut offset) = match place.home {
            Home::Variable(variable) => {
                return Ok(Typed::new(self.builder.read(variable), ty.shape.clone()));
            }
            Home::Memory(base, offset) => (base, offset),
        };
        self.locate(at);
        if let Some(element) = ty.element() {
            return Ok(Typed::new(
                self.address(place).unwrap_or(base),
                element.clone().pointer(),
            ));
        }
        let size = self.size_of(ty, at)?;
        if ty.qualifiers.common {
            let from = self.address(place).unwrap_or(base);
            (base, offset) = (self.fetch(from, size, at)?, Operand::ZERO);
        }
        let value = (self.builder).value(Op::Load(ty.access()), &[base, offset], ty.ir_type());
        self.enclose_access();
        Ok(Typed::new(value, ty.shape.clone()))
    }

    /// Brings a scalar from common memory, and returns its local address.
    fn fetch(&mut self, from: Operand, size: u32, at: Token) -> Result<Operand> {
        let is_fetch = |operation: &&bowyer_model::Operation| {
            matches!(
                operation.meaning.action,
                bowyer_model::Behaviour::Fetch { .. }
            ) && operation.operands.len() == 3
                && operation.meaning.results.is_empty()
        };
        let Some(operation) = self.isa.operations.iter().find(is_fetch) else {
            return Err(self.error(
                at,
                format!(
                    "{} has no operation that reads common memory",
                    self.isa.name
                ),
            ));
        };
        let frame = &mut self.builder.function.frame;
        let buffer = *self
            .body
            .fetch_buffer
            .get_or_insert_with(|| frame.push(FrameObject { size: 8, align: 4 }));
        let buffer = Operand::Address(Symbol::Frame(buffer), 0);
        let op = Op::Tile(TileOp::of(operation, operation.types[0]));
        self.builder
            .push(op, &[buffer, from, Operand::i32(size as i32)], None);
        Ok(buffer)
    }

    pub(super) fn write(&mut self, place: &Place, value: Operand) {
        match place.home {
            Home::Variable(variable) => {
                let value = self.note_pointer(variable, value);
                self.builder.assign(variable, value);
            }
            Home::Memory(base, offset) => {
                let access = Access {
                    signed: false,
                    ..place.ty.access()
                };
                self.builder
                    .push(Op::Store(access), &[value, base, offset], None);
                self.enclose_access();
            }
        }
    }

    /// `x = 1` issues a `const` and `x = y` a copy, as the thesis's operation counts assume.
    pub(super) fn assign(&mut self, place: &Place, expr: &Expr<'a>) -> Result<Typed> {
        let mut value = self.value_as(expr, &place.ty)?;
        self.locate(expr.at);
        if place.as_variable().is_some()
            && (value.operand.as_value().is_none() || matches!(expr.kind, ExprKind::Name))
        {
            value.operand = self
                .builder
                .value(Op::Copy, &[value.operand], place.ty.ir_type());
        }
        self.write(place, value.operand);
        Ok(value)
    }
}
