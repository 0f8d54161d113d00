//! Estimates what it would cost a block's predecessors to leave each value in each place, so that
//! the block can choose its own entry.

use super::prices::{CYCLE, EntryOption, EntryOptions};
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use fastrand::Rng;

/// A price that a route pays only if it has no other way.
const PROHIBITIVE: u32 = 64 * CYCLE;

/// A predecessor, as far as its end is concerned.
struct Predecessor<'a> {
    block: &'a BlockProblem,
    sources: &'a PrimaryMap<Local, Option<Local>>,
    /// What its pins and its other successor expect.
    other_exit: Vec<Binding>,
    /// Its length if it had nothing to deliver.
    natural_length: u32,
    /// The price of making it one cycle longer.
    cycle_price: u32,
    /// Where and when each value first appears in it.
    definitions: Vec<(Binding, u32)>,
}

/// Returns the block's entry with a price for each binding, and the options that it has besides.
pub fn price_entry(
    problem: &Problem,
    plan: &Plan,
    id: Block,
    network: &Network,
    rng: &mut Rng,
) -> (Vec<(Binding, u32)>, EntryOptions) {
    let block = &problem.blocks[id];
    let predecessor = |&edge: &Edge| Predecessor::new(problem, plan, edge, rng);
    let predecessors: Vec<_> = block.predecessors.iter().map(predecessor).collect();
    let mut is_read = block.per_value(false);
    block.uses().for_each(|value| is_read[value] = true);
    // A value that only passes through both this block and its predecessors stays where it is.
    let options_of = |value: Local| {
        let computes =
            |it: &Predecessor| it.sources[value].is_some_and(|v| !it.block.is_live_in(v));
        if !(is_read[value] || block.values[value].is_param || predecessors.iter().any(computes)) {
            return PrimaryMap::new();
        }
        let routes = block.routes(value, network);
        let option = |place| option(&predecessors, value, place, routes, network, rng);
        network.places.keys().map(option).collect()
    };
    let options = block.live_ins().map(options_of).collect();
    (
        cheaper_entry(&plan.blocks[id].entry, &options, network),
        options,
    )
}

/// Prices the present bindings, and replaces those that delay a predecessor where it can.
fn cheaper_entry(
    present: &[Binding],
    options: &EntryOptions,
    network: &Network,
) -> Vec<(Binding, u32)> {
    let mut taken = network.per_place(0);
    let priced = present.iter().map(|&it| {
        taken[it.cell.place] |= it.cell.bit();
        (
            it,
            options[it.value]
                .get(it.cell.place)
                .map_or(0, |option| option.price),
        )
    });
    let (mut entry, slow): (Vec<_>, Vec<_>) = priced.partition(|&(_, price)| price < CYCLE);
    for (Binding { value, mut cell }, mut price) in slow {
        if entry.iter().any(|(kept, _)| kept.value == value) {
            continue;
        }
        for (place, option) in &options[value] {
            if let Some(index) = (option.registers & !taken[place]).checked_ilog2()
                && option.price < price
            {
                (cell, price) = (Cell { place, index }, option.price);
            }
        }
        taken[cell.place] |= cell.bit();
        entry.push((Binding { value, cell }, price));
    }
    entry
}

impl<'a> Predecessor<'a> {
    fn new(problem: &'a Problem, plan: &Plan, edge: Edge, rng: &mut Rng) -> Self {
        let (block, code) = (&problem.blocks[edge.from], &plan.blocks[edge.from]);
        let on_entry = code.entry.iter().map(|&binding| (binding, 0));
        let definitions: Vec<_> = on_entry
            .chain(code.issues.iter().flat_map(|it| it.writes(&block.tasks)))
            .collect();
        let mut natural_length = definitions
            .iter()
            .fold(block.min_length, |most, it| most.max(it.1));
        // It may find a shorter schedule once less is asked of it.
        if rng.bool() {
            natural_length =
                natural_length.min(code.length.saturating_sub(1).max(block.min_length));
        }
        let successor = problem.edge(edge);
        let ratio = block.weight as f64 / problem.blocks[successor.block].weight.max(1) as f64;
        let cycle_price = ratio * f64::from(rng.u32(CYCLE..2 * CYCLE));
        Predecessor {
            block,
            sources: &successor.sources,
            other_exit: plan.exit_towards(problem, edge.from, |it| it != successor.block),
            natural_length,
            cycle_price: cycle_price.min(PROHIBITIVE.into()) as u32,
            definitions,
        }
    }
}

fn option(
    predecessors: &[Predecessor],
    value: Local,
    place: Place,
    routes: &Routes,
    network: &Network,
    rng: &mut Rng,
) -> EntryOption {
    let (mut registers, mut price) = match network.places[place].kind {
        PlaceKind::Memory => (0, 0),
        _ if !routes.admits(place) => (0, 0),
        _ if !network.can_enter_in(place, predecessors.len()) => (0, 0),
        PlaceKind::File(_) | PlaceKind::State(_) => (network.places[place].registers, 0),
        PlaceKind::Result(_) | PlaceKind::Bus(_) => (1, 3),
    };
    price += rng.u32(0..3);
    let (mut preferred, mut occupied) = (0, 0);
    for predecessor in predecessors {
        let source = predecessor.sources[value];
        let (mut arrival, mut route) = (UNREACHABLE, UNREACHABLE);
        for &(Binding { value, cell }, cycle) in &predecessor.definitions {
            let bit = if cell.place == place { cell.bit() } else { 0 };
            if Some(value) == source {
                let distance = predecessor
                    .block
                    .routes(value, network)
                    .distance(cell.place, place);
                (arrival, route) = (arrival, route).min((cycle + distance, distance));
                preferred |= bit;
            } else {
                occupied |= bit;
            }
        }
        for other in (predecessor.other_exit.iter()).filter(|it| it.cell.place == place) {
            if Some(other.value) == source {
                (preferred, route) = (preferred | other.cell.bit(), 0);
            } else {
                registers &= !other.cell.bit();
            }
        }
        let delay = arrival.saturating_sub(predecessor.natural_length);
        price += delay.min(PROHIBITIVE) * predecessor.cycle_price + 3 * route.min(PROHIBITIVE);
        price = price.min(PROHIBITIVE);
    }
    if preferred & registers == 0 {
        preferred = !occupied;
    }
    EntryOption {
        registers,
        preferred,
        price,
    }
}
