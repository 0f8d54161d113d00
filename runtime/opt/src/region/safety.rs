//! What lets a load run above the branch that guards it.

use super::graph::Graph;
use crate::analysis::bounds::Bounds;
use crate::analysis::effects::ordinary_access;
use bowyer_ir::{Block, Inst, MemoryOp, Operand, Speculation, Terminator};

/// Through how many blocks an earlier access to the same object is looked for.
const REACH: usize = 6;

/// The load that starts block `to`, as it can run at the end of the branch `from`.
///
/// A mask hides a fault of the source's own, so it is used only in loops, and not in those that print.
pub fn unguarded(
    inst: &Inst,
    [from, to]: [Block; 2],
    graph: &Graph,
    bounds: &Bounds,
) -> Option<MemoryOp> {
    let mut load = inst.memory_op()?;
    let is_certain = load.guard.is_none() && !load.access.is_under_aligned();
    load.access.speculation = if bounds.is_dereferenceable(graph.function, &load) {
        None
    } else if is_certain && follows_access(inst, from, graph) {
        Some(Speculation::Near)
    } else if is_certain && is_field_of_null(&load, [from, to], graph) {
        Some(Speculation::InMemory)
    } else if graph.in_silent_loops.contains(to) && !load.access.is_under_aligned() {
        Some(Speculation::Anywhere)
    } else {
        return None;
    };
    load.guard = None;
    Some(load)
}

/// Whether the branch goes the other way only if the load's base is 0. Memory starts at address 0, so
/// such a field can be read.
fn is_field_of_null(load: &MemoryOp, [from, to]: [Block; 2], graph: &Graph) -> bool {
    let Terminator::Branch {
        condition, then, ..
    } = &graph.function.blocks[from].terminator
    else {
        return false;
    };
    let bytes = u64::from(load.access.bytes);
    let fits =
        |offset: u64| offset.is_multiple_of(bytes) && offset + bytes <= graph.costs.memory.into();
    let is_field =
        |base: Operand, offset: Operand| base == *condition && offset.as_const().is_some_and(fits);
    let [first, second] = load.address;
    then.to == to
        && matches!(load.access.speculation, None | Some(Speculation::InMemory))
        && (is_field(first, second) || is_field(second, first))
}

/// Whether every way to the end of `from` has accessed a global at a short distance from the load.
fn follows_access(load: &Inst, from: Block, graph: &Graph) -> bool {
    let Some(own) = load
        .footprint
        .as_ref()
        .filter(|it| it.pointees.are_globals())
    else {
        return false;
    };
    let is_near = |earlier: &Inst| {
        let is_real = |it: MemoryOp| {
            it.guard.is_none()
                && it.access.speculation.is_none()
                && it.access.alignment() >= own.size.into()
        };
        let other = (earlier.footprint.as_ref())
            .filter(|it| it.base == own.base && it.pointees.are_globals());
        let distance = other.map(|it| own.offset.wrapping_sub(it.offset));
        ordinary_access(earlier).is_some_and(is_real)
            && distance
                .is_some_and(|it| Speculation::NEAR.contains(&it) && it % i32::from(own.size) == 0)
    };
    let above = |&it: &Block| match graph.flow.cfg.predecessors[it][..] {
        [only] => Some(only),
        _ => None,
    };
    let mut path = std::iter::successors(Some(from), above).take(REACH);
    path.any(|it| graph.function.blocks[it].insts.iter().any(is_near))
}
