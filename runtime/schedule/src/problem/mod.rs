//! The scheduling problem and its solutions, in the form that all the engines share.
//!
//! A [`Network`] is the tile: places that hold values, and transfers between them. A [`Problem`] is
//! a function: blocks of [`Task`]s with their dependences. A [`Plan`] is a schedule of it.

mod build;
mod dependence;
mod function;
mod index;
mod liveness;
mod lower_bound;
mod network;
mod plan;
mod task;
mod union_find;
mod webs;

pub use function::*;
pub use index::*;
pub use network::*;
pub use plan::*;
pub use task::*;
pub use {dependence::memory_order, dependence::output_order};
pub use {liveness::Liveness, lower_bound::min_length, union_find::UnionFind, webs::Webs};
