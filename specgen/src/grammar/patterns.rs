//! The patterns that one operation gives, and the rules that hold them.

use super::trees::{Bits, CLAMP_FORMS, Translator, constant, tree, variables};
use bowyer_model::{
    Assignment, BinaryOp, Comparison, DataType, Expr, LaneCount, Meaning, NodeId, Opcode,
    OperandKind, Operation, Operator, Production, Rule, RuleOperand, Symbol, Term,
};

/// Gathers the productions at each type, sharing one rule among the types that give the same one.
pub fn rules_for(
    meaning: &Meaning,
    types: &[DataType],
    productions: impl Fn(DataType) -> Vec<(Vec<Term>, Production)>,
) -> Vec<Rule> {
    let mut types = types.to_vec();
    types.sort_by_key(|ty| (ty.lanes() > 1, ty.bits() != 32, !ty.is_signed()));
    let mut rules: Vec<Rule> = Vec::new();
    for own in types {
        for (pattern, production) in productions(own) {
            let same = |rule: &&mut Rule| rule.pattern == pattern && rule.production == production;
            match rules.iter_mut().find(same) {
                Some(rule) if rule.types.contains(&own) => {}
                Some(rule) => rule.types.to_mut().push(own),
                None => rules.push(Rule {
                    types: vec![own].into(),
                    variables: meaning.parameters.iter().map(|p| p.name.clone()).collect(),
                    pattern: pattern.into(),
                    production,
                }),
            }
        }
    }
    rules
}

pub fn instruction(
    opcode: Opcode,
    operation: &Operation,
    pattern: &[Term],
    cost: Option<u16>,
) -> Production {
    let operand = |(index, kind): (u8, &OperandKind)| match kind {
        OperandKind::Label => RuleOperand::Target,
        _ if variables(pattern).any(|variable| variable == index) => RuleOperand::Variable(index),
        _ => RuleOperand::Zero,
    };
    Production::Instruction {
        opcode,
        operands: (0..).zip(&*operation.operands).map(operand).collect(),
        cost,
    }
}

/// The trees that one instruction computes, the most general first.
pub fn patterns(operation: &Operation, own: DataType) -> Vec<Vec<Term>> {
    let meaning = &operation.meaning;
    let values = Translator::new(meaning, &operation.operands, own);
    let mut patterns = Vec::new();
    if let Some(&Assignment { value, lanes, .. }) = meaning.computation() {
        if lanes.resolve(own) != own.lanes() {
            patterns.extend(values.reduction(value).filter(|_| lanes == LaneCount::ONE));
        } else if own != DataType::Word {
            patterns = computations(values, value);
        }
    } else if let Some(address) = meaning.plain_load() {
        let load = |address| tree(Operator::Load, None, &[address]);
        patterns.extend(addresses(values, address).into_iter().map(load));
    } else if let Some((address, value)) = meaning.plain_store() {
        if let Some(value) = values.translate(value, Bits::Low) {
            let store = |address| tree(Operator::Store, None, &[value.clone(), address]);
            patterns.extend(addresses(values, address).into_iter().map(store));
        }
    } else if let Some(condition) = meaning.plain_branch()
        && own != DataType::Word
        && !values.vector
    {
        let branch = |condition| tree(Operator::Branch, None, &[condition]);
        patterns.extend(conditions(values, condition).into_iter().map(branch));
    }
    patterns
}

fn computations(values: Translator, value: NodeId) -> Vec<Vec<Term>> {
    let saturates = |expr| matches!(expr, Expr::Binary(BinaryOp::AddSat | BinaryOp::SubSat, ..));
    let clamps = if values.meaning.nodes.iter().any(|node| saturates(node.expr)) {
        CLAMP_FORMS
    } else {
        1
    };
    let in_form = |clamp_form| {
        Translator {
            clamp_form,
            ..values
        }
        .translate(value, Bits::All)
    };
    let mut trees: Vec<_> = (0..clamps).filter_map(in_form).collect();
    // An operation that only passes its operand on loads a constant, or cuts a word to 32 bits.
    if let Some(&[term]) = trees.first().map(Vec::as_slice) {
        trees.clear();
        if values.vector && term.data_type.is_some() {
            return trees;
        }
        if let Symbol::Any(index) | Symbol::Immediate(index) = term.symbol {
            let symbol = Symbol::Immediate(index);
            trees.push(tree(Operator::Move, None, &[vec![Term { symbol, ..term }]]));
        }
        if matches!(term.symbol, Symbol::Any(_)) && !values.vector {
            trees.push(tree(Operator::Extend, None, &[vec![term]]));
        }
    }
    trees
}

/// The address as written and, if it is a sum with an operand, as it is when that operand is 0.
fn addresses(values: Translator, address: NodeId) -> Vec<Vec<Term>> {
    let scalars = Translator {
        vector: false,
        ..values
    };
    let mut trees = Vec::from_iter(scalars.translate(address, Bits::All));
    if let Expr::Binary(BinaryOp::Add, base, offset) = values.meaning.node(address).expr
        && let Expr::Operand(offset) = values.meaning.node(offset).expr
        && let Some(base) = scalars.translate(base, Bits::All)
        && variables(&base).all(|variable| variable != offset)
    {
        trees.push(base);
    }
    trees
}

/// The patterns of a branch's condition. One that tests `x` for nonzero matches both `x != 0` and `x`.
fn conditions(values: Translator, condition: NodeId) -> Vec<Vec<Term>> {
    let meaning = values.meaning;
    let tested = match meaning.node(condition).expr {
        Expr::Compare(Comparison::Ne, a, b)
            if meaning.node(b).expr == Expr::Constant(0) && !values.own.is_float() =>
        {
            a
        }
        Expr::Compare(..) => return Vec::from_iter(values.translate(condition, Bits::All)),
        _ => condition,
    };
    let Some(tested) = values.translate(tested, Bits::All) else {
        return Vec::new();
    };
    let differs = Operator::Compare(Comparison::Ne);
    let compared = tree(differs, Some(DataType::U32), &[tested.clone(), constant(0)]);
    vec![compared, tested]
}
