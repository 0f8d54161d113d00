//! The lines that `run --trace` prints for the cycle that is about to run.

use super::decode::{Code, Step};
use super::machine::Machine;
use bowyer_model::{Contents, Outcome, Target};

/// A line for each instruction, with the cycle, the bundle, the instruction, its operands' values
/// and its result:
///
/// ```text
/// 2    @2  7 idiv s32 2 b 5 b 7             (4, 2) e7 = 2
/// ```
pub fn next_bundle(machine: &Machine, code: &Code, target: &Target) -> String {
    let prefix = format!("{:>7} {:>5}", machine.cycle, format!("@{}", machine.bundle));
    let steps = code.bundle(machine.bundle).unwrap_or_default().iter();
    let mut issued: Vec<_> = steps
        .filter_map(|step| Some((step.instruction?, step)))
        .collect();
    issued.sort_by_key(|(instruction, _)| instruction.kind.subunit());
    if issued.is_empty() {
        return prefix + "\n";
    }
    let mut text = String::new();
    for (instruction, step) in issued {
        let operands: Vec<_> = step
            .sources
            .iter()
            .map(|&cell| number(machine.cells[cell as usize]))
            .collect();
        let destination = instruction
            .destination(target)
            .map(|register| format!("{register} = "));
        let wait = if step.latency > 1 {
            format!(", after {} cycles", step.latency)
        } else {
            String::new()
        };
        text += &format!(
            "{prefix}  {:<32} ({}) {}{}{wait}\n",
            instruction.display(target).to_string(),
            operands.join(", "),
            destination.unwrap_or_default(),
            outcome(machine, step),
        );
    }
    text
}

fn outcome(machine: &Machine, step: &Step) -> String {
    match machine.outcome(step) {
        Ok(Outcome::Value(result)) => number(result),
        Ok(Outcome::Load { address, bytes }) => {
            let bits = machine
                .memory
                .holds(address, bytes)
                .then(|| machine.memory.read(address, bytes));
            format!("[{address}] = {}", number(bits))
        }
        Ok(Outcome::Store { address, value, .. }) => format!("[{address}] = {}", number(value)),
        Ok(Outcome::Fetch {
            local,
            common,
            bytes,
        }) => format!("[{local}] = {bytes} bytes from common [{common}]"),
        Ok(Outcome::Branch(true)) => "taken".to_owned(),
        Ok(Outcome::Branch(false)) => "not taken".to_owned(),
        Ok(Outcome::Print(text)) => format!("prints \"{}\"", text.escape_ascii()),
        Ok(Outcome::Host { .. }) => "the host's answer".to_owned(),
        Err(fault) => fault.to_string(),
    }
}

/// Signed decimal for 32 bits, hexadecimal for more.
fn number(contents: Contents) -> String {
    match contents.map(|bits| (bits, u32::try_from(bits))) {
        None => "undefined".to_owned(),
        Some((_, Ok(scalar))) => scalar.cast_signed().to_string(),
        Some((bits, Err(_))) => format!("{bits:#x}"),
    }
}
