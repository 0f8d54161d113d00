//! The intermediate representation that every reader produces, and that lowering consumes.
//!
//! A [`Program`] has functions and globals. A [`Function`] is a graph of blocks in SSA form, where a
//! block's parameters take the place of phis. `docs/internals/ir.md` shows it as [`text`].
//!
//! The IR knows no tile, so one optimised program can be compiled for many. Each generic [`Op`] has
//! a fixed meaning. A [`TileOp`] only names an operation, whose meaning an instruction set supplies.
//! The interpreter ([`interpret`]) runs both kinds, and is the reference that compiled code is tested
//! against.
//!
//! A variadic function is an ordinary one whose last parameter points to the extra arguments. The
//! caller packs them into a frame object, each in a slot of its size rounded up to four bytes.

mod analysis;
pub mod channel;
mod cost;
pub mod diagnostics;
pub mod forms;
pub mod input;
pub mod interpret;
pub mod layout;
mod routines;
pub mod selection;
mod self_check;
mod structure;
pub mod text;
mod transform;
mod verify;

pub use analysis::{
    Accumulation, Accumulations, Cfg, Dominators, Loop, LoopId, Loops, definitions, postorder,
    range, ranges, recurrent_values, tested_values,
};
pub use cost::Cost;
pub use diagnostics::{InlinedCallId, Location};
pub use routines::support_routine;
pub use self_check::{verify, verify_function};
pub use structure::*;
pub use transform::{Builder, Position, RestrictScope, Substitution, keep_whole, meaning, writer};
