//! The ways to pose a function to the engines: with some of its loops pipelined, or relaxed for a
//! bound.

use crate::modulo::{self, Embedded, Loop};
use crate::problem::{Block, Cost, Network, Problem, Webs};
use crate::route::{LEAST_YIELD, Router};
use crate::search::SearchState;
use bowyer_machine::lir::FunctionId;
use std::borrow::Cow;

/// The router's work on improvements, beyond as much again as its first schedules took.
const ROUTER_EFFORT: u64 = 8_000;
/// What each block adds to that, and all of them at most.
const EFFORT_PER_BLOCK: u64 = 500;
const MOST_BLOCK_EFFORT: u64 = 80_000;
/// The most work of each further round, for functions that stay far above their bounds.
const MOST_ROUND_EFFORT: u64 = 40_000;

/// About the work for each task of a first schedule.
const EFFORT_PER_TASK: f64 = 15.0;

/// What the router may spend on improving its first schedules.
#[derive(Clone, Copy)]
pub struct RouterEffort {
    /// About what the program costs. Work goes by what it can save of this.
    pub whole: f64,
    /// The part of the usual work.
    pub share: f64,
}

/// A function to schedule, with its loops.
pub struct Original<'a> {
    pub id: FunctionId,
    pub problem: &'a Problem,
    /// The tile, with the registers that the function may use.
    pub network: &'a Network,
    pub loops: Vec<Loop<'a>>,
}

pub struct Variant<'a> {
    pub function: FunctionId,
    problem: Cow<'a, Problem>,
    network: &'a Network,
    webs: Webs,
    pub pipelines: Vec<Embedded>,
    /// What the loops cost beyond the problem.
    pub loop_cost: Cost,
}

impl<'a> Original<'a> {
    /// Pipelines only the loops where no plain schedule could be as good.
    pub fn safe_pipelining(&self) -> Variant<'a> {
        self.pipelining(Loop::is_surely_profitable)
    }

    /// Pipelines every loop that has a pipeline, if that is more than the `safe` variant does.
    pub fn speculative_pipelining(&self, safe: &Variant) -> Option<Variant<'a>> {
        let has_pipeline = |it: &Loop| it.pipeline.is_some();
        let count = self.loops.iter().filter(|it| has_pipeline(it)).count();
        (count > safe.pipelines.len()).then(|| self.pipelining(has_pipeline))
    }

    /// Whether the speculative variant could save enough to pay for routing it, in a program that costs `whole`.
    pub fn is_worth_speculating(&self, safe: &Variant, whole: f64) -> bool {
        let is_plain = |it: &&Loop| safe.pipelines.iter().all(|own| own.before != it.block);
        let saving: Cost = self.loops.iter().filter(is_plain).map(Loop::saving).sum();
        saving as f64 / whole >= LEAST_YIELD * EFFORT_PER_TASK * self.problem.task_count() as f64
    }

    fn pipelining(&self, is_chosen: impl Fn(&Loop<'a>) -> bool) -> Variant<'a> {
        let loops: Vec<&Loop> = self.loops.iter().filter(|it| is_chosen(it)).collect();
        if loops.is_empty() {
            return self.variant(Cow::Borrowed(self.problem), Vec::new(), 0);
        }
        let (problem, pipelines) = modulo::embed(self.problem, &loops, self.network);
        let loop_cost = loops.iter().filter_map(|it| it.cost()).sum();
        self.variant(Cow::Owned(problem), pipelines, loop_cost)
    }

    pub fn may_pipeline(&self) -> bool {
        self.loops.iter().any(|it| it.may_pipeline)
    }

    /// A variant that costs no more than any schedule of the function, whichever loops that pipelines.
    pub fn relaxation(&self) -> Variant<'a> {
        let problem = modulo::with_single_iterations(self.problem, &self.loops);
        let loop_cost = self.loops.iter().map(Loop::min_cost_of_repeats).sum();
        self.variant(Cow::Owned(problem), Vec::new(), loop_cost)
    }

    /// Where loops may be pipelined, a variant's own bound says nothing of other kernels than its
    /// own. The bounds of its other blocks still hold, and this adds those of the loops.
    pub fn bound_over_all_variants(&self, state: &SearchState) -> Option<Cost> {
        (self.may_pipeline()).then(|| self.bound_with(|block| state.proof.block_bounds[block]))
    }

    /// A bound that takes no search.
    pub fn min_cost(&self) -> Cost {
        self.bound_with(|block| self.problem.min_cost(block))
    }

    fn bound_with(&self, plain_bound: impl Fn(Block) -> Cost) -> Cost {
        let bound = |block| match self
            .loops
            .iter()
            .find(|it| it.block == block && it.may_pipeline)
        {
            Some(it) => it.min_cost(),
            None => plain_bound(block),
        };
        self.problem.blocks.keys().map(bound).sum()
    }

    fn variant(
        &self,
        problem: Cow<'a, Problem>,
        pipelines: Vec<Embedded>,
        loop_cost: Cost,
    ) -> Variant<'a> {
        let (function, webs) = (self.id, Webs::new(&problem));
        Variant {
            function,
            problem,
            network: self.network,
            webs,
            pipelines,
            loop_cost,
        }
    }
}

/// Gives each variant a first schedule. That fails only on a tile that `check` refuses.
pub fn route<'a>(variants: &'a [Variant], allowed: RouterEffort) -> Option<Vec<SearchState<'a>>> {
    let first = |it: &'a Variant| Router::new(&it.problem, &it.webs, it.network);
    let routers: Vec<Router> = variants.iter().map(first).collect::<Option<_>>()?;
    let blocks: usize = variants.iter().map(|it| it.problem.blocks.len()).sum();
    let borders = (EFFORT_PER_BLOCK * blocks as u64).min(MOST_BLOCK_EFFORT);
    let effort = ROUTER_EFFORT + borders + routers.iter().map(Router::work).sum::<u64>();
    let weight = |router: &Router| (router.gap() * router.work() as f64).sqrt();
    let total = routers.iter().map(weight).sum::<f64>().max(1.0);
    let improve = |(router, variant): (Router, &'a Variant)| {
        let share = |work: u64| (work as f64 * weight(&router) / total * allowed.share) as u64;
        let (work, extra) = (share(effort), share(effort.min(MOST_ROUND_EFFORT)));
        let plan = router.improve(work, extra, allowed.whole);
        SearchState::new(&variant.problem, &variant.webs, variant.network, plan)
    };
    Some(routers.into_iter().zip(variants).map(improve).collect())
}
