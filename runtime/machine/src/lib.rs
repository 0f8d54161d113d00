//! Code for one tile, before and after scheduling.
//!
//! [`lir`] has the tile's operations but no units, cycles or registers, and [`asm`] has all of them.
//! The schedulers and their judges meet only in these types, so that neither depends on the other.

pub mod asm;
pub mod link_map;
pub mod lir;
