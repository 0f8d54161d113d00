//! Whether the tile could issue each bundle. These rules do not depend on what has run before.

use super::bach;
use super::instruction::{Instruction, Kind, Operand};
use super::listing::Listing;
use super::read::read;
use bowyer_ir::diagnostics::{Error, Source};
use bowyer_model::{DataType, Opcode, OperandKind, Target, UnitId};

/// Reads a listing, and refuses an illegal one with its line.
pub fn read_legal(source: &Source, target: &Target) -> Result<Listing, Error> {
    let listing = read(source, target)?;
    legal(&listing, target)
        .map_err(|it| source.error_on_line(it.instruction.location.line, it.cause))?;
    Ok(listing)
}

/// An instruction that the hardware could not issue.
pub struct Illegal<'a> {
    pub bundle: usize,
    pub instruction: &'a Instruction,
    pub cause: String,
}

/// Checks units, types, reach, read ports, subunits, buses and branch targets.
pub fn legal<'a>(listing: &'a Listing, target: &Target) -> Result<(), Illegal<'a>> {
    let has_gl = listing
        .instructions()
        .any(|it| matches!(it.kind, Kind::Global { .. }));
    let mut taken = Vec::new();
    for (bundle, instructions) in listing.bundles.iter().enumerate() {
        taken.clear();
        for (index, instruction) in instructions.iter().enumerate() {
            let refuse = |cause| Illegal {
                bundle,
                instruction,
                cause,
            };
            check_instruction(instruction, target).map_err(refuse)?;
            if taken.contains(&instruction.kind.subunit()) {
                return Err(refuse(used_twice(instruction.kind)));
            }
            taken.push(instruction.kind.subunit());
            let end = listing.bundles.len();
            if instruction
                .branch_target(target)
                .is_some_and(|to| to as usize > end)
            {
                return Err(refuse(format!(
                    "the branch leaves the program, which ends at {end}"
                )));
            }
            bach::check_buses(&instructions[..=index], has_gl, target).map_err(refuse)?;
        }
    }
    Ok(())
}

fn used_twice(kind: Kind) -> String {
    match kind {
        Kind::Main { unit, .. } => format!("unit {unit} starts two operations in one cycle"),
        Kind::Write { unit, .. } => format!("unit {unit} writes its file twice in one cycle"),
        Kind::Global { bus } => format!("bus {bus} is written twice in one cycle"),
    }
}

fn check_instruction(instruction: &Instruction, target: &Target) -> Result<(), String> {
    let (kind, operands) = (instruction.kind, &instruction.operands[..]);
    if let Some(unit) = kind.unit() {
        unit_exists(unit, target)?;
    }
    match (kind, operands) {
        (
            Kind::Main {
                unit,
                opcode,
                data_type,
            },
            _,
        ) => operation_fits(unit, opcode, data_type, operands, target)?,
        (
            Kind::Write { register, .. },
            [Operand::Result(_) | Operand::Bus(_) | Operand::Earlier(_)],
        ) => {
            within_reach(Operand::File(register), kind.unit(), target)?;
        }
        (Kind::Write { .. }, _) => return Err("`wreg` reads a neighbour or a bus only".into()),
        (Kind::Global { bus }, [Operand::Result(_)]) => {
            within_reach(Operand::Bus(bus), None, target)?
        }
        (Kind::Global { .. }, _) => return Err("a bus reads result registers only".into()),
    }
    operands
        .iter()
        .try_for_each(|&operand| within_reach(operand, kind.unit(), target))
}

fn unit_exists(unit: UnitId, target: &Target) -> Result<(), String> {
    if usize::from(unit) < target.datapath.units.len() {
        Ok(())
    } else {
        Err(format!("there is no unit {unit}"))
    }
}

fn operation_fits(
    unit: UnitId,
    opcode: Opcode,
    data_type: DataType,
    operands: &[Operand],
    target: &Target,
) -> Result<(), String> {
    let operation = target.isa.operation(opcode);
    let (name, expected, ports) = (
        &operation.name,
        operation.operands.len(),
        target.isa.read_ports,
    );
    let from_file = operands
        .iter()
        .filter(|it| matches!(it, Operand::File(_)))
        .count();
    let not_immediate = |(kind, operand): (&OperandKind, &Operand)| {
        *kind != OperandKind::Any && !matches!(operand, Operand::Immediate(_))
    };
    Err(if !target.runs(unit, opcode) {
        format!(
            "unit {unit}, of type {}, cannot run `{name}`",
            target.unit_type(unit).name
        )
    } else if !operation.types.contains(&data_type) {
        format!("`{name}` has no type {data_type:#}")
    } else if operands.len() != expected {
        format!("`{name}` takes {expected} operands, not {}", operands.len())
    } else if let Some(index) = operation
        .operands
        .iter()
        .zip(operands)
        .position(not_immediate)
    {
        format!("operand {} of `{name}` must be an immediate", index + 1)
    } else if from_file > ports.into() {
        format!("more than {ports} operands come from the register file")
    } else {
        return Ok(());
    })
}

/// `reader` is `None` for a bus.
fn within_reach(operand: Operand, reader: Option<UnitId>, target: &Target) -> Result<(), String> {
    let buses = target.datapath.buses;
    let cause = match (operand, reader) {
        (Operand::File(index), Some(unit)) if index >= target.unit(unit).registers => {
            format!(
                "unit {unit} has {} file registers",
                target.unit(unit).registers
            )
        }
        (Operand::Bus(bus), _) if bus >= buses => format!("the tile has {buses} buses"),
        (Operand::Result(from), Some(unit)) if !target.unit(unit).neighbours.contains(&from) => {
            format!("unit {from} is no neighbour of unit {unit}")
        }
        (Operand::Result(from), None) | (Operand::Earlier(from), _) => {
            unit_exists(from, target)?;
            if target.unit_type(from).drives_buses {
                return Ok(());
            }
            format!("no bus reads unit {from}")
        }
        _ => return Ok(()),
    };
    Err(format!("`{operand}` is out of reach: {cause}"))
}
