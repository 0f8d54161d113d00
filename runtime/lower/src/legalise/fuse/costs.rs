//! Estimates of what legalisation makes of an instruction, in the grammar's unit of cost.

use crate::cuts::is_step;
use crate::select::{Rules, terminal, vector_terminal};
use bowyer_ir::{Binary, Function, Inst, Op, Type, Value, VectorOp};
use bowyer_model::{ISSUE_COST, Operator};
use rustc_hash::FxHashMap;

/// Of an instruction that takes one cycle.
pub const SIMPLE: i64 = 1 + ISSUE_COST as i64;

/// The cost of each instruction that will not reach selection as it is.
pub fn of_expansions(function: &Function, rules: &mut Rules) -> FxHashMap<Value, i64> {
    let steps = function.insts().filter(|inst| is_step(inst, function));
    let cost = |inst: &Inst| Some((inst.results[0], SIMPLE * operations(inst, function, rules)?));
    steps.filter_map(cost).collect()
}

/// Of any other.
pub fn of_legal(inst: &Inst) -> i64 {
    let is_constant = inst.args.iter().all(|arg| arg.as_const().is_some());
    if is_constant || inst.op == Op::Bitcast {
        0
    } else {
        SIMPLE
    }
}

fn operations(inst: &Inst, function: &Function, rules: &mut Rules) -> Option<i64> {
    let (from, to) = (
        function.type_of(inst.args[0]),
        function.values[inst.results[0]],
    );
    let mut can_cover = |operator, data_type| rules.can_cover(operator, data_type);
    match inst.op {
        _ if from == Type::I64 || to == Type::I64 => Some(on_halves(inst, to)),
        _ if inst.args.iter().all(|arg| arg.as_const().is_some()) => None,
        Op::Unary(op) => {
            let data_type = to
                .lanes()
                .map_or(bowyer_model::DataType::U32, |it| it.data_type(false));
            (!can_cover(Operator::Unary(op.operator()), data_type)).then_some(16)
        }
        Op::Vector(VectorOp::Splat) => None,
        Op::Vector(VectorOp::Extract(lane)) => Some(1 + i64::from(lane > 0)),
        Op::Vector(VectorOp::Build | VectorOp::Insert(_)) => Some(2 + inst.args.len() as i64),
        Op::Vector(ref op) => vector_terminal(op, from.lanes()?, to, can_cover)
            .is_none()
            .then_some(4),
        ref op => {
            let (operator, data_type) = terminal(op).filter(|_| to == Type::I32)?;
            (!can_cover(operator, data_type)).then_some(4)
        }
    }
}

fn on_halves(inst: &Inst, to: Type) -> i64 {
    use Binary::*;
    match inst.op {
        Op::Binary(And | Or | Xor) | Op::Select => 2,
        Op::Binary(Shl | ShrS | ShrU) => match inst.args[1].as_const() {
            Some(32..) => 1,
            Some(_) => 4,
            None => 10,
        },
        Op::Binary(Add | Sub) => 4,
        Op::Binary(op) if op.is_comparison() => 4,
        Op::Binary(Mul | MinS | MinU | MaxS | MaxU) => 6,
        Op::Convert { signed } => (signed && to == Type::I64).into(),
        Op::Bitcast => 0,
        _ => 12,
    }
}
