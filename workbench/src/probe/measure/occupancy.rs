//! Finds for how long operations occupy their units. Issuing on a unit that is occupied is a fault.

use super::search::{largest, true_claims};
use crate::probe::error::Result;
use crate::probe::limits::MAX_LATENCY;
use crate::probe::listing::{Catalogue, Listing};
use crate::probe::session::Session;
use bowyer_model::{Effect, Opcode, UnitId};
use std::collections::BTreeMap;

/// For each computation, load and store that each unit runs. It is `None` if no operands were found
/// with which the operation can run twice.
pub type Occupancies = BTreeMap<(UnitId, Opcode), Option<u16>>;

pub fn occupancies(session: &mut Session, catalogue: &Catalogue) -> Result<Occupancies> {
    let outline = session.outline;
    let mut forms = session.repertoire.simplest_forms();
    forms.retain(|&it| {
        !matches!(
            outline.operation(it).effect(),
            Effect::Print | Effect::Branch
        )
    });
    let mut occupancies: Occupancies = forms
        .iter()
        .map(|it| ((it.unit, it.opcode), None))
        .collect();
    forms.retain(|&it| !catalogue.of(it).choices.is_empty());
    let pipelined = true_claims(&forms, 0.999, |group| {
        session.accepts_prepared(|session, listing| {
            for &form in group {
                session.stimulate(listing, form, catalogue.of(form), 0);
                listing.stimulate(form, catalogue.of(form), 0);
                listing.drain();
            }
        })
    })?;
    for form in forms {
        let stimuli = catalogue.of(form);
        let cycles = match pipelined.contains(&form) {
            true => 1,
            false => least_spacing(
                session,
                |session, listing| session.set_states(listing, form, &stimuli.choices[0].operands),
                |listing| listing.stimulate(form, stimuli, 0),
            )?,
        };
        let cycles = (cycles as usize <= MAX_LATENCY).then_some(cycles as u16);
        occupancies.insert((form.unit, form.opcode), cycles);
    }
    Ok(occupancies)
}

/// How many cycles after an instruction it may issue again. It is more than any latency if that
/// always fails.
pub fn least_spacing(
    session: &mut Session,
    prepare: impl Fn(&Session, &mut Listing),
    issue: impl Fn(&mut Listing),
) -> Result<u32> {
    largest(1..=MAX_LATENCY as u32 + 1, |cycles| {
        let is_free_sooner = session.accepts_prepared(|session, listing| {
            prepare(session, listing);
            issue(listing);
            listing.space(cycles - 1);
            issue(listing);
            listing.drain();
        })?;
        Ok(!is_free_sooner)
    })
}
