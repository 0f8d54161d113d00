//! All that the search knows about one function.

use super::prove::{self, Lessons};
use crate::plan::Plan;
use crate::problem::{Cost, Problem};
use crate::webs::Webs;

#[derive(Clone)]
pub struct Ledger<'a> {
    pub problem: &'a Problem,
    pub webs: &'a Webs,
    /// The best schedule so far.
    pub plan: Plan,
    /// No schedule costs less.
    pub bound: Cost,
    /// For each block, what it costs at least.
    pub floors: Vec<Cost>,
    pub lessons: Lessons,
    /// For each block, the recent attempts to improve it.
    pub tries: Vec<u32>,
    /// Whether the last round suggests giving both lanes to better schedules: either a proof made no
    /// headway, or they did.
    pub prefers_descent: bool,
    pub shown: Shown,
}

/// What a ledger adds to the progress of the search.
#[derive(Clone, Copy)]
pub enum Shown {
    Own,
    /// Its cost with that of some pipelined loops, and a bound for the whole.
    AroundLoops {
        cost: Cost,
        bound: Cost,
    },
    Nothing,
}

impl<'a> Ledger<'a> {
    pub fn new(problem: &'a Problem, webs: &'a Webs, plan: Plan) -> Self {
        let blocks = 0..problem.blocks.len();
        let mut ledger = Ledger {
            problem,
            webs,
            plan,
            bound: problem.floor(),
            floors: blocks
                .clone()
                .map(|block| problem.floor_of(block))
                .collect(),
            lessons: Lessons::default(),
            tries: vec![0; blocks.len()],
            prefers_descent: false,
            shown: Shown::Own,
        };
        ledger.lessons =
            Lessons::new(blocks.map(|block| (ledger.excess(block) / ledger.step(block)) as u32));
        ledger
    }

    pub fn cost(&self) -> Cost {
        self.plan.score(self.problem).0
    }

    /// The cost and the bound that it shows.
    pub fn standing(&self) -> (Cost, Cost) {
        self.standing_at(self.cost(), self.bound)
    }

    pub fn standing_at(&self, cost: Cost, bound: Cost) -> (Cost, Cost) {
        match self.shown {
            Shown::Own => (cost, bound),
            Shown::AroundLoops { cost: loops, bound } => (cost + loops, bound),
            Shown::Nothing => (0, 0),
        }
    }

    pub fn moves(&self) -> usize {
        self.plan.blocks.iter().map(|block| block.moves.len()).sum()
    }

    pub fn is_proved(&self) -> bool {
        self.cost() <= self.bound
    }

    /// How much more the block costs than it must.
    pub fn excess(&self, block: usize) -> Cost {
        self.plan.score_of(self.problem, [block]).0 - self.floors[block]
    }

    /// Under an objective that counts bundles, the block's least length.
    pub fn least_length(&self, block: usize) -> u32 {
        ((self.floors[block] / self.step(block)) as u32).max(self.problem.blocks[block].floor)
    }

    fn step(&self, block: usize) -> Cost {
        prove::step(&self.problem.blocks[block], self.problem.objective)
    }
}
