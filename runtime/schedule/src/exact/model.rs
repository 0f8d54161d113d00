//! The time-expanded model of a function: its variables, and the clauses that join its blocks.
//!
//! A *bank* is a place or, for a file that has been split, one register of it. The registers of a
//! pooled file are told apart only afterwards, by colouring, so the model is a relaxation: its
//! bounds are true, and a schedule that it finds may still be rejected.

use super::cores::{Minimiser, Scale};
use super::encode;
use super::sat::{Counter, Lit, Sat};
use crate::Objective;
use crate::network::{Network, Place, Spot};
use crate::plan::BlockPlan;
use crate::problem::{COST_UNIT, Cost, Local, Problem};
use bowyer_model::CopyKind;
use std::ops::{Range, RangeInclusive};

#[derive(Clone, Copy)]
pub struct Bank {
    pub place: Place,
    /// The one register, where the bank is not a pool.
    pub index: Option<u32>,
}

pub struct Banks {
    pub all: Vec<Bank>,
    of_place: Vec<Range<usize>>,
}

impl Banks {
    pub fn new(network: &Network, split: &[Place]) -> Self {
        let mut banks = Banks {
            all: Vec::new(),
            of_place: Vec::new(),
        };
        for (place, data) in network.places.iter().enumerate() {
            let first = banks.all.len();
            if data.capacity == 1 || split.contains(&place) {
                banks.all.extend((0..data.capacity).map(|index| Bank {
                    place,
                    index: Some(index),
                }));
            } else {
                banks.all.push(Bank { place, index: None });
            }
            banks.of_place.push(first..banks.all.len());
        }
        banks
    }

    pub fn of(&self, places: impl IntoIterator<Item = Place>) -> impl Iterator<Item = usize> {
        places
            .into_iter()
            .flat_map(|place| self.of_place[place].clone())
    }

    pub fn at(&self, spot: Spot) -> usize {
        let first = self.of_place[spot.place].start;
        first + self.all[first].index.map_or(0, |_| spot.index as usize)
    }
}

/// The lengths that the model offers a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub least: u32,
    pub horizon: u32,
    /// What overflowing the horizon costs at least beyond the block's floor, in steps of the
    /// objective. An overflowing block is let off all its constraints, which keeps bounds true.
    pub overflow: Option<u32>,
}

/// The variables of one block. Blocks are right-aligned: a shorter one starts with idle cycles.
#[derive(Default)]
pub struct BlockVars {
    pub horizon: u32,
    pub overflows: Lit,
    /// `idle[t]`: nothing issues in cycles up to `t`.
    pub idle: Vec<Lit>,
    pub values: Vec<ValueVars>,
    pub tasks: Vec<TaskVars>,
}

#[derive(Clone, Default)]
pub struct ValueVars {
    pub first: u32,
    pub banks: usize,
    /// A row for each cycle from `first`: the value is in the bank.
    pub at: Vec<Lit>,
    /// In order of landing, then of bank.
    pub moves: Vec<MoveVar>,
}

#[derive(Clone, Copy)]
pub struct MoveVar {
    pub lands: u32,
    pub bank: usize,
    pub link: usize,
    pub literal: Lit,
}

#[derive(Clone, Default)]
pub struct TaskVars {
    /// The task issues in that cycle with that choice.
    pub issues: Vec<(u32, usize, Lit)>,
}

impl ValueVars {
    pub fn at(&self, bank: usize, cycle: u32) -> Lit {
        let row = cycle
            .checked_sub(self.first)
            .map(|row| row as usize * self.banks);
        row.and_then(|row| self.at.get(row + bank))
            .copied()
            .unwrap_or(0)
    }
}

pub struct Model<'a> {
    pub problem: &'a Problem,
    pub network: &'a Network,
    pub sat: Sat,
    pub banks: Banks,
    pub blocks: Vec<BlockVars>,
    shapes: Vec<Shape>,
}

