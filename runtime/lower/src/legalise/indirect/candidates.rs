//! The functions that a call through a pointer could mean.

use bowyer_ir::{Function, FunctionId, Inst, Op, Operand, Program, Symbol, Type};
use std::collections::{BTreeMap, BTreeSet};

pub fn is_indirect(inst: &Inst) -> bool {
    inst.op == Op::Call && inst.callee().is_none()
}

/// By the types of its arguments, the functions that a call through a pointer could mean.
///
/// Old C passes too many or too few arguments. That is allowed for only where a call or a function
/// would otherwise have no match, since each further callee can make functions seem recursive.
pub fn find_candidates(
    program: &Program,
    live: &[FunctionId],
    pointed_to: &BTreeSet<FunctionId>,
) -> BTreeMap<Vec<Type>, Vec<FunctionId>> {
    let mut calls = BTreeSet::new();
    for function in live.iter().map(|&id| &program.functions[id]) {
        let types =
            |call: &Inst| Vec::from_iter(call.args[1..].iter().map(|&arg| function.type_of(arg)));
        calls.extend(function.insts().filter(|inst| is_indirect(inst)).map(types));
    }
    let typed = |&id: &FunctionId| (id, parameter_types(&program.functions[id]));
    let functions: Vec<_> = pointed_to.iter().map(typed).collect();
    let callees = |given: &Vec<Type>| {
        let has_match = functions.iter().any(|(_, taken)| taken == given);
        let suits = |(_, taken): &&(_, Vec<Type>)| {
            let is_loose = !has_match || !calls.contains(taken);
            taken == given || is_loose && taken.iter().zip(given).all(|(a, b)| a == b)
        };
        (
            given.clone(),
            functions.iter().filter(suits).map(|it| it.0).collect(),
        )
    };
    calls.iter().map(callees).collect()
}

pub fn parameter_types(function: &Function) -> Vec<Type> {
    function
        .params()
        .iter()
        .map(|&p| function.values[p])
        .collect()
}

/// The functions that the entry point can reach, and those among them whose address is taken.
pub fn find_live(program: &Program) -> (Vec<FunctionId>, BTreeSet<FunctionId>) {
    let (mut live, mut pointed_to) = (Vec::new(), BTreeSet::new());
    let mut seen = BTreeSet::new();
    let mut pending = vec![(Symbol::Function(program.entry), false)];
    while let Some((symbol, is_pointer)) = pending.pop() {
        match symbol {
            Symbol::Function(id) => {
                pointed_to.extend(is_pointer.then_some(id));
                if seen.insert(symbol) {
                    live.push(id);
                    push_symbols(&program.functions[id], &mut pending);
                }
            }
            Symbol::Global(id) if seen.insert(symbol) => {
                let relocations = program.globals[id].relocations.iter();
                pending.extend(relocations.map(|relocation| (relocation.symbol, true)));
            }
            _ => {}
        }
    }
    (live, pointed_to)
}

/// Each symbol that the function names, and whether it does more with it than call it.
fn push_symbols(function: &Function, symbols: &mut Vec<(Symbol, bool)>) {
    let mut push = |operand: &Operand, is_pointer| {
        if let Operand::Address(symbol, _) = *operand {
            symbols.push((symbol, is_pointer));
        }
    };
    for data in function.layout.iter().map(|&block| &function.blocks[block]) {
        for inst in &data.insts {
            for (position, operand) in inst.args.iter().enumerate() {
                push(operand, position > 0 || inst.callee().is_none());
            }
        }
        let passed = data.terminator.edges().flat_map(|edge| &edge.args);
        for operand in passed.chain(data.terminator.operands()) {
            push(operand, true);
        }
    }
}
