//! Rules for the operations that do several things at once, or that write to a file or a state.
//!
//! Each part of such an operation is taken as an operation of its own, and gives patterns as any other.

use super::patterns::{instruction, patterns, rules_for};
use bowyer_model::{
    Assignment, Behaviour, BinaryOp, BranchTarget, DataType, Element, Expr, ISSUE_COST, Isa,
    JointRule, LaneCount, Meaning, MemoryAccess, Node, NodeId, Opcode, Operation, Part, Production,
    Rule, RuleOperand, Storage, Tables,
};
use std::collections::BTreeSet;

pub fn derive(isa: &Isa, tables: &Tables) -> Vec<JointRule> {
    let mut rules = Vec::new();
    for opcode in isa.opcodes() {
        let operation = isa.operation(opcode);
        if operation.listings_only || !is_joint(&operation.meaning) {
            continue;
        }
        let mut types = operation.types.to_vec();
        types.sort_by_key(|it| (it.lanes() > 1, it.bits() != 32, !it.is_signed()));
        for data_type in types {
            let latencies = tables
                .placements_at(isa, opcode, data_type)
                .map(|it| it.latency);
            if let Some(latency) = latencies.min()
                && let Some(parts) = parts(opcode, operation, data_type)
            {
                rules.push(JointRule {
                    opcode,
                    data_type,
                    cost: latency + ISSUE_COST,
                    parts: parts.into(),
                });
            }
        }
    }
    rules
}

/// A computation with several results, as one that gives only the first. `None` if the others could
/// make it fault where that one would not.
pub fn first_result(operation: &Operation) -> Option<Operation> {
    let meaning = &operation.meaning;
    let divisors = |meaning: &Meaning| {
        let divisor = |node: &Node| match node.expr {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => Some(divisor),
            _ => None,
        };
        BTreeSet::from_iter(meaning.nodes.iter().filter_map(divisor)).len()
    };
    let has_others = operation.has_result() && meaning.results.len() > 1;
    let first = (has_others && meaning.action == Behaviour::None)
        .then(|| part_of(operation, Some(0), false, operation.types[0]))?;
    (divisors(&first.meaning) == divisors(meaning)).then_some(first)
}

fn is_joint(meaning: &Meaning) -> bool {
    let acts_and_computes = matches!(
        meaning.action,
        Behaviour::Store { .. } | Behaviour::Branch { .. }
    );
    !meaning.destinations().is_empty() || acts_and_computes && !meaning.results.is_empty()
}

/// The action comes first. A load is that of the one result which it gives.
fn parts(opcode: Opcode, operation: &Operation, own: DataType) -> Option<Vec<Part>> {
    let meaning = &operation.meaning;
    let loads = |index: &usize| meaning.reads_response(meaning.results[*index].value);
    let (loaded, computed): (Vec<_>, Vec<_>) = (0..meaning.results.len()).partition(loads);
    let action = match (&meaning.action, &loaded[..]) {
        (Behaviour::None, _) => None,
        (Behaviour::Load(_), &[index]) => Some((Some(index), true)),
        (
            Behaviour::Store { .. }
            | Behaviour::Branch {
                target: BranchTarget::Label(_),
                ..
            },
            _,
        ) => Some((None, true)),
        _ => return None,
    };
    let all = action
        .into_iter()
        .chain(computed.into_iter().map(|index| (Some(index), false)));
    let part = |(result, acts): (Option<usize>, bool)| {
        let (alone, own) = simplest(part_of(operation, result, acts, own), own);
        let rules = rules_of(opcode, &alone, own);
        (!rules.is_empty()).then(|| Part {
            result: result.map(|index| index as u8),
            rules: rules.into(),
        })
    };
    all.map(part).collect()
}

