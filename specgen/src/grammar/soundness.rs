//! Tests an explicit rule on boundary values. This finds most slips, but proves nothing.

use super::identity::Identity;
use bowyer_model::{DataType, Environment, Meaning, Operation};
use std::collections::BTreeSet;

/// Each operand takes these in turn. As 8 and 16 bits, they include those types' limits too.
const SAMPLES: [u32; 13] = [
    0,
    1,
    2,
    7,
    31,
    0x7f,
    0x80,
    0x7fff,
    0x8000,
    0x7fff_ffff,
    0x8000_0000,
    0xc0a0_00fb,
    0xffff_ffff,
];
const MAX_TRIALS: usize = SAMPLES.len() * SAMPLES.len();

/// Operands for which the two sides differ, in words.
pub fn counterexample(identity: &Identity) -> Option<String> {
    let runnable = |meaning: &Meaning| Operation {
        name: "".into(),
        unit_types: Vec::new().into(),
        types: identity.types.clone().into(),
        operands: identity.kinds.clone().into(),
        meaning: meaning.clone(),
        latency: None,
        occupancy: 1,
        summary: "".into(),
        listings_only: true,
    };
    let sides = [&identity.pattern, &identity.replacement].map(runnable);
    let parameters = &identity.pattern.parameters;
    let elements: BTreeSet<DataType> = identity.types.iter().map(|own| own.element()).collect();
    let trials = if parameters.len() == 1 {
        SAMPLES.len()
    } else {
        MAX_TRIALS
    };
    for (own, trial) in elements
        .into_iter()
        .flat_map(|own| (0..trials).map(move |n| (own, n)))
    {
        // Any two operands meet in every combination.
        let sample = |k| SAMPLES[(trial + trial / SAMPLES.len() * k) % SAMPLES.len()];
        let operands: Vec<_> = (0..parameters.len())
            .map(|k| Some(sample(k).into()))
            .collect();
        let run = |side: &Operation| side.result(0, own, &operands, Environment::default());
        if run(&sides[0]).is_ok_and(|value| run(&sides[1]) != Ok(value)) {
            let named = parameters.iter().enumerate();
            let named =
                named.map(|(k, parameter)| format!("{} = {:#x}", parameter.name, sample(k)));
            return Some(format!(
                "they differ at `{own}` for {}",
                Vec::from_iter(named).join(", ")
            ));
        }
    }
    None
}
