//! The calling convention, applied to the IR.
//!
//! Afterwards a call is the last instruction of its block, which jumps to where it resumes. The
//! parameters, arguments and results that remain travel in [`Linkage::registers`]. No operand names
//! a frame object, and `Exit` only marks where the program ends.

mod address_registers;
mod call_graph;
mod call_sites;
mod endings;
mod frames;
mod linkage;
mod liveness;
mod memory_arguments;
mod register_sets;
mod registers;
mod returns;
mod self_calls;
mod stack;

pub use address_registers::assign as assign_address_registers;
pub use call_graph::CallGraph;
pub use linkage::Linkage;
pub use register_sets::assign as assign_register_sets;

use crate::branching::Branching;
use crate::jumps::Jumps;
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::split_after;
use bowyer_ir::{FunctionId, Op, Program};
use bowyer_model::Target;
use call_sites::{choose_ways_back, code_sites, pass_ways_back};
use cranelift_entity::SecondaryMap;
use endings::{fence_grid_calls, fetch_wait, lower_endings, lower_fences};
use frames::place_static_frames;
use linkage::WayBack;
use memory_arguments::MemoryArguments;
use registers::assign_registers;
use returns::dispatch_returns;
use stack::apply_stack;

pub fn apply(
    program: &mut Program,
    calls: &CallGraph,
    jumps: &Jumps,
    target: &Target,
    layout: &mut Layout,
    optimise: bool,
) -> SecondaryMap<FunctionId, Linkage> {
    let mut linkage = SecondaryMap::<FunctionId, Linkage>::new();
    let wait = fetch_wait(program, calls, target);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        linkage[id].original_values = function.values.len();
        fence_grid_calls(function, &target.isa);
        split_after(function, |inst| matches!(inst.op, Op::Call | Op::Fence));
        lower_fences(function, wait.as_ref());
        lower_endings(function, id == program.entry, layout.result.as_ref());
    }
    let (self_calling, numbers) = match optimise {
        true => (self_calls::find(program, calls), code_sites(program, calls)),
        false => Default::default(),
    };
    choose_ways_back(program, calls, jumps, &self_calling, &mut linkage);
    let sites = pass_ways_back(program, calls, &numbers, &mut linkage);
    place_static_frames(program, calls, layout);
    let takes_stack = apply_stack(program, calls, &self_calling, layout, optimise);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        if let (WayBack::Link(_), entry) = (linkage[id].way_back, function.entry()) {
            linkage[id].link = function.blocks[entry].params.pop();
        }
    }

    assign_registers(&mut linkage, calls, &takes_stack, target);
    let in_memory = MemoryArguments::new(program, calls, &linkage, target, layout);
    let branching = Branching::new(target, jumps);
    for &id in &calls.order {
        let (function, way_back) = (&mut program.functions[id], linkage[id].way_back);
        in_memory.rewrite(id, function, calls, way_back != WayBack::Fixed);
        if let WayBack::Fixed | WayBack::SiteNumber = way_back {
            linkage[id].returns = dispatch_returns(function, &sites[id], &numbers[id], &branching);
        }
        if self_calling.contains(id) {
            self_calls::turn_into_branches(id, function, &mut linkage[id].returns);
        }
    }
    linkage
}
