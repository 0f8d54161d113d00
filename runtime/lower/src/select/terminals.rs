//! The IR's generic operations as terminals of the grammar.

use bowyer_ir::{self as ir, Op};
use bowyer_model::{BinaryOp, Comparison, DataType, Operator};

/// The terminal, and its type, for an operation on 32-bit scalars or on vectors.
pub fn terminal(op: &Op) -> Option<(Operator, DataType)> {
    use ir::FloatBinary;
    let (binary, compare) = (Operator::Binary, Operator::Compare);
    Some(match *op {
        Op::Binary(op) => integer_terminal(op, ir::Lanes { count: 1, bits: 32 }),
        Op::Lanewise(op, lanes) => integer_terminal(op, lanes),
        Op::Select => (Operator::Select, DataType::U32),
        Op::Float(op) => {
            let operator = match op {
                FloatBinary::Add => binary(BinaryOp::Add),
                FloatBinary::Sub => binary(BinaryOp::Sub),
                FloatBinary::Mul => binary(BinaryOp::Mul),
                FloatBinary::Div => binary(BinaryOp::Div),
                FloatBinary::Eq => compare(Comparison::Eq),
                FloatBinary::Lt => compare(Comparison::Lt),
                FloatBinary::Le => compare(Comparison::Le),
            };
            (operator, DataType::F32)
        }
        _ => return None,
    })
}

fn integer_terminal(op: ir::Binary, lanes: ir::Lanes) -> (Operator, DataType) {
    use ir::Binary::*;
    let (binary, compare) = (Operator::Binary, Operator::Compare);
    let operator = match op {
        Add => binary(BinaryOp::Add),
        Sub => binary(BinaryOp::Sub),
        Mul => binary(BinaryOp::Mul),
        DivS | DivU => binary(BinaryOp::Div),
        RemS | RemU => binary(BinaryOp::Rem),
        And => binary(BinaryOp::And),
        Or => binary(BinaryOp::Or),
        Xor => binary(BinaryOp::Xor),
        Shl => binary(BinaryOp::Shl),
        ShrS | ShrU => binary(BinaryOp::Shr),
        MinS | MinU => binary(BinaryOp::Min),
        MaxS | MaxU => binary(BinaryOp::Max),
        Eq => compare(Comparison::Eq),
        Ne => compare(Comparison::Ne),
        LtS | LtU => compare(Comparison::Lt),
        LeS | LeU => compare(Comparison::Le),
        GtS | GtU => compare(Comparison::Gt),
        GeS | GeU => compare(Comparison::Ge),
    };
    let data_type = DataType::Int {
        lanes: lanes.count,
        signed: matches!(op, DivS | RemS | ShrS | MinS | MaxS | LtS | LeS | GtS | GeS),
        bits: lanes.bits,
    };
    (operator, data_type)
}
