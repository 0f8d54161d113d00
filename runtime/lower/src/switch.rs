//! Turns each `switch` into a balanced tree of branches, since a branch's target is an immediate.

use bowyer_ir::writer::{Writer, block_like};
use bowyer_ir::{Binary, Block, Edge, Function, Operand, Terminator, Type, sign_extend};

pub fn expand(function: &mut Function) {
    let mut expanded = false;
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        if let Terminator::Switch {
            value,
            cases,
            default,
        } = &function.blocks[block].terminator
        {
            let value = *value;
            let ty = function.type_of(value);
            let ranges = ranges(function, ty, cases, default);
            branch_among(function, block, value, &ranges);
            expanded = true;
        }
    }
    if expanded {
        function.remove_unreachable_blocks();
    }
}

/// The values from `start` up to the next range's all take this edge.
struct CaseRange {
    start: i64,
    edge: Edge,
}

fn ranges(function: &Function, ty: Type, cases: &[(u64, Edge)], default: &Edge) -> Vec<CaseRange> {
    let signed = |bits| sign_extend(bits, ty.bits());
    let mut cases: Vec<_> = cases.iter().map(|(n, edge)| (signed(*n), edge)).collect();
    cases.sort_by_key(|case| case.0);
    let fallback = &function.blocks[default.to];
    let has_gaps = cases.is_empty()
        || !(fallback.insts.is_empty() && fallback.terminator == Terminator::Unreachable);

    let mut ranges: Vec<CaseRange> = Vec::new();
    let mut push = |start, edge: &Edge| {
        if ranges.last().is_none_or(|last| last.edge != *edge) {
            let edge = edge.clone();
            ranges.push(CaseRange { start, edge });
        }
    };
    let least = signed(1 << (ty.bits() - 1));
    let mut uncovered = Some(least);
    for (number, edge) in cases {
        if let Some(start) = uncovered.filter(|&start| has_gaps && start < number) {
            push(start, default);
        }
        push(number, edge);
        uncovered = (number < !least).then(|| number + 1);
    }
    if let Some(start) = uncovered.filter(|_| has_gaps) {
        push(start, default);
    }
    ranges
}

fn branch_among(function: &mut Function, block: Block, value: Operand, ranges: &[CaseRange]) {
    let (test, split, below, above) = match ranges {
        [only] => {
            function.blocks[block].terminator = Terminator::Jump(only.edge.clone());
            return;
        }
        [before, one, after] if before.edge == after.edge && one.start + 1 == after.start => {
            (Binary::Eq, one.start, &ranges[1..2], &ranges[..1])
        }
        _ => {
            let (below, above) = ranges.split_at(ranges.len() / 2);
            (Binary::LtS, above[0].start, below, above)
        }
    };
    let split = Operand::constant(function.type_of(value), split as u64);
    let mut writer = Writer::appending(function, block);
    let condition = writer.binary(test, value, split);
    writer.finish(block);
    let [then, otherwise] = [below, above].map(|ranges| match ranges {
        [only] => only.edge.clone(),
        _ => {
            let subtree = block_like(function, block);
            function.layout.push(subtree);
            branch_among(function, subtree, value, ranges);
            Edge::to(subtree)
        }
    });
    function.blocks[block].terminator = Terminator::Branch {
        condition,
        then,
        otherwise,
    };
}
