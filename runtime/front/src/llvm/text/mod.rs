//! The text of a module: its tokens, types, function headers and debug information. Nothing here
//! writes IR.

pub mod debug;
pub mod declared;
pub mod header;
pub mod lexer;
mod loops;
pub mod module;
pub mod names;
pub mod outline;
pub mod type_syntax;
pub mod types;
