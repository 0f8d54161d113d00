//! The reservation table of one block: which value lies where in each cycle, with undo.
//!
//! A stay is *booked* for some cycles and *needed* for a prefix of them. What is booked but not
//! needed keeps a value within reach of uses that are not placed yet, and is given back after them.

use crate::network::{Network, Place, Spot};
use crate::plan::Move;
use crate::problem::Local;
use std::ops::RangeInclusive;

/// The end of a booking that has no end yet.
pub const OPEN: u32 = u32::MAX;

pub type StayId = usize;

#[derive(Clone, Copy)]
pub struct Stay {
    pub value: Local,
    pub spot: Spot,
    pub from: u32,
    pub booked: u32,
    pub needed: Option<u32>,
    pub origin: Origin,
    pub is_dropped: bool,
    older: Option<StayId>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// There on entry, at a price to the predecessors.
    Entry {
        price: u32,
    },
    Result,
    Move {
        link: usize,
        source: StayId,
    },
}

enum Undo {
    Cell(usize, u64),
    Open(usize, u64),
    Rows(usize),
    Changed(StayId, Stay),
    Added,
}

pub struct Board<'a> {
    pub network: &'a Network,
    pub stays: Vec<Stay>,
    /// A row for each cycle, with a column for each place and then each resource.
    cells: Vec<u64>,
    /// The row that every later cycle starts from.
    open: Vec<u64>,
    newest: Vec<Option<StayId>>,
    journal: Vec<Undo>,
    /// Where the board is folded for a pipelined loop, its number of rows; otherwise [`OPEN`].
    pub period: u32,
    /// On a folded board, a route has run into itself. Rolling back clears this.
    pub is_overbooked: bool,
}

impl<'a> Board<'a> {
    pub fn new(network: &'a Network) -> Self {
        Board {
            network,
            stays: Vec::new(),
            cells: Vec::new(),
            open: vec![0; network.places.len() + network.resources],
            newest: Vec::new(),
            journal: Vec::new(),
            period: OPEN,
            is_overbooked: false,
        }
    }

    pub fn reset(&mut self, values: usize) {
        self.stays.clear();
        self.cells.clear();
        self.journal.clear();
        self.open.fill(0);
        self.newest.clear();
        self.newest.resize(values, None);
    }

    /// A folded board takes no open bookings, gives nothing back, and has no spill slots.
    pub fn reset_folded(&mut self, values: usize, period: u32) {
        self.reset(values);
        self.period = period;
        self.open[self.network.memory] = u64::MAX;
        self.cells = self.open.repeat(period as usize);
    }

    /// From this cycle on, only open bookings hold anything.
    pub fn frontier(&self) -> u32 {
        (self.cells.len() / self.open.len()) as u32
    }

    pub fn row(&self, cycle: u32) -> &[u64] {
        let row = if cycle < self.period || self.period == OPEN {
            cycle
        } else {
            cycle % self.period
        };
        let start = row as usize * self.open.len();
        self.cells
            .get(start..start + self.open.len())
            .unwrap_or(&self.open)
    }

    pub fn is_idle(&self, resource: usize, cycle: u32) -> bool {
        self.row(cycle)[self.network.places.len() + resource] == 0
    }

    /// The registers of `place` that are free throughout `cycles`.
    pub fn free(&self, place: Place, cycles: RangeInclusive<u32>) -> u64 {
        let last = self.frontier().max(*cycles.start()).min(*cycles.end());
        let busy = (*cycles.start()..=last).fold(0, |busy, cycle| busy | self.row(cycle)[place]);
        self.network.places[place].registers & !busy
    }

    /// The value's stays, newest first.
    pub fn stays_of(&self, value: Local) -> impl Iterator<Item = (StayId, &Stay)> {
        std::iter::successors(self.newest[value], |&id| self.stays[id].older)
            .map(|id| (id, &self.stays[id]))
            .filter(|(_, stay)| !stay.is_dropped)
    }

    pub fn occupy(&mut self, resource: usize, cycle: u32) {
        self.flip(self.network.places.len() + resource, 1, cycle, cycle);
    }

    pub fn add(
        &mut self,
        value: Local,
        spot: Spot,
        cycles: RangeInclusive<u32>,
        origin: Origin,
    ) -> StayId {
        let id = self.stays.len();
        let stay = Stay {
            value,
            spot,
            from: *cycles.start(),
            booked: *cycles.end(),
            needed: None,
            origin,
            is_dropped: false,
            older: self.newest[value].replace(id),
        };
        self.stays.push(stay);
        self.journal.push(Undo::Added);
        self.flip_stay(stay);
        id
    }

    /// Moves the end of a booking. The caller has made sure that any added cycles are free.
    pub fn rebook(&mut self, id: StayId, until: u32) {
        let Stay { spot, booked, .. } = self.stays[id];
        if booked != until {
            self.edit(id).booked = until;
            self.flip_spot(spot, booked.min(until) + 1, booked.max(until));
        }
    }

