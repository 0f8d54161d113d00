//! What the passes know about a program. No analysis changes the IR.
//!
//! A pass gets each analysis from its [`Context`], which computes it on first use and keeps it until
//! a pass reports a change.

pub mod arguments;
pub mod block_schedule;
pub mod bounds;
pub mod call_graph;
pub mod chances;
pub mod congruence;
pub mod contents;
mod context;
pub mod control_flow;
pub mod costs;
pub mod counted;
pub mod demands;
pub mod dependence;
pub mod effects;
pub mod events;
pub mod fields;
pub mod frequencies;
pub mod induction;
pub mod linear;
pub mod loop_hardware;
pub mod mod_ref;
pub mod origin;
pub mod places;
pub mod points_to;
pub mod polynomial;
pub mod summaries;
pub mod throughput;
pub mod timing;
pub mod trip_count;
pub mod usage;

pub use bowyer_ir::{definitions, range, ranges};
pub use context::{Change, Context, Settings};
