//! Routes a whole function, and improves it by local search over blocks and their borders.

use super::allocate;
use super::attempt::{Heuristic, Request};
use super::block::BlockRouter;
use super::chain::Chain;
use super::list::{ROLLOUT_DEPTH, ROLLOUT_STEP};
use super::pace::Pace;
use crate::budget::Budget;
use crate::problem::*;
use cranelift_entity::{PrimaryMap, iter_entity_range};
use std::ops::Range;

/// A block is left alone after this many attempts without a gain.
const MOST_FAILURES: u32 = 400;
/// The search is taken to be stuck after this many steps without a gain, and one more for each block.
const PATIENCE: usize = 20;
const MOST_ROUNDS: u32 = 8;
/// For each such share of the cost that lies above the bound, one round in a row may gain next to nothing.
const GAP_PER_IDLE_ROUND: f64 = 0.1;
const MOST_IDLE_ROUNDS: u32 = 2;

pub struct Router<'a> {
    problem: &'a Problem,
    network: &'a Network,
    blocks: BlockRouter<'a>,
    plan: Plan,
    /// The blocks that the local search may change.
    scope: Range<Block>,
    /// For each block, the attempts at it since it or a neighbour last got cheaper.
    failures: PrimaryMap<Block, u32>,
}

impl<'a> Router<'a> {
    /// Makes the first schedule. That fails only on a tile that `check` refuses.
    pub fn new(problem: &'a Problem, webs: &Webs, network: &'a Network) -> Option<Self> {
        let entries = allocate::entries(problem, webs, network)?.into_iter();
        let blocks = entries.map(|(_, it)| BlockPlan::empty(0, it)).collect();
        let mut router = Router {
            problem,
            network,
            blocks: BlockRouter::new(network, webs.first_free_slot(), 0),
            plan: Plan { blocks },
            scope: problem.all_blocks(),
            failures: filled(problem.blocks.len(), 0),
        };
        // Backwards, so that a block need not deliver what its successors turn out not to read.
        for block in problem.blocks.keys().rev() {
            router.plan.blocks[block] = router.route(block, Heuristic::default())?;
        }
        Some(router)
    }

    fn resume(
        problem: &'a Problem,
        plan: &mut Plan,
        network: &'a Network,
        budget: &Budget,
    ) -> Self {
        let first_free_slot = plan.first_free_slot(problem, network);
        let mut blocks = BlockRouter::new(network, first_free_slot, budget.seed);
        blocks.cancellation = budget.cancellation.clone();
        Router {
            problem,
            network,
            blocks,
            plan: std::mem::take(plan),
            scope: problem.all_blocks(),
            failures: filled(problem.blocks.len(), 0),
        }
    }

    /// Spends the budget on the local search, which changes only the blocks of `scope`.
    pub fn improve_within(
        problem: &'a Problem,
        plan: &mut Plan,
        scope: Range<Block>,
        network: &'a Network,
        budget: &mut Budget,
    ) {
        let (mut router, unit) = (
            Router::resume(problem, plan, network, budget),
            budget_per_work(network),
        );
        router.scope = scope;
        router.run_chains(budget.left() / unit, None);
        budget.spent += router.work() * unit;
        *plan = router.plan;
    }

    /// Routes one block of a plan again, with as many rollouts as the budget pays for, and keeps the
    /// result unless it is worse.
    pub fn route_with_rollouts(
        problem: &'a Problem,
        plan: &mut Plan,
        block: Block,
        network: &'a Network,
        budget: &mut Budget,
    ) {
        let mut router = Router::resume(problem, plan, network, budget);
        // A plain attempt shows how much work the block is.
        router.route(block, Heuristic::default());
        let unit = budget_per_work(network);
        let per_rollout = router.work() * unit * (ROLLOUT_DEPTH / ROLLOUT_STEP) as u64;
        let heuristic = Heuristic {
            noise: router.blocks.rng.u32(10..24),
            in_source_order: false,
            rollouts: (budget.left() / per_rollout) as u32,
            ..Heuristic::random(&mut router.blocks.rng)
        };
        let score = |code: &BlockPlan| code.score(&problem.blocks[block], problem.objective);
        if let Some(code) = router.route(block, heuristic)
            && score(&code) <= score(&router.plan.blocks[block])
        {
            router.plan.blocks[block] = code;
        }
        budget.spent += router.work() * unit;
        *plan = router.plan;
    }

    pub fn work(&self) -> u64 {
        self.blocks.work()
    }

    /// How much cheaper the schedule could at most become.
    pub fn gap(&self) -> f64 {
        self.failures.keys().map(|block| self.gap_of(block)).sum()
    }

    fn gap_of(&self, block: Block) -> f64 {
        let cost = self.plan.score_of(self.problem, [block]).cost;
        cost.saturating_sub(self.problem.min_cost(block)) as f64
    }

