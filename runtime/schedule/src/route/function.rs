//! Routes a whole function, and improves it by local search over blocks and their borders.

use super::attempt::{Heuristic, Request};
use super::block::BlockRouter;
use super::list::{ROLLOUT_DEPTH, ROLLOUT_STEP};
use super::{allocate, entry};
use crate::budget::Budget;
use crate::problem::*;
use crate::settings::Objective;
use cranelift_entity::PrimaryMap;

/// A block with more predecessors than this keeps its first entry.
const MOST_PREDECESSORS: usize = 12;
/// A block is left alone after this many attempts without a gain.
const MOST_FAILURES: u32 = 400;

pub struct Router<'a> {
    problem: &'a Problem,
    network: &'a Network,
    blocks: BlockRouter<'a>,
    plan: Plan,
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
            failures: filled(problem.blocks.len(), 0),
        };
        // Backwards, so that a block need not deliver what its successors turn out not to read.
        for block in problem.blocks.keys().rev() {
            router.plan.blocks[block] = router.route(block, None, Heuristic::default())?;
        }
        Some(router)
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
        let mut router = Router {
            problem,
            network,
            blocks: BlockRouter::new(network, plan.first_free_slot(problem, network), budget.seed),
            plan: std::mem::take(plan),
            failures: PrimaryMap::new(),
        };
        router.blocks.cancellation = budget.cancellation.clone();
        // A plain attempt shows how much work the block is.
        router.route(block, None, Heuristic::default());
        let unit = budget_per_work(network);
        let per_rollout = router.work() * unit * (ROLLOUT_DEPTH / ROLLOUT_STEP) as u64;
        let heuristic = Heuristic {
            noise: router.blocks.rng.u32(10..24),
            in_source_order: false,
            rollouts: (budget.left() / per_rollout) as u32,
        };
        let score = |code: &BlockPlan| code.score(&problem.blocks[block], problem.objective);
        if let Some(code) = router.route(block, None, heuristic)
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

    /// Spends about `work` more on the blocks that promise most, and returns the schedule.
    pub fn improve(mut self, work: u64) -> Plan {
        let end = self.work() + work;
        while self.work() < end {
            let promise = |block: Block| {
                let size = self.problem.blocks[block].tasks.len() as f64 + 4.0;
                let failures = f64::from(self.failures[block]) + 2.0;
                (self.gap_of(block) / (size * failures * failures), block)
            };
            let mut ranking: Vec<_> = self.failures.keys().map(promise).collect();
            ranking.retain(|&(promise, it)| promise > 0.0 && self.failures[it] < MOST_FAILURES);
            ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
            if ranking.is_empty() {
                break;
            }
            for &(_, block) in &ranking[..ranking.len().div_ceil(4)] {
                if self.work() < end {
                    self.step(block);
                }
            }
        }
        self.plan.remove_dead_moves(self.problem, self.network);
        self.plan
    }

    /// A block may be too long because of its entry, its exit or its own code. This picks one of
    /// those at random, and returns the block whose entry is to change, if any.
    fn pick_entry(&mut self, block: Block) -> Option<Block> {
        let (data, rng) = (&self.problem.blocks[block], &mut self.blocks.rng);
        let picked = match rng.u32(0..8) {
            0..3 => block,
            3..6 => rng.choice(&data.successors)?.block,
            6 => rng.choice(&data.predecessors)?.from,
            _ => return None,
        };
        let edges = &self.problem.blocks[picked].predecessors;
        let can_change = (1..=MOST_PREDECESSORS).contains(&edges.len())
            && self.problem.edge(edges[0]).clobbers == Clobbers::Nothing;
        can_change.then_some(picked)
    }

    fn step(&mut self, block: Block) {
        let entry = self.pick_entry(block);
        let mut touched = vec![entry.unwrap_or(block)];
        if let Some(entry) = entry {
            let edges = self.problem.blocks[entry].predecessors.iter();
            touched.extend(edges.map(|edge| edge.from).filter(|&it| it != entry));
            touched.dedup();
        }
        let mut before = self.plan.score_of(self.problem, touched.iter().copied());
        let saved: Vec<_> = touched
            .iter()
            .map(|&b| self.plan.blocks[b].clone())
            .collect();
        let outcome = if entry.is_some() {
            // One more move is accepted at equal cost, so that the search can cross plateaus.
            before.tie_break += COST_UNIT;
            self.change_entry(&touched)
        } else {
            self.retry(block, 0, 1)
        };
        let after = self.plan.score_of(self.problem, touched.iter().copied());
        self.failures[block] += 1;
        for (block, code) in touched.into_iter().zip(saved) {
            if outcome.is_none() || after > before {
                self.plan.blocks[block] = code;
            } else if after.cost < before.cost {
                self.failures[block] /= 2;
            }
        }
    }

    /// Lets the first block choose its entry, then routes the others, its predecessors, to match.
    fn change_entry(&mut self, touched: &[Block]) -> Option<()> {
        let (id, problem) = (touched[0], self.problem);
        let block = &problem.blocks[id];
        let (entry, options) =
            entry::price_entry(problem, &self.plan, id, self.network, &mut self.blocks.rng);
        let is_loop = block.predecessors.iter().any(|edge| edge.from == id);
        let mut exit = self.plan.exit_towards(problem, id, |it| it != id);
        if is_loop {
            // The entry is not known yet, but each value must at least survive the iteration.
            let all = self.plan.exit(problem, id).into_iter();
            exit.extend(all.filter(|it| block.is_live_in(it.value)));
            exit.sort_unstable();
            exit.dedup();
        }
        let heaviest = touched.iter().map(|&b| problem.blocks[b].weight).max();
        let is_lighter = |block: Block| Some(problem.blocks[block].weight) < heaviest;
        let slack = |block| if is_lighter(block) { 3 } else { 1 };
        let request = Request {
            block,
            entry: &entry,
            exit: &exit,
            limit: Some(self.plan.blocks[id].length + slack(id)),
            heuristic: self.random_heuristic(),
        };
        self.blocks.prices.entry_options = options;
        let routed = self.blocks.route(&request);
        self.blocks.prices.entry_options.clear();
        let old = std::mem::replace(&mut self.plan.blocks[id], routed?);
        if is_loop {
            restore_unread(&mut self.plan.blocks[id].entry, &old.entry)?;
        }
        let mut predecessors = touched.iter().skip(usize::from(!is_loop));
        predecessors.try_for_each(|&it| self.retry(it, slack(it), 2))
    }

    /// Routes the block between its present borders, up to `slack` cycles longer than before.
    fn retry(&mut self, block: Block, slack: u32, attempts: u32) -> Option<()> {
        let length = self.plan.blocks[block].length;
        let good_enough = (length.saturating_sub(1)).max(self.problem.blocks[block].min_length);
        let is_length_free = self.problem.objective == Objective::Instructions;
        let mut limit = length + slack + if is_length_free { 2 } else { 0 };
        let mut best = None;
        for _ in 0..attempts {
            let heuristic = self.random_heuristic();
            best = self.route(block, Some(limit), heuristic).or(best);
            match &best {
                Some(best) if best.length <= good_enough => break,
                Some(best) => limit = best.length - 1,
                None => {}
            }
        }
        self.plan.blocks[block] = best?;
        Some(())
    }

    fn route(&mut self, id: Block, limit: Option<u32>, heuristic: Heuristic) -> Option<BlockPlan> {
        let entry = self.plan.blocks[id].entry.iter();
        self.blocks.route(&Request {
            block: &self.problem.blocks[id],
            entry: &entry.map(|&it| (it, 0)).collect::<Vec<_>>(),
            exit: &self.plan.exit(self.problem, id),
            limit,
            heuristic,
        })
    }

    fn random_heuristic(&mut self) -> Heuristic {
        Heuristic {
            noise: self.blocks.rng.u32(2..16),
            in_source_order: self.blocks.rng.u32(0..16) == 0,
            rollouts: 0,
        }
    }
}

/// Gives the values that a loop of one block only passes on to itself their old cells again. Fails
/// if one of those is taken.
fn restore_unread(entry: &mut Vec<Binding>, old: &[Binding]) -> Option<()> {
    for &binding in old {
        if entry.iter().all(|it| it.value != binding.value) {
            let is_free = entry.iter().all(|it| it.cell != binding.cell);
            is_free.then(|| entry.push(binding))?;
        }
    }
    Some(())
}

/// One unit of the router's work, in the units of a [`Budget`]. It is one cycle of a path search,
/// which visits every place, and a share of comparing the units in pairs.
fn budget_per_work(network: &Network) -> u64 {
    let places = network.places.len() as u64;
    (places / 7 + places * places / 1300).max(4)
}
