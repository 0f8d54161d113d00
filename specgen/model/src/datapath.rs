//! The tile as its designer declared it.

use crate::{Isa, Opcode, Operation, Table, UnitTypeId};
use std::fmt;
use std::str::FromStr;

/// A unit's place in the tile's list.
pub type UnitId = u16;

#[derive(Clone, Debug, PartialEq)]
pub struct Datapath {
    pub buses: u16,
    /// Whether a bus keeps its value until it is overwritten. If not, what a `gl` writes in one
    /// cycle can be read in the next only.
    pub bus_holds: bool,
    /// Bytes of local memory.
    pub memory: u32,
    /// The part of local memory where the compiler and the loader put nothing. It may be empty.
    pub reserved: AddressRange,
    pub units: Table<Unit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddressRange {
    pub start: u32,
    pub bytes: u32,
}

impl AddressRange {
    pub fn end(self) -> u32 {
        self.start + self.bytes
    }

    pub fn overlaps(self, start: u64, bytes: u64) -> bool {
        start.max(self.start.into()) < (start + bytes).min(self.end().into())
    }

    /// The lowest aligned address, from `from` up, where so many bytes keep clear of this range.
    pub fn first_fit(self, from: u64, bytes: u64, align: u64) -> u64 {
        match from.next_multiple_of(align) {
            start if self.overlaps(start, bytes) => u64::from(self.end()).next_multiple_of(align),
            start => start,
        }
    }
}

impl Datapath {
    /// The most bytes in a row that local memory has free from this address up.
    pub fn room_from(&self, address: u32) -> u32 {
        let below = self.reserved.start.saturating_sub(address);
        below.max(self.memory.saturating_sub(address.max(self.reserved.end())))
    }

    /// How many register operands a unit can be given at once, wherever they were computed: one for
    /// each read port of its file, and one on each bus. If no bus holds its value, only the last
    /// operand to arrive can come from outside the file.
    pub fn operand_capacity(&self, isa: &Isa, unit: &Unit) -> usize {
        let outside = if self.bus_holds { self.buses.max(1) } else { 1 };
        usize::from(unit.registers.min(isa.read_ports.into()) + outside)
    }

    /// An operation of the unit that has more register operands than the unit can be given at once.
    pub fn operation_over_capacity<'i>(&self, isa: &'i Isa, unit: &Unit) -> Option<&'i Operation> {
        isa.operations.iter().find(|operation| {
            operation.unit_types.contains(&unit.unit_type)
                && operation.register_operands() > self.operand_capacity(isa, unit)
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub unit_type: UnitTypeId,
    /// The units whose result registers this one reads.
    pub neighbours: Table<UnitId>,
    /// Size of the register file; 0 for a type that has none.
    pub registers: u16,
    pub latency: u16,
    /// Exceptions to `latency`.
    pub latencies: Table<(Opcode, u16)>,
}

impl Unit {
    pub fn latency_of(&self, opcode: Opcode) -> u16 {
        let exception = self.latencies.iter().find(|(op, _)| *op == opcode);
        exception.map_or(self.latency, |&(_, latency)| latency)
    }
}

/// A unit's result register (written `e1`), a bus (`g0`), or a register of a unit's file (`r2_0`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    Result(UnitId),
    Bus(u16),
    File(UnitId, u16),
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Register::Result(unit) => write!(f, "e{unit}"),
            Register::Bus(bus) => write!(f, "g{bus}"),
            Register::File(unit, index) => write!(f, "r{unit}_{index}"),
        }
    }
}

impl FromStr for Register {
    type Err = String;

    fn from_str(text: &str) -> Result<Register, String> {
        let parse = || match text.split_at_checked(1)? {
            ("e" | "E", unit) => Some(Register::Result(unit.parse().ok()?)),
            ("g" | "G", bus) => Some(Register::Bus(bus.parse().ok()?)),
            ("r" | "R", rest) => {
                let (unit, index) = rest.split_once('_')?;
                Some(Register::File(unit.parse().ok()?, index.parse().ok()?))
            }
            _ => None,
        };
        parse().ok_or_else(|| format!("`{text}` is not a register such as e1, g0 or r2_0"))
    }
}
