//! Finds kernels with the router's parts: places the tasks one by one in a modulo reservation table.
//!
//! An operand is routed as soon as both its producer and its reader are placed, in either order.
//! Where a task finds no room, the last few are taken back and placed again with more random noise.

use super::body::{Body, LoopEdge, Timing};
use super::kernel::Kernel;
use crate::problem::*;
use crate::route::{CYCLE, PathSearch, Prices, RangeId, Source, Table};
use cranelift_entity::PrimaryMap;
use fastrand::Rng;
use smallvec::{SmallVec, smallvec};

/// The attempts at the least II place about this many tasks between them.
const EFFORT: usize = 200;
/// How many of its best options a task tries before others are taken back.
const OPTIONS: usize = 8;
/// How often an attempt takes tasks back before it is given up.
const BACKTRACKS: usize = 6;
/// What a cycle of delay, or a cycle of routing to its readers, adds to the price of an option.
const DELAY: u32 = CYCLE / 3;

/// The kernels of the first attempts that succeed. Each II that has failed halves the effort.
pub fn kernels(body: &Body, interval: u32, failures: u32, network: &Network) -> Vec<Kernel> {
    let (count, mut kernels) = (body.tasks.len(), Vec::new());
    let Some(timing) = body.timing(interval) else {
        return kernels;
    };
    let mut router = ModuloRouter {
        body,
        interval,
        network,
        edges_in: filled(count, Vec::new()),
        edges_out: filled(count, Vec::new()),
        table: Table::new(network, body.block.values.len(), Some(interval)),
        prices: Prices::new(network, 0),
        searches: Vec::new(),
        issues: PrimaryMap::new(),
        effort: (EFFORT >> failures.min(2)).max(3 * count),
        rng: Rng::with_seed(interval.into()),
    };
    for &edge in &body.edges {
        router.edges_in[edge.to].push(edge);
        router.edges_out[edge.from].push(edge);
    }
    let (empty, mut attempts) = (router.table.mark(), 0);
    while router.effort >= count {
        attempts += 1;
        router.table.roll_back(empty);
        if let Some(kernel) = router.attempt(&timing, attempts % 4 != 0) {
            kernels.push(kernel);
            // Another may have a shorter prologue, which is worth a little more effort.
            router.effort = router.effort.min(2 * count);
        }
    }
    kernels
}

struct ModuloRouter<'a> {
    body: &'a Body<'a>,
    interval: u32,
    network: &'a Network,
    edges_in: PrimaryMap<TaskId, Vec<LoopEdge>>,
    edges_out: PrimaryMap<TaskId, Vec<LoopEdge>>,
    table: Table<'a>,
    prices: Prices,
    searches: Vec<PathSearch>,
    issues: PrimaryMap<TaskId, Option<Issue>>,
    /// How many more tasks may be placed.
    effort: usize,
    rng: Rng,
}

