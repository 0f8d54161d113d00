//! Marks as constant each global that nothing can store to, so that its loads fold, and replaces the
//! loads of fields that only ever hold one value.

use crate::analysis::call_graph::{Reachable, for_each_symbol};
use crate::analysis::fields;
use crate::analysis::summaries::Summaries;
use crate::analysis::usage::Usage;
use bowyer_ir::{FunctionId, Inst, Object, Op, Program, Symbol};
use cranelift_entity::EntitySet;

/// Gives the functions that have changed, or that mention a global which is now constant.
pub fn run(program: &mut Program, reachable: &Reachable, summaries: &Summaries) -> Vec<FunctionId> {
    let mut informed = mark_globals(program, reachable, summaries);
    for (id, known) in fields::find(program, reachable, summaries).constants {
        let blocks = program.functions[id].blocks.values_mut();
        for inst in blocks.flat_map(|it| &mut it.insts) {
            if let Some(&value) = inst.result().and_then(|it| known.get(&it)) {
                *inst = Inst::new(Op::Copy, &[value], inst.result(), inst.location);
            }
        }
        informed.push(id);
    }
    informed.sort_unstable();
    informed.dedup();
    informed
}

fn mark_globals(
    program: &mut Program,
    reachable: &Reachable,
    summaries: &Summaries,
) -> Vec<FunctionId> {
    let (usage, mut marked) = (Usage::new(program, reachable, summaries), EntitySet::new());
    for (id, global) in program.globals.iter_mut() {
        let is_reached = reachable.symbols.contains(&Symbol::Global(id));
        if is_reached && !global.constant && !usage.may_change(Object::Global(id)) {
            global.constant = marked.insert(id);
        }
    }
    let mentions_marked = |&id: &FunctionId| {
        let mut is_found = false;
        for_each_symbol(program, Symbol::Function(id), |symbol| {
            is_found |= matches!(symbol, Symbol::Global(id) if marked.contains(id));
        });
        is_found
    };
    let functions = reachable.functions.iter().copied();
    functions.filter(mentions_marked).collect()
}
