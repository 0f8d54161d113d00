//! Loop-invariant code motion.
//!
//! An invariant load is only copied to the preheader. If the loop leaves that value alone, or
//! changes it only by stores to the very same address, `forward` then removes the load in the loop;
//! otherwise the copy is dead.

use crate::analysis::bounds::Bounds;
use crate::analysis::definitions::Definitions;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Inst};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    hoist(function, context, false)
}

pub fn run_with_loads(function: &mut Function, context: &mut Context) -> Change {
    hoist(function, context, true)
}

fn hoist(function: &mut Function, context: &Context, copies_loads: bool) -> Change {
    let flow = context.flow(function);
    let is_wanted = |&(id, _): &_| !context.loses_registers(function, id);
    let loops: Vec<_> = flow.loops.iter().filter(is_wanted).collect();
    if loops.is_empty() {
        return Change::None;
    }
    let bounds = copies_loads.then(|| context.bounds(function));
    let (mut definitions, mut changed) =
        (Definitions::clone(&context.definitions(function)), false);
    for (id, data) in loops {
        let (preheader, mut hoisted) = (flow.preheader(id), Vec::new());
        // What an inner loop has left in its own blocks varies in that loop, or is guarded.
        for &block in data
            .blocks
            .iter()
            .filter(|&&it| flow.loops.innermost(it) == Some(id))
        {
            // Whether entering the loop is sure to lead here before anything is printed.
            let mut is_certain = block == data.header;
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let effect = context.effect(&inst);
                is_certain &= effect <= Effect::Store;
                let is_invariant = |&arg| definitions.is_invariant(arg, &flow.loops, id);
                let mut moved = None;
                match effect {
                    _ if !inst.args.iter().all(is_invariant) => {
                        function.blocks[block].insts.push(inst)
                    }
                    Effect::Pure => moved = Some(inst),
                    Effect::MayFault if is_certain => moved = Some(inst),
                    _ => {
                        moved = bounds
                            .as_ref()
                            .and_then(|it| copy_load(function, &inst, it, is_certain));
                        function.blocks[block].insts.push(inst);
                    }
                }
                for &result in moved.iter().flat_map(|inst| &inst.results) {
                    definitions.blocks[result] = Some(preheader);
                }
                hoisted.extend(moved);
            }
        }
        changed |= !hoisted.is_empty();
        function.blocks[preheader].insts.extend(hoisted);
    }
    Change::Instructions.when(changed)
}

/// A copy of a load with a new result, unless running it before the loop could add a fault.
fn copy_load(
    function: &mut Function,
    inst: &Inst,
    bounds: &Bounds,
    is_certain: bool,
) -> Option<Inst> {
    let (parts, ty) = (ordinary_access(inst)?, function.values[inst.result()?]);
    let is_safe = is_certain || bounds.is_dereferenceable(function, &parts);
    let result = is_safe.then(|| function.values.push(ty))?;
    Some(Inst::new(
        inst.op.clone(),
        &inst.args,
        Some(result),
        inst.location,
    ))
}
