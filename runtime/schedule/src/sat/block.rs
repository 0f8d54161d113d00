//! The flow of one block of a function.
//!
//! Blocks are aligned at their ends: the branch and the exit are at a fixed cycle, the horizon, and
//! a shorter schedule starts late. So the variables at the borders do not depend on the length.

use super::banks::{BankId, Banks};
use super::clauses::{ClauseSink, Lit};
use super::flow::{Definition, Flow, Timeline};
use super::solver::Sat;
use super::variables::FlowVars;
use crate::problem::*;

/// The lengths that the model offers a block.
#[derive(Clone, Copy)]
pub struct Lengths {
    pub least: u32,
    pub horizon: u32,
    /// If the block may be longer still, what that costs at least beyond its least cost, in steps of
    /// the objective. Such a block has no constraints, so the model's bound stays true.
    pub overflow: Option<u32>,
}

impl Lengths {
    pub fn between(least: u32, horizon: u32) -> Self {
        let overflow = None;
        Lengths {
            least,
            horizon,
            overflow,
        }
    }
}

pub struct BlockModel {
    pub lengths: Lengths,
    pub timeline: Timeline,
    pub vars: FlowVars,
}

impl BlockModel {
    /// Returns nothing if the solver's budget ends first.
    pub fn new(
        problem: &Problem,
        block: &BlockProblem,
        lengths: Lengths,
        network: &Network,
        banks: &Banks,
        sat: &mut Sat,
    ) -> Option<Self> {
        let (timeline, horizon) = (timeline(block, lengths, network, sat), lengths.horizon);
        let mut flow = Flow::new(sat, block, &timeline, network, banks);
        note_reads(&mut flow, block, network);
        add_incoming(&mut flow, problem, block, network, banks);
        for (id, task) in &block.tasks {
            if id.as_u32().is_multiple_of(64) && flow.sink.is_spent() {
                return None;
            }
            let mut end = (horizon + 1).saturating_sub(task.tail);
            if task.is_landing() && block.surroundings.is_window {
                end = end.min(1);
            }
            let first = if task.is_closing() {
                end.saturating_sub(1)
            } else {
                0
            };
            flow.add_task(task, first.max(task.head)..end);
            for &Dependence { on, kind } in &task.after {
                flow.add_dependence(&block.tasks, (on, id), kind, 0);
            }
            flow.add_results(id, task);
        }
        for &(resource, amount, moment) in &block.surroundings.busy {
            flow.reserve(resource, amount, moment.cycle(horizon), Lit::TRUE);
        }
        for &(access, early) in &block.surroundings.accesses {
            flow.add_access(access, horizon - early, &[Lit::TRUE]);
        }
        for (Binding { value, cell }, early) in block.timed_pins() {
            let there = flow.vars.values[value].at(banks.at(cell), horizon - early);
            flow.sink.add([there]);
        }
        let vars = flow.finish();
        Some(BlockModel {
            lengths,
            timeline,
            vars,
        })
    }

    /// For each cycle, the variables that put one of the values in the bank.
    pub fn holders(&self, bank: BankId, values: &[Local]) -> impl Iterator<Item = Vec<Lit>> {
        (0..=self.lengths.horizon).map(move |cycle| {
            let holders = values
                .iter()
                .map(|&it| self.vars.values[it].at(bank, cycle));
            holders.filter(|it| !it.is_false()).collect()
        })
    }
}

fn timeline(block: &BlockProblem, lengths: Lengths, network: &Network, sat: &mut Sat) -> Timeline {
    let Lengths {
        least,
        horizon,
        overflow,
    } = lengths;
    let overflows = overflow.map_or(Lit::FALSE, |_| sat.variable());
    let spare: Vec<Lit> = (least..horizon).map(|_| sat.variable()).collect();
    sat.implies(overflows, [!spare.first().copied().unwrap_or_default()]);
    // A window keeps its length, so it has no cycles that will be cut off.
    let buses_expire = network.places.values().any(|it| it.expires_each_cycle);
    let needs_start = buses_expire || block.landings() > 0;
    let padded = (0..horizon).filter(|_| needs_start && !block.surroundings.is_window);
    let padding: Vec<Lit> = padded.map(|_| sat.variable()).collect();
    for pair in spare.windows(2).chain(padding.windows(2)) {
        sat.implies(pair[1], [pair[0]]);
    }
    Timeline {
        horizon,
        period: None,
        spare,
        padding,
        overflows,
    }
}

fn note_reads(flow: &mut Flow<Sat>, block: &BlockProblem, network: &Network) {
    let horizon = flow.timeline.horizon;
    for task in block.tasks.values() {
        flow.note_operands(task, horizon.saturating_sub(task.tail));
    }
    for successor in &block.successors {
        for value in successor.passed() {
            let routes = block.routes(value, network);
            flow.note_read(value, horizon, |place| {
                match successor.loses_all_registers() {
                    true => routes.distance(place, network.memory),
                    false => 0,
                }
            });
        }
    }
    for (Binding { value, cell }, early) in block.timed_pins() {
        let routes = block.routes(value, network);
        flow.note_read(value, horizon - early, |it| routes.distance(it, cell.place));
    }
}

/// Adds the values that no task computes. One that does not arrive in a given cell may start in any
/// bank that keeps its contents on every edge into the block.
fn add_incoming(
    flow: &mut Flow<Sat>,
    problem: &Problem,
    block: &BlockProblem,
    network: &Network,
    banks: &Banks,
) {
    let is_preserved = |&bank: &BankId| {
        let registers = (banks.all[bank].register).map_or(RegisterSet::MAX, |it| 1 << it);
        let mut edges = block.predecessors.iter().map(|&edge| problem.edge(edge));
        edges.all(|edge| edge.preserved(banks.place(bank), network) & registers != 0)
    };
    let preserved = banks.all.keys().filter(is_preserved);
    let anywhere: Vec<Definition> = preserved.map(|bank| (0, bank, None)).collect();
    let mut is_result = block.per_value(false);
    for &value in block.tasks.values().flat_map(|task| &task.results) {
        is_result[value] = true;
    }
    for value in block.values.keys().filter(|&value| !is_result[value]) {
        let arrivals = block
            .timed_arrivals(flow.timeline.horizon)
            .filter(|it| it.0.value == value);
        let mut arrivals: Vec<_> = arrivals.map(|(it, at)| (at, banks.at(it.cell))).collect();
        arrivals.sort_unstable();
        let definitions = match arrivals.is_empty() && flow.is_read(value) {
            true => anywhere.clone(),
            false => arrivals
                .iter()
                .map(|&(at, bank)| (at, bank, None))
                .collect(),
        };
        flow.add_value(value, definitions);
        // What was issued outside a window lands in it whether it is wanted or not.
        for (cycle, bank) in arrivals.into_iter().filter(|&(cycle, _)| cycle > 0) {
            flow.sink.add([flow.vars.values[value].at(bank, cycle)]);
        }
    }
}
