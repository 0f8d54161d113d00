//! What the tiles of a grid share: common memory, and the way to it.

use super::memories::{Sram, operations, ways_for};
use crate::encoding::bits_for;
use bowyer_model::{CommonMemory, Target};

/// Common memory lies in ways, as [local memory](super::LocalMemory) does.
#[derive(Clone, Copy, Debug)]
pub struct Hub {
    pub memory: CommonMemory,
    /// Those of the ports that copies use: the bandwidth, and at least the host's four.
    pub bytes: u32,
    pub word: u32,
    pub ways: u32,
    pub rows: u32,
}

impl Hub {
    /// `None` if no unit calls the grid.
    pub fn of(target: &Target) -> Option<Hub> {
        operations(target).find(|it| target.isa.operation(it.1).calls_grid())?;
        let memory = target.datapath.common_memory.unwrap_or_default();
        let bytes = memory.bandwidth.max(4);
        let word = bytes.next_power_of_two().min(16);
        let ways = ways_for(bytes, word);
        Some(Hub {
            memory,
            bytes,
            word,
            ways,
            rows: memory.bytes.div_ceil(word * ways),
        })
    }

    fn row_bits(&self) -> u32 {
        bits_for(self.rows).max(1).into()
    }

    pub fn address_bits(&self) -> u32 {
        (self.word * self.ways).ilog2() + self.row_bits()
    }

    /// What a tile sends to common memory in a cycle: two flags, an address, a mask and data.
    pub fn beat_bits(&self) -> u32 {
        2 + self.address_bits() + 9 * self.bytes
    }

    /// Those of the module `tile_hub`, but for the number of tiles.
    pub fn parameters(&self) -> [(&'static str, u32); 7] {
        [
            ("COMMON", self.memory.bytes),
            ("BYTES", self.bytes),
            ("WORD", self.word),
            ("WAYS", self.ways),
            ("WORDS", self.rows),
            ("ROW", self.row_bits()),
            ("OFFSET", (self.word * self.ways).ilog2()),
        ]
    }

    pub fn sram(&self) -> Sram {
        Sram {
            count: self.ways,
            words: self.rows,
            bits: 8 * self.word,
            reads: 1,
            writes: 1,
        }
    }
}
