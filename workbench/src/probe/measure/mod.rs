//! The experiments, one file for each kind of fact.

mod memory;
mod operations;
mod reader;
mod route;
mod search;
mod timing;
mod wiring;

pub use memory::memory;
pub use operations::refused_operations;
pub use route::Routes;
pub use timing::{Latencies, Obstacle, bus_holds, latencies};
pub use wiring::{Wiring, wiring};
