//! The search for the best schedule, with a true lower bound all the way.
//!
//! It closes the gap between the router's cost and the bound from both sides. [`prove`] solves whole
//! functions, or single blocks for their bounds. [`improve`] is a large-neighbourhood search, which
//! solves a [`region`] of a few blocks or a [`window`] of a few cycles again with all else fixed.
//!
//! The search runs in [`rounds`] of independent [`jobs`]. Each job is a function of its input and its
//! budget of work, and results merge in the order of the jobs. So the outcome does not depend on how
//! many cores ran them, or how fast.

mod improve;
mod jobs;
mod neighbourhood;
mod part;
mod prove;
mod region;
mod rounds;
mod state;
mod sweep;
mod window;

pub use rounds::search;
pub use state::{Reported, SearchState};
