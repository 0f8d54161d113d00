//! The variables and the clauses of one block.

use super::places::UsefulPlaces;
use crate::problem::*;
use crate::sat::clauses::{ClauseSink, Lit};
use crate::sat::fan_out::MOST_COPIES;
use crate::sat::order::{Order, Reader};
use crate::sat::solver::Sat;
use cranelift_entity::PrimaryMap;
use std::collections::BTreeMap;

pub struct BlockSketch {
    pub choices: PrimaryMap<TaskId, PrimaryMap<ChoiceId, bool>>,
    /// The places that each value may enter in.
    pub entry: PrimaryMap<Local, PrimaryMap<Place, bool>>,
    /// The places that each value is moved to.
    pub moved: PrimaryMap<Local, PrimaryMap<Place, bool>>,
    pub moves: u32,
}

impl BlockSketch {
    /// In instructions.
    pub(super) fn size(&self) -> Cost {
        let issues = self.choices.values().flat_map(|it| it.values());
        issues.filter(|&&it| it).count() as Cost + Cost::from(self.moves)
    }
}

/// What one value does in one place, within one block.
#[derive(Clone, Copy, Default)]
pub struct Presence {
    /// It enters there, or its task lands it there.
    pub origin: Lit,
    pub moved: Lit,
    pub exit: Lit,
    /// The same for a second copy, and so on. A result register or a bus has only further moves.
    pub further: [CopyVars; MOST_COPIES - 1],
}

#[derive(Clone, Copy, Default)]
pub struct CopyVars {
    pub origin: Lit,
    pub moved: Lit,
    pub exit: Lit,
}

impl Presence {
    /// That something happens at least once, at least twice, and so on.
    pub fn each_copy(&self, event: impl Fn(CopyVars) -> Lit) -> [Lit; MOST_COPIES] {
        let Presence {
            origin,
            moved,
            exit,
            further,
        } = *self;
        std::array::from_fn(|index| match index {
            0 => event(CopyVars {
                origin,
                moved,
                exit,
            }),
            _ => event(further[index - 1]),
        })
    }
}

/// That a value is in a result register or on a bus when it is read.
#[derive(Clone, Copy)]
struct Read {
    value: Local,
    reader: Reader,
    is_there: Lit,
    /// It has been there since it entered or landed.
    has_stayed: Lit,
}

pub struct BlockVars {
    pub choices: PrimaryMap<TaskId, PrimaryMap<ChoiceId, Lit>>,
    pub values: PrimaryMap<Local, PrimaryMap<Place, Presence>>,
    live_in: usize,
}

struct Builder<'a> {
    useful: &'a UsefulPlaces,
    block: &'a BlockProblem,
    network: &'a Network,
    sat: &'a mut Sat,
    vars: BlockVars,
    order: Order<'a>,
    /// The task that makes each value.
    makers: PrimaryMap<Local, Option<TaskId>>,
    reads: PrimaryMap<Place, Vec<Read>>,
}

impl BlockVars {
    pub fn new(
        problem: &Problem,
        id: Block,
        useful: &UsefulPlaces,
        copies: &PrimaryMap<Local, usize>,
        network: &Network,
        sat: &mut Sat,
    ) -> Self {
        let block = &problem.blocks[id];
        let choices = |task: &Task| task.choices.keys().map(|_| sat.variable()).collect();
        let vars = BlockVars {
            choices: block.tasks.values().map(choices).collect(),
            values: block.per_value(network.per_place(Presence::default())),
            live_in: block.live_in,
        };
        let mut builder = Builder {
            order: Order::new(&block.tasks, &vars.choices, sat),
            useful,
            makers: block.per_value(None),
            reads: network.per_place(Vec::new()),
            block,
            network,
            sat,
            vars,
        };
        builder.add_entry(problem);
        block.tasks.keys().for_each(|it| builder.add_results(it));
        block.values.keys().for_each(|it| builder.add_moves(it));
        block.tasks.keys().for_each(|it| builder.add_operands(it));
        builder.add_exit();
        for (value, &count) in copies {
            let files = network
                .places
                .keys()
                .filter(|&it| !network.is_transient(it));
            files.for_each(|place| builder.add_copies(value, place, count));
        }
        for place in network.places.keys().filter(|&it| network.is_transient(it)) {
            builder.keep_apart(place);
        }
        builder.vars
    }

