//! A design space, and the file that describes it.

mod format;
mod model;
mod programs;
mod read;

pub use model::{Space, count};
