//! The top-down jobs: solve a few blocks, or a few cycles of one, again with all else fixed.

use super::Ledger;
use super::model::Shape;
use super::part::Part;
use super::region::Region;
use super::solve::{Purpose, Question};
use super::sweep::Sweep;
use crate::Objective;
use crate::budget::{Budget, SECOND};
use crate::network::Network;
use crate::plan::{BlockPlan, Plan};
use crate::problem::{Cost, Problem};
use crate::router::Router;
use crate::webs::Webs;
use fastrand::Rng;

/// What one step may spend at first.
pub const STEP_WORK: u64 = SECOND / 8;
/// Blocks with more tasks are taken a window at a time.
const LARGEST_BLOCK: usize = 40;
const REWORK_PER_TASK: u64 = SECOND / 300;
const LARGEST_REGION: usize = 10;

pub struct Improver<'a, 'p> {
    pub ledger: &'a mut Ledger<'p>,
    pub network: &'a Network,
    pub budget: &'a mut Budget,
    pub part: &'a Part,
    pub rng: Rng,
    pub sweep: Sweep,
}

impl<'a, 'p> Improver<'a, 'p> {
    pub fn new(
        ledger: &'a mut Ledger<'p>,
        network: &'a Network,
        budget: &'a mut Budget,
        part: &'a Part,
    ) -> Self {
        let rng = Rng::with_seed(budget.seed);
        Improver {
            ledger,
            network,
            budget,
            part,
            rng,
            sweep: Sweep::default(),
        }
    }

