//! Leads edges past empty blocks, and merges each block into a predecessor that only leads to it.

use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::{EntitySet, SecondaryMap};

pub fn run(function: &mut Function, _: &mut Context) -> Change {
    let changed = function.layout.len() > 1 && skip_empty_blocks(function) | merge_blocks(function);
    Change::ControlFlow.when(changed)
}

fn skip_empty_blocks(function: &mut Function) -> bool {
    let uses = function.use_counts();
    let mut skippable = EntitySet::new();
    for &block in &function.layout {
        let data = &function.blocks[block];
        if let (Terminator::Jump(onward), []) = (&data.terminator, &data.insts[..]) {
            let passed = |param: Value| {
                onward
                    .args
                    .iter()
                    .filter(|&&arg| arg == param.into())
                    .count()
            };
            if data
                .params
                .iter()
                .all(|&param| uses[param] as usize == passed(param))
            {
                skippable.insert(block);
            }
        }
    }
    if skippable.is_empty() {
        return false;
    }
    let mut changed = false;
    let cfg = Cfg::new(function);
    let mut ranks = SecondaryMap::<Block, usize>::new();
    (cfg.order.iter().enumerate()).for_each(|(rank, &block)| ranks[block] = rank);
    let is_only_latch = |block: Block, header: Block| {
        let latches = cfg.predecessors[header].iter();
        cfg.predecessors[block].len() == 1
            && latches
                .filter(|&&it| ranks[it] >= ranks[header])
                .eq([&block])
    };
    for &block in cfg.order.iter().rev() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let is_jump = matches!(terminator, Terminator::Jump(_));
        for edge in terminator
            .edges_mut()
            .filter(|edge| skippable.contains(edge.to))
        {
            let middle = &function.blocks[edge.to];
            // After a branch, such a block is where the moves for its edge can go. But a loop is
            // only counted if its latch has the test.
            if let Terminator::Jump(onward) = &middle.terminator
                && onward.to != edge.to
                && (is_jump
                    || onward.args.is_empty()
                    || !middle.params.is_empty()
                    || is_only_latch(edge.to, onward.to))
            {
                let bound = |&arg: &Operand| {
                    middle
                        .params
                        .iter()
                        .position(|&param| arg == param.into())
                        .map_or(arg, |index| edge.args[index])
                };
                *edge = Edge {
                    to: onward.to,
                    args: onward.args.iter().map(bound).collect(),
                    hints: onward.hints,
                    chance: edge.chance,
                };
                changed = true;
            }
        }
        function.blocks[block].terminator = terminator;
    }
    if changed {
        function.remove_unreachable_blocks();
    }
    changed
}

fn merge_blocks(function: &mut Function) -> bool {
    let mut entries = SecondaryMap::<Block, u32>::new();
    for &block in &function.layout {
        function.blocks[block]
            .terminator
            .successors()
            .for_each(|to| entries[to] += 1);
    }
    let (mut substitution, mut merged) = (Substitution::default(), EntitySet::new());
    for &block in &function.layout {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && entries[edge.to] == 1
        {
            let edge = edge.clone();
            let mut next = std::mem::take(&mut function.blocks[edge.to]);
            let data = &mut function.blocks[block];
            for (&param, &arg) in next.params.iter().zip(&edge.args) {
                if arg.type_in(&function.values) == function.values[param] {
                    substitution.insert(param, arg);
                } else {
                    data.insts
                        .push(Inst::new(Op::Copy, &[arg], Some(param), data.location));
                }
            }
            data.insts.append(&mut next.insts);
            (data.terminator, data.location) = (next.terminator, next.location);
            data.frequency = data.frequency.or(next.frequency);
            merged.insert(edge.to);
        }
    }
    function.layout.retain(|&block| !merged.contains(block));
    function.substitute(substitution);
    !merged.is_empty()
}
