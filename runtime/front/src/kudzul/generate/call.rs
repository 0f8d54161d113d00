//! Calls: of the program's functions, of `sync`, and of the tile's operations by name.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::{CType, Integer, Shape};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;
use bowyer_model::{DataType, Effect, OperandKind, Operation};

impl<'a> Generator<'a> {
    pub(super) fn call(&mut self, name: Token<'a>, arguments: &[Expr<'a>]) -> Result<Typed> {
        // A prototype alone does not hide what is built in.
        let is_own = self
            .scopes
            .get(name.text)
            .is_some_and(|entity| match entity {
                Entity::Function(..) => self.own_functions.contains(name.text),
                _ => true,
            });
        let operation_name = crate::tile_code::operation_for(name.text, self.isa);
        let is_callable = |operation: &&Operation| {
            !operation.listings_only && operation.effect() != Effect::Branch
        };
        let mut operations = self.isa.operations.iter().filter(is_callable);
        if !is_own && name.text == "sync" {
            self.check_count(name, 0, arguments)?;
            self.locate(name);
            self.builder.push(Op::Fence, &[], None);
            return Ok(Typed::void());
        } else if !is_own
            && let Some(operation) = operations
                .clone()
                .find(|operation| operation.name == operation_name)
        {
            return self.tile_operation(name, operation, arguments);
        } else if self.scopes.get(name.text).is_none() {
            let error = self.error(
                name,
                format!("there is no function `{}` before this call", name.text),
            );
            let names = operations
                .by_ref()
                .map(|operation| &*operation.name)
                .chain(self.scopes.names());
            return Err(error
                .help("declare it first; to print, call `print`, `printLn` or `printChar`")
                .suggest(name.text, names));
        }
        let Entity::Function(id, signature) = self.lookup(name)? else {
            return Err(self.error(name, format!("`{}` is not a function", name.text)));
        };
        self.check_count(name, signature.parameters.len(), arguments)?;
        let mut args = vec![Operand::Address(Symbol::Function(id), 0)];
        for (argument, ty) in arguments.iter().zip(&signature.parameters) {
            args.push(self.value_as(argument, ty)?.operand);
        }
        Ok(self.emit_call(name, Op::Call, &args, signature.result.clone()))
    }

    /// The operation's type is unsigned if a promoted argument's is, as in C's arithmetic.
    fn tile_operation(
        &mut self,
        name: Token,
        operation: &Operation,
        arguments: &[Expr<'a>],
    ) -> Result<Typed> {
        self.check_count(name, operation.operands.len(), arguments)?;
        let (mut ty, mut args) = (Integer::INT, Vec::new());
        for (index, argument) in arguments.iter().enumerate() {
            let value = self.value(argument)?;
            let own = self.scalar_type(&value, argument.at)?;
            if own.bits == 64 {
                return Err(self
                    .error(
                        argument.at,
                        format!("`{}` takes at most 32 bits", name.text),
                    )
                    .help("cast the argument to `int` or `unsigned`"));
            } else if operation.operands[index] == OperandKind::Immediate
                && value.operand.as_const().is_none()
            {
                return Err(self.error(argument.at, "this argument must be a constant"));
            } else if !operation.meaning.parameters[index].scalar {
                ty = ty.common_with(own);
            }
            args.push(value.operand);
        }
        let candidates = [DataType::int(ty.signed, 32), DataType::None];
        let Some(data_type) = candidates
            .into_iter()
            .find(|data_type| operation.types.contains(data_type))
        else {
            return Err(self.error(
                name,
                format!("`{}` does not work on `{}`", name.text, CType::from(ty)),
            ));
        };
        let result = if operation.has_result() {
            Shape::Integer(ty)
        } else {
            Shape::Void
        };
        Ok(self.emit_call(
            name,
            Op::Tile(TileOp::new(&operation.name, data_type)),
            &args,
            result.into(),
        ))
    }

    fn emit_call(&mut self, name: Token, op: Op, args: &[Operand], result: CType) -> Typed {
        self.locate(name);
        if result.is_void() {
            self.builder.push(op, args, None);
            return Typed::void();
        }
        Typed::new(self.builder.value(op, args, result.ir_type()), result)
    }

    fn check_count(&self, name: Token, expected: usize, arguments: &[Expr]) -> Result<()> {
        if arguments.len() != expected {
            let noun = if expected == 1 {
                "argument"
            } else {
                "arguments"
            };
            return Err(self.error(
                name,
                format!(
                    "`{}` takes {expected} {noun}, not {}",
                    name.text,
                    arguments.len()
                ),
            ));
        }
        Ok(())
    }
}
