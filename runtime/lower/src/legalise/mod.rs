//! Rewrites what the grammar cannot cover, until only 32-bit scalars and the tile's vectors remain.

mod guards;
mod indirect;
mod routines;
mod vectors;
mod wide;

pub use guards::remove_guards;
pub use indirect::make_calls_direct;

use crate::select::Rules;
use crate::switch;
use crate::unsupported::Unsupported;
use bowyer_ir::{FunctionId, Inst, Program};
use cranelift_entity::EntitySet;
use routines::Routines;

/// Legalises every function that can run, including the support routines that this adds calls to.
/// Gives the functions that changed. All calls must be direct.
pub fn legalise(program: &mut Program, rules: &mut Rules) -> Result<Vec<FunctionId>, Unsupported> {
    let routines = Routines::new(program);
    let (mut pending, mut seen) = (vec![program.entry], EntitySet::new());
    let mut changed = Vec::new();
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let function = &mut program.functions[id];
        let values = function.values.len();
        switch::expand(function);
        vectors::expand(function, rules);
        routines.call_from(function, rules)?;
        wide::split(function);
        changed.extend((function.values.len() > values).then_some(id));
        pending.extend(function.insts().filter_map(Inst::callee));
    }
    Ok(changed)
}
