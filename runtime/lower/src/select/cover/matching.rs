//! Finds every match of a pattern at a node of the DAG.

use super::dag::{Dag, Shape};
use crate::select::grammar::rules::{TypedRule, TypedTerm};
use bowyer_machine::lir::{Operand, Value};
use bowyer_model::{DataType, Operator, Symbol};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

#[derive(Clone)]
pub struct Match {
    variables: SmallVec<[Option<Operand>; 4]>,
    /// What the pattern's remaining subtrees must match, the next one last.
    pending: SmallVec<[Operand; 6]>,
    /// How many nodes below the root the pattern folds in, and what that saves.
    pub folded: u32,
    pub saved: i64,
}

impl Match {
    pub fn variable(&self, index: u8) -> Operand {
        self.variables[usize::from(index)].expect("a production has only its pattern's variables")
    }

    /// What each variable stands for, if the pattern has it.
    pub fn bindings(&self) -> &[Option<Operand>] {
        &self.variables
    }

    fn bind(&mut self, index: u8, operand: Operand) -> bool {
        *self.variables[usize::from(index)].get_or_insert(operand) == operand
    }
}

impl Dag {
    pub fn matches(&self, rule: &TypedRule, root: &Shape) -> Vec<Match> {
        let mut children = rule.children.iter().zip(&root.inputs);
        if !children.all(|(term, &operand)| self.may_match(term, operand)) {
            return Vec::new();
        }
        let start = Match {
            variables: smallvec![None; rule.rule.variables.len()],
            pending: root.inputs.iter().rev().copied().collect(),
            folded: 0,
            saved: 0,
        };
        let mut found = Vec::new();
        self.search(&rule.pattern[1..], start, &mut found);
        found
    }

    /// A quick test that rules out most patterns without a search.
    fn may_match(&self, term: &TypedTerm, operand: Operand) -> bool {
        match (term.symbol, operand) {
            (Symbol::Any(_), _) => true,
            (Symbol::Operator(Operator::Extend), _) if self.fits(operand, term.data_type) => true,
            (Symbol::Operator(operator), Operand::Value(value)) => {
                let node = &self.nodes[value];
                let is_alike = |shape: &Shape| {
                    shape.data_type == term.data_type
                        && (shape.operator == operator || matches!(operator, Operator::Compare(_)))
                };
                !node.equivalents.is_empty() || node.shape.as_ref().is_some_and(is_alike)
            }
            (Symbol::Constant(wanted), _) => operand == Operand::Immediate(wanted),
            (Symbol::Operator(_), _) => false,
            _ => matches!(operand, Operand::Immediate(_)),
        }
    }

    fn search(&self, mut terms: &[TypedTerm], mut state: Match, found: &mut Vec<Match>) {
        while let [term, rest @ ..] = terms {
            let operand = state.pending.pop().expect("each term has an operand");
            let holds = match (term.symbol, operand) {
                (Symbol::Operator(operator), _) => {
                    return self.descend(operator, terms, operand, state, found);
                }
                (Symbol::Any(index), _) => {
                    let operand = self.low_bits(operand, term.data_type, &mut state);
                    state.bind(index, operand)
                }
                (Symbol::Constant(wanted), Operand::Immediate(number)) => number == wanted,
                (Symbol::Immediate(index), Operand::Immediate(_)) => state.bind(index, operand),
                (Symbol::PowerOfTwo(index), Operand::Immediate(number)) => {
                    number.is_power_of_two()
                        && state.bind(index, Operand::Immediate(number.ilog2()))
                }
                _ => false,
            };
            if !holds {
                return;
            }
            terms = rest;
        }
        found.push(state);
    }

    /// Continues the search below an operator term, once for each form that its operand has.
    fn descend(
        &self,
        operator: Operator,
        terms: &[TypedTerm],
        operand: Operand,
        mut state: Match,
        found: &mut Vec<Match>,
    ) {
        let (data_type, rest) = (terms[0].data_type, &terms[1..]);
        if let Operand::Value(value) = operand {
            let equivalents = self.nodes[value].equivalents.iter().copied();
            for (form, also_saved) in [(value, 0)].into_iter().chain(equivalents) {
                let shapes = self.nodes[form].shape.iter();
                let shapes = shapes.filter(|s| s.data_type == data_type && self.may_fold(value, s));
                for shape in shapes.flat_map(Shape::commutations) {
                    if shape.operator == operator {
                        let mut state = state.clone();
                        self.fold_in(value, also_saved, &mut state);
                        state.pending.extend(shape.inputs.into_iter().rev());
                        self.search(rest, state, found);
                    }
                }
            }
        }
        if operator == Operator::Extend && self.fits(operand, data_type) {
            state.pending.push(operand);
            self.search(rest, state, found);
        }
    }

    /// Skips an extension that changes none of the bits that a scalar of this type has.
    fn low_bits(&self, operand: Operand, read_as: DataType, state: &mut Match) -> Operand {
        if let Operand::Value(value) = operand
            && let Some(shape) = &self.nodes[value].shape
            && shape.operator == Operator::Extend
            && read_as.lanes() == 1
            && read_as.bits() <= shape.data_type.bits()
        {
            self.fold_in(value, 0, state);
            return shape.inputs[0];
        }
        operand
    }

    /// A node of another block is folded in only if that keeps no more values alive.
    fn may_fold(&self, value: Value, shape: &Shape) -> bool {
        let values = shape
            .inputs
            .iter()
            .filter(|i| matches!(i, Operand::Value(_)));
        value.index() >= self.block_start || values.count() <= 1
    }

    fn fold_in(&self, value: Value, also_saved: i64, state: &mut Match) {
        let node = &self.nodes[value];
        state.folded += 1;
        if !node.is_covered() || (!node.shared && value.index() >= self.block_start) {
            state.saved += node.cost + also_saved;
        }
    }
}
