//! Where a tile's cycles go: to dependences, to the number of its units, to routing and to stalls.
//!
//! The same operations, in the same blocks, are timed on two imaginary machines where routing is
//! free: one with any number of units, and one with the tile's. Each gets a lower bound, which is
//! proved, and an estimate of what the compiler would achieve there. The differences between the
//! two estimates and the cycles in which a bundle issues are three shares. The stalls are the fourth.
//! No bound counts them, since another layout or another schedule may avoid them.
//!
//! Blocks run one after another, but the iterations of a loop of one block may overlap. Such a loop
//! takes its initiation interval for each iteration that another follows, and the block's whole
//! length for the last. That holds whether or not it was pipelined on this tile, since it may be on
//! a better one.

use super::bounds::{UnitGroup, unit_groups};
use super::counts::{Counts, StallCycles};
use super::list::{FreeRouting, Timing, list_schedule};
use bowyer_model::{Target, UnitId};
use bowyer_runtime::Program;
use bowyer_runtime::inspect::{self, Block, Code, Node};
use serde::Serialize;

pub struct Losses {
    pub total: Split,
    /// In the order of [`Code::blocks`]. A listing that runs as it stands has none.
    pub blocks: Vec<Split>,
    /// By unit type, an estimate of the cycles that more such units would save by themselves.
    savings: Vec<f64>,
    /// The same, plus its part of the cycles that only more units of several types would save.
    pub scarce: Vec<f64>,
}

/// The cycles of the same operations on the two machines with free routing, and on the tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// With any number of units, no schedule takes fewer.
    pub dependences: f64,
    /// The estimate there. It is higher only for a loop that the compiler would not pipeline.
    pub dependence_schedule: f64,
    /// With the tile's units, no schedule takes fewer.
    pub unit_bound: f64,
    /// The estimate there: a list schedule, or the real one if that is shorter.
    pub unit_schedule: f64,
    /// On the tile, stalls included.
    pub cycles: f64,
    pub stalls: StallCycles,
}

impl Split {
    pub fn units(&self) -> f64 {
        self.unit_schedule - self.dependence_schedule
    }

    /// This includes whatever the scheduler missed.
    pub fn routing(&self) -> f64 {
        self.issuing() - self.unit_schedule
    }

    /// The cycles in which a bundle issues.
    pub fn issuing(&self) -> f64 {
        self.cycles - self.stalls.total()
    }

    fn add(&mut self, other: Split) {
        self.dependences += other.dependences;
        self.dependence_schedule += other.dependence_schedule;
        self.unit_bound += other.unit_bound;
        self.unit_schedule += other.unit_schedule;
        self.cycles += other.cycles;
        self.stalls = self.stalls.plus(other.stalls);
    }
}

impl Losses {
    pub fn new(program: &Program, code: &Code, counts: &Counts) -> Losses {
        let target = inspect::target(program);
        let mut losses = Losses {
            total: Split::default(),
            blocks: Vec::new(),
            savings: vec![0.0; target.isa.unit_types.len()],
            scarce: vec![0.0; target.isa.unit_types.len()],
        };
        for (graph, block) in inspect::graphs(program).blocks.iter().zip(&code.blocks) {
            let (cycles, mut split) = (counts.cycles(block.bundles.clone()), Split::default());
            if cycles > 0.0 {
                let model = BlockModel::new(&graph.nodes, block, counts);
                split = model.split(cycles, counts.stalled(block.bundles.clone()));
                if split.units() > 0.0 {
                    losses.blame_units(&model, split.units(), target);
                }
            }
            losses.total.add(split);
            losses.blocks.push(split);
        }
        losses
    }

    /// Shares out the cycles that a block loses to unit counts among the unit types.
    fn blame_units(&mut self, model: &BlockModel, lost: f64, target: &Target) {
        let mut savings = model.savings(target);
        let add = |sums: &mut [f64], savings: &[f64]| {
            (sums.iter_mut().zip(savings)).for_each(|(sum, saving)| *sum += saving.min(lost));
        };
        add(&mut self.savings, &savings);
        if savings.iter().all(|&it| it == 0.0) {
            savings = model.joint_losses(target);
        }
        add(&mut self.scarce, &savings);
    }

