//! Derives a tile's slots, their fields, and the inputs of its multiplexers.

use bowyer_model::{
    Behaviour, BranchTarget, DataType, Datapath, Encoding, Field, IMMEDIATE_SIZES, Isa, Opcode,
    OperandKind, Operation, Place, Slot, SlotKind, Source, Storage, Unit, UnitId,
};
use std::collections::BTreeSet;

/// Operands that can only be immediates get selects, and so vary in size, up to this many in all.
const SELECTS_FOR_IMMEDIATES: usize = 3;

pub fn derive(isa: &Isa, datapath: &Datapath) -> Encoding {
    let mut slots = Vec::new();
    for (id, unit) in (0..).zip(datapath.units.iter()) {
        slots.extend(main_slot(isa, datapath, id, unit));
        if unit.registers > 0 {
            let sources = Vec::from_iter(outside(datapath, unit));
            slots.extend(move_slot(
                SlotKind::Write(id),
                sources,
                Some(unit.registers),
            ));
        }
    }
    let drivers = (0..).zip(datapath.units.iter());
    let drivers = drivers.filter(|(_, unit)| isa.unit_type(unit.unit_type).drives_buses);
    let drivers = Vec::from_iter(drivers.map(|(id, _)| Source::Result(id)));
    for bus in 0..datapath.buses {
        slots.extend(move_slot(SlotKind::Global(bus), drivers.clone(), None));
    }
    let mut opcodes = slots.iter().flat_map(|slot| slot.opcodes.iter());
    let mut encoding = Encoding {
        has_directory: opcodes.any(|&it| computes_target(isa.operation(it))),
        slots: slots.into(),
        // A branch to the program's end names the address past its last byte.
        address_bytes: bits_for(datapath.code_capacity() + 1).div_ceil(8),
        longest: 0,
    };
    encoding.longest = longest(isa, datapath, &encoding);
    encoding
}

/// The bits that tell so many things apart.
pub fn bits_for(count: u32) -> u8 {
    count.next_power_of_two().ilog2() as u8
}

fn computes_target(operation: &Operation) -> bool {
    matches!(
        operation.meaning.action,
        Behaviour::Branch {
            target: BranchTarget::Computed(_),
            ..
        }
    )
}

/// Gives out a slot's bits, from the lowest.
#[derive(Default)]
struct Packer(u16);

impl Packer {
    fn field(&mut self, choices: usize) -> Field {
        let (offset, bits) = (self.0, bits_for(choices as u32));
        self.0 += u16::from(bits);
        Field { offset, bits }
    }

    fn bytes(&self) -> u8 {
        self.0.div_ceil(8) as u8
    }
}

fn outside(datapath: &Datapath, unit: &Unit) -> impl Iterator<Item = Source> {
    let neighbours = unit.neighbours.iter().copied().map(Source::Result);
    neighbours.chain((0..datapath.buses).map(Source::Bus))
}

/// `None` if the unit runs nothing.
fn main_slot(isa: &Isa, datapath: &Datapath, id: UnitId, unit: &Unit) -> Option<Slot> {
    let opcodes = Vec::from_iter(isa.opcodes().filter(|&it| unit.runs_at_some_type(isa, it)));
    let operations = || opcodes.iter().map(|&it| isa.operation(it));
    let types_of = |&opcode: &Opcode| {
        let all = isa.operation(opcode).types.iter().copied();
        all.filter(move |&it| unit.runs(isa, opcode, it))
    };
    let types: BTreeSet<DataType> = opcodes.iter().flat_map(types_of).collect();
    let immediates = IMMEDIATE_SIZES.map(Source::Immediate);
    let sources = Vec::from_iter(outside(datapath, unit).chain(immediates));
    let mut named = Vec::new();
    for operation in operations() {
        let sizes = Vec::from_iter(named_files(isa, unit, operation));
        named.resize(named.len().max(sizes.len()), 0);
        (named.iter_mut().zip(sizes)).for_each(|(most, size)| *most = size.max(*most));
    }
    let mut packer = Packer::default();
    let (opcode, data_type) = (packer.field(opcodes.len()), packer.field(types.len()));
    let codes = usize::from(unit.registers) + sources.len();
    let selects = operations().map(selects_wanted).max()?;
    Some(Slot {
        kind: SlotKind::Main(id),
        opcodes: opcodes.into(),
        opcode,
        types: types.into_iter().collect(),
        data_type,
        registers: unit.registers,
        sources: sources.into(),
        selects: (0..selects).map(|_| packer.field(codes)).collect(),
        indices: (named.into_iter().map(|it| packer.field(it.into()))).collect(),
        bytes: packer.bytes(),
    })
}

