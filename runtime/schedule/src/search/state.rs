//! All that the search knows about one function.

use crate::problem::*;
use cranelift_entity::PrimaryMap;

#[derive(Clone)]
pub struct SearchState<'a> {
    pub problem: &'a Problem,
    pub webs: &'a Webs,
    pub network: &'a Network,
    /// The best schedule so far.
    pub plan: Plan,
    pub proof: ProofState,
    /// For each block, the recent attempts to improve it.
    pub attempts: PrimaryMap<Block, u32>,
    /// Run local search on both threads next, because proving stalled or local search on both
    /// lowered the cost.
    pub prefers_local_search: bool,
    pub reported: Reported,
}

/// The bounds so far, and what the attempts at a proof have learnt about the model that it needs.
#[derive(Clone, Default)]
pub struct ProofState {
    /// No schedule costs less.
    pub bound: Cost,
    pub block_bounds: PrimaryMap<Block, Cost>,
    /// For each block, the budget that its own bound last had, or the maximum once that is exact.
    pub block_budgets: PrimaryMap<Block, u64>,
    /// For each block, how many steps of the objective beyond its bound the horizon allows.
    pub slack: PrimaryMap<Block, u32>,
    /// The files whose registers the model must tell apart.
    pub split: Vec<Place>,
    /// No larger model can be built.
    pub is_exhausted: bool,
    /// The model without cycles has given all that it can.
    pub has_counted_moves: bool,
}

/// What a function adds to the progress that the user sees.
#[derive(Clone, Copy)]
pub enum Reported {
    Own,
    /// The cost of its pipelined loops is added, and this bound replaces its own.
    WithLoops {
        loop_cost: Cost,
        bound: Cost,
    },
    /// It is not the variant of the function that would be emitted.
    Nothing,
}

impl Reported {
    pub fn of(self, own: CostRange) -> CostRange {
        match self {
            Reported::Own => own,
            Reported::WithLoops { loop_cost, bound } => {
                let cost = own.cost + loop_cost;
                CostRange { bound, cost }
            }
            Reported::Nothing => CostRange::default(),
        }
    }
}

impl<'a> SearchState<'a> {
    pub fn new(problem: &'a Problem, webs: &'a Webs, network: &'a Network, plan: Plan) -> Self {
        let mut proof = ProofState::default();
        for block in problem.blocks.keys() {
            let bound = problem.min_cost(block);
            let steps = (plan.score_of(problem, [block]).cost - bound) / problem.cost_step(block);
            proof.bound += bound;
            proof.block_bounds.push(bound);
            proof.block_budgets.push(0);
            // A lone block has only to beat its schedule. Others may have to grow for hotter ones.
            proof.slack.push(match problem.blocks.len() {
                _ if problem.blocks[block].weight == 0 => {
                    (plan.blocks[block].length - problem.blocks[block].min_length).into()
                }
                1 => steps.saturating_sub(1).min(3),
                _ => steps.clamp(1, 2),
            } as u32);
        }
        SearchState {
            problem,
            webs,
            network,
            plan,
            proof,
            attempts: filled(problem.blocks.len(), 0),
            prefers_local_search: false,
            reported: Reported::Nothing,
        }
    }

    pub fn cost(&self) -> Cost {
        self.plan.score(self.problem).cost
    }

    pub fn range(&self) -> CostRange {
        let (bound, cost) = (self.proof.bound, self.cost());
        CostRange { bound, cost }
    }

    pub fn is_proved(&self) -> bool {
        self.cost() <= self.proof.bound
    }

    /// How much more the block costs than its bound.
    pub fn gap(&self, block: Block) -> Cost {
        self.plan.score_of(self.problem, [block]).cost - self.proof.block_bounds[block]
    }

    /// The block's bound in bundles, or in instructions if those are counted.
    pub fn bound_in_steps(&self, block: Block) -> u32 {
        let stalls = self.problem.blocks[block].max_stall_cost();
        let bound = self.proof.block_bounds[block].saturating_sub(stalls);
        (bound / self.problem.cost_step(block)) as u32
    }

    /// Under an objective that counts bundles, the block's least length.
    pub fn min_length(&self, block: Block) -> u32 {
        (self.bound_in_steps(block)).max(self.problem.blocks[block].min_length)
    }
}
