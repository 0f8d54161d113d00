//! What the ways of branching cost on a tile, in cycles.

use crate::jumps::Jumps;
use bowyer_ir::forms::{branch_stall, branches_compare};
use bowyer_model::{DataType, Target};

/// No table has more entries than this, nor takes more than a thirty-second of memory.
const MOST_ENTRIES: u32 = 4096;

#[derive(Clone, Copy)]
pub struct Branching {
    /// Of a comparison and its branch, if that is not taken.
    pub test: f64,
    /// What a taken branch adds.
    pub stall: f64,
    /// Of loading an entry of a table and branching there, if the tile can branch to a register.
    pub lookup: Option<f64>,
    pub most_entries: u32,
}

impl Branching {
    pub fn new(target: &Target, jumps: &Jumps) -> Self {
        let isa = &target.isa;
        let loads = target.placements(isa.roles.load, DataType::U32);
        let load = loads.map(|it| it.latency).min().unwrap_or(1);
        Branching {
            test: if branches_compare(target) { 1.0 } else { 2.0 },
            stall: branch_stall(target).into(),
            lookup: (jumps.to_register()).map(|jump| f64::from(load) + f64::from(jump.latency)),
            most_entries: MOST_ENTRIES.min(target.datapath.memory / 4 / 32),
        }
    }
}
