//! The model of a function: the flows of its blocks, joined at their borders, and the objective.
//!
//! It is a relaxation, because a block may overflow its horizon at a price and pooled files have no
//! capacity at first. So its bounds are true, but a schedule that it finds may have to be rejected.

use super::banks::{BankId, Banks};
use super::block::{BlockModel, Lengths};
use super::clauses::{ClauseSink, Counter, Lit};
use super::maxsat::{Minimiser, Sequence};
use super::solver::{Answer, Sat};
use super::timeless::Sketch;
use super::variables::{MoveVar, TaskVars};
use crate::problem::*;
use crate::settings::Objective;
use cranelift_entity::PrimaryMap;

pub struct Model<'a> {
    pub problem: &'a Problem,
    pub network: &'a Network,
    pub sat: &'a mut Sat,
    pub banks: Banks,
    pub blocks: PrimaryMap<Block, BlockModel>,
}

impl<'a> Model<'a> {
    /// Returns nothing if the solver's budget ends first.
    pub fn new(
        problem: &'a Problem,
        network: &'a Network,
        lengths: &[Lengths],
        banks: Banks,
        sat: &'a mut Sat,
    ) -> Option<Self> {
        let mut blocks = PrimaryMap::new();
        for (block, &lengths) in problem.blocks.values().zip(lengths) {
            blocks.push(BlockModel::new(
                problem, block, lengths, network, &banks, sat,
            )?);
        }
        let mut model = Model {
            problem,
            network,
            sat,
            banks,
            blocks,
        };
        model.join_borders();
        Some(model)
    }

    /// A value is in a bank on entry only if every predecessor leaves its source there.
    fn join_borders(&mut self) {
        for (id, from) in &self.blocks {
            for successor in &self.problem.blocks[id].successors {
                for (value, &source) in &successor.sources {
                    let Some(source) = source else { continue };
                    let entry = &self.blocks[successor.block].vars.values[value];
                    for bank in self.banks.all.keys() {
                        let exit = from.vars.values[source].at(bank, from.lengths.horizon);
                        self.sat.implies(entry.at(bank, 0), [exit]);
                    }
                }
            }
        }
    }

    /// Steers the search towards few moves, fewer spills and, as far as it fits, a known schedule.
    pub fn add_hints(&mut self, known: Option<&Plan>) {
        let is_spill = |it: &&MoveVar| self.network.transfers[it.transfer].touches_memory();
        let values = self.blocks.values().flat_map(|it| it.vars.values.values());
        let moves = values.flat_map(|value| &value.moves);
        for step in moves.clone().chain(moves.filter(is_spill)) {
            self.sat.hint(!step.literal);
        }
        for (id, code) in known.iter().flat_map(|plan| &plan.blocks) {
            let BlockModel { lengths, vars, .. } = &self.blocks[id];
            let is_at = |at: u32, cycle: u32| at + code.length == cycle + lengths.horizon;
            let moves = code.moves.iter().filter_map(|step| {
                let same = vars.values[step.value].moves.iter().find(|it| {
                    (it.transfer, it.bank) == (step.transfer, self.banks.at(step.to))
                        && is_at(it.lands, step.lands(self.network))
                });
                same.map(|it| it.literal)
            });
            let issues = code.issues.iter().filter_map(|issue| {
                let mut all = vars.tasks[issue.task].issues.iter();
                let same = all.find(|it| it.choice == issue.choice && is_at(it.cycle, issue.cycle));
                same.map(|it| it.literal)
            });
            moves.chain(issues).for_each(|it| self.sat.hint(it));
        }
    }

