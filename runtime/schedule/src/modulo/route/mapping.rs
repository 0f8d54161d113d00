//! A kernel in the making: where each task issues and how its operands get there, conflicts included.

use super::congestion::Congestion;
use super::paths::{Graph, Onward, UNREACHED};
use super::tree::{Operand, Read, Stay, Tree};
use crate::modulo::body::{Body, LoopEdge};
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub struct Placement {
    pub choice: ChoiceId,
    pub cycle: u32,
}

pub struct Mapping<'a> {
    pub body: &'a Body<'a>,
    pub network: &'a Network,
    pub interval: u32,
    pub table: Congestion,
    pub placements: PrimaryMap<TaskId, Option<Placement>>,
    pub trees: PrimaryMap<Local, Tree>,
    /// How many operands read an invariant from a file or a state, where it then keeps a register.
    pub invariants: BTreeMap<(Local, Place), u32>,
    /// For each task, the indices of the body's edges into it and out of it.
    pub edges: PrimaryMap<TaskId, Vec<usize>>,
    /// For each of the body's edges, whether an end is not placed, the two are out of order, or its
    /// value has no route.
    pub is_broken: Vec<bool>,
    /// The registers of each file that are left for the values that enter and leave the loop.
    pub spare: u32,
    graphs: BTreeMap<ValueClass, Graph<'a>>,
    search: Onward,
    /// The rows of costs that have been computed.
    pub rows: u64,
}

impl<'a> Mapping<'a> {
    pub fn new(body: &'a Body<'a>, interval: u32, network: &'a Network) -> Self {
        let (table, mut graphs) = (Congestion::new(network, interval), BTreeMap::new());
        for &ValueData { class, .. } in body.block.values.values() {
            (graphs.entry(class)).or_insert_with(|| Graph::new(network, class, interval, &table));
        }
        let mut edges: PrimaryMap<TaskId, Vec<usize>> = filled(body.tasks.len(), Vec::new());
        for (index, edge) in body.edges.iter().enumerate() {
            edges[edge.from].push(index);
            edges[edge.to].extend((edge.to != edge.from).then_some(index));
        }
        Mapping {
            body,
            network,
            interval,
            table,
            placements: filled(body.tasks.len(), None),
            trees: body.block.per_value(Tree::default()),
            invariants: BTreeMap::new(),
            edges,
            is_broken: vec![true; body.edges.len()],
            spare: 0,
            graphs,
            search: Onward::default(),
            rows: 0,
        }
    }

    pub fn leave_spare_register(&mut self) {
        self.spare += 1;
        for (place, data) in self.network.places.iter().filter(|it| it.1.is_file()) {
            let amount = (self.spare <= data.capacity).into();
            (0..self.interval).for_each(|it| self.table.take(self.table.slot(place, it), amount));
        }
    }

