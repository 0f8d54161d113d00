//! The passes on loops, one a file.

pub mod accumulate;
pub mod addresses;
pub mod annotate;
pub mod carry;
pub mod close;
pub mod counters;
pub mod expand;
pub mod extend;
pub mod fuse;
pub mod hoist;
pub mod interchange;
pub mod preheaders;
pub mod promote;
pub mod remarks;
pub mod rotate;
pub mod strength;
pub mod unroll;
pub mod version;
