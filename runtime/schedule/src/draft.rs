//! One way to pose a function to the engines: with some loops pipelined, or relaxed for a bound.

use super::exact::{Ledger, Shown};
use super::modulo::{self, Loop, Pipeline};
use super::network::Network;
use super::problem::{Cost, Problem};
use super::router::Router;
use super::webs::Webs;
use std::borrow::Cow;

/// The router's work on improvements, beyond as much again as its first schedules took.
const ROUTER_EFFORT: u64 = 8_000;

pub struct Draft<'a> {
    pub function: usize,
    problem: Cow<'a, Problem>,
    webs: Webs,
    pub pipelines: Vec<(usize, Pipeline)>,
    /// What the loops cost beyond the problem.
    pub loop_cost: Cost,
}

impl<'a> Draft<'a> {
    /// Pipelines those of the loops that have a kernel.
    pub fn new<'l>(
        function: usize,
        original: &'a Problem,
        loops: impl Iterator<Item = &'l Loop<'l>>,
        network: &Network,
    ) -> Self {
        let loops: Vec<&Loop> = loops.filter(|it| it.cost().is_some()).collect();
        if loops.is_empty() {
            return Self::of(function, Cow::Borrowed(original), 0);
        }
        let (grafted, pipelines) = modulo::graft(original, &loops, network);
        let loop_cost = loops.iter().filter_map(|it| it.cost()).sum();
        Draft {
            pipelines,
            ..Self::of(function, Cow::Owned(grafted), loop_cost)
        }
    }

    /// Costs no more than any schedule of the function, whichever of the loops that pipelines.
    pub fn relaxed(function: usize, original: &Problem, loops: &[Loop]) -> Self {
        let problem = Cow::Owned(modulo::run_once(original, loops));
        Self::of(
            function,
            problem,
            loops.iter().map(Loop::least_rounds).sum(),
        )
    }

    fn of(function: usize, problem: Cow<'a, Problem>, loop_cost: Cost) -> Self {
        Draft {
            function,
            webs: Webs::new(&problem),
            problem,
            pipelines: Vec::new(),
            loop_cost,
        }
    }
}

/// Gives each draft a first schedule. That fails only on a tile that `check` refuses.
pub fn route<'a>(drafts: &'a [Draft], network: &'a Network) -> Option<Vec<Ledger<'a>>> {
    let first = |draft: &'a Draft| Router::new(&draft.problem, &draft.webs, network);
    let routers: Vec<Router> = drafts.iter().map(first).collect::<Option<_>>()?;
    let effort = ROUTER_EFFORT + routers.iter().map(Router::work).sum::<u64>();
    let claim = |router: &Router| (router.gap() * router.work() as f64).sqrt();
    let total = routers.iter().map(claim).sum::<f64>().max(1.0);
    let improve = |(mut router, draft): (Router, &'a Draft)| {
        router.improve((effort as f64 * claim(&router) / total) as u64);
        Ledger {
            shown: Shown::Nothing,
            ..Ledger::new(&draft.problem, &draft.webs, router.finish())
        }
    };
    Some(routers.into_iter().zip(drafts).map(improve).collect())
}
