//! The reservation table of a block: what each register and resource does in each
//! cycle. Every change can be undone.
//!
//! A live range is *booked* for some cycles and *needed* for a prefix of them. What is booked but not
//! needed keeps a value within reach of uses that are not placed yet, and is given back after them.

use crate::problem::*;
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// The last cycle of a booking that has no end yet.
pub const OPEN: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RangeId(u32);
cranelift_entity::entity_impl!(RangeId);

/// A value's unbroken time in one cell.
#[derive(Clone, Copy)]
pub struct LiveRange {
    pub value: Local,
    pub cell: Cell,
    pub from: u32,
    /// The last cycles for which it is booked and needed.
    pub booked: u32,
    pub needed: Option<u32>,
    pub source: Source,
    is_dropped: bool,
    /// The value's previous range.
    older: Option<RangeId>,
}

/// What starts a live range.
#[derive(Clone, Copy)]
pub enum Source {
    /// The value is there on entry, which costs the predecessors this price.
    Entry(u32),
    Result,
    Move(TransferId, RangeId),
}

enum Undo {
    /// An entry's index and its old contents.
    Entry(usize, RegisterSet),
    Open(usize, RegisterSet),
    Grown(usize),
    Changed(RangeId, LiveRange),
    Added,
    Accessed,
}

/// An access in the table, with a link to the one before it in its row.
struct Booked {
    access: Access,
    previous: u64,
}

/// A state of the table to go back to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark(usize);

pub struct Table<'a> {
    pub network: &'a Network,
    ranges: Vec<LiveRange>,
    /// What is taken, with a row for each cycle. A row has the registers of each place, the amount of
    /// each resource, and a link to its last access. A link is an index plus 1, or 0 for none.
    entries: Vec<RegisterSet>,
    /// The row of every later cycle.
    open: Vec<RegisterSet>,
    accesses: Vec<Booked>,
    newest: PrimaryMap<Local, Option<RangeId>>,
    journal: Vec<Undo>,
}

impl std::ops::Index<RangeId> for Table<'_> {
    type Output = LiveRange;

    fn index(&self, id: RangeId) -> &LiveRange {
        &self.ranges[id.index()]
    }
}

impl<'a> Table<'a> {
    pub fn new(network: &'a Network, values: usize) -> Self {
        let open = vec![0; network.places.len() + network.capacities.len() + 1];
        Table {
            network,
            ranges: Vec::new(),
            entries: Vec::new(),
            open,
            accesses: Vec::new(),
            newest: filled(values, None),
            journal: Vec::new(),
        }
    }

    /// From this cycle on, only open bookings hold anything.
    pub fn frontier(&self) -> u32 {
        (self.entries.len() / self.open.len()) as u32
    }

    fn row_start(&self, cycle: u32) -> usize {
        cycle as usize * self.open.len()
    }

    /// The registers that are taken in a cycle, by the index of their place.
    pub fn row(&self, cycle: u32) -> &[RegisterSet] {
        let start = self.row_start(cycle);
        (self.entries.get(start..start + self.open.len())).unwrap_or(&self.open)
    }

    fn column(&self, resource: Resource) -> usize {
        self.network.places.len() + resource.index()
    }

    /// Whether an instruction with this reservation can issue in `cycle`.
    pub fn has_room(&self, reservation: &Reservation, cycle: u32) -> bool {
        reservation.at(cycle).all(|(cycle, claim)| {
            let taken = self.row(cycle)[self.column(claim.resource)];
            taken + u64::from(claim.amount) <= self.network.capacities[claim.resource].into()
        })
    }

    /// Whether an access in `cycle` is known to meet another in a bank.
    fn is_bank_taken(&self, access: &Access, cycle: u32) -> bool {
        let follow = |link: u64| link.checked_sub(1).map(|it| &self.accesses[it as usize]);
        let last = follow(self.row(cycle)[self.open.len() - 1]);
        std::iter::successors(last, |it| follow(it.previous)).any(|it| access.meets(&it.access, 0))
    }

    /// The registers of `place` that are free throughout `cycles`.
    pub fn free(&self, place: Place, cycles: RangeInclusive<u32>) -> RegisterSet {
        let last = self.frontier().max(*cycles.start()).min(*cycles.end());
        let rows = (*cycles.start()..=last).map(|cycle| self.row(cycle)[place.index()]);
        rows.fold(self.network.places[place].registers, |free, it| free & !it)
    }

