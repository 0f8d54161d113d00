//! Reads a schedule out of a satisfying assignment.
//!
//! The assignment may have values in banks, and moves, that serve nothing. So the schedule is traced
//! backwards from the pins and the tasks: each read needs a live range, and each live range needs the
//! task, move or predecessor that starts it.

use super::banks::BankId;
use super::colour::{self, Conflict, LiveRange, LiveRanges, RangeId};
use super::model::Model;
use super::variables::IssueVar;
use crate::problem::*;
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The blocks keep their horizons as their lengths. New spill slots start at `free_slot`.
pub fn plan(model: &mut Model, free_slot: u32) -> Result<Plan, Vec<Conflict>> {
    let mut trace = Trace::default();
    Tracer {
        model,
        trace: &mut trace,
    }
    .run();
    let mut joined = UnionFind::new(trace.ranges.len());
    trace.joins.iter().for_each(|&(a, b)| joined.union(a, b));
    let cells = colour::colour(model, &trace.ranges, joined, free_slot)?;

    let horizons = model.blocks.values().map(|it| it.lengths.horizon);
    let mut blocks: PrimaryMap<Block, _> =
        horizons.map(|it| BlockPlan::empty(it, vec![])).collect();
    for (id, range) in trace.ranges.iter().filter(|it| it.1.from == 0) {
        let (value, cell) = (range.value, cells[id]);
        blocks[range.block].entry.push(Binding { value, cell });
    }
    for (block, mut issue, [sources, destinations]) in trace.issues {
        issue.sources = sources.into_iter().map(|range| cells[range]).collect();
        issue.destinations = destinations.into_iter().map(|range| cells[range]).collect();
        blocks[block].issues.push(issue);
    }
    for (cycle, transfer, from, to) in trace.moves {
        let LiveRange { block, value, .. } = trace.ranges[to];
        let (from, to) = (cells[from], cells[to]);
        blocks[block].moves.push(Move {
            cycle,
            transfer,
            value,
            from,
            to,
        });
    }
    Ok(Plan { blocks })
}

type Ranges = SmallVec<[RangeId; 3]>;

/// A schedule with live ranges in place of registers.
#[derive(Default)]
struct Trace {
    ranges: LiveRanges,
    /// Each range by its block, value, bank and first cycle.
    known: FxHashMap<(Block, Local, BankId, u32), RangeId>,
    /// Each with the ranges that it reads, and those of its destinations.
    issues: Vec<(Block, Issue, [Ranges; 2])>,
    issued: FxHashMap<(Block, TaskId), SmallVec<[ChoiceId; 2]>>,
    moves: Vec<(u32, TransferId, RangeId, RangeId)>,
    /// Ranges that continue one another across an edge.
    joins: Vec<(RangeId, RangeId)>,
}

struct Tracer<'m, 'a> {
    model: &'m mut Model<'a>,
    trace: &'m mut Trace,
}

impl Tracer<'_, '_> {
    fn run(&mut self) {
        let (mut producers, mut tasks) = (FxHashMap::default(), Vec::new());
        for (id, block) in &self.model.problem.blocks {
            for (Binding { value, cell }, early) in block.timed_pins() {
                let cycle = self.model.blocks[id].lengths.horizon - early;
                let range = self.need(id, value, self.model.banks.at(cell), cycle);
                self.trace.ranges[range].pinned.push(cell.index);
            }
            // What lands in a pool from outside takes its register whether it is wanted or not.
            for &(Binding { value, cell }, moment) in &block.surroundings.landings {
                let bank = self.model.banks.at(cell);
                if self.model.banks.is_pool(bank) {
                    self.range(
                        id,
                        value,
                        bank,
                        moment.cycle(self.model.blocks[id].lengths.horizon),
                    );
                }
            }
            for (task, data) in &block.tasks {
                producers.extend(data.results.iter().map(|&value| ((id, value), task)));
                let is_live_out = data.results.iter().any(|&it| block.values[it].live_out);
                tasks.push((!is_live_out, id, task));
            }
        }
        // A task whose result is read is issued when its readers are traced, on the units that they
        // read. Readers go first, so a task that has not been issued when its turn comes has none.
        tasks.sort_unstable();
        let mut next = RangeId::new(0);
        loop {
            while let Some(range) = self.trace.ranges.get(next) {
                self.trace_start(next, producers.get(&(range.block, range.value)).copied());
                next = RangeId::new(next.index() + 1);
            }
            let Some((_, block, task)) = tasks.pop() else {
                return;
            };
            if !self.trace.issued.contains_key(&(block, task)) {
                let chosen = self.model.blocks[block].vars.tasks[task].chosen(self.model.sat);
                self.issue(block, task, chosen[0]);
            }
        }
    }

    /// If the value is in the bank in `cycle`, the cycle in which it came there.
    fn since(&mut self, block: Block, value: Local, bank: BankId, cycle: u32) -> Option<u32> {
        let model = &mut *self.model;
        let expires = model.network.places[model.banks.place(bank)].expires_each_cycle;
        model.blocks[block].vars.values[value].since(model.sat, bank, cycle, expires)
    }

    /// The range that has the value in the bank in `cycle`, extended up to there.
    fn need(&mut self, block: Block, value: Local, bank: BankId, cycle: u32) -> RangeId {
        let from = self.since(block, value, bank, cycle).unwrap_or(cycle);
        let id = self.range(block, value, bank, from);
        self.trace.ranges[id].until = self.trace.ranges[id].until.max(cycle);
        id
    }

