//! Code for one tile, before and after scheduling.
//!
//! [`lir`] has the tile's operations but no units, cycles or registers, and [`asm`] has all of them.
//! The schedulers and their judges meet only in these types, so that neither depends on the other.
//! [`binary`] has a listing as the bytes that the hardware runs.

pub mod asm;
pub mod binary;
pub mod link_map;
pub mod lir;
