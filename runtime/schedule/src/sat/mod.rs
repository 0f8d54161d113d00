//! Scheduling as Boolean satisfiability.
//!
//! | module | job |
//! |---|---|
//! | [`clauses`] | literals, the [`ClauseSink`] that encodings write to, and counting constraints |
//! | [`solver`] | the sink that solves: CaDiCaL under a budget |
//! | [`flow`] | the flow of values as clauses, for blocks and for loop kernels alike |
//! | [`block`], [`model`] | that flow for each block of a function, joined at the borders |
//! | [`maxsat`] | minimisation with a lower bound that is true at every step |
//! | [`extract`], [`colour`] | a schedule from a satisfying assignment |
//! | [`query`] | the loop that solves, extracts and refines |

mod banks;
mod block;
mod clauses;
mod colour;
mod extract;
mod fan_out;
mod flow;
mod maxsat;
mod model;
mod order;
mod query;
mod solver;
mod timeless;
mod variables;

pub use banks::{BankId, Banks};
pub use block::Lengths;
pub use clauses::{ClauseSink, Lit};
pub use flow::{Flow, Timeline, ValueSource};
pub use query::{Purpose, Query, Solution};
pub use solver::{Answer, SOLVER_TRACE_VARIABLES, Sat, check_environment};
pub use timeless::{BlockSketch, bound_instructions};
pub use variables::FlowVars;
