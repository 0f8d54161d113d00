//! The cheapest way for one value to be in each place in each cycle, over what is still free.

use super::board::{Board, OPEN, Origin, StayId};
use crate::network::{Network, Place, PlaceKind, Spot};
use crate::problem::Local;
use bowyer_model::CopyKind;
use smallvec::SmallVec;

/// What one cycle on the critical path costs. All other prices are set against it.
pub const CYCLE: u32 = 24;
pub const UNREACHED: u32 = u32::MAX / 4;

/// What the routes of one block have to know besides the board.
pub struct Terms {
    pub link_prices: Vec<u32>,
    pub wait_prices: Vec<u32>,
    /// For each place, the registers that some value must end the block in.
    pub wanted: Vec<u64>,
    /// For each value alive on entry, where else the predecessors would put it; may be empty.
    pub offers: Vec<Vec<Offer>>,
    /// The first spill slot that is no value's home.
    pub scratch_slot: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Offer {
    pub registers: u64,
    pub preferred: u64,
    pub price: u32,
}

impl Terms {
    pub fn new(network: &Network, scratch_slot: u32) -> Self {
        let link_price = |kind| match kind {
            CopyKind::Write(_) => 3,
            CopyKind::Copy(_) | CopyKind::Global(_) => 7,
            CopyKind::Store(_) | CopyKind::Load(_) => 20,
        };
        let wait_price = |kind| match kind {
            PlaceKind::Result(_) => 2,
            PlaceKind::Bus(_) => 4,
            PlaceKind::File(_) | PlaceKind::Memory => 0,
        };
        Terms {
            link_prices: network
                .links
                .iter()
                .map(|link| link_price(link.kind))
                .collect(),
            wait_prices: network
                .places
                .iter()
                .map(|place| wait_price(place.kind))
                .collect(),
            wanted: vec![0; network.places.len()],
            offers: Vec::new(),
            scratch_slot,
        }
    }

    fn offer(&self, value: Local, place: Place) -> Option<&Offer> {
        self.offers.get(value)?.get(place)
    }
}

#[derive(Clone, Copy)]
struct Node {
    /// The registers in which the value can have stayed since it came to this place.
    registers: u64,
    /// When it came.
    since: u32,
    via: Via,
}

#[derive(Clone, Copy)]
pub enum Via {
    Booked(u32),
    Offer,
    Wait,
    Link { link: u16, source: u16 },
}

/// The last step of a route: the value comes into one of `registers` in `cycle`.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub cost: u32,
    pub place: Place,
    pub registers: u64,
    pub cycle: u32,
    pub via: Via,
}

#[derive(Default)]
pub struct Search {
    value: Local,
    is_wide: bool,
    start: u32,
    end: u32,
    places: usize,
    costs: Vec<u32>,
    nodes: Vec<Node>,
    seeds: SmallVec<[(StayId, u32); 8]>,
    /// Rows computed so far, the router's measure of its own work.
    pub work: u64,
}

impl Search {
    pub fn begin(&mut self, board: &Board, terms: &Terms, value: Local, is_wide: bool, start: u32) {
        self.costs.clear();
        self.nodes.clear();
        self.seeds.clear();
        let mut first = OPEN;
        for (id, stay) in board
            .stays_of(value)
            .filter(|(_, stay)| stay.booked >= start)
        {
            self.seeds.push((id, unpaid(board, terms, id)));
            first = first.min(stay.from);
        }
        (self.value, self.is_wide, self.places) = (value, is_wide, board.network.places.len());
        self.start = if first == OPEN {
            start
        } else {
            start.max(first)
        };
        self.end = self.start;
    }

    /// The cost of having the value in each place, once the search has been extended to `cycle`.
    pub fn costs(&self, cycle: u32) -> Option<&[u32]> {
        let row = cycle.checked_sub(self.start)? as usize * self.places;
        self.costs.get(row..row + self.places)
    }

    /// The cheapest of `places` in `cycle`, with its cost.
    pub fn cheapest(
        &self,
        places: impl Iterator<Item = Place>,
        cycle: u32,
    ) -> Option<(u32, Place)> {
        let costs = self.costs(cycle)?;
        let best = places.map(|place| (costs[place], place)).min()?;
        (best.0 < UNREACHED).then_some(best)
    }

    pub fn extend(&mut self, board: &Board, terms: &Terms, last: u32) {
        let network = board.network;
        while self.end <= last {
            let (cycle, row, busy) = (self.end, self.costs.len(), board.row(self.end));
            let waiting = Node {
                registers: 0,
                since: 0,
                via: Via::Wait,
            };
            self.costs.resize(row + self.places, UNREACHED);
            self.nodes.resize(row + self.places, waiting);
            if cycle > self.start {
                self.wait(board, terms, row, busy);
                for (index, link) in network.links.iter().enumerate() {
                    let registers = network.places[link.to].registers & !busy[link.to];
                    if registers == 0 || self.costs[row + link.to] <= terms.link_prices[index] {
                        continue;
                    }
                    if let Some((cost, via)) = self.cross(board, terms, index, cycle) {
                        self.improve(
                            row + link.to,
                            cost,
                            Node {
                                registers,
                                since: cycle,
                                via,
                            },
                        );
                    }
                }
            } else if cycle == 0 {
                for (place, offer) in terms
                    .offers
                    .get(self.value)
                    .into_iter()
                    .flatten()
                    .enumerate()
                {
                    let registers = offer.registers & !busy[place];
                    if registers != 0 {
                        self.improve(
                            place,
                            offer.price,
                            Node {
                                registers,
                                since: 0,
                                via: Via::Offer,
                            },
                        );
                    }
                }
            }
            for index in 0..self.seeds.len() {
                let (id, cost) = self.seeds[index];
                let stay = &board.stays[id];
                if stay.from <= cycle && cycle <= stay.booked {
                    let registers = 1 << (stay.spot.index % u64::BITS);
                    let via = Via::Booked(id as u32);
                    self.improve(
                        row + stay.spot.place,
                        cost,
                        Node {
                            registers,
                            since: stay.from,
                            via,
                        },
                    );
                }
            }
            self.end += 1;
            self.work += 1;
        }
    }