    /// The live ranges that stand, oldest first.
    pub fn ranges(&self) -> impl Iterator<Item = &LiveRange> {
        self.ranges.iter().filter(|range| !range.is_dropped)
    }

    pub fn open_ranges(&self) -> impl Iterator<Item = &LiveRange> {
        self.ranges().filter(|range| range.booked == OPEN)
    }

    /// The value's live ranges, newest first.
    pub fn ranges_of(&self, value: Local) -> impl Iterator<Item = (RangeId, &LiveRange)> {
        let ids = std::iter::successors(self.newest[value], |&id| self[id].older);
        ids.map(|id| (id, &self[id])).filter(|it| !it.1.is_dropped)
    }

    /// A number that no other live range has.
    pub fn next_id(&self) -> RangeId {
        RangeId::new(self.ranges.len())
    }

    /// Whether the choice's resources and its bank are free for an issue in `cycle`, and its result
    /// register when the result lands.
    pub fn can_issue(&self, task: &Task, choice: ChoiceId, cycle: u32) -> bool {
        let choice = &task.choices[choice];
        let is_free = |it: Landing| self.row(cycle + it.latency)[it.place.index()] == 0;
        self.has_room(&choice.reservation, cycle)
            && (!task.has_result_register || is_free(choice.landings[0]))
            && !(task.access.as_ref()).is_some_and(|it| self.is_bank_taken(it, cycle))
    }

    /// Books all that [`Table::can_issue`] asks for, and the destinations that have their registers.
    pub fn issue(&mut self, issue: &Issue, tasks: &Tasks) {
        self.reserve(&issue.choice(tasks).reservation, issue.cycle, true);
        for (result, lands) in issue.writes(tasks) {
            self.land(result, lands..=lands);
        }
        if let Some(access) = tasks[issue.task].access {
            let entry = self.row_start(issue.cycle) + self.open.len() - 1;
            let previous = self.entries[entry];
            self.accesses.push(Booked { access, previous });
            self.journal.push(Undo::Accessed);
            self.set(entry, self.accesses.len() as u64);
        }
    }

    /// Books a register for a result, which lands in the first of the cycles.
    pub fn land(&mut self, result: Binding, cycles: RangeInclusive<u32>) -> RangeId {
        let lands = *cycles.start();
        let range = self.add(result.value, result.cell, cycles, Source::Result);
        self.need(range, lands);
        range
    }

    pub fn add(
        &mut self,
        value: Local,
        cell: Cell,
        cycles: RangeInclusive<u32>,
        source: Source,
    ) -> RangeId {
        let id = self.next_id();
        self.ranges.push(LiveRange {
            value,
            cell,
            from: *cycles.start(),
            booked: *cycles.end(),
            needed: None,
            source,
            is_dropped: false,
            older: self.newest[value].replace(id),
        });
        self.journal.push(Undo::Added);
        self.book_range(id, true);
        id
    }

    /// Moves the end of a booking. The caller has made sure that any added cycles are free.
    pub fn rebook(&mut self, id: RangeId, until: u32) {
        let LiveRange { cell, booked, .. } = self[id];
        if booked != until {
            self.edit(id).booked = until;
            self.flip_cell(cell, booked.min(until) + 1, booked.max(until));
        }
    }

    /// Commits to the range up to `cycle`, and to the route that brought the value there.
    pub fn need(&mut self, mut id: RangeId, mut cycle: u32) {
        while self[id].needed < Some(cycle) {
            self.edit(id).needed = Some(cycle);
            let Source::Move(transfer, before) = self[id].source else {
                return;
            };
            cycle = self[id].from - self.network.transfers[transfer].latency;
            id = before;
        }
    }

    /// Gives back all that the value has booked and does not need, apart from the range `keep`.
    pub fn release(&mut self, value: Local, keep: Option<RangeId>) {
        let mut next = self.newest[value];
        while let Some(id) = next {
            next = self[id].older;
            match self[id].needed {
                _ if self[id].is_dropped || keep == Some(id) => {}
                Some(needed) => self.rebook(id, needed),
                None => self.drop_range(id),
            }
        }
    }

    /// Gives back the value's unneeded moves, so that its last use can choose another route.
    /// Does nothing if one issues before `since`, as a search from there would not find it again.
    pub fn release_moves(&mut self, value: Local, since: u32) {
        let unneeded = self.ranges_of(value).filter(|it| it.1.needed.is_none());
        let moves = unneeded.filter_map(|(id, range)| Some((id, self.move_into(range)?.cycle)));
        let moves: SmallVec<[(RangeId, u32); 4]> = moves.collect();
        if moves.iter().all(|&(_, cycle)| cycle >= since) {
            moves.into_iter().for_each(|(id, _)| self.drop_range(id));
        }
    }

