//! The part of the routing graph that one class of values can use, and its distances.
//!
//! A wide value cannot lie in a narrow unit, and only a value that is marked for a state can enter
//! it. On a tile with neither, all values are of one class.

use super::index::{Place, Resource, TransferId, filled};
use super::place::{PlaceData, Transfer};
use cranelift_entity::PrimaryMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The distance between places that no route joins. Sums of a few do not overflow.
pub const UNREACHABLE: u32 = 1 << 24;

/// The places and transfers that are open to a class.
#[derive(PartialEq)]
pub struct Subgraph {
    pub places: PrimaryMap<Place, bool>,
    pub transfers: PrimaryMap<TransferId, bool>,
}

pub struct Routes {
    pub(super) subgraph: Subgraph,
    from: PrimaryMap<Place, Departures>,
}

/// Where a value can go from one place.
struct Departures {
    distances: PrimaryMap<Place, u32>,
    has_register_exit: bool,
    /// The place itself, and the files that a value there can be written to directly.
    nearby: Vec<Place>,
    onward_resources: Vec<Resource>,
}

/// The places that an instruction can read one operand from.
#[derive(Default)]
pub struct Inputs {
    /// Those that take no read port: result registers and buses, or else one state.
    pub bypasses: Vec<Place>,
    pub file: Option<Place>,
    /// The state, if that is what the operand is.
    pub state: Option<Place>,
    /// The cycles until a value in a given place can be read.
    pub delay: PrimaryMap<Place, u32>,
    /// Whether a value in a given place can be read with no move but a write to the file.
    pub is_near: PrimaryMap<Place, bool>,
}

impl Inputs {
    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.places_given_port(true)
    }

    /// The bypasses, and then the file if one of its read ports is free.
    pub fn places_given_port(&self, has_port: bool) -> impl Iterator<Item = Place> + '_ {
        let file = self.file.filter(|_| has_port);
        self.bypasses.iter().copied().chain(file)
    }
}

impl Routes {
    pub(super) fn new(
        subgraph: Subgraph,
        places: &PrimaryMap<Place, PlaceData>,
        transfers: &PrimaryMap<TransferId, Transfer>,
        memory: Place,
    ) -> Self {
        let mut exits: PrimaryMap<Place, Vec<&Transfer>> = filled(places.len(), Vec::new());
        for (_, transfer) in transfers.iter().filter(|it| subgraph.transfers[it.0]) {
            for &source in transfer.sources.iter().filter(|&&it| subgraph.places[it]) {
                exits[source].push(transfer);
            }
        }
        let departures = |(start, data): (Place, &PlaceData)| {
            let next = || exits[start].iter().map(|transfer| transfer.to);
            let files = next().filter(|&to| places[to].is_file());
            let nearby: Vec<Place> = files.chain([start]).collect();
            let onward = nearby.iter().flat_map(|&near| &exits[near]);
            let onward = onward.filter(|transfer| !nearby.contains(&transfer.to));
            Departures {
                distances: distances_from(start, &exits),
                has_register_exit: data.is_file() && next().any(|to| to != memory),
                onward_resources: onward.map(|transfer| transfer.resource).collect(),
                nearby,
            }
        };
        let from = places.iter().map(departures).collect();
        Routes { subgraph, from }
    }

    pub fn admits(&self, place: Place) -> bool {
        self.subgraph.places[place]
    }

    pub fn allows(&self, transfer: TransferId) -> bool {
        self.subgraph.transfers[transfer]
    }

    /// The cycles of the quickest route, if nothing is in its way.
    pub fn distance(&self, from: Place, to: Place) -> u32 {
        self.from[from].distances[to]
    }

    /// Whether it is a file that a value can leave again without going through memory.
    pub fn has_register_exit(&self, place: Place) -> bool {
        self.from[place].has_register_exit
    }

    /// The resources that can take a value beyond the place and the files that it can be written to.
    pub fn onward_resources(&self, place: Place) -> &[Resource] {
        &self.from[place].onward_resources
    }

    /// The cycles of the longest route that is the quickest between its ends.
    pub(super) fn longest(&self) -> u32 {
        let distances = self.from.values().flat_map(|it| it.distances.values());
        let finite = distances.copied().filter(|&it| it < UNREACHABLE);
        finite.max().unwrap_or(0)
    }

    /// Describes an operand that may be read from those of the `sources` that admit the class.
    pub(super) fn inputs(
        &self,
        sources: &[Place],
        places: &PrimaryMap<Place, PlaceData>,
    ) -> Inputs {
        let sources = || sources.iter().copied().filter(|&it| self.admits(it));
        let nearest = |from: &Departures| sources().map(|to| from.distances[to]).min();
        let delay = |from| nearest(from).unwrap_or(UNREACHABLE);
        let is_near = |from: &Departures| sources().any(|to| from.nearby.contains(&to));
        Inputs {
            bypasses: sources().filter(|&it| !places[it].is_file()).collect(),
            file: sources().find(|&it| places[it].is_file()),
            state: sources().find(|&it| places[it].is_state()),
            delay: self.from.values().map(delay).collect(),
            is_near: self.from.values().map(is_near).collect(),
        }
    }
}

/// Dijkstra's algorithm.
fn distances_from(
    start: Place,
    exits: &PrimaryMap<Place, Vec<&Transfer>>,
) -> PrimaryMap<Place, u32> {
    let mut distances = filled(exits.len(), UNREACHABLE);
    distances[start] = 0;
    let mut queue = BinaryHeap::from([Reverse((0, start))]);
    while let Some(Reverse((distance, place))) = queue.pop() {
        for &&Transfer { to, latency, .. } in &exits[place] {
            if distance + latency < distances[to] {
                distances[to] = distance + latency;
                queue.push(Reverse((distances[to], to)));
            }
        }
    }
    distances
}
