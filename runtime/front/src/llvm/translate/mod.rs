//! Translates one function or variable from its text to the IR.

mod access;
mod body;
mod builtin;
mod call;
mod expression;
mod float;
pub mod function;
pub mod global;
mod intrinsic;
mod lanes;
mod literal;
mod location;
mod operand;
mod phi;
mod promise;
mod reader;
mod terminator;
pub mod tile;