impl ModuloRouter<'_> {
    /// With `starts_late`, arithmetic starts as late as it can, so that its results wait least.
    fn attempt(&mut self, timing: &Timing, starts_late: bool) -> Option<Kernel> {
        self.issues = filled(self.body.tasks.len(), None);
        let (order, mut marks, mut backtracks) = (self.order(timing), Vec::new(), 0);
        while let Some(&task) = order.get(marks.len()) {
            self.effort = self.effort.checked_sub(1)?;
            let start = match starts_late && self.body.tasks[task].can_speculate {
                true => timing.critical_path - timing.tails[task],
                false => timing.heads[task],
            };
            let mark = self.table.mark();
            if self.place(task, start, if backtracks == 0 { CYCLE / 2 } else { CYCLE }) {
                marks.push(mark);
                continue;
            }
            backtracks += 1;
            if backtracks > BACKTRACKS {
                return None;
            }
            let kept = marks
                .len()
                .saturating_sub(self.rng.usize(1..=backtracks + 1));
            self.table.roll_back(*marks.get(kept)?);
            order[kept..].iter().for_each(|&it| self.issues[it] = None);
            marks.truncate(kept);
        }
        Some(Kernel {
            interval: self.interval,
            code: self.table.plan(0, std::mem::take(&mut self.issues)),
        })
    }

    /// The branch goes first, with what it waits for, since every access waits for it in turn. Apart
    /// from that, the tasks go by their tails.
    fn order(&mut self, timing: &Timing) -> Vec<TaskId> {
        let mut feeds_branch = filled(self.body.tasks.len(), false);
        for task in self.body.block.tasks.keys().rev() {
            let mut edges = self.edges_out[task].iter();
            feeds_branch[task] =
                task == self.body.branch || edges.any(|it| it.distance == 0 && feeds_branch[it.to]);
        }
        let rank = |(task, tail): (TaskId, &u32)| {
            let priority = (feeds_branch[task], 4 * tail + self.rng.u32(0..4));
            (std::cmp::Reverse(priority), task)
        };
        let mut ranks: Vec<_> = timing.tails.iter().map(rank).collect();
        ranks.sort_unstable();
        ranks.into_iter().map(|(_, task)| task).collect()
    }

    fn place(&mut self, task: TaskId, start: u32, noise: u32) -> bool {
        let mut options = self.options(task, start, noise);
        options.sort_by_key(|&(price, _)| price);
        options.into_iter().take(OPTIONS).any(|(_, issue)| {
            let mark = self.table.mark();
            let is_booked = self.book(issue).is_some();
            if !is_booked {
                self.table.roll_back(mark);
                self.issues[task] = None;
            }
            is_booked
        })
    }

    /// The ways to issue the task soon after `start`, each with its price.
    fn options(&mut self, task: TaskId, start: u32, noise: u32) -> Vec<(u32, Issue)> {
        let (data, interval) = (&self.body.tasks[task], self.interval);
        let earliest = self.edges_in[task].iter().filter_map(|edge| {
            let cycle = self.issues[edge.from].as_ref()?.cycle + edge.gap;
            Some(cycle.saturating_sub(edge.distance * interval))
        });
        let first = earliest.fold(start, u32::max);
        let last = first + interval.min(12) + self.network.diameter.min(4 * data.max_latency());

        let producers = data.uses.iter().filter_map(|&it| self.body.producers[it]);
        let placed = producers.filter(|&(producer, _)| self.issues[producer].is_some());
        let sources: SmallVec<[_; 3]> = placed.map(|(_, source)| source).collect();
        let count = self.searches.len().max(sources.len()).max(1);
        self.searches.resize_with(count, PathSearch::default);
        for (search, source) in self.searches.iter_mut().zip(&sources) {
            search.begin(&self.table, &self.prices, source.value, false, 0);
            search.extend(&self.table, &self.prices, last + source.distance * interval);
        }
        let mut options = Vec::new();
        for (cycle, id) in (first..=last).flat_map(|c| data.choices.keys().map(move |id| (c, id))) {
            let (issue, choice) = (Issue::new(cycle, task, id), &data.choices[id]);
            if !self.table.can_issue(choice, cycle) || !self.keeps_dependences(&issue) {
                continue;
            }
            let inputs = self.network.inputs(choice.inputs);
            let routes = self.searches.iter().zip(&sources).map(|(search, source)| {
                let route = search.cheapest(inputs.places(), cycle + source.distance * interval);
                route.map(|(price, _)| price)
            });
            let noise = self.rng.u32(0..noise);
            if let Some(routes) = routes.sum::<Option<u32>>() {
                let delay = cycle + self.distance_to_readers(&issue);
                options.push((routes + delay * DELAY + noise, issue));
            }
        }
        options
    }

    /// A task's issue, if it is placed or is the one that is being tried.
    fn issue_of<'i>(&'i self, task: TaskId, tried: &'i Issue) -> Option<&'i Issue> {
        if task == tried.task {
            Some(tried)
        } else {
            self.issues[task].as_ref()
        }
    }

    /// Whether the issue is far enough from those that are placed, routing aside.
    fn keeps_dependences(&self, issue: &Issue) -> bool {
        let latency = |issue: &Issue| issue.choice(&self.body.tasks).latency;
        let mut edges = self.edges_in[issue.task]
            .iter()
            .chain(&self.edges_out[issue.task]);
        edges.all(|edge| {
            let ends = self
                .issue_of(edge.from, issue)
                .zip(self.issue_of(edge.to, issue));
            ends.is_none_or(|(from, to)| {
                let delay = edge.kind.delay(latency(from), latency(to));
                to.cycle + edge.distance * self.interval >= from.cycle + delay
            })
        })
    }

    fn distance_to_readers(&self, issue: &Issue) -> u32 {
        let tasks = &self.body.tasks;
        let route = |to: &Choice| issue.choice(tasks).route_to(to, self.network);
        let distances = self
            .data_edges(issue.task)
            .map(|it| match self.issue_of(it.to, issue) {
                Some(reader) => route(&reader.choice(tasks)),
                None => tasks[it.to].choices.values().map(route).min().unwrap_or(0),
            });
        distances.sum()
    }

    fn data_edges(&self, from: TaskId) -> impl Iterator<Item = &LoopEdge> {
        (self.edges_out[from].iter()).filter(|edge| edge.kind == DependenceKind::Data)
    }

    /// Books the issue, the routes of its operands, and those of its result to placed readers.
    fn book(&mut self, mut issue: Issue) -> Option<()> {
        let (body, task) = (self.body, issue.task);
        self.table.issue(&issue, &body.tasks);
        let operands = body.tasks[task].reads(issue.choice);
        // No unit reads memory, so that stands for an operand that is not routed yet.
        issue.sources = smallvec![Cell::new(self.network.memory, 0); operands.len()];
        self.issues[task] = Some(issue);
        let mut reads: Vec<_> = (0..operands.len()).map(|at| (task, at)).collect();
        // Invariants go first, as they can only use a read port.
        reads.sort_by_key(|&(_, position)| body.source(operands[position]).is_some());
        let readers = self.data_edges(task).filter(|edge| edge.to != task);
        for reader in readers.filter_map(|edge| self.issues[edge.to].as_ref()) {
            for (position, read) in reader.reads(&body.tasks).enumerate() {
                if body.producers[read.value].is_some_and(|(producer, _)| producer == task) {
                    reads.push((reader.task, position));
                }
            }
        }
        for (reader, position) in reads {
            self.route_operand(reader, position)?;
        }
        (!self.table.is_overbooked).then_some(())
    }

    fn route_operand(&mut self, task: TaskId, position: usize) -> Option<()> {
        let (issue, tasks) = (self.issues[task].as_ref()?, &self.body.tasks);
        let inputs = self.network.inputs(issue.choice(tasks).inputs);
        let others = issue
            .sources
            .iter()
            .enumerate()
            .filter(|it| it.0 != position);
        let ports = others.filter(|it| Some(it.1.place) == inputs.file).count();
        let (value, has_port) = (
            tasks[task].reads(issue.choice)[position],
            ports < self.network.read_ports,
        );
        let mut cycle = issue.cycle;
        let range = match self.body.producers[value] {
            None => self.invariant(value, inputs.file.filter(|_| has_port)?)?,
            Some((producer, _)) if self.issues[producer].is_none() => return Some(()),
            Some((_, source)) => {
                cycle += source.distance * self.interval;
                let search = &mut self.searches[0];
                search.begin(&self.table, &self.prices, source.value, false, 0);
                search.extend(&self.table, &self.prices, cycle);
                let (_, place) = search.cheapest(inputs.places_given_port(has_port), cycle)?;
                search.book(&mut self.table, &self.prices, place, cycle)
            }
        };
        self.table.need(range, cycle);
        self.issues[task].as_mut()?.sources[position] = self.table[range].cell;
        (!self.table.is_overbooked).then_some(())
    }

    /// The register of the file that holds an invariant throughout.
    fn invariant(&mut self, value: Local, file: Place) -> Option<RangeId> {
        if let Some((known, _)) = self
            .table
            .ranges_of(value)
            .find(|it| it.1.cell.place == file)
        {
            return Some(known);
        }
        let always = 0..=self.interval - 1;
        let cell = Cell::new(file, self.table.free(file, always.clone()).checked_ilog2()?);
        Some(self.table.add(value, cell, always, Source::Entry(0)))
    }
}
