//! The cheapest routes of a value through an overbooked table: onward from its tree, and back from a reader.
//!
//! Every step leads to a later cycle, so the costs are computed a cycle at a time.

use super::congestion::Congestion;
use super::prices;
use super::tree::{Stay, Tree};
use crate::problem::{Network, Place, TransferId, ValueClass};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::hint::select_unpredictable;

pub const UNREACHED: u32 = u32::MAX / 8;

/// The moves and the places that one class of values can use in a kernel, which has no spills.
pub struct Graph<'a> {
    network: &'a Network,
    interval: u32,
    fans: Vec<Fan>,
    /// For each place, 0 if a value can wait there, and otherwise [`UNREACHED`].
    expiry: Vec<u32>,
}

/// The moves that read the same places and take equally long, which share the search among those places.
struct Fan {
    sources: Vec<usize>,
    latency: u32,
    links: Vec<Link>,
}

struct Link {
    id: TransferId,
    to: usize,
    price: u32,
    /// The one slot that it takes, if it is that simple.
    column: Option<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(network: &'a Network, class: ValueClass, interval: u32, table: &Congestion) -> Self {
        let (routes, mut fans) = (network.routes(class), Vec::<Fan>::new());
        let transfers = network.transfers.iter();
        for (id, transfer) in
            transfers.filter(|(id, it)| routes.allows(*id) && !it.touches_memory())
        {
            let link = Link {
                id,
                to: transfer.to.index(),
                price: prices::of_move(transfer.kind),
                column: (transfer.reservation.at(0).count() == 1)
                    .then(|| table.column(transfer.resource)),
            };
            let sources = Vec::from_iter(transfer.sources.iter().map(|it| it.index()));
            let latency = transfer.latency;
            match fans
                .iter_mut()
                .find(|it| it.latency == latency && it.sources == sources)
            {
                Some(fan) => fan.links.push(link),
                None => fans.push(Fan {
                    sources,
                    latency,
                    links: vec![link],
                }),
            }
        }
        let places = network.places.values();
        Graph {
            network,
            interval,
            fans,
            expiry: places
                .map(|it| UNREACHED * u32::from(it.expires_each_cycle))
                .collect(),
        }
    }

    /// Of a move that issues in `cycle`, whose prices are `row`.
    #[inline]
    fn price(&self, link: &Link, cycle: u32, row: &[u32], table: &Congestion) -> u32 {
        link.price
            + match link.column {
                Some(column) => row[column],
                None => table.price(&self.network.transfers[link.id].reservation, cycle),
            }
    }
}

/// A cost for each place in each cycle from `start`.
#[derive(Default)]
pub struct Costs {
    start: u32,
    places: usize,
    entries: Vec<u32>,
}

impl Costs {
    fn reset(&mut self, start: u32, last: u32, places: usize) {
        (self.start, self.places) = (start, places);
        self.entries.clear();
        (self.entries).resize(
            (last + 1).saturating_sub(start) as usize * places,
            UNREACHED,
        );
    }

    fn row_start(&self, cycle: u32) -> usize {
        (cycle - self.start) as usize * self.places
    }

    fn row(&self, cycle: u32) -> &[u32] {
        &self.entries[self.row_start(cycle)..][..self.places]
    }

    pub fn rows(&self) -> usize {
        self.entries.len() / self.places
    }

    pub fn row_if_any(&self, cycle: u32) -> Option<&[u32]> {
        let start = cycle.checked_sub(self.start)? as usize * self.places;
        self.entries.get(start..start + self.places)
    }

    pub fn get(&self, place: Place, cycle: u32) -> u32 {
        (self.row_if_any(cycle)).map_or(UNREACHED, |it| it[place.index()])
    }

    /// The costs of going on from each place, from cycle `first` on, to one of the `inputs` in cycle
    /// `last`. They ignore that a stay must end within the II.
    pub fn search_back(
        &mut self,
        graph: &Graph,
        table: &Congestion,
        inputs: impl Iterator<Item = Place>,
        [first, last]: [u32; 2],
    ) {
        self.reset(first, last, graph.network.places.len());
        if last < first {
            return;
        }
        let end = self.row_start(last);
        inputs.for_each(|place| self.entries[end + place.index()] = 0);
        for cycle in (first..last).rev() {
            let (start, places) = (self.row_start(cycle), self.places);
            let (own, later) = self.entries[start..].split_at_mut(places);
            let (prices, next_prices) = (table.row(cycle), table.row(cycle + 1));
            let waits = next_prices.iter().zip(&graph.expiry);
            for ((own, rest), (price, expiry)) in own.iter_mut().zip(&*later).zip(waits) {
                *own = UNREACHED.min(rest + price + expiry);
            }
            for fan in &graph.fans {
                let start = (fan.latency as usize - 1) * places;
                let Some(rest) = later.get(start..start + places) else {
                    continue;
                };
                let landing = table.row(cycle + fan.latency);
                let cost = |it: &Link| {
                    rest[it.to] + landing[it.to] + graph.price(it, cycle, prices, table)
                };
                let cost = fan.links.iter().map(cost).fold(UNREACHED, u32::min);
                if cost < UNREACHED {
                    fan.sources
                        .iter()
                        .for_each(|&it| own[it] = own[it].min(cost));
                }
            }
        }
    }
}

/// The costs of taking a value on from its tree.
#[derive(Default)]
pub struct Onward {
    pub costs: Costs,
    /// For each entry of the costs, that of coming to the place in this very cycle.
    arrivals: Vec<u32>,
    /// Likewise, the first cycle of the cheapest stay that includes this one.
    since: Vec<u32>,
}

