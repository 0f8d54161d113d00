//! Finds, from an operation's meaning alone, immediate operands that give different results.

use super::instruction::{Operand, evaluate, simplest_type, spell};
use crate::probe::limits::MAX_LATENCY;
use bowyer_model::{Behaviour, DataType, Effect, Operation, Outcome};
use fastrand::Rng;
use std::ops::Range;

/// Loads and fetches read known bytes below this address.
pub const TABLE_END: u32 = 256;

/// Instructions that run one operation and each give another result. The result of a store or a
/// fetch is what it writes at address 0.
pub struct Stimuli {
    pub choices: Vec<Stimulus>,
    /// The bits of the result register, or of the word at address 0, that the operation writes.
    pub mask: u32,
    pub effect: Effect,
    pub fetches: bool,
    /// The size of the memory that they are made for.
    pub memory: u32,
}

pub struct Stimulus {
    /// The instruction, without its unit.
    pub text: String,
    pub result: u32,
}

impl Stimuli {
    /// Tries random operands. A brief search aims for one result for each possible latency, and a
    /// longer one settles for two. Prints and branches get none.
    pub fn find(operation: &Operation, memory: u32) -> Stimuli {
        const BRIEF_SEARCH: usize = 256;
        const FULL_SEARCH: usize = 8192;
        let (data_type, effect) = (simplest_type(operation), operation.effect());
        let fetches = matches!(operation.meaning.action, Behaviour::Fetch { .. });
        let (bytes, tries) = match effect {
            Effect::Print | Effect::Branch => (4, 0),
            Effect::Store if fetches => (1, FULL_SEARCH),
            Effect::Store => (data_type.bytes().clamp(1, 4), FULL_SEARCH),
            Effect::Pure | Effect::Load => (4, FULL_SEARCH),
        };
        let mask = u32::MAX >> (32 - 8 * bytes);
        let (mut rng, mut choices) = (Rng::with_seed(0), Vec::<Stimulus>::new());
        for tried in 0..tries {
            if choices.len() >= if tried < BRIEF_SEARCH { MAX_LATENCY } else { 2 } {
                break;
            }
            let values: Vec<_> = (operation.meaning.parameters.iter())
                .map(|parameter| random_operand(&mut rng, parameter.element.resolve(data_type)))
                .collect();
            let outcome = evaluate(operation, |index| Some(values[index]));
            if let Some(result) = outcome.ok().and_then(|it| result(it, data_type, memory))
                && choices.iter().all(|other| other.result != result & mask)
            {
                let operands: Vec<_> = values.into_iter().map(Operand::Immediate).collect();
                choices.push(Stimulus {
                    text: spell(operation, data_type, &operands),
                    result: result & mask,
                });
            }
        }
        Stimuli {
            choices,
            mask,
            effect,
            fetches,
            memory,
        }
    }
}

/// Where local memory holds known bytes: above the hidden arguments and what stores overwrite.
pub fn table(memory: u32) -> Range<u32> {
    (if memory < 32 { 8 } else { 16 })..memory.min(TABLE_END)
}

/// Different for each address of the table.
pub fn byte_at(address: u32) -> u8 {
    (address * 167 + 13) as u8
}

/// Mostly small numbers, which make equal operands and addresses that exist.
fn random_operand(rng: &mut Rng, element: DataType) -> u32 {
    const WIDTHS: [u32; 8] = [0, 1, 2, 4, 4, 6, 8, 32];
    let width = WIDTHS[rng.usize(..WIDTHS.len())];
    let number = rng.u64(..1 << width) as u32;
    match element.is_float() {
        true => (number as f32 + 1.0).to_bits(),
        false => number,
    }
}

fn result(outcome: Outcome, data_type: DataType, memory: u32) -> Option<u32> {
    let table = table(memory);
    match outcome {
        Outcome::Value(value)
        | Outcome::Store {
            address: 0, value, ..
        } => Some(value? as u32),
        Outcome::Load { address, bytes }
            if table.contains(&address) && address + bytes <= table.end =>
        {
            let read = (address..address + bytes).map(byte_at);
            let bits = read.rfold(0, |bits, byte| bits << 8 | u128::from(byte));
            Some(data_type.to_register(bits) as u32)
        }
        Outcome::Fetch {
            local: 0,
            common,
            bytes: 1,
        } if common < TABLE_END => Some(byte_at(common).into()),
        _ => None,
    }
}
