//! Turns a kernel into a pipeline: brings its values in and out, and has its code laid out.
//!
//! The first iterations read results of virtual ones, namely the initial values of the phis. Such a
//! value is in its register from the start if it can be. Otherwise a move lands it where and when the
//! virtual task would, and it then follows the kernel's own route.

use super::body::Body;
use super::kernel::{Kernel, Pipeline, Refusal};
use super::layout::{Exits, lay_out};
use super::steps::{Instruction, Step, StepId, Write, steps, writes};
use super::timeline::{Instance, Timeline};
use crate::problem::*;
use crate::sat::ValueSource;
use bowyer_model::CopyKind;
use cranelift_entity::{EntityRef, PrimaryMap};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
struct Expander<'a> {
    body: &'a Body<'a>,
    network: &'a Network,
    timeline: Timeline<'a>,
    /// The registers that are in use.
    taken: PrimaryMap<Place, RegisterSet>,
    entry: Vec<Binding>,
    exports: Vec<Binding>,
}

pub fn expand(
    body: &Body,
    kernel: &Kernel,
    exits: &Exits,
    network: &Network,
) -> Result<Pipeline, Refusal> {
    let first = Expander::new(body, kernel, network).ok_or(Refusal::NoRoute)?;
    let timeline = &first.timeline;
    let tasks = || timeline.repeated().take(body.tasks.len());
    let fewest = timeline.stage_with(tasks().filter(|it| !timeline.late_exports.contains(it)));
    let all = timeline.stage_with(tasks());
    let attempt = |last_stage: i64| {
        let mut this = first.clone();
        this.timeline.last_stage = last_stage;
        this.supply_initial_values().map(|()| this)
    };
    // A move that brings an initial value may need the room of one more stage.
    let full = (all..=all + 1).find_map(attempt).ok_or(Refusal::NoRoute)?;
    // The stages that only late exports need are dropped, unless that changes how values enter.
    let is_as_good =
        |it: &Expander| it.entry == full.entry && it.timeline.start() == full.timeline.start();
    let shorter = (fewest..all).filter_map(attempt).find(is_as_good);
    let mut this = shorter.unwrap_or(full);
    this.drop_last_exports();
    let mut pipeline = lay_out(&this.timeline, exits)?;
    for Binding { cell, .. } in &kernel.code.entry {
        this.taken[cell.place] &= !cell.bit();
    }
    (pipeline.code.entry, pipeline.exports, pipeline.clobbered) =
        (this.entry, this.exports, this.taken);
    Ok(pipeline)
}

impl<'a> Expander<'a> {
    fn new(body: &'a Body, kernel: &Kernel, network: &'a Network) -> Option<Self> {
        let (steps, issues) = (steps(body, kernel, network)?, &kernel.code.issues);
        let mut taken = network.per_place(0);
        for Binding { cell, .. } in writes(&steps)
            .map(|it| it.1)
            .chain(kernel.code.entry.clone())
        {
            taken[cell.place] |= cell.bit();
        }
        let mut timeline = Timeline {
            body,
            network,
            interval: kernel.interval.into(),
            kernel_steps: steps.len(),
            steps,
            late_exports: BTreeSet::new(),
            dropped_exports: BTreeSet::new(),
            last_stage: 0,
            initial_moves: BTreeMap::new(),
        };
        timeline.find_late_exports();
        let mut this = Expander {
            body,
            network,
            timeline,
            taken,
            entry: kernel.code.entry.clone(),
            exports: Vec::new(),
        };
        for issue in issues.iter().filter(|it| body.is_export(it.task)) {
            this.add_export(issue)?;
        }
        for &value in &body.left_in_place {
            this.leave_in_place(value)?;
        }
        Some(this)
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
        self.exports.push(write.writes());
        self.timeline.steps[StepId::new(issue.task.index())].instruction = Instruction::Move(write);
        Some(())
    }

