//! Calls of the tile's operations by name. The call's value is the first result. Each further result
//! is assigned to one more argument, as in `q = divmod(a, b, r)`.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::Expr;
use crate::kudzul::types::{CType, Integer};
use crate::tile_code::as_immediate;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;
use bowyer_model::{DataType, Element, OperandKind, Operation};

impl<'a> Generator<'a> {
    pub(super) fn tile_operation(
        &mut self,
        name: Token,
        operation: &Operation,
        arguments: &[Expr<'a>],
    ) -> Result<Typed> {
        let further = operation.meaning.results.len().saturating_sub(1);
        self.check_count(name, operation.operands.len() + further, arguments.len())?;
        let (inputs, outputs) = arguments.split_at(operation.operands.len());
        let values = inputs.iter().map(|argument| self.value(argument));
        let values: Vec<_> = values.collect::<Result<_>>()?;
        let (data_type, own) = self.choose_type(name, operation, &values, inputs)?;
        let mut args = Vec::new();
        for (index, (value, argument)) in values.into_iter().zip(inputs).enumerate() {
            let wanted = operation.meaning.parameters[index].data_type(data_type);
            let operand = self.tile_operand(name, value, wanted, argument.at)?;
            if operation.operands[index] == OperandKind::Immediate && operand.as_const().is_none() {
                return Err(self.error(argument.at, "this argument must be a constant of 32 bits"));
            }
            args.push(operand);
        }
        let places = outputs.iter().map(|output| self.target(output, output.at));
        let places: Vec<_> = places.collect::<Result<_>>()?;
        self.locate(name);
        let mut results = self
            .emit_named(operation, data_type, own, &args)
            .into_iter();
        let first = results.next().unwrap_or_else(Typed::void);
        for (place, result) in places.iter().zip(results) {
            let value = self.convert(result, &place.ty, name)?;
            self.write(place, value.operand);
        }
        Ok(first)
    }

    /// The operation's type is unsigned or has 64 bits if a promoted argument's does, as in C's
    /// arithmetic. An operation with only one scalar type has that.
    fn choose_type(
        &self,
        name: Token,
        operation: &Operation,
        values: &[Typed],
        arguments: &[Expr],
    ) -> Result<(DataType, Integer)> {
        let mut ty = Integer::INT;
        let parameters = operation.meaning.parameters.iter();
        for (parameter, (value, argument)) in parameters.zip(values.iter().zip(arguments)) {
            let own = self.scalar_type(value, argument.at)?;
            if !parameter.scalar && (own.bits < 64 || parameter.element == Element::Own) {
                ty = ty.common_with(own);
            }
        }
        let has_scalars = |&data_type: &DataType| {
            let operands = operation
                .meaning
                .parameters
                .iter()
                .map(|it| it.data_type(data_type));
            let mut types = operands.chain(operation.result_types(data_type));
            !data_type.is_float() && types.all(|it| it.lanes() == 1 && it.bits() <= 64)
        };
        let usable: Vec<_> = operation
            .types
            .iter()
            .copied()
            .filter(has_scalars)
            .collect();
        let [same, narrower, wider] = [ty.bits, 32, 64].map(|bits| DataType::int(ty.signed, bits));
        let only = Some(&usable[..])
            .filter(|it| it.len() == 1)
            .unwrap_or_default();
        let mut candidates = [same, narrower, DataType::None, wider]
            .into_iter()
            .chain(only.to_vec());
        match candidates.find(|it| usable.contains(it)) {
            Some(DataType::Int { signed, bits, .. }) => Ok((
                DataType::int(signed, bits),
                Integer::new(signed, bits).promoted(),
            )),
            Some(untyped) => Ok((untyped, Integer::new(ty.signed, 32))),
            None => {
                let cause = format!("`{}` does not work on `{}`", name.text, CType::from(ty));
                Err(self.error(name, cause))
            }
        }
    }

    fn tile_operand(
        &mut self,
        name: Token,
        value: Typed,
        wanted: DataType,
        at: Token,
    ) -> Result<Operand> {
        if wanted.bits() == 64 {
            let long = self.convert(value, &Integer::new(wanted.is_signed(), 64).into(), at)?;
            let in_register = || {
                self.builder
                    .value(Op::Bitcast, &[long.operand], Lanes::HALVES.into())
            };
            return Ok(as_immediate(long.operand).unwrap_or_else(in_register));
        } else if value.ty.ir_type() == Type::I64 {
            let error = self.error(at, format!("`{}` takes at most 32 bits", name.text));
            return Err(error.help("cast the argument to `int` or `unsigned`"));
        }
        Ok(value.operand)
    }

    /// A result of at most 32 bits has the sign of `own`.
    fn emit_named(
        &mut self,
        operation: &Operation,
        data_type: DataType,
        own: Integer,
        args: &[Operand],
    ) -> Vec<Typed> {
        let types: Vec<_> = operation.result_types(data_type).collect();
        let register = |ty: &DataType| {
            if ty.bits() == 64 {
                Lanes::HALVES.into()
            } else {
                Type::I32
            }
        };
        let results = types
            .iter()
            .map(|ty| self.builder.function.values.push(register(ty)));
        let results: Vec<_> = results.collect();
        self.builder
            .push_all(Op::Tile(TileOp::of(operation, data_type)), args, &results);
        let typed = |(ty, result): (DataType, Value)| match ty.bits() {
            64 => {
                let long = self.builder.value(Op::Bitcast, &[result.into()], Type::I64);
                Typed::new(long, Integer::new(ty.is_signed(), 64))
            }
            _ => Typed::new(result.into(), Integer::new(own.signed, 32)),
        };
        types.into_iter().zip(results).map(typed).collect()
    }
}
