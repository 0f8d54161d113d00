//! Solves one model: raises its bound, and refines it until its best schedule can be coloured.
//!
//! A file's capacity is added only where an assignment exceeds it. If colouring still fails, the
//! model is *restricted* by clauses that some real schedule may break. It then goes on to find a
//! schedule, but its bound is no longer taken.

use super::banks::{BankId, Banks};
use super::block::Lengths;
use super::clauses::{ClauseSink, Lit};
use super::colour::Conflict;
use super::extract;
use super::maxsat::Outcome;
use super::model::Model;
use super::solver::Sat;
use super::timeless::Sketch;
use crate::budget::Budget;
use crate::problem::*;
use crate::settings::Objective;
use rustc_hash::FxHashSet;

/// Models with more variables than about this many are not built, which keeps memory in bounds.
const LARGEST_MODEL: u64 = 300_000;
/// Roughly what building a model and finding a first solution costs, for each variable.
const WORK_PER_VARIABLE: u64 = 100;

pub struct Query<'a> {
    pub problem: &'a Problem,
    pub network: &'a Network,
    /// For each block.
    pub lengths: &'a [Lengths],
    /// The files whose registers the model tells apart.
    pub split: &'a [Place],
    pub webs: Option<&'a Webs>,
    /// Only schedules that cost less than this are of interest.
    pub ceiling: Cost,
    /// The first spill slot that the schedule may take for itself.
    pub free_slot: u32,
    pub purpose: Purpose,
    /// A schedule to search near.
    pub known: Option<&'a Plan>,
    /// The units and the entries to keep to. The bound then means nothing.
    pub sketch: Option<&'a Sketch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Bound,
    /// A schedule, with no regard to the bound.
    Schedule,
    /// Likewise, with at most so many tasks that land in a block's last cycle.
    LateTasks(usize),
    /// The bound, and a schedule that meets it.
    Proof,
}

#[derive(Default)]
pub struct Solution {
    /// No schedule costs less.
    pub bound: Cost,
    pub plan: Option<Plan>,
    /// The search ended by itself rather than by the budget.
    pub is_complete: bool,
    /// The blocks that the best assignment needs a longer horizon for.
    pub overflowing: Vec<Block>,
    /// The pooled files that could not be coloured.
    pub uncolourable: Vec<Place>,
}

impl Query<'_> {
    /// The budget below which the model is not worth building, or none if it is too large for any.
    pub fn least_work(&self) -> Option<u64> {
        let split = self
            .split
            .iter()
            .map(|&it| self.network.places[it].capacity);
        let per_cycle = 2 * (self.network.transfers.len() as u64 + u64::from(split.sum::<u32>()));
        let mut variables = 0;
        for (block, &Lengths { horizon, .. }) in self.problem.blocks.values().zip(self.lengths) {
            let (mut first, mut last) = (block.per_value(0), block.per_value(0));
            for task in block.tasks.values() {
                for &value in &task.uses {
                    last[value] = horizon.saturating_sub(task.tail).max(last[value]);
                }
                task.results
                    .iter()
                    .for_each(|&it| first[it] = task.head + 1);
            }
            for (value, data) in &block.values {
                let last = if data.live_out {
                    horizon + 1
                } else {
                    last[value]
                };
                variables += u64::from(last.saturating_sub(first[value])) * per_cycle;
            }
        }
        (variables <= LARGEST_MODEL).then_some(variables * WORK_PER_VARIABLE)
    }

    pub fn is_affordable(&self, budget: &Budget) -> bool {
        self.least_work().is_some_and(|work| work <= budget.left())
    }

    pub fn solve(&self, budget: &mut Budget, on_progress: &dyn Fn(CostRange)) -> Solution {
        budget.seed += 1;
        let (mut sat, banks) = (Sat::new(budget), Banks::new(self.network, self.split));
        let model = Model::new(self.problem, self.network, self.lengths, banks, &mut sat);
        let solution = model.map_or_else(Solution::default, |model| {
            let mut refinement = Refinement {
                query: self,
                model,
                solution: Solution::default(),
                is_restricted: false,
                limited: FxHashSet::default(),
            };
            refinement.minimise(on_progress);
            refinement.solution
        });
        budget.spent += sat.work();
        tracing::trace!(
            purpose = ?self.purpose,
            variables = sat.variables,
            work = sat.work(),
            complete = solution.is_complete,
            "solved a model"
        );
        solution
    }
}

struct Refinement<'a> {
    query: &'a Query<'a>,
    model: Model<'a>,
    solution: Solution,
    is_restricted: bool,
    /// The blocks and banks whose occupancy is limited already.
    limited: FxHashSet<(Block, BankId)>,
}

