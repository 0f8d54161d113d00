//! How likely each edge of a branch is: as the source expects, as a profile has measured, or else by
//! the shape of the code. The guesses are after Ball and Larus, and multiply as odds.

use super::Context;
use super::control_flow::ControlFlow;
use super::definitions::Definitions;
use super::induction::Induction;
use bowyer_ir::{Binary, Block, Function, Op, Operand, Terminator};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How often a loop is taken to run when nothing says.
pub const USUAL_TRIPS: f64 = 10.0;
/// Of leaving a loop with a known count early, in one iteration.
const EARLY_EXIT: f64 = 1.0 / 32.0;
/// The odds of an edge against one of which nothing is known, if it leads to:
const FAULT: f64 = 1e-6;
const LOOP: f64 = 4.0;
const CALL: f64 = 0.6;
const RETURN: f64 = 0.6;
/// And if it is taken when:
const EQUAL: f64 = 0.5;
const NEGATIVE: f64 = 0.3;
const NULL: f64 = 0.3;
/// Through how many jumps the end of a path is looked for.
const REACH: usize = 3;

pub struct Chances {
    flow: Rc<ControlFlow>,
    definitions: Rc<Definitions>,
    /// For each block that may leave its innermost loop, how likely that is.
    leaving: SecondaryMap<Block, Option<f64>>,
    /// For each preheader, the odds that a branch leads there.
    entering: SecondaryMap<Block, Option<f64>>,
}

impl Chances {
    /// The function must have preheaders.
    pub fn new(function: &Function, context: &Context) -> Self {
        let (flow, mut leaving) = (context.flow(function), SecondaryMap::new());
        let mut entering = SecondaryMap::new();
        for induction in context.inductions(function).iter() {
            let leaves = |&block: &Block| {
                let mut onward = function.blocks[block].terminator.successors();
                flow.loops.innermost(block) == Some(induction.id)
                    && onward.any(|to| !induction.contains(to) && !ends_in_fault(function, to))
            };
            let exits = Vec::from_iter(induction.blocks().iter().copied().filter(leaves));
            let known = induction.known_trips(function);
            let trips = known.unwrap_or_else(|| guessed_trips(function, induction, context));
            // A loop that catches up in a stride or two is not needed again for some time.
            let is_refill = known.is_none() && trips < 2.0;
            entering[induction.preheader] = Some(if is_refill { 1.0 / LOOP } else { LOOP });
            // An exit that also ends the loops around this one is taken once in all their iterations.
            let share = |exit: Block| {
                let onward = function.blocks[exit].terminator.successors();
                let onward =
                    onward.filter(|&to| !induction.contains(to) && !ends_in_fault(function, to));
                let left = |to| {
                    flow.loops
                        .around(exit)
                        .take_while(|&it| !flow.loops.contains(it, to))
                        .count()
                };
                USUAL_TRIPS.powi(-(onward.map(left).min().unwrap_or(1).min(8) as i32))
            };
            let total: f64 = exits.iter().map(|&it| share(it)).sum();
            for &exit in &exits {
                leaving[exit] = Some(match induction.trips() {
                    Some(_) if exit == induction.latches[0] => 1.0 / trips,
                    Some(_) => EARLY_EXIT * share(exit) / total,
                    None => share(exit) / (total * trips),
                });
            }
        }
        let definitions = context.definitions(function);
        Chances {
            flow,
            definitions,
            leaving,
            entering,
        }
    }

    /// A probability for each edge of the block.
    pub fn of(&self, function: &Function, block: Block) -> Vec<f64> {
        let given = function.blocks[block].terminator.chances();
        (self.measured(function, block).or(given)).unwrap_or_else(|| self.guessed(function, block))
    }

    /// A profile counts blocks, so it tells of the edges to those that have no other.
    fn measured(&self, function: &Function, block: Block) -> Option<Vec<f64>> {
        let data = &function.blocks[block];
        let all = data.frequency.filter(|&it| it > 0.0)?;
        let share = |to: Block| {
            let own = function.blocks[to].frequency?;
            let is_empty = function.blocks[to].insts.is_empty();
            // An empty block may have been put on the edge with the frequency of its source.
            (self.flow.cfg.predecessors[to].len() == 1 && (own < all || !is_empty))
                .then_some((own / all).min(1.0))
        };
        match Vec::from_iter(data.terminator.successors().map(share))[..] {
            [Some(first), _] => Some(vec![first, 1.0 - first]),
            [None, Some(second)] => Some(vec![1.0 - second, second]),
            _ => None,
        }
    }

