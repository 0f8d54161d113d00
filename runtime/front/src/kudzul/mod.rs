//! The reader of Kudzul-C: C with integers, pointers and arrays (the thesis's section 2.3).
//!
//! [`lex`] makes tokens and expands macros, [`parse`] builds the [`syntax`] tree, and [`generate`]
//! checks its [`types`] while it writes the IR, in one pass.

mod dialect;
mod generate;
mod lex;
mod literal;
mod parse;
mod scopes;
mod syntax;
mod types;

pub use generate::read;
