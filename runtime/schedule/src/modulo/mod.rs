//! Software pipelining by modulo scheduling.
//!
//! A loop of one block starts an iteration every II cycles, the initiation interval. One iteration's
//! schedule is the [`kernel`]: iteration `j` issues each instruction at its cycle there plus `j` times
//! II, so no two may need a resource or a register in cycles that are equal modulo II.
//!
//! | module | job |
//! |---|---|
//! | [`body`], [`bounds`] | the dependences across iterations, and the least II that they and the units allow |
//! | [`route`], [`sat`] | a kernel for a given II, from the router's parts or from the flow encoding |
//! | [`expand`] | the prologue and the epilogues |
//! | [`candidate`] | tries the IIs upward, and keeps the cheapest pipeline |
//! | [`embed`] | the rest of the function, as a problem around its pipelines |
//!
//! Nothing that can fault or has an effect issues before the branch of the previous iteration, and
//! every branch of the prologue has an epilogue of its own. So no trip count need be known.

mod body;
mod bounds;
mod candidate;
mod embed;
mod expand;
mod kernel;
mod route;
mod sat;
mod steps;

pub use candidate::{LARGEST_PIPELINED_LOOP, Loop};
pub use embed::{Embedded, embed, with_single_iterations};
