//! How local memory and code memory are built from synchronous SRAMs.

use crate::encoding::bits_for;
use bowyer_model::{
    BYTES_PER_DIRECTORY_ENTRY, Banks, Behaviour, BranchTarget, Effect, Opcode, Target, UnitId,
};
use std::collections::BTreeSet;

/// So many alike instances of `tile_sram`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sram {
    pub count: u32,
    pub words: u32,
    pub bits: u32,
    pub reads: u32,
    pub writes: u32,
}

/// Each operation of each unit.
pub(super) fn operations(target: &Target) -> impl Iterator<Item = (UnitId, Opcode)> {
    let units = (0..).zip(target.datapath.units.iter());
    units.flat_map(|(id, unit)| {
        let own = target
            .isa
            .opcodes()
            .filter(|&it| unit.runs_at_some_type(&target.isa, it));
        own.map(move |opcode| (id, opcode))
    })
}

/// Enough that so many bytes, at any address, need no two words of one way.
pub(super) fn ways_for(bytes: u32, word: u32) -> u32 {
    (bytes + word - 1).div_ceil(word).next_power_of_two()
}

/// Local memory lies in *ways*, which take turns along the addresses, a word each. There are enough
/// that no access needs two words of one way. A way is one SRAM, or one for each bank that it spans.
#[derive(Clone, Debug)]
pub struct LocalMemory {
    /// Those of the widest access, and at least the host's four.
    pub bytes: u32,
    pub word: u32,
    pub ways: u32,
    /// The words of each way.
    pub rows: u32,
    /// The units that load, which have a read port each.
    pub readers: Vec<UnitId>,
    /// A unit has a write port for each latency of its stores, since those may land together.
    pub writers: Vec<(UnitId, u16)>,
    /// The bytes of the further read port and write port that a grid's copies have.
    pub copy_bytes: Option<u32>,
    /// `None` if no two accesses can meet.
    pub banks: Option<Banks>,
    /// Some load has latency 1, so the SRAMs must answer within the cycle.
    pub on_falling_edge: bool,
}

impl LocalMemory {
    pub fn of(target: &Target, copy_bytes: Option<u32>) -> Self {
        let (mut bytes, mut unaligned) = (4, copy_bytes.unwrap_or(0));
        let (mut readers, mut writers, mut quickest) = (BTreeSet::new(), BTreeSet::new(), u16::MAX);
        for (unit, opcode) in operations(target) {
            let (operation, latency) = (target.isa.operation(opcode), target.latency(unit, opcode));
            let Some(access) = operation.meaning.access() else {
                continue;
            };
            for data_type in operation
                .types
                .iter()
                .filter(|&&it| target.runs(unit, opcode, it))
            {
                bytes = data_type.bytes().max(bytes);
                unaligned = unaligned.max(if access.is_unaligned {
                    data_type.bytes()
                } else {
                    0
                });
            }
            if operation.effect() == Effect::Load {
                readers.insert(unit);
                quickest = latency.min(quickest);
            } else {
                writers.insert((unit, latency));
            }
        }
        let mut units = readers.clone();
        units.extend(writers.iter().map(|it| it.0));
        let banks = target.datapath.banks.filter(|_| units.len() > 1);
        let word = banks.map_or(bytes, |it| it.bytes.min(bytes));
        let ways = (bytes / word).max(ways_for(unaligned, word));
        LocalMemory {
            bytes,
            word,
            ways,
            rows: target.datapath.memory.div_ceil(word * ways),
            readers: readers.into_iter().collect(),
            writers: writers.into_iter().collect(),
            copy_bytes,
            banks,
            on_falling_edge: quickest == 1,
        }
    }

    pub fn address_bits(&self) -> u32 {
        (self.word * self.ways).ilog2() + u32::from(bits_for(self.rows).max(1))
    }

