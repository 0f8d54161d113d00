//! A loop's dependence graph, in which each edge spans some number of iterations.

use crate::problem::DependenceKind::{Data, Order};
use crate::problem::*;
use crate::sat::ValueSource;
use bowyer_machine::lir::Operation;
use bowyer_model::{CopyKind, Effect};
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::smallvec;

/// Longer distances between accesses are taken to be this, so that cycle counts cannot overflow.
const LONGEST_DISTANCE: u32 = 1 << 12;

#[derive(Clone)]
pub struct Body<'a> {
    pub block: &'a BlockProblem,
    /// The block's tasks, then the *exports*: each writes a value that outlives the loop to a file.
    pub tasks: Tasks,
    pub branch: TaskId,
    pub edges: Vec<LoopEdge>,
    /// For each of the block's values, where it comes from. An invariant has no entry.
    pub producers: PrimaryMap<Local, Option<(TaskId, ValueSource)>>,
}

/// Task `to` waits for task `from` of `distance` iterations earlier.
#[derive(Clone, Copy)]
pub struct LoopEdge {
    pub from: TaskId,
    pub to: TaskId,
    pub kind: DependenceKind,
    /// The fewest cycles between the two issues.
    pub gap: u32,
    pub distance: u32,
}

/// What the dependences force at some II.
pub struct Timing {
    /// For each task, its earliest cycle.
    pub heads: PrimaryMap<TaskId, u32>,
    /// For each task, the fewest cycles from its issue to the iteration's end.
    pub tails: PrimaryMap<TaskId, u32>,
    pub critical_path: u32,
}

impl<'a> Body<'a> {
    /// Returns nothing unless the block is a loop with an entry and an exit, and each of its phis
    /// carries a different result from an earlier iteration.
    pub fn new(
        id: Block,
        block: &'a BlockProblem,
        operations: &[Operation],
        network: &Network,
    ) -> Option<Self> {
        let [back, exit] = &block.successors[..] else {
            return None;
        };
        if back.block != id || exit.block == id || block.predecessors.len() < 2 {
            return None;
        }
        let mut producers = block.per_value(None);
        for (task, data) in &block.tasks {
            if let Some(value) = data.result {
                producers[value] = Some((task, ValueSource { value, distance: 0 }));
            }
        }
        for phi in block.live_ins().filter(|&it| block.values[it].is_param) {
            let chain = std::iter::successors(Some(phi), |&value| *back.sources.get(value)?);
            let mut chain = chain.zip(0..=block.live_in as u32);
            let (value, distance) = chain.find(|&(value, _)| !block.is_live_in(value))?;
            let carried = Some((producers[value]?.0, ValueSource { value, distance }));
            if producers.values().any(|it| *it == carried) {
                return None;
            }
            producers[phi] = carried;
        }
        let mut live_out: Vec<Local> = exit
            .passed()
            .filter(|&it| producers[it].is_some())
            .collect();
        live_out.sort_unstable();
        live_out.dedup();
        let mut tasks = block.tasks.clone();
        tasks.extend(live_out.into_iter().map(|value| export(value, network)));
        let (branch, edges) = (block.tasks.last()?.0, Vec::new());
        let mut body = Body {
            block,
            tasks,
            branch,
            edges,
            producers,
        };
        body.add_edges(operations, network);
        Some(body)
    }