impl Onward {
    pub fn search(&mut self, graph: &Graph, table: &Congestion, tree: &Tree, last: u32) {
        let (first, places) = (tree.stays[0].from, graph.network.places.len());
        self.costs.reset(first, last, places);
        self.arrivals.clone_from(&self.costs.entries);
        self.since
            .resize(self.since.len().max(self.arrivals.len()), 0);
        for cycle in first..=last {
            let row = self.costs.row_start(cycle);
            if cycle > first {
                self.relax_waits(graph, table, cycle);
                self.relax_moves(graph, table, cycle);
            }
            for stay in tree
                .stays
                .iter()
                .filter(|it| (it.from..=it.to).contains(&cycle))
            {
                self.costs.entries[row + stay.place.index()] = 0;
                self.since[row + stay.place.index()] = stay.from;
            }
        }
    }

    fn relax_waits(&mut self, graph: &Graph, table: &Congestion, cycle: u32) {
        let (row, places) = (self.costs.row_start(cycle), self.costs.places);
        let (before, own) = self.costs.entries[row - places..].split_at_mut(places);
        let prices = table.row(cycle).iter().zip(&graph.expiry);
        for ((own, before), (price, expiry)) in own.iter_mut().zip(&*before).zip(prices) {
            *own = UNREACHED.min(before + price + expiry);
        }
        self.since.copy_within(row - places..row, row);
        if cycle - self.costs.start < graph.interval {
            return;
        }
        for place in 0..places {
            let (cost, since) = (self.costs.entries[row + place], self.since[row + place]);
            if cost < UNREACHED && cycle - since >= graph.interval {
                (self.costs.entries[row + place], self.since[row + place]) =
                    self.later_stay(table, place, since + 1, cycle);
            }
        }
    }

    /// The cost and the start of the cheapest stay that starts from cycle `first` and before `cycle`, and lasts until then.
    fn later_stay(&self, table: &Congestion, place: usize, first: u32, cycle: u32) -> (u32, u32) {
        let (mut best, mut waits) = ((UNREACHED, cycle), 0);
        for since in (first..cycle).rev() {
            waits += table.row(since + 1)[place];
            best = best.min((
                self.arrivals[self.costs.row_start(since) + place] + waits,
                since,
            ));
        }
        (best.0.min(UNREACHED), best.1)
    }

    fn relax_moves(&mut self, graph: &Graph, table: &Congestion, cycle: u32) {
        let (row, places) = (self.costs.row_start(cycle), self.costs.places);
        let (earlier, own) = self.costs.entries.split_at_mut(row);
        let (own, prices) = (&mut own[..places], &table.row(cycle)[..places]);
        let (arrivals, since) = (
            &mut self.arrivals[row..][..places],
            &mut self.since[row..][..places],
        );
        for fan in &graph.fans {
            let Some(start) = row.checked_sub(fan.latency as usize * places) else {
                continue;
            };
            let before = &earlier[start..];
            let cost = (fan.sources.iter()).fold(UNREACHED, |least, &it| least.min(before[it]));
            if cost == UNREACHED {
                continue;
            }
            let issue = cycle - fan.latency;
            let issuing = table.row(issue);
            for link in &fan.links {
                let to = link.to;
                let cost = cost + graph.price(link, issue, issuing, table) + prices[to];
                arrivals[to] = arrivals[to].min(cost);
                since[to] = select_unpredictable(cost <= own[to], cycle, since[to]);
                own[to] = own[to].min(cost);
            }
        }
    }

    /// Adds the cheapest route to a place in a cycle to the tree, and returns its last stay.
    pub fn book(
        &self,
        graph: &Graph,
        table: &mut Congestion,
        tree: &mut Tree,
        place: Place,
        cycle: u32,
    ) -> usize {
        let (mut new, mut end): (SmallVec<[_; 4]>, _) = (SmallVec::new(), (place, cycle));
        let mut last = loop {
            let (place, to) = end;
            let from = self.since[self.costs.row_start(to) + place.index()];
            if let Some(known) = tree
                .stays
                .iter()
                .position(|it| (it.place, it.from) == (place, from))
            {
                break known;
            }
            let (transfer, source) = self.way_in(graph, table, place, from);
            new.push((transfer, place, from, to));
            end = (source, from - graph.network.transfers[transfer].latency);
        };
        tree.extend(last, end.1, table);
        for (transfer, place, from, to) in new.into_iter().rev() {
            let source = Some((transfer, last));
            last = tree.add(
                Stay {
                    place,
                    from,
                    to,
                    source,
                },
                table,
                graph.network,
            );
        }
        last
    }

    /// The cheapest move that lands in a place in this cycle, and what it reads.
    fn way_in(
        &self,
        graph: &Graph,
        table: &Congestion,
        place: Place,
        cycle: u32,
    ) -> (TransferId, Place) {
        let fans = graph
            .fans
            .iter()
            .filter(|it| cycle >= self.costs.start + it.latency);
        let links = fans.flat_map(|fan| fan.links.iter().map(move |link| (fan, link)));
        let ways = links
            .filter(|it| it.1.to == place.index())
            .filter_map(|(fan, link)| {
                let issue = cycle - fan.latency;
                let costs = self.costs.row(issue);
                let &source = fan.sources.iter().min_by_key(|&&it| costs[it])?;
                let cost = costs[source] + graph.price(link, issue, table.row(issue), table);
                Some((cost, link.id, Place::new(source)))
            });
        let (_, transfer, source) = ways.min().expect("the search has reached the place");
        (transfer, source)
    }
}
