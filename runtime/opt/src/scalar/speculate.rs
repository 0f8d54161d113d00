//! Moves arithmetic up past a branch into slots that would be idle. Above all this hides the setting
//! up of a loop behind the test that guards it.

use crate::analysis::effects::Effect;
use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Inst, Op, Operand, Terminator, Type};

/// How many instructions on either side of the branch are looked at.
const WINDOW: usize = 24;
/// Each may hold a register across the branch.
const MOST_MOVED: usize = 6;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let (flow, mut changed) = (context.flow(function), false);
    let (cfg, loops) = (&flow.cfg, &flow.loops);
    let most = MOST_MOVED.min(costs.registers / 8);
    for &block in &cfg.order {
        let [above] = cfg.predecessors[block][..] else {
            continue;
        };
        let data = &function.blocks[above];
        let Terminator::Branch { condition, .. } = data.terminator else {
            continue;
        };
        if loops.innermost(block) != loops.innermost(above)
            || !function.blocks[block].params.is_empty()
        {
            continue;
        }
        let before = &data.insts[data.insts.len().saturating_sub(WINDOW)..];
        let length = |more: &[Inst]| costs.length(before.iter().chain(more), &[condition]);
        let (limit, mut moved, mut stay) = (length(&[]), Vec::new(), Vec::<Inst>::new());
        let insts = &function.blocks[block].insts;
        let (near, far) = insts.split_at(insts.len().min(WINDOW));
        for inst in near {
            let is_ready = |&arg: &Operand| {
                let makes = |inst: &Inst| inst.results.iter().any(|&result| arg == result.into());
                function.type_of(arg) == Type::I32 && !stay.iter().any(makes)
            };
            // A comparison belongs with its branch or its select, since one operation may do both.
            let may_move = matches!(inst.op, Op::Binary(op) if !op.is_comparison())
                && context.effect(inst) == Effect::Pure
                && inst.args.iter().all(is_ready)
                && stay.iter().all(|inst| inst.op != Op::Call);
            moved.push(inst.clone());
            if !may_move || moved.len() > most || length(&moved) > limit {
                stay.extend(moved.pop());
            }
        }
        stay.extend_from_slice(far);
        function.blocks[block].insts = stay;
        changed |= !moved.is_empty();
        function.blocks[above].insts.extend(moved);
    }
    Change::Instructions.when(changed)
}
