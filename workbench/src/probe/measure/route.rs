//! Carries a value from a result register or from memory to a unit that can show it.
//!
//! No latency is known yet, so the listing waits for the longest possible one after each step. Only
//! the first step, which reads the value, must happen in a particular cycle.

use super::wiring::Wiring;
use crate::probe::error::Result;
use crate::probe::listing::{Listing, Operand};
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::UnitId;
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Result(UnitId),
    /// The word at address 0.
    Memory,
}

#[derive(Clone, Copy)]
enum Hop {
    Copy(Form),
    Store(Form),
    Load(Form),
    Show(Form),
}

pub struct Routes<'a> {
    wiring: &'a Wiring,
    /// The first step of the shortest route from each place that has one.
    hops: BTreeMap<Place, Hop>,
    /// If not, a value is shown by storing at an address that depends on it.
    prints: bool,
    /// The prints, or else the stores, that can show a value.
    pub observers: Vec<Form>,
    last_word: u32,
}

impl<'a> Routes<'a> {
    /// Searches backwards from the observers. A shortest route never returns to its source, so what
    /// is still in flight there cannot disturb it.
    pub fn find(session: &Session, wiring: &'a Wiring, memory: u32) -> Self {
        let outline = session.outline;
        let roles = outline.isa.roles;
        let [copies, loads, stores] =
            [roles.copy, roles.load, roles.store].map(|it| session.repertoire.on_integers(it));
        let prints = !session.prints.is_empty();
        let observers = if prints { &session.prints } else { &stores }.clone();
        let mut pending: VecDeque<_> = observers.iter().copied().map(Hop::Show).collect();
        let mut hops = BTreeMap::new();
        while let Some(hop) = pending.pop_front() {
            let (Hop::Copy(reader) | Hop::Store(reader) | Hop::Show(reader)) = hop else {
                hops.entry(Place::Memory).or_insert_with(|| {
                    pending.extend(stores.iter().copied().map(Hop::Store));
                    hop
                });
                continue;
            };
            for unit in (outline.units()).filter(|&it| wiring.feeds(outline, it, reader.unit)) {
                let own = |forms: &[Form]| forms.iter().copied().find(|it| it.unit == unit);
                hops.entry(Place::Result(unit)).or_insert_with(|| {
                    pending.extend(own(&copies).map(Hop::Copy));
                    pending.extend(own(&loads).map(Hop::Load));
                    hop
                });
            }
        }
        Routes {
            wiring,
            hops,
            prints,
            observers,
            last_word: memory / 4 * 4 - 4,
        }
    }

    pub fn leads_from(&self, place: Place) -> bool {
        self.hops.contains_key(&place)
    }

    /// Shows what the place holds in the listing's next cycle, as [`Routes::show`] does.
    pub fn sample(&self, listing: &mut Listing, mut place: Place, passing: u32) {
        let zero = Operand::Immediate(0);
        loop {
            let hop = self.hops[&place];
            let (Hop::Copy(form) | Hop::Store(form) | Hop::Load(form) | Hop::Show(form)) = hop;
            let input = match place {
                Place::Result(unit) => self.wiring.bring(listing, unit, form.unit),
                Place::Memory => zero,
            };
            place = match hop {
                Hop::Copy(_) | Hop::Load(_) => Place::Result(form.unit),
                Hop::Store(_) => Place::Memory,
                Hop::Show(_) => return self.show(listing, form, input, passing),
            };
            listing.issue(form, &[input, zero, zero]);
            listing.drain();
        }
    }

    /// Prints the value. A machine that cannot print stores at an address that depends on it: the
    /// last word of memory if the value is `passing`, and a faulting one if it is up to 2^31 greater.
    pub fn show(&self, listing: &mut Listing, observer: Form, value: Operand, passing: u32) {
        if self.prints {
            return listing.issue(observer, &[value]);
        }
        let offset = self.last_word.wrapping_sub(passing);
        listing.issue(
            observer,
            &[Operand::Immediate(0), value, Operand::Immediate(offset)],
        );
        listing.drain();
    }

    /// Ends the listing by sampling the place, runs it, and tells which of two values was there.
    /// `None` if the machine shows that it was neither. Only the bits of `mask` count.
    pub fn which(
        &self,
        session: &mut Session,
        mut listing: Listing,
        (place, mask): (Place, u32),
        values: [u32; 2],
    ) -> Result<Option<usize>> {
        let passing = usize::from(values[1].wrapping_sub(values[0]) > 1 << 31);
        self.sample(&mut listing, place, values[passing]);
        listing.drain();
        let answer = session.run(&listing)?;
        Ok(match (self.prints, &answer.numbers()[..]) {
            (false, _) => Some(passing ^ usize::from(!answer.accepted)),
            (true, [seen]) => values.iter().position(|&it| it == seen & mask),
            (true, _) => None,
        })
    }
}
