//! Prices a memory from its bits and ports, in multiples of a library's own gate.
//!
//! docs/synthesis.md gives the published macros that the constants come from.

use super::liberty::Technology;
use super::part::Part;
use bowyer_specgen::hardware::{Design, Sram};

/// In NAND gates: a bit, and the amplifier and driver of each bit of the word.
const BIT_AREA: f64 = 0.48;
const COLUMN_AREA: f64 = 78.0;

/// In FO4 delays: the access to the smallest macro, and what each doubling adds.
const SMALLEST_BITS: f64 = 2048.0;
const SMALLEST_ACCESS: f64 = 10.4;
const DOUBLING_ACCESS: f64 = 2.15;
const SETUP: f64 = 2.5;

/// In charges of a gate's input: each bit of the word, for each root of the macro's bits.
const BIT_ENERGY: f64 = 0.6;

/// Some alike macros: the banks or ways of one memory.
#[derive(Clone, Copy)]
pub struct Memory {
    pub part: Part,
    pub sram: Sram,
    pub ports: u32,
}

impl Memory {
    /// Those of one tile.
    pub fn all(design: &Design) -> Vec<Memory> {
        let parts = [Part::LocalMemory, Part::CodeMemory, Part::Directory];
        (parts.into_iter().filter_map(|it| Memory::of(design, it))).collect()
    }

    pub fn of(design: &Design, part: Part) -> Option<Memory> {
        // The host writes code only while nothing is fetched, so one port serves both.
        let (sram, ports) = match (part, design.memory.sram()) {
            (Part::LocalMemory, sram) => (sram, sram.reads + sram.writes),
            (Part::CodeMemory, _) => (design.code.sram(), 1),
            (Part::Directory, _) => (design.code.directory()?, 1),
            // A beat either reads or writes.
            (Part::CommonMemory, _) => (design.hub?.sram(), 1),
            _ => return None,
        };
        Some(Memory { part, sram, ports })
    }

    /// A further port lengthens a macro's wires as much as further bits would.
    fn extent(&self) -> f64 {
        f64::from(self.sram.words) * f64::from(self.sram.bits) * f64::from(self.ports)
    }

    /// Of all the macros.
    pub fn area(&self, technology: &Technology) -> f64 {
        let columns = f64::from(self.sram.bits) * f64::from(self.ports);
        let gates = BIT_AREA * self.extent() + COLUMN_AREA * columns;
        f64::from(self.sram.count) * gates * technology.gate_area
    }

    pub fn access_ns(&self, technology: &Technology) -> f64 {
        let doublings = (self.extent() / SMALLEST_BITS).log2().max(0.0);
        (SMALLEST_ACCESS + DOUBLING_ACCESS * doublings) * technology.fo4_ns
    }

    pub fn setup_ns(technology: &Technology) -> f64 {
        SETUP * technology.fo4_ns
    }

    /// To read or write a word of one macro.
    pub fn access_pj(&self, technology: &Technology) -> f64 {
        let charge = technology.gate_pf * technology.volts.powi(2);
        BIT_ENERGY * self.extent().sqrt() * f64::from(self.sram.bits) * charge
    }
}
