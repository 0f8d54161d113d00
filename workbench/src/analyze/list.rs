//! The classic schedules of one block: as soon as possible, as late as possible, and by list.
//!
//! The list scheduler is that of Roel Jordans' "IR optimizations and program analysis" (2016).

use bowyer_model::{Effect, UnitId};
use bowyer_runtime::inspect::{Choice, Dependence, Node, Wait};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A block on a machine with no limits, where each operation has its least latency.
pub struct Timing {
    pub asap: Vec<u32>,
    pub alap: Vec<u32>,
    pub critical_path: u32,
}

impl Timing {
    pub fn new(nodes: &[Node]) -> Timing {
        let mut asap = Vec::with_capacity(nodes.len());
        for node in nodes {
            let ready = |it: &Dependence| asap[it.on] + least_gap(nodes, it);
            asap.push(node.after.iter().map(ready).max().unwrap_or(0));
        }
        let ends = nodes.iter().zip(&asap).map(|(it, at)| at + latency(it));
        let critical_path = ends.max().unwrap_or(0);
        let mut alap: Vec<u32> = nodes.iter().map(|it| critical_path - latency(it)).collect();
        for (index, node) in nodes.iter().enumerate().rev() {
            for it in &node.after {
                alap[it.on] = alap[it.on].min(alap[index] - least_gap(nodes, it));
            }
        }
        Timing {
            asap,
            alap,
            critical_path,
        }
    }

    /// The longest path from an operation's issue to the block's end.
    pub fn distance_to_sink(&self, node: usize) -> u32 {
        self.critical_path - self.alap[node]
    }
}

pub fn units_of(node: &Node) -> impl Iterator<Item = UnitId> {
    node.choices.iter().map(|it| it.unit)
}

/// The cycles until an operation is wholly done, on the quickest unit that can run it.
pub fn latency(node: &Node) -> u32 {
    least(node, Choice::span)
}

/// The fewest cycles for which an operation takes a unit.
pub fn occupancy(node: &Node) -> u32 {
    least(node, |it| it.occupancy)
}

fn least(node: &Node, cycles: impl Fn(&Choice) -> u32) -> u32 {
    node.choices.iter().map(cycles).min().unwrap_or(1)
}

fn least_gap(nodes: &[Node], dependence: &Dependence) -> u32 {
    least(&nodes[dependence.on], |it| gap(dependence, it))
}

/// The cycles from the issue of the earlier operation to that of the later.
fn gap(dependence: &Dependence, earlier: &Choice) -> u32 {
    match (dependence.wait, dependence.result) {
        (Wait::Landed, Some(result)) => earlier.latencies[result],
        (Wait::Landed, None) => earlier.effect_latency,
        (Wait::Issued | Wait::InOrder, _) => 1,
        (Wait::NotBefore, _) => 0,
    }
}

/// The resources that are still free in the current cycle.
pub trait Resources {
    fn next_cycle(&mut self);
    fn is_full(&self) -> bool;
    /// Reserves what the operation needs, if that is free, and returns its timing there.
    fn take<'n>(&mut self, node: &'n Node) -> Option<&'n Choice>;
}

/// Pipelined units that are all alike, of which only some can reach memory in one cycle.
pub struct IdealMachine {
    limits: (usize, usize),
    units: usize,
    ports: usize,
}

impl IdealMachine {
    pub fn new(units: usize, ports: usize) -> Self {
        IdealMachine {
            limits: (units, ports),
            units,
            ports,
        }
    }
}

impl Resources for IdealMachine {
    fn next_cycle(&mut self) {
        (self.units, self.ports) = self.limits;
    }

    fn is_full(&self) -> bool {
        self.units == 0
    }

    fn take<'n>(&mut self, node: &'n Node) -> Option<&'n Choice> {
        let is_access = matches!(node.effect, Effect::Load | Effect::Store);
        self.ports = self.ports.checked_sub(is_access.into())?;
        self.units -= 1;
        node.choices.iter().min_by_key(|it| it.span())
    }
}

/// A tile's own units, if every result reached every unit at once.
pub struct FreeRouting<'a> {
    /// A unit that is not limited stands for any number of its kind.
    is_limited: &'a dyn Fn(UnitId) -> bool,
    /// For each unit that the block can use, how many of its operations can run there.
    demand: BTreeMap<UnitId, usize>,
    /// The units that are taken, each with the cycles until it is free.
    busy: BTreeMap<UnitId, u32>,
}

