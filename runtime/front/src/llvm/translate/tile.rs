//! Calls of the functions in `<tile.h>`, each of which is one operation of the tile.

use super::call::Argument;
use super::reader::{Reader, Typed};
use crate::llvm::code::{Val, register_type};
use crate::llvm::text::types::Ty;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::writer::number;
use bowyer_ir::{Edge, Op, Operand, Terminator, TileOp, Type};
use bowyer_model::{Behaviour, DataType, Effect, OperandKind, Operation};

/// The type of an intrinsic's result: a branch tells whether it would be taken.
pub fn result_of(operation: &Operation, data_type: DataType) -> DataType {
    match operation.meaning.action {
        Behaviour::Branch { .. } => DataType::S32,
        _ => operation.result_type(data_type),
    }
}

/// The type and kind of each of an intrinsic's parameters.
pub fn parameters_of(
    operation: &Operation,
    data_type: DataType,
) -> impl Iterator<Item = (DataType, OperandKind)> {
    let operands = operation
        .meaning
        .parameters
        .iter()
        .zip(operation.operands.iter());
    operands
        .filter(|(_, kind)| **kind != OperandKind::Label)
        .map(move |(parameter, &kind)| {
            let lanes = if parameter.scalar || kind == OperandKind::Immediate {
                1
            } else {
                data_type.lanes()
            };
            (parameter.element.resolve(data_type).with_lanes(lanes), kind)
        })
}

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
        let (operation, data_type) = typed.unwrap_or((rest, DataType::None));
        let isa = &self.linker.target.isa;
        let operation = isa.opcode(operation).map(|opcode| isa.operation(opcode));
        let Some(operation) =
            operation.filter(|op| op.types.contains(&data_type) && !op.listings_only)
        else {
            return Ok(None);
        };
        let parameters: Vec<_> = parameters_of(operation, data_type).collect();
        let misdeclared = || format!("`{name}` must be declared as in <tile.h>");
        if parameters.len() != args.len() {
            return Err(self.refuse(misdeclared()));
        }
        let mut operands = Vec::new();
        for (position, (argument, (wanted, kind))) in (1..).zip(args.iter().zip(parameters)) {
            let operand = self
                .tile_operand(&argument.typed, wanted)
                .ok_or_else(|| self.refuse(misdeclared()))?;
            if kind == OperandKind::Immediate && operand.as_const().is_none() {
                return Err(self.refuse(format!(
                    "argument {position} of `{name}` must be a constant"
                )));
            }
            operands.push(operand);
        }
        let (op, gives) = (
            TileOp::new(&operation.name, data_type),
            result_of(operation, data_type),
        );
        let register = Type::of_tile_result(gives);
        let operand = match operation.effect() {
            Effect::Branch => self.is_taken(op, operands),
            _ if operation.has_result() => self.code.emit(Op::Tile(op), &operands, &[register])[0],
            _ => {
                self.code.emit(Op::Tile(op), &operands, &[]);
                return Ok(Some(Val::zero(result)));
            }
        };
        if result.bits() != 8 * gives.bytes() {
            return Err(self.refuse(misdeclared()));
        }
        Ok(Some(self.code.unpack_register(result, operand)))
    }

    fn tile_operand(&mut self, argument: &Typed, wanted: DataType) -> Option<Operand> {
        let Typed { ty, value } = argument;
        let register = Type::of_tile_result(wanted);
        if register.is_scalar() {
            return (register_type(ty) == Some(register)).then(|| value.operand());
        }
        let word = (ty.bits() == 8 * wanted.bytes()).then(|| self.code.pack_register(ty, value))?;
        // A constant operand would be an immediate, which fills every lane.
        Some(if word.as_const().is_some() {
            let ty = self.code.function.type_of(word);
            self.code.emit(Op::Copy, &[word], &[ty])[0]
        } else {
            word
        })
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
            self.code.terminate(Terminator::Jump(Edge {
                to: join,
                args: vec![number(answer)],
            }));
        }
        self.code.start(join);
        self.code.function.add_param(join, Type::I32).into()
    }
}