    /// The unit type of which more would save most, if any would save anything.
    pub fn scarcest<'t>(&self, target: &'t Target) -> Option<&'t str> {
        Some(&target.isa.unit_types[self.scarcest_index()?].name)
    }

    /// What more units of only that type would save.
    pub fn scarcest_saving(&self) -> f64 {
        self.scarcest_index().map_or(0.0, |it| self.savings[it])
    }

    fn scarcest_index(&self) -> Option<usize> {
        let types = (0..self.scarce.len()).filter(|&it| self.scarce[it] > 0.0);
        types.max_by(|&a, &b| self.scarce[a].total_cmp(&self.scarce[b]))
    }
}

/// A block and how often it ran, to be timed on machines with free routing.
struct BlockModel<'a> {
    nodes: &'a [Node],
    timing: Timing,
    groups: Vec<UnitGroup>,
    runs: f64,
    /// The runs that the next one may overlap.
    repeats: f64,
    recurrence_bound: u32,
    is_pipelinable: bool,
}

impl<'a> BlockModel<'a> {
    fn new(nodes: &'a [Node], block: &Block, counts: &Counts) -> Self {
        let repetition = block.repetition.as_ref();
        BlockModel {
            nodes,
            timing: Timing::new(nodes),
            groups: unit_groups(nodes),
            runs: counts.runs(block),
            repeats: counts.repeats(block),
            recurrence_bound: repetition.map_or(1, |it| it.recurrence_bound),
            is_pipelinable: repetition.is_some_and(|it| it.is_pipelinable),
        }
    }

    fn split(&self, cycles: f64, stalls: StallCycles) -> Split {
        let issuing = cycles - stalls.total();
        let critical_path = self.timing.critical_path;
        let lengths = self.groups.iter().map(|it| it.least_length(&self.timing));
        let least_length = lengths.fold(critical_path, u32::max);
        Split {
            dependences: self.cycles(self.recurrence_bound, critical_path),
            dependence_schedule: self.estimate(&|_| false).min(issuing),
            unit_bound: self.cycles(self.least_interval(&|_| true), least_length),
            unit_schedule: self.estimate(&|_| true).min(issuing),
            cycles,
            stalls,
        }
    }

    /// By unit type, the cycles that any number of such units would save.
    fn savings(&self, target: &Target) -> Vec<f64> {
        let real = self.estimate(&|_| true);
        let saving = |own| real - self.estimate(&|unit| target.unit(unit).unit_type != own);
        (0..target.isa.unit_types.len() as u16)
            .map(|it| saving(it).max(0.0))
            .collect()
    }

    /// No type helps by itself if two are equally busy. This shares the loss among the types that
    /// would cost most if all others were unlimited.
    fn joint_losses(&self, target: &Target) -> Vec<f64> {
        let ideal = self.estimate(&|_| false);
        let alone = |own| self.estimate(&|unit| target.unit(unit).unit_type == own) - ideal;
        let losses: Vec<_> = (0..target.isa.unit_types.len() as u16).map(alone).collect();
        let worst = losses.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let ties = losses.iter().filter(|&&it| it == worst).count() as f64;
        let share = |&loss| if loss == worst { loss / ties } else { 0.0 };
        losses.iter().map(share).collect()
    }

    /// The cycles that the compiler would achieve if only the `is_limited` units were limited in number.
    fn estimate(&self, is_limited: &dyn Fn(UnitId) -> bool) -> f64 {
        let units = &mut FreeRouting::new(self.nodes, is_limited);
        let length = list_schedule(self.nodes, &self.timing, units).length;
        match self.is_pipelinable {
            true => self.cycles(self.least_interval(is_limited), length),
            false => self.cycles(length, length),
        }
    }

    fn least_interval(&self, is_limited: &dyn Fn(UnitId) -> bool) -> u32 {
        let limited = self.groups.iter().filter(|it| it.units().all(is_limited));
        (limited.map(UnitGroup::least_interval)).fold(self.recurrence_bound, u32::max)
    }

    fn cycles(&self, interval: u32, length: u32) -> f64 {
        self.repeats * f64::from(interval.min(length))
            + (self.runs - self.repeats) * f64::from(length)
    }
}
