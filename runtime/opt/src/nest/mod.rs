//! The passes on loops, one a file.

pub mod accumulate;
pub mod addresses;
pub mod annotate;
pub mod carry;
pub mod counters;
mod expand;
pub mod hoist;
pub mod preheaders;
pub mod rotate;
pub mod strength;
pub mod unroll;
pub mod version;
