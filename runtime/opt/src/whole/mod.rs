//! The passes on the whole program, one a file. They prepare it for the passes on loops.

mod call_groups;
pub mod callbacks;
pub mod clone;
pub mod constants;
pub mod early_exits;
pub mod pad;
pub mod weigh;
