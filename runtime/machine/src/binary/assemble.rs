//! A legal listing to the bytes of code memory.

use super::bytes::{push_number, set_bit, set_field, sign_extend};
use super::size::CodeSize;
use crate::asm::{Instruction, Kind, Listing, Operand};
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_model::{DataType, IMMEDIATE_SIZES, OperandKind, Place, Slot, SlotKind, Source, Target};

/// What a host loads into a tile.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The address of each bundle, and then that of the end.
    pub addresses: Vec<u32>,
}

impl MachineCode {
    /// It is empty if the tile has no computed branch.
    pub fn directory(&self, target: &Target) -> &[u32] {
        match target.encoding.has_directory {
            true => &self.addresses,
            false => &[],
        }
    }
}

/// Refuses a listing with `g` operands, and one that does not fit the tile's code memory.
pub fn assemble(listing: &Listing, target: &Target) -> Result<MachineCode> {
    if has_earlier_operand(listing) {
        return Err(Error::new(
            "code in Bach's format has no binary form, since the hardware has no `g` operand",
        )
        .help("compile the program, or this listing, without `--emit bach`"));
    }
    let draft = Assembler::run(listing, target, &[]);
    draft.size().check(target)?;
    let Assembler {
        bytes, addresses, ..
    } = Assembler::run(listing, target, &draft.addresses);
    Ok(MachineCode { bytes, addresses })
}

/// `None` if the listing has `g` operands, and so no binary form.
pub fn size(listing: &Listing, target: &Target) -> Option<CodeSize> {
    (!has_earlier_operand(listing)).then(|| Assembler::run(listing, target, &[]).size())
}

fn has_earlier_operand(listing: &Listing) -> bool {
    let mut operands = listing.instructions().flat_map(|it| &it.operands);
    operands.any(|it| matches!(it, Operand::Earlier(_)))
}

/// An immediate operand as the code holds it: the bits that are read, with their sign extended.
pub fn encoded_immediate(kind: Kind, index: usize, value: u32, target: &Target) -> u32 {
    let Kind::Main {
        opcode, data_type, ..
    } = kind
    else {
        return value;
    };
    let operation = target.isa.operation(opcode);
    let read: DataType = match operation.operands[index] {
        OperandKind::Label => return value,
        _ => operation.meaning.parameters[index].data_type(data_type),
    };
    sign_extend(value, (read.bits().clamp(8, 32) / 8) as u8)
}

/// One pass over a listing. No size depends on an address, so a first pass finds them all.
struct Assembler<'a> {
    target: &'a Target,
    /// The addresses that an earlier pass found, if there was one.
    labels: &'a [u32],
    bytes: Vec<u8>,
    addresses: Vec<u32>,
    /// Those of the current bundle, which follow all its fields.
    constants: Vec<u8>,
}

impl<'a> Assembler<'a> {
    fn run(listing: &Listing, target: &'a Target, labels: &'a [u32]) -> Self {
        let mut assembler = Assembler {
            target,
            labels,
            bytes: Vec::new(),
            addresses: vec![0],
            constants: Vec::new(),
        };
        listing.bundles.iter().for_each(|it| assembler.bundle(it));
        assembler
    }

    fn size(&self) -> CodeSize {
        let entries = self.addresses.len() as u64;
        CodeSize {
            code: self.bytes.len() as u64,
            entries: entries * u64::from(self.target.encoding.has_directory),
        }
    }

    fn bundle(&mut self, bundle: &[Instruction]) {
        let encoding = &self.target.encoding;
        let header = self.reserve(encoding.header_bytes() as usize);
        // A bundle's instructions are in the order of their slots.
        let mut slots = encoding.slots.iter().enumerate();
        for instruction in bundle {
            let kind = match instruction.kind {
                Kind::Main { unit, .. } => SlotKind::Main(unit),
                Kind::Write { unit, .. } => SlotKind::Write(unit),
                Kind::Global { bus } => SlotKind::Global(bus),
            };
            let found = slots.find(|(_, slot)| slot.kind == kind);
            let (index, slot) = found.expect("a legal instruction has a slot");
            set_bit(&mut self.bytes[header..], index);
            self.instruction(instruction, slot);
        }
        self.bytes.append(&mut self.constants);
        debug_assert!(self.bytes.len() - header <= encoding.longest as usize);
        self.addresses.push(self.bytes.len() as u32);
    }

