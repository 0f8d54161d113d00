//! Where a tile's cycles go: to dependences, to the number of its units, and to routing.

use super::Counts;
use super::list::{FreeRouting, Timing, list_schedule};
use bowyer_model::{Target, UnitId};
use bowyer_runtime::Program;
use bowyer_runtime::inspect::{self, Block, Code, Node};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

pub struct Losses {
    pub total: Split,
    /// In the order of [`Code::blocks`]. A listing that runs as it stands has none.
    pub blocks: Vec<Split>,
    /// By unit type, the cycles lost to unit counts in blocks whose busiest units have that type.
    pub scarce: Vec<f64>,
}

/// The cycles of the same operations on four machines, each more real than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// With any number of units and free routing, no schedule takes fewer.
    pub dependences: f64,
    /// With the tile's units and free routing, no schedule takes fewer.
    pub unit_bound: f64,
    /// There, the best schedule known: a list schedule, or the real one if that is shorter.
    pub unit_schedule: f64,
    /// On the tile.
    pub cycles: f64,
}

impl Split {
    /// An estimate, which may be too high by `unit_schedule - unit_bound`.
    pub fn units(&self) -> f64 {
        self.unit_schedule - self.dependences
    }

    /// An estimate, which may be too low by as much. It includes what the scheduler missed.
    pub fn routing(&self) -> f64 {
        self.cycles - self.unit_schedule
    }
}

impl Losses {
    pub fn new(program: &Program, code: &Code, counts: &Counts) -> Losses {
        let target = inspect::target(program);
        let mut losses = Losses {
            total: Split::default(),
            blocks: Vec::new(),
            scarce: vec![0.0; target.isa.unit_types.len()],
        };
        for (graph, block) in inspect::graphs(program).blocks.iter().zip(&code.blocks) {
            let (split, busiest) = split(&graph.nodes, block, counts);
            for &unit in &busiest {
                let unit_type = usize::from(target.unit(unit).unit_type);
                losses.scarce[unit_type] += split.units() / busiest.len() as f64;
            }
            losses.total.dependences += split.dependences;
            losses.total.unit_bound += split.unit_bound;
            losses.total.unit_schedule += split.unit_schedule;
            losses.total.cycles += split.cycles;
            losses.blocks.push(split);
        }
        losses
    }

    /// The unit type whose number costs most, if any costs anything.
    pub fn scarcest<'t>(&self, target: &'t Target) -> Option<&'t str> {
        let types = self.scarce.iter().zip(target.isa.unit_types.iter());
        let (cycles, unit_type) = types.max_by(|a, b| a.0.total_cmp(b.0))?;
        (*cycles > 0.0).then_some(&unit_type.name)
    }
}

fn split(nodes: &[Node], block: &Block, counts: &Counts) -> (Split, Vec<UnitId>) {
    let cycles = counts.cycles(block.bundles.clone());
    if cycles == 0.0 {
        return Default::default();
    }
    let timing = Timing::new(nodes);
    let (crowded, busiest) = unit_bound(nodes, &timing);
    let listed = list_schedule(nodes, &timing, &mut FreeRouting::new(nodes)).length;
    let once = [
        timing.critical_path,
        crowded.max(timing.critical_path),
        listed,
    ];
    let runs = counts.runs(block);
    let levels = match &block.pipeline {
        None => once.map(|length| runs * f64::from(length)),
        // Each iteration but the last takes an interval, and the last takes its whole length.
        Some(it) => {
            let repeats: f64 = it.tests.iter().map(|&test| counts.jumps[test]).sum();
            let both = it.recurrence_bound.max(it.resource_bound);
            let intervals = [it.recurrence_bound, both, both];
            std::array::from_fn(|level| {
                let interval = intervals[level].min(once[level]);
                repeats * f64::from(interval) + (runs - repeats) * f64::from(once[level])
            })
        }
    };
    let [dependences, unit_bound, listed] = levels;
    let split = Split {
        dependences,
        unit_bound,
        unit_schedule: listed.min(cycles),
        cycles,
    };
    (split, busiest)
}

/// The operations confined to some units need cycles enough for all, between the time that the
/// first can start and the time that the last needs afterwards. Returns the worst such units.
fn unit_bound(nodes: &[Node], timing: &Timing) -> (u32, Vec<UnitId>) {
    let mut groups = BTreeMap::<BTreeSet<UnitId>, Vec<usize>>::new();
    for (index, node) in nodes.iter().enumerate() {
        let units = node.units.iter().map(|unit| unit.0).collect();
        groups.entry(units).or_default().push(index);
    }
    let bound = |units: &BTreeSet<UnitId>| {
        let confined = groups.iter().filter(|(own, _)| own.is_subset(units));
        let spans = confined
            .flat_map(|(_, members)| members)
            .map(|&node| (timing.asap[node], timing.distance_to_sink(node)));
        let forwards = crowd(spans.clone().collect(), units.len());
        let backwards = crowd(
            spans.map(|(head, tail)| (tail, head)).collect(),
            units.len(),
        );
        (forwards.max(backwards), units.iter().copied().collect())
    };
    groups.keys().map(bound).max().unwrap_or_default()
}

/// Only counts a crowd that outnumbers the units, since any other is the critical path's doing.
fn crowd(mut spans: Vec<(u32, u32)>, units: usize) -> u32 {
    spans.sort_unstable_by(|a, b| b.cmp(a));
    let (mut bound, mut least_tail) = (0, u32::MAX);
    for (others, (head, tail)) in spans.into_iter().enumerate() {
        least_tail = least_tail.min(tail);
        if others >= units {
            bound = bound.max(head + (others / units) as u32 + least_tail);
        }
    }
    bound
}