fn selects_wanted(operation: &Operation) -> usize {
    let registers = operation.register_operands();
    let kinds = operation.operands.iter();
    let immediates = kinds.filter(|&&it| it == OperandKind::Immediate).count();
    registers.max(SELECTS_FOR_IMMEDIATES.min(registers + immediates))
}

/// The size of each file of which the operation names a register by an index field.
fn named_files(isa: &Isa, unit: &Unit, operation: &Operation) -> impl Iterator<Item = u16> {
    let read = operation.operands.iter().filter_map(|kind| match *kind {
        OperandKind::State(state) => Some(Storage::State(state)),
        _ => None,
    });
    let written = operation.meaning.destinations().iter().map(|it| it.storage);
    read.chain(written).map(|storage| match storage {
        Storage::State(state) => isa.state(state).registers,
        Storage::File | Storage::Result => unit.registers,
    })
}

/// `None` if there is nothing to move.
fn move_slot(kind: SlotKind, sources: Vec<Source>, file: Option<u16>) -> Option<Slot> {
    let mut packer = Packer::default();
    (!sources.is_empty()).then(|| Slot {
        kind,
        opcodes: Default::default(),
        opcode: Field::default(),
        types: Default::default(),
        data_type: Field::default(),
        registers: 0,
        selects: vec![packer.field(sources.len())].into(),
        sources: sources.into(),
        indices: (file.iter().map(|&it| packer.field(it.into()))).collect(),
        bytes: packer.bytes(),
    })
}

/// The most bytes that a slot's constants take, if no immediate is longer than `immediate`.
pub fn constant_bytes(isa: &Isa, slot: &Slot, address_bytes: u8, immediate: u8) -> u32 {
    let bytes = |&opcode: &Opcode| {
        let layout = slot.layout(isa, opcode, address_bytes);
        let places = layout.operands.iter().enumerate();
        let selected = places.filter(|(_, place)| matches!(place, Place::Select(_)));
        let size = |index| isa.operation(opcode).immediate_bytes(index).min(immediate);
        let varying: u32 = selected.map(|(index, _)| u32::from(size(index))).sum();
        varying + u32::from(layout.fixed_bytes)
    };
    slot.opcodes.iter().map(bytes).max().unwrap_or(0)
}

/// The most bytes that the constants of these slots of one bundle take together.
pub fn most_constants(isa: &Isa, datapath: &Datapath, slots: &[Slot], address_bytes: u8) -> u32 {
    let total = |immediate| -> u32 {
        let bytes = |slot| constant_bytes(isa, slot, address_bytes, immediate);
        slots.iter().map(bytes).sum()
    };
    let limited = datapath.immediates.map(|limit| {
        let short = limit.bits.div_ceil(8).next_power_of_two();
        total(short) + u32::from(limit.long) * u32::from(4 - short)
    });
    total(4).min(limited.unwrap_or(u32::MAX))
}

fn longest(isa: &Isa, datapath: &Datapath, encoding: &Encoding) -> u32 {
    let fields: u32 = encoding.slots.iter().map(|it| u32::from(it.bytes)).sum();
    let constants = most_constants(isa, datapath, &encoding.slots, encoding.address_bytes);
    encoding.header_bytes() + fields + constants
}
