//! Finds the functions and globals that the entry point can reach, and empties the rest.

use bowyer_ir::*;
use rustc_hash::FxHashSet;

/// Returns the functions that are left.
pub fn run(program: &mut Program) -> Vec<FunctionId> {
    let (live, reached) = search(program);
    for (id, function) in program.functions.iter_mut() {
        if !reached.contains(&Symbol::Function(id)) {
            *function = Builder::new("", Location::default()).finish();
        }
    }
    for (id, global) in program.globals.iter_mut() {
        if !reached.contains(&Symbol::Global(id)) {
            *global = Global::default();
        }
    }
    live
}

/// Outside cycles, a function comes before those that call it.
pub fn live_functions(program: &Program) -> Vec<FunctionId> {
    search(program).0
}

fn search(program: &Program) -> (Vec<FunctionId>, FxHashSet<Symbol>) {
    // Lowering may yet call these, for what the tile cannot do by itself.
    let routines = program
        .functions
        .iter()
        .filter(|(_, function)| function.name.starts_with("__"));
    let roots = routines.map(|(id, _)| id).chain([program.entry]);
    let mut stack: Vec<_> = roots.map(|id| (Symbol::Function(id), false)).collect();
    let (mut postorder, mut reached) = (Vec::new(), FxHashSet::default());
    while let Some((symbol, finished)) = stack.pop() {
        if let (Symbol::Function(id), true) = (symbol, finished) {
            postorder.push(id);
        } else if reached.insert(symbol) {
            stack.push((symbol, true));
            for_each_symbol(program, symbol, |next| stack.push((next, false)));
        }
    }
    (postorder, reached)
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
