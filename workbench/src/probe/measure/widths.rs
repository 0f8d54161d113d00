//! Finds how many bits each unit's registers hold.
//!
//! A unit is at least as wide as the forms that it runs. One that copies may be wider and merely
//! leave forms out, so a wide value is passed through it, from memory and back.

use super::route::{Place, Routes};
use super::wiring::Wiring;
use crate::probe::error::Result;
use crate::probe::listing::{Listing, Operand};
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::{DataType, UnitId, Width};
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// It runs no wider form, and nothing else could show a greater width.
    Forms,
    /// A wider value lost bits in it, or memory can carry no wider one.
    Copy,
    /// It copies, but no route carries a wider value through it.
    NoRoute,
}

/// By unit.
pub fn widths(
    session: &mut Session,
    wiring: &Wiring,
    routes: &Routes,
) -> Result<Vec<(Width, Evidence)>> {
    let (outline, copy) = (session.outline, session.outline.isa.roles.copy);
    let by_forms = |unit| {
        let widest = session
            .repertoire
            .forms_of(unit)
            .map(|it| outline.width(it))
            .max();
        let copies = session
            .repertoire
            .runs(Form::new(unit, copy, DataType::Word));
        (
            widest.unwrap_or(Width::Scalar),
            if copies {
                Evidence::NoRoute
            } else {
                Evidence::Forms
            },
        )
    };
    let mut widths: Vec<_> = outline.units().map(by_forms).collect();
    let carried = [Width::Double, Width::Word].map(|it| Carriers::of(session, it));
    // A unit that proves wide may open a route through others.
    let mut has_learnt = true;
    while std::mem::take(&mut has_learnt) {
        for unit in outline.units() {
            let (width, Evidence::NoRoute) = widths[usize::from(unit)] else {
                continue;
            };
            let found = match carried.iter().flatten().find(|it| it.width > width) {
                None => (width, Evidence::Copy),
                Some(wider) => {
                    match wider.pass_through(session, (wiring, routes), &widths, unit)? {
                        Some(true) => (wider.width, Evidence::NoRoute),
                        Some(false) => (width, Evidence::Copy),
                        None => continue,
                    }
                }
            };
            (widths[usize::from(unit)], has_learnt) = (found, true);
        }
    }
    // A unit whose operations have no wider forms behaves alike at any width, so it follows the others.
    let shows = |unit: UnitId, (width, evidence): (Width, Evidence)| {
        let is_run = |it: &Form| session.repertoire.simplest(unit, it.opcode).is_some();
        let mut forms = outline.forms_of(unit).filter(is_run);
        evidence != Evidence::Forms
            || width == Width::Word
            || forms.any(|it| outline.width(it) > width)
    };
    let shown = (0..)
        .zip(&widths)
        .filter(|it| shows(it.0, *it.1))
        .map(|it| it.1.0);
    let narrowest = shown.min().unwrap_or(Width::Word);
    for (_, found) in (0..).zip(&mut widths).filter(|it| !shows(it.0, *it.1)) {
        found.0 = found.0.max(narrowest);
    }
    Ok(widths)
}

/// The loads and stores of one width.
struct Carriers {
    width: Width,
    loads: Vec<Form>,
    stores: Vec<Form>,
}

impl Carriers {
    fn of(session: &Session, width: Width) -> Option<Carriers> {
        let roles = session.outline.isa.roles;
        let [loads, stores] = [roles.load, roles.store].map(|opcode| {
            let forms = session
                .outline
                .units()
                .map(|it| Form::new(it, opcode, width.spill_type()));
            Vec::from_iter(forms.filter(|&it| session.repertoire.runs(it)))
        });
        (!loads.is_empty() && !stores.is_empty()).then_some(Carriers {
            width,
            loads,
            stores,
        })
    }

    /// Whether the unit keeps the top word of such a value. `None` if that cannot be seen.
    fn pass_through(
        &self,
        session: &mut Session,
        (wiring, routes): (&Wiring, &Routes),
        widths: &[(Width, Evidence)],
        unit: UnitId,
    ) -> Result<Option<bool>> {
        let (outline, roles) = (session.outline, session.outline.isa.roles);
        let copy = |unit| Form::new(unit, roles.copy, DataType::Word);
        let is_wide = |&it: &Form| {
            session.repertoire.runs(it) && widths[usize::from(it.unit)].0 >= self.width
        };
        let relays = Vec::from_iter(outline.units().map(copy).filter(is_wide));
        let path = |from: &[Form], to: &[Form]| {
            shortest_path(from, &relays, to, |a, b| wiring.feeds(outline, a, b))
        };
        let is_seen = |it: &Form| routes.leads_from(Place::Result(it.unit));
        let (Some(inward), Some(outward), Some(&put), Some(take)) = (
            path(&self.loads, &[copy(unit)]),
            path(&[copy(unit)], &self.stores),
            session.repertoire.on_integers(roles.store).first(),
            session
                .repertoire
                .on_integers(roles.load)
                .into_iter()
                .find(is_seen),
        ) else {
            return Ok(None);
        };
        let (top, zero) = (self.width.bits() / 8 - 4, Operand::Immediate(0));
        let mut listing = Listing::new(outline);
        listing.issue_immediates(put, &[1, top, 0]);
        let mut source = None;
        for &form in inward.iter().chain(&outward[1..]) {
            listing.drain();
            let input = source.map_or(zero, |from| wiring.bring(&mut listing, from, form.unit));
            listing.issue(form, &[input, zero, zero]);
            source = Some(form.unit);
        }
        listing.drain();
        listing.issue_immediates(take, &[top, 0]);
        listing.drain();
        let seen = routes.which(
            session,
            listing,
            (Place::Result(take.unit), u32::MAX),
            [0, 1],
        )?;
        Ok(seen.map(|it| it == 1))
    }
}

/// From one of `starts` through any `relays` to one of `ends`, by breadth-first search.
fn shortest_path(
    starts: &[Form],
    relays: &[Form],
    ends: &[Form],
    feeds: impl Fn(UnitId, UnitId) -> bool,
) -> Option<Vec<Form>> {
    let mut earlier: BTreeMap<Form, Option<Form>> = starts.iter().map(|&it| (it, None)).collect();
    let mut pending = VecDeque::from_iter(starts.iter().copied());
    while let Some(form) = pending.pop_front() {
        if let Some(&end) = ends.iter().find(|it| feeds(form.unit, it.unit)) {
            let mut path = Vec::from_iter(std::iter::successors(Some(form), |it| earlier[it]));
            path.reverse();
            path.push(end);
            return Some(path);
        }
        for &relay in relays.iter().filter(|it| feeds(form.unit, it.unit)) {
            earlier.entry(relay).or_insert_with(|| {
                pending.push_back(relay);
                Some(form)
            });
        }
    }
    None
}
