//! Labels each node with its cheapest cover as the node is added.
//!
//! A node's cost is that of its cover's instruction, less the costs of the nodes that the cover folds
//! in. This ranks covers as IBURG's running totals do, and extends to a DAG: folding in a node that has
//! other users saves nothing, since that node is still computed.
//!
//! A cover reads only nodes older than its root and issues in the root's place, and no pattern has
//! an access below its root. So covers form no cycle, and accesses keep their order.

use super::dag::{Covers, Dag, Node, Shape, UNCOVERED};
use super::matching::Match;
use crate::select::grammar::rules::{Rules, TypedRule, TypedTerm, in_lane};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{DataType, Operator, Production, Rule, RuleOperand, Symbol, Target};
use cranelift_entity::EntityRef;

/// How many rewrites may apply within one another.
const REWRITE_DEPTH: usize = 6;

pub struct Labeller<'r, 't> {
    pub dag: Dag,
    pub rules: &'r mut Rules<'t>,
    /// While the new nodes lie on a loop's recurrence: how long that may be without slowing the loop.
    pub interval: Option<u32>,
    /// The rewrite rules that are being applied, outermost first.
    rewriting: Vec<&'t Rule>,
}

/// One way to cover a node.
pub struct Candidate {
    pub cost: i64,
    pub folded: u32,
    pub covers: Covers,
}

impl<'r, 't> Labeller<'r, 't> {
    pub fn new(rules: &'r mut Rules<'t>) -> Self {
        let (dag, rewriting) = Default::default();
        Labeller {
            dag,
            rules,
            interval: None,
            rewriting,
        }
    }

    /// Adds a node and labels it.
    pub fn add(&mut self, shape: Shape) -> Value {
        let (mut candidates, mut equivalents) = (Vec::new(), Vec::new());
        for (index, form) in shape.commutations().enumerate() {
            let commuted = index > 0 && form.operator == shape.operator;
            for rule in &*self.rules.rooted_at(form.operator, form.data_type) {
                if commuted && rule.is_symmetric() {
                    continue;
                }
                for found in self.dag.matches(rule, &form) {
                    let best = candidates
                        .iter()
                        .map(|candidate: &Candidate| candidate.cost)
                        .min();
                    candidates.extend(self.candidate(rule, &found, best, &mut equivalents));
                }
            }
        }
        candidates.sort_by_key(|candidate| (candidate.cost, std::cmp::Reverse(candidate.folded)));
        let alone = candidates.iter().find(|candidate| candidate.folded == 0);
        if let Some(delay) = alone.and_then(|it| self.delay(it.covers.first()?)) {
            // One that folds in what nothing else covers must stay, however slow it is.
            candidates.retain(|it| {
                it.cost < -UNCOVERED / 2
                    || !it
                        .covers
                        .first()
                        .is_some_and(|cover| self.exceeds(cover, delay))
            });
        }
        let delay = candidates
            .first()
            .and_then(|it| self.delay(it.covers.first()?));
        let mut range = self.dag.range_of(&shape);
        for &(equal, _) in &equivalents {
            let other = &self.dag.nodes[equal].range;
            range = *range.start().max(other.start())..=*range.end().min(other.end());
        }
        self.dag.nodes.push(Node {
            shape: Some(shape),
            shared: false,
            cost: candidates
                .first()
                .map_or(UNCOVERED, |candidate| candidate.cost),
            covers: alternatives(candidates, self.rules.target),
            equivalents,
            range,
            delay,
        })
    }

    /// Adds a copy of a node with these covers, which cost the same and less than its own. It is a
    /// new node because they may read constants that are newer than the old one.
    pub fn add_again(&mut self, node: Value, candidates: Vec<Candidate>) -> Value {
        let Some(first) = candidates.first() else {
            return node;
        };
        let again = Node {
            cost: first.cost,
            delay: self.delay(&first.covers[0]),
            covers: alternatives(candidates, self.rules.target),
            ..self.dag.nodes[node].clone()
        };
        self.dag.nodes.push(again)
    }

    /// Whether a loop would be slower with this cover for the node than with the one that it has.
    pub fn delays_loop(&self, cover: &Alternative, node: Value) -> bool {
        self.dag.nodes[node]
            .delay
            .is_some_and(|delay| self.exceeds(cover, delay))
    }

    fn exceeds(&self, cover: &Alternative, delay: u32) -> bool {
        self.delay(cover) > self.interval.max(Some(delay))
    }

    fn delay(&self, cover: &Alternative) -> Option<u32> {
        self.interval?;
        let inputs = cover
            .values()
            .filter(|it| it.index() >= self.dag.block_start);
        let start = inputs.filter_map(|it| self.dag.nodes[it].delay).max()?;
        let target = self.rules.target;
        let storage = target
            .isa
            .operation(cover.opcode)
            .meaning
            .results
            .first()?
            .storage;
        let placements = target.placements(cover.opcode, cover.data_type);
        let latency =
            placements.map(|it| target.destination_latency(it.unit, cover.opcode, storage));
        Some(start + u32::from(latency.min()?))
    }

