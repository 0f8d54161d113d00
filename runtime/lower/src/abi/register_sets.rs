//! Gives out the registers over the call graph, before anything is scheduled.
//!
//! A function may use only the first so many registers of each file, and those include its callees'. So
//! a caller keeps values across a call in the registers above its callee's, and nothing is saved. The
//! sets are fixed here so that each function remains a problem of its own.

use super::call_graph::CallGraph;
use super::liveness::live_into;
use bowyer_ir::{self as ir, Cfg, Op};
use bowyer_machine::lir::{self, Exit};
use bowyer_model::{Register, Target};
use cranelift_entity::{EntityRef, EntitySet};

/// In each file, for the values that live within a block.
const LOCAL_REGISTERS: usize = 4;
/// A pipelined loop keeps each value in a register for each stage that it spans.
const PIPELINE_REGISTERS: usize = 4;
/// A file's share of the live values is doubled, since they crowd near the units that use them.
const CROWDING: usize = 2;
/// A function with more operations in a block, or more blocks, runs too long for its call to matter.
const MOST_OPERATIONS: usize = 200;
const MOST_BLOCKS: usize = 200;

/// The functions of `lowered` are in the order of `calls`.
pub fn assign(
    lowered: &mut lir::Program,
    program: &ir::Program,
    calls: &CallGraph,
    target: &Target,
) {
    let sizes = Vec::from_iter(target.datapath.units.iter().map(|it| it.registers));
    let largest = sizes.iter().copied().max().unwrap_or(0);
    let copying = target.tables.placements_of(target.isa.roles.copy);
    let files = copying.iter().filter(|it| sizes[usize::from(it.unit)] > 0);
    let files = files.count().max(1);
    // Callees come first. In a cycle some callee has no limit yet, and so none of its members gets one.
    let mut levels = vec![usize::MAX; calls.order.len()];
    for (index, &source) in calls.order.iter().enumerate().skip(1).rev() {
        let function = &lowered.functions[lir::FunctionId::new(index)];
        let callees = Vec::from_iter(callees_of(function, lowered));
        let below = callees.iter().map(|it| levels[it.index()]).max();
        let level = level(&program.functions[source], function, below, files);
        let Some(level) = level.filter(|&it| it < largest.into()) else {
            continue;
        };
        let mut limits = vec![level as u16; sizes.len()];
        for &callee in &callees {
            let theirs = &lowered.functions[callee].register_limits;
            (limits.iter_mut().zip(theirs)).for_each(|(own, &it)| *own = it.max(*own));
        }
        for register in fixed_registers(function) {
            if let Register::File(unit, index) = register {
                let limit = &mut limits[usize::from(unit)];
                *limit = index.saturating_add(LOCAL_REGISTERS as u16).max(*limit);
            }
        }
        (limits.iter_mut().zip(&sizes)).for_each(|(limit, &size)| *limit = size.min(*limit));
        levels[index] = level;
        lowered.functions[lir::FunctionId::new(index)].register_limits = limits;
    }
}

/// How many registers of each file a function needs, whose callees take so many.
fn level(
    source: &ir::Function,
    function: &lir::Function,
    below: Option<usize>,
    files: usize,
) -> Option<usize> {
    let blocks = || function.blocks.values();
    let is_long = blocks().any(|it| it.operations.len() > MOST_OPERATIONS);
    if source.is_parallel
        || is_long
        || function.blocks.len() > MOST_BLOCKS
        || below == Some(usize::MAX)
    {
        return None;
    }
    let mut all = EntitySet::new();
    all.extend(source.layout.iter().copied());
    let live = live_into(source, &Cfg::new(source), &all);
    let share = |values: usize| (CROWDING * values).div_ceil(files);
    let (mut most, mut across) = (0, 0);
    for data in source.layout.iter().map(|&it| &source.blocks[it]) {
        for to in data.terminator.successors() {
            most = most.max(live[to].len() + source.blocks[to].params.len());
            if data.insts.last().is_some_and(|it| it.op == Op::Call) {
                across = across.max(live[to].len());
            }
        }
    }
    // About one result in eight is waiting for its use at any time.
    most += blocks().map(|it| it.operations.len() / 8).max()?;
    let pipelines = blocks().any(|it| it.repeat.is_some());
    let own = LOCAL_REGISTERS + share(most) + if pipelines { PIPELINE_REGISTERS } else { 0 };
    Some(own.max(below.map_or(0, |it| it + share(across))))
}

fn callees_of<'p>(
    function: &'p lir::Function,
    program: &'p lir::Program,
) -> impl Iterator<Item = lir::FunctionId> {
    let of_block = |data: &'p lir::BlockData| match &data.exit {
        Exit::Call { callee, .. } => program.callees(callee),
        _ => &[],
    };
    function.blocks.values().flat_map(of_block).copied()
}

/// The registers that the convention makes the function read or write.
fn fixed_registers(function: &lir::Function) -> impl Iterator<Item = Register> {
    function.blocks.values().flat_map(|data| {
        let link = match data.exit {
            Exit::Call { link, .. } => link,
            _ => None,
        };
        let pins = data.arrivals.iter().chain(data.exit.pins());
        pins.map(|pin| pin.register).chain(link)
    })
}
