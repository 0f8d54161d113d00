//! Finds the forms of operations that each unit does not run.

use super::search::true_claims;
use crate::probe::error::Result;
use crate::probe::listing::{Catalogue, Operand};
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::Effect;
use std::collections::BTreeSet;

/// Tries every form in code that a branch skips, where its operands cannot make it fault.
pub fn refuse_illegal_forms(session: &mut Session) -> Result<()> {
    let (outline, Some(skip)) = (session.outline, session.skip) else {
        return Ok(());
    };
    let mut forms: Vec<_> = (outline.units().flat_map(|unit| outline.forms_of(unit))).collect();
    // A narrow unit refuses all the wide forms, and those should be adjacent.
    forms.sort_by_key(|&form| (form.unit, outline.width(form)));
    let legal = true_claims(&forms, 0.9999, |group| {
        session.accepts(|listing| {
            listing.skip(skip, group.len());
            for &form in group {
                listing.issue_filled(form, |_| Operand::Immediate(0));
            }
        })
    })?;
    session.repertoire.refused = others(&forms, legal).collect();
    Ok(())
}

/// Runs each operation once, since a machine may refuse one only when it issues.
pub fn refuse_failing_operations(session: &mut Session, catalogue: &Catalogue) -> Result<()> {
    let outline = session.outline;
    let mut forms = session.repertoire.simplest_forms();
    forms.retain(|&it| {
        let is_simple_print =
            outline.operation(it).effect() == Effect::Print && !outline.reads_state(it);
        is_simple_print || !catalogue.of(it).choices.is_empty()
    });
    let working = true_claims(&forms, 0.9999, |group| {
        session.accepts_prepared(|session, listing| {
            for &form in group {
                match catalogue.of(form) {
                    it if it.choices.is_empty() => {
                        listing.issue_filled(form, |_| Operand::Immediate(1))
                    }
                    stimuli => session.stimulate(listing, form, stimuli, 0),
                }
                listing.drain();
            }
        })
    })?;
    for failed in others(&forms, working) {
        let at_any_type = (outline.forms_of(failed.unit)).filter(|it| it.opcode == failed.opcode);
        session.repertoire.refused.extend(at_any_type);
    }
    Ok(())
}

fn others(all: &[Form], some: Vec<Form>) -> impl Iterator<Item = Form> {
    let some = BTreeSet::from_iter(some);
    all.iter().copied().filter(move |it| !some.contains(it))
}
