//! One step of the router's local search: an *ejection chain*.
//!
//! A block is routed again to be shorter. It may ask for its operands in other places, and leave a
//! result where it is if there is no time to deliver it. That breaks the borders with its neighbours,
//! and each of those is repaired in turn: by a [patch](super::patch) if one will do, or else by routing
//! it again on the same terms. So a value that many blocks pass on changes its home in all of them,
//! and the trouble travels until it reaches a block with a free slot, or one that is cheap to lengthen.

use super::attempt::{Deferral, Heuristic, Request};
use super::block::BlockRouter;
use super::entry;
use super::prices::CYCLE;
use crate::problem::*;
use crate::settings::Objective;
use std::ops::Range;

/// A block with more predecessors than this keeps its first entry.
const MOST_PREDECESSORS: usize = 40;
/// A chain is given up after this many repairs.
const MOST_REPAIRS: u32 = 200;
/// The most cycles that a repair adds to a block.
const MOST_GROWTH: u32 = 3;
/// A block is cold if the one that starts the chain runs this many times as often.
const COLD: Cost = 4;

pub struct Chain<'a, 'r> {
    problem: &'a Problem,
    network: &'a Network,
    router: &'r mut BlockRouter<'a>,
    plan: &'r mut Plan,
    /// The blocks that may change.
    scope: Range<Block>,
    /// The weight of the first block.
    weight: Cost,
    /// The blocks that have changed, as they were.
    saved: Vec<(Block, BlockPlan)>,
    /// What those blocks may cost, and what they cost now.
    before: Score,
    after: Score,
    /// The blocks whose borders have changed since they were routed.
    pending: Vec<Block>,
    /// The blocks that have had their say. Each has it once, so that no two push a task to and fro.
    settled: Vec<Block>,
    /// The values that a predecessor has left in another cell than their block expected.
    displaced: Vec<(Block, Local)>,
}

/// Which of its borders a block may change.
#[derive(Clone, Copy, Default)]
struct Freedom {
    entry: bool,
    exit: bool,
}

impl<'a, 'r> Chain<'a, 'r> {
    pub fn new(
        problem: &'a Problem,
        network: &'a Network,
        router: &'r mut BlockRouter<'a>,
        plan: &'r mut Plan,
        scope: Range<Block>,
    ) -> Self {
        Chain {
            problem,
            network,
            router,
            plan,
            scope,
            weight: 0,
            saved: Vec::new(),
            before: Score::default(),
            after: Score::default(),
            pending: Vec::new(),
            settled: Vec::new(),
            displaced: Vec::new(),
        }
    }

    /// Runs a chain from the block, and undoes it if it adds more than `tolerance` to the cost.
    /// Returns the blocks that have changed, unless the cost is as it was.
    pub fn run(mut self, first: Block, tolerance: Cost) -> Vec<Block> {
        (self.weight, self.before.cost) = (self.problem.blocks[first].weight, tolerance);
        let is_complete = self.start(first).and_then(|()| self.repair_all()).is_some();
        // A few more moves are accepted at equal cost, so that the search can cross plateaus.
        self.before.tie_break += COST_UNIT * Cost::from(self.router.rng.u32(0..=2));
        if !is_complete || self.after > self.before {
            for (block, code) in self.saved {
                self.plan.blocks[block] = code;
            }
            return Vec::new();
        }
        let differs = self.after.cost + tolerance != self.before.cost;
        let changed = self.saved.into_iter().map(|(block, _)| block);
        changed.filter(|_| differs).collect()
    }

    fn counts_instructions(&self) -> bool {
        self.problem.objective == Objective::Instructions
    }

    fn start(&mut self, id: Block) -> Option<()> {
        let (length, least) = (
            self.plan.blocks[id].length,
            self.problem.blocks[id].min_length,
        );
        let (counts_instructions, rng) = (self.counts_instructions(), &mut self.router.rng);
        let limit = match rng.u32(0..8) {
            _ if counts_instructions => length + 2,
            0 => length,
            7 => rng.u32(least..length.max(least + 1)),
            _ => length.saturating_sub(1).max(least),
        };
        let freedom = Freedom {
            entry: rng.u32(0..8) > 0,
            exit: rng.u32(0..4) > 0,
        };
        self.route(id, limit, freedom)
    }

    fn repair_all(&mut self) -> Option<()> {
        for _ in 0..MOST_REPAIRS {
            // The hottest block is the likeliest to fail.
            let weight = |&position: &usize| self.problem.blocks[self.pending[position]].weight;
            let Some(hottest) = (0..self.pending.len()).max_by_key(weight) else {
                return Some(());
            };
            let block = self.pending.swap_remove(hottest);
            self.repair(block)?;
        }
        None
    }

    fn repair(&mut self, id: Block) -> Option<()> {
        let (block, exit) = (&self.problem.blocks[id], self.plan.exit(self.problem, id));
        if shares_a_cell(&exit) || shares_a_cell(&self.plan.blocks[id].entry) {
            return None;
        }
        let (length, moves) = (
            self.plan.blocks[id].length,
            self.plan.blocks[id].moves.len(),
        );
        if let Some(code) = self.patch(id, &exit) {
            let may_shrink = code.moves.len() < moves && code.length > block.min_length;
            let shorter = code.length.saturating_sub(1);
            self.replace(id, code);
            if may_shrink && !self.counts_instructions() {
                _ = self.route(id, shorter, Freedom::default());
            }
            return Some(());
        }
        let gain = self.before.cost.saturating_sub(self.after.cost);
        let growth = match self.counts_instructions() {
            true => MOST_GROWTH,
            false => {
                (gain.checked_div(block.weight).unwrap_or(Cost::MAX)).min(MOST_GROWTH.into()) as u32
            }
        };
        let is_free = !self.settled.contains(&id);
        let freedom = Freedom {
            entry: is_free,
            exit: is_free,
        };
        let mut attempts = vec![(length, freedom); 2];
        if growth > 0 {
            let position = if self.is_cold(id) { 0 } else { attempts.len() };
            attempts.insert(position, (length + growth, Freedom::default()));
        }
        (attempts.into_iter()).find_map(|(limit, freedom)| self.route(id, limit, freedom))
    }

