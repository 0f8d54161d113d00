//! Instruction selection: from legal IR that follows the calling convention, to LIR.
//!
//! The method is tree pattern matching with dynamic programming, as in IBURG, extended to a DAG. Each
//! instruction of the IR becomes nodes, which are labelled bottom-up with their cheapest cover. A
//! top-down pass then emits the covers that are needed. Where several units can do the same, all the
//! alternatives are kept, because only the scheduler knows which unit is free.

mod cleanup;
mod cover;
mod demote;
mod emit;
mod exits;
mod extents;
mod function;
mod grammar;
mod immediates;
mod instructions;
mod joint;
mod loops;
mod named;
mod pipelining;
mod proved;
mod recompute;
mod selector;
mod states;
mod usage;
mod vectors;
mod widths;

pub use cover::dag::Shape;
pub use cover::label::Labeller;
pub use function::select;
pub use grammar::missing;
pub use grammar::rules::Rules;
pub use grammar::terminals::{terminal, vector_terminal};
pub use selector::{ProgramContext, positions};
