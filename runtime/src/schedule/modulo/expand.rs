//! Unfolds a kernel into code: a prologue, the kernel, and an epilogue for each way out.
//!
//! The iterations before the first are *virtual*: their results are the loop's initial values, which
//! a move supplies in the slot where the task would issue. So the code expects its inputs only in
//! files and memory, leaves its outputs in files, and has nothing in flight at either end.

use super::Kernel;
use super::body::Body;
use crate::lir::Hop;
use crate::schedule::network::{Network, Spot};
use crate::schedule::plan::{BlockPlan, Issue, Move};
use crate::schedule::problem::{Fact, Local};
use smallvec::SmallVec;
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct Pipeline {
    pub interval: u32,
    /// The cycles of a run of one iteration.
    pub single_trip: u32,
    /// Its entry names spill slots from 0, each for itself.
    pub code: BlockPlan,
    pub hops: Vec<Hop>,
    pub exports: Vec<Fact>,
    /// For each place, the registers whose contents do not survive the loop.
    pub clobbered: Vec<u64>,
}

/// An instruction of the kernel.
struct Step {
    what: What,
    cycle: i64,
    lands: i64,
    writes: Option<Fact>,
    /// The steps whose writes it reads, each so many iterations back.
    reads: SmallVec<[(usize, i64); 3]>,
}

#[derive(Clone)]
enum What {
    Issue(Issue),
    Move(Move),
}

/// A step in one iteration.
type Instance = (usize, i64);

struct Expander<'a> {
    body: &'a Body,
    network: &'a Network,
    interval: i64,
    steps: Vec<Step>,
    /// For each place, the registers that are spoken for.
    taken: Vec<u64>,
    pipeline: Pipeline,
    /// The virtual instances that run, each as the move that it is.
    lead_in: Vec<(Instance, Move)>,
}

/// Returns nothing if there is no register or link to bring some value in or out.
pub fn expand(body: &Body, kernel: &Kernel, network: &Network) -> Option<Pipeline> {
    let mut expander = Expander {
        body,
        network,
        interval: kernel.interval.into(),
        steps: Vec::new(),
        taken: vec![0; network.places.len()],
        lead_in: Vec::new(),
        pipeline: Pipeline {
            interval: kernel.interval,
            single_trip: 0,
            code: BlockPlan {
                entry: kernel.invariants.clone(),
                ..BlockPlan::default()
            },
            hops: Vec::new(),
            exports: Vec::new(),
            clobbered: Vec::new(),
        },
    };
    expander.gather(kernel)?;
    // The kernel proper starts once every task belongs to a real iteration.
    let branch = expander.steps[body.branch].cycle;
    let latest = expander.steps[..body.tasks.len()]
        .iter()
        .map(|step| step.cycle)
        .max()?;
    let stages = ((latest - branch) as u64).div_ceil(kernel.interval.into()) as i64;
    expander.supply_initial_values(branch + (stages - 1) * expander.interval)?;
    expander.lay_out(stages);
    kernel
        .invariants
        .iter()
        .for_each(|fact| expander.taken[fact.spot.place] &= !(1 << fact.spot.index));
    Some(Pipeline {
        clobbered: expander.taken,
        ..expander.pipeline
    })
}