    /// Holds each block to the sketch's units, entry and moves, as far as some schedule allows.
    pub fn follow(&mut self, sketch: &Sketch) {
        // For each block, that it keeps to the moves, and that it keeps to the rest.
        let (mut moves, mut rest) = (Vec::new(), Vec::new());
        for (BlockModel { vars, .. }, sketch) in self.blocks.values().zip(sketch.values()) {
            let [keeps_moves, keeps_rest] = [(); 2].map(|()| self.sat.variable());
            for (task, chosen) in vars.tasks.values().zip(sketch.choices.values()) {
                let others = task.issues.iter().filter(|it| !chosen[it.choice]);
                others.for_each(|it| self.sat.implies(keeps_rest, [!it.literal]));
            }
            for (value, places) in vars.values.values().zip(sketch.entry.values()) {
                let others = self.banks.all.iter().filter(|it| !places[it.1.place]);
                others.for_each(|(bank, _)| self.sat.implies(keeps_rest, [!value.at(bank, 0)]));
            }
            for (value, places) in vars.values.values().zip(sketch.moved.values()) {
                let others = value
                    .moves
                    .iter()
                    .filter(|it| !places[self.banks.place(it.bank)]);
                others.for_each(|it| self.sat.implies(keeps_moves, [!it.literal]));
            }
            moves.push(keeps_moves);
            rest.push(keeps_rest);
        }
        let mut wishes = [moves, rest].concat();
        while self.sat.solve(&wishes) == Answer::Unsat {
            let Some(&first) = self.sat.core(&wishes).first() else {
                return;
            };
            wishes.retain(|&it| it != first);
        }
        wishes.into_iter().for_each(|it| self.sat.add([it]));
    }

    /// The soft constraints of the problem's objective.
    pub fn objective(&mut self) -> Minimiser {
        if self.problem.objective == Objective::Instructions {
            return self.count_instructions();
        }
        let mut minimiser = Minimiser::default();
        for (
            id,
            BlockModel {
                lengths, timeline, ..
            },
        ) in &self.blocks
        {
            let weight = self.problem.blocks[id].weight;
            let fits = lengths.overflow.map(|_| !timeline.overflows);
            let shortest_first = timeline.spare.iter().rev().copied().chain(fits);
            minimiser.bound += weight * Cost::from(lengths.least);
            minimiser.add(self.sat, Sequence::Given(shortest_first.collect()), weight);
            // A block that costs nothing would otherwise always overflow, and never get a schedule.
            minimiser.preferred.extend(fits.filter(|_| weight == 0));
        }
        (self.blocks.keys()).for_each(|block| self.count_stalls(block, &mut minimiser));
        minimiser
    }

    /// Adds the least stall of the block's branch, and a soft literal against each longer one.
    fn count_stalls(&mut self, id: Block, minimiser: &mut Minimiser) {
        let block = &self.problem.blocks[id];
        minimiser.bound += block.min_stall_cost();
        let choices = block
            .tasks
            .last()
            .into_iter()
            .flat_map(|it| it.1.choices.values());
        let mut stalls: Vec<u32> = choices.map(|it| it.stall).collect();
        stalls.sort_unstable();
        stalls.dedup();
        for pair in stalls.windows(2) {
            let is_quick = self.sat.variable();
            self.limit_stall(id, pair[0], is_quick);
            let weight = block.taken * Cost::from(pair[1] - pair[0]);
            minimiser.add(self.sat, Sequence::Given(vec![is_quick]), weight);
        }
    }

    /// Keeps the block's branch to the forms that stall no longer than this, if the literal holds.
    pub fn limit_stall(&mut self, block: Block, most: u32, condition: Lit) {
        if let Some((id, branch)) = self.problem.blocks[block].tasks.last() {
            let issues = self.blocks[block].vars.tasks[id].issues.iter();
            for issue in issues.filter(|it| branch.choices[it.choice].stall > most) {
                self.sat.implies(condition, [!issue.literal]);
            }
        }
    }