    pub fn sketch(&self, sat: &mut Sat) -> BlockSketch {
        let mut holds = |literal: Lit| literal == Lit::TRUE || sat.holds(literal);
        let choices = (self.choices.values()).map(|it| it.values().map(|&it| holds(it)).collect());
        let choices = choices.collect();
        let entry = self.values.values().take(self.live_in);
        let entry = entry
            .map(|it| it.values().map(|it| holds(it.origin)).collect())
            .collect();
        let moved = self
            .values
            .values()
            .map(|it| it.values().map(|it| holds(it.moved)).collect());
        let moved = moved.collect();
        let moves = self.values.values().flat_map(|it| it.values());
        let moves = moves.flat_map(|it| it.each_copy(|copy| copy.moved));
        BlockSketch {
            choices,
            entry,
            moved,
            moves: moves.filter(|&it| holds(it)).count() as u32,
        }
    }
}

impl Builder<'_> {
    fn add_entry(&mut self, problem: &Problem) {
        let (block, network) = (self.block, self.network);
        for place in network.places.keys() {
            let mut edges = block.predecessors.iter().map(|&edge| problem.edge(edge));
            let is_preserved = edges.all(|edge| edge.preserved(place, network) != 0);
            let mut holders = Vec::new();
            for value in block
                .live_ins()
                .filter(|&it| is_preserved && !block.is_arrival(it))
            {
                if self.useful[&block.values[value].class][place] {
                    holders.push(self.sat.variable());
                    self.vars.values[value][place].origin = holders[holders.len() - 1];
                }
            }
            if network.is_transient(place) {
                self.sat.at_most_one(&holders);
            }
        }
        for arrival in &block.arrivals {
            self.vars.values[arrival.value][arrival.cell.place].origin = Lit::TRUE;
        }
    }

    fn add_results(&mut self, id: TaskId) {
        let (task, choices) = (&self.block.tasks[id], &self.vars.choices[id]);
        self.sat.add(choices.values().copied());
        let mut ways = BTreeMap::<(Local, Place), Vec<Lit>>::new();
        for (choice, &issues) in choices {
            for (value, landing) in task.writes(choice) {
                ways.entry((value, landing.place)).or_default().push(issues);
            }
        }
        for ((value, place), ways) in ways {
            let origin = match ways[..] {
                [only] => only,
                _ => {
                    let any = self.sat.variable();
                    self.sat.implies(any, ways);
                    any
                }
            };
            (self.vars.values[value][place].origin, self.makers[value]) = (origin, Some(id));
        }
    }

    /// Only the first move into each place needs a source. One of them all reads an origin, which
    /// makes it dear for a ring of moves to justify itself.
    fn add_moves(&mut self, value: Local) {
        let (network, routes) = (self.network, self.block.routes(value, self.network));
        let sources = |place: Place| {
            let transfers = network.places[place].transfers_in.iter();
            let allowed = transfers.filter(|&&it| routes.allows(it));
            allowed.flat_map(|&it| network.transfers[it].sources.iter().copied())
        };
        let places = &mut self.vars.values[value];
        for (place, presence) in places.iter_mut() {
            if self.useful[&self.block.values[value].class][place]
                && sources(place).next().is_some()
            {
                presence.moved = self.sat.variable();
            }
        }
        let (any, mut firsts) = (self.sat.variable(), Vec::new());
        for (place, &Presence { moved, .. }) in places.iter().filter(|it| !it.1.moved.is_false()) {
            let is_first = self.sat.variable();
            self.sat.implies(is_first, [moved]);
            self.sat
                .implies(is_first, sources(place).map(|it| places[it].origin));
            let others = sources(place)
                .filter(|&it| it != place)
                .map(|it| places[it].moved);
            self.sat.implies(moved, others.chain([is_first]));
            self.sat.implies(moved, [any]);
            firsts.push(is_first);
        }
        self.sat.implies(any, firsts);
    }

    /// That the value is in the place for this reader.
    fn read(&mut self, value: Local, place: Place, reader: Reader) -> Lit {
        let known = self.reads[place]
            .iter()
            .find(|it| (it.value, it.reader) == (value, reader));
        if let Some(known) = known {
            return known.is_there;
        }
        let Presence { origin, moved, .. } = self.vars.values[value][place];
        let mut has_stayed = origin;
        if self.network.is_transient(place) && !origin.is_false() {
            has_stayed = self.sat.variable();
            self.sat.implies(has_stayed, [origin]);
        }
        let is_there = self.sat.variable();
        self.sat.implies(is_there, [has_stayed, moved]);
        self.reads[place].push(Read {
            value,
            reader,
            is_there,
            has_stayed,
        });
        is_there
    }

    fn add_operands(&mut self, id: TaskId) {
        let task = &self.block.tasks[id];
        for choice in task.choices.keys() {
            for (value, inputs) in task.inputs(choice, self.network) {
                let ways = inputs
                    .places()
                    .map(|it| self.read(value, it, Reader::Task(id)));
                let ways: Vec<Lit> = ways.collect();
                self.sat.implies(self.vars.choices[id][choice], ways);
            }
        }
    }

    fn add_exit(&mut self) {
        for (value, _) in self.block.values.iter().filter(|it| it.1.live_out) {
            for place in self.network.places.keys() {
                self.vars.values[value][place].exit = self.read(value, place, Reader::Exit);
            }
        }
        for pin in &self.block.pins {
            self.sat
                .add([self.vars.values[pin.value][pin.cell.place].exit]);
        }
    }

    /// A value leaves in no more registers of a place than it enters in and is moved to.
    fn add_copies(&mut self, value: Local, place: Place, count: usize) {
        let (block, sat) = (self.block, &mut *self.sat);
        let presence = &mut self.vars.values[value][place];
        let arrivals = block.arrivals.iter();
        let arrivals = arrivals
            .filter(|it| (it.value, it.cell.place) == (value, place))
            .count();
        for index in 1..count {
            let mut one_more = |fewer: Lit| {
                let more = if fewer.is_false() {
                    Lit::FALSE
                } else {
                    sat.variable()
                };
                sat.implies(more, [fewer]);
                more
            };
            let origin = match block.is_live_in(value) && !block.is_arrival(value) {
                true => one_more(presence.each_copy(|it| it.origin)[index - 1]),
                false if index < arrivals => Lit::TRUE,
                false => Lit::FALSE,
            };
            let moved = one_more(presence.each_copy(|it| it.moved)[index - 1]);
            let exit = one_more(presence.each_copy(|it| it.exit)[index - 1]);
            presence.further[index - 1] = CopyVars {
                origin,
                moved,
                exit,
            };
            let (origins, moves) = (
                presence.each_copy(|it| it.origin),
                presence.each_copy(|it| it.moved),
            );
            (0..=index).for_each(|it| sat.implies(exit, [origins[it], moves[index - it]]));
        }
    }

    /// The clauses that let a place hold one value at a time.
    fn keep_apart(&mut self, place: Place) {
        let (reads, order) = (std::mem::take(&mut self.reads[place]), &self.order);
        // Each way for a task to land its result here, with the latency of that.
        let mut landings = Vec::new();
        for (id, task) in &self.block.tasks {
            for (choice, &issues) in &self.vars.choices[id] {
                let here = task.writes(choice).filter(|it| it.1.place == place);
                landings.extend(here.map(|(value, it)| (value, id, it.latency, issues)));
            }
        }
        for stay in &reads {
            let maker = self.makers[stay.value];
            for &(_, task, latency, issues) in landings.iter().filter(|it| it.0 != stay.value) {
                let is_later = maker.map_or(Lit::TRUE, |it| order.lands_later(task, latency, it));
                let is_in_time = order.has_landed(task, latency, stay.reader);
                self.sat
                    .add([!stay.has_stayed, !issues, !is_later, !is_in_time]);
            }
            for other in reads.iter().filter(|it| it.value != stay.value) {
                let has_begun = maker.map_or(Lit::TRUE, |it| order.is_done(it, other.reader));
                let lasts = order.is_not_after(other.reader, stay.reader);
                self.sat
                    .add([!stay.has_stayed, !other.is_there, !has_begun, !lasts]);
                if other.reader == stay.reader && other.value < stay.value {
                    self.sat.add([!stay.is_there, !other.is_there]);
                }
            }
            if maker.is_none() && stay.reader == Reader::Exit {
                for (_, other) in self.vars.values.iter().filter(|it| it.0 != stay.value) {
                    self.sat.add([!stay.has_stayed, !other[place].moved]);
                }
            }
        }
        for (first, second) in reads.iter().flat_map(|a| reads.iter().map(move |b| (a, b))) {
            if first.value != second.value || first.reader == second.reader {
                continue;
            }
            let landed = landings.iter().filter(|it| it.0 != first.value).map(
                |&(_, task, latency, issues)| {
                    let is_after = order.is_not_after(first.reader, Reader::Task(task));
                    [
                        issues,
                        is_after,
                        order.has_landed(task, latency, second.reader),
                    ]
                },
            );
            let read = reads.iter().filter(|it| it.value != first.value).map(|it| {
                let is_after = order.is_not_after(first.reader, it.reader);
                [
                    it.is_there,
                    is_after,
                    order.is_not_after(it.reader, second.reader),
                ]
            });
            for intrusion in landed.chain(read).filter(|it| !it.contains(&Lit::FALSE)) {
                let again = &mut self.vars.values[first.value][place].further[0].moved;
                if again.is_false() {
                    *again = self.sat.variable();
                }
                let reads = [
                    !first.is_there,
                    first.has_stayed,
                    !second.is_there,
                    second.has_stayed,
                    *again,
                ];
                self.sat
                    .add(reads.into_iter().chain(intrusion.map(|it| !it)));
            }
        }
    }
}
