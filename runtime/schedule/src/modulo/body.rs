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
    pub producers: PrimaryMap<Local, Option<Producer>>,
    /// The destinations that outlive the loop in their own registers, and so have no export.
    pub left_in_place: Vec<Local>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Producer {
    pub task: TaskId,
    /// The index among its results.
    pub result: u8,
    pub source: ValueSource,
}

/// Task `to` waits for task `from` of `distance` iterations earlier.
#[derive(Clone, Copy, PartialEq)]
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
        let producers = producers(block, back)?;
        let mut body = Body {
            block,
            tasks: block.tasks.clone(),
            branch: block.tasks.last()?.0,
            edges: Vec::new(),
            producers,
            left_in_place: Vec::new(),
        };
        body.read_sources(network);
        for value in body.live_out() {
            let task = export(
                value,
                block.values[body.source(value)?.value].class,
                block.values[value].class,
                network,
            );
            body.tasks
                .push(Some(task).filter(|it| !it.choices.is_empty())?);
        }
        body.add_edges(operations, network);
        Some(body)
    }

    /// The same loop without exports for the destinations that it carries, if it has any that outlive
    /// it. An accumulator then needs no move, but nothing that writes its state may run ahead.
    pub fn leaving_in_place(&self, operations: &[Operation], network: &Network) -> Option<Self> {
        let is_carried_destination = |&value: &Local| {
            let is_carried = self.block.successors[0].passed().any(|it| it == value);
            self.producers[value].is_some_and(|it| {
                let is_destination = it.result >= self.tasks[it.task].has_result_register.into();
                is_carried && is_destination && it.source.distance == 0
            })
        };
        let mut left_in_place = self.live_out();
        left_in_place.retain(is_carried_destination);
        let is_kept = |(id, task): &(TaskId, &Task)| {
            !self.is_export(*id) || !left_in_place.contains(&task.uses[0])
        };
        let mut tasks: Tasks = self
            .tasks
            .iter()
            .filter(is_kept)
            .map(|it| it.1.clone())
            .collect();
        let state = |value: Local| self.block.values[value].state;
        let may_overwrite = |&result: &Local| {
            (left_in_place.iter())
                .any(|&it| it == result || state(it).is_some() && state(it) == state(result))
        };
        for task in tasks.values_mut().filter(|it| it.has_destinations()) {
            task.can_speculate &= !task.results.iter().any(may_overwrite);
        }
        (!left_in_place.is_empty()).then(|| {
            let mut body = Body {
                tasks,
                left_in_place,
                edges: Vec::new(),
                ..self.clone()
            };
            body.add_edges(operations, network);
            body
        })
    }

    /// The values that the loop makes and leaves, sorted.
    fn live_out(&self) -> Vec<Local> {
        let passed = self.block.successors[1].passed();
        let mut values: Vec<Local> = passed.filter(|&it| self.producers[it].is_some()).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// An operand that is a phi is routed from its source, which may lie where the phi could not.
    fn read_sources(&mut self, network: &Network) {
        for Task {
            choices, operands, ..
        } in self.tasks.values_mut()
        {
            for choice in choices.values_mut() {
                let operands = &operands[usize::from(choice.alternative)];
                for (inputs, &operand) in choice.inputs.iter_mut().zip(operands) {
                    let value = self.producers[operand].map_or(operand, |it| it.source.value);
                    *inputs = network.with_class(*inputs, self.block.values[value].class);
                }
            }
        }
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
            for &operand in &task.uses {
                if let Some(Producer {
                    task,
                    result,
                    source,
                }) = self.producers[operand]
                {
                    add(task, to, Data { result, operand }, source.distance);
                }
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
        self.producers[operand].map(|it| it.source)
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
        let start = |task: &Task| if backwards { task.min_span() } else { 0 };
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

/// Returns nothing unless each phi carries a different result.
fn producers(
    block: &BlockProblem,
    back: &Successor,
) -> Option<PrimaryMap<Local, Option<Producer>>> {
    let mut producers = block.per_value(None);
    for (task, data) in &block.tasks {
        for (&value, result) in data.results.iter().zip(0..) {
            let source = ValueSource { value, distance: 0 };
            producers[value] = Some(Producer {
                task,
                result,
                source,
            });
        }
    }
    for phi in block.live_ins().filter(|&it| block.values[it].is_param) {
        let chain = std::iter::successors(Some(phi), |&value| *back.sources.get(value)?);
        let mut chain = chain.zip(0..=block.live_in as u32);
        let (value, distance) = chain.find(|&(value, _)| !block.is_live_in(value))?;
        let source = ValueSource { value, distance };
        let carried = Some(Producer {
            source,
            ..producers[value]?
        });
        if producers.values().any(|it| *it == carried) {
            return None;
        }
        producers[phi] = carried;
    }
    Some(producers)
}

/// The write of a value of class `own`, whose source is of class `source`, to a file.
fn export(value: Local, source: ValueClass, own: ValueClass, network: &Network) -> Task {
    let routes = network.routes(own);
    let choices = network
        .transfers
        .iter()
        .filter_map(|(id, it)| match it.kind {
            CopyKind::Write(unit) if routes.allows(id) && routes.has_register_exit(it.to) => {
                Some(Choice {
                    alternative: 0,
                    unit,
                    resource: it.resource,
                    reservation: it.reservation.clone(),
                    latency: it.latency,
                    span: it.latency,
                    stall: 0,
                    inputs: smallvec![network.register_inputs(it.inputs, source)],
                    landings: smallvec![],
                })
            }
            _ => None,
        });
    Task {
        operands: smallvec![smallvec![value]],
        uses: smallvec![value],
        ..Task::bare(Effect::Pure, choices.collect())
    }
}
