//! Tells each function where to return.
//!
//! One with several call sites gets the address, from a call that links or as a parameter. If the tile
//! cannot branch to a register it gets the site's number instead, and ends by branching on that.

use super::call_graph::CallGraph;
use super::linkage::{Linkage, Site, WayBack};
use super::returns::SiteNumbers;
use crate::edge_frequencies::frequency;
use crate::jumps::Jumps;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Block, Function, FunctionId, Inst, Op, Operand, Program, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// The call that ends a block, a function that it may enter, and the block where it resumes.
pub fn final_call<'f>(
    id: FunctionId,
    function: &'f mut Function,
    block: Block,
    calls: &CallGraph,
) -> Option<(&'f mut Inst, FunctionId, Block)> {
    let data = &mut function.blocks[block];
    let call = data.insts.last_mut()?;
    let callee = calls.callee(id, call)?;
    Some((call, callee, data.terminator.successors().next()?))
}

pub fn choose_ways_back(
    program: &Program,
    calls: &CallGraph,
    jumps: &Jumps,
    self_calling: &EntitySet<FunctionId>,
    linkage: &mut SecondaryMap<FunctionId, Linkage>,
) {
    let mut direct_calls = SecondaryMap::<FunctionId, u32>::new();
    let insts = calls
        .order
        .iter()
        .flat_map(|&id| program.functions[id].insts());
    insts
        .filter_map(Inst::callee)
        .for_each(|id| direct_calls[id] += 1);
    let by_address = |direct, indirect| match jumps.link(direct, indirect) {
        Some(register) => WayBack::Link(register),
        None if jumps.to_register().is_some() => WayBack::Address,
        None => WayBack::SiteNumber,
    };
    let called_directly = by_address(true, false);
    for &id in calls.order.iter().filter(|&&id| direct_calls[id] > 1) {
        linkage[id].way_back = match self_calling.contains(id) {
            true => WayBack::SiteNumber,
            false => called_directly,
        };
    }
    for table in calls.tables.tables.values() {
        let way_back = by_address(table.callees.iter().any(|&id| direct_calls[id] > 0), true);
        table
            .callees
            .iter()
            .for_each(|&id| linkage[id].way_back = way_back);
    }
}

/// Numbers each function's call sites by how often they run, in the order of [`pass_ways_back`].
pub fn code_sites(program: &Program, calls: &CallGraph) -> SecondaryMap<FunctionId, SiteNumbers> {
    let mut frequencies = SecondaryMap::<FunctionId, Vec<f64>>::new();
    for &id in &calls.order {
        let function = &program.functions[id];
        for &block in &function.layout {
            let last = function.blocks[block].insts.last();
            if let Some(callee) = last.and_then(|it| calls.callee(id, it)) {
                frequencies[callee].push(frequency(function, block));
            }
        }
    }
    let all = frequencies.iter();
    all.map(|(id, it)| (id, SiteNumbers::coded(it))).collect()
}

/// Passes each function its way back, which its returns then name after their results. A link is its
/// last parameter for now, though no call passes it. Gives each function's call sites.
///
/// It also fits each call's arguments and results to its callee, since in C they may disagree.
pub fn pass_ways_back(
    program: &mut Program,
    calls: &CallGraph,
    numbers: &SecondaryMap<FunctionId, SiteNumbers>,
    linkage: &mut SecondaryMap<FunctionId, Linkage>,
) -> SecondaryMap<FunctionId, Vec<Site>> {
    let mut sites = SecondaryMap::<FunctionId, Vec<Site>>::new();
    let mut signatures = SecondaryMap::<FunctionId, (usize, Vec<Type>)>::new();
    for &id in &calls.order {
        let function = &program.functions[id];
        signatures[id] = (function.params().len(), function.results.clone());
    }
    for &id in &calls.order {
        let function = &mut program.functions[id];
        for block in function.layout.clone() {
            let Some((call, callee, resume)) = final_call(id, function, block, calls) else {
                continue;
            };
            let (params, results) = &signatures[callee];
            call.args.resize(1 + params, Operand::ZERO);
            match linkage[callee].way_back {
                WayBack::SiteNumber => {
                    let own = numbers[callee].of(sites[callee].len());
                    call.args.insert(1, number(own))
                }
                WayBack::Address => {
                    pass_address(function, block, &mut linkage[id].return_addresses)
                }
                WayBack::Fixed | WayBack::Link(_) => {}
            }
            sites[callee].push((id, resume));
            fit_results(function, block, resume, results);
        }
        let way_back = match linkage[id].way_back {
            WayBack::Fixed => continue,
            WayBack::Link(_) => function.add_param(function.entry(), Type::I32),
            WayBack::SiteNumber | WayBack::Address => prepend_param(function),
        };
        for &block in &function.layout {
            if let Terminator::Return(results) = &mut function.blocks[block].terminator {
                results.push(way_back.into());
            }
        }
    }
    sites
}

/// Gives the call that ends `block` a new first argument, which selection makes the return address.
fn pass_address(function: &mut Function, block: Block, addresses: &mut EntitySet<Value>) {
    let mut writer = Writer::appending(function, block);
    let mut call = writer.insts.pop().expect("the block ends with a call");
    writer.location = call.location;
    let address = writer.compute(Op::Copy, &[Operand::ZERO], Type::I32);
    addresses.extend(address.as_value());
    call.args.insert(1, address);
    writer.insts.push(call);
    writer.finish(block);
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
