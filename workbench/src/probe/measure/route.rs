//! Carries a value from a result register or from memory to a unit that can show it.
//!
//! No latency is known yet, so the listing waits for the longest possible one after each step. Only
//! the first step, which reads the value, must happen in a particular cycle.

use super::wiring::Wiring;
use crate::probe::listing::{Listing, Operand};
use crate::probe::session::Session;
use bowyer_model::{DataType, Opcode, UnitId};
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Result(UnitId),
    /// The word at address 0.
    Memory,
}

#[derive(Clone, Copy)]
enum Hop {
    Copy(UnitId),
    Store(UnitId),
    Load(UnitId),
    Show(UnitId),
}

pub struct Routes<'a> {
    wiring: &'a Wiring,
    /// The first step of the shortest route from each place that has one.
    hops: BTreeMap<Place, Hop>,
    /// Without it, a value is shown by storing at an address that depends on it.
    print: Option<Opcode>,
    /// The units that can show a value.
    pub observers: Vec<UnitId>,
    last_word: u32,
}

impl<'a> Routes<'a> {
    /// Searches backwards from the observers. A shortest route never returns to its source, so what
    /// is still in flight there cannot disturb it.
    pub fn find(session: &Session, wiring: &'a Wiring, memory: u32) -> Self {
        let outline = session.outline;
        let roles = outline.isa.roles;
        let with = |opcode| (outline.units()).filter(move |&unit| session.runs(unit, opcode));
        let observers: Vec<_> = with(session.print.unwrap_or(roles.store)).collect();
        let mut pending: VecDeque<_> = observers.iter().map(|&unit| Hop::Show(unit)).collect();
        let mut hops = BTreeMap::new();
        while let Some(hop) = pending.pop_front() {
            let (Hop::Copy(reader) | Hop::Store(reader) | Hop::Show(reader)) = hop else {
                hops.entry(Place::Memory).or_insert_with(|| {
                    pending.extend(with(roles.store).map(Hop::Store));
                    hop
                });
                continue;
            };
            let feeds = |&unit: &UnitId| {
                wiring.links(unit, reader) || wiring.buses > 0 && outline.drives_buses(unit)
            };
            for unit in outline.units().filter(feeds) {
                hops.entry(Place::Result(unit)).or_insert_with(|| {
                    pending.extend(session.runs(unit, roles.copy).then_some(Hop::Copy(unit)));
                    pending.extend(session.runs(unit, roles.load).then_some(Hop::Load(unit)));
                    hop
                });
            }
        }
        Routes {
            wiring,
            hops,
            print: session.print,
            observers,
            last_word: memory / 4 * 4 - 4,
        }
    }

    pub fn leads_from(&self, place: Place) -> bool {
        self.hops.contains_key(&place)
    }

    /// Shows what the place holds in the listing's next cycle, as [`Routes::show`] does.
    pub fn sample(&self, listing: &mut Listing, mut place: Place, passing: u32) {
        let roles = listing.outline.isa.roles;
        let zero = Operand::Immediate(0);
        loop {
            let mut input = |reader| match place {
                Place::Result(unit) if self.wiring.links(unit, reader) => Operand::Result(unit),
                Place::Result(unit) => {
                    listing.drive_bus(0, unit);
                    Operand::Bus(0)
                }
                Place::Memory => zero,
            };
            let (unit, opcode, operands, next) = match self.hops[&place] {
                Hop::Copy(unit) => (unit, roles.copy, vec![input(unit)], Place::Result(unit)),
                Hop::Load(unit) => (
                    unit,
                    roles.load,
                    vec![input(unit), zero],
                    Place::Result(unit),
                ),
                Hop::Store(unit) => (
                    unit,
                    roles.store,
                    vec![input(unit), zero, zero],
                    Place::Memory,
                ),
                Hop::Show(unit) => {
                    let value = input(unit);
                    return self.show(listing, unit, value, passing);
                }
            };
            listing.issue(unit, opcode, DataType::U32, &operands);
            listing.drain();
            place = next;
        }
    }

    /// Prints the value. A machine that cannot print stores at an address that depends on it: the
    /// last word of memory if the value is `passing`, and a faulting one if it is up to 2^31 greater.
    pub fn show(&self, listing: &mut Listing, observer: UnitId, value: Operand, passing: u32) {
        if let Some(print) = self.print {
            return listing.issue_filled(observer, print, 0, |_| value);
        }
        let offset = self.last_word.wrapping_sub(passing);
        let operands = [Operand::Immediate(0), value, Operand::Immediate(offset)];
        let store = listing.outline.isa.roles.store;
        listing.issue(observer, store, DataType::U32, &operands);
        listing.drain();
    }
}
