//! Tools that build a function or change one, and leave it in SSA form.

mod builder;
pub mod meaning;
mod restrict;
mod rewrite;
mod ssa;
mod whole;
pub mod writer;

pub use builder::Builder;
pub use restrict::RestrictScope;
pub use rewrite::Substitution;
pub use whole::{Position, keep_whole};
