//! What the passes know about a program. No analysis changes the IR.
//!
//! A pass gets each analysis from its [`Context`], which computes it on first use and keeps it until
//! a pass reports a change.

pub mod bounds;
pub mod call_graph;
mod context;
pub mod control_flow;
pub mod costs;
pub mod definitions;
pub mod dependence;
pub mod effects;
pub mod induction;
pub mod linear;
pub mod origin;
pub mod points_to;
pub mod polynomial;
pub mod range;
pub mod ranges;
pub mod summaries;
pub mod trip_count;

pub use context::{Change, Context, Settings};
