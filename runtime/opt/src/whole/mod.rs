//! The passes on the whole program, one a file. They prepare it for the passes on loops.

mod call_groups;
pub mod clone;
pub mod constants;
pub mod pad;
pub mod weigh;
