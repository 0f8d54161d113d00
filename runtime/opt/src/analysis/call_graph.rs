//! The functions and globals that the entry point can reach, by calls or by taking addresses.

use bowyer_ir::{FunctionId, Op, Operand, Program, Symbol, postorder};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

pub struct Reachable {
    /// Outside recursion, a function comes before those that call it.
    pub functions: Vec<FunctionId>,
    pub symbols: FxHashSet<Symbol>,
}

impl Reachable {
    pub fn new(program: &Program) -> Self {
        let routines = program.functions.iter().filter(|it| it.1.is_routine());
        let roots = routines.map(|(id, _)| id).chain([program.entry]);
        let mut stack: Vec<_> = roots.map(|id| (Symbol::Function(id), false)).collect();
        let (mut functions, mut symbols) = (Vec::new(), FxHashSet::default());
        while let Some((symbol, finished)) = stack.pop() {
            if let (Symbol::Function(id), true) = (symbol, finished) {
                functions.push(id);
            } else if symbols.insert(symbol) {
                stack.push((symbol, true));
                for_each_symbol(program, symbol, |next| stack.push((next, false)));
            }
        }
        Reachable { functions, symbols }
    }

    /// The functions that may be entered twice at once, by Kosaraju's algorithm.
    pub fn recursive(&self, program: &Program) -> EntitySet<FunctionId> {
        let [pointer, root] = [0, 1].map(|it| FunctionId::new(program.functions.len() + it));
        let mut callees = self.callees(program, pointer);
        callees[root].clone_from(&self.functions);
        let mut callers = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
        for (caller, called) in callees.iter() {
            called.iter().for_each(|&id| callers[id].push(caller));
        }
        let (mut placed, mut recursive) = (EntitySet::new(), EntitySet::new());
        for id in postorder(root, |id| callees[id].clone()).into_iter().rev() {
            let mut pending = Vec::from_iter(placed.insert(id).then_some(id));
            let mut component = Vec::new();
            while let Some(member) = pending.pop() {
                component.push(member);
                pending.extend(callers[member].iter().filter(|&&it| placed.insert(it)));
            }
            if component.len() > 1 || callees[id].contains(&id) {
                recursive.extend(component);
            }
        }
        recursive
    }

    /// The functions that are mentioned other than by a direct call.
    pub fn address_taken(&self, program: &Program) -> Vec<FunctionId> {
        let mut mentions = SecondaryMap::<FunctionId, i32>::new();
        for &within in &self.symbols {
            for_each_symbol(program, within, |symbol| {
                if let Symbol::Function(id) = symbol {
                    mentions[id] += 1;
                }
            });
        }
        let insts = (self.functions.iter()).flat_map(|&id| program.functions[id].insts());
        (insts.filter_map(|it| it.callee())).for_each(|id| mentions[id] -= 1);
        let taken = mentions.iter().filter(|&(_, &count)| count > 0);
        taken.map(|(id, _)| id).collect()
    }

    /// The call graph. A call through a pointer leads to `pointer`, and that to all that it may reach.
    fn callees(
        &self,
        program: &Program,
        pointer: FunctionId,
    ) -> SecondaryMap<FunctionId, Vec<FunctionId>> {
        let mut callees = SecondaryMap::new();
        callees[pointer] = self.address_taken(program);
        for &id in &self.functions {
            let calls = program.functions[id].insts().filter(|it| it.op == Op::Call);
            callees[id] = calls.map(|it| it.callee().unwrap_or(pointer)).collect();
        }
        callees
    }
}

/// These functions, and all that they may call directly.
pub fn called_from(
    program: &Program,
    roots: impl IntoIterator<Item = FunctionId>,
) -> Vec<FunctionId> {
    let (mut found, mut seen) = (Vec::new(), EntitySet::new());
    found.extend(roots.into_iter().filter(|&it| seen.insert(it)));
    let mut visited = 0;
    while let Some(&id) = found.get(visited) {
        let callees = program.functions[id].insts().filter_map(|it| it.callee());
        found.extend(callees.filter(|&it| seen.insert(it)));
        visited += 1;
    }
    found
}

/// The workers of mapped loops, and all that they call.
pub fn run_by_streams(program: &Program) -> Vec<FunctionId> {
    called_from(
        program,
        program
            .functions
            .keys()
            .filter(|&it| program.functions[it].is_parallel),
    )
}

/// Visits each mention of a symbol in a function or a global.
pub fn for_each_symbol(program: &Program, within: Symbol, mut visit: impl FnMut(Symbol)) {
    match within {
        Symbol::Function(id) => program.functions[id].for_each_operand(|operand| {
            if let Operand::Address(symbol, _) = operand {
                visit(symbol);
            }
        }),
        Symbol::Global(id) => program.globals[id]
            .relocations
            .iter()
            .for_each(|relocation| visit(relocation.symbol)),
        Symbol::Frame(_) => {}
    }
}
