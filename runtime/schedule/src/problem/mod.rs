//! The scheduling problem and its solutions, in the form that all the engines share.
//!
//! A [`Network`] is the tile: places that hold values, and transfers between them. A [`Problem`] is
//! a function: blocks of [`Task`]s with their dependences. A [`Plan`] is a schedule of it.

mod access;
mod build;
mod choices;
mod dependence;
mod flights;
mod function;
mod index;
mod liveness;
mod lower_bound;
mod network;
mod place;
mod plan;
mod reservation;
mod routes;
mod task;
mod union_find;
mod webs;

pub use access::Access;
pub use function::*;
pub use index::*;
pub use network::*;
pub use place::*;
pub use plan::*;
pub use reservation::*;
pub use routes::{Inputs, UNREACHABLE};
pub use task::*;
pub use {dependence::memory_order, dependence::output_order};
pub use {liveness::Liveness, lower_bound::min_length, union_find::UnionFind, webs::Webs};
