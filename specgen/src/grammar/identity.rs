//! The rules that an ISA file states itself, as rewrites of the grammar's trees.

use super::trees::{Bits, Translator, variables};
use bowyer_model::{
    BinaryOp, DataType, ISSUE_COST, Meaning, OperandKind, Operator, Production, Symbol, Term,
};

/// An explicit rule: two expressions over the same variables that always have the same value.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub types: Vec<DataType>,
    /// What each variable may stand for.
    pub kinds: Vec<OperandKind>,
    pub pattern: Meaning,
    pub replacement: Meaning,
}

impl Identity {
    /// The rule at one type, or `None` if a side is no operation of the grammar, or the replacement
    /// has a variable of its own.
    pub fn rewrite(&self, own: DataType) -> Option<(Vec<Term>, Production)> {
        let side = |meaning: &Meaning| {
            let value = meaning.computation()?.value;
            let translator = Translator::new(meaning, &self.kinds, own);
            let terms = translator.translate(value, Bits::All);
            terms.filter(|terms| terms.len() > 1)
        };
        let pattern = with_powers_of_two(&side(&self.pattern)?);
        let tree = side(&self.replacement)?;
        let bound = |wanted| variables(&pattern).any(|variable| variable == wanted);
        let complete = variables(&tree).all(bound);
        let least_cost = count_operators(&mut tree.iter()).unwrap_or(0) * (ISSUE_COST + 1);
        let tree = tree.into();
        complete.then_some((pattern, Production::Rewrite { tree, least_cost }))
    }
}

/// In a program, `1 << k` with an immediate `k` is already folded, so the pattern must match a power
/// of two instead.
fn with_powers_of_two(mut terms: &[Term]) -> Vec<Term> {
    let mut pattern = Vec::new();
    while let [term, rest @ ..] = terms {
        if term.symbol == Symbol::Operator(Operator::Binary(BinaryOp::Shl))
            && let [one, count, rest @ ..] = rest
            && let (Symbol::Constant(1), Symbol::Immediate(index)) = (one.symbol, count.symbol)
        {
            let symbol = Symbol::PowerOfTwo(index);
            pattern.push(Term { symbol, ..*count });
            terms = rest;
        } else {
            pattern.push(*term);
            terms = rest;
        }
    }
    pattern
}

/// How many operators the next tree has once constants are folded. `None` if all of it is constant.
fn count_operators(terms: &mut std::slice::Iter<Term>) -> Option<u16> {
    match terms.next()?.symbol {
        Symbol::Any(_) => Some(0),
        Symbol::Operator(operator) => {
            let below = (0..operator.arity()).filter_map(|_| count_operators(terms));
            below.reduce(|a, b| a + b).map(|count| count + 1)
        }
        _ => None,
    }
}
