//! Loop-invariant code motion.
//!
//! An invariant load is only copied to the preheader. If the loop leaves that value alone, or
//! changes it only by stores to the very same address, `forward` then removes the load in the loop;
//! otherwise the copy is dead.

use super::effects::Effect;
use super::nest::Nest;
use super::{Context, forward};
use bowyer_ir::*;

pub fn run(function: &mut Function, context: &Context) -> bool {
    move_invariants(function, context, false)
}

pub fn run_with_loads(function: &mut Function, context: &Context) -> bool {
    // Tidying between the two would remove the copies, which nothing reads yet.
    move_invariants(function, context, true) | forward::run(function, context)
}

fn move_invariants(function: &mut Function, context: &Context, copy_loads: bool) -> bool {
    let mut nest = Nest::new(function);
    let mut changed = false;
    for index in (0..nest.preheaders.len()).filter(|&index| !nest.has_calls[index]) {
        let (preheader, each) = (nest.preheaders[index], &nest.loops.loops[index]);
        let mut hoisted = Vec::new();
        // What an inner loop has left in its own blocks varies in that loop, or is guarded.
        for &block in each
            .blocks
            .iter()
            .filter(|&&block| nest.loops.innermost(block) == Some(index))
        {
            // Whether entering the loop is sure to lead here, with nothing to show for it yet.
            let mut is_unguarded = block == each.header;
            for inst in std::mem::take(&mut function.blocks[block].insts) {
                let effect = context.effect(&inst);
                is_unguarded &= effect <= Effect::Store;
                let is_invariant = inst.args.iter().all(|&arg| nest.is_invariant(index, arg));
                if is_invariant
                    && (effect == Effect::Pure || effect == Effect::MayFault && is_unguarded)
                {
                    inst.results
                        .iter()
                        .for_each(|&result| nest.homes[result] = Some(preheader));
                    hoisted.push(inst);
                    continue;
                }
                if let (Op::Load(access), Effect::Load) = (&inst.op, effect)
                    && copy_loads
                    && is_invariant
                    && (is_unguarded || is_within_object(function, context, &inst, access.bytes))
                {
                    let copy = function.values.push(function.values[inst.results[0]]);
                    nest.homes[copy] = Some(preheader);
                    hoisted.push(Inst::new(
                        inst.op.clone(),
                        &inst.args,
                        Some(copy),
                        inst.location,
                    ));
                }
                function.blocks[block].insts.push(inst);
            }
        }
        changed |= !hoisted.is_empty();
        function.blocks[preheader].insts.extend(hoisted);
    }
    changed
}

/// Such a load cannot fault.
fn is_within_object(function: &Function, context: &Context, load: &Inst, bytes: u8) -> bool {
    let (size, align, offset) = match load.fixed_address() {
        Some((Symbol::Global(id), offset)) => {
            (context.globals[id].size, context.globals[id].align, offset)
        }
        Some((Symbol::Frame(id), offset)) => {
            (function.frame[id].size, function.frame[id].align, offset)
        }
        _ => return false,
    };
    let bytes = u32::from(bytes);
    u32::try_from(offset).is_ok_and(|offset| {
        offset + bytes <= size && offset.is_multiple_of(bytes) && align >= bytes
    })
}
