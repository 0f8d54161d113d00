//! Writes the lane graph as vector code, for a given number of iterations at a time.
//!
//! A node's lanes fill one or more registers, its *parts*. Which lane lies where depends on the
//! lanes' width and on the [`Layout`].

mod arrange;
mod blocks;
pub mod code;
mod emitter;
mod loads;
mod stores;
mod totals;
mod values;

pub use emitter::{Emitter, Group, Key, Layout, Subject};
