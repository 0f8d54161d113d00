//! Finds a kernel with the SAT solver: the flow encoding, with the II as its period.
//!
//! A value has at most one register in each file, and has it for the whole loop. So one that lives
//! longer than the II is passed along from place to place. That and the limit on an iteration's length
//! are restrictions, so a failure here proves nothing. Values take turns in the registers of a state.

use super::body::{Body, Timing};
use super::kernel::Kernel;
use crate::budget::Budget;
use crate::problem::*;
use crate::sat::{Answer, BankId, Banks, ClauseSink, Flow, FlowVars, Lit, Sat, Timeline};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashSet;

/// The least work that a model is worth building with, for each task, cycle and transfer.
const LEAST_WORK: u64 = 30;
/// A state with more registers has enough to be treated as a file.
const LARGEST_SPLIT_STATE: u32 = 8;

/// A kernel whose iteration takes at most `slack` cycles more than its critical path.
pub fn kernel(
    body: &Body,
    interval: u32,
    slack: u32,
    network: &Network,
    budget: &mut Budget,
) -> Option<Kernel> {
    let timing = body.timing(interval)?;
    let length = timing.critical_path + slack;
    let size = body.tasks.len() * length as usize * network.transfers.len();
    if size as u64 * LEAST_WORK > budget.left() {
        return None;
    }
    let small = network
        .places
        .iter()
        .filter(|(_, it)| it.is_state() && it.capacity <= LARGEST_SPLIT_STATE);
    let split: Vec<Place> = small.map(|(place, _)| place).collect();
    let (mut sat, banks) = (Sat::new(budget), &Banks::new(network, &split));
    let vars = &encode(&mut sat, body, interval, &timing, length, network, banks);
    for (bank, place) in banks.all.iter().map(|(bank, it)| (bank, it.place)) {
        if network.is_file(place) || network.is_state(place) && banks.is_pool(bank) {
            // One register is left for what enters or leaves the loop.
            let spare = network.routes(Network::SCALARS).has_register_exit(place);
            let size = network.places[place].registers.count_ones() - u32::from(spare);
            limit_file(&mut sat, vars, interval, bank, size);
        }
    }
    let answer = sat.solve(&[]);
    budget.spent += sat.work();
    tracing::debug!(
        interval,
        length,
        ?answer,
        variables = sat.variables,
        work = sat.work(),
        "solved a kernel"
    );
    let extractor = Extractor {
        sat,
        vars,
        network,
        banks,
        residents: network.per_place(Vec::new()),
        reads: Vec::new(),
    };
    (answer == Answer::Sat).then(|| extractor.kernel(body, interval))?
}

fn encode(
    sink: &mut impl ClauseSink,
    body: &Body,
    interval: u32,
    timing: &Timing,
    length: u32,
    network: &Network,
    banks: &Banks,
) -> FlowVars {
    let timeline = Timeline {
        // Values outlive their iteration for as long as later ones read them.
        horizon: u32::MAX,
        period: Some(interval),
        ..Timeline::default()
    };
    let mut flow = Flow::new(sink, body.block, &timeline, network, banks);
    for value in body.block.live_ins() {
        flow.sources[value] = body.source(value).unwrap_or(flow.sources[value]);
    }
    for (id, task) in &body.tasks {
        flow.note_operands(task, length - timing.tails[id]);
    }
    for value in body.block.live_ins() {
        if body.source(value).is_none() && flow.is_read(value) {
            flow.add_invariant(value);
        }
    }
    for (id, task) in &body.tasks {
        flow.add_task(task, timing.heads[id]..length - timing.tails[id] + 1);
        flow.add_results(id, task);
    }
    for (id, task) in &body.tasks {
        flow.add_carried_operands(id, task);
    }
    for edge in &body.edges {
        flow.add_dependence(&body.tasks, (edge.from, edge.to), edge.kind, edge.distance);
    }
    flow.finish()
}

