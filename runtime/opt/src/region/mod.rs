//! Global scheduling: the passes that move code across branches, so that the blocks on the likely
//! paths get short. The scheduler then works on each block.

mod bypass;
pub mod duplicate;
mod graph;
pub mod predict;
pub mod run_ahead;
mod safety;
pub mod sink;
pub mod speculate;
