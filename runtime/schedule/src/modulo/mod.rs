//! Software pipelining by modulo scheduling.
//!
//! A loop of one block starts an iteration every II cycles, the initiation interval. One iteration's
//! schedule is the [`kernel`]: iteration `j` issues each instruction at its cycle there plus `j` times
//! II, so no two may need a resource or a register in cycles that are equal modulo II.
//!
//! | module | job |
//! |---|---|
//! | [`body`], [`bounds`] | the dependences across iterations, and the least II that they and the units allow |
//! | [`route`], [`sat`] | a kernel for a given II, by negotiated congestion or from the flow encoding |
//! | [`expand`], [`timeline`] | the values that enter and leave it, and what issues when |
//! | [`layout`] | the prologue and the epilogues |
//! | [`candidate`] | tries the IIs upward, and keeps the cheapest pipeline |
//! | [`family`], [`renaming`] | one search for all the copies of a loop |
//! | [`embed`] | the rest of the function, as a problem around its pipelines |
//!
//! Nothing that can fault or has an effect issues before the branch of the previous iteration, and
//! every branch of the prologue has a way out. So no trip count need be known.

mod body;
mod bounds;
mod candidate;
mod embed;
mod expand;
mod family;
mod kernel;
mod layout;
mod renaming;
mod route;
mod sat;
mod steps;
mod timeline;

pub use candidate::Loop;
pub use embed::{Embedded, embed, with_single_iterations};
pub use family::Family;
