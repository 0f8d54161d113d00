//! A signal that takes a different value for different instructions.

use super::bits::{Bit, Bits, Signal, signals, value_of};

#[derive(Clone, Debug, Default)]
pub struct Mux {
    /// The stage whose instruction decides.
    pub stage: u16,
    /// The values. One may be shorter than the signal, if its upper bits do not matter.
    pub arms: Vec<Bits>,
    /// Pairs of a form's index and its arm, for the forms that need the signal.
    pub choices: Vec<(usize, usize)>,
}

impl Mux {
    pub fn bits(&self) -> usize {
        self.arms.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Each arm as a number, if the decoder alone can drive the signal.
    pub fn constants(&self) -> Option<Vec<u128>> {
        let number = |arm: &Bits| value_of(arm).filter(|_| arm.len() <= 16);
        self.arms.iter().map(number).collect()
    }

    /// An arm that gives these bits, or that could be extended to.
    pub(super) fn arm_for(&self, bits: &[Bit]) -> Option<usize> {
        let serves = |arm: &Bits| {
            let (short, long) = if arm.len() < bits.len() {
                (&arm[..], bits)
            } else {
                (bits, &arm[..])
            };
            // What an instruction does not read may be unknown in a simulation, and spoil a whole sum.
            let is_known =
                |signal| signal != Signal::Constants && signals(short).any(|it| it == signal);
            long.starts_with(short) && signals(&long[short.len()..]).all(is_known)
        };
        self.arms.iter().position(serves)
    }

    pub(super) fn choose(&mut self, form: usize, bits: Bits) {
        let arm = self.arm_for(&bits).unwrap_or(self.arms.len());
        match self.arms.get_mut(arm) {
            None => self.arms.push(bits),
            Some(known) if known.len() < bits.len() => *known = bits,
            Some(_) => {}
        }
        self.choices.push((form, arm));
    }
}