    /// Lowers the cost, at the blocks with most to gain first.
    pub fn descend(&mut self, watch: &mut dyn FnMut(Cost, Cost)) {
        while self.budget.left() > 0 && !self.ledger.is_proved() {
            let promise = |block: usize| {
                let tries = f64::from(self.ledger.tries[block]) + 1.0;
                let cycles = if self.is_long(block) {
                    self.ledger.plan.blocks[block].length
                } else {
                    1
                };
                self.ledger.excess(block) as f64 / (f64::from(cycles).sqrt() * tries.powi(3))
            };
            let best = self
                .part
                .blocks
                .clone()
                .map(|block| (promise(block), block))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, block)) = best.filter(|&(promise, _)| promise > 0.0) else {
                return;
            };
            let before = self.ledger.cost();
            if !self.is_long(block) {
                self.step(block, self.ledger.problem.objective);
            } else if self.part.cut.is_none() && self.ledger.tries[block] % 3 != 2 {
                self.rework(block);
            } else {
                // Gaps need a run of steps to add up.
                let steps = self.ledger.plan.blocks[block].length.min(40);
                (0..steps).for_each(|_| self.step(block, self.ledger.problem.objective));
            }
            let tries = &mut self.ledger.tries[block];
            *tries += 1;
            if self.ledger.cost() < before {
                self.ledger.tries[block] /= 2;
                watch(self.ledger.cost(), self.ledger.bound);
            }
        }
    }

    /// Removes instructions without lengthening any block.
    pub fn polish(&mut self) {
        let blocks = &self.ledger.problem.blocks;
        if blocks.len() <= LARGEST_REGION
            && blocks.iter().map(|block| block.tasks.len()).sum::<usize>() <= LARGEST_BLOCK
        {
            return self.solve_region(
                &(0..blocks.len()).collect::<Vec<_>>(),
                Objective::Instructions,
                STEP_WORK,
            );
        }
        let mut order: Vec<usize> = self.part.blocks.clone().collect();
        order.sort_by_key(|&block| std::cmp::Reverse(self.ledger.plan.blocks[block].moves.len()));
        for block in order {
            for _ in 0..self.ledger.plan.blocks[block]
                .moves
                .len()
                .div_ceil(LARGEST_BLOCK / 2)
            {
                self.step(block, Objective::Instructions);
            }
        }
    }

    /// Routes a long block again, with far more care than the router can afford by itself.
    fn rework(&mut self, block: usize) {
        let Ledger { problem, plan, .. } = self.ledger;
        let work =
            (problem.blocks[block].tasks.len() as u64 * REWORK_PER_TASK).min(self.budget.limit / 2);
        self.budget.lend(work, |budget| {
            Router::rework(problem, plan, block, self.network, budget)
        });
    }

    fn is_long(&self, block: usize) -> bool {
        self.part.cut.is_some()
            || self.ledger.problem.blocks[block].tasks.len() > LARGEST_BLOCK
            || self.ledger.plan.blocks[block].length > 30
    }

    fn step(&mut self, block: usize, objective: Objective) {
        if self.budget.left() == 0 {
            return;
        }
        // Even a step that builds no model must bring the end of the budget nearer.
        self.budget.spent += SECOND / 10_000 + 3 * self.ledger.problem.blocks.len() as u64;
        if self.is_long(block) {
            return self.sweep(block, objective);
        }
        let tries = self.ledger.tries[block];
        let size = self
            .rng
            .usize(2..=(3 + 2 * tries as usize).min(LARGEST_REGION));
        let members = self.neighbourhood(block, size);
        self.solve_region(&members, objective, STEP_WORK * u64::from(1 + tries / 4));
    }

    /// A border is free only if all predecessors are members, so they come in together.
    fn neighbourhood(&mut self, seed: usize, size: usize) -> Vec<usize> {
        let blocks = &self.ledger.problem.blocks;
        let mut members = vec![seed];
        for _ in 0..4 * size {
            let from = members[self
                .rng
                .usize(..members.len())
                .min(self.rng.usize(..members.len()))];
            let successor = self
                .rng
                .choice(&blocks[from].successors)
                .map(|successor| successor.block);
            let border = successor.filter(|_| self.rng.bool()).unwrap_or(from);
            let mut added: Vec<usize> = blocks[border]
                .predecessors
                .iter()
                .map(|edge| edge.0)
                .chain([border])
                .collect();
            added.retain(|block| !members.contains(block));
            added.sort_unstable();
            added.dedup();
            let fits = |&block: &usize| {
                self.part.blocks.contains(&block) && blocks[block].tasks.len() <= LARGEST_BLOCK
            };
            if members.len() + added.len() <= size + 1 && added.iter().all(fits) {
                members.extend(added);
            }
        }
        members
    }

    fn solve_region(&mut self, members: &[usize], objective: Objective, work: u64) {
        let Ledger { problem, plan, .. } = &*self.ledger;
        let region = Region::new(problem, plan, members, objective, self.network);
        let shape = |&block: &usize| {
            let length = plan.blocks[block].length;
            let (least, horizon) = match (objective, problem.objective) {
                (Objective::Instructions, Objective::Instructions) => (length + 2, length + 2),
                (Objective::Instructions, _) => (length, length),
                _ => {
                    let yields = block != members[0]
                        && problem.blocks[block].weight <= problem.blocks[members[0]].weight;
                    (
                        self.ledger
                            .least_length(block)
                            .max(length.saturating_sub(3)),
                        length + u32::from(yields),
                    )
                }
            };
            Shape {
                least,
                horizon,
                overflow: None,
            }
        };
        let shapes: Vec<Shape> = members.iter().map(shape).collect();
        let known: Vec<BlockPlan> = members
            .iter()
            .map(|&block| plan.blocks[block].clone())
            .collect();
        if let (Some(solution), _) = self.ask(
            &region.problem,
            Some(self.ledger.webs),
            &shapes,
            &known,
            Purpose::Schedule,
            work,
        ) {
            region.put_back(solution, &mut self.ledger.plan);
        }
    }

    /// A schedule below the ceiling if one was found, and whether the search was complete.
    pub fn ask(
        &mut self,
        problem: &Problem,
        webs: Option<&Webs>,
        shapes: &[Shape],
        known: &[BlockPlan],
        purpose: Purpose,
        work: u64,
    ) -> (Option<Plan>, bool) {
        let costs = known
            .iter()
            .zip(&problem.blocks)
            .map(|(plan, block)| plan.score(block, problem.objective).0);
        let question = Question {
            problem,
            network: self.network,
            shapes,
            split: &[],
            webs,
            ceiling: costs.sum::<Cost>() + Cost::from(purpose != Purpose::Schedule),
            scratch_slot: self
                .ledger
                .plan
                .scratch_slot(self.network)
                .max(self.ledger.problem.pinned_slots),
            purpose,
            known: Some(known),
        };
        let Some(least) = question
            .least_work()
            .filter(|&least| least <= (8 * work).min(2 * self.budget.left()))
        else {
            return (None, false);
        };
        let finding = self.budget.lend(work + least, |budget| {
            question.answer(budget, &mut |_, _| {})
        });
        (finding.plan, finding.is_final)
    }
}
