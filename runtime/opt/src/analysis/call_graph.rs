//! The functions and globals that the entry point can reach, by calls or by taking addresses.

use bowyer_ir::{Function, FunctionId, Operand, Program, Symbol};
use rustc_hash::FxHashSet;

pub struct Reachable {
    /// Outside recursion, a function comes before those that call it.
    pub functions: Vec<FunctionId>,
    pub symbols: FxHashSet<Symbol>,
}

impl Reachable {
    pub fn new(program: &Program) -> Self {
        let routines = program.functions.iter().filter(|it| is_routine(it.1));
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
}

/// Whether legalisation may add calls to this function, for what the tile cannot do by itself.
pub fn is_routine(function: &Function) -> bool {
    function.name.starts_with("__")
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
