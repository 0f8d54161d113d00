//! Resolves names across the user's modules and the library.

pub mod definition;
mod exports;
pub mod format;
mod library;
pub mod linker;
mod long_jump;
mod source_map;
