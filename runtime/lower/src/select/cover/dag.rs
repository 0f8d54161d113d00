//! A function's computations as a DAG. Each node keeps its cheapest cover and the range of its value.

use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{BinaryOp, DataType, Operator};
use cranelift_entity::{EntitySet, PrimaryMap};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// The cost of a node that no rule covers.
pub const UNCOVERED: i64 = 1 << 32;

#[derive(Default)]
pub struct Dag {
    /// A node's number is also that of the value that it computes.
    pub nodes: PrimaryMap<Value, Node>,
    /// The first node of the block being built.
    pub block_start: usize,
}

pub type Covers = SmallVec<[Alternative; 1]>;

#[derive(Clone)]
pub struct Node {
    /// `None` for what no pattern can look into: a phi, an arrival or a named operation.
    pub shape: Option<Shape>,
    /// Whether it has more than one user.
    pub shared: bool,
    pub cost: i64,
    /// The cheapest cover, then those that do the same on other units.
    pub covers: Covers,
    /// Other single operations with this value, and what more is saved by folding each in.
    pub equivalents: Vec<(Value, i64)>,
    /// What the value can be, as a signed 32-bit scalar.
    pub range: RangeInclusive<i32>,
    /// If it lies on a loop's recurrence: the cycles along that since the iteration's parameters.
    pub delay: Option<u32>,
}

/// An operator with its type and inputs.
#[derive(Clone, PartialEq)]
pub struct Shape {
    pub operator: Operator,
    /// Types at which the operator does the same share one canonical type.
    pub data_type: DataType,
    pub inputs: SmallVec<[Operand; 3]>,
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
    pub fn commutations(&self) -> impl Iterator<Item = Shape> + use<> {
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

impl Dag {
    /// A node whose instruction is settled, or which has none.
    pub fn opaque(&mut self, cover: Option<Alternative>) -> Value {
        self.nodes.push(Node {
            shape: None,
            shared: true,
            cost: 0,
            covers: cover.into_iter().collect(),
            equivalents: Vec::new(),
            range: i32::MIN..=i32::MAX,
            delay: None,
        })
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
            Operand::Target | Operand::ReturnAddress => i32::MIN..=i32::MAX,
        }
    }

    /// The values that a node of this shape can have.
    pub fn range_of(&self, shape: &Shape) -> RangeInclusive<i32> {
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