    /// Spends about `work` more on the blocks that promise most, and returns the schedule. While that
    /// is far above its bound and still gains, it spends some further rounds of `extra`. It ends
    /// sooner once it gains next to nothing for a program that costs `whole`.
    pub fn improve(mut self, work: u64, extra: u64, whole: f64) -> Plan {
        let first = self.plan.score(self.problem).cost;
        let bound = self
            .problem
            .blocks
            .keys()
            .map(|it| self.problem.min_cost(it))
            .sum();
        let mut pace = Pace::new(whole, bound, first, self.work());
        self.run_chains(work, Some(&mut pace));
        let cost = |this: &Self| this.plan.score(this.problem).cost as f64;
        let mut idle = 0;
        for _ in 0..MOST_ROUNDS {
            let before = cost(&self);
            let patience = (self.gap() / (before * GAP_PER_IDLE_ROUND)) as u32;
            if self.problem.blocks.len() == 1
                || pace.has_stalled
                || idle >= patience.min(MOST_IDLE_ROUNDS)
            {
                break;
            }
            self.run_chains(extra, Some(&mut pace));
            idle = if cost(&self) < 0.99 * before {
                0
            } else {
                idle + 1
            };
        }
        self.plan
    }

    fn run_chains(&mut self, work: u64, mut pace: Option<&mut Pace>) {
        let (problem, network) = (self.problem, self.network);
        let (end, mut swept) = (self.work() + work, self.work());
        let entries = self
            .plan
            .blocks
            .values()
            .map(|it| 1 + it.entry.len() as u64);
        let size = entries.sum::<u64>() + problem.task_count() as u64;
        let (mut best, mut idle) = (None, 0);
        while self.work() < end && !self.blocks.cancellation.is_requested() {
            if let Some(pace) = &mut pace {
                pace.note(self.work(), self.plan.score(problem).cost);
                if pace.has_stalled {
                    break;
                }
            }
            let ranking = self.ranking();
            if ranking.is_empty() {
                break;
            }
            let promising = &ranking[..ranking.len().div_ceil(4)];
            if idle > PATIENCE + ranking.len() {
                self.settle_on(&mut best);
                let block = promising[self.blocks.rng.usize(..promising.len())];
                self.kick(block);
                self.blocks.charge(size / 8);
                idle = 0;
            }
            for &block in promising {
                if self.work() < end {
                    idle = if self.step(block, 0) { 0 } else { idle + 1 };
                }
            }
            // A chain does not notice a binding that only circles a loop.
            if self.work() - swept > 6 * size {
                (self.plan).remove_dead_moves_in(self.scope.clone(), problem, network);
                self.blocks.charge(size / 4);
                swept = self.work();
            }
        }
        if best.is_some() {
            self.settle_on(&mut best);
        }
        (self.plan).remove_dead_moves_in(self.scope.clone(), problem, network);
    }

    /// Makes both the present schedule and `best` the cheaper of the two.
    fn settle_on(&mut self, best: &mut Option<Plan>) {
        let cost = |plan: &Plan| plan.score(self.problem).cost;
        match best {
            Some(best) if cost(best) < cost(&self.plan) => self.plan.clone_from(best),
            _ => *best = Some(self.plan.clone()),
        }
    }

    /// Leaves a local optimum, by a chain that may make other blocks longer than it saves.
    fn kick(&mut self, block: Block) {
        let tolerance = 2 * self.problem.cost_step(block);
        _ = (0..8).any(|_| self.step(block, tolerance));
    }

    /// The blocks that may yet get cheaper, those first that promise most for the work.
    fn ranking(&self) -> Vec<Block> {
        let promise = |block: Block| {
            let size = self.problem.blocks[block].tasks.len() as f64 + 4.0;
            let failures = f64::from(self.failures[block]) + 2.0;
            (self.gap_of(block) / (size * failures * failures), block)
        };
        let mut ranking: Vec<_> = iter_entity_range(self.scope.clone()).map(promise).collect();
        ranking.retain(|&(promise, it)| promise > 0.0 && self.failures[it] < MOST_FAILURES);
        ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranking.into_iter().map(|(_, block)| block).collect()
    }

    /// Returns whether the cost has changed.
    fn step(&mut self, block: Block, tolerance: Cost) -> bool {
        // What keeps a block long may be a choice that a neighbour has made.
        let (data, rng) = (&self.problem.blocks[block], &mut self.blocks.rng);
        let neighbour = match rng.u32(0..16) {
            0 => rng.choice(&data.successors).map(|it| it.block),
            1 => rng.choice(&data.predecessors).map(|it| it.from),
            _ => None,
        };
        let first = neighbour.filter(|it| self.scope.contains(it));
        let (router, scope) = (&mut self.blocks, self.scope.clone());
        let chain = Chain::new(self.problem, self.network, router, &mut self.plan, scope);
        self.failures[block] += 1;
        let changed = chain.run(first.unwrap_or(block), tolerance);
        changed.iter().for_each(|&it| self.failures[it] /= 2);
        !changed.is_empty()
    }

    fn route(&mut self, id: Block, heuristic: Heuristic) -> Option<BlockPlan> {
        self.blocks.route(&Request {
            block: &self.problem.blocks[id],
            entry: &self.plan.blocks[id].entry,
            exit: &self.plan.exit(self.problem, id),
            deferrable: &[],
            guide: None,
            limit: None,
            heuristic,
        })
    }
}

/// One unit of the router's work, in the units of a [`Budget`]. It is one cycle of a path search,
/// which visits every place, and a share of comparing the units in pairs.
fn budget_per_work(network: &Network) -> u64 {
    let places = network.places.len() as u64;
    (places / 7 + places * places / 1300).max(4)
}
