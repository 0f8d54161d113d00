//! The stages of scheduling, in order: fold loops, route, then search.

use super::budget::{self, Budget, SECOND};
use super::exact::{self, Allowance, Ledger};
use super::lanes;
use super::modulo::{self, Loop, Pipeline};
use super::network::Network;
use super::problem::{Cost, Problem};
use super::router::Router;
use super::webs::Webs;
use super::{Objective, Progress, Schedule, Settings, Solver, code};
use crate::lir::Program;
use bowyer_model::Target;
use std::time::Instant;

/// The router's work on improvements, beyond as much again as its first schedules took.
const ROUTER_EFFORT: u64 = 8_000;
/// The share of the budget that the search for better kernels may take.
const KERNEL_SHARE: f64 = 0.6;

pub fn schedule(
    program: &Program,
    target: &Target,
    settings: &Settings,
) -> Result<Schedule, String> {
    let mut allowance = Allowance {
        settings,
        started: Instant::now(),
        spent: 0,
    };
    let network = &Network::new(target, settings.names_bus_sources);
    let problems = (program.functions.values())
        .map(|function| Problem::new(function, target, network, settings.objective))
        .collect::<Result<Vec<_>, _>>()?;
    let mut loops: Vec<Vec<Loop>> = (program.functions.values().zip(&problems))
        .map(|(function, problem)| modulo::loops(function, problem, network))
        .collect();
    // Pipelining buys speed with size.
    let pipelines = settings.objective == Objective::Time;
    loops
        .iter_mut()
        .flatten()
        .filter(|_| pipelines)
        .for_each(|it| it.route(network));

    let draft = |function: usize, loops: &[Vec<Loop>]| {
        Draft::new(&problems[function], &loops[function], network)
    };
    let drafts: Vec<Draft> = (0..problems.len())
        .map(|function| draft(function, &loops))
        .collect();
    let no_route = || format!("the tile `{}` has no route for some value", target.name);
    let mut chosen: Vec<&Draft> = drafts.iter().collect();
    let mut ledgers = route(&chosen, network).ok_or_else(no_route)?;

    let mut redrafts = Vec::new();
    if settings.solver == Solver::Optimal {
        (settings.on_progress)(Progress::of(
            &ledgers.iter().map(Ledger::standing).collect::<Vec<_>>(),
        ));
        let improved = if pipelines {
            search_kernels(&mut loops, network, &mut allowance)
        } else {
            Vec::new()
        };
        redrafts.extend(improved.iter().map(|&function| draft(function, &loops)));
        let rivals = route(&redrafts.iter().collect::<Vec<_>>(), network).ok_or_else(no_route)?;
        for ((function, redraft), rival) in improved.into_iter().zip(&redrafts).zip(rivals) {
            if rival.standing().0 < ledgers[function].standing().0 {
                (ledgers[function], chosen[function]) = (rival, redraft);
            }
        }
        exact::search(&mut ledgers, network, &allowance);
    }

    let standings: Vec<(Cost, Cost)> = ledgers.iter().map(Ledger::standing).collect();
    let Progress { cost, lower_bound } = Progress::of(&standings);
    let code = |function: usize| {
        let Ledger { problem, plan, .. } = &ledgers[function];
        code::function(
            &problems[function],
            &loops[function],
            problem,
            plan,
            &chosen[function].pipelines,
            network,
        )
    };
    Ok(Schedule {
        functions: (0..problems.len()).map(code).collect(),
        cost,
        lower_bound,
        optimal: standings.iter().all(|(cost, bound)| cost == bound),
    })
}

/// A function with the kernels that its loops have at some point.
struct Draft<'a> {
    original: &'a Problem,
    grafted: Option<Problem>,
    webs: Webs,
    pipelines: Vec<(usize, Pipeline)>,
    pipelined: Option<(Cost, Cost)>,
}

impl<'a> Draft<'a> {
    fn new(original: &'a Problem, loops: &[Loop], network: &Network) -> Self {
        let costs = loops.iter().filter_map(|it| Some((it.cost()?, it.floor())));
        let pipelined = costs.reduce(|sum, own| (sum.0 + own.0, sum.1 + own.1));
        let (grafted, pipelines) = pipelined
            .map(|_| modulo::graft(original, loops, network))
            .unzip();
        let webs = Webs::new(grafted.as_ref().unwrap_or(original));
        Draft {
            original,
            grafted,
            webs,
            pipelines: pipelines.unwrap_or_default(),
            pipelined,
        }
    }

    fn problem(&self) -> &Problem {
        self.grafted.as_ref().unwrap_or(self.original)
    }
}

fn route<'a>(drafts: &[&'a Draft], network: &'a Network) -> Option<Vec<Ledger<'a>>> {
    let first = |draft: &&'a Draft| Router::new(draft.problem(), &draft.webs, network);
    let routers: Vec<Router> = drafts.iter().map(first).collect::<Option<_>>()?;
    let effort = ROUTER_EFFORT + routers.iter().map(Router::work).sum::<u64>();
    let claim = |router: &Router| (router.gap() * router.work() as f64).sqrt();
    let total = routers.iter().map(claim).sum::<f64>().max(1.0);
    let improve = |(mut router, draft): (Router, &&'a Draft)| {
        router.improve((effort as f64 * claim(&router) / total) as u64);
        Ledger {
            pipelined: draft.pipelined,
            ..Ledger::new(draft.problem(), &draft.webs, router.finish())
        }
    };
    Some(routers.into_iter().zip(drafts).map(improve).collect())
}

/// Returns the functions in which some loop got a better kernel.
fn search_kernels(
    loops: &mut [Vec<Loop>],
    network: &Network,
    allowance: &mut Allowance,
) -> Vec<usize> {
    let all = loops
        .iter_mut()
        .enumerate()
        .flat_map(|(function, loops)| loops.iter_mut().map(move |it| Some((function, it))));
    let mut all: Vec<_> = all.collect();
    let (work, alarm) = (
        (allowance.total() as f64 * KERNEL_SHARE) as u64,
        allowance.alarm(KERNEL_SHARE),
    );
    let shares = budget::shares(
        all.iter().flatten().map(|(_, it)| it.gap().sqrt()),
        work,
        SECOND / 4,
    );
    let jobs: Vec<_> = shares
        .into_iter()
        .filter_map(|(index, work)| Some((all[index].take()?, work)))
        .collect();
    let search = |((function, it), limit): ((usize, &mut Loop), u64), _: &dyn Fn(())| {
        let mut budget = Budget {
            alarm: alarm.clone(),
            limit,
            spent: 0,
            seed: 0,
        };
        (
            it.search(network, &mut budget).then_some(function),
            budget.spent,
        )
    };
    let outcomes = lanes::in_lanes(jobs.into_iter(), search, drop);
    allowance.spent += lanes::makespan(outcomes.iter().map(|outcome| outcome.1));
    let mut improved: Vec<usize> = outcomes
        .into_iter()
        .filter_map(|outcome| outcome.0)
        .collect();
    improved.sort_unstable();
    improved.dedup();
    improved
}