    fn range(&mut self, block: Block, value: Local, bank: BankId, from: u32) -> RangeId {
        let (Trace { known, ranges, .. }, until) = (&mut *self.trace, from);
        *known.entry((block, value, bank, from)).or_insert_with(|| {
            let (pinned, arrives_in) = Default::default();
            ranges.push(LiveRange {
                block,
                value,
                bank,
                from,
                until,
                pinned,
                arrives_in,
            })
        })
    }

    /// Chooses where to read a value, among the banks of `places` that hold it. It prefers one that
    /// is read anyway, and then the one that has held the value longest.
    fn choose(
        &mut self,
        block: Block,
        value: Local,
        places: impl Iterator<Item = Place>,
        cycle: u32,
    ) -> Option<BankId> {
        let banks: SmallVec<[BankId; 16]> = self.model.banks.of(places).collect();
        let ranked = banks.into_iter().filter_map(|bank| {
            let from = self.since(block, value, bank, cycle)?;
            let is_new = !self.trace.known.contains_key(&(block, value, bank, from));
            Some((is_new, from, bank))
        });
        ranked.min().map(|(.., bank)| bank)
    }

    /// Finds what starts a range: an arrival, the predecessors, the value's producer or a move.
    fn trace_start(&mut self, id: RangeId, producer: Option<TaskId>) {
        let LiveRange {
            block,
            value,
            bank,
            from,
            ..
        } = self.trace.ranges[id];
        let (problem, banks) = (self.model.problem, &self.model.banks);
        let is_start = |it: Binding, at| (it.value, banks.at(it.cell), at) == (value, bank, from);
        let data = &problem.blocks[block];
        let arrivals = data.timed_arrivals(self.model.blocks[block].lengths.horizon);
        let arrivals = arrivals.filter(|&(it, at)| is_start(it, at));
        let arrives_in: SmallVec<_> = arrivals.map(|(it, _)| it.cell.index).collect();
        let issue = producer.and_then(|task| {
            let chosen = self.model.blocks[block].vars.tasks[task].chosen(self.model.sat);
            let starts = |it: &IssueVar| {
                let landing = (value, banks.place(bank), from);
                let mut results = data.tasks[task].writes(it.choice);
                results.any(|(result, to)| (result, to.place, it.cycle + to.latency) == landing)
            };
            Some((task, chosen.into_iter().find(starts)?))
        });
        if !arrives_in.is_empty() {
            self.trace.ranges[id].arrives_in = arrives_in;
        } else if from == 0 {
            for &edge in &data.predecessors {
                if let Some(source) = problem.edge(edge).sources[value] {
                    let end = self.model.blocks[edge.from].lengths.horizon;
                    let before = self.need(edge.from, source, bank, end);
                    self.trace.joins.push((before, id));
                }
            }
        } else if let Some((task, issue)) = issue {
            self.issue(block, task, issue);
        } else {
            self.trace_move(id);
        }
    }

    fn trace_move(&mut self, to: RangeId) -> Option<()> {
        let LiveRange {
            block,
            value,
            bank,
            from,
            ..
        } = self.trace.ranges[to];
        let vars = &self.model.blocks[block].vars.values[value];
        let transfer = vars.move_into(self.model.sat, bank, from)?;
        let data = &self.model.network.transfers[transfer];
        let cycle = from - data.latency;
        let source = self.choose(block, value, data.sources.iter().copied(), cycle)?;
        let source = self.need(block, value, source, cycle);
        self.trace.moves.push((cycle, transfer, source, to));
        Some(())
    }

    /// Operands that no bypass holds get their read ports first, and the others share what is left.
    fn issue(&mut self, block: Block, task: TaskId, IssueVar { cycle, choice, .. }: IssueVar) {
        let (network, data) = (
            self.model.network,
            &self.model.problem.blocks[block].tasks[task],
        );
        // An issue may be reached from each of its results, and before its readers are.
        let issued = self.trace.issued.entry((block, task)).or_default();
        if issued.contains(&choice) {
            return;
        }
        issued.push(choice);
        let operands = data.inputs(choice, network);
        let bypass = |(value, inputs): (Local, &Inputs)| {
            self.choose(block, value, inputs.places_given_port(false), cycle)
        };
        let bypasses: SmallVec<[Option<BankId>; 3]> = operands.clone().map(bypass).collect();
        let mut ports = network.read_ports - bypasses.iter().filter(|it| it.is_none()).count();
        let mut sources = SmallVec::new();
        for ((value, inputs), bypass) in operands.zip(bypasses) {
            let mut bank = self.choose(block, value, inputs.places(), cycle);
            if bypass.is_some() && bank.map(|it| self.model.banks.place(it)) == inputs.file {
                match ports.checked_sub(1) {
                    Some(left) => ports = left,
                    None => bank = bypass,
                }
            }
            sources.extend(bank.map(|bank| self.need(block, value, bank, cycle)));
        }
        let mut destinations = SmallVec::new();
        for (value, Landing { place, latency }) in data.destinations(choice) {
            let bank = self.choose(block, value, [place].into_iter(), cycle + latency);
            destinations.extend(bank.map(|bank| self.range(block, value, bank, cycle + latency)));
        }
        let issue = Issue::new(cycle, task, choice);
        (self.trace.issues).push((block, issue, [sources, destinations]));
    }
}
