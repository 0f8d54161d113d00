//! Returns, on a tile whose jumps have constant targets. Each call passes the number of its site, and
//! the callee ends by branching on that number.

use super::call_graph::CallGraph;
use super::linkage::Site;
use crate::switch;
use bowyer_ir::writer::{block_like, number};
use bowyer_ir::{
    Block, Edge, Function, FunctionId, Inst, Op, Operand, Program, Terminator, Type, Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// A function as its callers see it.
#[derive(Clone, Default)]
struct Callee {
    params: usize,
    results: Vec<Type>,
    sites: usize,
}

/// The call that ends a block, its callee, and the block where it resumes.
pub fn final_call(function: &mut Function, block: Block) -> Option<(&mut Inst, FunctionId, Block)> {
    let data = &mut function.blocks[block];
    let call = data.insts.last_mut()?;
    let callee = call.callee()?;
    Some((call, callee, data.terminator.successors().next()?))
}

/// Lists each function's call sites. One with several takes the site's number as its first
/// parameter, and names it after its results when it returns.
///
/// It also fits each call's arguments and results to its callee, since in C they may disagree.
pub fn number_sites(
    program: &mut Program,
    calls: &CallGraph,
) -> SecondaryMap<FunctionId, Vec<Site>> {
    let mut sites = SecondaryMap::<FunctionId, Vec<Site>>::new();
    let mut callees = SecondaryMap::<FunctionId, Callee>::new();
    for &id in &calls.order {
        let function = &program.functions[id];
        callees[id].params = function.params().len();
        callees[id].results.clone_from(&function.results);
        for callee in function.insts().filter_map(Inst::callee) {
            callees[callee].sites += 1;
        }
    }
    for &id in &calls.order {
        let function = &mut program.functions[id];
        for block in function.layout.clone() {
            let Some((call, callee, resume)) = final_call(function, block) else {
                continue;
            };
            let defined = &callees[callee];
            call.args.resize(1 + defined.params, Operand::ZERO);
            if defined.sites > 1 {
                call.args.insert(1, number(sites[callee].len() as u32));
            }
            sites[callee].push((id, resume));
            fit_results(function, block, resume, &defined.results);
        }
        if callees[id].sites > 1 {
            let site = prepend_param(function);
            for &block in &function.layout {
                if let Terminator::Return(results) = &mut function.blocks[block].terminator {
                    results.push(site.into());
                }
            }
        }
    }
    sites
}

/// Gives the call that ends `block` the results that its callee has. Those that the callee lacks are 0.
fn fit_results(function: &mut Function, block: Block, resume: Block, types: &[Type]) {
    let Some(call) = function.blocks[block].insts.last_mut() else {
        return;
    };
    let (taken, location) = (call.results.len(), call.location);
    let ignored = types.iter().skip(taken);
    call.results
        .extend(ignored.map(|&ty| function.values.push(ty)));
    let missing: Vec<_> = call.results.drain(types.len()..).collect();
    let zero = |result| Inst::new(Op::Copy, &[Operand::ZERO], Some(result), location);
    function.blocks[resume]
        .insts
        .splice(..0, missing.into_iter().map(zero));
}

pub fn prepend_param(function: &mut Function) -> Value {
    let (entry, param) = (function.entry(), function.values.push(Type::I32));
    function.blocks[entry].params.insert(0, param);
    param
}

/// Leaves each returning block with one site to return to.
pub fn dispatch_returns(function: &mut Function, sites: &[Site]) -> FxHashMap<Block, Site> {
    let returns =
        |&block: &Block| matches!(function.blocks[block].terminator, Terminator::Return(_));
    let returning: Vec<_> = function.layout.iter().copied().filter(returns).collect();
    let (Some(&first), [_, _, ..]) = (returning.first(), sites) else {
        return returning.iter().map(|&block| (block, sites[0])).collect();
    };
    let mut operands = function.blocks[first].terminator.operands().to_vec();
    let mut switch = first;
    if returning.len() > 1 {
        switch = block_like(function, first);
        function.layout.push(switch);
        for operand in &mut operands {
            *operand = function
                .add_param(switch, function.type_of(*operand))
                .into();
        }
        for block in returning {
            let args = function.blocks[block].terminator.operands().to_vec();
            function.blocks[block].terminator = Terminator::Jump(Edge { to: switch, args });
        }
    }
    let value = operands.pop().expect("a return names its site last");
    let (mut cases, mut leaves) = (Vec::new(), FxHashMap::default());
    for (case, &site) in (0..).zip(sites) {
        let leaf = block_like(function, switch);
        function.blocks[leaf].terminator = Terminator::Return(operands.clone());
        function.layout.push(leaf);
        cases.push((case, Edge::to(leaf)));
        leaves.insert(leaf, site);
    }
    function.blocks[switch].terminator = Terminator::Switch {
        value,
        cases,
        default: Edge::to(function.add_block()),
    };
    switch::expand(function);
    leaves
}
