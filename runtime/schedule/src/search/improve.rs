//! Lowers the cost by large-neighbourhood search: solves a few blocks, or a few cycles of a long one,
//! again with all else fixed.

use super::neighbourhood::STEP_WORK;
use super::part::Part;
use super::region::Region;
use super::state::SearchState;
use super::sweep::Sweep;
use crate::budget::{Budget, SECOND};
use crate::problem::{Block, CostRange, Network};
use crate::route::Router;
use crate::sat::{Lengths, Purpose};
use crate::settings::Objective;
use cranelift_entity::iter_entity_range;
use fastrand::Rng;

/// A block with more tasks or cycles than these is taken a window at a time.
const MOST_TASKS: usize = 40;
const MOST_CYCLES: u32 = 30;
/// The most blocks of a region.
const LARGEST_REGION: usize = 10;
const ROLLOUT_WORK_PER_TASK: u64 = SECOND / 300;

pub struct LocalSearch<'a, 'p> {
    state: &'a mut SearchState<'p>,
    network: &'p Network,
    budget: &'a mut Budget,
    part: &'a Part,
    rng: Rng,
    sweep: Sweep,
}

impl<'a, 'p> LocalSearch<'a, 'p> {
    pub fn new(
        state: &'a mut SearchState<'p>,
        network: &'p Network,
        budget: &'a mut Budget,
        part: &'a Part,
    ) -> Self {
        let (rng, sweep) = (Rng::with_seed(budget.seed), Sweep::default());
        LocalSearch {
            state,
            network,
            budget,
            part,
            rng,
            sweep,
        }
    }

    /// Lowers the cost, at the blocks with most to gain first.
    pub fn improve(&mut self, on_progress: &dyn Fn(CostRange)) {
        let objective = self.state.problem.objective;
        if iter_entity_range(self.part.blocks.clone()).count() > 1 {
            self.move_borders();
            on_progress(self.state.range());
        }
        while self.budget.left() > 0
            && !self.state.is_proved()
            && let Some(block) = self.most_promising()
        {
            let before = self.state.cost();
            if !self.is_long(block) {
                self.step(block, objective);
            } else if self.part.half.is_none() && self.state.attempts[block] % 3 != 2 {
                self.route_again(block);
            } else {
                // Gaps need a run of steps to add up.
                let steps = self.state.plan.blocks[block].length.min(40);
                (0..steps).for_each(|_| self.step(block, objective));
            }
            self.state.attempts[block] += 1;
            if self.state.cost() < before {
                self.state.attempts[block] /= 2;
                on_progress(self.state.range());
            }
        }
    }

    fn most_promising(&self) -> Option<Block> {
        let promise = |block: Block| {
            let attempts = f64::from(self.state.attempts[block]) + 1.0;
            let length = self.state.plan.blocks[block].length;
            let size = f64::from(if self.is_long(block) { length } else { 1 });
            (
                self.state.gap(block) as f64 / (size.sqrt() * attempts.powi(3)),
                block,
            )
        };
        let blocks = iter_entity_range(self.part.blocks.clone());
        let (promise, block) = blocks.map(promise).max_by(|a, b| a.0.total_cmp(&b.0))?;
        (promise > 0.0).then_some(block)
    }

    /// Removes instructions without lengthening any block.
    pub fn remove_moves(&mut self) {
        let problem = self.state.problem;
        let mut blocks: Vec<Block> = problem.blocks.keys().collect();
        if blocks.len() <= LARGEST_REGION && problem.task_count() <= MOST_TASKS {
            return self.solve_region(&blocks, Objective::Instructions, STEP_WORK);
        }
        let moves = |this: &Self, block: Block| this.state.plan.blocks[block].moves.len();
        blocks.sort_by_key(|&block| std::cmp::Reverse(moves(self, block)));
        for block in blocks {
            for _ in 0..moves(self, block).div_ceil(MOST_TASKS / 2) {
                self.step(block, Objective::Instructions);
            }
        }
    }

