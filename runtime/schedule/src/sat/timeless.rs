//! A model without cycles, whose optimum bounds the number of instructions.
//!
//! Where only instructions count, a block may be as long as it likes. The flow then needs long
//! horizons, in which the solver refutes each schedule at every shift in time. This model keeps only
//! the units of the tasks, their order, and for each block the places that each value enters in or is
//! moved to. Its clauses say:
//!
//! - a value is in a place only if it enters there, lands there, or is moved from where it is;
//! - an operand is read from a result register or a bus only if it has *stayed* there since it entered
//!   or landed, or is moved there;
//! - nothing else lands in a place during a stay, or is read from it;
//! - if something lands between two reads that follow a move, there is a second move;
//! - a value that an edge passes on as several has entered a file, or been moved there, once for each.
//!
//! Every schedule satisfies them with no more moves than it has, so the bound is true.

use super::clauses::{ClauseSink, Counter, Lit};
use super::fan_out::{MOST_COPIES, takers, useful_copies};
use super::maxsat::{Minimiser, Outcome, Sequence};
use super::order::{Order, Reader};
use super::solver::Sat;
use crate::budget::Budget;
use crate::problem::*;
use bowyer_machine::lir::Value;
use cranelift_entity::PrimaryMap;
use std::collections::{BTreeMap, BTreeSet};

/// The model is built only up to about this many variables.
const LARGEST_MODEL: usize = 300_000;
/// Further moves of one value to one place are free, which keeps the counters short.
const MOST_COUNTED: usize = 3;
/// The model fits the cache, so this much of the solver's work takes as long as 100 does elsewhere.
const WORK_RATE: u64 = 170;

/// What an assignment of the model decides, for a real schedule to follow.
pub type Sketch = PrimaryMap<Block, BlockSketch>;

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
    fn size(&self) -> Cost {
        let issues = self.choices.values().flat_map(|it| it.values());
        issues.filter(|&&it| it).count() as Cost + Cost::from(self.moves)
    }
}

pub struct InstructionBound {
    pub bound: Cost,
    /// More work would not raise the bound.
    pub is_complete: bool,
    /// The cheapest assignment that was found. If the search is complete, it meets the bound.
    pub sketch: Option<Sketch>,
}

/// Raises the bound until it is this model's optimum or the ceiling, or until the budget ends.
pub fn bound_instructions(
    problem: &Problem,
    network: &Network,
    ceiling: Cost,
    budget: &mut Budget,
) -> InstructionBound {
    let bound = problem.task_count() as Cost * COST_UNIT;
    let size = |it: &BlockProblem| 4 * it.values.len() + it.tasks.len().pow(2) / 4;
    let per_place: usize = problem.blocks.values().map(size).sum();
    let is_too_large = per_place * network.places.len() > LARGEST_MODEL;
    let mut result = InstructionBound {
        bound,
        is_complete: is_too_large,
        sketch: None,
    };
    if is_too_large {
        return result;
    }
    let sat = &mut Sat::new(&Budget::new(
        &budget.cancellation,
        budget.left() / 100 * WORK_RATE,
        budget.seed,
    ));
    let classes = problem
        .blocks
        .values()
        .flat_map(|it| it.values.values().map(|it| it.class));
    let places = |class| (class, useful_places(problem, class, network));
    let useful: UsefulPlaces = BTreeSet::from_iter(classes)
        .into_iter()
        .map(places)
        .collect();
    let copies = useful_copies(problem);
    let model = |id| BlockVars::new(problem, id, &useful, &copies[id], network, sat);
    let blocks: PrimaryMap<Block, _> = problem.blocks.keys().map(model).collect();
    join_borders(problem, &blocks, sat);
    let mut minimiser = objective(problem, &blocks, network, sat);
    minimiser.bound = bound;
    minimiser.keeps_large_cores = true;
    let mut least = ceiling;
    while !result.is_complete {
        result.is_complete = match minimiser.next(sat, ceiling, |_| ()) {
            Outcome::Stopped => break,
            Outcome::NoBetter => true,
            Outcome::Assignment { is_optimal } => {
                let sketch: Sketch = blocks.values().map(|it| it.sketch(sat)).collect();
                let size = sketch.values().map(BlockSketch::size).sum::<Cost>() * COST_UNIT;
                tracing::debug!(
                    size = (size / COST_UNIT) as u64,
                    bound = (minimiser.bound / COST_UNIT) as u64,
                    "found a sketch"
                );
                if is_optimal || size < least {
                    (result.sketch, least) = (Some(sketch), size);
                }
                is_optimal
            }
        };
    }
    result.bound = minimiser.bound.min(ceiling);
    budget.spent += sat.work() / WORK_RATE * 100 + 100;
    result
}

fn join_borders(problem: &Problem, blocks: &PrimaryMap<Block, BlockVars>, sat: &mut Sat) {
    for (id, block) in &problem.blocks {
        for successor in &block.successors {
            for (value, &source) in &successor.sources {
                let Some(source) = source else { continue };
                let entry = blocks[successor.block].values[value].values();
                for (entry, exit) in entry.zip(blocks[id].values[source].values()) {
                    sat.implies(entry.origin, [exit.exit]);
                }
            }
            for (source, takers) in takers(problem, successor) {
                for (place, exit) in &blocks[id].values[source] {
                    let entries = takers
                        .iter()
                        .map(|&it| blocks[successor.block].values[it][place]);
                    let entries = entries.flat_map(|it| it.each_copy(|copy| copy.origin));
                    let mut taken = Counter::new(entries.filter(|it| !it.is_false()).collect());
                    for (copy, fewer) in exit.further.iter().zip(1..) {
                        if !copy.exit.is_false()
                            && let Some(are_fewer) = taken.at_most(sat, fewer)
                        {
                            sat.add([are_fewer, copy.exit]);
                        }
                    }
                }
            }
        }
    }
}