    /// Exports a destination in its own register, unless something may write that after the last
    /// iteration has: a later step, or one that runs ahead.
    fn leave_in_place(&mut self, value: Local) -> Option<()> {
        let timeline = &self.timeline;
        let (_, export, lands) = writes(&timeline.steps).find(|it| it.1.value == value)?;
        let mut rivals = writes(&timeline.steps).filter(|it| it.1.cell == export.cell);
        let is_last = rivals.all(|(write, _, own)| {
            let iteration = timeline.latest(write.step, timeline.branch(0)).max(0);
            own + iteration * timeline.interval <= lands
        });
        is_last.then(|| self.exports.push(export))
    }

    /// Drops each export that would end an epilogue, if no run overwrites its value where that lands.
    fn drop_last_exports(&mut self) {
        let (body, timeline) = (self.body, &mut self.timeline);
        let ends = |task: TaskId| timeline.steps[StepId::new(task.index())].ends;
        let end = body.block.tasks.keys().map(ends).max();
        let exports = body.tasks.keys().filter(|&it| body.is_export(it));
        let last = Vec::from_iter(exports.zip(0..).filter(|it| Some(ends(it.0)) > end));
        for (task, index) in last {
            let value = self.exports[index].value;
            let is_result = !body.block.is_live_in(value);
            let Some((write, result, lands)) =
                writes(&timeline.steps).find(|it| is_result && it.1.value == value)
            else {
                continue;
            };
            let is_late = timeline.late_exports.contains(&StepId::new(task.index()));
            timeline.dropped_exports.insert(task);
            let survives = |stage: i64| {
                timeline.run_to(stage).into_iter().all(|(step, iteration)| {
                    let mut rivals = timeline.steps[step]
                        .writes
                        .iter()
                        .filter(|it| it.0.cell == result.cell);
                    (step, iteration) == (write.step, stage)
                        || rivals.all(|it| it.1 + (iteration - stage) * timeline.interval < lands)
                })
            };
            if is_late && (0..=timeline.last_stage).all(survives) {
                self.exports[index] = result;
            } else {
                timeline.dropped_exports.remove(&task);
            }
        }
    }

    /// Works out the virtual writes that real instances read.
    fn supply_initial_values(&mut self) -> Option<()> {
        let steps = &self.timeline.steps;
        let mut wanted: BTreeMap<Write, BTreeSet<i64>> = BTreeMap::new();
        for &(write, distance) in steps.values().flat_map(|step| &step.reads) {
            wanted.entry(write).or_default().extend(-distance..0);
        }
        // A move comes after what it reads, so this order meets each write with all its readers known.
        let mut order: Vec<Write> = writes(steps).map(|it| it.0).collect();
        order.sort_by_key(|it| Reverse(steps[it.step].cycle));
        for write in order {
            for (rank, iteration) in wanted.remove(&write).into_iter().flatten().enumerate() {
                if let Some(source) = self.supply(write, iteration, rank == 0)? {
                    wanted.entry(source).or_default().insert(iteration);
                }
            }
        }
        self.fetches_have_room().then_some(())
    }

    /// Sees to one virtual write. Returns the write that must then be supplied too, if there is one.
    fn supply(&mut self, write: Write, iteration: i64, is_earliest: bool) -> Option<Option<Write>> {
        let (timeline, instance) = (&self.timeline, (write.step, iteration));
        let step = &timeline.steps[write.step];
        let (written, lands) = step.writes[write.index];
        let value = self.phi(written.value, -iteration as u32)?;
        let (initial, lands) = (
            Binding { value, ..written },
            lands + iteration * timeline.interval,
        );
        let routes = self.body.block.routes(value, self.network);
        if !routes.admits(initial.cell.place) {
            return None;
        }
        let in_prologue = timeline.time(instance) < timeline.kernel_start();
        if in_prologue && is_earliest && self.is_untouched(Some(write), initial.cell, lands) {
            self.entry.push(initial);
            return Some(None);
        }
        let (supply, source) = match (&step.instruction, step.reads.first()) {
            (&Instruction::Move(copy), Some(&(source, _))) => {
                // A copy can as well read its own file, and save the route that leads to it.
                let saves_time = timeline.time((source.step, iteration)) < timeline.first_cycle()
                    && matches!(
                        self.network.transfers[copy.transfer].kind,
                        CopyKind::Copy(_)
                    );
                let can_pass = routes.allows(copy.transfer) && routes.admits(copy.from.place);
                let fetches = in_prologue && (saves_time || !can_pass);
                match fetches
                    .then(|| self.fetch(instance, initial, lands))
                    .flatten()
                {
                    Some(fetch) => (fetch, None),
                    None => (can_pass.then_some(instance)?, Some(source)),
                }
            }
            _ => (self.fetch(instance, initial, lands)?, None),
        };
        self.timeline
            .initial_moves
            .insert((write, iteration), supply);
        Some(source)
    }

