//! Shortest paths for one value through the time-expanded routing graph.
//!
//! A node is a place in a cycle. A value reaches one by waiting there since the cycle before, or by
//! a transfer that lands then, over whatever the reservation table has left free. Every edge leads
//! to a later cycle, so the costs are computed a cycle at a time, and only as far as they are asked
//! for. The value's existing live ranges are the sources, which lets its uses share routes.

use super::prices::Prices;
use super::table::{OPEN, RangeId, Source, Table};
use crate::problem::{Cell, Local, Place, RegisterSet, Slot, TransferId, ValueClass, ValueData};
use bowyer_model::Width;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

const UNREACHED: u32 = u32::MAX / 4;

#[derive(Clone, Copy)]
struct Node {
    /// The registers in which the value can have stayed since it came to this place.
    registers: RegisterSet,
    via: Via,
}

/// The edge by which a node is reached.
#[derive(Clone, Copy)]
pub enum Via {
    /// The value is there already.
    Booked(RangeId),
    /// The predecessors would put it there.
    Entry,
    Wait,
    /// A move from that place.
    Transfer(TransferId, Place),
}

/// The last step of a route: the value comes into one of `registers` in `cycle`.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub cost: u32,
    pub place: Place,
    pub registers: RegisterSet,
    pub cycle: u32,
    pub via: Via,
}

#[derive(Default)]
pub struct PathSearch {
    value: Local,
    class: ValueClass,
    /// The width of a new spill slot.
    width: Option<Width>,
    /// The cycles computed so far. `costs` and `nodes` have a row of `places` entries for each.
    start: u32,
    end: u32,
    places: usize,
    costs: Vec<u32>,
    nodes: Vec<Node>,
    /// The value's live ranges, each with what it costs to commit to it.
    sources: SmallVec<[(RangeId, u32); 8]>,
    /// The rows computed in all, which is the router's measure of its own work.
    pub work: u64,
}

impl PathSearch {
    /// Starts a search for routes that begin no earlier than cycle `start`.
    pub fn begin(
        &mut self,
        table: &Table,
        prices: &Prices,
        value: Local,
        data: &ValueData,
        start: u32,
    ) {
        self.costs.clear();
        self.nodes.clear();
        let ranges = table.ranges_of(value).filter(|it| it.1.booked >= start);
        self.sources = ranges
            .map(|(id, _)| (id, price_to_commit(table, prices, id)))
            .collect();
        (self.value, self.places) = (value, table.network.places.len());
        (self.class, self.width) = (data.class, Some(data.width));
        let first = self.sources.iter().map(|&(id, _)| table[id].from).min();
        self.start = first.unwrap_or(0).max(start);
        self.end = self.start;
    }

    /// The cheapest of `places` with its cost, once the search has been extended to `cycle`.
    pub fn cheapest(
        &self,
        places: impl Iterator<Item = Place>,
        cycle: u32,
    ) -> Option<(u32, Place)> {
        let row = cycle.checked_sub(self.start)? as usize * self.places;
        let costs = self.costs.get(row..row + self.places)?;
        // As one number, the least is found without a branch.
        let packed =
            |place: Place| u64::from(costs[place.index()]) << 32 | u64::from(place.as_u32());
        let best = places.map(packed).fold(u64::MAX, u64::min);
        let cost = (best >> 32) as u32;
        (cost < UNREACHED).then(|| (cost, Place::from_u32(best as u32)))
    }

    /// Computes the costs up to cycle `last`.
    pub fn extend(&mut self, table: &Table, prices: &Prices, last: u32) {
        while self.end <= last {
            let (cycle, row) = (self.end, self.costs.len());
            let (registers, via) = (0, Via::Wait);
            self.costs.resize(row + self.places, UNREACHED);
            self.nodes
                .resize(row + self.places, Node { registers, via });
            if cycle > self.start {
                self.relax_waits(table, prices, row);
                self.relax_transfers(table, prices, row);
            } else if let (0, Some(options)) = (cycle, prices.entry_options.get(self.value)) {
                for (place, option) in options {
                    let registers = option.registers & !table.row(0)[place.index()];
                    self.relax(place.index(), option.price, registers, Via::Entry);
                }
            }
            for index in 0..self.sources.len() {
                let (id, cost) = self.sources[index];
                let range = &table[id];
                if range.from <= cycle && cycle <= range.booked {
                    let node = row + range.cell.place.index();
                    self.relax(node, cost, range.cell.bit(), Via::Booked(id));
                }
            }
            self.end += 1;
            self.work += 1;
        }
    }

    fn relax(&mut self, node: usize, cost: u32, registers: RegisterSet, via: Via) {
        if registers != 0 && cost <= self.costs[node] {
            (self.costs[node], self.nodes[node]) = (cost, Node { registers, via });
        }
    }