    /// The router's local search reaches much further across borders than a model of a few blocks.
    fn move_borders(&mut self) {
        let (SearchState { problem, plan, .. }, scope) =
            (&mut *self.state, self.part.blocks.clone());
        (self.budget).with_limit(self.budget.limit / 2, |budget| {
            Router::improve_within(problem, plan, scope, self.network, budget)
        });
    }

    /// Routes a long block with far more lookahead than the router can afford by itself.
    fn route_again(&mut self, block: Block) {
        let SearchState { problem, plan, .. } = self.state;
        let work = problem.blocks[block].tasks.len() as u64 * ROLLOUT_WORK_PER_TASK;
        (self.budget).with_limit(work.min(self.budget.limit / 2), |budget| {
            Router::route_with_rollouts(problem, plan, block, self.network, budget)
        });
    }

    fn is_long(&self, block: Block) -> bool {
        self.part.half.is_some()
            || self.state.problem.blocks[block].tasks.len() > MOST_TASKS
            || self.state.plan.blocks[block].length > MOST_CYCLES
    }

    fn step(&mut self, block: Block, objective: Objective) {
        if self.budget.left() == 0 {
            return;
        }
        // Even a step that builds no model must bring the end of the budget nearer.
        self.budget.spent += SECOND / 10_000 + 3 * self.state.problem.blocks.len() as u64;
        if self.is_long(block) {
            let code = &self.state.plan.blocks[block];
            let cycles =
                (self.sweep).next(block, code, self.part.cycles(code.length), &mut self.rng);
            (self.sweep).step(
                self.state,
                (block, cycles),
                objective,
                self.network,
                self.budget,
            );
        } else {
            let attempts = self.state.attempts[block];
            let size = self
                .rng
                .usize(2..=LARGEST_REGION.min(3 + 2 * attempts as usize));
            let members = self.grow_region(block, size);
            self.solve_region(&members, objective, STEP_WORK * u64::from(1 + attempts / 4));
        }
    }

    /// Adds random neighbours to `seed`. A block's entry is free to change only if all its
    /// predecessors are members, so they come in together.
    fn grow_region(&mut self, seed: Block, size: usize) -> Vec<Block> {
        let (blocks, rng) = (&self.state.problem.blocks, &mut self.rng);
        let fits =
            |it: &Block| self.part.blocks.contains(it) && blocks[*it].tasks.len() <= MOST_TASKS;
        let mut members = vec![seed];
        for _ in 0..4 * size {
            // The lesser of two picks favours the blocks near the seed.
            let from = members[rng.usize(..members.len()).min(rng.usize(..members.len()))];
            let successor = rng.choice(&blocks[from].successors).filter(|_| rng.bool());
            let entry = successor.map_or(from, |it| it.block);
            let predecessors = blocks[entry].predecessors.iter().map(|edge| edge.from);
            let mut added: Vec<Block> = predecessors.chain([entry]).collect();
            added.retain(|block| !members.contains(block));
            added.sort_unstable();
            added.dedup();
            if members.len() + added.len() <= size + 1 && added.iter().all(fits) {
                members.extend(added);
            }
        }
        members
    }

    fn solve_region(&mut self, members: &[Block], objective: Objective, work: u64) {
        let (state, problem) = (&*self.state, self.state.problem);
        let lengths = |&block: &Block| {
            let length = state.plan.blocks[block].length;
            match (objective, problem.objective) {
                (_, Objective::Instructions) => Lengths::between(length + 2, length + 2),
                (Objective::Instructions, _) => Lengths::between(length, length),
                _ => {
                    // A block may grow by a cycle for the sake of the seed, if it is no hotter.
                    let is_colder =
                        problem.blocks[block].weight <= problem.blocks[members[0]].weight;
                    let least = state.min_length(block).max(length.saturating_sub(3));
                    Lengths::between(least, length + u32::from(block != members[0] && is_colder))
                }
            }
        };
        let lengths: Vec<Lengths> = members.iter().map(lengths).collect();
        let region = Region::new(state, members, objective, self.network);
        let solution = (region.inside).solve(state, &lengths, Purpose::Schedule, work, self.budget);
        if let Some(plan) = solution.plan {
            region.put_back(plan, &mut self.state.plan);
        }
    }
}
