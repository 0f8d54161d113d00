//! The cheapest routes of a value through an overbooked table: onward from its tree, and back from a reader.
//!
//! Every step leads to a later cycle, so the costs are computed a cycle at a time.

use super::congestion::Congestion;
use super::prices;
use super::tree::{Stay, Tree};
use crate::problem::{Network, Place, TransferId, ValueClass};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

pub const UNREACHED: u32 = u32::MAX / 8;

/// The moves and the places that one class of values can use in a kernel, which has no spills.
pub struct Graph<'a> {
    network: &'a Network,
    interval: u32,
    links: Vec<Link>,
    /// The places in which a value can wait.
    lasting: Vec<usize>,
}

struct Link {
    id: TransferId,
    sources: SmallVec<[u16; 16]>,
    to: usize,
    latency: u32,
    price: u32,
    /// The one slot that it takes, if it is that simple.
    column: Option<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(network: &'a Network, class: ValueClass, interval: u32, table: &Congestion) -> Self {
        let routes = network.routes(class);
        let transfers = network.transfers.iter();
        let open = transfers.filter(|(id, it)| routes.allows(*id) && !it.touches_memory());
        let links = open.map(|(id, transfer)| Link {
            id,
            sources: transfer
                .sources
                .iter()
                .map(|it| it.index() as u16)
                .collect(),
            to: transfer.to.index(),
            latency: transfer.latency,
            price: prices::of_move(transfer.kind),
            column: (transfer.reservation.at(0).count() == 1)
                .then(|| table.column(transfer.resource)),
        });
        let places = network.places.iter().filter(|it| !it.1.expires_each_cycle);
        Graph {
            network,
            interval,
            links: links.collect(),
            lasting: places.map(|it| it.0.index()).collect(),
        }
    }

    /// Of a move that issues in `cycle`, whose prices are `row`.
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

    pub fn get(&self, place: Place, cycle: u32) -> u32 {
        let entry =
            (cycle >= self.start).then(|| self.entries.get(self.row_start(cycle) + place.index()));
        entry.flatten().copied().unwrap_or(UNREACHED)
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
            for &place in &graph.lasting {
                own[place] = UNREACHED.min(later[place] + next_prices[place]);
            }
            for link in &graph.links {
                let rest = later.get((link.latency as usize - 1) * places + link.to);
                let Some(&rest) = rest.filter(|&&it| it < UNREACHED) else {
                    continue;
                };
                let landing = if link.latency == 1 {
                    next_prices
                } else {
                    table.row(cycle + link.latency)
                };
                let cost = rest + landing[link.to] + graph.price(link, cycle, prices, table);
                for &source in &link.sources {
                    own[usize::from(source)] = own[usize::from(source)].min(cost);
                }
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The cost of coming to the place in this very cycle.
    arrival: u32,
    /// The first cycle of the cheapest stay that includes this one.
    since: u32,
}

/// The costs of taking a value on from its tree.
#[derive(Default)]
pub struct Onward {
    pub costs: Costs,
    nodes: Vec<Node>,
}

impl Onward {
    pub fn search(&mut self, graph: &Graph, table: &Congestion, tree: &Tree, last: u32) {
        let (first, places) = (tree.stays[0].from, graph.network.places.len());
        self.costs.reset(first, last, places);
        self.nodes.clear();
        let unreached = Node {
            arrival: UNREACHED,
            since: 0,
        };
        self.nodes.resize(self.costs.entries.len(), unreached);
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
                self.nodes[row + stay.place.index()].since = stay.from;
            }
        }
    }

    fn relax_waits(&mut self, graph: &Graph, table: &Congestion, cycle: u32) {
        let (row, prices) = (self.costs.row_start(cycle), table.row(cycle));
        for &place in &graph.lasting {
            let before = row + place - self.costs.places;
            let (cost, since) = (self.costs.entries[before], self.nodes[before].since);
            if cost < UNREACHED {
                (
                    self.costs.entries[row + place],
                    self.nodes[row + place].since,
                ) = match cycle - since < graph.interval {
                    true => (cost + prices[place], since),
                    false => self.later_stay(table, place, since + 1, cycle),
                };
            }
        }
    }

    /// The cost and the start of the cheapest stay that starts from cycle `first` and before `cycle`, and lasts until then.
    fn later_stay(&self, table: &Congestion, place: usize, first: u32, cycle: u32) -> (u32, u32) {
        let (mut best, mut waits) = ((UNREACHED, cycle), 0);
        for since in (first..cycle).rev() {
            waits += table.row(since + 1)[place];
            best = best.min((
                self.nodes[self.costs.row_start(since) + place].arrival + waits,
                since,
            ));
        }
        (best.0.min(UNREACHED), best.1)
    }

    fn relax_moves(&mut self, graph: &Graph, table: &Congestion, cycle: u32) {
        let (row, places) = (self.costs.row_start(cycle), self.costs.places);
        let (earlier, own) = self.costs.entries.split_at_mut(row);
        let (prices, last_prices) = (table.row(cycle), table.row(cycle - 1));
        for link in &graph.links {
            let Some(start) = row.checked_sub(link.latency as usize * places) else {
                continue;
            };
            let sources = link
                .sources
                .iter()
                .map(|&it| earlier[start + usize::from(it)]);
            let cost = sources.fold(UNREACHED, u32::min);
            if cost < UNREACHED {
                let issue = cycle - link.latency;
                let issuing = if link.latency == 1 {
                    last_prices
                } else {
                    table.row(issue)
                };
                let cost = cost + graph.price(link, issue, issuing, table) + prices[link.to];
                let node = &mut self.nodes[row + link.to];
                node.arrival = node.arrival.min(cost);
                if cost <= own[link.to] {
                    (own[link.to], node.since) = (cost, cycle);
                }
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
            let from = self.nodes[self.costs.row_start(to) + place.index()].since;
            if let Some(known) = tree
                .stays
                .iter()
                .position(|it| (it.place, it.from) == (place, from))
            {
                break known;
            }
            let (link, source) = self.way_in(graph, table, place, from);
            new.push((link.id, place, from, to));
            end = (source, from - link.latency);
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
    fn way_in<'g>(
        &self,
        graph: &'g Graph,
        table: &Congestion,
        place: Place,
        cycle: u32,
    ) -> (&'g Link, Place) {
        let links = graph.links.iter();
        let links =
            links.filter(|it| it.to == place.index() && cycle >= self.costs.start + it.latency);
        let ways = links.filter_map(|link| {
            let issue = cycle - link.latency;
            let (costs, sources) = (
                self.costs.row(issue),
                link.sources.iter().map(|&it| usize::from(it)),
            );
            let source = sources.min_by_key(|&it| costs[it])?;
            let cost = costs[source] + graph.price(link, issue, table.row(issue), table);
            Some((cost, link, Place::new(source)))
        });
        let (_, link, source) = ways
            .min_by_key(|it| it.0)
            .expect("the search has reached the place");
        (link, source)
    }
}
