//! The bytes of code memory to bundles. They are yet to be checked against the machine's rules.

use super::bytes::{Cursor, Damage, bit, field, sign_extend};
use crate::asm::{Instruction, Kind, Operand};
use bowyer_ir::Location;
use bowyer_model::{OperandKind, Place, Slot, SlotKind, Source, Storage, Target, UnitId};
use smallvec::{SmallVec, smallvec};

pub fn disassemble(code: &[u8], target: &Target) -> Result<Vec<Vec<Instruction>>, Damage> {
    let (mut rest, mut bundles, mut addresses) = (Cursor(code), Vec::new(), vec![0]);
    let in_bundle = |number: usize| move |cause| format!("in bundle {number}, {cause}");
    while !rest.0.is_empty() {
        bundles.push(bundle(&mut rest, target).map_err(in_bundle(bundles.len()))?);
        addresses.push((code.len() - rest.0.len()) as u32);
    }
    for (number, bundle) in bundles.iter_mut().enumerate() {
        (bundle.iter_mut())
            .try_for_each(|it| number_labels(it, &addresses, target))
            .map_err(in_bundle(number))?;
    }
    Ok(bundles)
}

/// Turns each label from an address into a bundle's number.
fn number_labels(
    instruction: &mut Instruction,
    addresses: &[u32],
    target: &Target,
) -> Result<(), Damage> {
    let kinds = instruction
        .operation(target)
        .map_or(&[][..], |it| &it.operands);
    for pair in kinds.iter().zip(&mut instruction.operands) {
        if let (OperandKind::Label, Operand::Immediate(label)) = pair {
            let found = addresses.binary_search(label);
            *label = found.map_err(|_| format!("no bundle starts at address {label}"))? as u32;
        }
    }
    Ok(())
}

fn bundle(rest: &mut Cursor, target: &Target) -> Result<Vec<Instruction>, Damage> {
    let header = rest.take(target.encoding.header_bytes() as usize)?;
    let slots = target.encoding.slots.iter().enumerate();
    let filled = (slots.filter(|&(index, _)| bit(header, index)))
        .map(|(_, slot)| Ok((slot, rest.take(slot.bytes.into())?)))
        .collect::<Result<Vec<_>, Damage>>()?;
    let instruction = |(slot, fields): (&Slot, &[u8])| {
        let kind = match slot.kind {
            SlotKind::Main(unit) => return operation(unit, slot, fields, rest, target),
            SlotKind::Write(unit) => Kind::Write {
                unit,
                register: field(fields, slot.indices[0]) as u16,
            },
            SlotKind::Global(bus) => Kind::Global { bus },
        };
        let operand = selected(slot, field(fields, slot.selects[0]), rest)?;
        Ok(unplaced(kind, smallvec![operand], SmallVec::new()))
    };
    filled.into_iter().map(instruction).collect()
}

fn operation(
    unit: UnitId,
    slot: &Slot,
    fields: &[u8],
    constants: &mut Cursor,
    target: &Target,
) -> Result<Instruction, Damage> {
    let opcode = entry(&slot.opcodes, field(fields, slot.opcode), "operation")?;
    let data_type = entry(&slot.types, field(fields, slot.data_type), "type")?;
    let operation = target.isa.operation(opcode);
    let layout = slot.layout(&target.isa, opcode, target.encoding.address_bytes);
    let used = (layout.operands.iter()).filter(|it| matches!(it, Place::Select(_)));
    let selects = (slot.selects[..used.count()].iter())
        .map(|&it| selected(slot, field(fields, it), constants))
        .collect::<Result<Vec<_>, _>>()?;
    let fixed = constants.take(layout.fixed_bytes.into())?;
    let index = |number: usize| field(fields, slot.indices[number]) as u16;

    let operand = |(&place, &kind)| {
        Ok(match (place, kind) {
            (Place::Select(number), _) => selects[number],
            (Place::Index(number), OperandKind::State(it)) => Operand::State(it, index(number)),
            (Place::Index(_), _) => unreachable!("only a state is read by an index"),
            (Place::Fixed { offset, bytes }, kind) => {
                let number = Cursor(&fixed[offset.into()..]).number(bytes)?;
                Operand::Immediate(match kind {
                    OperandKind::Label => number,
                    _ => sign_extend(number, bytes),
                })
            }
        })
    };
    let operands = layout.operands.iter().zip(operation.operands.iter());
    let operands = operands.map(operand).collect::<Result<_, Damage>>()?;
    let destinations = (layout.first_destination..).zip(operation.meaning.destinations());
    let destinations = destinations.map(|(number, assignment)| match assignment.storage {
        Storage::State(state) => Operand::State(state, index(number)),
        Storage::File | Storage::Result => Operand::File(index(number)),
    });
    let kind = Kind::Main {
        unit,
        opcode,
        data_type,
    };
    Ok(unplaced(kind, operands, destinations.collect()))
}

fn entry<T: Copy>(table: &[T], code: u32, what: &str) -> Result<T, Damage> {
    (table.get(code as usize).copied()).ok_or_else(|| format!("no {what} has the code {code}"))
}

fn selected(slot: &Slot, code: u32, constants: &mut Cursor) -> Result<Operand, Damage> {
    Ok(match slot.source(code) {
        Some(Source::File(index)) => Operand::File(index),
        Some(Source::Result(unit)) => Operand::Result(unit),
        Some(Source::Bus(bus)) => Operand::Bus(bus),
        Some(Source::Immediate(size)) => {
            Operand::Immediate(sign_extend(constants.number(size)?, size))
        }
        None => return Err(format!("no operand has the code {code}")),
    })
}

fn unplaced(
    kind: Kind,
    operands: SmallVec<[Operand; 3]>,
    destinations: SmallVec<[Operand; 2]>,
) -> Instruction {
    Instruction {
        kind,
        operands,
        destinations,
        location: Location::default(),
        claim: None,
    }
}
