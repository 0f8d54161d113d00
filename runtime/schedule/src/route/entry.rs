//! Estimates what it would cost a block's predecessors to leave each value in each place, so that
//! the block can choose its own entry.

use super::prices::{CYCLE, EntryOption, EntryOptions};
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use fastrand::Rng;

/// A price that a route pays only if it has no other way.
const PROHIBITIVE: u32 = 64 * CYCLE;
/// For each move that a predecessor needs.
const MOVE: u32 = 3;
/// For running a predecessor's task on another unit.
const OTHER_UNIT: u32 = 5;
/// For a new home in all the blocks that pass the value on.
const NEW_HOME: u32 = 4;
/// A value is followed back through at most this many blocks.
const LONGEST_WALK: usize = 48;

/// Whether the predecessors are free to leave the value in that register.
pub fn can_expect(
    problem: &Problem,
    plan: &Plan,
    id: Block,
    Binding { value, cell }: Binding,
    network: &Network,
) -> bool {
    let block = &problem.blocks[id];
    let is_free = |&edge: &Edge| {
        let (successor, exit) = (problem.edge(edge), plan.exit(problem, edge.from));
        successor.preserved(cell.place, network) & cell.bit() != 0
            && (exit.iter()).all(|it| it.cell != cell || Some(it.value) == successor.sources[value])
    };
    block.is_live_in(value)
        && !block.is_arrival(value)
        && network.can_enter_in(cell.place, block.predecessors.len())
        && block.predecessors.iter().all(is_free)
}

/// The options for the values that the block reads or has to move, and the work that they took.
pub fn options(
    problem: &Problem,
    plan: &Plan,
    id: Block,
    exit: &[Binding],
    network: &Network,
    rng: &mut Rng,
) -> (EntryOptions, u64) {
    let block = &problem.blocks[id];
    let predecessor = |&edge: &Edge| Predecessor::new(problem, plan, edge, rng);
    let predecessors: Vec<_> = block.predecessors.iter().map(predecessor).collect();
    let mut is_active = block.per_value(false);
    block.uses().for_each(|value| is_active[value] = true);
    for binding in exit.iter().filter(|it| !plan.blocks[id].entry.contains(it)) {
        is_active[binding.value] = true;
    }
    // Each change to the entry may break the chain, so some attempts make only those that gain much.
    let reluctance = rng.u32(1..12);
    let mut work = 0;
    let options_of = |value: Local| {
        if !is_active[value] || block.is_arrival(value) {
            return PrimaryMap::new();
        }
        let (homes, walked) = homes(problem, plan, (id, value), network);
        work += (walked / 4 + predecessors.len()) as u64;
        let appearances = |it: &Predecessor| it.appearances(value);
        let appearances: Vec<_> = predecessors.iter().map(appearances).collect();
        let option = |(place, &homes)| {
            if place == network.memory
                || !block.routes(value, network).admits(place)
                || !network.can_enter_in(place, predecessors.len())
            {
                return EntryOption::default();
            }
            let sources = predecessors.iter().zip(&appearances);
            let mut option = option(sources, value, (place, homes), network);
            option.price += reluctance + rng.u32(0..3);
            option
        };
        homes.iter().map(option).collect()
    };
    (block.live_ins().map(options_of).collect(), work)
}

/// A predecessor, as far as its end is concerned.
struct Predecessor<'a> {
    block: &'a BlockProblem,
    code: &'a BlockPlan,
    edge: &'a Successor,
    /// What its pins and its other successors expect.
    other_exit: Vec<Binding>,
    /// The price of making it one cycle longer.
    cycle_price: u32,
}

/// A place that a value is in from some cycle of a predecessor, or could be in at a price.
struct Appearance {
    place: Place,
    cycle: u32,
    price: u32,
}

impl<'a> Predecessor<'a> {
    fn new(problem: &'a Problem, plan: &'a Plan, edge: Edge, rng: &mut Rng) -> Self {
        let (block, successor) = (&problem.blocks[edge.from], problem.edge(edge));
        let ratio = block.weight as f64 / problem.blocks[successor.block].weight.max(1) as f64;
        let cycle_price = ratio * f64::from(rng.u32(CYCLE / 2..2 * CYCLE));
        Predecessor {
            block,
            code: &plan.blocks[edge.from],
            edge: successor,
            other_exit: plan.exit_towards(problem, edge.from, |it| it != successor.block),
            cycle_price: cycle_price.min(PROHIBITIVE.into()) as u32,
        }
    }

