//! The tile designer's tools. They use the compiler as any other caller does, and take their
//! targets as data, so that a new built-in tile does not rebuild them.

pub mod analyze;
mod columns;
pub mod discover;
pub mod explore;
mod hub;
pub mod probe;
mod process;
mod prose;
pub mod rtl;
pub mod space;
pub mod synth;
pub mod view;
