//! Which values are live across calls.

use bowyer_ir::{Block, Cfg, Function, Op, Operand, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// For each of the blocks in `resumes`, the values that are live into it. Each value is followed
/// backwards from its uses to its definition. A call's results count as defined where it resumes.
pub fn live_into(
    function: &Function,
    cfg: &Cfg,
    resumes: &EntitySet<Block>,
) -> SecondaryMap<Block, Vec<Value>> {
    let mut live = SecondaryMap::<Block, Vec<Value>>::new();
    if resumes.is_empty() {
        return live;
    }
    let mut defined_in = SecondaryMap::<Value, Option<Block>>::new();
    let mut used_in = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in &function.layout {
        let data = &function.blocks[block];
        data.params
            .iter()
            .for_each(|&param| defined_in[param] = Some(block));
        for inst in &data.insts {
            let resume = data
                .terminator
                .successors()
                .next()
                .filter(|_| inst.op == Op::Call);
            for &result in &inst.results {
                defined_in[result] = resume.or(Some(block));
            }
        }
        data.for_each_operand(|operand| {
            if let Operand::Value(value) = operand {
                used_in[value].push(block);
            }
        });
    }
    let mut last_visit = SecondaryMap::<Block, Option<Value>>::new();
    for (value, pending) in used_in.iter_mut() {
        while let Some(block) = pending.pop() {
            if defined_in[value] != Some(block) && last_visit[block].replace(value) != Some(value) {
                live[block].extend(resumes.contains(block).then_some(value));
                pending.extend(&cfg.predecessors[block]);
            }
        }
    }
    live
}
