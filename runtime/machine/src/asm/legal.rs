//! Whether the tile could issue each bundle. These rules do not depend on what has run before.

use super::bach;
use super::instruction::{Instruction, Kind, Operand};
use super::listing::{DESTINATIONS, Listing};
use super::read::read;
use bowyer_ir::diagnostics::{Error, Source};
use bowyer_model::{
    DataType, Effect, Opcode, OperandKind, Operation, StateId, Storage, Target, UnitId, Width,
};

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

/// Checks units, types, reach, ports, subunits, buses, long immediates and branch targets.
pub fn legal<'a>(listing: &'a Listing, target: &Target) -> Result<(), Illegal<'a>> {
    let has_gl = listing
        .instructions()
        .any(|it| matches!(it.kind, Kind::Global { .. }));
    let mut taken = Vec::new();
    for (bundle, instructions) in listing.bundles.iter().enumerate() {
        taken.clear();
        let mut long = 0;
        for (index, instruction) in instructions.iter().enumerate() {
            let refuse = |cause| Illegal {
                bundle,
                instruction,
                cause,
            };
            check_instruction(instruction, target).map_err(refuse)?;
            for kind in subunits(instruction, target) {
                if taken.contains(&kind.subunit()) {
                    return Err(refuse(used_twice(kind)));
                }
                taken.push(kind.subunit());
            }
            count_long(&mut long, instruction, target).map_err(refuse)?;
            let branches = |it: &Instruction| it.effect(target) == Effect::Branch;
            if branches(instruction) && instructions[..index].iter().any(branches) {
                return Err(refuse("a bundle has one branch at most".into()));
            }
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

/// What the instruction takes in its own cycle. A destination that lands after one takes the file's
/// write port, as a `wreg` does.
fn subunits(instruction: &Instruction, target: &Target) -> impl Iterator<Item = Kind> {
    let port = match (instruction.kind, instruction.file_write(target)) {
        (Kind::Main { .. }, Some((unit, 1))) => Some(Kind::Write { unit, register: 0 }),
        _ => None,
    };
    std::iter::once(instruction.kind).chain(port)
}

/// Adds the instruction's long immediates to those of its bundle so far.
fn count_long(long: &mut usize, instruction: &Instruction, target: &Target) -> Result<(), String> {
    let (
        Some(limit),
        Kind::Main {
            opcode, data_type, ..
        },
    ) = (target.datapath.immediates, instruction.kind)
    else {
        return Ok(());
    };
    let is_long = |&(index, operand): &(usize, &Operand)| matches!(*operand, Operand::Immediate(it) if target.is_long(opcode, data_type, index, it));
    *long += instruction
        .operands
        .iter()
        .enumerate()
        .filter(is_long)
        .count();
    if *long > limit.long.into() {
        return Err(format!(
            "this bundle has {long} immediates of more than {} bits, but the tile allows {}",
            limit.bits, limit.long
        ));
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
        ) => {
            runs(unit, opcode, data_type, target)?;
            let operation = target.isa.operation(opcode);
            operands_fit(operation, operands, target)?;
            destinations_fit(operation, &instruction.destinations, target)?;
        }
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
    (operands.iter().chain(&instruction.destinations))
        .try_for_each(|&operand| within_reach(operand, kind.unit(), target))
}

fn unit_exists(unit: UnitId, target: &Target) -> Result<(), String> {
    if usize::from(unit) < target.datapath.units.len() {
        Ok(())
    } else {
        Err(format!("there is no unit {unit}"))
    }
}

fn runs(unit: UnitId, opcode: Opcode, data_type: DataType, target: &Target) -> Result<(), String> {
    let (operation, own) = (target.isa.operation(opcode), target.unit(unit));
    let name = &operation.name;
    Err(if !operation.unit_types.contains(&own.unit_type) {
        format!(
            "unit {unit}, of type {}, cannot run `{name}`",
            target.unit_type(unit).name
        )
    } else if !operation.types.contains(&data_type) {
        format!("`{name}` has no type {data_type:#}")
    } else if target.runs(unit, opcode, data_type) {
        return Ok(());
    } else if own.width < Width::Word && own.width < operation.width(data_type) {
        format!(
            "unit {unit} has {} bits, and `{name} {data_type:#}` needs {}",
            own.width.bits(),
            operation.width(data_type).bits()
        )
    } else {
        format!("unit {unit} leaves out `{name} {data_type:#}`")
    })
}

fn operands_fit(
    operation: &Operation,
    operands: &[Operand],
    target: &Target,
) -> Result<(), String> {
    let (name, expected) = (&operation.name, operation.operands.len());
    if operands.len() != expected {
        return Err(format!(
            "`{name}` takes {expected} operands, not {}",
            operands.len()
        ));
    }
    for (number, (&kind, &operand)) in (1..).zip(operation.operands.iter().zip(operands)) {
        let rule = match (kind, operand) {
            (OperandKind::State(wanted), Operand::State(given, _)) if wanted == given => continue,
            (OperandKind::State(state), _) => format!("must be {}", register_of(state, target)),
            (OperandKind::Any, Operand::State(state, _)) => {
                format!("cannot be {}", register_of(state, target))
            }
            (OperandKind::Any, _) | (_, Operand::Immediate(_)) => continue,
            _ => "must be an immediate".into(),
        };
        return Err(format!("operand {number} of `{name}` {rule}"));
    }
    let from_file = operands.iter().filter(|it| matches!(it, Operand::File(_)));
    let ports = target.isa.read_ports;
    if from_file.count() > ports.into() {
        return Err(format!(
            "more than {ports} operands come from the register file"
        ));
    }
    Ok(())
}

fn destinations_fit(
    operation: &Operation,
    given: &[Operand],
    target: &Target,
) -> Result<(), String> {
    let (name, wanted) = (&operation.name, operation.meaning.destinations());
    if given.len() != wanted.len() {
        let (count, plural) = (wanted.len(), if wanted.len() == 1 { "" } else { "s" });
        return Err(format!(
            "`{name}` has {count} destination{plural} after `{DESTINATIONS}`, not {}",
            given.len()
        ));
    }
    for (number, (wanted, &given)) in (1..).zip(wanted.iter().zip(given)) {
        let register = match (wanted.storage, given) {
            (Storage::File, Operand::File(_)) => continue,
            (Storage::State(wanted), Operand::State(given, _)) if wanted == given => continue,
            (Storage::State(state), _) => register_of(state, target),
            _ => "a register of the unit's file".into(),
        };
        return Err(format!(
            "destination {number} of `{name}` must be {register}"
        ));
    }
    Ok(())
}

fn register_of(state: StateId, target: &Target) -> String {
    format!("a register of `{}`", target.isa.state(state).name)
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
        (Operand::State(id, index), _) => {
            let (state, mut units) = (target.isa.state(id), target.datapath.units.iter());
            if !units.any(|unit| state.unit_types.contains(&unit.unit_type)) {
                format!("the tile has no unit that holds `{}`", state.name)
            } else if index >= state.registers {
                format!(
                    "the last register of `{}` is {}",
                    state.name,
                    state.registers - 1
                )
            } else {
                return Ok(());
            }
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
    let operand = operand.display(target);
    Err(format!("`{operand}` is out of reach: {cause}"))
}
