//! The message for a simulation that did not finish.

use crate::program::Program;
use bowyer_ir::diagnostics::Error;
use bowyer_judge::sim::{Cause, Stop};
use bowyer_machine::asm::Instruction;
use bowyer_model::Fault;

pub fn explain(program: &Program, stop: Stop, cycle_limit: u64) -> Error {
    match stop {
        Stop::Refused(cause) => Error::new(cause),
        Stop::Fault {
            cause,
            instruction,
            bundle,
            cycle,
        } => {
            let text = instruction.display(program.target);
            let label =
                (program.listing.labels.iter()).rfind(|(start, _)| *start as usize <= bundle);
            let block = label.map_or(String::new(), |(_, name)| format!(" ({name})"));
            let error = error_at(program, instruction, cause.to_string()).note(format!(
                "in cycle {cycle}, at `{text}` in bundle {bundle}{block}"
            ));
            if cause == Cause::Meaning(Fault::Undefined) && !program.target.datapath.bus_holds {
                return error
                    .help("on this tile a bus is defined only in the cycle after its `gl`");
            }
            error
        }
        Stop::CycleLimit => Error::new(format!(
            "the program is still running at the cycle limit of {cycle_limit}"
        ))
        .help("if it should take longer, raise `--max-cycles`"),
        Stop::Interrupted { cycle } => {
            Error::new(format!("the run was interrupted in cycle {cycle}"))
        }
        Stop::Host(cause, instruction) => error_at(program, instruction, cause),
        Stop::Output(cause) => Error::new(format!("cannot write the program's output: {cause}")),
    }
}

/// An error at the instruction's line, in the source or else in the listing.
fn error_at(program: &Program, instruction: &Instruction, message: String) -> Error {
    let at = instruction.location;
    match &program.compiled {
        Some(compiled) => at.error(&compiled.as_read.files, &program.sources, message),
        None => program.sources[0].error_on_line(at.line, message),
    }
}
