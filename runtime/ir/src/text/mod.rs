//! The IR as text, which `docs/internals/ir.md` describes.
//!
//! Printing what was parsed from a printed program gives the same text, comments aside. For that
//! the printer numbers blocks and unnamed values in the order in which they appear.
//!
//! The text holds all that decides what a program does, and nothing derived from it. Footprints
//! and expected trip counts, which the scheduler trusts, appear only as comments, so no edit can
//! leave them stale. Each instruction that is parsed gets the line of the text as its location.

mod cursor;
mod data;
mod hints;
mod mnemonic;
mod names;
mod parse;
mod print;

pub use parse::parse;
pub use print::{print, print_function};
