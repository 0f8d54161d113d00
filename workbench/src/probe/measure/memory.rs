//! Finds the size of local memory, from the addresses at which a load faults.

use super::occupancy::least_spacing;
use super::search::largest;
use crate::probe::error::Result;
use crate::probe::limits::{MAX_MEMORY, MIN_MEMORY};
use crate::probe::listing::Listing;
use crate::probe::session::Session;
use std::ops::RangeInclusive;

/// The sizes that local memory may have. There is only one if the machine can load a single byte.
pub fn memory(session: &mut Session) -> Result<RangeInclusive<u32>> {
    let (repertoire, load) = (&session.repertoire, session.outline.isa.roles.load);
    let forms = session
        .outline
        .units()
        .flat_map(|it| repertoire.forms_of(it));
    let mut forms: Vec<_> = forms.filter(|form| form.opcode == load).collect();
    forms.sort_by_key(|form| form.data_type.bytes());
    forms.dedup_by_key(|form| form.data_type.bytes());
    for form in forms {
        let bytes = form.data_type.bytes();
        let (least, most) = (MIN_MEMORY / bytes, MAX_MEMORY / bytes);
        let load_last = |listing: &mut Listing, count: u32| {
            listing.issue_immediates(form, &[(count - 1) * bytes, 0]);
        };
        if !session.accepts(|listing| load_last(listing, least))? {
            continue;
        }
        let spacing = least_spacing(session, |_, _| (), |listing| load_last(listing, 1))?;
        let least = lower_bound_by_prints(session, least..=most, |listing, count| {
            load_last(listing, count);
            listing.space(spacing);
        })?;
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
    while let Some(&print) = session.prints.first()
        && fits + 1 < beyond
    {
        let spacing = (beyond - fits).div_ceil(TRIES_PER_LISTING);
        let candidates: Vec<_> = (fits + spacing..beyond).step_by(spacing as usize).collect();
        let mut listing = Listing::new(outline);
        for &candidate in &candidates {
            step(&mut listing, candidate);
            listing.issue_immediates(print, &[candidate]);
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