    fn guessed(&self, function: &Function, block: Block) -> Vec<f64> {
        let terminator = &function.blocks[block].terminator;
        let mut edges_to = FxHashMap::<Block, f64>::default();
        (terminator.successors()).for_each(|to| *edges_to.entry(to).or_default() += 1.0);
        let odds = terminator.successors();
        let mut odds = Vec::from_iter(odds.map(|to| self.odds(function, to) / edges_to[&to]));
        if let Terminator::Branch { condition, .. } = *terminator {
            odds[0] *= self.odds_of_condition(function, block, condition);
        }
        let leaves = |to: Block| {
            let own = self.flow.loops.innermost(block);
            own.is_some_and(|it| !self.flow.loops.contains(it, to)) && !ends_in_fault(function, to)
        };
        let sides = Vec::from_iter(terminator.successors().map(leaves));
        let mut totals = [0.0; 2];
        (sides.iter().zip(&odds)).for_each(|(&side, odds)| totals[usize::from(side)] += odds);
        let leaving = self.leaving[block].filter(|_| totals[0] > FAULT);
        let leaving = leaving
            .unwrap_or(totals[1] / (totals[0] + totals[1]))
            .min(1.0);
        let chance = |(side, odds): (bool, f64)| match side {
            true => leaving * odds / totals[1],
            false => (1.0 - leaving) * odds / totals[0],
        };
        sides.into_iter().zip(odds).map(chance).collect()
    }

    /// What speaks for an edge in the block that it leads to.
    fn odds(&self, function: &Function, to: Block) -> f64 {
        let (data, flow) = (&function.blocks[to], &self.flow);
        if ends_in_fault(function, to) {
            return FAULT;
        } else if flow.cfg.predecessors[to].len() > 1 {
            return 1.0;
        }
        if let Some(odds) = self.entering[to] {
            return odds;
        }
        match &data.terminator {
            _ if data.insts.iter().any(|it| it.op == Op::Call) => CALL,
            Terminator::Return(_) => RETURN,
            _ => 1.0,
        }
    }

    /// The odds that a condition holds.
    fn odds_of_condition(&self, function: &Function, block: Block, condition: Operand) -> f64 {
        use Binary::*;
        let definition = |it: Operand| self.definitions.binaries[it.as_value()?];
        let test = definition(condition).filter(|it| it.0.is_comparison());
        let (op, a, b) = test.unwrap_or((Ne, condition, Operand::ZERO));
        let is_dereferenced = || {
            let onward = function.blocks[block].terminator.successors();
            let mut insts = onward.flat_map(|to| function.blocks[to].insts.iter().take(16));
            insts.any(|it| it.memory_op().is_some_and(|it| it.address[0] == a))
        };
        let equal = match b.as_const() {
            Some(0) if is_dereferenced() => NULL,
            // A flag or a bit is as often set as not.
            Some(0) if matches!(definition(a), Some((And | Or | Xor, ..))) => 1.0,
            _ => EQUAL,
        };
        match (op, b.as_const()) {
            (Eq, _) => equal,
            (Ne, _) => 1.0 / equal,
            (LtS | LeS, Some(0)) => NEGATIVE,
            (GtS | GeS, Some(0)) => 1.0 / NEGATIVE,
            _ => 1.0,
        }
    }
}

/// How often a loop runs each time, where neither its counter nor a profile says.
///
/// A counter that strides until it has passed its limit, as in refilling a buffer of bits, is taken to
/// cover the usual distance in fewer iterations, unless it walks through memory.
pub fn guessed_trips(function: &Function, induction: &Induction, context: &Context) -> f64 {
    let test =
        (induction.test.as_ref()).filter(|it| it.op != Binary::Ne && induction.is_one_block());
    let Some(step) = test.map(|it| it.step.unsigned_abs()).filter(|&it| it > 1) else {
        return USUAL_TRIPS;
    };
    let dependences = context.dependences(function);
    let references = dependences.references(function, induction.header, Some(induction));
    match (references.iter()).any(|it| it.footprint.stride.is_some_and(|it| it != 0)) {
        true => USUAL_TRIPS,
        false => (USUAL_TRIPS / f64::from(step)).max(1.0),
    }
}

fn ends_in_fault(function: &Function, block: Block) -> bool {
    let onward = |&it: &Block| match &function.blocks[it].terminator {
        Terminator::Jump(edge) => Some(edge.to),
        _ => None,
    };
    let mut path = std::iter::successors(Some(block), onward).take(REACH);
    path.any(|it| {
        let data = &function.blocks[it];
        data.is_fallback || matches!(data.terminator, Terminator::Trap | Terminator::Unreachable)
    })
}