impl<'a> Model<'a> {
    /// Gives up, with the work done, if the budget ends first.
    pub fn new(
        problem: &'a Problem,
        network: &'a Network,
        shapes: &[Shape],
        split: &[Place],
        mut sat: Sat,
    ) -> Result<Self, u64> {
        let banks = Banks::new(network, split);
        let mut blocks = Vec::new();
        for (index, &shape) in shapes.iter().enumerate() {
            let block = encode::block(problem, index, shape, network, &banks, &mut sat);
            blocks.push(block.ok_or_else(|| sat.work())?);
        }
        let mut model = Model {
            problem,
            network,
            sat,
            banks,
            blocks,
            shapes: shapes.to_vec(),
        };
        model.tie_borders();
        Ok(model)
    }

    /// A value is in a bank on entry only if every predecessor leaves its source there.
    fn tie_borders(&mut self) {
        for (block, vars) in self.problem.blocks.iter().zip(&self.blocks) {
            for successor in &block.successors {
                for (value, source) in successor.sources.iter().enumerate() {
                    let Some(source) = *source else { continue };
                    for bank in 0..self.banks.all.len() {
                        let there = self.blocks[successor.block].values[value].at(bank, 0);
                        self.sat
                            .implies(there, [vars.values[source].at(bank, vars.horizon)]);
                    }
                }
            }
        }
    }

    /// Steers the search towards few moves and, as far as it fits, towards a known schedule.
    pub fn steer(&mut self, known: Option<&[BlockPlan]>) {
        let is_spill = |step: &&MoveVar| {
            matches!(
                self.network.links[step.link].kind,
                CopyKind::Store(_) | CopyKind::Load(_)
            )
        };
        let moves = self
            .blocks
            .iter()
            .flat_map(|block| &block.values)
            .flat_map(|value| &value.moves);

        for step in moves.clone().chain(moves.filter(is_spill)) {
            self.sat.guess(-step.literal);
        }
        for (vars, plan) in self.blocks.iter().zip(known.into_iter().flatten()) {
            let aligned = |cycle: u32| (cycle + vars.horizon).checked_sub(plan.length);
            for step in &plan.moves {
                let same = (
                    aligned(step.lands(self.network)),
                    step.link,
                    self.banks.at(step.to),
                );
                let mut moves = vars.values[step.value].moves.iter();
                self.sat.guess(
                    moves
                        .find(|var| (Some(var.lands), var.link, var.bank) == same)
                        .map_or(0, |var| var.literal),
                );
            }
            for issue in &plan.issues {
                let mut issues = vars.tasks[issue.task].issues.iter();
                let same =
                    issues.find(|var| (Some(var.0), var.1) == (aligned(issue.cycle), issue.choice));
                self.sat.guess(same.map_or(0, |var| var.2));
            }
        }
    }

    /// The search for the least cost under the problem's objective.
    pub fn objective(&mut self) -> Minimiser {
        let counts_instructions = self.problem.objective == Objective::Instructions;
        let mut minimiser = if counts_instructions {
            self.fewest_instructions()
        } else {
            let blocks = self.problem.blocks.iter().zip(&self.shapes);
            Minimiser::new(
                blocks
                    .map(|(block, shape)| block.weight * Cost::from(shape.least))
                    .sum(),
            )
        };
        for ((block, vars), shape) in self
            .problem
            .blocks
            .iter()
            .zip(&self.blocks)
            .zip(&self.shapes)
        {
            let fits = shape.overflow.map(|_| -vars.overflows);
            let (ladder, weight) = match shape.overflow {
                Some(extra) if counts_instructions => {
                    (vec![-vars.overflows], Cost::from(extra) * COST_UNIT)
                }
                None if counts_instructions => continue,
                _ => (
                    vars.idle.iter().rev().copied().chain(fits).collect(),
                    block.weight,
                ),
            };
            minimiser.add(&mut self.sat, Scale::Ladder(ladder), weight);
        }
        minimiser
    }

