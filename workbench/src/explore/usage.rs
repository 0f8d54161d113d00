//! What one run used of a tile, in the few whole numbers that the journal keeps.

use crate::analyze::{self, Counts, Link, Losses, UnitUsage};
use bowyer_model::UnitId;
use bowyer_runtime::{Program, inspect};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Usage {
    /// By unit: the program's operations, added moves, and the most file registers live at once.
    pub units: Vec<(u64, u64, u16)>,
    /// The source, the reader and the reads of each link that was used.
    pub links: Vec<(UnitId, UnitId, u64)>,
    /// The same, for values that took a bus or a copy because there was no link.
    pub detours: Vec<(UnitId, UnitId, u64)>,
    pub buses: Vec<u64>,
    /// By unit type: the cycles that more such units would save.
    pub scarcity: Vec<u64>,
    pub spills: u64,
}

impl Usage {
    pub fn new(program: &Program, counts: &Counts) -> Self {
        let code = inspect::code(program);
        let usage = analyze::Usage::new(&code, counts, inspect::target(program));
        let unit = |it: &UnitUsage| {
            let moves = whole(it.copies + it.spills);
            (whole(it.operations), moves, it.most_live as u16)
        };
        let used = |links: &[Link]| {
            let used = links.iter().filter(|it| it.reads > 0.0);
            used.map(|it| (it.from, it.to, whole(it.reads))).collect()
        };
        let scarcity = Losses::new(program, &code, counts).scarce;
        Usage {
            units: usage.units.iter().map(unit).collect(),
            links: used(&usage.links),
            detours: used(&usage.detours),
            buses: usage.buses.iter().copied().map(whole).collect(),
            scarcity: scarcity.into_iter().map(whole).collect(),
            spills: whole(usage.units.iter().map(|it| it.spills).sum()),
        }
    }
}

fn whole(count: f64) -> u64 {
    count.ceil() as u64
}
