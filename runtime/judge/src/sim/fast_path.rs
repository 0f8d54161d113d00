//! The commonest shapes of meaning, recognised once so that they run as one host instruction.
//!
//! A fast path changes no result. An operand that is undefined, or would fault, sends the step to the model's evaluator.

use bowyer_model::{Behaviour, BinaryOp, Comparison, DataType, Expr, NodeId, Operation};

#[derive(Clone, Copy)]
pub enum FastPath {
    None,
    /// All of operand 0.
    Move,
    /// The low 32 bits of operand 0.
    Scalar,
    /// A function of the low 32 bits of operands 0 and 1.
    Binary(fn(u32, u32) -> u32),
    /// From the sum of operands 0 and 1.
    Load(DataType),
    /// This many bytes of operand 0, to the sum of operands 1 and 2.
    Store(u32),
    /// Taken if comparing the low 32 bits of operand 0 with zero gives 1.
    Branch(fn(u32, u32) -> u32),
}

impl FastPath {
    pub fn of(operation: &Operation, data_type: DataType) -> Self {
        Recogniser {
            operation,
            data_type,
        }
        .recognise()
        .unwrap_or(FastPath::None)
    }
}

struct Recogniser<'a> {
    operation: &'a Operation,
    data_type: DataType,
}

impl Recogniser<'_> {
    fn recognise(&self) -> Option<FastPath> {
        let whole_lane = |id| {
            self.data_type.lanes() == 1
                && self.expr(id) == Expr::Operand(0)
                && self.element(id) == self.data_type
        };
        match self.operation.meaning.action {
            Behaviour::Compute { value, .. }
                if whole_lane(value) && self.data_type == DataType::Word =>
            {
                Some(FastPath::Move)
            }
            Behaviour::Compute { value, .. } if self.data_type.lanes() == 1 => self.scalar(value),
            Behaviour::Load { address } if self.is_sum(address, 0) => {
                Some(FastPath::Load(self.data_type))
            }
            Behaviour::Store { address, value } if self.is_sum(address, 1) && whole_lane(value) => {
                Some(FastPath::Store(self.data_type.bytes()))
            }
            Behaviour::Branch { condition, .. } => match self.expr(condition) {
                Expr::Compare(how, a, b)
                    if self.is_operand(a, 0) && self.expr(b) == Expr::Constant(0) =>
                {
                    Some(FastPath::Branch(comparison(
                        how,
                        self.element(a).is_signed(),
                    )))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn scalar(&self, root: NodeId) -> Option<FastPath> {
        let in_order = |a, b| self.is_operand(a, 0) && self.is_operand(b, 1);
        match self.expr(root) {
            _ if self.is_operand(root, 0) => Some(FastPath::Scalar),
            Expr::Binary(op, a, b) if in_order(a, b) => {
                binary(op, self.element(a).is_signed()).map(FastPath::Binary)
            }
            Expr::Compare(how, a, b) if in_order(a, b) => Some(FastPath::Binary(comparison(
                how,
                self.element(a).is_signed(),
            ))),
            _ => None,
        }
    }

    fn is_sum(&self, id: NodeId, first: u8) -> bool {
        matches!(self.expr(id), Expr::Binary(BinaryOp::Add, a, b)
            if self.is_operand(a, first) && self.is_operand(b, first + 1))
    }

    /// Whether the node is that operand, as a 32-bit integer.
    fn is_operand(&self, id: NodeId, index: u8) -> bool {
        self.expr(id) == Expr::Operand(index)
            && matches!(self.element(id), DataType::S32 | DataType::U32)
    }

    fn expr(&self, id: NodeId) -> Expr {
        self.operation.meaning.node(id).expr
    }

    fn element(&self, id: NodeId) -> DataType {
        self.operation
            .meaning
            .node(id)
            .element
            .resolve(self.data_type)
    }
}

fn binary(op: BinaryOp, signed: bool) -> Option<fn(u32, u32) -> u32> {
    Some(match (op, signed) {
        (BinaryOp::Add, _) => u32::wrapping_add,
        (BinaryOp::Sub, _) => u32::wrapping_sub,
        (BinaryOp::Mul, _) => u32::wrapping_mul,
        (BinaryOp::And, _) => |a, b| a & b,
        (BinaryOp::Or, _) => |a, b| a | b,
        (BinaryOp::Xor, _) => |a, b| a ^ b,
        (BinaryOp::Shl, _) => u32::wrapping_shl,
        (BinaryOp::Shr, false) => u32::wrapping_shr,
        (BinaryOp::Shr, true) => |a, b| (a as i32).wrapping_shr(b) as u32,
        _ => return None,
    })
}

fn comparison(how: Comparison, signed: bool) -> fn(u32, u32) -> u32 {
    match (how, signed) {
        (Comparison::Eq, _) => |a, b| (a == b).into(),
        (Comparison::Ne, _) => |a, b| (a != b).into(),
        (Comparison::Lt, false) => |a, b| (a < b).into(),
        (Comparison::Le, false) => |a, b| (a <= b).into(),
        (Comparison::Gt, false) => |a, b| (a > b).into(),
        (Comparison::Ge, false) => |a, b| (a >= b).into(),
        (Comparison::Lt, true) => |a, b| ((a as i32) < b as i32).into(),
        (Comparison::Le, true) => |a, b| (a as i32 <= b as i32).into(),
        (Comparison::Gt, true) => |a, b| (a as i32 > b as i32).into(),
        (Comparison::Ge, true) => |a, b| (a as i32 >= b as i32).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bowyer_model::Outcome;
    use bowyer_testing::tile;

    #[test]
    fn fast_paths_agree_with_the_evaluator() {
        let target = tile("black-arrow");
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared = 0;
        for operation in target.isa.operations.iter() {
            for (&data_type, _) in operation
                .types
                .iter()
                .flat_map(|it| (0..200).map(move |trial| (it, trial)))
            {
                let mut pick = || {
                    [0, 1, 32, 1 << 31, u32::MAX.into(), 1 << 32, random.u128(..)]
                        [random.usize(..7)]
                };
                let (a, b) = (pick(), pick());
                let expected = match FastPath::of(operation, data_type) {
                    FastPath::Move => Outcome::Value(Some(a)),
                    FastPath::Scalar => Outcome::Value(Some((a as u32).into())),
                    FastPath::Binary(apply) => {
                        Outcome::Value(Some(apply(a as u32, b as u32).into()))
                    }
                    FastPath::Branch(compare) => Outcome::Branch(compare(a as u32, 0) != 0),
                    _ => continue,
                };
                let outcome =
                    operation.evaluate(data_type, &[Some(a), Some(b)], Default::default());
                assert_eq!(
                    outcome,
                    Ok(expected),
                    "{} {data_type} {a} {b}",
                    operation.name
                );
                compared += 1;
            }
        }
        assert!(compared > 8000);
    }
}
