//! Conditions that only a branch can test, and branches that test only one way.

use super::native::can_branch_on;
use super::term::Term;
use crate::select::Rules;
use bowyer_ir::{Binary, Block, Function, Op, Operand, Terminator, Type, Value};
use cranelift_entity::EntitySet;

/// The comparisons that need no value, since the branch that ends their block makes them itself,
/// whichever way it is taken.
pub fn covered_comparisons(function: &Function, rules: &mut Rules) -> EntitySet<Value> {
    let (uses, mut covered) = (function.use_counts(), EntitySet::new());
    for &block in &function.layout {
        if let Terminator::Branch { condition, .. } = function.blocks[block].terminator
            && let Some(value) = condition.as_value().filter(|&it| uses[it] == 1)
            && let Some(test) = comparison(function, block, value)
            && can_branch_on(rules, &test)
            && can_branch_on(rules, &test.with(Binary::Eq, 0))
        {
            covered.insert(value);
        }
    }
    covered
}

fn comparison(function: &Function, block: Block, value: Value) -> Option<Term> {
    let mut insts = function.blocks[block].insts.iter();
    let inst = insts.rfind(|inst| inst.results.contains(&value))?;
    let side = |index: usize| match inst.args[index] {
        Operand::Const(_, bits) => Term::Number(bits as u32),
        _ => Term::Arg(index),
    };
    match inst.op {
        Op::Binary(op) if op.is_comparison() && function.type_of(inst.args[0]) == Type::I32 => {
            Some(side(0).with(op, side(1))).filter(|test| test.as_number().is_none())
        }
        _ => None,
    }
}

/// Selection branches if a condition is 0 where the first successor follows, and otherwise if it is
/// not. On a tile that can do only one of these, this negates the conditions that would need the
/// other. Blocks must be in their final order.
pub fn fit_branches(function: &mut Function, rules: &mut Rules) {
    let tests_zero = can_branch_on(rules, &Term::Arg(0).with(Binary::Eq, 0));
    if tests_zero == can_branch_on(rules, &Term::Arg(0)) {
        return;
    }
    let covered = covered_comparisons(function, rules);
    for (index, block) in function.layout.clone().into_iter().enumerate() {
        if let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = function.blocks[block].terminator.clone()
            && (function.layout.get(index + 1) == Some(&otherwise.to)) == tests_zero
            && !condition.as_value().is_some_and(|it| covered.contains(it))
        {
            let condition = function.append_binary(block, Binary::Eq, condition, Operand::ZERO);
            function.blocks[block].terminator = Terminator::Branch {
                condition,
                then: otherwise,
                otherwise: then,
            };
        }
    }
}
