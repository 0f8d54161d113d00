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

mod block;
mod places;

pub use block::BlockSketch;

use super::clauses::{ClauseSink, Counter, Lit};
use super::fan_out::{takers, useful_copies};
use super::maxsat::{Minimiser, Outcome, Sequence};
use super::solver::Sat;
use crate::budget::Budget;
use crate::problem::*;
use block::BlockVars;
use bowyer_machine::lir::Value;
use cranelift_entity::PrimaryMap;
use places::{UsefulPlaces, useful_places};
use std::collections::{BTreeMap, BTreeSet};

/// The model is built only up to about this many variables.
const LARGEST_MODEL: usize = 300_000;
/// Further moves of one value to one place are free, which keeps the counters short.
const MOST_COUNTED: usize = 3;
/// The model fits the cache, so this much of the solver's work takes as long as 100 does elsewhere.
const WORK_RATE: u64 = 170;

/// What an assignment of the model decides, for a real schedule to follow.
pub type Sketch = PrimaryMap<Block, BlockSketch>;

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
