//! From the text of a meaning to a [`Meaning`](bowyer_model::Meaning), in which the evaluator need
//! check nothing. A meaning must hold at each of its operation's types.

mod expression;
mod inference;
mod parser;
mod signature;
mod statement;
mod syntax;

pub use parser::check_helper;
pub use signature::{DeclaredResult, Signature, is_built_in, state_parameter, type_named};
pub use statement::{Definitions, compile};
pub use syntax::{Helper, MeaningError};
