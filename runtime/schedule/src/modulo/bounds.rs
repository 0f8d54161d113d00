//! The two lower bounds on a loop's II, ResMII and RecMII, and what sets each.

use super::body::Body;
use crate::problem::{Access, Choice, Network, Task, TaskId};
use bowyer_machine::lir::{LoopOutcome, Precedence, Scarce, Shortage};
use bowyer_model::UnitId;
use std::collections::BTreeSet;

/// The bounds, as the outcome of a loop that is not pipelined.
pub fn bounds(body: &Body, network: &Network) -> LoopOutcome {
    let shortages = banks(body)
        .into_iter()
        .chain(long_immediates(body, network))
        .chain(units(body));
    let (resource_bound, shortage) = shortages
        .max_by_key(|it| it.0)
        .expect("a loop has a branch");
    let (recurrence_bound, recurrence) = longest_recurrence(body);
    let mut unrouted = body.clone();
    for edge in &mut unrouted.edges {
        edge.gap = edge.kind.min_delay(&body.tasks[edge.from]);
    }
    LoopOutcome {
        interval: None,
        restarted_trips: 0,
        oversized: None,
        resource_bound,
        shortage,
        recurrence_bound,
        recurrence,
        unrouted_recurrence_bound: longest_recurrence(&unrouted).0,
    }
}

fn bound(cycles: u32, scarce: Scarce, tasks: impl IntoIterator<Item = TaskId>) -> (u32, Shortage) {
    let operations = tasks.into_iter().map(TaskId::as_u32).collect();
    (cycles, Shortage { scarce, operations })
}

/// For each set of units, the cycles that they need for the operations that only they can run.
fn units(body: &Body) -> Vec<(u32, Shortage)> {
    let units_of =
        |task: &Task| -> BTreeSet<UnitId> { task.choices.values().map(|it| it.unit).collect() };
    let tasks = &body.block.tasks;
    let occupancy = |id: TaskId| tasks[id].least(Choice::occupancy);
    let mut bounds = Vec::new();
    for units in tasks.values().map(units_of).collect::<BTreeSet<_>>() {
        let confined: Vec<TaskId> = tasks
            .keys()
            .filter(|&it| units_of(&tasks[it]).is_subset(&units))
            .collect();
        let count = units.len() as u32;
        let scarce = |tasks: &[TaskId]| Scarce::Units {
            units: units.iter().copied().collect(),
            occupancies: tasks.iter().map(|&it| occupancy(it)).collect(),
        };
        let total: u32 = confined.iter().map(|&it| occupancy(it)).sum();
        bounds.push(bound(
            total.div_ceil(count),
            scarce(&confined),
            confined.clone(),
        ));
        // An operation runs on one unit in every iteration, so a long one cannot be shared out.
        for least in confined
            .iter()
            .map(|&it| occupancy(it))
            .filter(|&it| it > 1)
            .collect::<BTreeSet<_>>()
        {
            let long: Vec<TaskId> = confined
                .iter()
                .copied()
                .filter(|&it| occupancy(it) >= least)
                .collect();
            bounds.push(bound(
                (long.len() as u32).div_ceil(count) * least,
                scarce(&long),
                long,
            ));
        }
    }
    bounds
}

fn long_immediates(body: &Body, network: &Network) -> Option<(u32, Shortage)> {
    let (fields, tasks) = (network.long_immediates?, &body.block.tasks);
    let needs = |id: &TaskId| tasks[*id].least(|it| it.reservation.total(fields));
    let count: u32 = tasks.keys().map(|it| needs(&it)).sum();
    let cycles = count.div_ceil(network.capacities[fields].into());
    Some(bound(
        cycles,
        Scarce::LongImmediates { count },
        tasks.keys().filter(|it| needs(it) > 0),
    ))
}

/// Accesses that all meet in a bank, whichever iterations they belong to, need a cycle each.
fn banks(body: &Body) -> Option<(u32, Shortage)> {
    let tasks = body.block.tasks.iter();
    let accesses: Vec<(TaskId, Access)> = tasks
        .filter_map(|(id, it)| Some((id, it.access?)))
        .collect();
    let clique = |first: usize| {
        let mut members: Vec<(TaskId, Access)> = Vec::new();
        for &(id, access) in &accesses[first..] {
            if members.iter().all(|(_, other)| other.always_meets(&access)) {
                members.push((id, access));
            }
        }
        bound(
            members.len() as u32,
            Scarce::Bank,
            members.iter().map(|it| it.0),
        )
    };
    (0..accesses.len()).map(clique).max_by_key(|it| it.0)
}

/// The bound, and the cycle of dependences that sets it.
fn longest_recurrence(body: &Body) -> (u32, Vec<Precedence>) {
    // Each cycle that is too long for the II raises it to what that cycle needs.
    let (mut bound, mut cycle) = (1, Vec::new());
    while let Err(edges) = body.longest_paths(bound, false) {
        let cycles: u32 = edges.iter().map(|edge| edge.gap).sum();
        bound = cycles.div_ceil(edges.iter().map(|edge| edge.distance).sum());
        cycle = edges;
    }
    let precedences = cycle.iter().rev().map(|edge| Precedence {
        from: edge.from.as_u32(),
        to: edge.to.as_u32(),
        distance: edge.distance,
        through_memory: !edge.kind.is_data() && edge.from != body.branch,
    });
    (bound, precedences.collect())
}
