//! The router: a list scheduler that finds each operand's route by a shortest-path search.
//!
//! It works in three steps.
//!
//! 1. [`allocate`] gives each value a register or spill slot at the borders of blocks, after
//!    [`states`] has shared out the registers of states.
//! 2. [`block`] schedules each block between those borders. It takes the tasks by critical path
//!    ([`list`]), and books the cheapest unit, cycle and routes for each ([`place`], [`path`]) in a
//!    reservation table ([`table`]). A value with later uses is kept in a register, or spilled
//!    ([`keep`]), and [`destinations`] sees to those that must be in a given file or state. Last come
//!    the branch and the moves that the successors need ([`exit`]).
//! 3. [`function`] improves the blocks that cost most. It routes one again, letting it choose where
//!    its values enter ([`entry`]) and leave, and keeps that if the blocks around it can comply at no
//!    net cost ([`chain`], [`patch`]).
//!
//! The router cannot fail on a valid tile, because it can always spill every value and run one
//! operation at a time. That makes its schedule the starting point of all the other engines.

mod allocate;
mod attempt;
mod block;
mod bundles;
mod chain;
mod destinations;
mod entry;
mod exit;
mod function;
mod keep;
mod list;
mod lookahead;
mod pace;
mod patch;
mod path;
mod place;
mod pressure;
mod prices;
mod states;
mod table;

pub use function::Router;
pub use pace::LEAST_YIELD;
