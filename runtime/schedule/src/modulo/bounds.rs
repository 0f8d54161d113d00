//! The two lower bounds on a loop's II, ResMII and RecMII, and what sets each.

use super::body::Body;
use crate::problem::{DependenceKind, Task};
use bowyer_machine::lir::{LoopOutcome, Precedence};
use bowyer_model::UnitId;

/// The bounds, as the outcome of a loop that is not pipelined.
pub fn bounds(body: &Body) -> LoopOutcome {
    let (resource_bound, busiest_units, their_operations) = resource_bound(body);
    let (recurrence_bound, recurrence) = longest_recurrence(body);
    let mut unrouted = body.clone();
    for edge in &mut unrouted.edges {
        edge.gap = edge.kind.min_delay(body.tasks[edge.from].min_latency());
    }
    LoopOutcome {
        interval: None,
        resource_bound,
        busiest_units,
        their_operations,
        recurrence_bound,
        recurrence,
        unrouted_recurrence_bound: longest_recurrence(&unrouted).0,
    }
}

/// The bound, the units that set it, and the operations that only they can run.
fn resource_bound(body: &Body) -> (u32, Vec<UnitId>, Vec<u32>) {
    let units_of = |task: &Task| {
        let mut units: Vec<UnitId> = task.choices.values().map(|it| it.unit).collect();
        units.sort_unstable();
        units.dedup();
        units
    };
    let able: Vec<Vec<UnitId>> = body.block.tasks.values().map(units_of).collect();
    let groups: std::collections::BTreeSet<_> = able.iter().collect();
    let bounds = groups.into_iter().map(|units| {
        let confined = (able.iter().zip(0..)).filter(|it| it.0.iter().all(|u| units.contains(u)));
        let confined: Vec<u32> = confined.map(|(_, operation)| operation).collect();
        (
            confined.len().div_ceil(units.len()) as u32,
            units.clone(),
            confined,
        )
    });
    bounds.max_by_key(|it| it.0).unwrap_or_default()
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
        through_memory: edge.kind != DependenceKind::Data && edge.from != body.branch,
    });
    (bound, precedences.collect())
}
