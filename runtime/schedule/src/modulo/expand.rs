//! Unfolds a kernel into code: a prologue, the kernel, and an epilogue for each way out.
//!
//! The code is cut into *stages*, each of which ends with the branch of one iteration. The last stage
//! is the kernel proper, in which every task belongs to a real iteration. After each stage comes an
//! epilogue that completes the iterations begun so far, for when that branch leaves the loop.
//!
//! The first iterations read results of iterations that never ran, namely the initial values of the
//! phis. Those *virtual* iterations have negative numbers. Where one's task would issue, a move takes
//! its slot and lands the initial value, which then follows the kernel's own route.

use super::body::Body;
use super::kernel::{Kernel, Pipeline};
use super::steps::{Instruction, StepId, Steps, steps};
use crate::problem::*;
use crate::sat::ValueSource;
use bowyer_machine::lir::Hop;
use bowyer_model::CopyKind;
use cranelift_entity::{EntityRef, PrimaryMap};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A step in one iteration.
type Instance = (StepId, i64);

struct Expander<'a> {
    body: &'a Body<'a>,
    network: &'a Network,
    interval: i64,
    steps: Steps,
    branch: StepId,
    /// The registers that are in use.
    taken: PrimaryMap<Place, RegisterSet>,
    /// The virtual instances that run, each as the move that it is.
    initial_moves: BTreeMap<Instance, Move>,
    pipeline: Pipeline,
}

/// Returns nothing if there is no register or transfer to bring some value in or out.
pub fn expand(body: &Body, kernel: &Kernel, network: &Network) -> Option<Pipeline> {
    let mut this = Expander {
        body,
        network,
        interval: kernel.interval.into(),
        steps: steps(body, kernel, network)?,
        branch: StepId::new(body.branch.index()),
        taken: network.per_place(0),
        initial_moves: BTreeMap::new(),
        pipeline: Pipeline::default(),
    };
    let invariants = || kernel.code.entry.iter().map(|it| it.cell);
    for cell in kernel.code.moves.iter().map(|it| it.to).chain(invariants()) {
        this.taken[cell.place] |= cell.bit();
    }
    this.pipeline.interval = kernel.interval;
    this.pipeline.code.entry = kernel.code.entry.clone();
    for issue in kernel
        .code
        .issues
        .iter()
        .filter(|it| body.is_export(it.task))
    {
        this.add_export(issue)?;
    }
    let latest = kernel.code.issues.iter().map(|it| it.cycle).max()?;
    let branch = kernel.code.issues[body.branch.index()].cycle;
    let last_stage = i64::from((latest - branch).div_ceil(kernel.interval));
    this.supply_initial_values(this.time((this.branch, last_stage - 1)))?;
    this.lay_out(last_stage);
    remove_leading_gaps(&mut this.pipeline, network);
    invariants().for_each(|cell| this.taken[cell.place] &= !cell.bit());
    this.pipeline.clobbered = this.taken;
    Some(this.pipeline)
}

/// Removes the idle cycles among the moves that precede the first operation and the kernel.
fn remove_leading_gaps(pipeline: &mut Pipeline, network: &Network) {
    let Pipeline { code, hops, .. } = pipeline;
    let issues = code.issues.iter().map(|issue| issue.cycle);
    let end = issues.chain(hops.iter().map(|hop| hop.ends().1)).min();
    let is_idle =
        |at: &u32| !(code.moves.iter()).any(|it| (it.cycle..it.lands(network)).contains(at));
    let idle: Vec<u32> = (0..end.unwrap_or(0)).filter(is_idle).collect();
    let close = |cycle: u32| cycle - idle.partition_point(|&it| it < cycle) as u32;
    code.retime(close);
    for Hop::Branch { cycle, to } | Hop::Leave { cycle, to, .. } in hops {
        (*cycle, *to) = (close(*cycle), close(*to));
    }
    code.length = close(code.length);
    pipeline.single_trip = close(pipeline.single_trip);
}

