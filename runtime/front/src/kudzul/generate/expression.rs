//! Expressions, for their values and as conditions.

use super::state::*;
use crate::kudzul::dialect::unsupported;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::{CType, Integer, Shape};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;

impl<'a> Generator<'a> {
    pub(super) fn value(&mut self, expr: &Expr<'a>) -> Result<Typed> {
        let at = expr.at;
        if let Some(place) = self.try_place(expr)? {
            return self.read(&place, at);
        }
        match &expr.kind {
            &ExprKind::Number(bits, ty) => Ok(Typed::new(
                Operand::constant(CType::from(ty).ir_type(), bits),
                ty,
            )),
            ExprKind::Prefix(operand) => self.prefix(at, operand),
            ExprKind::Step { target, is_postfix } => {
                let [old, new] = self.update(target, at, &at.text[1..], |_| Ok(Typed::int(1)))?;
                Ok(if *is_postfix { old } else { new })
            }
            ExprKind::Assign(sides) => self.assignment(at, sides),
            ExprKind::Chain(first, rest) => self.chain(first, rest),
            ExprKind::Logical(operands) => self.logical(at, operands),
            ExprKind::Comma(operands) => operands
                .iter()
                .try_fold(Typed::void(), |_, operand| self.value(operand)),
            ExprKind::Conditional(operands) => self.conditional(at, operands),
            ExprKind::Call(arguments) => self.call(at, arguments),
            ExprKind::Cast(ty, operand) => {
                let (ty, value) = (self.named_type(ty)?, self.value(operand)?);
                self.convert(value, &ty, at)
            }
            ExprKind::SizeOf(ty) => self.named_type(ty).and_then(|ty| self.size_value(&ty, at)),
            _ => match self.lookup(at)? {
                Entity::Constant(number) => Ok(Typed::int(number)),
                Entity::Function(..) => {
                    Err(unsupported(self.source, at.site, "pointers to functions"))
                }
                _ => Err(self.error(at, format!("`{}` is a type, not a value", at.text))),
            },
        }
    }

    /// Converted as by assignment.
    pub(super) fn value_as(&mut self, expr: &Expr<'a>, ty: &CType) -> Result<Typed> {
        let value = self.value(expr)?;
        if let (Some(from), Some(to)) = (value.ty.pointee(), ty.pointee())
            && from.qualifiers.common != to.qualifiers.common
        {
            return Err(self.error(
                expr.at,
                format!("`{}` and `{ty}` point into different memories", value.ty),
            ));
        }
        self.convert(value, ty, expr.at)
    }

    pub(super) fn integer_constant(&mut self, expr: &Expr<'a>) -> Result<i128> {
        let value = self.unevaluated(|this| this.value(expr))?;
        match (value.operand, value.ty.integer()) {
            (Operand::Const(ty, bits), Some(Integer { signed: true, .. })) => {
                Ok(sign_extend(bits, ty.bits()).into())
            }
            (Operand::Const(_, bits), Some(_)) => Ok(bits.into()),
            _ => Err(self.error(expr.at, "expected an integer constant")),
        }
    }

    /// Ends the current block, going to `then` if the expression is not 0.
    pub(super) fn condition(
        &mut self,
        expr: &Expr<'a>,
        then: Block,
        otherwise: Block,
    ) -> Result<()> {
        match (&expr.kind, expr.at.text) {
            (ExprKind::Prefix(operand), "!") => self.condition(operand, otherwise, then),
            (ExprKind::Logical(operands), operator) => {
                let (last, others) = operands.split_last().expect("an operator has operands");
                for operand in others {
                    let next = self.builder.function.add_block();
                    let (then, otherwise) = if operator == "&&" {
                        (next, otherwise)
                    } else {
                        (then, next)
                    };
                    self.condition(operand, then, otherwise)?;
                    self.builder.start(next);
                }
                self.condition(last, then, otherwise)
            }
            _ => self
                .truth(expr)
                .map(|truth| self.builder.branch(truth, then, otherwise)),
        }
    }

    /// An `I32` that is 0 exactly when the expression is.
    fn truth(&mut self, expr: &Expr<'a>) -> Result<Operand> {
        let value = self.value(expr)?;
        self.locate(expr.at);
        match self.scalar_type(&value, expr.at)?.bits {
            64 => Ok(self.convert(value, &Integer::BOOL.into(), expr.at)?.operand),
            _ => Ok(value.operand),
        }
    }

    fn size_value(&self, ty: &CType, at: Token) -> Result<Typed> {
        Ok(Typed::new(
            Operand::i32(self.size_of(ty, at)? as i32),
            Integer::UNSIGNED,
        ))
    }

