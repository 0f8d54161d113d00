//! Fusion of two neighbouring loops that run equally often.
//!
//! `pair` finds what may be fused, `estimate` says whether that gains, and `guard` first removes the
//! second loop's guard from between them.

mod estimate;
mod guard;
mod pair;

use super::remarks::remark_on_both;
use crate::analysis::counted::Counted;
use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Function, Inst, Op, Operand, Terminator, Value};
use cranelift_entity::EntitySet;
use pair::Pair;
use rustc_hash::FxHashMap;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    if context.flow(function).loops.iter().count() < 2 {
        return Change::None;
    }
    let inductions = context.inductions(function);
    let loops = inductions
        .iter()
        .filter_map(|it| Counted::new(function, it, context));
    let loops: Vec<_> = loops.collect();
    let by_preheader = FxHashMap::from_iter(loops.iter().map(|it| (it.induction.preheader, it)));
    let (mut pairs, mut taken) = (Vec::new(), EntitySet::new());
    // A later loop has a lower number.
    for first in loops.iter().rev() {
        if !taken.contains(first.header())
            && let Some(pair) = Pair::new(function, first, &by_preheader, context)
            && !taken.contains(pair.second.header())
            && estimate::gains(function, &pair, costs)
        {
            taken.extend([first.header(), pair.second.header()]);
            pairs.push(pair);
        }
    }
    if pairs.is_empty() {
        return guard::skip_repeated(function, &loops, &by_preheader, context);
    }
    pairs.iter().for_each(|pair| fuse(function, pair));
    function.remove_unreachable_blocks();
    Change::ControlFlow
}

/// The first loop takes in the second's work. What lies between them goes before or stays after.
fn fuse(function: &mut Function, pair: &Pair) {
    let Pair { first, second, .. } = pair;
    remark_on_both(function, [first.header(), second.header()], "fused");
    for &block in &pair.between {
        let insts = std::mem::take(&mut function.blocks[block].insts).into_iter();
        let is_early = |inst: &Inst| inst.results.iter().any(|it| pair.early.contains(it));
        let (early, late): (Vec<_>, _) = insts.partition(is_early);
        function.blocks[block].insts = late;
        function.blocks[first.induction.preheader]
            .insts
            .extend(early);
    }
    let body = std::mem::take(&mut function.blocks[second.header()]);
    for (position, &param) in body.params.iter().enumerate() {
        match common_variable(function, pair, param) {
            Some(sum) => {
                let inst = Inst::new(Op::Binary(Binary::Add), &sum, Some(param), body.location);
                function.blocks[first.header()].insts.push(inst);
            }
            None => adopt_param(function, pair, param, position),
        }
    }
    let fused = &mut function.blocks[first.header()];
    fused.insts.extend(body.insts);
    let back = fused
        .terminator
        .edges_mut()
        .filter(|it| it.to == first.header());
    back.for_each(|it| it.hints.restrict |= second.back.hints.restrict);
    function.blocks[second.induction.preheader].terminator = Terminator::Jump(second.exit.clone());
}

/// An induction variable of the first loop, and the constant that makes it this one of the second.
/// Equal addresses then look equal.
fn common_variable(function: &Function, pair: &Pair, param: Value) -> Option<[Operand; 2]> {
    let wanted = pair.second.variable(param)?;
    let (common, distance) = function.blocks[pair.first.header()]
        .params
        .iter()
        .find_map(|&it| {
            let own = pair
                .first
                .variable(it)
                .filter(|it| it.step == wanted.step)?;
            Some((it, wanted.start.clone().plus(&own.start, -1).as_constant()?))
        })?;
    Some([common.into(), Operand::i32(distance)])
}

fn adopt_param(function: &mut Function, pair: &Pair, param: Value, position: usize) {
    let (first, second) = (pair.first.induction, pair.second);
    for (from, edge) in [
        (first.preheader, &second.entry),
        (first.header, &second.back),
    ] {
        let edges = function.blocks[from].terminator.edges_mut();
        (edges.filter(|it| it.to == first.header)).for_each(|it| it.args.push(edge.args[position]));
    }
    function.blocks[first.header].params.push(param);
}
