//! Finds, from an operation's meaning alone, immediate operands that give different results.

use super::listing::{Operand, spell};
use super::outline::MAX_LATENCY;
use bowyer_model::{Behaviour, DataType, Effect, Environment, Fault, Operation, Outcome};
use fastrand::Rng;
use std::ops::Range;

/// Loads and fetches read known bytes below this address.
pub const TABLE_END: u32 = 256;

/// An operation's instances with different results. Those of a store or a fetch go to address 0.
pub struct Stimuli {
    pub choices: Vec<Stimulus>,
    /// The bits of the result register, or of the word at address 0, that it decides.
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
    /// One for each possible latency, if so many turn up soon. Prints and branches get none.
    pub fn find(operation: &Operation, memory: u32) -> Stimuli {
        const BRIEF_SEARCH: usize = 256;
        const FULL_SEARCH: usize = 8192;
        let (own, effect) = (plainest_type(operation), operation.effect());
        let fetches = matches!(operation.meaning.action, Behaviour::Fetch { .. });
        let (bytes, tries) = match effect {
            Effect::Print | Effect::Branch => (4, 0),
            Effect::Store if fetches => (1, FULL_SEARCH),
            Effect::Store => (own.bytes().clamp(1, 4), FULL_SEARCH),
            Effect::Pure | Effect::Load => (4, FULL_SEARCH),
        };
        let mask = u32::MAX >> (32 - 8 * bytes);
        let (mut rng, mut choices) = (Rng::with_seed(0), Vec::<Stimulus>::new());
        for tried in 0..tries {
            if choices.len() >= if tried < BRIEF_SEARCH { MAX_LATENCY } else { 2 } {
                break;
            }
            let values: Vec<_> = (operation.meaning.parameters.iter())
                .map(|parameter| draw(&mut rng, parameter.element.resolve(own)))
                .collect();
            let outcome = evaluate(operation, |index| Some(values[index]));
            if let Some(result) = outcome.ok().and_then(|it| result(it, own, memory))
                && choices.iter().all(|other| other.result != result & mask)
            {
                let operands: Vec<_> = values.into_iter().map(Operand::Immediate).collect();
                choices.push(Stimulus {
                    text: spell(operation, own, &operands),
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

/// The type that a machine with only part of the instruction set is likeliest to have.
pub fn plainest_type(operation: &Operation) -> DataType {
    let rank = |own: &DataType| (own.lanes(), own.bits() != 32, own.is_signed());
    (operation.types.iter().copied().min_by_key(rank)).unwrap_or(DataType::None)
}

/// What the operation does at its plainest type, on immediates and undefined registers.
pub fn evaluate(
    operation: &Operation,
    immediate: impl Fn(usize) -> Option<u32>,
) -> Result<Outcome, Fault> {
    let own = plainest_type(operation);
    let operands: Vec<_> = (0..operation.operands.len())
        .map(|index| immediate(index).map(|value| operation.immediate(own, index, value)))
        .collect();
    operation.evaluate(own, &operands, Environment::default())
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
fn draw(rng: &mut Rng, element: DataType) -> u32 {
    const WIDTHS: [u32; 8] = [0, 1, 2, 4, 4, 6, 8, 32];
    let width = WIDTHS[rng.usize(..WIDTHS.len())];
    let number = rng.u64(..1 << width) as u32;
    match element.is_float() {
        true => (number as f32 + 1.0).to_bits(),
        false => number,
    }
}

fn result(outcome: Outcome, own: DataType, memory: u32) -> Option<u32> {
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
            Some(own.to_register(bits) as u32)
        }
        Outcome::Fetch {
            local: 0,
            common,
            bytes: 1,
        } if common < TABLE_END => Some(byte_at(common).into()),
        _ => None,
    }
}