    /// The phi that holds, on entry, what `value` would have been `distance` iterations before.
    fn phi(&self, value: Local, distance: u32) -> Option<Local> {
        let wanted = Some(ValueSource { value, distance });
        (self.body.block.live_ins()).find(|&phi| self.body.source(phi) == wanted)
    }

    /// Whether the cell is a register of a file or a state, which holds no input and which no write
    /// but this one can have reached before the cycle `lands`.
    fn is_untouched(&self, write: Option<Write>, cell: Cell, lands: i64) -> bool {
        let earliest_iteration = |value: Local| {
            let sources = self.body.producers.values().flatten().map(|it| it.source);
            let distances = sources.filter(|it| it.value == value).map(|it| it.distance);
            -i64::from(distances.max().unwrap_or(0))
        };
        let timeline = &self.timeline;
        let comes_earlier = |(other, written, own): (Write, Binding, i64)| {
            let in_kernel = timeline.latest(other.step, timeline.kernel_start() - 1) + 1;
            let iteration = earliest_iteration(written.value).min(in_kernel);
            (Some(other) != write
                && written.cell == cell
                && other.step.index() < timeline.kernel_steps)
                && own + iteration * timeline.interval < lands
        };
        !self.network.is_transient(cell.place)
            && self.entry.iter().all(|it| it.cell != cell)
            && !writes(&self.timeline.steps).any(comes_earlier)
    }

    /// A register in which an input can wait until this cycle. One that the kernel writes later will do.
    fn register_until(&mut self, place: Place, cycle: i64) -> Option<Cell> {
        self.spare_register(place).or_else(|| {
            let mut cells = writes(&self.timeline.steps).map(|it| it.1.cell);
            cells.find(|&it| it.place == place && self.is_untouched(None, it, cycle + 1))
        })
    }

    /// Adds a move to the prologue that takes an initial value from a file or memory, and lands it in
    /// the cycle `lands`. Best is one that takes the very slot of the instance that it stands in for.
    fn fetch(&mut self, instance: Instance, initial: Binding, lands: i64) -> Option<Instance> {
        let (network, Binding { value, cell: to }) = (self.network, initial);
        let routes = self.body.block.routes(value, network);
        let cycle_of =
            |transfer: TransferId| lands - i64::from(network.transfers[transfer].latency);
        let mut transfers = network.places[to.place].transfers_in.clone();
        transfers.retain(|&it| routes.allows(it) && cycle_of(it) < self.timeline.kernel_start());
        transfers.sort_by_key(|&it| cycle_of(it) != self.timeline.time(instance));
        transfers.into_iter().find_map(|transfer| {
            let mut sources = network.transfers[transfer].sources.iter().copied();
            let place = sources
                .find(|&it| routes.admits(it) && (network.is_file(it) || it == network.memory))?;
            let from = match place == network.memory {
                true => Cell::new(place, self.entry.len() as u32),
                false => self.register_until(place, cycle_of(transfer))?,
            };
            let fetch = Move {
                cycle: 0,
                transfer,
                value,
                from,
                to,
            };
            self.entry.push(fetch.reads());
            let step = Step::moving(fetch, cycle_of(transfer), network);
            Some((self.timeline.steps.push(step), 0))
        })
    }

    /// A fetch may take another cycle than the virtual task, or a long immediate that the task does not.
    fn fetches_have_room(&self) -> bool {
        let timeline = &self.timeline;
        let mut fetches = timeline.steps.iter().skip(timeline.kernel_steps);
        fetches.all(|(id, fetch)| {
            let mut others = timeline.running(timeline.start()..=fetch.ends);
            others.retain(|it| it.0 != id);
            timeline.has_room(&fetch.reservation, fetch.cycle, &others)
        })
    }
}
