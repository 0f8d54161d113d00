//! Writes an instruction that has been matched by its meaning into the IR.

use crate::cuts::{Form, Input, Slot};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Op, Operand, TileOp, Type};
use bowyer_model::OperandKind;

/// Gives its result, at the instruction's own type.
pub fn write_instruction(writer: &mut Writer, form: &Form, inputs: &[Input]) -> Operand {
    let args = form
        .slots
        .iter()
        .zip(inputs)
        .map(|(slot, &input)| argument(writer, slot, input));
    let args = Vec::from_iter(args);
    let op = Op::Tile(TileOp::of(&form.operation, form.data_type));
    writer.compute(op, &args, Type::of_tile_result(form.result_type))
}

/// A constant operand is an immediate, which fills each lane and extends its sign. So all that must
/// not be read like that passes through an instruction that puts it in a register.
fn argument(writer: &mut Writer, slot: &Slot, input: Input) -> Operand {
    let wanted = Type::of_tile_result(slot.data_type);
    let operand = match input {
        Input::Constant(it)
            if i32::try_from(it).is_ok() && !matches!(slot.kind, OperandKind::State(_)) =>
        {
            return number(it as u32);
        }
        Input::Constant(it) if slot.is_wide_scalar() => Operand::Const(Type::I64, it as u64),
        Input::Constant(it) => number(it as u32),
        Input::Leaf(operand) => operand,
    };
    match writer.function.type_of(operand) {
        held if !held.is_scalar()
            && held.bits() >= wanted.bits()
            && operand.as_const().is_some() =>
        {
            writer.compute(Op::Copy, &[operand], held)
        }
        held if held == wanted || !held.is_scalar() && held.bits() >= wanted.bits() => operand,
        _ => writer.compute(Op::Bitcast, &[operand], wanted),
    }
}
