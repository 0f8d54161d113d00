//! Instruction selection: from legal IR that follows the calling convention, to LIR.
//!
//! The method is tree pattern matching with dynamic programming, as in IBURG, extended to a DAG. Each
//! instruction of the IR becomes nodes, which are labelled bottom-up with their cheapest cover. A
//! top-down pass then emits the covers that are needed. Where several units can do the same, all the
//! alternatives are kept, because only the scheduler knows which unit is free.

mod cleanup;
mod cover;
mod exits;
mod function;
mod grammar;
mod instructions;
mod loops;
mod named;
mod pipelining;
mod selector;
mod usage;
mod vectors;

pub use function::select;
pub use grammar::rules::Rules;
pub use grammar::terminals::{terminal, vector_terminal};
pub use selector::{BlockPositions, ProgramContext};
