//! The instructions of a pipelined block, with what each does to places and to control.

use crate::check::decode::{Action, Decoder};
use crate::check::subject::{Subject, Verdict};
use bowyer_machine::asm::{Instruction, Kind};
use bowyer_model::Effect;
use std::ops::Range;

pub struct Step<'a> {
    pub instruction: &'a Instruction,
    /// Nothing, for a jump ahead within the block.
    pub action: Option<Action>,
    /// It is the inverse of the loop's branch, so it is taken when the loop ends.
    pub is_inverse: bool,
}

/// By bundle, with the prints first.
pub fn decode<'a>(decoder: &mut Decoder<'a>, bundles: Range<u32>) -> Verdict<Vec<Vec<Step<'a>>>> {
    let Subject {
        listing, target, ..
    } = decoder.subject;
    let mut step = |bundle: u32, instruction: &'a Instruction| {
        let skips = instruction.claim.is_none()
            && instruction.writes(target).is_empty()
            && instruction.fixed_direction(target, None) == Some(true)
            && (instruction.branch_target(target))
                .is_some_and(|to| bundle < to && to <= bundles.end);
        let original = uninverted(instruction, decoder);
        let action = (!skips).then(|| decoder.decode(original.as_ref().unwrap_or(instruction)));
        let describe = |cause: String| decoder.subject.describe(instruction, bundle, &cause);
        Ok(Step {
            instruction,
            action: action.transpose().map_err(describe)?,
            is_inverse: original.is_some(),
        })
    };
    let steps = |bundle: u32| {
        let mut instructions: Vec<_> = listing.bundles[bundle as usize].iter().collect();
        instructions.sort_by_key(|it| it.effect(target) != Effect::Print);
        instructions
            .into_iter()
            .map(|it| step(bundle, it))
            .collect()
    };
    bundles.clone().map(steps).collect()
}

/// If the instruction has the inverse opcode of the branch that it claims to be, the same with that
/// branch's own.
fn uninverted(instruction: &Instruction, decoder: &Decoder) -> Option<Instruction> {
    let claim = instruction.claim?;
    let operation = decoder.data.operations.get(claim.operation as usize)?;
    let form = operation.alternatives.get(usize::from(claim.alternative))?;
    let inverse = form.inverse(decoder.subject.target)?;
    let mut original = instruction.clone();
    match &mut original.kind {
        Kind::Main { opcode, .. } if *opcode == inverse.opcode => *opcode = form.opcode,
        _ => return None,
    }
    Some(original)
}
