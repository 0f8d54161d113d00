//! Expands the YAML of a tile into a target.

mod grammar;
mod error;
mod expand;
mod load;

pub use error::Error;
pub use load::Spec;
