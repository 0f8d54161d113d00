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
mod settings;
mod stages;
mod tasks;
mod webs;

pub use dependences::{Dependences, Wait, dependences};
pub use exact::SOLVER_TRACE_VARIABLES;
pub use settings::{Objective, Progress, Settings, Solver};
pub use stages::schedule;

use bowyer_machine::lir::{FunctionCode, FunctionId};
use cranelift_entity::PrimaryMap;
use problem::{COST_UNIT, Cost};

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
