//! Tools that build a function or change one, and leave it in SSA form.

mod builder;
mod rewrite;
mod ssa;
pub mod writer;

pub use builder::Builder;
pub use rewrite::Substitution;
