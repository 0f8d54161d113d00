//! Checks the IR's invariants. A failure is a fault in a reader or a pass, never in the input.

use super::*;
use cranelift_entity::SecondaryMap;

pub fn verify(program: &Program) -> Result<(), String> {
    if program.parameters.len() != program.functions[program.entry].params().len() {
        return Err("the entry point's parameters are not all declared".into());
    }
    program.functions.values().try_for_each(|function| {
        verify_function(program, function).map_err(|cause| format!("{cause}, in {function}"))
    })
}

fn verify_function(program: &Program, function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let (mut laid_out, mut reachable) = (function.layout.clone(), cfg.order.clone());
    laid_out.sort();
    reachable.sort();
    if laid_out != reachable {
        return Err("the layout does not list exactly the reachable blocks".into());
    }
    if !cfg.predecessors[function.entry()].is_empty() {
        return Err("an edge leads to the entry".into());
    }
    let dominators = Dominators::new(&cfg);
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &dominators.preorder {
        let data = &function.blocks[block];
        let mut step = |reads: &[Operand], defines: &[Value]| {
            let available = |operand: &&Operand| match **operand {
                Operand::Value(value) => {
                    homes[value].is_some_and(|home| dominators.dominates(home, block))
                }
                Operand::Const(ty, bits) => Operand::constant(ty, bits) == **operand,
                Operand::Address(Symbol::Global(id), _) => program.globals.is_valid(id),
                Operand::Address(Symbol::Function(id), _) => program.functions.is_valid(id),
                Operand::Address(Symbol::Frame(id), _) => function.frame.is_valid(id),
            };
            if let Some(operand) = reads.iter().find(|operand| !available(operand)) {
                return Err(format!("{operand} is not available in {block}"));
            }
            match defines
                .iter()
                .find(|&&value| homes[value].replace(block).is_some())
            {
                Some(value) => Err(format!("{value} is defined twice")),
                None => Ok(()),
            }
        };
        step(&[], &data.params)?;
        for inst in &data.insts {
            step(&inst.args, &inst.results)?;
            if !inst_is_typed(function, inst) {
                return Err(format!("`{inst}` in {block} is ill typed"));
            }
        }
        step(data.terminator.operands(), &[])?;
        data.terminator
            .edges()
            .try_for_each(|edge| step(&edge.args, &[]))?;
        if !terminator_is_typed(function, &data.terminator) {
            return Err(format!("`{}` in {block} is ill typed", data.terminator));
        }
    }
    Ok(())
}

fn fits(from: Type, to: Type) -> bool {
    from == to || (from, to) == (Type::I32, Type::Word)
}

fn inst_is_typed(function: &Function, inst: &Inst) -> bool {
    use Type::*;
    let args: Vec<_> = inst.args.iter().map(|&arg| function.type_of(arg)).collect();
    let results: Vec<_> = inst
        .results
        .iter()
        .map(|&value| function.values[value])
        .collect();
    let accessible = |access: &Access, ty: Type| {
        let bits = u32::from(access.bytes) * 8;
        bits == ty.bits() || matches!(ty, I32 | Word) && bits.is_power_of_two() && bits < ty.bits()
    };
    match (&inst.op, &args[..], &results[..]) {
        (Op::Copy, &[from], &[to]) => fits(from, to),
        (Op::Binary(op), &[a @ (I32 | I64), b], &[to]) => {
            a == b && to == if op.is_comparison() { I32 } else { a }
        }
        (Op::Float(op), &[a @ (F32 | F64), b], &[to]) => {
            a == b && to == if op.is_comparison() { I32 } else { a }
        }
        (Op::Select, &[I32, a, b], &[to]) => fits(a, to) && fits(b, to),
        (Op::Convert { .. }, &[from], &[to]) => from != Word && to != Word,
        (Op::Load(access), [I32, I32], &[ty]) | (Op::Store(access), &[ty, I32, I32], []) => {
            accessible(access, ty)
        }
        (Op::GuardedLoad(access), [I32, I32, I32], &[ty])
        | (Op::GuardedStore(access), &[I32, ty, I32, I32], []) => {
            accessible(access, ty) && !matches!(ty, I64 | F64)
        }
        (Op::ExtractLane(lanes, lane), [Word | I32], [I32])
        | (Op::InsertLane(lanes, lane), [Word | I32, I32], [Word]) => *lane < lanes.count,
        (Op::Extend { bits: 8 | 16, .. } | Op::Alloca, [I32], [I32])
        | (Op::Bitcast, [_], [_])
        | (Op::Lanewise(..), [Word | I32, Word | I32], [Word])
        | (Op::StackSave, [], [I32])
        | (Op::StackRestore, [I32], [])
        | (Op::Call, [I32, ..], _)
        | (Op::Fence, [], []) => true,
        (Op::Tile(_), _, [] | [_]) => args.iter().chain(&results).all(|ty| ty.bits() != 64),
        _ => false,
    }
}

fn terminator_is_typed(function: &Function, terminator: &Terminator) -> bool {
    let all_fit = |args: &[Operand], types: &[Type]| {
        args.len() == types.len()
            && args
                .iter()
                .zip(types)
                .all(|(&arg, &ty)| fits(function.type_of(arg), ty))
    };
    let edges_fit = terminator.edges().all(|edge| {
        let params = &function.blocks[edge.to].params;
        all_fit(
            &edge.args,
            &params
                .iter()
                .map(|&param| function.values[param])
                .collect::<Vec<_>>(),
        )
    });
    edges_fit
        && match terminator {
            Terminator::Branch { .. } | Terminator::Exit(_) => {
                all_fit(terminator.operands(), &[Type::I32])
            }
            Terminator::Switch { value, .. } => {
                matches!(function.type_of(*value), Type::I32 | Type::I64)
            }
            Terminator::Return(values) => all_fit(values, &function.results),
            _ => true,
        }
}