    /// Counting per value, not per cycle, keeps cores small: they need not say when a move happens.
    fn count_instructions(&mut self) -> Minimiser {
        let mut minimiser = Minimiser::default();
        minimiser.bound = self.problem.task_count() as Cost * COST_UNIT;
        for (id, BlockModel { vars, .. }) in &self.blocks {
            let mut extras: PrimaryMap<Local, Vec<Lit>> = (vars.values.values())
                .map(|value| value.moves.iter().map(|it| it.literal).collect())
                .collect();
            for (task, data) in &self.problem.blocks[id].tasks {
                if let Some(&result) = data.results.first().filter(|_| !data.runs_once()) {
                    extras[result].extend(duplicates(self.sat, data, &vars.tasks[task]));
                }
            }
            for (_, extras) in extras.into_iter().filter(|it| !it.1.is_empty()) {
                minimiser.add(
                    self.sat,
                    Sequence::AtMost(Counter::new(extras), 0),
                    COST_UNIT,
                );
            }
        }
        for BlockModel {
            lengths, timeline, ..
        } in self.blocks.values()
        {
            if let Some(extra) = lengths.overflow {
                let fits = Sequence::Given(vec![!timeline.overflows]);
                minimiser.add(self.sat, fits, Cost::from(extra) * COST_UNIT);
            }
        }
        minimiser
    }

    /// The blocks that exceed their horizons in the solver's assignment.
    pub fn overflowing(&mut self) -> Vec<Block> {
        let overflows = |&block: &Block| self.sat.holds(self.blocks[block].timeline.overflows);
        self.blocks.keys().filter(overflows).collect()
    }

    /// Limits a pooled file or state to its size throughout one block. Every real schedule obeys this.
    pub fn limit_occupancy(&mut self, block: Block, bank: BankId) {
        let (place, data) = (self.banks.place(bank), &self.problem.blocks[block]);
        let size = self.network.places[place].capacity as usize - data.reserved_in(place).count();
        for holders in self.blocks[block].holders(bank, &data.values.keys().collect::<Vec<_>>()) {
            self.sat.at_most(size, holders);
        }
    }

    /// Lets only one of the values be in the bank at a time. A real schedule may need more.
    pub fn share_register(&mut self, block: Block, bank: BankId, values: &[Local]) {
        for holders in self.blocks[block].holders(bank, values) {
            self.sat.at_most_one(&holders);
        }
    }

    /// Limits how many tasks of each block, its branch apart, land in its last cycle.
    pub fn limit_late_tasks(&mut self, most: usize) {
        for (id, BlockModel { lengths, vars, .. }) in &self.blocks {
            let mut late = Vec::new();
            for (task, data) in
                (self.problem.blocks[id].tasks.iter()).filter(|it| !it.1.is_closing())
            {
                let (is_late, issues) = (self.sat.variable(), vars.tasks[task].issues.iter());
                let span = |choice| data.choices[choice].span;
                for issue in issues.filter(|it| it.cycle + span(it.choice) == lengths.horizon) {
                    self.sat.implies(issue.literal, [is_late]);
                }
                late.push(is_late);
            }
            self.sat.at_most(most, late);
        }
    }

    /// Keeps values out of the places where [`Network::can_enter_in`] does not allow them.
    pub fn forbid_illegal_entries(&mut self) {
        for (id, block) in &self.problem.blocks {
            for (bank, data) in &self.banks.all {
                if !(self.network).can_enter_in(data.place, block.predecessors.len()) {
                    for value in block.live_ins() {
                        self.sat
                            .add([!self.blocks[id].vars.values[value].at(bank, 0)]);
                    }
                }
            }
        }
    }
}

/// For each choice of a task but the first, a literal that holds if the task issues with it and with
/// an earlier choice too.
fn duplicates(sat: &mut Sat, task: &Task, vars: &TaskVars) -> Vec<Lit> {
    let (mut duplicates, mut earlier) = (Vec::new(), Lit::FALSE);
    for choice in task.choices.keys() {
        let so_far = sat.variable();
        let duplicate = (!earlier.is_false()).then(|| sat.variable());
        sat.implies(earlier, [so_far]);
        for issue in vars.issues.iter().filter(|issue| issue.choice == choice) {
            sat.implies(issue.literal, [so_far]);
            sat.implies(earlier, [!issue.literal].into_iter().chain(duplicate));
        }
        duplicates.extend(duplicate);
        earlier = so_far;
    }
    duplicates
}
