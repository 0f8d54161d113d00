//! The binary form of a bundle, for the assembler, the disassembler, the Verilog and the manual.
//!
//! A bundle is a whole number of bytes, in three parts. The *header* has a bit for each slot, set if
//! the slot holds an instruction. The *fields* of each such slot follow, and then the *constants* of
//! each. Bits and bytes count from the least significant, and every bit without a use is 0.

use crate::{DataType, Expr, Isa, Opcode, OperandKind, Operation, Table, UnitId};

/// The bytes that the immediate of a select may take. Its sign is extended to 32 bits.
pub const IMMEDIATE_SIZES: [u8; 3] = [1, 2, 4];

/// The directory has one entry for every so many bytes of code memory.
pub const BYTES_PER_DIRECTORY_ENTRY: u32 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    /// In the order of the header's bits: by unit, its operation and then its `wreg`; then the buses.
    pub slots: Table<Slot>,
    /// The size of a code address, and of a bundle's number.
    pub address_bytes: u8,
    /// The bytes of the longest legal bundle.
    pub longest: u32,
    /// A computed branch gives a bundle's number. If the tile has one, a *directory* holds the
    /// address of each bundle, and then that of the program's end.
    pub has_directory: bool,
}

impl Encoding {
    pub fn header_bytes(&self) -> u32 {
        (self.slots.len() as u32).div_ceil(8)
    }
}

/// The place in a bundle for the instruction of one subunit or bus.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub kind: SlotKind,
    /// The size of its fields together.
    pub bytes: u8,
    /// The operations that the unit runs. The field `opcode` is an index into this.
    pub opcodes: Table<Opcode>,
    pub opcode: Field,
    /// The types at which it runs any. The field `data_type` is an index into this.
    pub types: Table<DataType>,
    pub data_type: Field,
    /// The codes of a select below this are registers of the unit's file.
    pub registers: u16,
    /// What the codes from `registers` up stand for.
    pub sources: Table<Source>,
    /// Each drives the multiplexer of one operand. A `wreg` or a `gl` has one.
    pub selects: Table<Field>,
    /// Each names a register: those of the states that are read, then the destinations. A `wreg` has one.
    pub indices: Table<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Main(UnitId),
    Write(UnitId),
    Global(u16),
}

/// Some bits of a slot. Where there is nothing to choose, it has none, and reads as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub offset: u16,
    pub bits: u8,
}

/// An input of an operand's multiplexer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    File(u16),
    Result(UnitId),
    Bus(u16),
    /// So many bytes of the slot's constants.
    Immediate(u8),
}

/// Where the parts of one operation lie in a slot.
///
/// The slot's constants are the immediates of its selects, in their order, and then the operation's
/// *fixed* constants, from whose start a [`Place::Fixed`] counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub operands: Vec<Place>,
    /// The index field of the first destination. The others follow.
    pub first_destination: usize,
    /// Where the number of the next bundle lies among the fixed constants, if the meaning reads it.
    pub return_address: Option<u8>,
    pub fixed_bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Select(usize),
    Index(usize),
    /// An immediate for which no select is left, or a label as a code address.
    Fixed {
        offset: u8,
        bytes: u8,
    },
}

impl Slot {
    pub fn source(&self, code: u32) -> Option<Source> {
        match code.checked_sub(self.registers.into()) {
            None => Some(Source::File(code as u16)),
            Some(index) => self.sources.get(index as usize).copied(),
        }
    }

    pub fn code(&self, source: Source) -> Option<u32> {
        match source {
            Source::File(index) => (index < self.registers).then_some(index.into()),
            _ => (self.sources.iter().position(|&it| it == source))
                .map(|index| u32::from(self.registers) + index as u32),
        }
    }

    /// Operands that may be registers take the first selects, and immediates those that are left.
    pub fn layout(&self, isa: &Isa, opcode: Opcode, address_bytes: u8) -> Layout {
        let operation = isa.operation(opcode);
        let (mut register, mut spare) = (0.., operation.register_operands()..self.selects.len());
        let (mut states, mut fixed_bytes) = (0, 0);
        let mut fixed = |bytes| {
            fixed_bytes += bytes;
            fixed_bytes - bytes
        };
        let mut operands = Vec::new();
        for (index, kind) in operation.operands.iter().enumerate() {
            let (select, bytes) = match kind {
                OperandKind::Any => (register.next(), 0),
                OperandKind::Immediate => (spare.next(), operation.immediate_bytes(index)),
                OperandKind::Label => (None, address_bytes),
                OperandKind::State(_) => {
                    operands.push(Place::Index(states));
                    states += 1;
                    continue;
                }
            };
            operands.push(select.map_or_else(
                || Place::Fixed {
                    offset: fixed(bytes),
                    bytes,
                },
                Place::Select,
            ));
        }
        let mut nodes = operation.meaning.nodes.iter();
        let returns = nodes.any(|it| it.expr == Expr::ReturnAddress);
        Layout {
            operands,
            first_destination: states,
            return_address: returns.then(|| fixed(address_bytes)),
            fixed_bytes,
        }
    }
}

impl Operation {
    /// How many of an immediate's low bytes the operand reads, at the widest of the operation's types.
    pub fn immediate_bytes(&self, index: usize) -> u8 {
        let parameter = &self.meaning.parameters[index];
        let widths = self.types.iter().map(|&it| parameter.data_type(it).bits());
        (widths.max().unwrap_or(32).clamp(8, 32) / 8) as u8
    }
}
