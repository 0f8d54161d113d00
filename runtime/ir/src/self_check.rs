//! The verifier for programs that Bowyer made itself, which have no text for an error to point into.

use crate::text::print_function;
use crate::verify::check_function;
use crate::{FunctionId, Program};

/// A failure is a bug in a reader or a pass. Its message shows the function.
pub fn verify(program: &Program) -> Result<(), String> {
    (program.functions.keys()).try_for_each(|id| verify_function(program, id))
}

/// The same for one function.
pub fn verify_function(program: &Program, id: FunctionId) -> Result<(), String> {
    check_function(program, id, None).map_err(|violation| {
        let function = print_function(program, id);
        format!(
            "{}, in bb{} of\n{function}",
            violation.cause, violation.block
        )
    })
}