impl Expander<'_> {
    fn time(&self, (step, iteration): Instance) -> i64 {
        self.steps[step].cycle + iteration * self.interval
    }

    fn lands(&self, (step, iteration): Instance) -> i64 {
        self.steps[step].lands + iteration * self.interval
    }

    /// The cycle in which the first iteration starts.
    fn start(&self) -> i64 {
        self.steps.values().map(|it| it.cycle).min().unwrap_or(0)
    }

    fn spare_register(&mut self, place: Place) -> Option<Cell> {
        let free = self.network.places[place].registers & !self.taken[place];
        let cell = (free != 0).then(|| Cell::new(place, free.trailing_zeros()))?;
        self.taken[place] |= cell.bit();
        Some(cell)
    }

    /// Turns an export into the write to a file that it is, with a register of its own.
    fn add_export(&mut self, issue: &Issue) -> Option<()> {
        let resource = issue.choice(&self.body.tasks).resource;
        let (transfer, data) =
            (self.network.transfers.iter()).find(|it| it.1.resource == resource)?;
        let Binding { value, cell: from } = issue.reads(&self.body.tasks).next()?;
        let (cycle, to) = (issue.cycle, self.spare_register(data.to)?);
        let write = Move {
            cycle,
            transfer,
            value,
            from,
            to,
        };
        self.pipeline.exports.push(write.writes());
        self.steps[StepId::new(issue.task.index())].instruction = Instruction::Move(write);
        Some(())
    }

    /// Works out the virtual instances that real ones read. The prologue ends with cycle `end`.
    fn supply_initial_values(&mut self, end: i64) -> Option<()> {
        let mut wanted = filled(self.steps.len(), BTreeSet::new());
        for &(writer, distance) in self.steps.values().flat_map(|step| &step.reads) {
            wanted[writer].extend(-distance..0);
        }
        // A move comes after what it reads, so this order meets each step with all its readers known.
        let mut order: Vec<StepId> = self.steps.keys().collect();
        order.sort_by_key(|&step| Reverse(self.steps[step].cycle));
        for step in order {
            for (rank, iteration) in std::mem::take(&mut wanted[step]).into_iter().enumerate() {
                let (instance, written) = ((step, iteration), self.steps[step].writes?);
                let value = self.phi(written.value, -iteration as u32)?;
                let (initial, in_prologue) =
                    (Binding { value, ..written }, self.time(instance) <= end);
                let supply = match self.steps[step].instruction {
                    Instruction::Issue(ref issue) => {
                        let choice = issue.choice(&self.body.tasks);
                        self.fetch(choice.resource, choice.latency, initial)?
                    }
                    // The value can simply be in its register from the start.
                    _ if in_prologue && rank == 0 && self.is_first_write(instance, written) => {
                        self.pipeline.code.entry.push(initial);
                        continue;
                    }
                    Instruction::Move(copy) => {
                        let (source, _) = self.steps[step].reads[0];
                        let transfer = &self.network.transfers[copy.transfer];
                        // A copy can as well read its own file, and save the route that leads to it.
                        let saves_time = in_prologue
                            && self.time((source, iteration)) < self.start()
                            && matches!(transfer.kind, CopyKind::Copy(_));
                        let fetch = || self.fetch(transfer.resource, transfer.latency, initial);
                        let shortcut = saves_time.then(fetch).flatten();
                        wanted[source].extend(shortcut.is_none().then_some(iteration));
                        shortcut.unwrap_or(copy)
                    }
                };
                self.initial_moves.insert(instance, supply);
            }
        }
        Some(())
    }

    /// The phi that holds, on entry, what `value` would have been `distance` iterations before.
    fn phi(&self, value: Local, distance: u32) -> Option<Local> {
        let wanted = Some(ValueSource { value, distance });
        (self.body.block.live_ins()).find(|&phi| self.body.source(phi) == wanted)
    }

    /// Whether the instance writes a file register that no other step can have written yet.
    fn is_first_write(&self, instance: Instance, Binding { cell, .. }: Binding) -> bool {
        let earliest_iteration = |value: Local| {
            let sources = self.body.producers.values().flatten().map(|it| it.1);
            let distances = sources.filter(|it| it.value == value).map(|it| it.distance);
            -i64::from(distances.max().unwrap_or(0))
        };
        let comes_earlier = |other: StepId| {
            let written = self.steps[other].writes.filter(|it| it.cell == cell);
            let lands = written.map(|it| self.lands((other, earliest_iteration(it.value))));
            other != instance.0 && lands.is_some_and(|it| it < self.lands(instance))
        };
        self.network.is_file(cell.place) && !self.steps.keys().any(comes_earlier)
    }

    /// A move that takes an initial value from a file or memory, and lands it just as a step with
    /// that resource and latency would.
    fn fetch(&mut self, resource: Resource, latency: u32, initial: Binding) -> Option<Move> {
        let (network, Binding { value, cell: to }) = (self.network, initial);
        let mut transfers = network.places[to.place].transfers_in.iter();
        transfers.find_map(|&transfer| {
            let data = &network.transfers[transfer];
            if (data.resource, data.latency) != (resource, latency) {
                return None;
            }
            let place = *data.sources.iter().find(|&&it| !network.is_transient(it))?;
            let from = match place == network.memory {
                true => Cell::new(place, self.pipeline.code.entry.len() as u32),
                false => self.spare_register(place)?,
            };
            let fetch = Move {
                cycle: 0,
                transfer,
                value,
                from,
                to,
            };
            self.pipeline.code.entry.push(fetch.reads());
            Some(fetch)
        })
    }

    fn lay_out(&mut self, last_stage: i64) {
        let virtuals = self.initial_moves.keys().map(|&it| self.time(it));
        let mut start = virtuals.fold(self.start(), i64::min);
        // A loop that is all kernel must fill a whole interval too.
        let kernel_start = self.time((self.branch, last_stage - 1)) + 1;
        start = start.min(kernel_start);
        for stage in 0..=last_stage {
            self.add_stage(stage, start, (stage == last_stage).then_some(kernel_start));
            if stage == 0 {
                self.pipeline.single_trip = self.pipeline.code.length;
            }
            start = self.time((self.branch, stage)) + 1;
        }
        for hop in &mut self.pipeline.hops {
            if let Hop::Leave { to, .. } = hop {
                *to = self.pipeline.code.length;
            }
        }
    }

    /// Adds the cycles from `start` to the branch of iteration `stage`, and their epilogue. In the
    /// last stage that branch goes back to `kernel_start`, and in the others on to the next stage.
    fn add_stage(&mut self, stage: i64, start: i64, kernel_start: Option<i64>) {
        let (branch, interval) = (self.time((self.branch, stage)), self.interval);
        let origin = i64::from(self.pipeline.code.length) - start;
        // The epilogue of an earlier stage needs a cycle for its jump to the loop's end.
        let mut end = branch + 1 + i64::from(kernel_start.is_none());
        for step in self.steps.keys() {
            let cycle = self.steps[step].cycle;
            let last = (branch - cycle).div_euclid(interval);
            end = end.max(self.lands((step, last)));
            for iteration in (start - cycle + interval - 1).div_euclid(interval)..=last {
                let in_kernel = kernel_start.is_some_and(|it| self.time((step, iteration)) >= it);
                self.emit((step, iteration), origin, in_kernel);
            }
        }
        for instance in self.epilogue(stage, branch) {
            end = end.max(self.lands(instance));
            self.emit(instance, origin, false);
        }
        let at = |cycle: i64| (origin + cycle) as u32;
        self.pipeline.code.length = at(end);
        let (cycle, to) = (at(branch), at(kernel_start.unwrap_or(end)));
        self.pipeline.hops.push(Hop::Branch { cycle, to });
        if kernel_start.is_none() {
            let unit = self.body.tasks[self.body.branch].choices[ChoiceId::new(0)].unit;
            let cycle = at(end - 1);
            self.pipeline.hops.push(Hop::Leave { cycle, unit, to: 0 });
        }
    }

    /// What still has to issue after cycle `branch` for the iterations up to `last` to be complete.
    fn epilogue(&self, last: i64, branch: i64) -> BTreeSet<Instance> {
        let mut wanted: Vec<Instance> = Vec::new();
        for task in self.body.tasks.keys() {
            let first = if self.body.is_export(task) { last } else { 0 };
            wanted.extend((first..=last).map(|it| (StepId::new(task.index()), it)));
        }
        let mut rest = BTreeSet::new();
        while let Some(instance @ (step, iteration)) = wanted.pop() {
            let is_fetch = iteration < 0 && step.index() < self.body.tasks.len();
            let runs = iteration >= 0 || self.initial_moves.contains_key(&instance);
            if runs && self.time(instance) > branch && rest.insert(instance) && !is_fetch {
                let reads = self.steps[step].reads.iter();
                wanted.extend(reads.map(|&(writer, distance)| (writer, iteration - distance)));
            }
        }
        rest
    }

    /// A virtual instance is left out unless it is needed, or shares its bundle with real ones.
    fn emit(&mut self, instance @ (step, iteration): Instance, origin: i64, in_kernel: bool) {
        let cycle = (origin + self.time(instance)) as u32;
        let instruction = match self.initial_moves.get(&instance) {
            Some(&supply) => Instruction::Move(supply),
            None if iteration >= 0 || in_kernel => self.steps[step].instruction.clone(),
            None => return,
        };
        match instruction {
            Instruction::Issue(issue) => self.pipeline.code.issues.push(Issue { cycle, ..issue }),
            Instruction::Move(copy) => self.pipeline.code.moves.push(Move { cycle, ..copy }),
        }
    }
}
