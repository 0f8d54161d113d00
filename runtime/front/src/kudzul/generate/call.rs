//! Calls: of the program's functions, of `sync`, and of the tile's operations by name.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::CType;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;
use bowyer_model::{Effect, Operation};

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
            self.check_count(name, 0, arguments.len())?;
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
        self.check_count(name, signature.parameters.len(), arguments.len())?;
        let mut args = vec![Operand::Address(Symbol::Function(id), 0)];
        for (argument, ty) in arguments.iter().zip(&signature.parameters) {
            args.push(self.value_as(argument, ty)?.operand);
        }
        Ok(self.emit_call(name, Op::Call, &args, signature.result.clone()))
    }

    fn emit_call(&mut self, name: Token, op: Op, args: &[Operand], result: CType) -> Typed {
        self.locate(name);
        if result.is_void() {
            self.builder.push(op, args, None);
            return Typed::void();
        }
        Typed::new(self.builder.value(op, args, result.ir_type()), result)
    }
}
