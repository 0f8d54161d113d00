//! Empties the functions and globals that the entry point cannot reach.

use crate::analysis::call_graph::Reachable;
use bowyer_ir::{Builder, Global, Location, Program, Symbol};

pub fn run(program: &mut Program) {
    let reached = Reachable::new(program).symbols;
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
}
