//! A function's computations as a DAG, labelled bottom-up as it grows and then reduced top-down.
//!
//! A node is labelled with its cheapest cover. Its cost is that cover's, less what is saved on the
//! nodes that the cover swallows. This ranks covers as IBURG's running totals do, and extends to a
//! DAG: swallowing a node that has other users saves nothing.
//!
//! A cover reads only nodes older than its root and issues in the root's place, and no pattern has
//! an access below its root. So covers form no cycle, and accesses keep their order.

use super::matching::Match;
use super::rules::{Rules, TypedRule, TypedTerm, in_lane};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{BinaryOp, DataType, Operator, Production, Rule, RuleOperand, Symbol, Target};
use cranelift_entity::{EntitySet, PrimaryMap};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// The cost of a node that no rule covers.
const UNCOVERED: i64 = 1 << 32;
/// How many rewrites may apply within one another.
const REWRITE_DEPTH: usize = 6;

pub type Covers = SmallVec<[Alternative; 1]>;

pub struct Forest<'r, 't> {
    /// A node's number is also that of the value that it computes.
    pub nodes: PrimaryMap<Value, Node>,
    /// The first node of the block being built.
    pub block_start: usize,
    rules: &'r mut Rules<'t>,
    rewriting: Vec<&'t Rule>,
}

pub struct Node {
    /// `None` for what no pattern can look into: a phi, an arrival or a named operation.
    pub shape: Option<Shape>,
    /// Whether it has more than one user.
    pub shared: bool,
    pub cost: i64,
    /// The cheapest cover, then those that do the same on other units.
    pub covers: Covers,
    /// Other single operations with this value, and what more is saved by swallowing each.
    pub equals: Vec<(Value, i64)>,
    /// What the value can be, as a signed 32-bit scalar.
    pub range: RangeInclusive<i32>,
}

#[derive(Clone, PartialEq)]
pub struct Shape {
    pub operator: Operator,
    /// Canonical.
    pub data_type: DataType,
    pub inputs: SmallVec<[Operand; 3]>,
}

/// One way to cover a node.
struct Offer {
    cost: i64,
    swallowed: u32,
    covers: Covers,
}

impl Shape {
    pub fn new(operator: Operator, data_type: DataType, inputs: &[Operand]) -> Self {
        Shape {
            operator,
            data_type: operator.canonical(data_type),
            inputs: inputs.into(),
        }
    }

    /// Itself, and the same with its operands exchanged.
    pub fn spellings(&self) -> impl Iterator<Item = Shape> + use<> {
        let mirrored = self.operator.mirrored(self.data_type).map(|operator| {
            Shape::new(operator, self.data_type, &[self.inputs[1], self.inputs[0]])
        });
        [Some(self.clone()), mirrored].into_iter().flatten()
    }
}

impl Node {
    pub fn is_covered(&self) -> bool {
        self.cost < UNCOVERED
    }
}

impl<'r, 't> Forest<'r, 't> {
    pub fn new(rules: &'r mut Rules<'t>) -> Self {
        Forest {
            nodes: PrimaryMap::new(),
            block_start: 0,
            rules,
            rewriting: Vec::new(),
        }
    }

    pub fn can_cover(&mut self, operator: Operator, data_type: DataType) -> bool {
        self.rules.can_cover(operator, data_type)
    }

    /// A node whose instruction is settled, or which has none.
    pub fn opaque(&mut self, cover: Option<Alternative>) -> Value {
        self.nodes.push(Node {
            shape: None,
            shared: true,
            cost: 0,
            covers: cover.into_iter().collect(),
            equals: Vec::new(),
            range: i32::MIN..=i32::MAX,
        })
    }

    /// Adds a node and labels it.
    pub fn add(&mut self, shape: Shape) -> Value {
        let (mut offers, mut equals) = (Vec::new(), Vec::new());
        for (index, spelling) in shape.spellings().enumerate() {
            let commuted = index > 0 && spelling.operator == shape.operator;
            for rule in &*self.rules.rooted_at(spelling.operator, spelling.data_type) {
                if commuted && rule.is_symmetric() {
                    continue;
                }
                for found in self.matches(rule, &spelling) {
                    let best = offers.iter().map(|offer: &Offer| offer.cost).min();
                    offers.extend(self.offer(rule, &found, best, &mut equals));
                }
            }
        }
        offers.sort_by_key(|offer| (offer.cost, std::cmp::Reverse(offer.swallowed)));
        let mut range = self.range_of(&shape);
        for &(equal, _) in &equals {
            let other = &self.nodes[equal].range;
            range = *range.start().max(other.start())..=*range.end().min(other.end());
        }
        self.nodes.push(Node {
            shape: Some(shape),
            shared: false,
            cost: offers.first().map_or(UNCOVERED, |offer| offer.cost),
            covers: alternatives(offers, self.rules.target),
            equals,
            range,
        })
    }

