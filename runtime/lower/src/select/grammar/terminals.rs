//! The IR's generic operations as terminals of the grammar.

use bowyer_ir::{Lanes, Op, Type, VectorOp};
use bowyer_model::{DataType, Operator};

/// The terminal, and its type, for an operation on 32-bit scalars.
pub fn terminal(op: &Op) -> Option<(Operator, DataType)> {
    match *op {
        Op::Binary(op) => Some((op.operator().0, DataType::int(op.is_signed(), 32))),
        Op::Unary(op) => Some((Operator::Unary(op.operator()), DataType::U32)),
        Op::Select => Some((Operator::Select, DataType::U32)),
        Op::Float(op) => Some((op.operator(), DataType::F32)),
        _ => None,
    }
}

/// The terminal, and its type, for an operation whose first operand has the shape `from`, if the
/// tile can cover it.
pub fn vector_terminal(
    op: &VectorOp,
    from: Lanes,
    to: Type,
    mut can_cover: impl FnMut(Operator, DataType) -> bool,
) -> Option<(Operator, DataType)> {
    let unsigned = from.data_type(false);
    let (operator, data_type) = match (op, to.lanes()) {
        (VectorOp::Binary(op), _) => (op.operator().0, from.data_type(op.is_signed())),
        (VectorOp::Float(op), _) => (op.operator(), DataType::F32.with_lanes(from.count.into())),
        (VectorOp::Select, _) => (Operator::Select, unsigned),
        (VectorOp::Permute, _) => (Operator::Lookup, unsigned),
        (&VectorOp::Widen { signed, first: 0 }, Some(to)) => {
            let lowest = from.data_type(signed).with_lanes(to.count.into());
            (Operator::Resize(to.bits), lowest)
        }
        (VectorOp::Narrow, Some(to)) if to.count == from.count => {
            (Operator::Resize(to.bits), unsigned)
        }
        (VectorOp::Reduce(op), _) => {
            let (Operator::Binary(op), signed) = op.operator() else {
                return None;
            };
            // A signed sum differs from an unsigned one only in how its result is extended.
            let signed = signed || op.ignores_sign() && !can_cover(Operator::Reduce(op), unsigned);
            (Operator::Reduce(op), from.data_type(signed))
        }
        _ => return None,
    };
    can_cover(operator, data_type).then_some((operator, data_type))
}
