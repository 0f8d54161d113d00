//! The passes on straight and branching code, one a file.

pub mod align;
pub mod arguments;
pub mod chain;
pub mod dead_stores;
pub mod forward;
pub mod if_convert;
pub mod inline;
pub mod merge_blocks;
pub mod merge_phis;
pub mod promote;
pub mod prune;
pub mod raise;
pub mod reassociate;
pub mod regroup;
pub mod simplify;
pub mod tail_calls;
pub mod thread;
