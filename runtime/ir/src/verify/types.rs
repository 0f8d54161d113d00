//! The typing rules of instructions and terminators.

use crate::VectorOp::{Extract, Insert, Shuffle, Widen};
use crate::{Access, Function, Inst, Op, Operand, Terminator, TileOp, Type, Value};
use bowyer_model::{DataType, Effect, Isa, OperandKind, Operation};
use rustc_hash::FxHashSet;

pub fn check_inst(function: &Function, inst: &Inst, isa: Option<&Isa>) -> Result<(), String> {
    let args = operand_types(function, &inst.args);
    let results = value_types(function, &inst.results);
    if !is_well_typed(&inst.op, &args, &results) {
        let has_lanes = matches!(
            inst.op,
            Op::Vector(Extract(_) | Insert(_) | Shuffle(_) | Widen { .. })
        );
        let lanes = if has_lanes { " with these lanes" } else { "" };
        let (args, results) = (list(&args), list(&results));
        return Err(format!(
            "this operation cannot take {args} and give {results}{lanes}"
        ));
    }
    match (&inst.op, isa) {
        (Op::Tile(op), Some(isa)) => check_tile_inst(op, inst, &args, &results, isa),
        _ => Ok(()),
    }
}

/// Whether a value of one type may be copied or passed to the other.
fn fits(from: Type, to: Type) -> bool {
    from == to || (from, to) == (Type::I32, Type::Word)
}

fn is_well_typed(op: &Op, args: &[Type], results: &[Type]) -> bool {
    use Type::*;
    match (op, args, results) {
        (Op::Copy, &[from], &[to]) => fits(from, to),
        (Op::Unary(_), &[from @ (I32 | Vector(_))], &[to]) => from == to,
        (Op::Binary(op), &[a @ (I32 | I64), b], &[to]) => {
            a == b && to == if op.is_comparison() { I32 } else { a }
        }
        (Op::Float(op), &[a @ (F32 | F64), b], &[to]) => {
            a == b && to == if op.is_comparison() { I32 } else { a }
        }
        (Op::Select, &[I32, a, b], &[to]) => fits(a, to) && fits(b, to),
        (Op::Convert { .. }, &[from], &[to]) => from.is_scalar() && to.is_scalar(),
        (&Op::Load(access), [I32, I32], &[ty]) | (&Op::Store(access), &[ty, I32, I32], []) => {
            can_access(access, ty)
        }
        (&Op::GuardedLoad(access), [I32, I32, I32], &[ty])
        | (&Op::GuardedStore(access), &[I32, ty, I32, I32], []) => {
            can_access(access, ty) && !ty.is_wide_scalar()
        }
        (Op::Vector(op), _, &[to]) => op.is_well_typed(args, to),
        (Op::Extend { bits: 8 | 16, .. } | Op::Alloca, [I32], [I32])
        | (Op::Bitcast, [_], [_])
        | (Op::StackSave, [], [I32])
        | (Op::StackRestore, [I32], [])
        | (Op::Call, [I32, ..], _)
        | (Op::Fence, [], []) => true,
        (Op::Tile(_), ..) => args.iter().chain(results).all(|ty| !ty.is_wide_scalar()),
        _ => false,
    }
}

fn can_access(access: Access, ty: Type) -> bool {
    let bits = u32::from(access.bytes) * 8;
    let is_narrow = bits.is_power_of_two() && bits < ty.bits();
    let natural = if ty.is_wide_scalar() { 4 } else { access.bytes };
    match ty {
        _ if (access.align).is_some_and(|it| !it.is_power_of_two() || it >= natural) => false,
        Type::I32 if is_narrow => true,
        Type::Word if is_narrow => !access.signed,
        _ => bits == ty.bits() && bits >= 32 && !access.signed,
    }
}

fn check_tile_inst(
    op: &TileOp,
    inst: &Inst,
    args: &[Type],
    results: &[Type],
    isa: &Isa,
) -> Result<(), String> {
    let (name, operation) = (&op.name, find_operation(op, &inst.args, isa)?);
    let is_copy = op.data_type == DataType::Word && operation == isa.operation(isa.roles.copy);
    let bits = |data_type| match args {
        [ty] if is_copy => ty.bits(),
        _ => Type::of_tile_result(data_type).bits(),
    };
    let mut given = results.iter().zip(operation.result_types(op.data_type));
    match (results.len(), operation.meaning.results.len()) {
        _ if operation.effect() == Effect::Branch => Err(format!(
            "`{name}` branches, so it ends a block as a `tile_branch`"
        )),
        (0, 1) => Err(format!("the result of `{name}` needs a name")),
        (1.., 0) => Err(format!("`{name}` gives no result")),
        (named, count) if named != count => {
            let noun = if count == 1 { "result" } else { "results" };
            Err(format!("`{name}` gives {count} {noun}, not {named}"))
        }
        _ => match given.find(|(ty, own)| ty.bits() < bits(*own)) {
            Some((ty, _)) => Err(format!("the result of `{name}` does not fit {ty}")),
            None => Ok(()),
        },
    }
}

