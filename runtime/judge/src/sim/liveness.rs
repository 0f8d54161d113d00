//! Finds registers whose values will not be read, by looking a short way ahead.

use super::cells::Cell;
use super::decode::Code;
use bowyer_machine::asm::Successor;
use rustc_hash::FxHashMap;

/// How many bundles are looked at. What is undecided then counts as live.
const REACH: usize = 48;

/// A bit for each of up to 64 registers that may be read from this bundle on.
pub fn live(code: &Code, bundle: u32, registers: &[Cell]) -> u64 {
    let bits: FxHashMap<Cell, u64> = (0..)
        .zip(registers)
        .map(|(bit, &it)| (it, 1 << bit))
        .collect();
    let bit = |cell: &Cell| bits.get(cell).copied().unwrap_or(0);
    let (mut live, mut seen) = (0, FxHashMap::<u32, u64>::default());
    let (mut open, mut budget) = (
        std::collections::VecDeque::from([(bundle, u64::MAX)]),
        REACH,
    );
    while let Some((bundle, undecided)) = open.pop_front() {
        let seen = seen.entry(bundle).or_default();
        let mut undecided = undecided & !live & !*seen;
        *seen |= undecided;
        let Some(steps) = code.bundle(bundle as usize).filter(|_| undecided != 0) else {
            continue;
        };
        if budget == 0 || code.needs_streams(bundle as usize) {
            live |= undecided;
            continue;
        }
        budget -= 1;
        live |= undecided
            & steps
                .iter()
                .flat_map(|it| &it.operands)
                .fold(0, |all, it| all | bit(it));
        for step in steps
            .iter()
            .filter(|it| it.result().is_some() && it.latency == 1)
        {
            undecided &= !bit(&step.destination);
        }
        let Successor {
            label,
            falls,
            is_computed,
        } = code.successors[bundle as usize];
        if is_computed {
            live |= undecided;
        }
        open.extend(
            label
                .into_iter()
                .chain(falls.then_some(bundle + 1))
                .map(|it| (it, undecided)),
        );
    }
    live
}
