//! A loop's tasks, with every dependence and the number of iterations that it spans.

use crate::network::Network;
use crate::problem::{BlockProblem, Local, Problem};
use crate::tasks::{self, Choice, Task, Wait};
use bowyer_machine::lir::BlockData;
use bowyer_model::{CopyKind, Effect};
use smallvec::smallvec;

#[derive(Clone)]
pub struct Body {
    /// The block's tasks, then the exports: each writes a value that outlives the loop to a file.
    pub tasks: Vec<Task>,
    pub branch: usize,
    pub edges: Vec<Edge>,
    /// For each of the block's values, where it comes from; nothing for an invariant.
    pub sources: Vec<Option<Source>>,
}

/// The result of a task, so many iterations ago.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub task: usize,
    pub value: Local,
    pub distance: u32,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: Wait,
    /// The fewest cycles between the two issues.
    pub gap: u32,
    pub distance: u32,
}

/// What the edges force at some interval.
pub struct Timing {
    /// For each task, its earliest flat cycle and its least distance from the end.
    pub heads: Vec<u32>,
    pub tails: Vec<u32>,
    /// The critical path.
    pub length: u32,
}

impl Body {
    /// Returns nothing unless each parameter is, in the end, renewed by a task of its own.
    pub fn new(
        index: usize,
        block: &BlockProblem,
        source: &BlockData,
        problem: &Problem,
        network: &Network,
    ) -> Option<Self> {
        let [back, exit] = &block.successors[..] else {
            return None;
        };
        if back.block != index
            || exit.block == index
            || problem.blocks[index].predecessors.len() < 2
        {
            return None;
        }
        let mut sources = vec![None; block.values.len()];
        for (task, value) in block
            .tasks
            .iter()
            .enumerate()
            .filter_map(|(task, data)| Some((task, data.result?)))
        {
            sources[value] = Some(Source {
                task,
                value,
                distance: 0,
            });
        }
        for param in (0..block.live_in).filter(|&value| block.values[value].is_param) {
            let mut chain =
                std::iter::successors(Some(param), |&value| *back.sources.get(value)?)
                    .zip(0..=block.live_in as u32);
            let (value, distance) = chain.find(|&(value, _)| value >= block.live_in)?;
            let carried = sources[value].map(|source| Source { distance, ..source });
            if sources.contains(&carried) {
                return None;
            }
            sources[param] = carried;
        }
        let mut body = Body {
            tasks: block.tasks.clone(),
            branch: block.tasks.len() - 1,
            edges: Vec::new(),
            sources,
        };
        let mut outliving: Vec<Local> = exit.sources.iter().flatten().copied().collect();
        outliving.retain(|&value| body.sources[value].is_some());
        outliving.sort_unstable();
        outliving.dedup();
        body.tasks
            .extend(outliving.into_iter().map(|value| export(value, network)));
        body.add_edges(source, network);
        Some(body)
    }

    fn add_edges(&mut self, source: &BlockData, network: &Network) {
        let tasks = &self.tasks;
        let mut add = |from: usize, to: usize, kind, distance| {
            let gap = tasks[to].gap(&tasks[from], kind, network);
            self.edges.push(Edge {
                from,
                to,
                kind,
                gap,
                distance,
            });
        };
        for (to, task) in tasks.iter().enumerate() {
            for source in task.uses.iter().filter_map(|&value| self.sources[value]) {
                add(source.task, to, Wait::Value, source.distance);
            }
            if !task.is_harmless && to != self.branch {
                add(self.branch, to, Wait::Issued, 1);
            }
        }
        for (from, earlier) in tasks.iter().enumerate() {
            for (to, later) in tasks.iter().enumerate().filter(|&(to, _)| to != from) {
                if let Some(kind) = tasks::output_order(earlier, later) {
                    add(from, to, kind, u32::from(from > to));
                }
            }
        }
        let effects: Vec<usize> = (0..self.branch)
            .filter(|&task| tasks[task].effect != Effect::Pure)
            .collect();
        for (&from, &to) in effects
            .iter()
            .flat_map(|from| effects.iter().map(move |to| (from, to)))
        {
            let Some(kind) =
                tasks::order(tasks[from].effect, tasks[to].effect).filter(|_| from != to)
            else {
                continue;
            };
            if let Some(distance) =
                source.operations[from].overlap(&source.operations[to], u32::from(from > to))
            {
                add(from, to, kind, distance.min(1 << 12));
            }
        }
    }

    pub fn is_export(&self, task: usize) -> bool {
        task > self.branch
    }

    /// The parameter that holds, on entry, what the task would have made `distance` iterations before.
    pub fn parameter(&self, task: usize, distance: u32) -> Option<Local> {
        self.sources
            .iter()
            .position(|source| source.is_some_and(|s| (s.task, s.distance) == (task, distance)))
    }

    /// Returns nothing if the interval is too short for a recurrence.
    pub fn timing(&self, interval: u32) -> Option<Timing> {
        let heads = self.longest_paths(interval, false).ok()?;
        let tails = self.longest_paths(interval, true).ok()?;
        let length = heads.iter().zip(&tails).map(|(a, b)| a + b).max()?;
        Some(Timing {
            heads,
            tails,
            length,
        })
    }

    /// The earliest flat cycle of each task, or with `backwards`, its least distance from the end.
    /// Where the interval is too short for a cycle of edges, returns that cycle.
    pub fn longest_paths(&self, interval: u32, backwards: bool) -> Result<Vec<u32>, Vec<Edge>> {
        let start = |task: &Task| if backwards { task.least_latency() } else { 0 };
        let mut lengths: Vec<u32> = self.tasks.iter().map(start).collect();
        let mut reasons: Vec<Option<(usize, Edge)>> = vec![None; lengths.len()];
        loop {
            let mut changed = None;
            for index in 0..self.edges.len() {
                let edge = self.edges[if backwards {
                    self.edges.len() - 1 - index
                } else {
                    index
                }];
                let (from, to) = if backwards {
                    (edge.to, edge.from)
                } else {
                    (edge.from, edge.to)
                };
                let length = (lengths[from] + edge.gap).saturating_sub(edge.distance * interval);
                if length > lengths[to] {
                    (lengths[to], reasons[to], changed) = (length, Some((from, edge)), Some(to));
                }
            }
            let Some(task) = changed else {
                return Ok(lengths);
            };
            // A chain of reasons that never ends has run into a cycle.
            let mut chain = std::iter::successors(reasons[task], |&(from, _)| reasons[from])
                .skip(lengths.len());
            if let Some((first, _)) = chain.next() {
                let rest = std::iter::successors(reasons[first], |&(from, _)| {
                    reasons[from].filter(|_| from != first)
                });
                return Err(rest.map(|(_, edge)| edge).collect());
            }
        }
    }
}

fn export(value: Local, network: &Network) -> Task {
    let choices = network.links.iter().filter_map(|link| match link.kind {
        CopyKind::Write(unit) if network.places[link.to].is_haven => Some(Choice {
            alternative: 0,
            unit,
            resource: link.resource,
            latency: link.latency,
            reader: link.reader,
            result: None,
        }),
        _ => None,
    });
    Task {
        effect: Effect::Pure,
        is_harmless: false,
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