/// The operation, if it exists and takes these operands.
fn find_operation<'a>(
    op: &TileOp,
    args: &[Operand],
    isa: &'a Isa,
) -> Result<&'a Operation, String> {
    let (name, data_type) = (&op.name, op.data_type);
    let operation =
        (op.find(isa)).ok_or_else(|| format!("{} has no operation `{name}`", isa.name))?;
    if !operation.types.contains(&data_type) {
        return Err(format!("`{name}` does not have the type {data_type:#}"));
    }
    let kinds = (operation.operands.iter()).filter(|&&kind| kind != OperandKind::Label);
    let (count, given) = (kinds.count(), args.len());
    if count != given {
        return Err(format!("`{name}` takes {count} operands, not {given}"));
    }
    Ok(operation)
}

pub fn check_terminator(
    function: &Function,
    terminator: &Terminator,
    isa: Option<&Isa>,
) -> Result<(), String> {
    let expect = |what: &str, args: &[Operand], wanted: &[Type]| {
        let given = operand_types(function, args);
        if given.len() == wanted.len() && given.iter().zip(wanted).all(|(&a, &b)| fits(a, b)) {
            return Ok(());
        }
        Err(format!(
            "{what} {}, but is given {}",
            list(wanted),
            list(&given)
        ))
    };
    for edge in terminator.edges() {
        let params = value_types(function, &function.blocks[edge.to].params);
        expect("a block that this leads to takes", &edge.args, &params)?;
    }
    match terminator {
        Terminator::Branch { .. } | Terminator::Exit(_) => {
            expect("this terminator takes", terminator.operands(), &[Type::I32])
        }
        Terminator::Return(values) => expect("the function returns", values, &function.results),
        Terminator::Switch { value, cases, .. } => {
            check_cases(function.type_of(*value), cases.iter().map(|case| case.0))
        }
        Terminator::TileBranch { op, args, next, .. } => {
            if args.iter().any(|&it| function.type_of(it).is_wide_scalar()) {
                return Err(format!("`{}` cannot take a scalar of 64 bits", op.name));
            }
            isa.map_or(Ok(()), |isa| {
                check_tile_branch(op, args, next.is_some(), isa)
            })
        }
        _ => Ok(()),
    }
}

fn check_cases(ty: Type, cases: impl Iterator<Item = u64>) -> Result<(), String> {
    if !matches!(ty, Type::I32 | Type::I64) {
        return Err(format!("a switch takes i32 or i64, not {ty}"));
    }
    let mut seen = FxHashSet::default();
    for case in cases {
        if Operand::constant(ty, case).as_const() != Some(case) {
            return Err(format!("the case {case} does not fit {ty}"));
        } else if !seen.insert(case) {
            return Err(format!("the case {case} is listed twice"));
        }
    }
    Ok(())
}

fn check_tile_branch(
    op: &TileOp,
    args: &[Operand],
    has_next: bool,
    isa: &Isa,
) -> Result<(), String> {
    let (name, operation) = (&op.name, find_operation(op, args, isa)?);
    if operation.effect() != Effect::Branch {
        Err(format!("`{name}` is not a branch"))
    } else if operation.meaning.plain_branch().is_none() {
        Err(format!(
            "`{name}` does more than branch to a label, so only the compiler can use it"
        ))
    } else if !has_next && op.decide_branch(operation, isa, args) != Some(true) {
        Err(format!(
            "`{name}` is not always taken, so it needs a second label"
        ))
    } else {
        Ok(())
    }
}

fn operand_types(function: &Function, operands: &[Operand]) -> Vec<Type> {
    operands.iter().map(|&it| function.type_of(it)).collect()
}

fn value_types(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&it| function.values[it]).collect()
}

fn list(types: &[Type]) -> String {
    match types {
        [] => "nothing".to_owned(),
        _ => format!(
            "({})",
            Vec::from_iter(types.iter().map(Type::to_string)).join(", ")
        ),
    }
}
