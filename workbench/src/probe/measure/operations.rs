//! Finds the operations of the instruction set that the machine does not run.

use super::search::true_claims;
use crate::probe::error::Result;
use crate::probe::listing::{Operand, Stimuli};
use crate::probe::session::Session;
use bowyer_model::Opcode;
use std::collections::BTreeSet;

/// `stimuli` is by opcode. Each operation is tried on the first unit that has it.
pub fn refused_operations(session: &mut Session, stimuli: &[Stimuli]) -> Result<BTreeSet<Opcode>> {
    let outline = session.outline;
    let placed: Vec<_> = (outline.isa.opcodes())
        .filter_map(|opcode| Some((opcode, outline.first_with(opcode)?)))
        .collect();
    let working = true_claims(&placed, 0.999, |group| {
        session.accepts(|listing| {
            for &(opcode, unit) in group {
                let stimuli = &stimuli[usize::from(opcode.0)];
                match stimuli.choices.is_empty() {
                    true => listing.issue_filled(unit, opcode, 0, |_| Operand::Immediate(1)),
                    false => listing.stimulate(unit, stimuli, 0),
                }
                listing.drain();
            }
        })
    })?;
    let refused = placed.iter().filter(|it| !working.contains(it));
    Ok(refused.map(|&(opcode, _)| opcode).collect())
}
