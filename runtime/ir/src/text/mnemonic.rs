//! The words for the operations that are written as a word, operands and perhaps lane numbers.

use crate::{Binary, FloatBinary, Op, Unary, VectorOp};
use bowyer_model::Operator;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// Each operation by its word. Those that take lane numbers hold placeholders for them.
pub static OPERATIONS: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| {
    use VectorOp::*;
    let mut scalars = vec![Op::Copy, Op::Select, Op::Bitcast, Op::Fence];
    scalars.extend([Op::Alloca, Op::StackSave, Op::StackRestore]);
    let mut vectors = vec![Build, Splat, Select, Permute, Narrow];
    vectors.extend([Extract(0), Insert(0), Shuffle([].into())]);
    for signed in [false, true] {
        scalars.extend([8, 16].map(|bits| Op::Extend { signed, bits }));
        scalars.push(Op::Convert { signed });
        vectors.push(Widen { signed, first: 0 });
    }
    for &op in crate::Binary::ALL {
        scalars.push(Op::Binary(op));
        vectors.push(Binary(op));
        vectors.extend(op.can_reduce().then_some(Reduce(op)));
    }
    scalars.extend(Unary::ALL.map(Op::Unary));
    scalars.extend(FloatBinary::ALL.map(Op::Float));
    vectors.extend(FloatBinary::ALL.map(Float));
    let all = scalars
        .into_iter()
        .chain(vectors.into_iter().map(Op::Vector));
    all.map(|op| (mnemonic(&op), op)).collect()
});

pub fn mnemonic(op: &Op) -> String {
    let sign = |signed, otherwise| if signed { 's' } else { otherwise };
    match *op {
        Op::Unary(op) => Operator::Unary(op.operator()).to_string(),
        Op::Binary(op) => Binary::name(op).to_owned(),
        Op::Float(op) => format!("f{}", op.operator()),
        Op::Extend { signed, bits } => format!("{}ext{bits}", sign(signed, 'z')),
        Op::Convert { signed } => format!("{}convert", sign(signed, 'u')),
        Op::StackSave => "stack_save".to_owned(),
        Op::StackRestore => "stack_restore".to_owned(),
        Op::Vector(ref op) => match *op {
            VectorOp::Build => "vector".to_owned(),
            VectorOp::Splat => "splat".to_owned(),
            VectorOp::Extract(_) => "extract".to_owned(),
            VectorOp::Insert(_) => "insert".to_owned(),
            VectorOp::Binary(op) => format!("v{}", op.name()),
            VectorOp::Float(op) => format!("vf{}", op.operator()),
            VectorOp::Select => "vselect".to_owned(),
            VectorOp::Shuffle(_) => "shuffle".to_owned(),
            VectorOp::Permute => "permute".to_owned(),
            VectorOp::Widen { signed, .. } => format!("{}widen", sign(signed, 'u')),
            VectorOp::Narrow => "narrow".to_owned(),
            VectorOp::Reduce(op) => format!("reduce_{}", op.name()),
        },
        _ => format!("{op:?}").to_lowercase(),
    }
}

/// The numbers that follow the operands, in square brackets.
pub fn lane_numbers(op: &Op) -> &[u8] {
    use VectorOp::*;
    match op {
        Op::Vector(
            Extract(lane)
            | Insert(lane)
            | Widen {
                first: lane @ 1.., ..
            },
        ) => std::slice::from_ref(lane),
        Op::Vector(Shuffle(lanes)) => lanes,
        _ => &[],
    }
}

/// The inverse of [`lane_numbers`], or what the operation takes instead.
pub fn with_lane_numbers(mut op: Op, numbers: &[u8]) -> Result<Op, &'static str> {
    use VectorOp::*;
    match (&mut op, numbers) {
        (Op::Vector(Extract(lane) | Insert(lane) | Widen { first: lane, .. }), &[number]) => {
            *lane = number;
        }
        (Op::Vector(Extract(_) | Insert(_)), _) | (Op::Vector(Widen { .. }), [_, ..]) => {
            return Err("one lane number after its operands, such as `[0]`");
        }
        (Op::Vector(Shuffle(_)), []) => return Err("a list of lanes, such as `[1, 0]`"),
        (Op::Vector(Shuffle(lanes)), _) => *lanes = numbers.into(),
        (_, []) => {}
        _ => return Err("no lane numbers"),
    }
    Ok(op)
}
