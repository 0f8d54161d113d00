//! The text and the effect of a single instruction.

use crate::probe::outline::Form;
use bowyer_model::{
    Contents, Environment, Fault, Immediates, Isa, OperandKind, Outcome, StateId, Storage, UnitId,
};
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

/// Of a state or a destination it always names register 0. `operand` gives the others, by index.
pub fn spell(isa: &Isa, form: Form, operand: impl Fn(usize) -> Operand) -> String {
    let (operation, state) = (isa.operation(form.opcode), |id| &isa.state(id).name);
    let (name, count) = (&operation.name, operation.operands.len());
    let mut text = format!("{} {name} {:#} {count}", form.unit, form.data_type);
    for (index, kind) in operation.operands.iter().enumerate() {
        text += &match *kind {
            OperandKind::State(id) => format!(" {} 0", state(id)),
            _ => format!(" {}", operand(index)),
        };
    }
    for (index, destination) in operation.meaning.destinations().iter().enumerate() {
        text += if index == 0 { " >" } else { "" };
        text += &match destination.storage {
            Storage::State(id) => format!(" {} 0", state(id)),
            _ => " r 0".into(),
        };
    }
    text
}

/// What the operands hold if each is given this immediate, or is an undefined register. A state is
/// given its immediate by its `set`.
pub fn contents(isa: &Isa, form: Form, immediate: impl Fn(usize) -> Option<u32>) -> Vec<Contents> {
    let operation = isa.operation(form.opcode);
    let of = |(index, kind): (usize, &OperandKind)| match *kind {
        OperandKind::State(id) => after_setting(isa, id, immediate(index)?),
        _ => Some(operation.immediate(form.data_type, index, immediate(index)?)),
    };
    operation.operands.iter().enumerate().map(of).collect()
}

pub fn after_setting(isa: &Isa, state: StateId, value: u32) -> Contents {
    let set = isa.operation(isa.state(state).set);
    let operand = Some(set.immediate(set.types[0], 0, value));
    (set.result(0, set.types[0], &[operand], Environment::default())).ok()?
}

/// The instruction's action, with a fetch in flight.
pub fn evaluate(isa: &Isa, form: Form, operands: &[Contents]) -> Result<Outcome, Fault> {
    let environment = Environment {
        fetching: true,
        ..Environment::default()
    };
    (isa.operation(form.opcode)).evaluate(form.data_type, operands, environment)
}

/// Leaves only the lowest bit of each immediate that a bundle has no room for.
pub fn shorten(isa: &Isa, form: Form, limit: Option<Immediates>, values: &mut [u32]) {
    let (operation, Some(limit)) = (isa.operation(form.opcode), limit) else {
        return;
    };
    let operands = operation
        .operands
        .iter()
        .zip(&*operation.meaning.parameters);
    let long = values
        .iter_mut()
        .zip(operands)
        .filter(|(value, (kind, parameter))| {
            matches!(kind, OperandKind::Any | OperandKind::Immediate)
                && limit.is_long(parameter.data_type(form.data_type), **value)
        });
    long.skip(limit.long.into())
        .for_each(|(value, _)| *value &= 1);
}
