//! An instruction set: unit types and operations, before any tile is chosen.

use crate::{Name, Table};

#[derive(Clone, Debug, PartialEq)]
pub struct Isa {
    pub name: Name,
    pub unit_types: Table<UnitType>,
    /// What main subunits run. `wreg` and `gl` belong to the datapath and are not listed.
    pub operations: Table<Operation>,
    /// How many operands of one instruction may come from the register file.
    pub read_ports: u8,
    pub roles: Roles,
}

impl Isa {
    pub fn operation(&self, opcode: Opcode) -> &Operation {
        &self.operations[usize::from(opcode.0)]
    }
}

/// The operations that the compiler inserts by itself to move values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roles {
    pub copy: Opcode,
    /// Takes `base, offset`.
    pub load: Opcode,
    /// Takes `value, base, offset`.
    pub store: Opcode,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnitType {
    pub name: Name,
    pub has_result: bool,
    pub has_file: bool,
    /// Whether a bus can read the result register.
    pub drives_buses: bool,
    pub takes_arguments: bool,
    pub holds_stack: bool,
}

/// Index into [`Isa::operations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(pub u16);

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub name: Name,
    /// Indices into [`Isa::unit_types`].
    pub unit_types: Table<u16>,
    pub types: Table<DataType>,
    pub operands: Table<OperandKind>,
}

impl Operation {
    pub fn effect(&self) -> Effect {
        Effect::Pure
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register or an immediate.
    Any,
    Immediate,
    /// A branch target.
    Label,
}

/// What an operation does, as far as its order among others is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Only computes a result, though it may fault.
    Pure,
    /// Reads local memory into a result.
    Load,
    /// Writes local memory.
    Store,
    Print,
    Branch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DataType {
    None,
    /// All 128 bits of a register.
    Word,
    Int {
        lanes: u8,
        signed: bool,
        bits: u8,
    },
    Float {
        lanes: u8,
        bits: u8,
    },
}
