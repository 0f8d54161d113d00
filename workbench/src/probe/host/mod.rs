//! Times x86-64 instructions on the processor that Bowyer runs on.
//!
//! Only `native` touches the processor. The rest asks a [`harness::Clock`], which tests fake.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod forms;
mod harness;
mod instruction;
#[cfg(target_arch = "x86_64")]
mod native;
mod order;
mod sequence;
mod survey;
#[cfg(test)]
mod tests;

pub use sequence::read as read_sequence;

use crate::probe::error::Result;
use bowyer_runtime::Source;
use harness::Clock;

/// A chain of multiplications, written after others that it need not wait for.
const SAMPLE: &str = "imul r8, r8\nimul r9, r9\nimul r10, r10\n\
                      imul rax, rax\nimul rax, rax\nimul rax, rax\n";

/// The fastest order of the sequence; or, without one, a table of instructions and the fastest
/// order of a sample.
#[cfg(target_arch = "x86_64")]
pub fn measure(sequence: Option<&Source>) -> Result<String> {
    report(&mut native::Processor, sequence)
}

#[cfg(not(target_arch = "x86_64"))]
pub fn measure(_: Option<&Source>) -> Result<String> {
    let here = std::env::consts::ARCH;
    Err(format!(
        "`--host` times x86-64 instructions, but this processor is {here}"
    ))
}

fn report(clock: &mut impl Clock, sequence: Option<&Source>) -> Result<String> {
    let sample = Source::new("sample", SAMPLE);
    let written = sequence::read(sequence.unwrap_or(&sample), |form| clock.supports(form))?;
    let table = match sequence {
        Some(_) => String::new(),
        None => format!("{}\n", survey::survey(clock)?),
    };
    Ok(format!("{table}{}", order::fastest(clock, &written)?))
}
