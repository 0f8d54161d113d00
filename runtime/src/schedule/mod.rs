//! Unit choice, timing, routing, register allocation and spilling, solved together.

mod exact;
mod liveness;
mod network;
mod plan;
mod problem;
mod router;
mod sets;
mod tasks;
mod webs;

use crate::lir::{FunctionCode, FunctionId, Program};
use bowyer_model::Target;
use cranelift_entity::PrimaryMap;
use network::Network;
use problem::{COST_UNIT, Cost, Problem};
use router::Router;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use webs::Webs;

/// Which engine schedules the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// The router alone: a good schedule at once.
    Fast,
    /// The router, then a search for the best schedule and a proof.
    #[default]
    Optimal,
}

/// What a schedule's cost counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// Bundles, each weighted by its block's frequency.
    #[default]
    Time,
    /// Bundles.
    Bundles,
    /// Instructions, moves included.
    Instructions,
}

/// The best cost found so far, and a cost that no schedule can beat.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    pub cost: f64,
    pub lower_bound: f64,
}

pub struct Settings<'a> {
    pub solver: Solver,
    pub objective: Objective,
    /// Replaces the deterministic budget.
    pub time_limit: Option<Duration>,
    /// Once set, the search ends with what it has.
    pub interrupt: std::sync::Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
}

pub struct Schedule {
    pub functions: PrimaryMap<FunctionId, FunctionCode>,
    pub cost: f64,
    pub lower_bound: f64,
    pub optimal: bool,
}

/// The router's work on improvements, beyond as much again as its first schedule took.
const FAST_EFFORT: u64 = 30_000;
const EFFORT_BEFORE_SEARCH: u64 = 8_000;

pub fn schedule(
    program: &Program,
    target: &Target,
    settings: &Settings,
) -> Result<Schedule, String> {
    let started = std::time::Instant::now();
    let network = Network::new(target);
    let problems = (program.functions.values())
        .map(|function| Problem::new(function, target, &network, settings.objective))
        .collect::<Result<Vec<_>, _>>()?;
    let webs: Vec<Webs> = problems.iter().map(Webs::new).collect();
    let mut routers = Vec::new();
    for ((problem, webs), function) in problems.iter().zip(&webs).zip(program.functions.values()) {
        let failure = || {
            format!(
                "the tile `{}` has no route for a value of `{}`",
                target.name, function.name
            )
        };
        routers.push(
            Router::new(problem, webs, &network, exact::knob("SEED", 0) as u64)
                .ok_or_else(failure)?,
        );
    }
    let effort = match settings.solver {
        Solver::Fast => exact::knob("FE", FAST_EFFORT as i32) as u64,
        Solver::Optimal => exact::knob("OE", FAST_EFFORT as i32) as u64,
    };
    let effort = effort + routers.iter().map(Router::work).sum::<u64>();
    let shares: Vec<f64> = routers
        .iter()
        .map(|router| (router.gap() * router.work() as f64).sqrt())
        .collect();
    let total: f64 = shares.iter().sum();
    let mut entries = Vec::new();
    for (((mut router, share), problem), webs) in
        routers.into_iter().zip(shares).zip(&problems).zip(&webs)
    {
        router.improve((effort as f64 * share / total.max(1.0)) as u64);
        entries.push(exact::Ledger::new(problem, webs, router.finish()));
    }
    if exact::knob("DBG", 0) > 0 {
        eprintln!(
            "router {} {:?}",
            entries.iter().map(|e| e.cost()).sum::<Cost>() >> 10,
            started.elapsed()
        );
    } //DEBUG
    if settings.solver == Solver::Optimal {
        exact::search(&mut entries, &network, settings, started);
    }
    let cost: Cost = entries.iter().map(exact::Ledger::cost).sum();
    let bound: Cost = entries.iter().map(|entry| entry.bound).sum();
    let Progress {
        cost: shown,
        lower_bound,
    } = Progress::of(cost, bound);
    Ok(Schedule {
        functions: entries
            .iter()
            .map(|entry| entry.plan.code(entry.problem, &network))
            .collect(),
        cost: shown,
        lower_bound,
        optimal: cost == bound,
    })
}

impl Progress {
    fn of(cost: Cost, bound: Cost) -> Self {
        let shown = |cost: Cost| cost as f64 / COST_UNIT as f64;
        Progress {
            cost: shown(cost),
            lower_bound: shown(bound),
        }
    }
}