impl<'a> FreeRouting<'a> {
    pub fn new(nodes: &[Node], is_limited: &'a dyn Fn(UnitId) -> bool) -> Self {
        let mut demand = BTreeMap::new();
        for unit in nodes.iter().flat_map(units_of) {
            *demand.entry(unit).or_default() += 1;
        }
        let busy = BTreeMap::new();
        FreeRouting {
            is_limited,
            demand,
            busy,
        }
    }
}

impl Resources for FreeRouting<'_> {
    fn next_cycle(&mut self) {
        self.busy.retain(|_, cycles| {
            *cycles -= 1;
            *cycles > 0
        });
    }

    fn is_full(&self) -> bool {
        self.busy.len() == self.demand.len()
    }

    /// Of the quickest free units, takes the one that the other operations need least.
    fn take<'n>(&mut self, node: &'n Node) -> Option<&'n Choice> {
        let free = node
            .choices
            .iter()
            .filter(|it| !self.busy.contains_key(&it.unit));
        let choice =
            free.min_by_key(|it| (it.span(), (self.is_limited)(it.unit), self.demand[&it.unit]))?;
        if (self.is_limited)(choice.unit) {
            self.busy.insert(choice.unit, choice.occupancy);
        }
        Some(choice)
    }
}

pub struct ListSchedule {
    /// When each operation issues.
    pub cycles: Vec<u32>,
    /// The cycles until the last result has landed.
    pub length: u32,
}

/// Fills cycle after cycle with the ready operations that are furthest from the block's end; among
/// equals, the first in the program. The terminator waits until all others have issued, and, since
/// there is no delay slot, until the block's last cycle.
pub fn list_schedule(
    nodes: &[Node],
    timing: &Timing,
    resources: &mut dyn Resources,
) -> ListSchedule {
    let mut successors = vec![Vec::new(); nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        (node.after.iter()).for_each(|it| successors[it.on].push((index, it)));
    }
    let mut unmet: Vec<usize> = nodes.iter().map(|node| node.after.len()).collect();
    let mut earliest = vec![0; nodes.len()];
    // Operations whose predecessors have all issued, by the cycle in which they become ready.
    let roots = (0..nodes.len()).filter(|&node| unmet[node] == 0);
    let mut waiting = BTreeMap::from([(0, roots.collect::<Vec<_>>())]);
    let is_terminator = |node: usize| nodes[node].effect == Effect::Branch;
    let rank = |node| {
        (
            is_terminator(node),
            Reverse(timing.distance_to_sink(node)),
            node,
        )
    };
    let mut ready = BTreeSet::new();
    let mut schedule = ListSchedule {
        cycles: vec![0; nodes.len()],
        length: 0,
    };
    let (mut cycle, mut left) = (0, nodes.len());
    while left > 0 {
        ready.extend(waiting.remove(&cycle).into_iter().flatten().map(rank));
        resources.next_cycle();
        let mut issued = Vec::new();
        for &(.., node) in &ready {
            if resources.is_full() || is_terminator(node) && left > 1 {
                break;
            }
            if let Some(choice) = resources.take(&nodes[node]) {
                issued.push((node, choice));
                left -= 1;
            }
        }
        for (node, taken) in issued {
            ready.remove(&rank(node));
            schedule.cycles[node] = cycle;
            schedule.length = schedule.length.max(cycle + taken.span());
            for &(later, dependence) in &successors[node] {
                let lands_later = match dependence.wait {
                    Wait::InOrder => (taken.effect_latency + 1)
                        .saturating_sub(least(&nodes[later], |it| it.effect_latency)),
                    _ => 0,
                };
                earliest[later] =
                    earliest[later].max(cycle + gap(dependence, taken).max(lands_later).max(1));
                unmet[later] -= 1;
                if unmet[later] == 0 {
                    waiting.entry(earliest[later]).or_default().push(later);
                }
            }
        }
        cycle += 1;
    }
    if let Some(last) = (0..nodes.len()).next_back().filter(|&it| is_terminator(it)) {
        schedule.cycles[last] = schedule.length - latency(&nodes[last]);
    }
    schedule
}