impl Refinement<'_> {
    fn minimise(&mut self, on_progress: &dyn Fn(CostRange)) {
        let Query {
            problem,
            purpose,
            mut ceiling,
            ..
        } = *self.query;
        self.model.add_hints(self.query.known);
        if let Some(sketch) = self.query.sketch {
            self.model.follow(sketch);
        }
        let mut minimiser = self.model.objective();
        if let Purpose::LateTasks(most) = purpose {
            self.model.limit_late_tasks(most);
        }
        self.limit_states();
        if !matches!(purpose, Purpose::Bound | Purpose::Proof) {
            self.keep_stalls();
            self.restrict();
            minimiser.keeps_large_cores = problem.objective == Objective::Instructions;
        }
        loop {
            let outcome = minimiser.next(self.model.sat, ceiling, |bound| {
                if !self.is_restricted {
                    on_progress(CostRange {
                        bound,
                        cost: ceiling,
                    });
                }
            });
            if !self.is_restricted {
                self.solution.bound = minimiser.bound.min(ceiling);
            }
            let Outcome::Assignment { is_optimal } = outcome else {
                self.solution.is_complete = matches!(outcome, Outcome::NoBetter);
                return;
            };
            let (overflowing, mut is_rejected) = (self.model.overflowing(), false);
            if overflowing.is_empty() && purpose != Purpose::Bound {
                is_rejected = !self.take_schedule(is_optimal);
                let found = self.solution.plan.as_ref();
                ceiling = found.map_or(ceiling, |it| it.score(problem).cost.min(ceiling));
                let bound = self.solution.bound;
                on_progress(CostRange {
                    bound,
                    cost: ceiling,
                });
            }
            if is_optimal && !is_rejected {
                (self.solution.overflowing, self.solution.is_complete) = (overflowing, true);
                return;
            }
        }
    }

    /// A state has so few registers that its capacity is worth adding from the start.
    fn limit_states(&mut self) {
        let Query {
            problem, network, ..
        } = *self.query;
        for bank in self.model.banks.all.keys() {
            if self.model.banks.is_pool(bank) && network.is_state(self.model.banks.place(bank)) {
                for block in problem.blocks.keys() {
                    self.model.limit_occupancy(block, bank);
                    self.limited.insert((block, bank));
                }
            }
        }
    }

    /// While instructions are counted only to break ties, no branch may become slower.
    fn keep_stalls(&mut self) {
        let Query { problem, known, .. } = *self.query;
        let known = known.filter(|_| problem.objective == Objective::Instructions);
        for (id, code) in known.iter().flat_map(|plan| &plan.blocks) {
            if problem.blocks[id].taken > 0 {
                let stall = code.stall(&problem.blocks[id].tasks);
                self.model.limit_stall(id, stall, Lit::TRUE);
            }
        }
    }

    /// Keeps the assignment's schedule if it is the best so far. If the assignment is no schedule,
    /// refines the model against it and returns false.
    fn take_schedule(&mut self, may_restrict: bool) -> bool {
        let Query {
            problem, network, ..
        } = *self.query;
        let mut plan = match extract::plan(&mut self.model, self.query.free_slot) {
            Ok(plan) if plan.has_legal_entries(problem, network) => plan,
            rejected => {
                self.refine(rejected.err().unwrap_or_default(), may_restrict);
                return false;
            }
        };
        for (id, block) in problem
            .blocks
            .iter()
            .filter(|it| !it.1.surroundings.is_window)
        {
            plan.blocks[id].compact(&block.tasks, network);
        }
        let is_better = match &self.solution.plan {
            Some(best) => plan.score(problem) < best.score(problem),
            None => plan.score(problem).cost < self.query.ceiling,
        };
        if is_better {
            self.solution.plan = Some(plan);
        }
        true
    }

    fn refine(&mut self, conflicts: Vec<Conflict>, may_restrict: bool) {
        let known = self.limited.len();
        for conflict in &conflicts {
            if let Conflict::OverCapacity(block, bank) = *conflict
                && self.limited.insert((block, bank))
            {
                self.model.limit_occupancy(block, bank);
            }
        }
        // Restricting costs the proof, so it waits until nothing else would help.
        if !self.is_restricted && (self.limited.len() > known || !may_restrict) {
            return;
        }
        self.restrict();
        for conflict in conflicts {
            let bank = match conflict {
                Conflict::OverCapacity(..) => continue,
                Conflict::SameRegister(block, bank, values) => {
                    self.model.share_register(block, bank, &values);
                    bank
                }
                Conflict::NoRegister(ranges) => {
                    self.model.sat.add(ranges.iter().flat_map(|range| {
                        let vars = &self.model.blocks[range.block].vars.values[range.value];
                        (range.from..=range.until).map(|cycle| !vars.at(range.bank, cycle))
                    }));
                    ranges[0].bank
                }
            };
            let place = self.model.banks.place(bank);
            if !self.solution.uncolourable.contains(&place) {
                self.solution.uncolourable.push(place);
            }
        }
    }

    /// Gives each web one register in each pool, which avoids most conflicts in advance, and keeps
    /// values out of the places where their block cannot expect them.
    fn restrict(&mut self) {
        if std::mem::replace(&mut self.is_restricted, true) {
            return;
        }
        self.model.forbid_illegal_entries();
        let Some(webs) = self.query.webs else { return };
        let mut pools: Vec<BankId> = self.model.banks.all.keys().collect();
        pools.retain(|&bank| self.model.banks.is_pool(bank));
        for (id, block) in &self.query.problem.blocks {
            let web = |&value: &Local| webs.of(block, value);
            let mut values: Vec<Local> = block.values.keys().collect();
            values.sort_by_key(web);
            for members in (values.chunk_by(|a, b| web(a) == web(b))).filter(|it| it.len() > 1) {
                (pools.iter()).for_each(|&bank| self.model.share_register(id, bank, members));
            }
        }
    }
}