/// A value's moves are counted by place over all its blocks, and the buses count as one place. So
/// what the solver learns need not say in which block or on which bus a move is.
fn objective(
    problem: &Problem,
    blocks: &PrimaryMap<Block, BlockVars>,
    network: &Network,
    sat: &mut Sat,
) -> Minimiser {
    let mut minimiser = Minimiser::default();
    let mut moves = BTreeMap::<Value, BTreeMap<Option<Place>, Vec<Lit>>>::new();
    for (block, vars) in problem.blocks.values().zip(blocks.values()) {
        for (data, places) in block.values.values().zip(vars.values.values()) {
            for (place, it) in places.iter().filter(|it| !it.1.moved.is_false()) {
                let is_bus = matches!(network.places[place].kind, PlaceKind::Bus(_));
                let own = moves
                    .entry(data.name)
                    .or_default()
                    .entry((!is_bus).then_some(place));
                own.or_default().extend(
                    it.each_copy(|copy| copy.moved)
                        .into_iter()
                        .filter(|it| !it.is_false()),
                );
            }
        }
        for choices in vars.choices.values() {
            let issues = Counter::new(choices.values().copied().collect());
            minimiser.add(sat, Sequence::AtMost(issues, 1), COST_UNIT);
        }
    }
    for places in moves.into_values() {
        let mut counts = Vec::new();
        for mut counter in places.into_values().map(Counter::new) {
            counts.extend((0..MOST_COUNTED).filter_map(|most| Some(!counter.at_most(sat, most)?)));
        }
        minimiser.add(sat, Sequence::AtMost(Counter::new(counts), 0), COST_UNIT);
    }
    minimiser
}

/// The places that a value of the class can use, less each result register that only moves write and
/// for which one file can stand in. The model's files never fill up, so it loses nothing by that.
fn useful_places(
    problem: &Problem,
    class: ValueClass,
    network: &Network,
) -> PrimaryMap<Place, bool> {
    let routes = network.routes(class);
    let transfers = || {
        (network.transfers.iter())
            .filter(|it| routes.allows(it.0))
            .map(|it| it.1)
    };
    let (mut is_fixed, mut operands) = (network.per_place(false), BTreeSet::new());
    for block in problem.blocks.values() {
        (block.arrivals.iter().chain(&block.pins)).for_each(|it| is_fixed[it.cell.place] = true);
        for choice in block.tasks.values().flat_map(|it| it.choices.values()) {
            choice
                .landings
                .iter()
                .for_each(|it| is_fixed[it.place] = true);
            operands.extend(choice.inputs.iter().copied());
        }
    }
    let can_stand_in = |file: Place, place: Place| {
        let reaches_file = |source: &Place| {
            [file, place].contains(source)
                || transfers().any(|it| it.to == file && it.sources.contains(source))
        };
        let reads_both = |sources: &[Place]| !sources.contains(&place) || sources.contains(&file);
        let suits = |it: &Transfer| match it.to {
            to if to == place => it.sources.iter().all(reaches_file),
            to => to == file || reads_both(&it.sources),
        };
        operands
            .iter()
            .all(|&it| reads_both(&Vec::from_iter(network.inputs(it).places())))
            && transfers().all(suits)
    };
    let is_useful = |place: Place| {
        let mut files = network
            .places
            .keys()
            .filter(|&it| network.is_file(it) && routes.admits(it));
        let is_spare =
            matches!(network.places[place].kind, PlaceKind::Result(_)) && !is_fixed[place];
        routes.admits(place) && !(is_spare && files.any(|file| can_stand_in(file, place)))
    };
    network.places.keys().map(is_useful).collect()
}

/// What one value does in one place, within one block.
#[derive(Clone, Copy, Default)]
struct Presence {
    /// It enters there, or its task lands it there.
    origin: Lit,
    moved: Lit,
    exit: Lit,
    /// The same for a second copy, and so on. A result register or a bus has only further moves.
    further: [CopyVars; MOST_COPIES - 1],
}

#[derive(Clone, Copy, Default)]
struct CopyVars {
    origin: Lit,
    moved: Lit,
    exit: Lit,
}

impl Presence {
    /// That something happens at least once, at least twice, and so on.
    fn each_copy(&self, event: impl Fn(CopyVars) -> Lit) -> [Lit; MOST_COPIES] {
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

struct BlockVars {
    choices: PrimaryMap<TaskId, PrimaryMap<ChoiceId, Lit>>,
    values: PrimaryMap<Local, PrimaryMap<Place, Presence>>,
    live_in: usize,
}

type UsefulPlaces = BTreeMap<ValueClass, PrimaryMap<Place, bool>>;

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
    fn new(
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

    fn sketch(&self, sat: &mut Sat) -> BlockSketch {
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