    /// Counting per value, not per cycle, keeps cores small: they need not say when a move happens.
    fn fewest_instructions(&mut self) -> Minimiser {
        let tasks: usize = self
            .problem
            .blocks
            .iter()
            .map(|block| block.tasks.len())
            .sum();
        let mut minimiser = Minimiser::new(tasks as Cost * COST_UNIT);
        for (block, vars) in self.problem.blocks.iter().zip(&self.blocks) {
            let mut extras: Vec<Vec<Lit>> = (vars.values.iter())
                .map(|value| value.moves.iter().map(|step| step.literal).collect())
                .collect();
            for (task, vars) in block.tasks.iter().zip(&vars.tasks) {
                let Some(result) = task.result else { continue };
                let mut earlier = 0;
                for choice in 0..task.choices.len() {
                    let so_far = self.sat.fresh();
                    let repeated = if choice == 0 { 0 } else { self.sat.fresh() };
                    self.sat.implies(earlier, [so_far]);
                    for issue in vars.issues.iter().filter(|issue| issue.1 == choice) {
                        self.sat.implies(issue.2, [so_far]);
                        self.sat.implies(earlier, [-issue.2, repeated]);
                    }
                    extras[result].extend((choice > 0).then_some(repeated));
                    earlier = so_far;
                }
            }
            for extras in extras.into_iter().filter(|extras| !extras.is_empty()) {
                minimiser.add(
                    &mut self.sat,
                    Scale::Count(Counter::new(extras), 0),
                    COST_UNIT,
                );
            }
        }
        minimiser
    }

    pub fn overflowing(&mut self) -> Vec<usize> {
        (0..self.blocks.len())
            .filter(|&block| self.sat.holds(self.blocks[block].overflows))
            .collect()
    }

    /// Limits a pooled file to its size throughout one block. Every real schedule obeys this.
    pub fn limit_occupancy(&mut self, block: usize, bank: usize) {
        let place = self.banks.all[bank].place;
        let reserved = self.problem.blocks[block]
            .reserved
            .iter()
            .filter(|spot| spot.place == place);
        let size = self.network.places[place].capacity as usize - reserved.count();
        let vars = &self.blocks[block];
        for cycle in 0..=vars.horizon {
            let holders = vars
                .values
                .iter()
                .map(|value| value.at(bank, cycle))
                .filter(|&lit| lit != 0);
            Counter::new(holders.collect()).limit(&mut self.sat, size);
        }
    }

    /// Limits how many tasks of the first block, its branch apart, land in its last cycle.
    pub fn limit_stragglers(&mut self, most: usize) {
        let (block, vars) = (&self.problem.blocks[0], &self.blocks[0]);
        let mut stragglers = Vec::new();
        for (task, own) in block
            .tasks
            .iter()
            .zip(&vars.tasks)
            .filter(|(task, _)| !task.is_branch())
        {
            let is_late = self.sat.fresh();
            let late = own
                .issues
                .iter()
                .filter(|issue| issue.0 + task.choices[issue.1].latency == vars.horizon);
            late.for_each(|issue| self.sat.implies(issue.2, [is_late]));
            stragglers.push(is_late);
        }
        Counter::new(stragglers).limit(&mut self.sat, most);
    }

    /// The variables that put a value where its block may not find it on entry.
    pub fn barred_entries(&self) -> Vec<Lit> {
        let mut barred = Vec::new();
        for (block, vars) in self.problem.blocks.iter().zip(&self.blocks) {
            for (bank, data) in self.banks.all.iter().enumerate() {
                if !self
                    .network
                    .can_hand_over(data.place, block.predecessors.len())
                {
                    let entries = vars.values[..block.live_in]
                        .iter()
                        .map(|value| value.at(bank, 0));
                    barred.extend(entries.filter(|&literal| literal != 0));
                }
            }
        }
        barred
    }

    /// Lets the values of one block take turns in a bank. A real schedule may need more.
    pub fn take_turns(&mut self, block: usize, bank: usize, values: &[Local]) {
        let vars = &self.blocks[block];
        for cycle in 0..=vars.horizon {
            let holders = values
                .iter()
                .map(|&value| vars.values[value].at(bank, cycle));
            self.sat
                .at_most_one(&holders.filter(|&lit| lit != 0).collect::<Vec<_>>());
        }
    }

    /// Rules out that all these stays happen together. A real schedule may need them.
    pub fn forbid(&mut self, bank: usize, stays: &[(usize, Local, RangeInclusive<u32>)]) {
        let blocks = &self.blocks;
        self.sat
            .add(stays.iter().flat_map(|(block, value, cycles)| {
                cycles
                    .clone()
                    .map(|cycle| -blocks[*block].values[*value].at(bank, cycle))
            }));
    }
}