/// A production gives `Zero` for an operand that the part reads but its pattern lacks.
fn rules_of(opcode: Opcode, alone: &Operation, own: DataType) -> Vec<Rule> {
    let is_read = |index| (alone.meaning.nodes.iter()).any(|it| it.expr == Expr::Operand(index));
    let with_production = |pattern: Vec<_>| {
        let mut production = instruction(opcode, alone, &pattern, Some(0));
        if let Production::Instruction { operands, .. } = &mut production {
            for (index, operand) in (0..).zip(operands.to_mut()).filter(|it| !is_read(it.0)) {
                *operand = RuleOperand::Variable(index);
            }
        }
        (pattern, production)
    };
    rules_for(&alone.meaning, &[own], |own| {
        patterns(alone, own)
            .into_iter()
            .map(with_production)
            .collect()
    })
}

/// The operation with at most one of its results, in the result register, and its action if it `acts`.
fn part_of(operation: &Operation, result: Option<usize>, acts: bool, own: DataType) -> Operation {
    let meaning = &operation.meaning;
    let mut copier = Copier {
        meaning,
        own,
        nodes: Vec::new(),
        copies: vec![None; meaning.nodes.len()],
    };
    let results = Vec::from_iter(result.map(|index| Assignment {
        storage: Storage::Result,
        value: copier.copy(meaning.results[index].value),
        ..meaning.results[index]
    }));
    let action = if acts {
        copier.action()
    } else {
        Behaviour::None
    };
    Operation {
        meaning: Meaning {
            nodes: copier.nodes.into(),
            results: results.into(),
            action,
            ..meaning.clone()
        },
        ..operation.clone()
    }
}

/// A part that does not depend on the instruction's type, such as a stepped address, is one on scalars.
fn simplest(mut part: Operation, own: DataType) -> (Operation, DataType) {
    let meaning = &mut part.meaning;
    let is_scalar = |it: &Node| it.element != Element::Own && it.lanes.resolve(own) == 1;
    if meaning.access().is_some() || !meaning.nodes.iter().all(is_scalar) {
        return (part, own);
    }
    (meaning.nodes.to_mut().iter_mut()).for_each(|it| it.lanes = LaneCount::Own);
    (meaning.results.to_mut().iter_mut()).for_each(|it| it.lanes = LaneCount::Own);
    (part, DataType::U32)
}

/// Copies the nodes below some roots.
struct Copier<'a> {
    meaning: &'a Meaning,
    own: DataType,
    nodes: Vec<Node>,
    copies: Vec<Option<NodeId>>,
}

impl Copier<'_> {
    fn action(&mut self) -> Behaviour {
        match self.meaning.action {
            Behaviour::Load(access) => Behaviour::Load(self.access(access)),
            Behaviour::Store { access, value } => Behaviour::Store {
                access: self.access(access),
                value: self.copy(value),
            },
            Behaviour::Branch { condition, target } => Behaviour::Branch {
                condition: self.copy(condition),
                target,
            },
            _ => unreachable!("no other action is a part"),
        }
    }

    /// Patterns do not tell alignments apart, so selection must.
    fn access(&mut self, access: MemoryAccess) -> MemoryAccess {
        MemoryAccess {
            is_unaligned: false,
            address: self.copy(access.address),
            guard: access.guard.map(|it| self.copy(it)),
            ..access
        }
    }

    fn copy(&mut self, id: NodeId) -> NodeId {
        if let Some(copy) = self.copies[usize::from(id)] {
            return copy;
        }
        let node = self.meaning.node(id);
        let mut expr = node.expr.map_children(|child| self.copy(child));
        // A program adds a negative constant, rather than subtract one.
        if let Expr::Binary(BinaryOp::Sub, a, b) = expr
            && let subtracted = self.nodes[usize::from(b)]
            && let Expr::Constant(number) = subtracted.expr
            && !node.element.resolve(self.own).is_float()
        {
            let expr_of_negated = Expr::Constant(number.wrapping_neg());
            self.nodes.push(Node {
                expr: expr_of_negated,
                ..subtracted
            });
            expr = Expr::Binary(BinaryOp::Add, a, self.nodes.len() as NodeId - 1);
        }
        self.nodes.push(Node { expr, ..node });
        *self.copies[usize::from(id)].insert(self.nodes.len() as NodeId - 1)
    }
}