    fn offer(
        &mut self,
        rule: &TypedRule<'t>,
        found: &Match,
        best: Option<i64>,
        equals: &mut Vec<(Value, i64)>,
    ) -> Option<Offer> {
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
                (i64::from((*cost)?), Covers::from_buf([cover]))
            }
            &Production::Rewrite { least_cost, .. } => {
                let hopeless = best.is_some_and(|best| i64::from(least_cost) - found.saved > best);
                let active = |other: &&Rule| std::ptr::eq(*other, rule.rule);
                if hopeless
                    || self.rewriting.len() == REWRITE_DEPTH
                    || self.rewriting.iter().any(active)
                {
                    return None;
                }
                self.rewriting.push(rule.rule);
                let (root, made) = self.instantiate(&rule.replacement, &|v| found.variable(v));
                self.rewriting.pop();
                if made.len() == 1 {
                    let further = self.nodes[root].equals.iter();
                    equals.push((root, found.saved));
                    equals.extend(further.map(|&(equal, saved)| (equal, saved + found.saved)));
                }
                let cost: i64 = made.iter().map(|&node| self.nodes[node].cost).sum();
                if cost >= UNCOVERED / 2 || !self.nodes[root].is_covered() {
                    return None;
                }
                (cost, self.nodes[root].covers.clone())
            }
        };
        Some(Offer {
            cost: (cost - found.saved).min(UNCOVERED - 1),
            swallowed: found.swallowed,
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
                    let same = |&&node: &&Value| self.nodes[node].shape.as_ref() == Some(&shape);
                    if let Some(number) = fold(&shape).filter(|_| position > 0) {
                        Operand::Immediate(number)
                    } else if let Some(&node) = made.iter().find(same) {
                        self.nodes[node].shared = true;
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

    /// Extends `needed` to all that its nodes' covers read. The error is a node with no cover.
    pub fn reduce(&self, needed: &mut EntitySet<Value>) -> Result<(), Value> {
        let mut uncovered = Ok(());
        for (value, node) in self.nodes.iter().rev() {
            if needed.contains(value) {
                if !node.is_covered() {
                    uncovered = Err(value);
                }
                for input in node.covers.iter().take(1).flat_map(Alternative::values) {
                    needed.insert(input);
                }
            }
        }
        uncovered
    }

    /// Whether extending the operand from this narrow type would leave it as it is.
    pub fn fits(&self, operand: Operand, narrow: DataType) -> bool {
        let (range, allowed) = (self.range(operand), range_of_type(narrow));
        narrow.bits() < 32 && allowed.contains(range.start()) && allowed.contains(range.end())
    }

    fn range(&self, operand: Operand) -> RangeInclusive<i32> {
        match operand {
            Operand::Value(value) => self.nodes[value].range.clone(),
            Operand::Immediate(number) => number as i32..=number as i32,
            Operand::Target => i32::MIN..=i32::MAX,
        }
    }

    fn range_of(&self, shape: &Shape) -> RangeInclusive<i32> {
        let ends = |index: usize| self.range(shape.inputs[index]).into_inner();
        let both = |first, pick_low: fn(i32, i32) -> i32, pick_high: fn(i32, i32) -> i32| {
            let (a, b) = (ends(first), ends(first + 1));
            pick_low(a.0, b.0)..=pick_high(a.1, b.1)
        };
        let signed = shape.data_type == DataType::S32;
        match shape.operator {
            _ if shape.data_type.lanes() > 1 => i32::MIN..=i32::MAX,
            Operator::Load | Operator::Extend => range_of_type(shape.data_type),
            Operator::Compare(_) => 0..=1,
            Operator::Select => both(1, i32::min, i32::max),
            Operator::Binary(BinaryOp::Min) if signed => both(0, i32::min, i32::min),
            Operator::Binary(BinaryOp::Max) if signed => both(0, i32::max, i32::max),
            Operator::Binary(BinaryOp::And | BinaryOp::Min) if shape.data_type == DataType::U32 => {
                let limits = [ends(0), ends(1)].into_iter().filter(|ends| ends.0 >= 0);
                let limit = limits.map(|ends| ends.1).min();
                limit.map_or(i32::MIN..=i32::MAX, |limit| 0..=limit)
            }
            _ => i32::MIN..=i32::MAX,
        }
    }
}

fn range_of_type(data_type: DataType) -> RangeInclusive<i32> {
    match (data_type.bits(), data_type.is_signed()) {
        (32.., _) => i32::MIN..=i32::MAX,
        (bits, true) => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
        (bits, false) => 0..=(1 << bits) - 1,
    }
}

fn fold(shape: &Shape) -> Option<u32> {
    match (shape.operator, &shape.inputs[..]) {
        (Operator::Binary(op), &[Operand::Immediate(a), Operand::Immediate(b)]) => {
            let number = op.apply(shape.data_type.element(), a.into(), b.into())?;
            Some(in_lane(number as u32, shape.data_type))
        }
        _ => None,
    }
}

/// The first cover, and each later one that reads the same values and adds a unit or is quicker.
fn alternatives(offers: Vec<Offer>, target: &Target) -> Covers {
    let placements = |cover: &Alternative| target.tables.placements_of(cover.opcode);
    let within = |a: &Alternative, b: &Alternative| a.values().all(|v| b.values().any(|w| v == w));
    let mut kept = Covers::new();
    for cover in offers.into_iter().flat_map(|offer| offer.covers) {
        let same_values = |first| within(first, &cover) && within(&cover, first);
        let adds = placements(&cover).iter().any(|new| {
            let mut known = kept.iter().flat_map(placements);
            !known.any(|old| old.unit == new.unit && old.latency <= new.latency)
        });
        if adds && kept.first().is_none_or(same_values) {
            kept.push(cover);
        }
    }
    kept
}
