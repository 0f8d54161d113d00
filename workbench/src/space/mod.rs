//! A design space: the programs that a tile is for, and the tiles that are allowed. `discover` and
//! `explore` both start from one.

mod digest;
mod error;
mod format;
mod model;
mod programs;
mod read;
mod workload;

pub use error::Error;
pub use model::Space;

pub(crate) use digest::{digest, executable_digest};
pub(crate) use model::{Costs, Measure, count, reread};
pub(crate) use workload::{Effort, Ending, Workload, catch_failure, thread_pool};
