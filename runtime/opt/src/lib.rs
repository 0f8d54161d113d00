//! The optimiser: passes from IR to IR, for every source language.
//!
//! [`Optimiser`] runs them in the order that `pipeline.rs` lists. `analysis/` holds what they know,
//! `scalar/` the passes on straight and branching code, `nest/` those on loops, `vector/` the vectoriser,
//! `region/` those that move code across branches, `streams/` iteration mapping, and `whole/` those on the whole program.
//!
//! The passes assume these costs: immediates and an access's `base + offset` are free, each
//! dependent operation takes a cycle, independent ones cost little, and a call costs much.

mod analysis;
mod nest;
mod optimiser;
mod pipeline;
mod region;
mod scalar;
mod streams;
mod vector;
mod whole;

pub use analysis::Settings;
pub use analysis::costs::Costs;
pub use optimiser::{Observer, Optimiser};
pub use pipeline::pass_names;
pub use streams::Streams;
