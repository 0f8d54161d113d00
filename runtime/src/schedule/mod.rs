//! Unit choice, timing, routing, register allocation and spilling, solved together.

mod budget;
mod code;
mod dependences;
mod draft;
mod exact;
mod floor;
mod lanes;
mod liveness;
mod modulo;
mod network;
mod plan;
mod problem;
mod router;
mod sets;
mod stages;
mod tasks;
#[cfg(test)]
mod tests;
mod webs;

pub use dependences::{Dependences, Wait, dependences};
pub use stages::schedule;

use crate::lir::{FunctionCode, FunctionId};
use crate::options::{Objective, Options, Progress, Solver};
use cranelift_entity::PrimaryMap;
use problem::{COST_UNIT, Cost};
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub struct Settings<'a> {
    pub solver: Solver,
    pub objective: Objective,
    /// Replaces the deterministic budget.
    pub time_limit: Option<Duration>,
    /// Scales the deterministic budget.
    pub effort: f64,
    /// The code is to be written in Bach's format, with `g` operands.
    pub names_bus_sources: bool,
    /// Once set, the search ends with what it has.
    pub interrupt: std::sync::Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
}

impl<'a> Settings<'a> {
    pub fn new(options: &'a Options) -> Self {
        Settings {
            solver: options.solver,
            objective: options.objective,
            time_limit: options.time_limit,
            effort: options.effort.unwrap_or(1.0),
            names_bus_sources: options.bach_format,
            interrupt: options.interrupt.clone(),
            on_progress: options.on_progress.unwrap_or(&|_| ()),
        }
    }
}

pub struct Schedule {
    pub functions: PrimaryMap<FunctionId, FunctionCode>,
    pub cost: f64,
    pub lower_bound: f64,
    pub optimal: bool,
}

impl Progress {
    /// Adds up the functions' costs and bounds.
    fn of(standings: &[(Cost, Cost)]) -> Self {
        let shown = |cost: Cost| cost as f64 / COST_UNIT as f64;
        Progress {
            cost: shown(standings.iter().map(|standing| standing.0).sum()),
            lower_bound: shown(standings.iter().map(|standing| standing.1).sum()),
        }
    }
}
