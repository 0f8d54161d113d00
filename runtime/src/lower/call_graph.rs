//! Which functions run, which call which, and which can be entered again before they return.

use super::edit::{Writer, block_like, number, split_after};
use super::layout::{FaultAddress, function_address};
use crate::ir::{
    Block, Edge, Function, FunctionId, Inst, Op, Operand, Program, Symbol, Terminator, Type,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use std::collections::BTreeSet;

pub struct CallGraph {
    /// The functions that can run, the entry point first. Outside cycles, callers come first, and
    /// the functions of a cycle are together.
    pub order: Vec<FunctionId>,
    pub callees: SecondaryMap<FunctionId, Vec<FunctionId>>,
    /// The same number for functions that can reach each other.
    component: SecondaryMap<FunctionId, usize>,
}

impl CallGraph {
    /// All calls must be direct.
    pub fn new(program: &Program) -> Self {
        let mut callees = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
        let mut callers = callees.clone();
        let (mut postorder, mut seen) = (Vec::new(), EntitySet::new());
        let mut stack = vec![(program.entry, false)];
        while let Some((id, finished)) = stack.pop() {
            if finished {
                postorder.push(id);
            } else if seen.insert(id) {
                stack.push((id, true));
                let called = program.functions[id].insts().filter_map(Inst::callee);
                callees[id] = BTreeSet::from_iter(called).into_iter().collect();
                for &callee in &callees[id] {
                    callers[callee].push(id);
                    stack.push((callee, false));
                }
            }
        }

        // Kosaraju's method: against the calls, each search stays within one component.
        let (mut order, mut component) = (Vec::new(), SecondaryMap::new());
        seen.clear();
        for (number, &root) in postorder.iter().rev().enumerate() {
            let mut pending = vec![root];
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    order.push(id);
                    component[id] = number;
                    pending.extend(&callers[id]);
                }
            }
        }
        CallGraph {
            order,
            callees,
            component,
        }
    }

    /// Whether a call from `caller` to `callee` can enter `caller` again.
    pub fn reenters(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.component[caller] == self.component[callee]
    }

    pub fn is_recursive(&self, id: FunctionId) -> bool {
        self.callees[id].iter().any(|&to| self.reenters(id, to))
    }

    /// [`Self::order`], cut into the groups of functions that can reach each other.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[FunctionId]> {
        self.order.chunk_by(|&a, &b| self.reenters(a, b))
    }
}

/// Replaces each call through a pointer by a choice among the functions that it could mean, and
/// sees to it that nothing calls the entry point.
pub fn make_calls_direct(program: &mut Program) {
    let (live, pointed_to) = find_live(program);
    let signature = |id: &FunctionId| {
        let function = &program.functions[*id];
        let params = function.params().iter().map(|&p| function.values[p]);
        (*id, params.collect::<Vec<_>>())
    };
    let candidates: Vec<_> = pointed_to.iter().map(signature).collect();
    let is_indirect = |inst: &Inst| inst.op == Op::Call && inst.callee().is_none();
    let mut entry_is_called = false;
    for id in live {
        let function = &mut program.functions[id];
        split_after(function, is_indirect);
        for block in std::mem::take(&mut function.layout) {
            function.layout.push(block);
            if let Some(call) = function.blocks[block]
                .insts
                .pop_if(|inst| is_indirect(inst))
            {
                dispatch(function, block, call, &candidates);
            }
        }
        function.remove_unreachable_blocks();
        entry_is_called |= function.insts().any(|i| i.callee() == Some(program.entry));
    }
    if entry_is_called {
        program.entry = program.functions.push(caller_of_entry(program));
    }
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

/// `block` ended with the call, and jumps to a block of its own for the rest.
fn dispatch(
    function: &mut Function,
    block: Block,
    call: Inst,
    candidates: &[(FunctionId, Vec<Type>)],
) {
    let Some(rest) = function.blocks[block].terminator.successors().next() else {
        return;
    };
    function.blocks[rest].params = call.results.to_vec();
    let given: Vec<_> = call.args[1..]
        .iter()
        .map(|&a| function.type_of(a))
        .collect();
    let mut cases = Vec::new();
    for (callee, _) in candidates.iter().filter(|(_, wanted)| *wanted == given) {
        let mut direct = call.clone();
        direct.args[0] = Operand::Address(Symbol::Function(*callee), 0);
        for result in &mut direct.results {
            *result = function.values.push(function.values[*result]);
        }
        let args = direct.results.iter().map(|&result| result.into()).collect();
        let site = block_like(function, block);
        function.blocks[site].insts.push(direct);
        function.blocks[site].terminator = Terminator::Jump(Edge { to: rest, args });
        function.layout.push(site);
        cases.push((function_address(*callee).into(), Edge::to(site)));
    }
    let stray = block_like(function, block);
    let mut writer = Writer::appending(function, stray);
    writer.probe(number(FaultAddress::BadCall as u32));
    writer.finish(stray);
    function.layout.push(stray);
    function.blocks[block].terminator = Terminator::Switch {
        value: call.args[0],
        cases,
        default: Edge::to(stray),
    };
}

fn caller_of_entry(program: &Program) -> Function {
    let entry = &program.functions[program.entry];
    let mut start = Function {
        name: format!("{}.start", entry.name),
        results: entry.results.clone(),
        ..Function::default()
    };
    let block = start.add_block();
    start.layout.push(block);
    let callee = Operand::Address(Symbol::Function(program.entry), 0);
    let mut call = Inst::new(Op::Call, &[callee], None, entry.location);
    for &param in entry.params() {
        call.args
            .push(start.add_param(block, entry.values[param]).into());
    }
    call.results = entry
        .results
        .iter()
        .map(|&ty| start.values.push(ty))
        .collect();
    let results = call.results.iter().map(|&result| result.into()).collect();
    start.blocks[block].terminator = Terminator::Return(results);
    start.blocks[block].insts.push(call);
    start
}