    fn prefix(&mut self, at: Token<'a>, operand: &Expr<'a>) -> Result<Typed> {
        match at.text {
            "sizeof" => {
                let ty = self.unevaluated(|this| match this.try_place(operand)? {
                    Some(place) => Ok(place.ty),
                    None => Ok(this.value(operand)?.ty),
                })?;
                self.size_value(&ty, at)
            }
            "&" => {
                let pointer = self
                    .try_place(operand)?
                    .and_then(|place| Some(Typed::new(self.address(&place)?, place.ty.pointer())));
                pointer.ok_or_else(|| self.error(at, "`&` needs a variable or an element"))
            }
            operator => {
                let value = self.value(operand)?;
                match operator {
                    "!" => self.operate("==", value, Typed::int(0), at),
                    "~" => self.operate("^", value, Typed::int(-1), at),
                    _ => self.operate(operator, Typed::int(0), value, at),
                }
            }
        }
    }

    fn chain(&mut self, first: &Expr<'a>, rest: &[(Token<'a>, Expr<'a>)]) -> Result<Typed> {
        let mut left = self.value(first)?;
        for (operator, right) in rest {
            let right = self.value(right)?;
            left = self.operate(operator.text, left, right, *operator)?;
        }
        Ok(left)
    }

    fn assignment(&mut self, at: Token<'a>, [target, value]: &[Expr<'a>; 2]) -> Result<Typed> {
        if at.text == "=" {
            let place = self.target(target, at)?;
            return self.assign(&place, value);
        }
        let [_, new] = self.update(target, at, at.text.trim_end_matches('='), |this| {
            this.value(value)
        })?;
        Ok(new)
    }

    /// Returns the old value and the new.
    fn update(
        &mut self,
        target: &Expr<'a>,
        at: Token,
        operator: &str,
        right: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<[Typed; 2]> {
        let (place, right) = (self.target(target, at)?, right(self)?);
        let old = self.read(&place, at)?;
        let new = self.operate(operator, old.clone(), right, at)?;
        let new = self.convert(new, &place.ty, at)?;
        self.write(&place, new.operand);
        Ok([old, new])
    }

    /// Constant operands make no branches, so that a constant expression gives a constant.
    fn logical(&mut self, at: Token, operands: &[Expr<'a>]) -> Result<Typed> {
        let deciding = at.text == "||";
        let (result, mut done) = (self.builder.variable(Type::I32), None);
        let mut last = Operand::i32((!deciding).into());
        for (index, operand) in operands.iter().enumerate() {
            if last.as_const() == Some(deciding.into()) {
                self.unevaluated(|this| this.truth(operand))?;
                continue;
            }
            let truth = self.truth(operand)?;
            if truth.as_const().is_some() || index + 1 == operands.len() {
                last = self.arithmetic(Binary::Ne, truth, Operand::ZERO);
                continue;
            }
            let next = self.builder.function.add_block();
            let done = *done.get_or_insert_with(|| self.builder.function.add_block());
            let (then, otherwise) = if deciding { (done, next) } else { (next, done) };
            self.builder.assign(result, Operand::i32(deciding.into()));
            self.builder.branch(truth, then, otherwise);
            self.builder.start(next);
        }
        if let Some(done) = done {
            self.builder.assign(result, last);
            self.builder.start(done);
            last = self.builder.read(result);
        }
        Ok(Typed::new(last, Integer::INT))
    }

    fn conditional(&mut self, at: Token, [condition, arms @ ..]: &[Expr<'a>; 3]) -> Result<Typed> {
        let truth = self.truth(condition)?;
        if let Some(bits) = truth.as_const() {
            let chosen = usize::from(bits == 0);
            let (value, other) = (
                self.value(&arms[chosen])?,
                self.unevaluated(|this| this.value(&arms[1 - chosen]))?,
            );
            let ty = if chosen == 0 {
                joined(&value.ty, &other.ty)
            } else {
                joined(&other.ty, &value.ty)
            };
            return self.convert(value, &ty, at);
        }
        let [then, otherwise, done] = [(); 3].map(|()| self.builder.function.add_block());
        self.builder.branch(truth, then, otherwise);
        // Both arms stay open until the type that they convert to is known.
        let mut ends = Vec::new();
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.builder.start(block);
            ends.push((self.value(arm)?, self.builder.switch_to(None)));
        }
        let ty = joined(&ends[0].0.ty, &ends[1].0.ty);
        let result = self.builder.variable(ty.ir_type());
        for (value, end) in ends {
            self.builder.switch_to(end);
            let value = self.convert(value, &ty, at)?;
            self.builder.assign(result, value.operand);
            self.builder.jump(done);
        }
        self.builder.start(done);
        Ok(Typed::new(self.builder.read(result), ty))
    }
}

/// The type of `?:` with arms of these types.
fn joined(a: &CType, b: &CType) -> CType {
    match (&a.shape, &b.shape) {
        (Shape::Integer(a), Shape::Integer(b)) => a.common_with(*b).into(),
        (Shape::Integer(_), _) | (_, Shape::Void) => b.clone(),
        (Shape::Pointer(to), Shape::Pointer(_)) if to.is_void() => b.clone(),
        _ => a.clone(),
    }
}
