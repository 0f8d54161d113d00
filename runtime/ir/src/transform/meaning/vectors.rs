//! All lanes of a node at once, where the IR has a vector operation for it.

use super::expander::Expander;
use crate::{Binary, Lanes, Op, Operand, Type, VectorOp};
use bowyer_model::{BinaryOp, Expr, NodeId, Operator};
use std::cmp::Ordering;

impl Expander<'_, '_> {
    /// The node's first lanes, in a vector whose lanes are as wide as the node's.
    pub fn vector(&mut self, id: NodeId, shape: Lanes) -> Operand {
        let known = self.vectors.get(&id).copied();
        if let Some(vector) = known.filter(|&it| self.type_of(it) == shape.into()) {
            return vector;
        }
        let vector = if self.is_uniform[usize::from(id)] {
            let scalar = self.bits_of_lane(id, 0);
            self.splat(scalar, shape)
        } else if let Some(vector) = self.lanewise(id, shape) {
            vector
        } else {
            let lanes = (0..shape.count).map(|k| self.bits_of_lane(id, k.into()));
            let lanes: Vec<_> = lanes.collect();
            self.build(&lanes, shape)
        };
        self.vectors.insert(id, vector);
        vector
    }

    fn bits_of_lane(&mut self, id: NodeId, k: u32) -> Operand {
        let lane = self.lane(id, k).operand;
        self.cast(lane, Type::I32)
    }

    fn lanewise(&mut self, id: NodeId, shape: Lanes) -> Option<Operand> {
        let (expr, element) = (self.meaning.node(id).expr, self.element(id));
        let is_alike = |other| {
            let other = self.element(other);
            other.bits() == element.bits() && !other.is_float()
        };
        Some(match expr {
            Expr::Operand(index) => self.cast(self.operands[usize::from(index)]?, shape.into()),
            Expr::Response => self.cast(self.response?, shape.into()),
            Expr::Select(condition, ..) if is_alike(condition) => {
                let args: Vec<_> = expr.children().map(|it| self.vector(it, shape)).collect();
                self.select(args[0], args[1], args[2])
            }
            Expr::Extract(source, index) => {
                let has_indices = is_alike(index);
                return self.lookup(source, index, shape, has_indices);
            }
            _ if element.is_float() => return None,
            Expr::Unary(op, a) => {
                let a = self.vector(a, shape);
                self.integer_unary(op, element, a)
            }
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) if self.defers_faults => return None,
            Expr::Binary(op, a, b) => {
                let sides = [a, b].map(|side| self.vector(side, shape));
                self.integer_binary(op, element, sides)
            }
            Expr::Compare(comparison, a, b) if is_alike(a) => {
                let op = Binary::of(Operator::Compare(comparison), self.element(a).is_signed())?;
                let [a, b] = [a, b].map(|side| self.vector(side, shape));
                self.binary(op, a, b)
            }
            Expr::Convert(source) if !self.element(source).is_float() => {
                let from = self.element(source);
                let vector = self.vector(source, Lanes::new(shape.count.into(), from.bits())?);
                let (signed, first) = (from.is_signed(), 0);
                let op = match from.bits().cmp(&element.bits()) {
                    Ordering::Less => VectorOp::Widen { signed, first },
                    Ordering::Equal => return Some(vector),
                    Ordering::Greater => VectorOp::Narrow,
                };
                self.compute(Op::Vector(op), &[vector], shape.into())
            }
            _ => return None,
        })
    }

    /// A shuffle if the indices are known, or else a permutation if they are a vector like the result.
    fn lookup(
        &mut self,
        source: NodeId,
        index: NodeId,
        shape: Lanes,
        has_indices: bool,
    ) -> Option<Operand> {
        let from = Lanes::new(self.lane_count(source), shape.bits.into())?;
        let unknown = vec![None; self.operands.len()];
        let pick = |k: u8| {
            let data_type = self.instance.data_type;
            let lane = self.meaning.lane_of(index, k.into(), data_type, &unknown);
            Some(lane.ok()?? as u8 % from.count)
        };
        let is_fixed = !self.meaning.reads_response(index);
        let picks: Option<Vec<_>> = (0..shape.count).map(pick).collect();
        let (op, args) = match picks.filter(|_| is_fixed) {
            Some(picks) => (
                VectorOp::Shuffle(picks.into()),
                vec![self.vector(source, from)],
            ),
            None if has_indices && from == shape => {
                let args = [source, index].map(|it| self.vector(it, shape));
                (VectorOp::Permute, args.into())
            }
            None => return None,
        };
        Some(self.compute(Op::Vector(op), &args, shape.into()))
    }
}
