//! Runs the verifier on IR that a reader or a pass has built.
//!
//! Such IR has no source text for an error to point at, so the message prints the function instead.

use crate::text::print_function;
use crate::verify::check_function;
use crate::{FunctionId, Program};

/// Checks every function. A failure is a bug in Bowyer, not in the user's program.
pub fn verify(program: &Program) -> Result<(), String> {
    (program.functions.keys()).try_for_each(|id| verify_function(program, id))
}

/// Checks one function.
pub fn verify_function(program: &Program, id: FunctionId) -> Result<(), String> {
    check_function(program, id, None).map_err(|violation| {
        let function = print_function(program, id);
        format!(
            "{}, in bb{} of\n{function}",
            violation.cause, violation.block
        )
    })
}
