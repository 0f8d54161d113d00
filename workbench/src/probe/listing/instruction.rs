//! The text and the effect of a single instruction.

use bowyer_model::{DataType, Environment, Fault, Operation, Outcome, UnitId};
use std::fmt::{self, Display};

#[derive(Clone, Copy)]
pub enum Operand {
    Immediate(u32),
    Result(UnitId),
    Bus(u32),
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Operand::Immediate(value) => write!(f, "i {value}"),
            Operand::Result(unit) => write!(f, "b {unit}"),
            Operand::Bus(bus) => write!(f, "G {bus}"),
        }
    }
}

/// An instruction without its unit.
pub fn spell(operation: &Operation, data_type: DataType, operands: &[Operand]) -> String {
    let head = format!("{} {data_type:#} {}", operation.name, operands.len());
    (operands.iter()).fold(head, |text, operand| format!("{text} {operand}"))
}

/// The type that a machine with only part of the instruction set is likeliest to have.
pub fn simplest_type(operation: &Operation) -> DataType {
    let rank = |data_type: &DataType| {
        (
            data_type.lanes(),
            data_type.bits() != 32,
            data_type.is_signed(),
        )
    };
    (operation.types.iter().copied().min_by_key(rank)).unwrap_or(DataType::None)
}

/// What the operation does at its simplest type, on immediates and undefined registers.
pub fn evaluate(
    operation: &Operation,
    immediate: impl Fn(usize) -> Option<u32>,
) -> Result<Outcome, Fault> {
    let data_type = simplest_type(operation);
    let operands: Vec<_> = (0..operation.operands.len())
        .map(|index| immediate(index).map(|value| operation.immediate(data_type, index, value)))
        .collect();
    operation.evaluate(data_type, &operands, Environment::default())
}