    /// What a match offers, unless it is a rewrite that cannot be covered or cannot beat `best`. A
    /// rewrite to a single operation is also noted in `equivalents`.
    fn candidate(
        &mut self,
        rule: &TypedRule<'t>,
        found: &Match,
        best: Option<i64>,
        equivalents: &mut Vec<(Value, i64)>,
    ) -> Option<Candidate> {
        let (cost, covers) = match &rule.rule.production {
            Production::Instruction {
                opcode,
                operands,
                cost,
            } => {
                let operand = |&operand| match operand {
                    RuleOperand::Variable(index) => found.variable(index),
                    RuleOperand::Zero => Operand::Immediate(0),
                    RuleOperand::Target => Operand::Target,
                };
                let cover = Alternative {
                    opcode: *opcode,
                    data_type: rule.own,
                    operands: operands.iter().map(operand).collect(),
                };
                let cost = cost.filter(|_| cover.can_fit_bundle(self.rules.target))?;
                (i64::from(cost), Covers::from_buf([cover]))
            }
            &Production::Rewrite { least_cost, .. } => {
                let cannot_win =
                    best.is_some_and(|best| i64::from(least_cost) - found.saved > best);
                let active = |other: &&Rule| std::ptr::eq(*other, rule.rule);
                if cannot_win
                    || self.rewriting.len() == REWRITE_DEPTH
                    || self.rewriting.iter().any(active)
                {
                    return None;
                }
                self.rewriting.push(rule.rule);
                let (root, made) = self.instantiate(&rule.replacement, &|v| found.variable(v));
                self.rewriting.pop();
                if made.len() == 1 {
                    let further = self.dag.nodes[root].equivalents.iter();
                    equivalents.push((root, found.saved));
                    equivalents.extend(further.map(|&(equal, saved)| (equal, saved + found.saved)));
                }
                let cost: i64 = made.iter().map(|&node| self.dag.nodes[node].cost).sum();
                if cost >= UNCOVERED / 2 || !self.dag.nodes[root].is_covered() {
                    return None;
                }
                (cost, self.dag.nodes[root].covers.clone())
            }
        };
        Some(Candidate {
            cost: (cost - found.saved).min(UNCOVERED - 1),
            folded: found.folded,
            covers,
        })
    }

    /// Adds a tree, and gives its root and all its new nodes. Equal subtrees are made once.
    pub fn instantiate(
        &mut self,
        terms: &[TypedTerm],
        variable: &dyn Fn(u8) -> Operand,
    ) -> (Value, Vec<Value>) {
        let mut made: Vec<Value> = Vec::new();
        let mut stack = Vec::new();
        for (position, term) in terms.iter().enumerate().rev() {
            let operand = match term.symbol {
                Symbol::Constant(number) => Operand::Immediate(number),
                Symbol::Any(v) | Symbol::Immediate(v) | Symbol::PowerOfTwo(v) => variable(v),
                Symbol::Operator(operator) => {
                    let inputs = stack.drain(stack.len() - operator.arity()..).rev();
                    let shape = Shape::new(operator, term.data_type, &Vec::from_iter(inputs));
                    let same =
                        |&&node: &&Value| self.dag.nodes[node].shape.as_ref() == Some(&shape);
                    if let Some(number) = fold_constants(&shape).filter(|_| position > 0) {
                        Operand::Immediate(number)
                    } else if let Some(&node) = made.iter().find(same) {
                        self.dag.nodes[node].shared = true;
                        Operand::Value(node)
                    } else {
                        made.push(self.add(shape));
                        Operand::Value(made[made.len() - 1])
                    }
                }
            };
            stack.push(operand);
        }
        (made[made.len() - 1], made)
    }
}

fn fold_constants(shape: &Shape) -> Option<u32> {
    match (shape.operator, &shape.inputs[..]) {
        (Operator::Binary(op), &[Operand::Immediate(a), Operand::Immediate(b)]) => {
            let number = op.apply(shape.data_type.element(), a.into(), b.into())?;
            Some(in_lane(number as u32, shape.data_type))
        }
        _ => None,
    }
}

/// The first cover, and each later one that reads the same values and adds a unit or is quicker.
fn alternatives(candidates: Vec<Candidate>, target: &Target) -> Covers {
    let placements = |cover: &Alternative| target.placements(cover.opcode, cover.data_type);
    let within = |a: &Alternative, b: &Alternative| a.values().all(|v| b.values().any(|w| v == w));
    let mut kept = Covers::new();
    for cover in candidates
        .into_iter()
        .flat_map(|candidate| candidate.covers)
    {
        let same_values = |first| within(first, &cover) && within(&cover, first);
        let adds = placements(&cover).any(|new| {
            let mut known = kept.iter().flat_map(placements);
            !known.any(|old| old.unit == new.unit && old.latency <= new.latency)
        });
        if adds && kept.first().is_none_or(same_values) {
            kept.push(cover);
        }
    }
    kept
}

impl Rules<'_> {
    /// Whether the grammar covers the operator at this type, whatever its operands are.
    pub fn can_cover(&mut self, operator: Operator, data_type: DataType) -> bool {
        if let Some(&known) = self.coverable.get(&(operator, data_type)) {
            return known;
        }
        let mut labeller = Labeller::new(self);
        let inputs = (0..operator.arity()).map(|_| match operator {
            Operator::Move => Operand::Immediate(0),
            _ => Operand::Value(labeller.dag.opaque(None)),
        });
        let shape = Shape::new(operator, data_type, &Vec::from_iter(inputs));
        let node = labeller.add(shape);
        let covered = labeller.dag.nodes[node].is_covered();
        self.coverable.insert((operator, data_type), covered);
        covered
    }
}
