//! Replaces a branch around a little pure work by doing the work and selecting the result.

use super::Context;
use super::effects::Effect;
use bowyer_ir::*;

/// How many operations, the selects included, may replace a branch.
const BUDGET: usize = 6;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = &function.blocks[block].terminator
        else {
            continue;
        };
        let [then, otherwise] = [then, otherwise].map(|edge| arm(function, &cfg, edge, context));
        let params = &function.blocks[then.1.to].params;
        let choices = || params.iter().zip(then.1.args.iter().zip(&otherwise.1.args));
        let differing = || choices().filter(|(_, (a, b))| a != b);
        if then.1.to != otherwise.1.to
            || then.0.len() + otherwise.0.len() + differing().count() > BUDGET
            || differing().any(|(&param, _)| function.values[param].bits() != 32)
        {
            continue;
        }
        let (mut insts, location) = (
            [then.0, otherwise.0].concat(),
            function.blocks[block].location,
        );
        let (to, condition) = (then.1.to, *condition);
        let choices: Vec<_> = choices().map(|(&param, (&a, &b))| (param, a, b)).collect();
        let choose = |(param, a, b): (Value, Operand, Operand)| {
            if a == b {
                return a;
            }
            let chosen = function.values.push(function.values[param]);
            insts.push(Inst::new(
                Op::Select,
                &[condition, a, b],
                Some(chosen),
                location,
            ));
            chosen.into()
        };
        let args = choices.into_iter().map(choose).collect();
        function.blocks[block].insts.extend(insts);
        function.blocks[block].terminator = Terminator::Jump(Edge { to, args });
        changed = true;
    }
    if changed {
        function.remove_unreachable_blocks();
    }
    changed
}

/// The cheap work on one side of a branch, and the edge that follows it.
fn arm<'f>(
    function: &'f Function,
    cfg: &Cfg,
    edge: &'f Edge,
    context: &Context,
) -> (&'f [Inst], &'f Edge) {
    let is_cheap = |inst: &Inst| {
        let is_narrow = inst
            .args
            .iter()
            .all(|&arg| function.type_of(arg) == Type::I32);
        let is_one_operation = match inst.op {
            Op::Binary(op) => !op.is_division(),
            Op::Copy | Op::Extend { .. } | Op::Select | Op::Tile(_) => true,
            _ => false,
        };
        is_narrow && is_one_operation && context.effect(inst) == Effect::Pure
    };
    match &function.blocks[edge.to] {
        BlockData {
            params,
            insts,
            terminator: Terminator::Jump(onward),
            ..
        } if cfg.predecessors[edge.to].len() == 1
            && params.is_empty()
            && insts.iter().all(is_cheap) =>
        {
            (insts, onward)
        }
        _ => (&[], edge),
    }
}
