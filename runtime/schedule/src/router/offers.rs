//! Prices each place in which a block's predecessors could hand a value over.

use super::search::{CYCLE, Offer};
use crate::network::{FAR, Network, Place, PlaceKind, Spot};
use crate::plan::Plan;
use crate::problem::{Fact, Local, Problem};
use fastrand::Rng;

/// A price that no route pays willingly.
const DEAR: u32 = 64 * CYCLE;

pub struct Market {
    /// The block's present entry, less what holds a predecessor up.
    pub entry: Vec<(Fact, u32)>,
    pub offers: Vec<Vec<Offer>>,
}

/// One predecessor, as far as its end is concerned.
struct Seller<'a> {
    block: usize,
    sources: &'a [Option<Local>],
    /// What its other successor expects.
    promised: Vec<Fact>,
    /// Its length if it had nothing to deliver.
    natural_length: u32,
    /// The price of making it one cycle longer.
    cycle_price: u32,
    /// Where and when each value first shows.
    sightings: Vec<(Local, Spot, u32)>,
}

pub fn market(
    problem: &Problem,
    plan: &Plan,
    index: usize,
    network: &Network,
    rng: &mut Rng,
) -> Market {
    let block = &problem.blocks[index];
    let sellers: Vec<Seller> = block
        .predecessors
        .iter()
        .map(|&edge| seller(problem, plan, edge, rng))
        .collect();
    let mut is_open = vec![false; block.live_in];
    for &value in block
        .tasks
        .iter()
        .flat_map(|task| &task.uses)
        .filter(|&&value| value < block.live_in)
    {
        is_open[value] = true;
    }
    let mut offers = vec![Vec::new(); block.live_in];
    for (value, offers) in offers.iter_mut().enumerate() {
        let is_fresh =
            |seller: &Seller| seller.sources[value] >= Some(problem.blocks[seller.block].live_in);
        if is_open[value] || block.values[value].is_param || sellers.iter().any(is_fresh) {
            let price = |place| offer(&sellers, value, place, network, rng);
            *offers = (0..network.places.len()).map(price).collect();
        }
    }
    let priced = plan.blocks[index].entry.iter().map(|&fact| {
        let offer = offers[fact.value].get(fact.spot.place);
        (fact, offer.map_or(0, |offer: &Offer| offer.price))
    });
    let (mut entry, slow): (Vec<_>, Vec<_>) = priced.partition(|&(_, price)| price < CYCLE);
    let mut taken = vec![0; network.places.len()];
    for (fact, _) in entry.iter().chain(&slow) {
        taken[fact.spot.place] |= 1 << (fact.spot.index % u64::BITS);
    }
    for (Fact { value, spot }, price) in slow {
        if entry.iter().any(|(fact, _)| fact.value == value) {
            continue;
        }
        let free = offers[value]
            .iter()
            .enumerate()
            .map(|(place, offer)| (offer, offer.registers & !taken[place], place));
        let free = free.filter(|&(offer, registers, _)| registers != 0 && offer.price < price);
        entry.push(match free.min_by_key(|(offer, ..)| offer.price) {
            Some((offer, registers, place)) => {
                let spot = Spot {
                    place,
                    index: registers.ilog2(),
                };
                taken[place] |= 1 << spot.index;
                (Fact { value, spot }, offer.price)
            }
            None => (Fact { value, spot }, price),
        });
    }
    Market { entry, offers }
}

fn seller<'a>(
    problem: &'a Problem,
    plan: &Plan,
    edge: (usize, usize),
    rng: &mut Rng,
) -> Seller<'a> {
    let (block, code, buyer) = (
        &problem.blocks[edge.0],
        &plan.blocks[edge.0],
        problem.edge(edge),
    );
    let mut sightings: Vec<_> = code
        .entry
        .iter()
        .map(|fact| (fact.value, fact.spot, 0))
        .collect();
    let mut natural_length = block.floor;
    for issue in &code.issues {
        let Some(Fact { value, spot }) = issue.writes(block) else {
            continue;
        };
        sightings.push((value, spot, issue.lands(block)));
        natural_length = natural_length.max(issue.lands(block));
    }
    // The seller may find a shorter schedule of its own once its demands are eased.
    if rng.bool() {
        natural_length = natural_length.min(code.length.saturating_sub(1).max(block.floor));
    }
    let ratio = block.weight as f64 / problem.blocks[buyer.block].weight.max(1) as f64;
    Seller {
        block: edge.0,
        sources: &buyer.sources,
        promised: plan.demands(problem, edge.0, |successor| successor != buyer.block),
        natural_length,
        cycle_price: (ratio * f64::from(rng.u32(CYCLE..2 * CYCLE))).min(DEAR.into()) as u32,
        sightings,
    }
}

fn offer(
    sellers: &[Seller],
    value: Local,
    place: Place,
    network: &Network,
    rng: &mut Rng,
) -> Offer {
    let (registers, price) = match network.places[place].kind {
        PlaceKind::Memory => (0, 0),
        _ if !network.can_hand_over(place, sellers.len()) => (0, 0),
        PlaceKind::File(_) => (network.places[place].registers, 0),
        PlaceKind::Result(_) | PlaceKind::Bus(_) => (1, 3),
    };
    let mut offer = Offer {
        registers,
        preferred: 0,
        price: price + rng.u32(0..3),
    };
    let mut occupied = 0;
    for seller in sellers {
        let source = seller.sources[value];
        let (mut arrival, mut trip) = (FAR, FAR);
        for &(seen, spot, cycle) in &seller.sightings {
            let bit = u64::from(spot.place == place) << (spot.index % u64::BITS);
            if Some(seen) == source {
                let distance = network.distance(spot.place, place);
                (arrival, trip) = (arrival, trip).min((cycle + distance, distance));
                offer.preferred |= bit;
            } else {
                occupied |= bit;
            }
        }
        for fact in seller
            .promised
            .iter()
            .filter(|fact| fact.spot.place == place)
        {
            let bit = 1 << (fact.spot.index % u64::BITS);
            if Some(fact.value) == source {
                (offer.preferred, trip) = (offer.preferred | bit, 0);
            } else {
                offer.registers &= !bit;
            }
        }
        let late = arrival.saturating_sub(seller.natural_length).min(DEAR);
        offer.price = (offer.price + late * seller.cycle_price + 3 * trip.min(DEAR)).min(DEAR);
    }
    if offer.preferred & offer.registers == 0 {
        offer.preferred = !occupied;
    }
    offer
}
