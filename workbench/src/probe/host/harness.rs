//! Turns a noisy clock into cycles: unrolled code, a warm-up, and the minimum of many runs.
//!
//! A clock's ticks are not cycles, and their ratio drifts. So the runs come in short batches, each
//! with its own timings of a chain of additions, and kernels take turns so that all meet the same
//! disturbances.

use super::forms::{FORMS, Form};
use super::instruction::Instruction;
use crate::probe::error::Result;

const BATCHES: usize = 15;
const ROUNDS_IN_A_BATCH: usize = 24;
/// Few enough for a processor's cache of decoded instructions.
const UNROLLED_INSTRUCTIONS: usize = 840;
const UNROLLED_FENCES: usize = 32;
/// Few enough that most runs meet no interrupt.
const CALLS: u32 = 12;
const KERNELS_BETWEEN_REFERENCES: usize = 8;

pub trait Clock {
    type Code;

    fn supports(&self, form: &Form) -> bool;

    fn assemble(&mut self, kernel: &Kernel) -> Result<Self::Code>;

    /// How long it takes to run the code this many times.
    fn ticks(&mut self, code: &Self::Code, calls: u32) -> u64;
}

#[derive(Clone)]
pub struct Kernel {
    pub sequence: Vec<Instruction>,
    pub copies: usize,
    /// Whether each copy must finish before the next starts.
    pub fenced: bool,
}

impl Kernel {
    pub fn overlapped(sequence: Vec<Instruction>) -> Kernel {
        Kernel {
            copies: UNROLLED_INSTRUCTIONS / sequence.len(),
            sequence,
            fenced: false,
        }
    }

    pub fn fenced(sequence: Vec<Instruction>) -> Kernel {
        Kernel {
            sequence,
            copies: UNROLLED_FENCES,
            fenced: true,
        }
    }
}

/// The cycles that one copy of each kernel's sequence takes.
pub fn cycles<C: Clock>(clock: &mut C, kernels: &[Kernel]) -> Result<Vec<f64>> {
    let chain = Kernel::overlapped(vec![Instruction {
        form: &FORMS[0],
        destination: 0,
        source: 1,
    }]);
    let nothing = Kernel {
        copies: 0,
        ..chain.clone()
    };
    let (reference, empty) = (clock.assemble(&chain)?, clock.assemble(&nothing)?);
    let codes = kernels.iter().map(|kernel| clock.assemble(kernel));
    let codes = codes.collect::<Result<Vec<_>>>()?;
    let mut estimates = vec![Vec::new(); kernels.len()];
    for _ in 0..BATCHES {
        let mut improve = |least: &mut u64, code, calls| {
            clock.ticks(code, 2);
            *least = clock.ticks(code, calls).min(*least);
        };
        let (mut overhead, mut unit) = (u64::MAX, u64::MAX);
        let mut least = vec![u64::MAX; kernels.len()];
        for _ in 0..ROUNDS_IN_A_BATCH {
            for (index, code) in codes.iter().enumerate() {
                if index % KERNELS_BETWEEN_REFERENCES == 0 {
                    improve(&mut overhead, &empty, 1);
                    improve(&mut unit, &reference, CALLS);
                }
                improve(&mut least[index], code, CALLS);
            }
        }
        let per_copy =
            |ticks: u64, of: &Kernel| ticks.saturating_sub(overhead) as f64 / of.copies as f64;
        if unit > overhead {
            for ((estimates, ticks), kernel) in estimates.iter_mut().zip(least).zip(kernels) {
                estimates.push(per_copy(ticks, kernel) / per_copy(unit, &chain));
            }
        }
    }
    estimates.into_iter().map(lower_quartile).collect()
}

/// Noise mostly makes an estimate too high. The minimum would be too low, since noise can also slow
/// a batch's reference.
fn lower_quartile(mut estimates: Vec<f64>) -> Result<f64> {
    if estimates.len() < BATCHES / 2 {
        return Err("this processor's clock is too coarse to time instructions".into());
    }
    estimates.sort_by(f64::total_cmp);
    Ok(estimates[estimates.len() / 4])
}
