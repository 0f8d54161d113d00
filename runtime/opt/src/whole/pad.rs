//! Aligns to the tile's vectors the globals and frame objects that loops may access, and pads them to
//! whole vectors. Each then owns every aligned vector that it touches.

use crate::analysis::call_graph::Reachable;
use crate::analysis::costs::Costs;
use crate::analysis::ranges::FRAME_ALIGNMENT;
use crate::analysis::summaries::Summaries;
use crate::analysis::usage::Usage;
use bowyer_ir::{FunctionId, Object, Program, Symbol};
use std::cmp::Reverse;

/// Padding takes at most one in so many of the free bytes. The rest is for the stack, spill slots
/// and array arguments, whose sizes are not known yet.
const FREE_SHARE: u64 = 32;

/// Gives the functions whose frames have changed.
pub fn run(program: &mut Program, costs: &Costs, isa: &bowyer_model::Isa) -> Vec<FunctionId> {
    let Some(vector) = costs.vector_bytes.map(|it| it.min(FRAME_ALIGNMENT)) else {
        return Vec::new();
    };
    let reachable = Reachable::new(program);
    let summaries = Summaries::new(program, &reachable, isa);
    let (usage, recursive) = (
        Usage::new(program, &reachable, &summaries),
        reachable.recursive(program),
    );
    let mut objects = objects(program, &reachable);
    let mut budget = free_bytes(program, &objects, costs) / FREE_SHARE;
    // Recursion would multiply the padding of a frame.
    let recurs = |object| matches!(object, Object::Frame(id, _) if recursive.contains(id));
    objects.retain(|&(it, size, _)| size >= vector && usage.may_be_in_loop(it) && !recurs(it));
    objects.sort_by_key(|&(_, size, _)| Reverse(size));
    let mut changed = Vec::new();
    for (object, size, align) in objects {
        let padding = size.wrapping_neg() % vector;
        let growth = u64::from(padding + vector.saturating_sub(align));
        if (1..=budget).contains(&growth) {
            budget -= growth;
            resize(program, object, size + padding, align.max(vector));
            if let Object::Frame(owner, _) = object {
                changed.push(owner);
            }
        }
    }
    changed.sort_unstable();
    changed.dedup();
    changed
}

/// Each object that takes memory, with its size and its alignment.
fn objects(program: &Program, reachable: &Reachable) -> Vec<(Object, u32, u32)> {
    let globals = (program.globals.iter())
        .filter(|&(id, _)| reachable.symbols.contains(&Symbol::Global(id)))
        .map(|(id, it)| (Object::Global(id), it.size, it.align));
    let frames = reachable.functions.iter().flat_map(|&owner| {
        let frame = program.functions[owner].frame.iter();
        frame.map(move |(id, it)| (Object::Frame(owner, id), it.size, it.align))
    });
    globals.chain(frames).collect()
}

/// A lower bound, since frames may share their bytes.
fn free_bytes(program: &Program, objects: &[(Object, u32, u32)], costs: &Costs) -> u64 {
    let sizes = (objects.iter()).map(|&(_, size, align)| u64::from(size) + u64::from(align));
    u64::from(costs.usable_memory).saturating_sub(u64::from(program.reserved) + sizes.sum::<u64>())
}

fn resize(program: &mut Program, object: Object, size: u32, align: u32) {
    match object {
        Object::Global(id) => (program.globals[id].size, program.globals[id].align) = (size, align),
        Object::Frame(owner, id) => {
            let object = &mut program.functions[owner].frame[id];
            (object.size, object.align) = (size, align);
        }
        _ => unreachable!("only globals and frame objects are listed"),
    }
}