    pub fn graph(&self, value: Local) -> &Graph<'a> {
        &self.graphs[&self.body.block.values[value].class]
    }

    /// The task's edges, each with its index.
    pub fn edges_of(&self, task: TaskId) -> impl Iterator<Item = (usize, &'a LoopEdge)> + Clone {
        let body = self.body;
        self.edges[task]
            .iter()
            .map(move |&it| (it, &body.edges[it]))
    }

    /// The operands that are values, each with its position and where it can be read from.
    pub fn operands(
        &self,
        task: TaskId,
        choice: ChoiceId,
    ) -> impl Iterator<Item = (usize, (Local, &'a Inputs))> + use<'a> {
        self.body.tasks[task]
            .inputs(choice, self.network)
            .enumerate()
    }

    /// The read of an operand that the loop computes, if it is routed.
    pub fn read(&self, value: Local, operand: Operand) -> Option<(&Tree, &Read)> {
        let tree = &self.trees[self.body.source(value)?.value];
        Some((tree, tree.read_by(operand)?))
    }

    /// Whether a port of the unit's file is left beside those that the task's other operands take.
    pub fn has_port(&self, task: TaskId, choice: ChoiceId) -> bool {
        let takes_port = |&(position, (value, inputs)): &(usize, (Local, &Inputs))| match self
            .body
            .source(value)
        {
            None => inputs.state.is_none(),
            Some(_) => (self.read(value, (task, position)))
                .is_some_and(|(tree, read)| Some(tree.stays[read.stay].place) == inputs.file),
        };
        self.body.tasks[task].reads(choice).len() <= self.network.read_ports
            || self.operands(task, choice).filter(takes_port).count() < self.network.read_ports
    }

    /// Issues the task, and routes its operands and its results to the tasks that are placed. The
    /// operands go in the order of `positions`, since the first get the ports of the file.
    pub fn place(&mut self, task: TaskId, placement: Placement, positions: &[usize]) {
        let (body, Placement { choice, cycle }) = (self.body, placement);
        self.placements[task] = Some(placement);
        self.book(task, placement, 1);
        for (value, Landing { place, latency }) in body.tasks[task].writes(choice) {
            // A file has registers enough that one which outlives the loop need not be shared.
            let is_kept = self.network.is_file(place) && body.left_in_place.contains(&value);
            let from = cycle + latency;
            let to = if is_kept {
                from + self.interval - 1
            } else {
                from
            };
            let stay = Stay {
                place,
                from,
                to,
                source: None,
            };
            self.trees[value].add(stay, &mut self.table, self.network);
        }
        positions.iter().for_each(|&it| self.route((task, it)));
        let mut readers: SmallVec<[(u32, Operand); 8]> = SmallVec::new();
        for (_, edge) in self.edges_of(task).filter(|it| it.1.to != task) {
            if let DependenceKind::Data { operand, .. } = edge.kind
                && let Some(reader) = self.placements[edge.to]
            {
                let reads = body.tasks[edge.to].reads(reader.choice).iter().enumerate();
                let cycle = reader.cycle + edge.distance * self.interval;
                readers.extend(
                    reads
                        .filter(|it| *it.1 == operand)
                        .map(|it| (cycle, (edge.to, it.0))),
                );
            }
        }
        readers.sort_unstable();
        readers
            .into_iter()
            .for_each(|(_, operand)| self.route(operand));
        for &edge in &self.edges[task] {
            self.is_broken[edge] = self.breaks(&body.edges[edge]);
        }
    }

    /// Takes back the task, with the routes to it and from it.
    pub fn remove(&mut self, task: TaskId) -> Option<Placement> {
        let (body, placement) = (self.body, self.placements[task].take()?);
        self.book(task, placement, -1);
        self.edges[task]
            .iter()
            .for_each(|&it| self.is_broken[it] = true);
        for &value in &body.tasks[task].results {
            self.trees[value].clear(&mut self.table, self.network);
        }
        for source in body.tasks[task]
            .uses
            .iter()
            .filter_map(|&it| body.source(it))
        {
            self.trees[source.value].remove_reader(task, &mut self.table, self.network);
        }
        Some(placement)
    }

    /// Takes or gives back the task's resources, and the registers of its invariants.
    fn book(&mut self, task: TaskId, Placement { choice, cycle }: Placement, sign: i32) {
        let reservation = &self.body.tasks[task].choices[choice].reservation;
        self.table.reserve(reservation, cycle, sign);
        for (_, (value, inputs)) in self.operands(task, choice) {
            let Some(place) = self.invariant_place(value, inputs) else {
                continue;
            };
            let readers = self.invariants.entry((value, place)).or_default();
            let before = std::mem::replace(readers, readers.wrapping_add_signed(sign));
            if before.min(*readers) == 0 {
                (0..self.interval).for_each(|it| self.table.take(self.table.slot(place, it), sign));
            }
        }
    }

    pub fn invariant_place(&self, value: Local, inputs: &Inputs) -> Option<Place> {
        (inputs.state.or(inputs.file)).filter(|_| self.body.source(value).is_none())
    }

    /// An operand stays unrouted if its value cannot get there in time.
    fn route(&mut self, operand @ (task, position): Operand) {
        if let Some(Placement { choice, cycle }) = self.placements[task]
            && let Some((_, (value, inputs))) = self.operands(task, choice).nth(position)
            && let Some(source) = self.body.source(value)
            && !self.trees[source.value].stays.is_empty()
        {
            let (cycle, has_port) = (
                cycle + source.distance * self.interval,
                self.has_port(task, choice),
            );
            let graph = &self.graphs[&self.body.block.values[source.value].class];
            let (tree, search) = (&mut self.trees[source.value], &mut self.search);
            search.search(graph, &self.table, tree, cycle);
            self.rows += search.costs.rows() as u64;
            let ends = inputs
                .places_given_port(has_port)
                .map(|it| (search.costs.get(it, cycle), it));
            if let Some((_, place)) = ends.min().filter(|it| it.0 < UNREACHED) {
                let stay = search.book(graph, &mut self.table, tree, place, cycle);
                tree.reads.push(Read {
                    operand,
                    stay,
                    cycle,
                });
            }
        }
    }

    /// The cycles by which the edge is too short for these placements of its ends, on the quickest route.
    pub fn shortfall(&self, edge: &LoopEdge, from: Placement, to: Placement) -> u32 {
        let (earlier, later) = (
            &self.body.tasks[edge.from].choices[from.choice],
            &self.body.tasks[edge.to],
        );
        let gap = match edge.kind.is_data() {
            true => later.gap_before(to.choice, edge.kind, self.network)(earlier),
            false => edge.kind.delay(earlier, later.choices[to.choice].latency),
        };
        (from.cycle + gap).saturating_sub(to.cycle + edge.distance * self.interval)
    }

    fn breaks(&self, edge: &LoopEdge) -> bool {
        let (Some(from), Some(to)) = (self.placements[edge.from], self.placements[edge.to]) else {
            return true;
        };
        let DependenceKind::Data { operand, .. } = edge.kind else {
            return self.shortfall(edge, from, to) > 0;
        };
        let mut reads = self.body.tasks[edge.to].reads(to.choice).iter().enumerate();
        reads.any(|(position, &it)| it == operand && self.read(it, (edge.to, position)).is_none())
    }

    /// How many other accesses the task would meet in a bank.
    pub fn bank_conflicts(&self, task: TaskId, cycle: u32) -> u32 {
        let Some(access) = &self.body.tasks[task].access else {
            return 0;
        };
        let meets = |(other, placement): (TaskId, &Option<Placement>)| {
            let (theirs, at) = (self.body.tasks[other].access.as_ref()?, (*placement)?.cycle);
            let is_beside = other != task && at.abs_diff(cycle).is_multiple_of(self.interval);
            (is_beside && access.meets_at(cycle, (theirs, at), Some(self.interval))).then_some(())
        };
        self.placements.iter().filter_map(meets).count() as u32
    }

    /// Whether the task, or a route to it or from it, has a part in a conflict.
    pub fn is_in_conflict(&self, task: TaskId) -> bool {
        let Some(Placement { choice, cycle }) = self.placements[task] else {
            return true;
        };
        let (data, table, network) = (&self.body.tasks[task], &self.table, self.network);
        let is_contested = |(position, (value, inputs))| match self.invariant_place(value, inputs) {
            Some(place) => (0..self.interval).any(|it| table.is_overbooked(place, it)),
            None => (self.read(value, (task, position)))
                .is_some_and(|(tree, read)| tree.is_route_contested(read, table, network)),
        };
        self.edges[task].iter().any(|&it| self.is_broken[it])
            || table.is_contested(&data.choices[choice].reservation, cycle)
            || data
                .results
                .iter()
                .any(|&it| self.trees[it].is_contested(table, network))
            || self.operands(task, choice).any(is_contested)
            || self.bank_conflicts(task, cycle) > 0
    }
}
