//! Finds the size of local memory, from the addresses at which a load faults.

use super::search::largest;
use crate::probe::error::Result;
use crate::probe::limits::{MAX_MEMORY, MIN_MEMORY};
use crate::probe::listing::{Listing, Operand};
use crate::probe::session::Session;
use bowyer_model::DataType;
use std::ops::RangeInclusive;

/// The sizes that local memory may have. There is only one if the machine can load a single byte.
pub fn memory(session: &mut Session) -> Result<RangeInclusive<u32>> {
    let outline = session.outline;
    let load = outline.isa.roles.load;
    let unit = outline.first_with(load).ok_or("no unit can load")?;
    let load_last = |listing: &mut Listing, data_type: DataType, count: u32| {
        let operands = [(count - 1) * data_type.bytes(), 0].map(Operand::Immediate);
        listing.issue(unit, load, data_type, &operands);
    };
    let mut types = outline.isa.operation(load).types.to_vec();
    types.sort_by_key(|data_type| data_type.bytes());
    types.dedup_by_key(|data_type| data_type.bytes());
    for data_type in types {
        let bytes = data_type.bytes();
        let (least, most) = (MIN_MEMORY / bytes, MAX_MEMORY / bytes);
        if !session.accepts(|listing| load_last(listing, data_type, least))? {
            continue;
        }
        let load_last = |listing: &mut Listing, count| load_last(listing, data_type, count);
        let least = lower_bound_by_prints(session, least..=most, load_last)?;
        let count = largest(least..=most, |count| {
            session.accepts(|listing| load_last(listing, count))
        })?;
        return Ok(count * bytes..=count * bytes + bytes - 1);
    }
    Err(format!(
        "the machine refuses every load from the first {MIN_MEMORY} bytes of memory"
    ))
}

/// A number in the range at which `step` does not fault. Each listing tries many in rising order
/// and prints after each, so a few listings find the largest. The result is only a lower bound,
/// since a machine may lose its output when it faults.
fn lower_bound_by_prints(
    session: &mut Session,
    range: RangeInclusive<u32>,
    step: impl Fn(&mut Listing, u32),
) -> Result<u32> {
    const TRIES_PER_LISTING: u32 = 1024;
    let outline = session.outline;
    let (mut fits, mut beyond) = (*range.start(), range.end() + 1);
    let printer = session
        .print
        .and_then(|it| Some((outline.first_with(it)?, it)));
    while let Some((unit, print)) = printer
        && fits + 1 < beyond
    {
        let spacing = (beyond - fits).div_ceil(TRIES_PER_LISTING);
        let candidates: Vec<_> = (fits + spacing..beyond).step_by(spacing as usize).collect();
        let mut listing = Listing::new(outline);
        for &candidate in &candidates {
            step(&mut listing, candidate);
            listing.issue_filled(unit, print, 0, |_| Operand::Immediate(candidate));
        }
        let printed = session.run(&listing)?.numbers();
        let passed = candidates
            .iter()
            .zip(printed)
            .take_while(|(a, b)| *a == b)
            .count();
        fits = candidates[..passed].last().copied().unwrap_or(fits);
        beyond = candidates.get(passed).copied().unwrap_or(beyond);
    }
    Ok(fits)
}
