//! Bowyer's scheduler: it chooses units, cycles, routes, registers and spills together.
//!
//! On an exposed datapath these cannot be separate passes. The unit that runs an operation decides
//! which registers its operands can come from, and carrying a value to them takes cycles and buses
//! that other operations want. So there is one model, a *flow* of values through the tile's storage
//! over time: a value is in a place in some cycle only if it was there the cycle before, or an
//! operation or a move has just written it.
//!
//! | module | job |
//! |---|---|
//! | `problem` | the tile and the function in those terms, and the form of a schedule |
//! | `route` | a list scheduler with shortest-path routing, which succeeds on every valid tile |
//! | `sat` | the flow as clauses, and its minimisation |
//! | `search` | proofs and local search with that model, starting from the router's schedule |
//! | `modulo` | software pipelining with the same router and the same clauses |
//! | `driver` | runs them in order |
//!
//! `docs/internals/scheduler.md` explains the algorithms.

mod budget;
mod dependences;
mod driver;
mod emit;
mod modulo;
mod parallel;
mod problem;
mod route;
mod sat;
mod search;
mod settings;
mod variant;

pub use dependences::{Dependences, dependences};
pub use driver::{Schedule, schedule};
pub use problem::Wait;
pub use sat::SOLVER_TRACE_VARIABLES;
pub use settings::{Objective, Progress, Settings, Solver};
