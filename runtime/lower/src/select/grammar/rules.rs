//! The grammar's rules at single types, indexed by the operator at their root.

use super::lane_moves::LaneMoves;
use crate::cuts::{Matcher, Permuters};
use bowyer_model::{DataType, JointRule, Operator, Production, Rule, Symbol, Target, Term};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Each entry is made when it is first asked for, since most programs use few.
pub struct Rules<'t> {
    pub target: &'t Target,
    /// For what no pattern spells.
    pub matcher: Matcher<'t>,
    by_root: FxHashMap<(Operator, DataType), Rc<[TypedRule<'t>]>>,
    joint: Option<Rc<[TypedJoint<'t>]>>,
    /// The answers of `can_cover` so far.
    pub coverable: FxHashMap<(Operator, DataType), bool>,
    pub lane_moves: LaneMoves<'t>,
    pub permuters: Permuters<'t>,
}

/// A rule at one of its types.
pub struct TypedRule<'t> {
    pub rule: &'t Rule,
    /// The type that the rule's instruction is given.
    pub own: DataType,
    pub pattern: Vec<TypedTerm>,
    /// The first term of each of the root's subtrees.
    pub children: Vec<TypedTerm>,
    /// Empty unless the rule rewrites.
    pub replacement: Vec<TypedTerm>,
}

impl TypedRule<'_> {
    /// Whether the pattern is one operator on two different variables that take anything.
    pub fn is_symmetric(&self) -> bool {
        matches!(self.pattern[1..], [a, b] if a.data_type == b.data_type
            && matches!((a.symbol, b.symbol), (Symbol::Any(a), Symbol::Any(b)) if a != b))
    }
}

pub struct TypedJoint<'t> {
    pub rule: &'t JointRule,
    pub parts: Vec<Vec<TypedRule<'t>>>,
}

/// An operator has its canonical type here, and a constant only the bits of one lane.
#[derive(Clone, Copy, PartialEq)]
pub struct TypedTerm {
    pub symbol: Symbol,
    pub data_type: DataType,
}

impl<'t> Rules<'t> {
    pub fn new(target: &'t Target) -> Self {
        Rules {
            target,
            matcher: Matcher::new(target),
            by_root: FxHashMap::default(),
            joint: None,
            coverable: FxHashMap::default(),
            lane_moves: LaneMoves::new(target),
            permuters: Permuters::new(target),
        }
    }

    pub fn joint(&mut self) -> Rc<[TypedJoint<'t>]> {
        let at_own_type =
            |rule: &'t Rule| at_types(rule, typed(&rule.pattern[..1], rule.types[0])[0].data_type);
        let typed = self.target.grammar.joint.iter().map(|rule| {
            let parts =
                (rule.parts.iter()).map(|it| it.rules.iter().flat_map(at_own_type).collect());
            let parts = parts.collect();
            TypedJoint { rule, parts }
        });
        Rc::clone(self.joint.get_or_insert_with(|| typed.collect()))
    }

    pub fn rooted_at(&mut self, operator: Operator, data_type: DataType) -> Rc<[TypedRule<'t>]> {
        let target = self.target;
        let entry = self.by_root.entry((operator, data_type));
        let rules = entry.or_insert_with(|| {
            let rules = target.grammar.rules.iter();
            let rules = rules.filter(|rule| rule.pattern[0].symbol == Symbol::Operator(operator));
            rules.flat_map(|rule| at_types(rule, data_type)).collect()
        });
        Rc::clone(rules)
    }
}

/// The rule at those of its types that give its root this type and differ in what they match.
fn at_types(rule: &Rule, root: DataType) -> Vec<TypedRule<'_>> {
    let replacement = match &rule.production {
        Production::Instruction { cost: None, .. } => return Vec::new(),
        Production::Instruction { .. } => &[][..],
        Production::Rewrite { tree, .. } => tree,
    };
    let mut rules: Vec<TypedRule> = Vec::new();
    for &own in rule.types.iter() {
        // A short vector's store is also a scalar's, but would spread an immediate over its lanes.
        let spreads = own.lanes() > 1 && root.lanes() == 1;
        if spreads || typed(&rule.pattern[..1], own)[0].data_type != root {
            continue;
        }
        let (pattern, replacement) = (typed(&rule.pattern, own), typed(replacement, own));
        let repeated =
            |other: &TypedRule| other.pattern == pattern && other.replacement == replacement;
        if !rules.iter().any(repeated) {
            rules.push(TypedRule {
                rule,
                own,
                children: children(&pattern),
                pattern,
                replacement,
            });
        }
    }
    rules
}

fn children(pattern: &[TypedTerm]) -> Vec<TypedTerm> {
    // How many terms the current subtree still lacks.
    let mut open = 0;
    let starts_subtree = |term: &TypedTerm| {
        let starts = open == 0;
        open -= usize::from(!starts);
        if let Symbol::Operator(operator) = term.symbol {
            open += operator.arity();
        }
        starts
    };
    pattern[1..]
        .iter()
        .copied()
        .filter(starts_subtree)
        .collect()
}

pub fn typed(terms: &[Term], own: DataType) -> Vec<TypedTerm> {
    let resolve = |term: &Term| {
        let data_type = term.data_type.unwrap_or(own);
        let (symbol, data_type) = match term.symbol {
            Symbol::Operator(operator) => (term.symbol, operator.canonical(data_type)),
            Symbol::Constant(number) => (Symbol::Constant(in_lane(number, own)), DataType::None),
            variable => (variable, Operator::Move.canonical(data_type)),
        };
        TypedTerm { symbol, data_type }
    };
    terms.iter().map(resolve).collect()
}

/// The bits of an immediate that an instruction of this type repeats; all of them for a scalar.
pub fn in_lane(number: u32, data_type: DataType) -> u32 {
    match data_type.lanes() {
        1 => number,
        _ => number & u32::MAX >> (32 - data_type.bits()),
    }
}
