//! Calls of the functions in `<tile.h>`, each of which is one operation of the tile.

use super::call::Argument;
use super::reader::{Reader, Typed};
use crate::intrinsic::Intrinsic;
use crate::llvm::code::{Val, register_type};
use crate::llvm::text::types::Ty;
use crate::tile_code::as_immediate;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::meaning::{Instance, expand_meaning};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Access, Binary, Edge, Op, Operand, Terminator, TileOp, Type};
use bowyer_model::{DataType, Effect, OperandKind, Operation};

impl Reader<'_, '_> {
    /// `tile_NAME_TYPE`, or `tile_NAME` for an operation without a type.
    pub fn tile_intrinsic(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Argument],
    ) -> Result<Option<Val>> {
        let Some(rest) = name.strip_prefix("tile_") else {
            return Ok(None);
        };
        let typed = rest
            .rsplit_once('_')
            .and_then(|(name, suffix)| Some((name, suffix.parse().ok()?)));
        let isa = &self.linker.target.isa;
        let find = |(name, data_type)| {
            let operation = isa.operation(isa.opcode(name)?);
            let intrinsic = Intrinsic::new(operation, data_type, isa)?;
            (operation.types.contains(&data_type)).then_some((operation, data_type, intrinsic))
        };
        let found = typed
            .and_then(find)
            .or_else(|| find((rest, DataType::None)));
        let Some((operation, data_type, intrinsic)) = found else {
            return Ok(None);
        };
        let misdeclared = format!("`{name}` must be declared as in <tile.h>");
        let (place, args) = match (&intrinsic.results[..], args) {
            ([_, _, ..], [place, rest @ ..]) if place.attributes.result.is_some() => {
                (Some(place.typed.value.operand()), rest)
            }
            ([only], _) if result.bits() == 8 * only.data_type.bytes() => (None, args),
            ([], _) => (None, args),
            _ => return Err(self.refuse(misdeclared)),
        };
        if intrinsic.parameters.len() != args.len() {
            return Err(self.refuse(misdeclared));
        }
        let mut operands = Vec::new();
        for (position, (argument, &(wanted, kind))) in
            (1..).zip(args.iter().zip(&intrinsic.parameters))
        {
            let operand = self.tile_operand(&argument.typed, wanted);
            let operand = operand.ok_or_else(|| self.refuse(&misdeclared))?;
            if kind == OperandKind::Immediate && operand.as_const().is_none() {
                let size = if wanted.bits() > 32 {
                    " that fits 32 bits"
                } else {
                    ""
                };
                return Err(self.refuse(format!(
                    "argument {position} of `{name}` must be a constant{size}"
                )));
            }
            operands.push(operand);
        }
        let results = self.tile_results(operation, data_type, operands)?;
        Ok(Some(match (place, &results[..]) {
            (None, &[only]) => self.code.unpack_register(result, only),
            _ => {
                for (member, (value, place)) in intrinsic
                    .results
                    .iter()
                    .zip(results.into_iter().zip(place.iter().cycle()))
                {
                    let bytes = member.data_type.bytes() as u8;
                    let value = if bytes < 4 {
                        self.code.reinterpret(value, Type::I32)
                    } else {
                        value
                    };
                    let args = [value, *place, number(member.offset)];
                    self.code.emit(Op::Store(Access::plain(bytes)), &args, &[]);
                }
                Val::zero(result)
            }
        }))
    }

    fn tile_operand(&mut self, argument: &Typed, wanted: DataType) -> Option<Operand> {
        let Typed { ty, value } = argument;
        let register = Type::of_tile_result(wanted);
        if register.is_scalar() {
            return (register_type(ty) == Some(register)).then(|| value.operand());
        } else if ty.bits() != 8 * wanted.bytes() {
            return None;
        }
        let word = self.code.pack_register(ty, value);
        let word = self.code.reinterpret(word, register);
        let immediate = as_immediate(word).filter(|_| wanted.bytes() == 8 && wanted.lanes() == 1);
        // Any other constant operand would be an immediate too, which fills every lane.
        Some(immediate.unwrap_or_else(|| match word.as_const() {
            Some(_) => self.code.emit(Op::Copy, &[word], &[register])[0],
            None => word,
        }))
    }

    /// A value for each of the intrinsic's results.
    fn tile_results(
        &mut self,
        operation: &Operation,
        data_type: DataType,
        args: Vec<Operand>,
    ) -> Result<Vec<Operand>> {
        let op = TileOp::of(operation, data_type);
        if operation.effect() != Effect::Branch {
            let types: Vec<_> = operation
                .result_types(data_type)
                .map(Type::of_tile_result)
                .collect();
            return Ok(self.code.emit(Op::Tile(op), &args, &types).into_vec());
        } else if operation.meaning.plain_branch().is_some() {
            return Ok(vec![self.is_taken(op, args)]);
        }
        // The IR's branches have no results. Selection finds this one again where it serves.
        let instance = Instance {
            isa: &self.linker.target.isa,
            operation,
            data_type,
            args: &args,
            memory: self.linker.target.datapath.memory,
            square_root: None,
        };
        let mut writer = Writer::appending(&mut self.code.function, self.code.block);
        writer.location = self.code.location;
        let expansion = expand_meaning(&mut writer, instance);
        writer.finish(self.code.block);
        let expansion = expansion.map_err(|what| {
            self.refuse(format!(
                "C cannot call `{}`, a branch with results that must {what}",
                op.name
            ))
        })?;
        let condition = expansion.condition.expect("it is a branch");
        let taken = self.code.binary(Binary::Ne, condition, Operand::ZERO);
        Ok([taken].into_iter().chain(expansion.results).collect())
    }

    fn is_taken(&mut self, op: TileOp, args: Vec<Operand>) -> Operand {
        let [taken, next, join] = [(); 3].map(|()| self.code.function.add_block());
        self.code.terminate(Terminator::TileBranch {
            op,
            args,
            taken: Edge::to(taken),
            next: Some(Edge::to(next)),
        });
        for (block, answer) in [(next, 0), (taken, 1)] {
            self.code.start(block);
            self.code
                .terminate(Terminator::Jump(Edge::new(join, vec![number(answer)])));
        }
        self.code.start(join);
        self.code.function.add_param(join, Type::I32).into()
    }
}