    fn add_edges(&mut self, operations: &[Operation], network: &Network) {
        let tasks = &self.tasks;
        let mut add = |from: TaskId, to: TaskId, kind, distance| {
            let gap = tasks[to].gap(&tasks[from], kind, network);
            self.edges.push(LoopEdge {
                from,
                to,
                kind,
                gap,
                distance,
            });
        };
        for (to, task) in tasks {
            for (from, source) in task.uses.iter().filter_map(|&it| self.producers[it]) {
                add(from, to, Data, source.distance);
            }
            if !task.can_speculate && to != self.branch {
                add(self.branch, to, Order(Wait::Issued), 1);
            }
        }
        let pairs = || {
            tasks
                .keys()
                .flat_map(|from| tasks.keys().map(move |to| (from, to)))
        };
        for (from, to) in pairs().filter(|(from, to)| from != to) {
            if let Some(wait) = output_order(&tasks[from], &tasks[to]) {
                add(from, to, Order(wait), u32::from(from > to));
            }
        }
        for (from, to) in pairs().filter(|(from, to)| from != to) {
            if let Some(wait) = memory_order(tasks[from].effect, tasks[to].effect)
                && let Some(distance) =
                    operations[from.index()].overlap(&operations[to.index()], u32::from(from > to))
            {
                add(from, to, Order(wait), distance.min(LONGEST_DISTANCE));
            }
        }
    }

    pub fn is_export(&self, task: TaskId) -> bool {
        task > self.branch
    }

    /// The result that an operand reads, unless it is an invariant.
    pub fn source(&self, operand: Local) -> Option<ValueSource> {
        self.producers[operand].map(|(_, source)| source)
    }

    /// Returns nothing if the II is too short for a recurrence.
    pub fn timing(&self, interval: u32) -> Option<Timing> {
        let heads = self.longest_paths(interval, false).ok()?;
        let tails = self.longest_paths(interval, true).ok()?;
        let critical_path = heads.iter().map(|(it, head)| head + tails[it]).max()?;
        Some(Timing {
            heads,
            tails,
            critical_path,
        })
    }

    /// The heads, or with `backwards` the tails, by the Bellman-Ford algorithm. An edge weighs its gap
    /// less its distance times the II. If the II is too short for a cycle of edges, returns that.
    pub fn longest_paths(
        &self,
        interval: u32,
        backwards: bool,
    ) -> Result<PrimaryMap<TaskId, u32>, Vec<LoopEdge>> {
        let start = |task: &Task| if backwards { task.min_latency() } else { 0 };
        let mut lengths: PrimaryMap<TaskId, u32> = self.tasks.values().map(start).collect();
        // For each task, the last step of its longest path.
        let mut parents: PrimaryMap<TaskId, Option<(TaskId, LoopEdge)>> =
            filled(lengths.len(), None);
        let mut edges: Vec<_> = self.edges.iter().map(|&it| (it.from, it.to, it)).collect();
        if backwards {
            edges = edges
                .into_iter()
                .rev()
                .map(|(a, b, it)| (b, a, it))
                .collect();
        }
        loop {
            let mut changed = None;
            for &(from, to, edge) in &edges {
                let length = (lengths[from] + edge.gap).saturating_sub(edge.distance * interval);
                if length > lengths[to] {
                    (lengths[to], parents[to], changed) = (length, Some((from, edge)), Some(to));
                }
            }
            let Some(task) = changed else {
                return Ok(lengths);
            };
            // A path with more steps than there are tasks has run into a cycle.
            let mut path = std::iter::successors(parents[task], |&(from, _)| parents[from]);
            if let Some((first, _)) = path.nth(lengths.len()) {
                let next =
                    |&(from, _): &(TaskId, LoopEdge)| parents[from].filter(|_| from != first);
                return Err(std::iter::successors(parents[first], next)
                    .map(|it| it.1)
                    .collect());
            }
        }
    }
}

fn export(value: Local, network: &Network) -> Task {
    let choices = network.transfers.values().filter_map(|it| match it.kind {
        CopyKind::Write(unit) if network.places[it.to].has_register_exit => Some(Choice {
            alternative: 0,
            unit,
            resource: it.resource,
            latency: it.latency,
            inputs: it.inputs,
            result: None,
        }),
        _ => None,
    });
    Task {
        effect: Effect::Pure,
        can_speculate: false,
        may_fault: false,
        choices: choices.collect(),
        operands: smallvec![smallvec![value]],
        uses: smallvec![value],
        result: None,
        after: smallvec![],
        head: 0,
        tail: 1,
    }
}