/// Gives each value that is ever in the file one register, which its iterations must not share.
fn limit_file(sink: &mut impl ClauseSink, vars: &FlowVars, interval: u32, bank: BankId, size: u32) {
    let mut residents = Vec::new();
    for value in vars.values.values() {
        let mut rows: Vec<Vec<Lit>> = vec![Vec::new(); interval as usize];
        for cycle in value.cycles().filter(|&it| !value.at(bank, it).is_false()) {
            rows[(cycle % interval) as usize].push(value.at(bank, cycle));
        }
        if rows.iter().any(|row| !row.is_empty()) {
            let is_resident = sink.variable();
            for row in &rows {
                row.iter().for_each(|&it| sink.implies(it, [is_resident]));
                sink.at_most_one(row);
            }
            residents.push(is_resident);
        }
    }
    sink.at_most(size as usize, residents);
}

/// Reads a kernel out of an assignment, with only the moves that some operand depends on.
struct Extractor<'a> {
    sat: Sat,
    vars: &'a FlowVars,
    network: &'a Network,
    banks: &'a Banks,
    /// For each pool, its values in the order of their registers.
    residents: PrimaryMap<Place, Vec<Local>>,
    /// The reads whose routes are still to be traced, each with its cycle.
    reads: Vec<(Binding, u32)>,
}

impl Extractor<'_> {
    fn kernel(mut self, body: &Body, interval: u32) -> Option<Kernel> {
        let (network, mut code, mut traced) =
            (self.network, BlockPlan::default(), FxHashSet::default());
        for (id, task) in &body.tasks {
            let chosen = self.vars.tasks[id].chosen(&mut self.sat)[0];
            let mut issue = Issue::new(chosen.cycle, id, chosen.choice);
            for (operand, inputs) in task.inputs(chosen.choice, network) {
                let source = body.source(operand);
                let (value, distance) = source.map_or((operand, 0), |it| (it.value, it.distance));
                // The file comes last, so it is read only where no bypass will do.
                let cell = self.read(value, inputs.places(), issue.cycle + distance * interval)?;
                issue.sources.push(cell);
            }
            for (value, Landing { place, latency }) in task.destinations(chosen.choice) {
                let cell = self.cell(value, std::iter::once(place), issue.cycle + latency)?;
                issue.destinations.push(cell);
            }
            traced.extend(
                issue
                    .writes(&body.tasks)
                    .map(|(it, lands)| (it.value, it.cell, lands)),
            );
            code.issues.push(issue);
        }
        while let Some((binding @ Binding { value, cell: to }, cycle)) = self.reads.pop() {
            let (vars, bank) = (&self.vars.values[value], self.banks.at(to));
            if vars.is_invariant {
                code.entry.push(binding);
                continue;
            }
            let expires = network.places[to.place].expires_each_cycle;
            let lands = vars.since(&mut self.sat, bank, cycle, expires)?;
            if traced.insert((value, to, lands)) {
                let transfer = vars.move_into(&mut self.sat, bank, lands)?;
                let Transfer {
                    latency, sources, ..
                } = &network.transfers[transfer];
                let cycle = lands - latency;
                let from = self.read(value, sources.iter().copied(), cycle)?;
                code.moves.push(Move {
                    cycle,
                    transfer,
                    value,
                    from,
                    to,
                });
            }
        }
        code.entry.sort_unstable();
        code.entry.dedup();
        Some(Kernel { interval, code })
    }

    /// The value's cell in the first of the places that has it in `cycle`.
    fn cell(
        &mut self,
        value: Local,
        places: impl Iterator<Item = Place>,
        cycle: u32,
    ) -> Option<Cell> {
        let holds = |&bank: &BankId| self.sat.holds(self.vars.values[value].at(bank, cycle));
        let bank = self.banks.all[self.banks.of(places).find(holds)?];
        let residents = &mut self.residents[bank.place];
        let index = bank.register.unwrap_or_else(|| {
            if !residents.contains(&value) {
                residents.push(value);
            }
            residents.iter().take_while(|&&it| it != value).count() as u32
        });
        Some(Cell::new(bank.place, index))
    }

    /// Likewise, with the route there yet to be traced.
    fn read(
        &mut self,
        value: Local,
        places: impl Iterator<Item = Place>,
        cycle: u32,
    ) -> Option<Cell> {
        let cell = self.cell(value, places, cycle)?;
        self.reads.push((Binding { value, cell }, cycle));
        Some(cell)
    }
}
