//! Makes a function's calls of itself into branches within it.
//!
//! The stack and the site numbers stay, so it is still recursion. But the scheduler then sees ordinary
//! edges: arguments and results lie wherever suits their users, and a parameter that every such call
//! passes on unchanged stays in its register and is never saved.

use super::call_graph::CallGraph;
use super::linkage::Site;
use crate::edge_frequencies::frequency;
use bowyer_ir::writer::block_like;
use bowyer_ir::{
    Block, Cfg, Edge, Function, FunctionId, Inst, Op, Operand, Program, Terminator, Value,
    postorder,
};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// The functions that nothing but their own direct calls can enter again, and that can return.
pub fn find(program: &Program, calls: &CallGraph) -> EntitySet<FunctionId> {
    let (mut pointed_to, mut found) = (EntitySet::new(), EntitySet::new());
    pointed_to.extend(calls.tables.callees());
    let suits = |id: FunctionId| {
        let function = &program.functions[id];
        calls.is_recursive(id)
            && !pointed_to.contains(id)
            && !function.insts().any(moves_stack)
            && has_base_case(id, function)
    };
    let alone = calls.components().filter(|it| it.len() == 1);
    found.extend(alone.map(|it| it[0]).filter(|&id| suits(id)));
    found
}

pub fn moves_stack(inst: &Inst) -> bool {
    matches!(inst.op, Op::Alloca | Op::StackSave | Op::StackRestore)
}

/// Without one, nothing would lead to the blocks where its calls resume.
fn has_base_case(id: FunctionId, function: &Function) -> bool {
    let recurses = |block: Block| {
        let mut insts = function.blocks[block].insts.iter();
        insts.any(|it| it.callee() == Some(id))
    };
    let onward = |block: Block| {
        let successors = function.blocks[block].terminator.successors();
        Vec::from_iter(successors.filter(|_| !recurses(block)))
    };
    let mut reached = postorder(function.entry(), onward).into_iter();
    reached.any(|it| matches!(function.blocks[it].terminator, Terminator::Return(_)))
}

/// The parameters that each of the function's calls of itself passes on as they are.
pub fn invariant_params(id: FunctionId, function: &Function) -> Vec<Value> {
    let own = Vec::from_iter(function.insts().filter(|it| it.callee() == Some(id)));
    let params = function.params().iter().copied().zip(1..);
    let kept = params.filter(|&(param, at)| own.iter().all(|call| call.args[at] == param.into()));
    kept.map(|(param, _)| param).collect()
}

/// Nothing but the invariant parameters may be live across the calls. `returns` loses their sites.
pub fn turn_into_branches(
    id: FunctionId,
    function: &mut Function,
    returns: &mut FxHashMap<Block, Site>,
) {
    let header = function.entry();
    let mut outside = frequency(function, header);
    for block in function.layout.clone() {
        let data = &mut function.blocks[block];
        if let Some(call) = data.insts.pop_if(|it| it.callee() == Some(id)) {
            let jump = Terminator::Jump(Edge::new(header, call.args[1..].to_vec()));
            let resume = std::mem::replace(&mut data.terminator, jump);
            let resume = resume.successors().next().expect("a call resumes");
            function.blocks[resume].params = call.results.to_vec();
            outside -= frequency(function, block);
        }
    }
    let mut onward = FxHashMap::<Block, (Block, Vec<Operand>)>::default();
    returns.retain(|&leaf, &mut (caller, resume)| {
        let results = function.blocks[leaf].terminator.operands();
        onward.extend((caller == id).then(|| (leaf, (resume, results.to_vec()))));
        caller != id
    });
    for &block in &function.layout {
        for edge in function.blocks[block].terminator.edges_mut() {
            if let Some(target) = onward.get(&edge.to) {
                (edge.to, edge.args) = target.clone();
            }
        }
    }

    let entry = block_like(function, header);
    // Estimates need not add up, so the other callers are given a tenth at least.
    function.blocks[entry].frequency = Some(outside.max(frequency(function, header) / 10.0));
    let params = function.blocks[header].params.clone().into_iter();
    let args = params.map(|it| function.add_param(entry, function.values[it]).into());
    function.blocks[entry].terminator = Terminator::Jump(Edge::new(header, args.collect()));
    function.layout.insert(0, entry);
    function.remove_unreachable_blocks();
    function.remove_trivial_phis(&Cfg::new(function));
}
