//! Turns a function's calls of itself into a loop, where it returns their result as it is, or combined
//! with other values by one operation that can be regrouped. An accumulator then gathers those values.

use crate::analysis::effects::Effect;
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::*;

/// A call that is the last thing with an effect that its function does.
struct TailCall {
    block: Block,
    index: usize,
    /// What its result is combined with, and how.
    terms: Vec<Operand>,
    op: Option<Binary>,
    /// The call's result, and what is computed from it.
    chain: Vec<Value>,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let blocks = function.layout.iter();
    let mut calls = Vec::from_iter(blocks.filter_map(|&it| tail_call(function, it, context)));
    // A callee could be given the address of its caller's object, and `restrict` holds for one call.
    let has_frame = function.frame.values().any(|it| it.size > 0)
        || function.insts().any(|it| it.op == Op::Alloca);
    if calls.is_empty() || has_frame || !function.restrict.is_empty() {
        return Change::None;
    }
    let op = (calls.iter().find_map(|it| it.op)).filter(|_| context.settings.for_speed);
    calls.retain(|it| it.op.is_none() || it.op == op);
    if calls.is_empty() {
        return Change::None;
    }

    let (header, entry) = (function.entry(), block_like(function, function.entry()));
    let mut first = Vec::new();
    for param in function.params().to_vec() {
        let outer = function.add_param(entry, function.values[param]);
        function.pass_name(param, outer);
        first.push(outer.into());
    }
    let total = op.map(|op| (op, function.add_param(header, function.results[0])));
    first.extend(op.map(|op| op.identity(function.results[0])));
    function.blocks[entry].terminator = Terminator::Jump(Edge::new(header, first));
    function.layout.insert(0, entry);
    function.restrict_once = 0;
    for call in calls {
        let insts = &mut function.blocks[call.block].insts;
        let mut args = insts.remove(call.index).args[1..].to_vec();
        insts.retain(|it| !it.results.iter().any(|result| call.chain.contains(result)));
        if let Some((op, total)) = total {
            let combine = |sum, &term| function.append_binary(call.block, op, sum, term);
            args.push(call.terms.iter().fold(total.into(), combine));
        }
        function.blocks[call.block].terminator = Terminator::Jump(Edge::new(header, args));
    }
    function.remove_unreachable_blocks();
    for block in function.layout.clone() {
        if let (Some((op, total)), Terminator::Return(results)) =
            (total, &function.blocks[block].terminator)
        {
            let result = function.append_binary(block, op, total.into(), results[0]);
            function.blocks[block].terminator = Terminator::Return(vec![result]);
        }
    }
    Change::ControlFlow
}

fn tail_call(function: &Function, block: Block, context: &Context) -> Option<TailCall> {
    let insts = &function.blocks[block].insts;
    let index = insts
        .iter()
        .rposition(|it| context.effect(it) != Effect::Pure)?;
    let call = Some(&insts[index]).filter(|it| it.callee() == Some(context.id))?;
    let given = call.args[1..].iter().map(|&it| function.type_of(it));
    let taken = call.results.iter().map(|&it| &function.values[it]);
    if !given.eq(function.params().iter().map(|&it| function.values[it]))
        || !taken.eq(&function.results)
    {
        return None;
    }
    let mut found = TailCall {
        block,
        index,
        terms: Vec::new(),
        op: None,
        chain: call.results.to_vec(),
    };
    let mut results = Vec::from_iter(call.results.iter().map(|&it| Operand::from(it)));
    for inst in &insts[index + 1..] {
        let is_chained = |it: &Operand| it.as_value().is_some_and(|it| found.chain.contains(&it));
        if !inst.args.iter().any(is_chained) {
            continue;
        }
        let (Op::Binary(op), &[sum]) = (&inst.op, &results[..]) else {
            return None;
        };
        let term = inst.args[usize::from(inst.args[0] == sum)];
        if !op.can_reduce()
            || *found.op.get_or_insert(*op) != *op
            || is_chained(&term)
            || !inst.args.contains(&sum)
        {
            return None;
        }
        found.terms.push(term);
        found.chain.push(inst.results[0]);
        results = vec![inst.results[0].into()];
    }
    (returned(function, block)? == results).then_some(found)
}

/// What the function returns after the block, if it does nothing more.
fn returned(function: &Function, block: Block) -> Option<Vec<Operand>> {
    match &function.blocks[block].terminator {
        Terminator::Return(results) => Some(results.clone()),
        Terminator::Jump(edge) => match &function.blocks[edge.to] {
            BlockData {
                params,
                insts,
                terminator: Terminator::Return(results),
                ..
            } if insts.is_empty() => {
                let position = |it: Operand| params.iter().position(|&param| it == param.into());
                let passed = |&it: &Operand| position(it).map_or(it, |at| edge.args[at]);
                Some(results.iter().map(passed).collect())
            }
            _ => None,
        },
        _ => None,
    }
}