    /// The units that load or store.
    pub fn units(&self) -> BTreeSet<UnitId> {
        let writers = self.writers.iter().map(|it| it.0);
        writers.chain(self.readers.iter().copied()).collect()
    }

    /// The bits of a row's number that choose a bank: the lowest, and how many.
    pub fn bank_bits(&self) -> (u32, u32) {
        let Some(banks) = self.banks else {
            return (0, 0);
        };
        let in_row = |bit: u32| {
            let below = (self.word * self.ways).ilog2();
            bit.saturating_sub(below).min(bits_for(self.rows).into())
        };
        let low = in_row(banks.bytes.ilog2());
        (low, in_row(banks.bytes.ilog2() + banks.count.ilog2()) - low)
    }

    pub fn sram(&self) -> Sram {
        let (low, bits) = self.bank_bits();
        let copies = u32::from(self.copy_bytes.is_some());
        Sram {
            count: self.ways << bits,
            words: match bits {
                0 => self.rows,
                _ => self.rows.div_ceil(1 << (low + bits)) << low,
            },
            bits: 8 * self.word,
            reads: copies + self.banks.map_or(self.readers.len() as u32, |_| 1),
            writes: copies + self.writers.len() as u32,
        }
    }
}

/// Code memory lies in banks that take turns along the addresses. Together they give the longest
/// bundle from any address.
#[derive(Clone, Debug)]
pub struct CodeMemory {
    /// Each sequencer has its own, and the host writes them all at once.
    pub copies: u32,
    pub banks: u32,
    pub bank_bytes: u32,
    pub rows: u32,
    /// The bits of a code address.
    pub address_bits: u32,
    /// 0 if the tile has no computed branch.
    pub directory_entries: u32,
    /// Every branch stalls, which leaves time for a register after the decoder.
    pub has_decode_stage: bool,
    /// A computed branch has no cycle to spare for the directory, which must answer within its own.
    pub directory_on_falling_edge: bool,
}

impl CodeMemory {
    pub fn of(target: &Target) -> Self {
        let (mut quickest, mut quickest_computed) = (u16::MAX, u16::MAX);
        for (unit, opcode) in operations(target) {
            let operation = target.isa.operation(opcode);
            if operation.effect() == Effect::Branch {
                quickest = quickest.min(target.latency(unit, opcode));
                if let Behaviour::Branch {
                    target: BranchTarget::Computed(_),
                    ..
                } = operation.meaning.action
                {
                    quickest_computed = quickest_computed.min(target.latency(unit, opcode));
                }
            }
        }
        let (encoding, capacity) = (&target.encoding, target.datapath.code_capacity());
        let bank_bytes = |row: u32| (row / 8).clamp(4, 64);
        let mut row = encoding.longest.max(8).next_power_of_two();
        if encoding.longest + bank_bytes(row) - 1 > row {
            row *= 2;
        }
        let has_decode_stage = quickest > 1;
        CodeMemory {
            copies: target.datapath.sequencers().into(),
            banks: row / bank_bytes(row),
            bank_bytes: bank_bytes(row),
            rows: capacity.div_ceil(row),
            address_bits: u32::from(bits_for(capacity + 1)).max(row.ilog2() + 1),
            directory_entries: u32::from(encoding.has_directory)
                * (capacity / BYTES_PER_DIRECTORY_ENTRY),
            has_decode_stage,
            directory_on_falling_edge: quickest_computed <= 1 + u16::from(has_decode_stage),
        }
    }

    pub fn sram(&self) -> Sram {
        Sram {
            count: self.copies * self.banks,
            words: self.rows,
            bits: 8 * self.bank_bytes,
            reads: 1,
            writes: 1,
        }
    }

    pub fn directory(&self) -> Option<Sram> {
        (self.directory_entries > 0).then_some(Sram {
            count: self.copies,
            words: self.directory_entries,
            bits: self.address_bits,
            reads: 1,
            writes: 1,
        })
    }
}
