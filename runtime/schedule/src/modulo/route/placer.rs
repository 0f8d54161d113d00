//! Finds the cheapest unit and cycle for one task, given where all the others are.

use super::mapping::{Mapping, Placement};
use super::paths::{Costs, Onward, UNREACHED};
use super::prices::*;
use crate::modulo::body::LoopEdge;
use crate::problem::*;
use cranelift_entity::{EntityRef, PrimaryMap};
use fastrand::Rng;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// A dependence that is short by more cycles costs no more.
const MOST_SHORTFALL: u32 = 64;

pub struct Placer {
    /// What it costs to break each edge, for each cycle that it is short by.
    pub edge_prices: Vec<u32>,
    /// What it costs each task to meet another in a bank.
    pub bank_prices: PrimaryMap<TaskId, u32>,
    invariant_price: u32,
    pub rng: Rng,
    /// For the task at hand, by the index of its edges: the costs of its operands, and of its readers'.
    onward: Vec<Onward>,
    back: Vec<Costs>,
}

/// The cycles that a task may take.
pub struct Window {
    pub cycles: RangeInclusive<u32>,
    /// What each cycle after the first adds to the price.
    pub delay: u32,
}

/// The edges of the task at hand, each with its index in the body.
#[derive(Default)]
struct Neighbours<'a> {
    /// Data from tasks that are placed.
    producers: SmallVec<[(usize, &'a LoopEdge); 3]>,
    /// Data to tasks that are placed.
    readers: SmallVec<[(usize, &'a LoopEdge); 4]>,
    others: SmallVec<[(usize, &'a LoopEdge); 8]>,
}

/// What the operands of a task on one unit have in common in every cycle.
struct Operands<'a> {
    /// The ports of the unit's file that the invariants leave.
    ports: usize,
    /// Those that come from tasks that are placed.
    routed: SmallVec<[Routed<'a>; 3]>,
}

struct Routed<'a> {
    position: usize,
    inputs: &'a Inputs,
    edge: (usize, &'a LoopEdge),
    costs: &'a Costs,
}

impl<'a> Operands<'a> {
    fn new(
        mapping: &Mapping<'a>,
        task: TaskId,
        choice: ChoiceId,
        producers: &[(usize, &'a LoopEdge)],
        searches: &'a [Onward],
    ) -> Self {
        let (mut ports, mut routed) = (mapping.network.read_ports, SmallVec::new());
        for (position, (value, inputs)) in mapping.operands(task, choice) {
            let is_its = |edge: &LoopEdge| matches!(edge.kind, DependenceKind::Data { operand, .. } if operand == value);
            let mut producers = producers.iter().zip(searches);
            match producers.find(|(edge, _)| is_its(edge.1)) {
                Some((&edge, Onward { costs, .. })) => routed.push(Routed {
                    position,
                    inputs,
                    edge,
                    costs,
                }),
                None => {
                    ports -=
                        usize::from(mapping.body.source(value).is_none() && inputs.state.is_none())
                }
            }
        }
        Operands { ports, routed }
    }
}

impl Placer {
    pub fn new(mapping: &Mapping, seed: u64) -> Self {
        let read = mapping.body.tasks.values().flat_map(|it| &it.uses);
        let invariants: BTreeSet<_> = read
            .filter(|&&it| mapping.body.source(it).is_none())
            .collect();
        Placer {
            edge_prices: vec![LATE_CYCLE; mapping.body.edges.len()],
            bank_prices: filled(mapping.body.tasks.len(), CONFLICT),
            invariant_price: of_invariant(invariants.len()),
            rng: Rng::with_seed(seed),
            onward: Vec::new(),
            back: Vec::new(),
        }
    }

    /// Returns nothing if no unit can read all the task's invariants.
    pub fn place(&mut self, mapping: &mut Mapping, task: TaskId, window: &Window) -> Option<()> {
        let neighbours = self.search(mapping, task, &window.cycles);
        let mut best: Option<(u32, Placement)> = None;
        for choice in mapping.body.tasks[task].choices.keys() {
            let Some(fixed) = self.choice_price(mapping, task, choice) else {
                continue;
            };
            let operands =
                Operands::new(mapping, task, choice, &neighbours.producers, &self.onward);
            for cycle in window.cycles.clone() {
                let (placement, limit) = (
                    Placement { choice, cycle },
                    best.map_or(u32::MAX, |it| it.0),
                );
                let mut price =
                    fixed + (cycle - window.cycles.start()) * window.delay + self.rng.u32(0..NOISE);
                price += self.issue_price(mapping, task, placement);
                if price < limit {
                    price += self.operands_price(mapping, task, placement, &operands);
                }
                if price < limit {
                    price += self.onward_price(mapping, task, placement, &neighbours);
                }
                best = (price < limit).then_some((price, placement)).or(best);
            }
        }
        let (_, placement) = best?;
        let operands = Operands::new(
            mapping,
            task,
            placement.choice,
            &neighbours.producers,
            &self.onward,
        );
        let positions = self.by_gain(mapping, task, placement, &operands);
        mapping.place(task, placement, &positions);
        Some(())
    }

    fn search<'a>(
        &mut self,
        mapping: &mut Mapping<'a>,
        task: TaskId,
        cycles: &RangeInclusive<u32>,
    ) -> Neighbours<'a> {
        let (body, mut found, mut rows) = (mapping.body, Neighbours::default(), 0);
        for entry @ (_, edge) in mapping.edges_of(task) {
            let (other, span) = (
                if edge.to == task { edge.from } else { edge.to },
                edge.distance * mapping.interval,
            );
            let (DependenceKind::Data { result, operand }, Some(placed)) =
                (edge.kind, mapping.placements[other])
            else {
                found.others.push(entry);
                continue;
            };
            let value = body.tasks[edge.from].results[usize::from(result)];
            let (graph, table) = (mapping.graph(value), &mapping.table);
            if edge.to == task {
                let search = spare(&mut self.onward, found.producers.len());
                search.search(graph, table, &mapping.trees[value], cycles.end() + span);
                rows += search.costs.rows();
                found.producers.push(entry);
            } else {
                let inputs = body.tasks[other].inputs_of(placed.choice, operand, mapping.network);
                let inputs = inputs.places_given_port(mapping.has_port(other, placed.choice));
                let costs = spare(&mut self.back, found.readers.len());
                costs.search_back(
                    graph,
                    table,
                    inputs,
                    [cycles.start() + 1, placed.cycle + span],
                );
                rows += costs.rows();
                found.readers.push(entry);
            }
        }
        mapping.rows += (rows + cycles.clone().count()) as u64;
        found
    }

    /// What a choice costs in any cycle.
    fn choice_price(&self, mapping: &Mapping, task: TaskId, choice: ChoiceId) -> Option<u32> {
        let (mut price, mut ports) = (0, 0);
        for (_, (value, inputs)) in mapping.operands(task, choice) {
            if mapping.body.source(value).is_none() {
                let place = mapping.invariant_place(value, inputs)?;
                ports += usize::from(inputs.state.is_none());
                if mapping
                    .invariants
                    .get(&(value, place))
                    .is_none_or(|&it| it == 0)
                {
                    let prices =
                        (0..mapping.interval).map(|it| mapping.table.row(it)[place.index()]);
                    price += self.invariant_price + prices.max().unwrap_or(0);
                }
            }
        }
        (ports <= mapping.network.read_ports).then_some(price)
    }

    fn issue_price(
        &self,
        mapping: &Mapping,
        task: TaskId,
        Placement { choice, cycle }: Placement,
    ) -> u32 {
        let (choice, table) = (&mapping.body.tasks[task].choices[choice], &mapping.table);
        let landing = |it: &Landing| table.row(cycle + it.latency)[it.place.index()];
        table.price(&choice.reservation, cycle)
            + choice.landings.iter().map(landing).sum::<u32>()
            + mapping.bank_conflicts(task, cycle) * self.bank_prices[task]
    }

    /// What an operand costs without a port of the file, and how much a port would save.
    fn operand_price(
        &self,
        mapping: &Mapping,
        task: TaskId,
        placement: Placement,
        operand: &Routed,
    ) -> (u32, u32) {
        let Routed {
            inputs,
            edge,
            costs,
            ..
        } = *operand;
        let row = costs.row_if_any(placement.cycle + edge.1.distance * mapping.interval);
        let cost = |place: Place| row.map_or(UNREACHED, |it| it[place.index()]);
        let mut bypass = (inputs.bypasses.iter()).fold(UNREACHED, |least, &it| least.min(cost(it)));
        let file = inputs.file.map_or(UNREACHED, cost);
        if bypass == UNREACHED {
            bypass = self.break_price(mapping, edge, task, placement, 1)
                + if file < UNREACHED { file } else { 0 };
        }
        (bypass, bypass.saturating_sub(file))
    }

    fn operands_price(
        &self,
        mapping: &Mapping,
        task: TaskId,
        placement: Placement,
        operands: &Operands,
    ) -> u32 {
        let prices =
            (operands.routed.iter()).map(|it| self.operand_price(mapping, task, placement, it));
        if operands.routed.len() <= operands.ports {
            return prices.map(|(price, gain)| price - gain).sum();
        }
        let mut prices: SmallVec<[_; 4]> = prices.collect();
        prices.sort_unstable_by_key(|it| Reverse(it.1));
        let gains = prices[..operands.ports].iter().map(|it| it.1);
        prices.iter().map(|it| it.0).sum::<u32>() - gains.sum::<u32>()
    }

    /// The positions of all the operands, those that gain most by a port of the file first.
    fn by_gain(
        &self,
        mapping: &Mapping,
        task: TaskId,
        placement: Placement,
        operands: &Operands,
    ) -> SmallVec<[usize; 3]> {
        let gain = |position| {
            let routed = operands.routed.iter().find(|it| it.position == position);
            routed.map_or(0, |it| self.operand_price(mapping, task, placement, it).1)
        };
        let count = mapping.body.tasks[task].reads(placement.choice).len();
        let mut gains: SmallVec<[_; 3]> = (0..count).map(|it| (gain(it), it)).collect();
        gains.sort_unstable_by(|a, b| b.cmp(a));
        gains.iter().map(|it| it.1).collect()
    }

    /// Of the routes to its readers, and of its other edges.
    fn onward_price(
        &self,
        mapping: &Mapping,
        task: TaskId,
        placement: Placement,
        neighbours: &Neighbours,
    ) -> u32 {
        let (tasks, interval) = (&mapping.body.tasks, mapping.interval);
        let own = &tasks[task].choices[placement.choice];
        let (mut price, mut routes, mut longest) = (0, 0, 0);
        for (&entry @ (_, edge), costs) in neighbours.readers.iter().zip(&self.back) {
            let DependenceKind::Data { result, .. } = edge.kind else {
                continue;
            };
            let Landing { place, latency } = own.landings[usize::from(result)];
            match costs.get(place, placement.cycle + latency) {
                UNREACHED => price += self.break_price(mapping, entry, task, placement, 1),
                cost => {
                    let read = mapping.placements[edge.to].map_or(0, |it| it.cycle)
                        + edge.distance * interval;
                    let cost = cost
                        + (read - placement.cycle - latency).saturating_sub(1) / interval
                            * PASSING_ON;
                    (routes, longest) = (routes + cost, longest.max(cost));
                }
            }
        }
        for &entry @ (_, edge) in &neighbours.others {
            if !edge.kind.is_data() || edge.from == edge.to {
                price += self.break_price(mapping, entry, task, placement, 0);
            } else if edge.from == task {
                let reader = &tasks[edge.to];
                let gaps = reader
                    .choices
                    .keys()
                    .map(|it| reader.gap_before(it, edge.kind, mapping.network)(own));
                price += (gaps.min().unwrap_or(0) - edge.kind.delay(own, 0)).min(MOST_SHORTFALL)
                    * DISTANCE;
            }
        }
        // Routes to several readers share some of their steps.
        price + longest + (routes - longest) * 5 / 8
    }

    /// The price of an edge that is short by at least so many cycles. It is 0 if its other end is not placed.
    fn break_price(
        &self,
        mapping: &Mapping,
        (index, edge): (usize, &LoopEdge),
        task: TaskId,
        placement: Placement,
        least: u32,
    ) -> u32 {
        let end = |it: TaskId| {
            if it == task {
                Some(placement)
            } else {
                mapping.placements[it]
            }
        };
        let shortfall = end(edge.from)
            .zip(end(edge.to))
            .map(|(from, to)| mapping.shortfall(edge, from, to));
        match shortfall.map_or(0, |it| it.clamp(least, MOST_SHORTFALL)) {
            0 => 0,
            cycles => cycles * self.edge_prices[index] + BROKEN_EDGE,
        }
    }
}

/// The entry with this index, which is at most one past the last.
fn spare<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}