    fn appearances(&self, value: Local) -> Vec<Appearance> {
        let (source, tasks) = (self.edge.sources[value], &self.block.tasks);
        let mut all = Vec::new();
        let mut add = |value: Local, place, cycle, price| {
            all.extend((Some(value) == source).then_some(Appearance {
                place,
                cycle,
                price,
            }));
        };
        (self.code.entry.iter()).for_each(|it| add(it.value, it.cell.place, 0, 0));
        for issue in &self.code.issues {
            let task = &tasks[issue.task];
            if !source.is_some_and(|it| task.results.contains(&it)) {
                continue;
            }
            for choice in task.choices.keys() {
                let price = OTHER_UNIT * u32::from(choice != issue.choice);
                for (value, it) in task.writes(choice) {
                    add(value, it.place, issue.cycle + it.latency, price);
                }
            }
        }
        all
    }
}

/// What the registers of one place hold in the hot blocks that pass a value on to its reader.
#[derive(Clone, Copy, Default)]
struct Homes {
    /// The value itself, in some of those blocks.
    own: RegisterSet,
    /// Other values, which would have to change their homes too.
    held: RegisterSet,
    /// Other values, but only within a block.
    written: RegisterSet,
}

/// Follows the value back towards its definitions. Also returns the number of blocks on the way.
fn homes(
    problem: &Problem,
    plan: &Plan,
    start: (Block, Local),
    network: &Network,
) -> (PrimaryMap<Place, Homes>, usize) {
    let (mut homes, mut found) = (network.per_place(Homes::default()), vec![start]);
    let (mut next, weight) = (0, problem.blocks[start.0].weight);
    while let Some(&(id, value)) = found.get(next).filter(|_| next < LONGEST_WALK) {
        next += 1;
        for &edge in &problem.blocks[id].predecessors {
            let (successor, block) = (problem.edge(edge), &problem.blocks[edge.from]);
            if successor.clobbers != Clobbers::Nothing {
                for (place, homes) in &mut homes {
                    homes.held |= !successor.preserved(place, network);
                }
            }
            let Some(source) = successor.sources[value] else {
                continue;
            };
            if found.contains(&(edge.from, source)) {
                continue;
            }
            let passes = block.is_live_in(source) && block.weight * 4 > weight;
            let code = &plan.blocks[edge.from];
            let mut note = |Binding { value, cell }, is_entry: bool| {
                let homes = &mut homes[cell.place];
                if value == source {
                    homes.own |= cell.bit();
                } else if !passes && network.is_transient(cell.place) {
                    // The value may be put there afterwards.
                } else if is_entry && passes {
                    homes.held |= cell.bit();
                } else {
                    homes.written |= cell.bit();
                }
            };
            code.entry.iter().for_each(|&it| note(it, true));
            code.moves.iter().for_each(|it| note(it.writes(), false));
            for issue in &code.issues {
                issue.writes(&block.tasks).for_each(|it| note(it.0, false));
            }
            found.extend(passes.then_some((edge.from, source)));
        }
    }
    (homes, next)
}

fn option<'a>(
    predecessors: impl Iterator<Item = (&'a Predecessor<'a>, &'a Vec<Appearance>)>,
    value: Local,
    (place, Homes { own, held, written }): (Place, Homes),
    network: &Network,
) -> EntryOption {
    let mut registers = network.places[place].registers;
    let clear = registers
        & !held
        & if network.is_transient(place) {
            !written
        } else {
            !0
        };
    let can_pass = clear != 0 && !network.places[place].expires_each_cycle;
    let (mut delays, mut moves, mut delivered) = (0, 0, 0);
    for (predecessor, appearances) in predecessors {
        let Predecessor { block, edge, .. } = *predecessor;
        let Some(source) = edge.sources[value] else {
            continue;
        };
        registers &= edge.preserved(place, network);
        let routes = block.routes(source, network);
        let price = |it: &Appearance| {
            let distance = routes.distance(it.place, place).min(PROHIBITIVE);
            let delay = (it.cycle + distance).saturating_sub(predecessor.code.length);
            (delay * predecessor.cycle_price, it.price + MOVE * distance)
        };
        let passing = (can_pass && block.is_live_in(source)).then_some((0, NEW_HOME));
        let ways = appearances.iter().map(price).chain(passing);
        let mut best = ways
            .min_by_key(|it| it.0 + it.1)
            .unwrap_or((PROHIBITIVE, 0));
        for other in (predecessor.other_exit.iter()).filter(|it| it.cell.place == place) {
            if other.value == source {
                (delivered, best) = (delivered | other.cell.bit(), (0, 0));
            } else {
                registers &= !other.cell.bit();
            }
        }
        (delays, moves) = ((delays + best.0).min(PROHIBITIVE), best.1.max(moves));
    }
    let wishes = [delivered, own & clear, clear & !written, clear];
    let preferred = wishes.into_iter().find(|it| it & registers != 0);
    EntryOption {
        registers,
        preferred: preferred.unwrap_or(0),
        price: (delays + moves + if network.is_transient(place) { MOVE } else { 0 })
            .min(PROHIBITIVE),
    }
}
