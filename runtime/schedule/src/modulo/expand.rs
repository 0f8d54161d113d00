//! Unfolds a kernel into code: a prologue, the kernel, and an epilogue for each way out.
//!
//! The iterations before the first are *virtual*: their results are the loop's initial values, which
//! a move supplies in the slot where the task would issue. So the code expects its inputs only in
//! files and memory, leaves its outputs in files, and has nothing in flight at either end.

use super::Kernel;
use super::body::Body;
use crate::network::{Network, Spot};
use crate::plan::{BlockPlan, Issue, Move};
use crate::problem::{Fact, Local};
use bowyer_machine::lir::Hop;
use bowyer_model::CopyKind;
use smallvec::SmallVec;
use std::cmp::Reverse;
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
    expander.pipeline.close_gaps(network);
    kernel
        .invariants
        .iter()
        .for_each(|fact| expander.taken[fact.spot.place] &= !(1 << fact.spot.index));
    Some(Pipeline {
        clobbered: expander.taken,
        ..expander.pipeline
    })
}

impl Pipeline {
    /// Removes the idle cycles among the moves that precede the first operation and the kernel.
    fn close_gaps(&mut self, network: &Network) {
        let issues = self.code.issues.iter().map(|issue| issue.cycle);
        let end = issues.chain(self.hops.iter().map(|hop| hop.ends().1)).min();
        let is_idle = |cycle: &u32| {
            let mut moves = self.code.moves.iter();
            !moves.any(|step| (step.cycle..step.lands(network)).contains(cycle))
        };
        let idle: Vec<u32> = (0..end.unwrap_or(0)).filter(is_idle).collect();
        let close = |cycle: &mut u32| *cycle -= idle.partition_point(|it| it < cycle) as u32;
        self.code.for_each_cycle(close);
        for hop in &mut self.hops {
            let (Hop::Branch { cycle, to } | Hop::Leave { cycle, to, .. }) = hop;
            close(cycle);
            close(to);
        }
        close(&mut self.code.length);
        close(&mut self.single_trip);
    }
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

    /// The cycle in which the first iteration starts.
    fn start(&self) -> i64 {
        self.steps.iter().map(|step| step.cycle).min().unwrap_or(0)
    }

    /// Works out the virtual instances that real ones read. The prologue ends with cycle `end`.
    fn supply_initial_values(&mut self, end: i64) -> Option<()> {
        let mut wanted = vec![BTreeSet::new(); self.steps.len()];
        for &(writer, distance) in self.steps.iter().flat_map(|step| &step.reads) {
            wanted[writer].extend(-distance..0);
        }
        // A move comes after what it reads, so this order meets each step with all its readers known.
        let mut order: Vec<usize> = (0..self.steps.len()).collect();
        order.sort_by_key(|&step| Reverse(self.steps[step].cycle));
        for index in order {
            for (rank, iteration) in std::mem::take(&mut wanted[index]).into_iter().enumerate() {
                let (instance, step) = ((index, iteration), &self.steps[index]);
                let Fact { value, spot } = step.writes?;
                let task = self.body.sources[value]?.task;
                let param = self.body.parameter(task, -iteration as u32)?;
                let copy = match step.what {
                    What::Move(copy) => copy,
                    What::Issue(ref issue) => {
                        let choice = self.body.tasks[task].choices[issue.choice];
                        let stand_in =
                            self.stand_in(choice.resource, choice.latency, param, spot)?;
                        self.lead_in.push((instance, stand_in));
                        continue;
                    }
                };
                let (source, link) = (step.reads[0].0, &self.network.links[copy.link]);
                let is_prologue = self.time(instance) <= end;
                if is_prologue && rank == 0 && self.is_untouched_before(instance) {
                    self.pipeline.code.entry.push(Fact { value: param, spot });
                    continue;
                }
                // What passes a value on can as well fetch it from its file, and save the way there.
                let is_far = self.time((source, iteration)) < self.start();
                let shortcut = (is_prologue && is_far && matches!(link.kind, CopyKind::Copy(_)))
                    .then(|| self.stand_in(link.resource, link.latency, param, spot));
                let shortcut = shortcut.flatten();
                wanted[source].extend(shortcut.is_none().then_some(iteration));
                self.lead_in.push((instance, shortcut.unwrap_or(copy)));
            }
        }
        Some(())
    }

    /// Whether the instance writes a file register that no other step can have written yet.
    fn is_untouched_before(&self, (index, iteration): Instance) -> bool {
        let depth = |value: Local| {
            let sources = self.body.sources.iter().flatten();
            let ages = sources.filter(|it| it.value == value).map(|it| it.distance);
            i64::from(ages.max().unwrap_or(0))
        };
        let lands = self.steps[index].lands + iteration * self.interval;
        let Some(Fact { spot, .. }) = self.steps[index].writes else {
            return false;
        };
        let comes_first = |(other, step): (usize, &Step)| {
            let written = step.writes.filter(|it| it.spot == spot && other != index);
            written.is_some_and(|it| step.lands - depth(it.value) * self.interval < lands)
        };
        self.network.is_file(spot.place) && !self.steps.iter().enumerate().any(comes_first)
    }

    /// A move that lands an initial value just as a step with that resource and latency would.
    fn stand_in(&mut self, resource: usize, latency: u32, value: Local, to: Spot) -> Option<Move> {
        let network = self.network;
        network.places[to.place].links_in.iter().find_map(|&index| {
            let link = &network.links[index];
            if (link.resource, link.latency) != (resource, latency) {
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
        let virtuals = self
            .lead_in
            .iter()
            .map(|&(instance, _)| self.time(instance));
        let mut start = virtuals.fold(self.start(), i64::min);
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
            let is_run = iteration >= 0 || self.lead_in.iter().any(|it| it.0 == instance);
            if is_run && self.time(instance) > branch && rest.insert(instance) && !is_stand_in {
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
