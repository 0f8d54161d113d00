//! Removes a store that a later one of its block overwrites before anything could read it.

use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::{Change, Context};
use bowyer_ir::{Footprint, Function, Inst, Op, Operand};

/// How many later stores are kept in mind.
const MOST_TRACKED: usize = 16;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let is_store = |inst: &&Inst| context.effect(inst) == Effect::Store;
    let mut blocks = function.layout.clone();
    blocks.retain(|&block| function.blocks[block].insts.iter().filter(is_store).count() > 1);
    if blocks.is_empty() {
        return Change::None;
    }
    let (dependences, mut changed) = (context.dependences(function), false);
    let flow = context.flow(function);
    let mut insts = blocks.iter().flat_map(|&it| &function.blocks[it].insts);
    let bounds = (insts.any(|it| it.op == Op::Call)).then(|| context.bounds(function));
    for block in blocks {
        let around = flow.loops.innermost(block).map(|id| {
            let header = flow.loops[id].header;
            (header, function.loop_hints(header, flow.latches(id)))
        });
        // The stores that follow with no read of their bytes in between, each with its guard.
        let mut later: Vec<(Footprint, Option<Operand>)> = Vec::new();
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        insts.reverse();
        insts.retain(|inst| {
            let Some(parts) = ordinary_access(inst) else {
                if inst.op == Op::Call {
                    // The callee may print, so a store that could fault must stay before it.
                    let reads = &context.mod_ref(inst).reads;
                    later.retain(|(it, _)| {
                        it.cannot_fault && !reads.meets(&it.pointees, &dependences.points_to)
                    });
                } else if context.effect(inst) > Effect::MayFault {
                    later.clear();
                }
                return true;
            };
            let mut own = dependences.footprint(&parts);
            own.cannot_fault = bounds
                .as_ref()
                .is_some_and(|it| it.is_dereferenceable(function, &parts));
            own.pointees = own.pointees.restricted(inst.restrictions, function, around);
            let overwrites = |(other, guard): &(Footprint, Option<Operand>)| {
                (other.base, other.offset, other.size) == (own.base, own.offset, own.size)
                    && (guard.is_none() || *guard == parts.guard)
            };
            if parts.stored.is_none() {
                later.retain(|(other, _)| !other.may_alias(&own));
            } else if later.iter().any(overwrites) {
                changed = true;
                return false;
            } else {
                later.truncate(MOST_TRACKED - 1);
                later.insert(0, (own, parts.guard));
            }
            true
        });
        insts.reverse();
        function.blocks[block].insts = insts;
    }
    Change::Instructions.when(changed)
}
