//! Whether two loops would run faster as one.

use super::pair::{Pair, conflicts};
use crate::analysis::costs::Costs;
use crate::analysis::counted::Counted;
use crate::analysis::dependence::Reference;
use bowyer_ir::recurrent_values;
use bowyer_ir::{Binary, Function, Inst, Op, Operand, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A larger loop gains little, and is much harder to pipeline.
const MOST_OPERATIONS: usize = 48;
/// A loop that runs no more often than this may yet be unrolled in full.
const FEW_TRIPS: u32 = 16;
/// Iterations that are further apart than this hardly wait for each other.
const NEAR_ITERATIONS: u32 = 16;
/// Accesses that are more elements apart than this do not share vectors.
const WIDEST_STRIDE: u32 = 4;

/// What the vectoriser is likely to make of a loop.
#[derive(Clone, Copy, PartialEq)]
enum Prospect {
    /// With the sizes of the narrowest and the widest elements.
    Vectors(u8, u8),
    Scalars,
    Unknown,
}

pub fn gains(function: &Function, pair: &Pair, costs: &Costs) -> bool {
    let loops = [pair.first, pair.second];
    let accesses = loops.iter().map(|it| it.references.len()).sum::<usize>() - reused_loads(pair);
    // Each loop has a counter and a branch.
    let arithmetic = pair.first.arithmetic + pair.second.arithmetic + 1;
    let recurrences = loops.map(|it| recurrence(function, it, costs));
    let apart = (loops.iter().zip(recurrences)).map(|(it, least)| {
        costs
            .least_interval(it.references.len(), it.arithmetic + 1)
            .max(least)
    });
    let fused =
        (recurrences.into_iter()).fold(costs.least_interval(accesses, arithmetic), usize::max);
    8 * fused <= 7 * apart.sum::<usize>()
        && accesses + arithmetic <= MOST_OPERATIONS
        && 2 * live_values(function, pair) <= costs.registers
        && pair.first.induction.trips().is_none_or(|it| it > FEW_TRIPS)
        && (costs.vector_bytes.is_none() || keeps_vectors(function, pair))
}

/// The loads of the second loop whose values the first has in the same iteration.
fn reused_loads(pair: &Pair) -> usize {
    let is_same = |a: &Reference, b: &Reference| {
        let same_size = a.footprint.size == b.footprint.size;
        a.affine.is_some()
            && a.affine == b.affine
            && same_size
            && !a.is_guarded()
            && !b.is_guarded()
    };
    let loads = pair.second.references.iter().filter(|it| !it.is_store());
    (loads.filter(|b| pair.first.references.iter().any(|a| is_same(a, b)))).count()
}

/// The values that hold a register throughout the fused loop.
fn live_values(function: &Function, pair: &Pair) -> usize {
    let mut live = FxHashSet::<Value>::default();
    for it in [pair.first, pair.second] {
        let read = it.induction.insts(function).flat_map(|inst| &inst.args);
        live.extend(
            read.filter(|&&arg| it.induction.is_invariant(arg))
                .filter_map(|it| it.as_value()),
        );
        live.extend(&function.blocks[it.header()].params);
    }
    live.len()
}

/// The recurrence bound on the loop's II.
fn recurrence(function: &Function, of: &Counted, costs: &Costs) -> usize {
    let (recurrent, mut ready) = (
        recurrent_values(function, of.header()),
        FxHashMap::<Operand, u32>::default(),
    );
    for inst in of.induction.insts(function) {
        let start = inst.args.iter().filter_map(|it| ready.get(it)).max();
        let end = start.unwrap_or(&0) + costs.latency(inst);
        let results = inst.results.iter().filter(|&&it| recurrent.contains(it));
        ready.extend(results.map(|&it| (it.into(), end)));
    }
    let length = || costs.length(of.induction.insts(function), &[]);
    let through_memory = nearest_dependence(of).map_or(0, |distance| length() / distance);
    ready.into_values().fold(through_memory, u32::max) as usize
}

/// The fewest iterations after which a load may read what the loop has stored.
fn nearest_dependence(of: &Counted) -> Option<u32> {
    let flows = conflicts(&of.references, &of.references).filter(|it| !it.1.is_store());
    let distances = flows.filter_map(|(store, load)| store.footprint.overlap(&load.footprint, 1));
    distances.min().filter(|&it| it <= NEAR_ITERATIONS)
}

/// Whether the fused loop is as likely to be vectorised as each of the two.
fn keeps_vectors(function: &Function, pair: &Pair) -> bool {
    let is_carried =
        |(a, b): (&Reference, &Reference)| a.footprint.overlap(&b.footprint, 1).is_some();
    match [pair.first, pair.second].map(|it| prospect(function, it)) {
        [Prospect::Scalars, Prospect::Scalars] => true,
        [first @ Prospect::Vectors(..), second] => {
            first == second && !pair.conflicts().any(is_carried)
        }
        _ => false,
    }
}

fn prospect(function: &Function, of: &Counted) -> Prospect {
    let (data, recurrent) = (
        &function.blocks[of.header()],
        recurrent_values(function, of.header()),
    );
    let is_serial = |inst: &Inst| {
        inst.results.iter().any(|&it| recurrent.contains(it)) && !may_be_regrouped(inst)
    };
    let is_dense = |it: &Reference, elements: u32| {
        let stride = it.footprint.stride;
        stride
            .is_some_and(|stride| stride.unsigned_abs() <= elements * u32::from(it.footprint.size))
    };
    let mut flows = conflicts(&of.references, &of.references).filter(|it| !it.1.is_store());
    let is_recurrence = |(store, load): (&Reference, &Reference)| {
        let [store, load] = [&store.footprint, &load.footprint];
        store.base == load.base && store.stride != Some(0) && store.overlap(load, 1) == Some(1)
    };
    if data.insts.iter().any(is_serial)
        || flows.any(is_recurrence)
        || !of.references.iter().all(|it| is_dense(it, WIDEST_STRIDE))
    {
        return Prospect::Scalars;
    }
    let is_regular = |(position, &param): (usize, &Value)| {
        of.variable(param).is_some() || of.reduction(function, position).is_some()
    };
    let is_simple = |inst: &Inst| {
        inst.results
            .iter()
            .all(|&it| function.values[it] == Type::I32)
            && !matches!(inst.op, Op::Tile(_))
            && !inst.op.binary().is_some_and(Binary::is_division)
    };
    let is_likely = data.params.iter().enumerate().all(is_regular)
        && data.insts.iter().all(is_simple)
        && of
            .references
            .iter()
            .all(|it| is_dense(it, 1) && !it.is_guarded())
        && nearest_dependence(of).is_none();
    let varying = of
        .references
        .iter()
        .filter(|it| it.footprint.stride != Some(0));
    let sizes = varying.map(|it| it.footprint.size);
    match (sizes.clone().min(), sizes.max()) {
        (Some(narrowest), Some(widest)) if is_likely => Prospect::Vectors(narrowest, widest),
        _ => Prospect::Unknown,
    }
}

/// Whether the instruction could be part of a reduction, or of the search for an extreme.
fn may_be_regrouped(inst: &Inst) -> bool {
    match inst.op.binary() {
        Some(op) => op.can_reduce() || op.is_comparison() || op == Binary::Sub,
        None => matches!(inst.op, Op::Select | Op::Extend { .. } | Op::Copy),
    }
}
