//! Partial inlining: moves the test by which a function may return at once into its callers.
//!
//! A call that would come straight back then costs no call and no frame. Half the calls of a walk over
//! a tree are such.

use crate::analysis::Settings;
use crate::analysis::call_graph::Reachable;
use crate::analysis::effects::Effect;
use crate::scalar::inline::{size, splice};
use bowyer_ir::writer::block_like;
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;

/// The test and the exit together, in instructions and blocks.
const LARGEST_PEELED: usize = 14;
/// What all the copies of one function's exit may add up to.
const GROWTH: usize = 100;
/// The function repeats what the test has computed, if it needs that too.
const LONGEST_TEST: usize = 4;

/// Gives the functions that have changed.
pub fn run(program: &mut Program, settings: Settings) -> Vec<FunctionId> {
    let reachable = Reachable::new(program);
    let mut excluded = reachable.address_taken(program);
    excluded.push(program.entry);
    let mut callers = SecondaryMap::<FunctionId, Vec<FunctionId>>::new();
    for &id in &reachable.functions {
        let function = &program.functions[id];
        for (call, callee) in function.insts().filter_map(|it| Some((it, it.callee()?))) {
            callers[callee].push(id);
            excluded.extend(program.is_mismatched_call(function, call).then_some(callee));
        }
    }
    let mut changed = Vec::new();
    for &id in reachable
        .functions
        .iter()
        .filter(|it| !excluded.contains(it))
    {
        let function = &mut program.functions[id];
        let Some((wrapper, onward)) = wrapper(id, function, settings) else {
            continue;
        };
        if size(&wrapper) * callers[id].len() > GROWTH {
            continue;
        }
        let entry = function.entry();
        function.blocks[entry].terminator = Terminator::Jump(Edge::new(onward.to, onward.args));
        function.remove_unreachable_blocks();
        callers[id].dedup();
        for &caller in &callers[id] {
            wrap_calls(&mut program.functions[caller], id, &wrapper);
        }
        changed.extend(callers[id].iter().copied().chain([id]));
    }
    changed.sort_unstable();
    changed.dedup();
    changed
}

/// A function that tests as this one does and calls it unless it would return at once, and the edge
/// by which this one goes on.
fn wrapper(id: FunctionId, function: &Function, settings: Settings) -> Option<(Function, Edge)> {
    let test = &function.blocks[function.entry()];
    let Terminator::Branch {
        then, otherwise, ..
    } = &test.terminator
    else {
        return None;
    };
    let can_repeat = |inst| Effect::of(inst, settings.isa) <= Effect::Load;
    if function.inlining == Inlining::Never
        || function.is_routine()
        || test.insts.len() > LONGEST_TEST
        || !test.insts.iter().all(can_repeat)
    {
        return None;
    }
    let onward = match [then, otherwise].map(|it| returns_at_once(function, it.to, settings)) {
        [true, false] => otherwise,
        [false, true] => then,
        _ => return None,
    };
    let mut wrapper = function.clone();
    let (entry, calling) = (wrapper.entry(), block_like(&mut wrapper, onward.to));
    let mut call = Inst::new(
        Op::Call,
        &[Operand::Address(Symbol::Function(id), 0)],
        None,
        test.location,
    );
    call.args
        .extend(function.params().iter().map(|&it| Operand::from(it)));
    call.results
        .extend(function.results.iter().map(|&ty| wrapper.values.push(ty)));
    wrapper.blocks[calling].terminator =
        Terminator::Return(call.results.iter().map(|&it| it.into()).collect());
    wrapper.blocks[calling].insts.push(call);
    wrapper.layout.push(calling);
    let mut edges = wrapper.blocks[entry].terminator.edges_mut();
    edges.find(|it| it.to == onward.to)?.divert(calling);
    drop(edges);
    wrapper.remove_unreachable_blocks();
    wrapper.frame.clear();
    for inst in wrapper.blocks.values_mut().flat_map(|it| &mut it.insts) {
        inst.restrictions = Restrictions::default();
    }
    let mut names_frame = false;
    wrapper
        .for_each_operand(|it| names_frame |= matches!(it, Operand::Address(Symbol::Frame(_), _)));
    (!names_frame && size(&wrapper) <= LARGEST_PEELED).then(|| (wrapper, onward.clone()))
}

fn returns_at_once(function: &Function, start: Block, settings: Settings) -> bool {
    let next = |data: &&BlockData| match &data.terminator {
        Terminator::Jump(edge) => Some(&function.blocks[edge.to]),
        _ => None,
    };
    let path = std::iter::successors(Some(&function.blocks[start]), next).take(LARGEST_PEELED);
    let is_plain = |inst| Effect::of(inst, settings.isa) < Effect::Opaque;
    let mut plain = path.take_while(|it| it.insts.iter().all(is_plain));
    plain.any(|it| matches!(it.terminator, Terminator::Return(_)))
}

fn wrap_calls(caller: &mut Function, callee: FunctionId, wrapper: &Function) {
    for mut block in std::mem::take(&mut caller.layout) {
        caller.layout.push(block);
        for inst in std::mem::take(&mut caller.blocks[block].insts) {
            match inst.callee() == Some(callee) {
                true => block = splice(caller, block, &inst, wrapper),
                false => caller.blocks[block].insts.push(inst),
            }
        }
    }
}