impl Expander<'_> {
    fn time(&self, (step, iteration): Instance) -> i64 {
        self.steps[step].cycle + iteration * self.interval
    }

    fn spare_register(&mut self, place: usize) -> Option<Spot> {
        let free = self.network.places[place].registers & !self.taken[place];
        let index = (free != 0).then(|| free.trailing_zeros())?;
        self.taken[place] |= 1 << index;
        Some(Spot { place, index })
    }

    /// Lists the steps, each task's at the task's own index, and what each reads.
    fn gather(&mut self, kernel: &Kernel) -> Option<()> {
        let (body, network) = (self.body, self.network);
        let held = kernel
            .moves
            .iter()
            .map(|step| step.to)
            .chain(kernel.invariants.iter().map(|fact| fact.spot));
        held.for_each(|spot| self.taken[spot.place] |= 1 << spot.index);
        let mut operands: Vec<Vec<Fact>> = Vec::new();
        for issue in &kernel.issues {
            let (task, choice) = (
                &body.tasks[issue.task],
                body.tasks[issue.task].choices[issue.choice],
            );
            let values = task.operands[usize::from(choice.alternative)].iter();
            operands.push(
                values
                    .zip(&issue.sources)
                    .map(|(&value, &spot)| Fact { value, spot })
                    .collect(),
            );
            let writes = task.result.zip(choice.result).map(|(value, place)| Fact {
                value,
                spot: Spot { place, index: 0 },
            });
            let mut what = What::Issue(issue.clone());
            if body.is_export(issue.task) {
                let link = network
                    .links
                    .iter()
                    .position(|link| link.resource == choice.resource)?;
                let (value, to) = (task.uses[0], self.spare_register(network.links[link].to)?);
                self.pipeline.exports.push(Fact { value, spot: to });
                what = What::Move(Move {
                    cycle: 0,
                    link,
                    value,
                    from: issue.sources[0],
                    to,
                });
            }
            let (cycle, lands) = (issue.cycle.into(), (issue.cycle + choice.latency).into());
            self.steps.push(Step {
                what,
                cycle,
                lands,
                writes,
                reads: SmallVec::new(),
            });
        }
        for step in &kernel.moves {
            operands.push(vec![step.reads()]);
            let (cycle, lands) = (step.cycle.into(), step.lands(network).into());
            self.steps.push(Step {
                what: What::Move(*step),
                cycle,
                lands,
                writes: Some(step.writes()),
                reads: SmallVec::new(),
            });
        }
        for (reader, operands) in operands.into_iter().enumerate() {
            for Fact { value, spot } in operands {
                let Some(source) = body.sources[value] else {
                    continue;
                };
                let (fact, distance) = (
                    Some(Fact {
                        value: source.value,
                        spot,
                    }),
                    i64::from(source.distance),
                );
                let time = self.time((reader, distance));
                let writers = (0..self.steps.len())
                    .filter(|&s| self.steps[s].writes == fact && self.steps[s].lands <= time);
                let writer = writers.max_by_key(|&step| self.steps[step].lands)?;
                self.steps[reader].reads.push((writer, distance));
            }
        }
        Some(())
    }

    /// Works out the virtual instances that real ones read. The prologue ends with cycle `end`.
    fn supply_initial_values(&mut self, end: i64) -> Option<()> {
        let reads = self.steps.iter().flat_map(|step| &step.reads);
        let mut wanted: Vec<Instance> = reads
            .flat_map(|&(writer, distance)| (-distance..0).map(move |j| (writer, j)))
            .collect();
        let depth = |value: Local| {
            self.body
                .sources
                .iter()
                .flatten()
                .filter(|s| s.value == value)
                .map(|s| s.distance)
                .max()
        };
        let mut known = BTreeSet::new();
        while let Some(instance @ (index, iteration)) = wanted.pop() {
            if !known.insert(instance) {
                continue;
            }
            let step = &self.steps[index];
            let Fact { value, spot } = step.writes?;
            let param = self
                .body
                .parameter(self.body.sources[value]?.task, -iteration as u32)?;
            let first_write = |other: &Step| {
                let written = other.writes.filter(|fact| fact.spot == spot)?;
                Some(other.lands - i64::from(depth(written.value)?) * self.interval)
            };
            let is_first = self.steps.iter().filter_map(first_write).min()
                == Some(step.lands + iteration * self.interval);
            match step.what.clone() {
                // Nothing writes the register before this would, so the value can start there.
                What::Move(_)
                    if is_first
                        && self.network.is_file(spot.place)
                        && self.time(instance) <= end =>
                {
                    self.pipeline.code.entry.push(Fact { value: param, spot });
                }
                What::Move(copy) => {
                    wanted.extend(step.reads.iter().map(|&(writer, _)| (writer, iteration)));
                    self.lead_in.push((instance, copy));
                }
                What::Issue(issue) => {
                    let stand_in = self.stand_in(&issue, param, spot)?;
                    self.lead_in.push((instance, stand_in));
                }
            }
        }
        Some(())
    }

    /// A move that lands an initial value just as the issue would land its result.
    fn stand_in(&mut self, issue: &Issue, value: Local, to: Spot) -> Option<Move> {
        let (network, choice) = (
            self.network,
            self.body.tasks[issue.task].choices[issue.choice],
        );
        network.places[to.place].links_in.iter().find_map(|&index| {
            let link = &network.links[index];
            if (link.resource, link.latency) != (choice.resource, choice.latency) {
                return None;
            }
            let from = match *link
                .sources
                .iter()
                .find(|&&source| !network.is_transient(source))?
            {
                place if place == network.memory => Spot {
                    place,
                    index: self.pipeline.code.entry.len() as u32,
                },
                file => self.spare_register(file)?,
            };
            self.pipeline.code.entry.push(Fact { value, spot: from });
            Some(Move {
                cycle: 0,
                link: index,
                value,
                from,
                to,
            })
        })
    }

    fn lay_out(&mut self, stages: i64) {
        let real = (0..self.steps.len()).map(|step| self.time((step, 0)));
        let begin = real
            .chain(
                self.lead_in
                    .iter()
                    .map(|&(instance, _)| self.time(instance)),
            )
            .min()
            .unwrap_or(0);
        let mut start = begin;
        for last in 0..=stages {
            let branch = self.time((self.body.branch, last));
            // A loop that is all kernel must fill a whole interval too.
            if last == stages {
                start = start.min(branch + 1 - self.interval);
            }
            let kernel_start = (branch + 1 - self.interval).max(start);
            let (origin, mut in_flight) = (self.pipeline.code.length as i64 - start, branch + 1);
            for step in 0..self.steps.len() {
                let Step { cycle, lands, .. } = self.steps[step];
                let iterations = (start - cycle + self.interval - 1).div_euclid(self.interval)
                    ..=(branch - cycle).div_euclid(self.interval);
                in_flight = in_flight.max(lands + iterations.end() * self.interval);
                for iteration in iterations {
                    let is_in_kernel =
                        last == stages && self.time((step, iteration)) >= kernel_start;
                    self.emit((step, iteration), origin, is_in_kernel);
                }
            }
            let rest = self.epilogue(last, branch);
            let lands = rest
                .iter()
                .map(|&(step, iteration)| self.steps[step].lands + iteration * self.interval);
            let end =
                lands
                    .fold(in_flight, i64::max)
                    .max(if last < stages { branch + 2 } else { 0 });
            rest.into_iter()
                .for_each(|instance| self.emit(instance, origin, false));
            self.pipeline.code.length = (origin + end) as u32;
            let to = origin + if last == stages { kernel_start } else { end };
            self.pipeline.hops.push(Hop::Branch {
                cycle: (origin + branch) as u32,
                to: to as u32,
            });
            if last < stages {
                self.pipeline.hops.push(Hop::Leave {
                    cycle: self.pipeline.code.length - 1,
                    unit: self.branch_unit(),
                    to: 0,
                });
            }
            if last == 0 {
                self.pipeline.single_trip = self.pipeline.code.length;
            }
            start = branch + 1;
        }
        for hop in &mut self.pipeline.hops {
            if let Hop::Leave { to, .. } = hop {
                *to = self.pipeline.code.length;
            }
        }
    }

    fn branch_unit(&self) -> bowyer_model::UnitId {
        self.body.tasks[self.body.branch].choices[0].unit
    }

    /// What still has to issue after cycle `branch` for the iterations up to `last` to be complete.
    fn epilogue(&self, last: i64, branch: i64) -> BTreeSet<Instance> {
        let tasks = 0..self.body.tasks.len();
        let iterations = |task| {
            if self.body.is_export(task) {
                last..=last
            } else {
                0..=last
            }
        };
        let mut wanted: Vec<Instance> = tasks
            .flat_map(|task| iterations(task).map(move |j| (task, j)))
            .collect();
        let mut rest = BTreeSet::new();
        while let Some(instance @ (step, iteration)) = wanted.pop() {
            let is_stand_in = iteration < 0 && step < self.body.tasks.len();
            if self.time(instance) > branch && rest.insert(instance) && !is_stand_in {
                wanted.extend(
                    self.steps[step]
                        .reads
                        .iter()
                        .map(|&(writer, distance)| (writer, iteration - distance)),
                );
            }
        }
        rest
    }

    /// A virtual instance is left out unless it is needed, or shares its bundle with real ones.
    fn emit(&mut self, instance @ (step, iteration): Instance, origin: i64, is_in_kernel: bool) {
        let cycle = (origin + self.time(instance)) as u32;
        let what = match self.lead_in.iter().find(|(known, _)| *known == instance) {
            Some(&(_, copy)) => What::Move(copy),
            None if iteration >= 0 || is_in_kernel => self.steps[step].what.clone(),
            None => return,
        };
        match what {
            What::Issue(issue) => self.pipeline.code.issues.push(Issue { cycle, ..issue }),
            What::Move(copy) => self.pipeline.code.moves.push(Move { cycle, ..copy }),
        }
    }
}