    fn move_into(&self, range: &LiveRange) -> Option<Move> {
        let Source::Move(transfer, before) = range.source else {
            return None;
        };
        Some(Move {
            cycle: range.from - self.network.transfers[transfer].latency,
            transfer,
            value: range.value,
            from: self[before].cell,
            to: range.cell,
        })
    }

    /// The code of the given issues, with the moves and the entry bindings that they need.
    pub fn plan(&self, length: u32, issues: Vec<Issue>) -> BlockPlan {
        let needed = || self.ranges().filter(|range| range.needed.is_some());
        let entry = needed().filter(|range| matches!(range.source, Source::Entry(_)));
        let binding = |&LiveRange { value, cell, .. }: &LiveRange| Binding { value, cell };
        BlockPlan {
            length,
            entry: entry.map(binding).collect(),
            issues,
            moves: needed().filter_map(|it| self.move_into(it)).collect(),
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub fn roll_back(&mut self, mark: Mark) {
        for undo in self.journal.drain(mark.0..).rev() {
            match undo {
                Undo::Entry(entry, contents) => self.entries[entry] = contents,
                Undo::Accessed => _ = self.accesses.pop(),
                Undo::Open(column, bits) => self.open[column] ^= bits,
                Undo::Grown(length) => self.entries.truncate(length),
                Undo::Changed(id, range) => self.ranges[id.index()] = range,
                Undo::Added => {
                    if let Some(range) = self.ranges.pop() {
                        self.newest[range.value] = range.older;
                    }
                }
            }
        }
    }

    /// Makes everything so far final, which frees the journal.
    pub fn commit(&mut self) {
        self.journal.clear();
    }

    fn edit(&mut self, id: RangeId) -> &mut LiveRange {
        self.journal.push(Undo::Changed(id, self[id]));
        &mut self.ranges[id.index()]
    }

    fn drop_range(&mut self, id: RangeId) {
        self.edit(id).is_dropped = true;
        self.book_range(id, false);
    }

    /// Takes or gives back a range's register, and the resources of the move that starts it.
    fn book_range(&mut self, id: RangeId, takes: bool) {
        let (range, network) = (self[id], self.network);
        self.flip_cell(range.cell, range.from, range.booked);
        if let Some(step) = self.move_into(&range) {
            self.reserve(
                &network.transfers[step.transfer].reservation,
                step.cycle,
                takes,
            );
        }
    }

    fn reserve(&mut self, reservation: &Reservation, cycle: u32, takes: bool) {
        for (
            cycle,
            Claim {
                resource, amount, ..
            },
        ) in reservation.at(cycle)
        {
            self.grow(cycle);
            let entry = self.row_start(cycle) + self.column(resource);
            let taken = match takes {
                true => self.entries[entry] + u64::from(amount),
                false => self.entries[entry] - u64::from(amount),
            };
            self.set(entry, taken);
        }
    }

    fn set(&mut self, entry: usize, contents: u64) {
        let old = std::mem::replace(&mut self.entries[entry], contents);
        self.journal.push(Undo::Entry(entry, old));
    }

    fn flip_cell(&mut self, cell: Cell, first: u32, last: u32) {
        if cell.place == self.network.memory {
            // Slots never run out, so they take no entries. The frontier must still pass the store.
            self.grow(first);
        } else {
            self.flip(cell.place.index(), cell.bit(), first, last);
        }
    }

    /// Booking and releasing are the same step, as nothing is ever booked twice.
    fn flip(&mut self, column: usize, bits: RegisterSet, first: u32, last: u32) {
        let is_open = last == OPEN;
        self.grow(if is_open { first } else { last });
        for cycle in first..if is_open { self.frontier() } else { last + 1 } {
            let entry = self.row_start(cycle) + column;
            self.set(entry, self.entries[entry] ^ bits);
        }
        if is_open {
            self.open[column] ^= bits;
            self.journal.push(Undo::Open(column, bits));
        }
    }

    fn grow(&mut self, cycle: u32) {
        if self.frontier() <= cycle {
            self.journal.push(Undo::Grown(self.entries.len()));
            while self.frontier() <= cycle {
                self.entries.extend_from_slice(&self.open);
            }
        }
    }
}