    fn relax_waits(&mut self, table: &Table, prices: &Prices, row: usize) {
        let busy = table.row(self.end);
        for (place, data) in &table.network.places {
            let node = row + place.index();
            let Node { registers, via } = self.nodes[node - self.places];
            // A slot whose booking has ended may be about to be overwritten.
            let has_expired = data.expires_each_cycle
                || place == table.network.memory && matches!(via, Via::Booked(_));
            if !has_expired {
                let cost = self.costs[node - self.places] + prices.waits[place];
                self.relax(node, cost, registers & !busy[place.index()], Via::Wait);
            }
        }
    }

    fn relax_transfers(&mut self, table: &Table, prices: &Prices, row: usize) {
        let (network, busy) = (table.network, table.row(self.end));
        for (id, transfer) in &network.transfers {
            let node = row + transfer.to.index();
            let registers = network.places[transfer.to].registers & !busy[transfer.to.index()];
            if registers != 0
                && self.costs[node] > prices.transfers[id]
                && let Some((cost, via)) = self.cross(table, prices, id, self.end)
            {
                self.relax(node, cost, registers, via);
            }
        }
    }

    /// The cheapest way over a transfer that lands in `cycle`.
    #[inline]
    fn cross(
        &self,
        table: &Table,
        prices: &Prices,
        id: TransferId,
        cycle: u32,
    ) -> Option<(u32, Via)> {
        let transfer = &table.network.transfers[id];
        let issue = cycle.checked_sub(transfer.latency)?;
        let (cost, source) = self.cheapest(transfer.sources.iter().copied(), issue)?;
        let is_open = table.network.routes(self.class).allows(id)
            && table.has_room(&transfer.reservation, issue);
        is_open.then_some((cost + prices.transfers[id], Via::Transfer(id, source)))
    }

    /// The cheapest way to start a new live range in `cycle`, in one of the place's `registers`.
    pub fn arrival(
        &mut self,
        table: &Table,
        prices: &Prices,
        (place, mut registers): (Place, RegisterSet),
        cycle: u32,
    ) -> Option<Arrival> {
        let (cost, via) = if cycle == 0 {
            let option = prices.entry_option(self.value, place)?;
            registers &= option.registers;
            (option.price, Via::Entry)
        } else {
            self.extend(table, prices, cycle - 1);
            let transfers = table.network.places[place].transfers_in.iter();
            let ways = transfers.filter_map(|&id| self.cross(table, prices, id, cycle));
            ways.min_by_key(|&(cost, _)| cost)?
        };
        (registers != 0).then_some(Arrival {
            cost,
            place,
            registers,
            cycle,
            via,
        })
    }

    /// Books the route that ends with the value in `place` in `cycle`.
    pub fn book(&self, table: &mut Table, prices: &Prices, place: Place, cycle: u32) -> RangeId {
        let node = |cycle| self.nodes[(cycle - self.start) as usize * self.places + place.index()];
        let mut arrived = cycle;
        while matches!(node(arrived).via, Via::Wait) {
            arrived -= 1;
        }
        let arrival = Arrival {
            cost: 0,
            place,
            registers: node(cycle).registers,
            cycle: arrived,
            via: node(arrived).via,
        };
        self.book_arrival(table, prices, arrival, cycle, None)
    }

    /// Books the route up to `arrival`, and a live range from there through `until`. In memory it
    /// takes `slot`, or else a new one.
    pub fn book_arrival(
        &self,
        table: &mut Table,
        prices: &Prices,
        arrival: Arrival,
        until: u32,
        slot: Option<u32>,
    ) -> RangeId {
        let (place, mut registers) = (arrival.place, arrival.registers);
        let mut prefer = |these: RegisterSet| {
            if registers & these != 0 {
                registers &= these;
            }
        };
        let source = match arrival.via {
            Via::Booked(id) => {
                table.rebook(id, until.max(table[id].booked));
                return id;
            }
            Via::Transfer(id, from) => {
                let issue = arrival.cycle - table.network.transfers[id].latency;
                Source::Move(id, self.book(table, prices, from, issue))
            }
            Via::Entry | Via::Wait => {
                let option = prices
                    .entry_option(self.value, place)
                    .copied()
                    .unwrap_or_default();
                prefer(option.preferred);
                Source::Entry(option.price)
            }
        };
        prefer(!prices.exit_registers[place]);
        let (index, until) = if place == table.network.memory {
            let number = prices.first_free_slot + table.next_id().as_u32();
            let new = Slot::new(number, self.width.unwrap_or(Width::Word));
            (slot.unwrap_or(new.index()), OPEN)
        } else if matches!(source, Source::Entry(_)) {
            // The low registers are left to the values that live within one block.
            (registers.ilog2(), until)
        } else {
            (registers.trailing_zeros(), until)
        };
        table.add(
            self.value,
            Cell { place, index },
            arrival.cycle..=until,
            source,
        )
    }
}

/// The price of the part of a booked route that nothing needs yet.
pub fn price_to_commit(table: &Table, prices: &Prices, mut id: RangeId) -> u32 {
    let mut cost = 0;
    while table[id].needed.is_none() {
        match table[id].source {
            Source::Entry(price) => return cost + price,
            Source::Result => break,
            Source::Move(transfer, before) => {
                cost += prices.transfers[transfer];
                id = before;
            }
        }
    }
    cost
}
