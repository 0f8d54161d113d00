//! The experiments, one file for each kind of fact.

mod banks;
mod branches;
mod clock;
mod immediates;
mod memory;
mod occupancy;
mod operations;
mod reader;
mod route;
mod search;
mod timing;
mod widths;
mod wiring;

pub use banks::{Conflicts, conflicts};
pub use branches::branch_latencies;
pub use clock::Clock;
pub use immediates::{ImmediateRoom, immediates};
pub use memory::memory;
pub use occupancy::{Occupancies, occupancies};
pub use operations::{refuse_failing_operations, refuse_illegal_forms};
pub use route::Routes;
pub use timing::{Latencies, Obstacle, bus_holds, latencies};
pub use widths::{Evidence, widths};
pub use wiring::{Wiring, wiring};