    fn wait(&mut self, board: &Board, terms: &Terms, row: usize, busy: &[u64]) {
        for (place, busy) in busy[..self.places].iter().enumerate() {
            let before = row - self.places + place;
            let registers = self.nodes[before].registers & !busy;
            // A slot whose booking has ended may be about to be overwritten.
            let has_lapsed = board.network.places[place].is_fleeting
                || place == board.network.memory
                    && matches!(self.nodes[before].via, Via::Booked(_));
            let since = self.nodes[before].since;
            if registers != 0 && !has_lapsed && self.end - since < board.period {
                self.costs[row + place] = self.costs[before] + terms.wait_prices[place];
                self.nodes[row + place] = Node {
                    registers,
                    since,
                    via: Via::Wait,
                };
            }
        }
    }

    fn improve(&mut self, index: usize, cost: u32, node: Node) {
        if cost <= self.costs[index] {
            (self.costs[index], self.nodes[index]) = (cost, node);
        }
    }

    /// The cheapest way over a link that lands in `cycle`.
    fn cross(&self, board: &Board, terms: &Terms, index: usize, cycle: u32) -> Option<(u32, Via)> {
        let link = &board.network.links[index];
        let issue = cycle.checked_sub(link.latency)?;
        if !board.is_idle(link.resource, issue) {
            return None;
        }
        let (cost, source) = self.cheapest(link.sources.iter().copied(), issue)?;
        let via = Via::Link {
            link: index as u16,
            source: source as u16,
        };
        Some((cost + terms.link_prices[index], via))
    }

    /// The cheapest way to start a new stay in `cycle`, in one of `registers`.
    pub fn arrival(
        &mut self,
        board: &Board,
        terms: &Terms,
        place: Place,
        registers: u64,
        cycle: u32,
    ) -> Option<Arrival> {
        let (cost, via, registers) = if cycle == 0 {
            let offer = terms.offer(self.value, place)?;
            (offer.price, Via::Offer, registers & offer.registers)
        } else {
            self.extend(board, terms, cycle - 1);
            let links = board.network.places[place].links_in.iter();
            let ways = links.filter_map(|&link| self.cross(board, terms, link, cycle));
            let (cost, via) = ways.min_by_key(|&(cost, _)| cost)?;
            (cost, via, registers)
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
    pub fn book(&self, board: &mut Board, terms: &Terms, place: Place, cycle: u32) -> StayId {
        let node = |cycle: u32| self.nodes[(cycle - self.start) as usize * self.places + place];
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
        self.book_arrival(board, terms, arrival, cycle, None)
    }

    /// Books the route up to `arrival`, and the stay from there through `until`.
    pub fn book_arrival(
        &self,
        board: &mut Board,
        terms: &Terms,
        arrival: Arrival,
        until: u32,
        slot: Option<u32>,
    ) -> StayId {
        let Arrival {
            place,
            mut registers,
            cycle,
            ..
        } = arrival;
        let mut prefer = |these: u64| {
            if registers & these != 0 {
                registers &= these;
            }
        };
        let origin = match arrival.via {
            Via::Booked(id) => {
                let id = id as usize;
                board.rebook(id, until.max(board.stays[id].booked));
                return id;
            }
            Via::Link { link, source } => {
                let link = usize::from(link);
                let issue = cycle - board.network.links[link].latency;
                let source = self.book(board, terms, source.into(), issue);
                Origin::Move { link, source }
            }
            Via::Offer | Via::Wait => {
                let offer = terms.offer(self.value, place).copied().unwrap_or_default();
                prefer(offer.preferred);
                Origin::Entry { price: offer.price }
            }
        };
        prefer(!terms.wanted[place]);
        let (index, until) = if place == board.network.memory {
            let scratch =
                terms.scratch_slot + 2 * board.stays.len() as u32 + u32::from(self.is_wide);
            (slot.unwrap_or(scratch), OPEN)
        } else {
            (registers.trailing_zeros(), until)
        };
        board.add(self.value, Spot { place, index }, cycle..=until, origin)
    }
}

/// The price of the part of a booked route that nothing needs yet.
pub fn unpaid(board: &Board, terms: &Terms, mut id: StayId) -> u32 {
    let mut cost = 0;
    while board.stays[id].needed.is_none() {
        match board.stays[id].origin {
            Origin::Entry { price } => return cost + price,
            Origin::Result => break,
            Origin::Move { link, source } => {
                cost += terms.link_prices[link];
                id = source;
            }
        }
    }
    cost
}