    /// Adds zeros, and says where they start.
    fn reserve(&mut self, count: usize) -> usize {
        self.bytes.resize(self.bytes.len() + count, 0);
        self.bytes.len() - count
    }

    fn instruction(&mut self, instruction: &Instruction, slot: &Slot) {
        let start = self.reserve(slot.bytes.into());
        let mut set = |field, value| set_field(&mut self.bytes[start..], field, value);
        let (target, kind) = (self.target, instruction.kind);
        let Kind::Main {
            opcode, data_type, ..
        } = kind
        else {
            if let Kind::Write { register, .. } = kind {
                set(slot.indices[0], register.into());
            }
            return set(slot.selects[0], select(slot, instruction.operands[0]));
        };
        set(slot.opcode, position(&slot.opcodes, opcode));
        set(slot.data_type, position(&slot.types, data_type));

        let address_bytes = target.encoding.address_bytes;
        let layout = slot.layout(&target.isa, opcode, address_bytes);
        let mut selected = vec![None; slot.selects.len()];
        let mut fixed = Vec::new();
        for (index, (&place, &operand)) in layout
            .operands
            .iter()
            .zip(&instruction.operands)
            .enumerate()
        {
            let is_label = target.isa.operation(opcode).operands[index] == OperandKind::Label;
            let operand = match operand {
                Operand::Immediate(bundle) if is_label => {
                    Operand::Immediate(self.labels.get(bundle as usize).copied().unwrap_or(0))
                }
                Operand::Immediate(value) => {
                    Operand::Immediate(encoded_immediate(kind, index, value, target))
                }
                register => register,
            };
            match place {
                Place::Select(number) => selected[number] = Some(operand),
                Place::Index(number) => set(slot.indices[number], number_in(operand)),
                Place::Fixed { bytes, .. } => push_number(&mut fixed, number_in(operand), bytes),
            }
        }
        if layout.return_address.is_some() {
            push_number(&mut fixed, self.addresses.len() as u32, address_bytes);
        }
        let destinations = &slot.indices[layout.first_destination..];
        for (&field, &destination) in destinations.iter().zip(&instruction.destinations) {
            set(field, number_in(destination));
        }
        for (&field, operand) in slot.selects.iter().zip(selected) {
            set(field, operand.map_or(0, |it| select(slot, it)));
            if let Some(Operand::Immediate(value)) = operand {
                push_number(&mut self.constants, value, least_size(value));
            }
        }
        self.constants.append(&mut fixed);
    }
}

fn position<T: PartialEq>(table: &[T], entry: T) -> u32 {
    let found = table.iter().position(|it| *it == entry);
    found.expect("the unit runs the instruction") as u32
}

/// The code that has a multiplexer choose this operand.
fn select(slot: &Slot, operand: Operand) -> u32 {
    let source = match operand {
        Operand::File(index) => Source::File(index),
        Operand::Result(unit) => Source::Result(unit),
        Operand::Bus(bus) => Source::Bus(bus),
        Operand::Immediate(value) => Source::Immediate(least_size(value)),
        Operand::Earlier(_) | Operand::State(..) => unreachable!("no multiplexer has these"),
    };
    slot.code(source).expect("the operand is within reach")
}

fn least_size(value: u32) -> u8 {
    let mut sizes = IMMEDIATE_SIZES.into_iter();
    (sizes.find(|&size| sign_extend(value, size) == value)).expect("the last size holds 32 bits")
}

fn number_in(operand: Operand) -> u32 {
    match operand {
        Operand::Immediate(value) => value,
        Operand::File(index) | Operand::State(_, index) => index.into(),
        _ => unreachable!("only a multiplexer reaches outside its unit"),
    }
}
