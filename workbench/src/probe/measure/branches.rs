//! Times each branch when it is taken.

use super::clock::Clock;
use super::timing::{Latencies, Obstacle};
use crate::probe::error::Result;
use crate::probe::limits::MAX_LATENCY;
use crate::probe::listing::{Catalogue, Listing, contents, evaluate, shorten};
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::{Behaviour, Effect, Expr, Immediates, Isa, OperandKind, Outcome};
use fastrand::Rng;

/// A branch leads past more bundles than it can stall for, so that falling through is plain to see.
const SKIPPED: usize = 2 * MAX_LATENCY;

/// A branch that waits for a fetch is left out if no fetch lasts long enough for it to be taken.
pub fn branch_latencies(
    session: &mut Session,
    clock: Option<Clock>,
    catalogue: &Catalogue,
    limit: Option<Immediates>,
) -> Result<Latencies> {
    let (outline, forms) = (session.outline, session.repertoire.simplest_forms());
    let fetches = |&&it: &&Form| {
        matches!(
            outline.operation(it).meaning.action,
            Behaviour::Fetch { .. }
        ) && !catalogue.of(it).choices.is_empty()
    };
    let mut latencies = Latencies::new();
    for &form in forms
        .iter()
        .filter(|&&it| outline.operation(it).effect() == Effect::Branch)
    {
        let (operation, key) = (outline.operation(form), (form.unit, form.opcode));
        // Setting each state takes a bundle and a drain, and a bundle is left for a fetch.
        let address = operation.operands.len() * (MAX_LATENCY + 1) + Clock::BUNDLES + 1;
        let target = address + 1 + SKIPPED;
        // An unsigned operand is never negative, so not every type will do.
        let taken = (session
            .repertoire
            .forms_of(form.unit)
            .filter(|it| it.opcode == form.opcode))
        .find_map(|it| Some((it, taken_operands(&outline.isa, it, target as u32, limit)?)));
        let (Some(clock), Some((form, operands))) = (clock, taken) else {
            latencies.insert(
                key,
                Err(clock.map_or(Obstacle::NoClock, |_| Obstacle::NeverTaken)),
            );
            continue;
        };
        let waits = (operation.meaning.nodes.iter()).any(|it| it.expr == Expr::Fetching);
        let fetchers: Vec<_> = forms.iter().filter(|it| waits && fetches(it)).collect();
        for fetch in fetchers
            .into_iter()
            .map(Some)
            .chain((!waits).then_some(None))
        {
            let mut listing = Listing::new(outline);
            session.set_states(&mut listing, form, &operands);
            listing.wait_until(address - 1 - Clock::BUNDLES);
            clock.read(&mut listing);
            if let Some(&fetch) = fetch {
                listing.stimulate(fetch, catalogue.of(fetch), 0);
            }
            listing.wait_until(address);
            listing.issue_immediates(form, &operands);
            listing.wait_until(target);
            clock.read(&mut listing);
            listing.drain();
            let latency = match clock.intervals(session, &listing)?[..] {
                [cycles] if (2..=MAX_LATENCY + 1).contains(&(cycles as usize)) => {
                    Ok(cycles as u16 - 1)
                }
                [_] if waits => continue,
                _ => Err(Obstacle::WrongResult),
            };
            latencies.insert(key, latency);
        }
    }
    Ok(latencies)
}

/// Immediates with which the branch goes to `target`, be that its label or an address that it computes.
fn taken_operands(
    isa: &Isa,
    form: Form,
    target: u32,
    limit: Option<Immediates>,
) -> Option<Vec<u32>> {
    const TRIES: usize = 4096;
    let mut rng = Rng::with_seed(0);
    (0..TRIES).find_map(|_| {
        let draw = |kind: &OperandKind| match kind {
            OperandKind::Label => target,
            _ => [0, 1, 2, u32::MAX, target, rng.u32(..)][rng.usize(..6)],
        };
        let mut values: Vec<_> = isa
            .operation(form.opcode)
            .operands
            .iter()
            .map(draw)
            .collect();
        shorten(isa, form, limit, &mut values);
        let outcome =
            evaluate(isa, form, &contents(isa, form, |index| Some(values[index]))).ok()?;
        [Outcome::Branch(true), Outcome::BranchTo(target)]
            .contains(&outcome)
            .then_some(values)
    })
}
