//! Raises the alignment of an under-aligned access to what the known bits of its address show.

use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Function, Inst, Operand};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let under_aligned = |inst: &Inst| inst.memory_op().filter(|it| it.access.is_under_aligned());
    if function.insts().all(|inst| under_aligned(inst).is_none()) {
        return Change::None;
    }
    let (ranges, mut changed) = (context.ranges(function), false);
    for &block in &function.layout {
        for inst in &mut function.blocks[block].insts {
            let Some(mut parts) = under_aligned(inst) else {
                continue;
            };
            let [base, offset] = parts.address.map(|it| ranges.of(it, &function.values));
            let known = 1 << base.apply(Binary::Add, offset).trailing_zeros().min(4);
            let moved = parts.stored.or(inst.result().map(Operand::from));
            let is_wide = moved.is_some_and(|it| it.type_in(&function.values).is_wide_scalar());
            let natural = if is_wide { 4 } else { parts.access.bytes };
            if parts.access.align < Some(known) {
                parts.access.align = (known < natural).then_some(known);
                inst.set_memory_op(parts);
                changed = true;
            }
        }
    }
    Change::Instructions.when(changed)
}
