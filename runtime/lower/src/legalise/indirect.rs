//! Calls through pointers, on a tile whose branches have constant targets.

use bowyer_ir::layout::function_address;
use bowyer_ir::writer::{Writer, block_like, number, split_after};
use bowyer_ir::{
    Block, Edge, Function, FunctionId, Inst, Location, Op, Operand, Program, Symbol, Terminator,
    Type,
};
use bowyer_machine::asm::FaultAddress;
use std::collections::{BTreeMap, BTreeSet};

/// A call with more candidates than this goes through a shared dispatcher, so that code does not grow
/// with the product of calls and callees.
const MAX_INLINE_CALLEES: usize = 4;

/// Replaces each call through a pointer by a switch among the functions that it could mean.
///
/// If anything calls the entry point, the program starts in a new function instead, since the entry
/// point has a calling convention of its own.
pub fn make_calls_direct(program: &mut Program) {
    let (live, pointed_to) = find_live(program);
    let candidates = find_candidates(program, &live, &pointed_to);
    let mut dispatchers = BTreeMap::new();
    let mut entry_is_called = pointed_to.contains(&program.entry);
    for id in live {
        let mut function = std::mem::take(&mut program.functions[id]);
        entry_is_called |= function.insts().any(|i| i.callee() == Some(program.entry));
        split_after(&mut function, is_indirect);
        for block in std::mem::take(&mut function.layout) {
            function.layout.push(block);
            let Some(mut call) = function.blocks[block].insts.pop_if(|i| is_indirect(i)) else {
                continue;
            };
            let given: Vec<_> = call.args.iter().map(|&a| function.type_of(a)).collect();
            let callees = &candidates[&given[1..]];
            if callees.len() <= MAX_INLINE_CALLEES {
                dispatch(&mut function, block, call, callees);
                continue;
            }
            let results: Vec<_> = call.results.iter().map(|&r| function.values[r]).collect();
            let dispatcher =
                dispatchers
                    .entry((given, results))
                    .or_insert_with_key(|(given, results)| {
                        program.functions.push(dispatcher(given, results, callees))
                    });
            call.args.insert(0, address_of(*dispatcher));
            function.blocks[block].insts.push(call);
        }
        function.remove_unreachable_blocks();
        program.functions[id] = function;
    }
    if entry_is_called {
        let entry = &program.functions[program.entry];
        let callee = Some(address_of(program.entry));
        let start = forwarder("start", callee, &parameter_types(entry), &entry.results);
        program.entry = program.functions.push(start);
    }
}

fn is_indirect(inst: &Inst) -> bool {
    inst.op == Op::Call && inst.callee().is_none()
}

/// By the types of its arguments, the functions that a call through a pointer could mean.
///
/// Old C passes too many or too few arguments. That is allowed for only where a call or a function
/// would otherwise have no match, since each further callee can make functions seem recursive.
fn find_candidates(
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

fn address_of(id: FunctionId) -> Operand {
    Operand::Address(Symbol::Function(id), 0)
}

fn parameter_types(function: &Function) -> Vec<Type> {
    function
        .params()
        .iter()
        .map(|&p| function.values[p])
        .collect()
}

/// The functions that the entry point can reach, and those among them whose address is taken.
fn find_live(program: &Program) -> (Vec<FunctionId>, BTreeSet<FunctionId>) {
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

/// Ends `block` with a switch on the call's pointer, whose cases are direct calls. The call was the
/// block's last instruction.
fn dispatch(function: &mut Function, block: Block, call: Inst, callees: &[FunctionId]) {
    let rest = function.blocks[block].terminator.successors().next();
    let rest = rest.expect("the block was split after its call");
    function.blocks[rest].params = call.results.to_vec();
    let mut cases = Vec::new();
    for &callee in callees {
        let mut direct = call.clone();
        direct.args[0] = address_of(callee);
        for result in &mut direct.results {
            *result = function.values.push(function.values[*result]);
        }
        let args = direct.results.iter().map(|&result| result.into()).collect();
        let site = block_like(function, block);
        function.blocks[site].insts.push(direct);
        function.blocks[site].terminator = Terminator::Jump(Edge { to: rest, args });
        function.layout.push(site);
        cases.push((function_address(callee).into(), Edge::to(site)));
    }
    let no_match = block_like(function, block);
    let mut writer = Writer::appending(function, no_match);
    writer.location = call.location;
    writer.probe(number(FaultAddress::BadCall as u32));
    writer.finish(no_match);
    function.blocks[no_match].terminator = Terminator::Trap;
    function.layout.push(no_match);
    function.blocks[block].terminator = Terminator::Switch {
        value: call.args[0],
        cases,
        default: Edge::to(no_match),
    };
}

/// A function that calls the one among `callees` that its first parameter points to.
fn dispatcher(params: &[Type], results: &[Type], callees: &[FunctionId]) -> Function {
    let mut function = forwarder("call through a pointer", None, params, results);
    split_after(&mut function, |_| true);
    let entry = function.entry();
    let call = function.blocks[entry].insts.remove(0);
    dispatch(&mut function, entry, call, callees);
    function
}

/// A function that only passes its parameters to `callee`, or to the first of them.
fn forwarder(name: &str, callee: Option<Operand>, params: &[Type], results: &[Type]) -> Function {
    let mut function = Function {
        name: format!("({name})"),
        results: results.to_vec(),
        ..Function::default()
    };
    let block = function.add_block();
    function.layout.push(block);
    let mut call = Inst::new(Op::Call, callee.as_slice(), None, Location::default());
    for &ty in params {
        call.args.push(function.add_param(block, ty).into());
    }
    call.results = results.iter().map(|&ty| function.values.push(ty)).collect();
    let results = call.results.iter().map(|&result| result.into()).collect();
    function.blocks[block].terminator = Terminator::Return(results);
    function.blocks[block].insts.push(call);
    function
}
