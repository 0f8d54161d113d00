//! The two lower bounds on a loop's interval, and what sets each.

use super::body::{Body, Edge};
use crate::tasks::{Task, Wait};
use bowyer_machine::lir::{LoopOutcome, Precedence};
use bowyer_model::UnitId;

pub struct Bounds {
    resource: u32,
    /// The units that set the resource bound, and the tasks that only they can run.
    units: Vec<UnitId>,
    crowd: Vec<usize>,
    recurrence: u32,
    unrouted_recurrence: u32,
    cycle: Vec<Edge>,
}

impl Bounds {
    pub fn new(body: &Body) -> Self {
        let units_of = |task: &Task| {
            let mut units: Vec<UnitId> = task.choices.iter().map(|choice| choice.unit).collect();
            units.sort_unstable();
            units.dedup();
            units
        };
        let able: Vec<Vec<UnitId>> = body.tasks[..=body.branch].iter().map(units_of).collect();
        let mut groups = able.clone();
        groups.sort();
        groups.dedup();
        let crowds = groups.into_iter().map(|units| {
            let is_confined = |&task: &usize| able[task].iter().all(|unit| units.contains(unit));
            let crowd: Vec<usize> = (0..able.len()).filter(is_confined).collect();
            (crowd.len().div_ceil(units.len()) as u32, units, crowd)
        });
        let (resource, units, crowd) = crowds.max_by_key(|group| group.0).unwrap_or_default();
        let (recurrence, cycle) = recurrence_bound(body);
        let mut unrouted = body.clone();
        for edge in unrouted
            .edges
            .iter_mut()
            .filter(|it| it.kind == Wait::Value)
        {
            edge.gap = body.tasks[edge.from].least_latency();
        }
        Bounds {
            resource,
            units,
            crowd,
            recurrence,
            unrouted_recurrence: recurrence_bound(&unrouted).0,
            cycle,
        }
    }

    pub fn least(&self) -> u32 {
        self.resource.max(self.recurrence)
    }

    pub fn outcome(&self, body: &Body, interval: Option<u32>) -> LoopOutcome {
        let precedence = |edge: &Edge| Precedence {
            from: edge.from as u32,
            to: edge.to as u32,
            distance: edge.distance,
            through_memory: edge.kind != Wait::Value && edge.from != body.branch,
        };
        LoopOutcome {
            interval,
            resource_bound: self.resource,
            busiest_units: self.units.clone(),
            their_operations: self.crowd.iter().map(|&task| task as u32).collect(),
            recurrence_bound: self.recurrence,
            unrouted_recurrence_bound: self.unrouted_recurrence,
            recurrence: self.cycle.iter().rev().map(precedence).collect(),
        }
    }
}

/// The least interval that the dependences allow, and the cycle of edges that sets it.
fn recurrence_bound(body: &Body) -> (u32, Vec<Edge>) {
    // Each cycle that is too long for the interval raises it to what that cycle needs.
    let (mut recurrence, mut cycle) = (1, Vec::new());
    while let Err(edges) = body.longest_paths(recurrence, false) {
        let (cycles, iterations) = edges.iter().fold((0, 0), |sum, edge| {
            (sum.0 + edge.gap, sum.1 + edge.distance)
        });
        (recurrence, cycle) = (cycles.div_ceil(iterations), edges);
    }
    (recurrence, cycle)
}
