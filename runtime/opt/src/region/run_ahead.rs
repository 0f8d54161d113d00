//! Lets a pipelined loop that ends on its data load ahead of its exit test, as a string scan must if
//! its iterations are to overlap.

use super::graph::is_pipelined;
use crate::analysis::effects::Effect;
use crate::analysis::{Change, Context};
use bowyer_ir::{DEEPEST_PIPELINE, Function, Speculation, tested_values};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if context.costs_for_speed().is_none() {
        return Change::None;
    }
    let (dependences, mut changed) = (context.dependences(function), false);
    for induction in context
        .inductions(function)
        .iter()
        .filter(|it| it.is_one_block())
    {
        let (block, tested) = (induction.header, tested_values(function, induction.header));
        if !is_pipelined(block, &function.blocks[block]) {
            continue;
        }
        let insts = &function.blocks[block].insts;
        if insts.iter().any(|it| context.effect(it) > Effect::Store) {
            continue;
        }
        for reference in dependences.references(function, block, Some(induction)) {
            let (mut load, footprint) = (reference.parts, &reference.footprint);
            let is_tested = reference
                .value
                .as_value()
                .is_some_and(|it| tested.contains(it));
            let is_plain =
                load.stored.is_none() && load.guard.is_none() && !load.access.is_under_aligned();
            if !is_tested || !is_plain || load.access.bytes > 4 {
                continue;
            }
            let stays_near = |stride: i32| {
                let furthest = stride.saturating_mul(DEEPEST_PIPELINE as i32);
                stride % i32::from(load.access.bytes) == 0 && Speculation::NEAR.contains(&furthest)
            };
            load.access.speculation = match footprint.stride {
                Some(stride) if stays_near(stride) && footprint.pointees.are_globals() => {
                    Some(Speculation::Near)
                }
                Some(_) => Some(Speculation::Anywhere),
                // If the address waits for an earlier load, a mask costs as much as the test did.
                None => continue,
            };
            function.blocks[block].insts[reference.position].set_memory_op(load);
            changed = true;
        }
    }
    Change::Instructions.when(changed)
}
