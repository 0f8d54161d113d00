//! The tile as its designer declared it.

use crate::{Opcode, Table};

/// A unit's place in the tile's list.
pub type UnitId = u16;

#[derive(Clone, Debug, PartialEq)]
pub struct Datapath {
    pub buses: u16,
    /// Bytes of local memory.
    pub memory: u32,
    pub units: Table<Unit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Index into [`crate::Isa::unit_types`].
    pub unit_type: u16,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Register {
    Result(UnitId),
    Bus(u16),
    File(UnitId, u16),
}
