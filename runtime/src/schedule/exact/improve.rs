//! The top-down jobs: solve a few blocks, or a few cycles of one, again with all else fixed.

use super::Ledger;
use super::model::Shape;
use super::region::Region;
use super::sat::SECOND;
use super::solve::{Budget, Purpose, Question};
use super::window::Window;
use crate::schedule::Objective;
use crate::schedule::network::Network;
use crate::schedule::plan::Plan;
use crate::schedule::problem::{Cost, Problem};
use crate::schedule::webs::Webs;
use fastrand::Rng;
use std::ops::Range;

/// What one step may spend at first.
const STEP_WORK: u64 = SECOND / 8;
/// Blocks with more tasks are taken a window at a time.
const LARGEST_BLOCK: usize = 40;
const LARGEST_REGION: usize = 10;

pub struct Improver<'a, 'p> {
    ledger: &'a mut Ledger<'p>,
    network: &'a Network,
    budget: &'a mut Budget,
    /// The blocks that this job may change.
    part: Range<usize>,
    rng: Rng,
    /// How many instructions a window frees; it adapts to how hard the solver finds them.
    window_size: f64,
}

impl<'a, 'p> Improver<'a, 'p> {
    pub fn new(
        ledger: &'a mut Ledger<'p>,
        network: &'a Network,
        budget: &'a mut Budget,
        part: Range<usize>,
    ) -> Self {
        let rng = Rng::with_seed(budget.seed);
        Improver {
            ledger,
            network,
            budget,
            part,
            rng,
            window_size: super::knob("WS", 50) as f64,
        }
    }

    /// Lowers the cost, at the blocks with most to gain first.
    pub fn descend(&mut self, watch: &mut dyn FnMut(Cost, Cost)) {
        while self.budget.left() > 0 && !self.ledger.is_proved() {
            let promise = |block: usize| {
                let windows = self.ledger.problem.blocks[block].tasks.len() / LARGEST_BLOCK + 1;
                let tries = f64::from(self.ledger.tries[block]) / windows as f64 + 1.0;
                self.ledger.excess(block) as f64 / (windows as f64 * tries.powi(3))
            };
            let best = self
                .part
                .clone()
                .map(|block| (promise(block), block))
                .max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, block)) = best.filter(|&(promise, _)| promise > 0.0) else {
                return;
            };
            let before = self.ledger.cost();
            self.step(block, self.ledger.problem.objective);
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
        let mut order: Vec<usize> = self.part.clone().collect();
        order.sort_by_key(|&block| std::cmp::Reverse(self.ledger.plan.blocks[block].moves.len()));
        for block in order {
            for _ in 0..self.ledger.plan.blocks[block]
                .moves
                .len()
                .div_ceil(LARGEST_BLOCK / 2)
            {
                if self.budget.left() > 0 {
                    self.step(block, Objective::Instructions);
                }
            }
        }
    }

    fn step(&mut self, block: usize, objective: Objective) {
        // Even a step that builds no model must bring the end of the budget nearer.
        self.budget.spent += SECOND / 10_000 + self.ledger.problem.blocks.len() as u64;
        if self.ledger.problem.blocks[block].tasks.len() > LARGEST_BLOCK
            || self.ledger.plan.blocks[block].length > 30
        {
            return self.solve_window(block, objective);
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
                self.part.contains(&block) && blocks[block].tasks.len() <= LARGEST_BLOCK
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
        let cost = |&block: &usize| {
            plan.blocks[block]
                .score(&problem.blocks[block], objective)
                .0
        };
        let ceiling = members.iter().map(cost).sum();
        if let (Some(solution), _) = self.ask(
            &region.problem,
            Some(self.ledger.webs),
            &shapes,
            ceiling,
            work,
        ) {
            region.put_back(solution, &mut self.ledger.plan);
        }
    }

    fn solve_window(&mut self, index: usize, objective: Objective) {
        let Ledger { problem, plan, .. } = &*self.ledger;
        let (block, code) = (&problem.blocks[index], &plan.blocks[index]);
        let density = code.instructions().max(1) as f64 / f64::from(code.length);
        let size = ((self.window_size / density) as u32 + self.rng.u32(0..2))
            .clamp(3, 24)
            .min(code.length);
        let start = self
            .rng
            .u32(0..code.length + size / 2)
            .saturating_sub(size * 3 / 4)
            .min(code.length - size);
        let demands = plan.demands(problem, index, |_| true);
        let window = Window::new(
            block,
            code,
            &demands,
            start..start + size,
            objective,
            self.network,
        );
        let Some(window) = window else { return };
        let cut = &window.problem.blocks[0];
        let horizon = match (objective, problem.objective) {
            (Objective::Instructions, Objective::Instructions) => size + 2,
            (Objective::Instructions, _) => size,
            _ => size - 1,
        };
        if horizon < cut.floor {
            self.window_size += 1.0;
            return;
        }
        let shapes = [Shape {
            least: horizon,
            horizon,
            overflow: None,
        }];
        let ceiling = window.present.score(cut, objective).0;
        let (solution, is_final) = self.ask(
            &window.problem,
            None,
            &shapes,
            ceiling,
            STEP_WORK * super::knob("WW", 2) as u64,
        );
        self.window_size *= if is_final { 1.05 } else { 0.9 };
        if let Some(mut solution) = solution {
            let code = &mut self.ledger.plan.blocks[index];
            window.put_back(solution.blocks.remove(0), block, code, self.network);
            code.compact(block, self.network);
        }
    }

    /// A schedule below the ceiling if one was found, and whether the search was complete.
    fn ask(
        &mut self,
        problem: &Problem,
        webs: Option<&Webs>,
        shapes: &[Shape],
        ceiling: Cost,
        work: u64,
    ) -> (Option<Plan>, bool) {
        let question = Question {
            problem,
            network: self.network,
            shapes,
            split: &[],
            webs,
            ceiling,
            scratch_slot: self
                .ledger
                .plan
                .scratch_slot(self.network)
                .max(self.ledger.problem.pinned_slots),
            purpose: Purpose::Schedule,
        };
        let Some(least) = question.least_work().filter(|&least| least <= 4 * work) else {
            return (None, false);
        };
        let mut own = self.budget.part(work + least);
        let finding = question.answer(&mut own, &mut |_, _| {});
        self.budget.spent += own.spent;
        (finding.plan, finding.is_final)
    }
}
