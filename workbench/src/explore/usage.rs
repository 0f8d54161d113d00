//! What one run used of a tile, in the few numbers that the journal keeps.

use crate::analyze::{self, Counts, Link, Losses, UnitUsage};
use crate::synth::Activity;
use bowyer_model::UnitId;
use bowyer_runtime::Program;
use bowyer_runtime::inspect::{self, Code};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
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
    /// As the report has them, and the least code memory that holds them.
    pub code_bytes: u64,
    pub code_memory: u64,
    pub activity: Activity,
}

impl Usage {
    pub fn new(program: &Program, code: &Code, counts: &Counts) -> Self {
        let (target, size) = (inspect::target(program), inspect::code_size(program));
        let usage = analyze::Usage::new(code, counts, target);
        let unit = |it: &UnitUsage| {
            let moves = whole(it.copies + it.spills);
            (whole(it.operations), moves, it.most_live as u16)
        };
        let used = |links: &[Link]| {
            let used = links.iter().filter(|it| it.reads > 0.0);
            used.map(|it| (it.from, it.to, whole(it.reads))).collect()
        };
        let scarcity = Losses::new(program, code, counts).scarce;
        Usage {
            units: usage.units.iter().map(unit).collect(),
            links: used(&usage.links),
            detours: used(&usage.detours),
            buses: usage.buses.iter().copied().map(whole).collect(),
            scarcity: scarcity.into_iter().map(whole).collect(),
            spills: whole(usage.units.iter().map(|it| it.spills).sum()),
            code_bytes: size.map_or(0, |it| it.total(target)),
            code_memory: size.map_or(0, |it| it.capacity()),
            activity: Activity::new(target, code, counts),
        }
    }
}

fn whole(count: f64) -> u64 {
    count.ceil() as u64
}