    /// Commits to the stay up to `cycle`, and to the route that brought the value there.
    pub fn need(&mut self, mut id: StayId, mut cycle: u32) {
        while self.stays[id].needed < Some(cycle) {
            self.edit(id).needed = Some(cycle);
            let Origin::Move { link, source } = self.stays[id].origin else {
                return;
            };
            cycle = self.stays[id].from - self.network.links[link].latency;
            id = source;
        }
    }

    /// Gives back all that the value has booked and does not need, apart from the stay `keep`.
    pub fn release(&mut self, value: Local, keep: Option<StayId>) {
        let mut next = self.newest[value];
        while let Some(id) = next {
            let stay = self.stays[id];
            next = stay.older;
            match stay.needed {
                _ if stay.is_dropped || keep == Some(id) => {}
                Some(needed) => self.rebook(id, needed),
                None => self.drop_stay(id),
            }
        }
    }

    /// Gives back the value's unneeded moves, so that its last use can choose another route.
    /// Does nothing if one issues before `since`, as the search would not find it again.
    pub fn loosen(&mut self, value: Local, since: u32) {
        let links = &self.network.links;
        let spare = self
            .stays_of(value)
            .filter_map(|(id, stay)| match stay.origin {
                Origin::Move { link, .. } if stay.needed.is_none() => {
                    Some((id, stay.from - links[link].latency))
                }
                _ => None,
            });
        let spare: smallvec::SmallVec<[(StayId, u32); 4]> = spare.collect();
        if spare.iter().all(|&(_, issue)| issue >= since) {
            spare.into_iter().for_each(|(id, _)| self.drop_stay(id));
        }
    }

    /// The moves that something needs.
    pub fn needed_moves(&self) -> Vec<Move> {
        let moves = self
            .stays
            .iter()
            .filter(|stay| stay.needed.is_some())
            .filter_map(|stay| match stay.origin {
                Origin::Move { link, source } => Some(Move {
                    cycle: stay.from - self.network.links[link].latency,
                    link,
                    value: stay.value,
                    from: self.stays[source].spot,
                    to: stay.spot,
                }),
                _ => None,
            });
        moves.collect()
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    pub fn roll_back(&mut self, mark: usize) {
        self.is_overbooked = false;
        for undo in self.journal.drain(mark..).rev() {
            match undo {
                Undo::Cell(cell, bits) => self.cells[cell] ^= bits,
                Undo::Open(column, bits) => self.open[column] ^= bits,
                Undo::Rows(cells) => self.cells.truncate(cells),
                Undo::Changed(id, stay) => self.stays[id] = stay,
                Undo::Added => {
                    if let Some(stay) = self.stays.pop() {
                        self.newest[stay.value] = stay.older;
                    }
                }
            }
        }
    }

    /// Makes everything so far final, which frees the journal.
    pub fn settle(&mut self) {
        self.journal.clear();
    }

    fn edit(&mut self, id: StayId) -> &mut Stay {
        self.journal.push(Undo::Changed(id, self.stays[id]));
        &mut self.stays[id]
    }

    fn drop_stay(&mut self, id: StayId) {
        self.edit(id).is_dropped = true;
        self.flip_stay(self.stays[id]);
    }

    fn flip_stay(&mut self, stay: Stay) {
        self.flip_spot(stay.spot, stay.from, stay.booked);
        if let Origin::Move { link, .. } = stay.origin {
            let link = &self.network.links[link];
            self.occupy(link.resource, stay.from - link.latency);
        }
    }

    fn flip_spot(&mut self, spot: Spot, first: u32, last: u32) {
        if spot.place == self.network.memory {
            // Slots never run out, so they take no cells; the frontier must still pass the store.
            self.grow(first);
        } else {
            self.flip(spot.place, 1 << spot.index, first, last);
        }
    }

    /// Booking and releasing are the same step, as no cell is ever booked twice.
    fn flip(&mut self, column: usize, bits: u64, first: u32, last: u32) {
        let is_folded = self.period != OPEN;
        if !is_folded {
            self.grow(if last == OPEN { first } else { last });
        }
        for cycle in first..=if last == OPEN {
            self.frontier() - 1
        } else {
            last
        } {
            let row = if is_folded {
                cycle % self.period
            } else {
                cycle
            };
            let cell = row as usize * self.open.len() + column;
            self.is_overbooked |= is_folded && self.cells[cell] & bits != 0;
            self.cells[cell] ^= bits;
            self.journal.push(Undo::Cell(cell, bits));
        }
        if last == OPEN {
            self.open[column] ^= bits;
            self.journal.push(Undo::Open(column, bits));
        }
    }

    fn grow(&mut self, cycle: u32) {
        if self.frontier() <= cycle {
            self.journal.push(Undo::Rows(self.cells.len()));
            while self.frontier() <= cycle {
                self.cells.extend_from_slice(&self.open);
            }
        }
    }
}
