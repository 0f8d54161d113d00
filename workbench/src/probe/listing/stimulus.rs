//! Finds, from an operation's meaning alone, immediate operands that give different results.

use super::instruction::{contents, evaluate, shorten};
use crate::probe::limits::MAX_LATENCY;
use crate::probe::outline::Form;
use bowyer_model::{
    Behaviour, DataType, Effect, Environment, Immediates, Isa, Opcode, Outcome, StateId, Storage,
};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::Range;

/// Loads and fetches read known bytes below this address.
pub const TABLE_END: u32 = 256;

/// The stimuli of some forms. Units share them.
pub struct Catalogue(BTreeMap<(Opcode, DataType), Stimuli>);

/// Operands with which one operation does not fault, and each time gives another result.
pub struct Stimuli {
    pub choices: Vec<Stimulus>,
    pub landing: Landing,
    /// The bits of the landing place that the operation writes.
    pub mask: u32,
    /// The size of the memory that they are made for.
    pub memory: u32,
}

pub struct Stimulus {
    /// An immediate for each operand. A state is set to its immediate beforehand.
    pub operands: Vec<u32>,
    pub result: u32,
}

/// Where something arrives after an operation's latency.
#[derive(Clone, Copy, PartialEq)]
pub enum Landing {
    Result,
    /// The word at address 0.
    Memory,
    State(StateId),
    File,
    /// It prints, branches, or writes only states that have a latency of their own.
    Nowhere,
}

impl Landing {
    pub fn of(isa: &Isa, opcode: Opcode) -> Landing {
        let operation = isa.operation(opcode);
        let landing = |storage| match storage {
            Storage::Result => Some(Landing::Result),
            Storage::State(id) => isa
                .state(id)
                .latency
                .is_none()
                .then_some(Landing::State(id)),
            Storage::File => Some(Landing::File),
        };
        let mut results = operation.meaning.results.iter();
        match operation.effect() {
            Effect::Store => Landing::Memory,
            Effect::Print | Effect::Branch => Landing::Nowhere,
            _ => results
                .find_map(|it| landing(it.storage))
                .unwrap_or(Landing::Nowhere),
        }
    }
}

impl Catalogue {
    pub fn new(isa: &Isa, forms: &[Form], memory: u32, limit: Option<Immediates>) -> Catalogue {
        let mut all = BTreeMap::new();
        for &form in forms {
            (all.entry((form.opcode, form.data_type)))
                .or_insert_with(|| Stimuli::find(isa, form, memory, limit));
        }
        Catalogue(all)
    }

    pub fn of(&self, form: Form) -> &Stimuli {
        &self.0[&(form.opcode, form.data_type)]
    }
}

impl Stimuli {
    /// Tries random operands. A brief search aims for one result for each possible latency, and a
    /// longer one settles for two. Prints and branches get none.
    fn find(isa: &Isa, form: Form, memory: u32, limit: Option<Immediates>) -> Stimuli {
        const BRIEF_SEARCH: usize = 256;
        const FULL_SEARCH: usize = 8192;
        let (operation, data_type) = (isa.operation(form.opcode), form.data_type);
        let fetches = matches!(operation.meaning.action, Behaviour::Fetch { .. });
        let (bytes, tries) = match operation.effect() {
            Effect::Print | Effect::Branch => (4, 0),
            Effect::Store if fetches => (1, FULL_SEARCH),
            Effect::Store => (data_type.bytes().clamp(1, 4), FULL_SEARCH),
            Effect::Pure | Effect::Load => (4, FULL_SEARCH),
        };
        let mut stimuli = Stimuli {
            choices: Vec::new(),
            landing: Landing::of(isa, form.opcode),
            mask: u32::MAX >> (32 - 8 * bytes),
            memory,
        };
        let mut rng = Rng::with_seed(0);
        for tried in 0..tries {
            if stimuli.choices.len() >= if tried < BRIEF_SEARCH { MAX_LATENCY } else { 2 } {
                break;
            }
            let mut operands: Vec<_> = (operation.meaning.parameters.iter())
                .map(|parameter| random_operand(&mut rng, parameter.element.resolve(data_type)))
                .collect();
            shorten(isa, form, limit, &mut operands);
            if let Some(result) = stimuli.result(isa, form, &operands)
                && stimuli.choices.iter().all(|other| other.result != result)
            {
                stimuli.choices.push(Stimulus { operands, result });
            }
        }
        stimuli
    }

    /// What lands, unless the instruction faults or touches memory that it should not.
    fn result(&self, isa: &Isa, form: Form, immediates: &[u32]) -> Option<u32> {
        let (operation, table) = (isa.operation(form.opcode), table(self.memory));
        let operands = contents(isa, form, |index| Some(immediates[index]));
        let mut environment = Environment::default();
        let stored = match evaluate(isa, form, &operands).ok()? {
            Outcome::None if self.landing != Landing::Memory => None,
            Outcome::Load { address, bytes, .. }
                if table.contains(&address) && address + bytes <= table.end =>
            {
                let read = (address..address + bytes).map(byte_at);
                environment.response = read.rfold(0, |bits, byte| bits << 8 | u128::from(byte));
                None
            }
            Outcome::Store {
                address: 0,
                bytes,
                value,
                mask,
            } if mask.count_ones() == bytes => Some(value? as u32),
            Outcome::Fetch {
                local: 0,
                common,
                bytes: 1,
            } if common < TABLE_END => Some(byte_at(common).into()),
            _ => return None,
        };
        let mut landed = stored;
        for (index, assignment) in operation.meaning.results.iter().enumerate() {
            let value =
                (operation.result(index, form.data_type, &operands, environment)).ok()??;
            let is_watched = match (self.landing, assignment.storage) {
                (Landing::State(watched), storage) => storage == Storage::State(watched),
                _ => landed.is_none(),
            };
            landed = if is_watched {
                Some(value as u32)
            } else {
                landed
            };
        }
        Some(landed? & self.mask)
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
