//! Full unrolling of loops whose counts are constants.

use super::remarks::remark;
use crate::analysis::definitions::Definitions;
use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use bowyer_ir::{Block, Edge, Function, LoopRole, Op, Operand, Terminator, Type, Unrolling, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// Past either limit a pipeline is about as quick, and far shorter.
const MOST_TRIPS: u32 = 8;
const MOST_OPERATIONS: usize = 96;
/// A request is refused if it would make more instructions than this.
const LARGEST_REQUESTED: usize = 20_000;
/// How many iterations are followed of a loop that is not counted in equal steps.
const MOST_FOLLOWED: u32 = 32;

/// For the short loops of one block.
pub fn run(function: &mut Function, context: &mut Context) -> Change {
    unroll_all(function, context, is_short)
}

/// For those that a pragma or an earlier pass has marked.
pub fn run_requested(function: &mut Function, context: &mut Context) -> Change {
    unroll_all(function, context, |function, induction, context| {
        let trips = || constant_trips(function, induction, context);
        let is_asked = match induction.hints(function).unrolling {
            Unrolling::By(count) => trips().is_some_and(|it| it <= count.into()),
            other => other == Unrolling::Full,
        };
        is_asked
            && trips().is_some_and(|it| {
                (it as usize)
                    .saturating_mul(induction.insts(function).count() + induction.blocks().len())
                    <= LARGEST_REQUESTED
            })
    })
}

pub fn is_short(function: &Function, induction: &Induction, context: &Context) -> bool {
    let (Some(costs), Some(trips)) = (context.costs_for_speed(), induction.trips()) else {
        return false;
    };
    let hints = induction.hints(function);
    let insts = induction.insts(function).filter(|it| it.op != Op::Bitcast);
    let size: usize = insts.map(|inst| costs.operations(inst, function)).sum();
    // Written out, a loop's accesses could no longer pass one another on its promise.
    let has_promise =
        hints.safe_distance > 0 && matches!(hints.role, LoopRole::Widened(_)) && trips > 2;
    let fits = trips <= MOST_TRIPS
        && trips as usize * size <= MOST_OPERATIONS
        && hints.unrolling != Unrolling::Never
        && !has_promise;
    induction.is_one_block() && !context.has_calls(function, induction.id) && (trips == 1 || fits)
}

/// Also finds the count of a loop that halves or doubles its counter, by following that.
pub fn constant_trips(
    function: &Function,
    induction: &Induction,
    context: &Context,
) -> Option<u32> {
    induction.trips().or_else(|| {
        let ([latch], definitions) = (&induction.latches[..], context.definitions(function)) else {
            return None;
        };
        let end = &function.blocks[*latch].terminator;
        let Terminator::Branch { condition, .. } = end else {
            return None;
        };
        let mut edge = function.blocks[induction.preheader]
            .terminator
            .edges()
            .next()?;
        let mut known = FxHashMap::default();
        (1..=MOST_FOLLOWED).find_map(|trips| {
            let passed = function.blocks[induction.header]
                .params
                .iter()
                .zip(&edge.args);
            known = passed
                .filter_map(|(&param, &arg)| {
                    Some((param, evaluate(arg, &known, &definitions, function, 4)?))
                })
                .collect();
            let Some(next) = evaluate(*condition, &known, &definitions, function, 4)
                .and_then(|it| end.edge_for(it))
            else {
                return Some(None);
            };
            edge = next;
            (edge.to != induction.header)
                .then(|| Some(trips).filter(|_| !induction.contains(edge.to)))
        })?
    })
}

fn evaluate(
    operand: Operand,
    known: &FxHashMap<Value, u64>,
    definitions: &Definitions,
    function: &Function,
    depth: u32,
) -> Option<u64> {
    let Operand::Value(value) = operand else {
        return operand.as_const();
    };
    known.get(&value).copied().or_else(|| {
        let (op, a, b) = definitions.binaries[value]
            .filter(|it| depth > 0 && function.type_of(it.1) == Type::I32)?;
        let [a, b] = [a, b].map(|it| evaluate(it, known, definitions, function, depth - 1));
        op.apply(32, a?, b?)
    })
}

/// Takes the innermost of the chosen loops.
fn unroll_all(
    function: &mut Function,
    context: &mut Context,
    is_chosen: fn(&Function, &Induction, &Context) -> bool,
) -> Change {
    if context.costs_for_speed().is_none() {
        return Change::None;
    }
    let (inductions, flow) = (context.inductions(function), context.flow(function));
    let (mut chosen, mut enclosing) = (Vec::new(), EntitySet::new());
    for induction in inductions.iter() {
        if !enclosing.contains(induction.id) && is_chosen(function, induction, context) {
            enclosing.extend(flow.loops.around(induction.header));
            chosen.extend(
                constant_trips(function, induction, context).map(|trips| (induction, trips)),
            );
        }
    }
    for &(induction, trips) in &chosen {
        if induction.hints(function).role == LoopRole::Whole {
            remark(function, induction, "It is written out in full.");
        }
        unroll(function, induction, trips);
    }
    if !chosen.is_empty() {
        function.remove_unreachable_blocks();
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(!chosen.is_empty())
}

/// Leaves the loop's values defined once in each copy, for SSA construction to mend.
fn unroll(function: &mut Function, induction: &Induction, trips: u32) {
    let (header, latch) = (induction.header, induction.latches[0]);
    let outside = function.blocks[induction.preheader].frequency;
    for &block in induction.blocks() {
        let frequency = &mut function.blocks[block].frequency;
        *frequency = if block == header {
            outside
        } else {
            frequency.map(|it| it / f64::from(trips))
        };
    }
    let edge = |is_back: bool| {
        function.blocks[latch]
            .terminator
            .edges()
            .find(|it| (it.to == header) == is_back)
            .cloned()
    };
    let (back, exit) = edge(true)
        .zip(edge(false))
        .expect("the latch tests for the end");
    function.blocks[latch].terminator = Terminator::Jump(exit);
    let (mut last, mut added) = (latch, Vec::new());
    let originals = Vec::from_iter(
        induction
            .blocks()
            .iter()
            .map(|&it| (it, function.blocks[it].clone())),
    );
    for _ in 1..trips {
        let copies: FxHashMap<Block, Block> = originals
            .iter()
            .map(|(block, data)| (*block, function.blocks.push(data.clone())))
            .collect();
        for copy in originals.iter().map(|it| copies[&it.0]) {
            function.blocks[copy]
                .terminator
                .edges_mut()
                .for_each(|edge| edge.to = *copies.get(&edge.to).unwrap_or(&edge.to));
            added.push(copy);
        }
        function.blocks[last].terminator =
            Terminator::Jump(Edge::new(copies[&header], back.args.clone()));
        last = copies[&latch];
    }
    let place = function
        .layout
        .iter()
        .position(|&it| it == latch)
        .map_or(1, |it| it + 1);
    function.layout.splice(place..place, added);
}
