//! Writes IR for operations on LLVM's values. Nothing here reads text.
//!
//! LLVM has integers of any width, vectors of any length and aggregates, while the IR has a few
//! scalar types and one vector register. A [`Val`] holds an LLVM value in one or several operands,
//! and each file here adds one family of operations on such values to [`Code`].

mod bits;
mod builder;
mod float;
mod integer;
mod lifetimes;
mod memory;
mod promises;
mod value;
mod vector;
mod wide;

pub use bits::saturating;
pub use builder::{Code, raised_alignment};
pub use memory::Place;
pub use promises::{Alignment, Mark, RESTRICT_END, RESTRICT_START};
pub use value::{UpperBits, Val, part_types, register_type};