    fn is_cold(&self, block: Block) -> bool {
        self.problem.blocks[block].weight * COLD <= self.weight
    }

    fn can_change_entry(&self, block: Block) -> bool {
        let edges = &self.problem.blocks[block].predecessors;
        (1..=MOST_PREDECESSORS).contains(&edges.len())
            && self.scope.contains(&block)
            && edges.iter().all(|edge| self.scope.contains(&edge.from))
    }

    fn patch(&mut self, id: Block, exit: &[Binding]) -> Option<BlockPlan> {
        // A hot block would rather pass a value on than spend a slot on moving it.
        let passes = !self.is_cold(id) && self.router.rng.bool();
        let is_open = self.can_change_entry(id);
        let (problem, plan, displaced) = (self.problem, &*self.plan, &self.displaced);
        let offer = |binding: Binding| {
            let is_possible = is_open
                && !displaced.contains(&(id, binding.value))
                && entry::can_expect(problem, plan, id, binding, self.network);
            is_possible.then_some(if passes { 0 } else { CYCLE })
        };
        (self.router).patch(&problem.blocks[id], &plan.blocks[id], exit, &offer)
    }

    /// Routes the block anew. Nothing changes if that fails.
    fn route(&mut self, id: Block, limit: u32, freedom: Freedom) -> Option<()> {
        let (problem, block) = (self.problem, &self.problem.blocks[id]);
        let exit = self.plan.exit(problem, id);
        let deferrable = match freedom.exit {
            true => self.deferrable(id, &exit),
            false => Vec::new(),
        };
        if freedom.entry && self.can_change_entry(id) {
            let rng = &mut self.router.rng;
            let (mut options, work) =
                entry::options(problem, self.plan, id, &exit, self.network, rng);
            for &(_, value) in self.displaced.iter().filter(|it| it.0 == id) {
                options[value].clear();
            }
            self.router.prices.entry_options = options;
            self.router.charge(work);
        }
        let (old, rng) = (&self.plan.blocks[id], &mut self.router.rng);
        let request = Request {
            block,
            entry: &old.entry,
            exit: &exit,
            deferrable: &deferrable,
            guide: rng.bool().then_some(old),
            limit: Some(limit),
            heuristic: Heuristic::random(rng),
        };
        let routed = self.router.negotiate(&request);
        self.router.prices.entry_options.clear();
        let (code, deferrals) = routed?;
        if freedom.entry || freedom.exit {
            self.settled.push(id);
        }
        self.replace(id, code);
        for successor in block.successors.iter().filter(|_| !deferrals.is_empty()) {
            self.displace(successor, &deferrals);
        }
        Some(())
    }

    /// The exit bindings that only serve successors which can take their values elsewhere.
    fn deferrable(&self, id: Block, exit: &[Binding]) -> Vec<Binding> {
        let is_fixed = |block: Block| {
            let mut edges = self.problem.blocks[block].predecessors.iter();
            !self.can_change_entry(block)
                || self.settled.contains(&block)
                || edges.any(|&edge| self.problem.edge(edge).clobbers != Clobbers::Nothing)
        };
        let fixed = self.plan.exit_towards(self.problem, id, is_fixed);
        let others = exit.iter().filter(|it| fixed.binary_search(it).is_err());
        others.copied().collect()
    }

    /// Makes the successor expect the values where they were left.
    fn displace(&mut self, successor: &Successor, deferrals: &[Deferral]) {
        let (id, known) = (successor.block, self.displaced.len());
        let mut entry = self.plan.blocks[id].entry.clone();
        for Binding { value, cell } in &mut entry {
            let source = successor.sources[*value].map(|value| Binding { value, cell: *cell });
            if let Some(deferral) = deferrals.iter().find(|it| Some(it.wanted) == source) {
                *cell = deferral.left_in;
                self.displaced.push((id, *value));
            }
        }
        if self.displaced.len() > known {
            let code = self.plan.blocks[id].clone();
            self.replace(id, BlockPlan { entry, ..code });
            self.enqueue(id);
        }
    }

    fn replace(&mut self, id: Block, mut code: BlockPlan) {
        let block = &self.problem.blocks[id];
        code.entry.sort_unstable();
        code.entry.dedup();
        let old = std::mem::replace(&mut self.plan.blocks[id], code);
        let (code, objective) = (&self.plan.blocks[id], self.problem.objective);
        let (old_score, new_score) = (old.score(block, objective), code.score(block, objective));
        let is_same = old.entry.len() == code.entry.len()
            && (old.entry.iter()).all(|it| code.entry.binary_search(it).is_ok());
        self.after += new_score;
        if self.saved.iter().any(|it| it.0 == id) {
            self.after -= old_score;
        } else {
            self.before += old_score;
            self.saved.push((id, old));
        }
        if !is_same && self.can_change_entry(id) {
            (block.predecessors.iter()).for_each(|edge| self.enqueue(edge.from));
        }
    }

    fn enqueue(&mut self, block: Block) {
        if !self.pending.contains(&block) {
            self.pending.push(block);
        }
    }
}

fn shares_a_cell(bindings: &[Binding]) -> bool {
    let mut cells: Vec<Cell> = bindings.iter().map(|it| it.cell).collect();
    cells.sort_unstable();
    cells.windows(2).any(|pair| pair[0] == pair[1])
}
