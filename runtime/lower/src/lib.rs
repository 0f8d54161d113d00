//! From the target-independent IR to the tile's own operations (LIR), and from their schedules to a
//! listing.
//!
//! The scheduler works on one block at a time, and knows only the tile's operations. So everything
//! else is made explicit first:
//!
//! | step | what it leaves |
//! |---|---|
//! | `legalise` | calls that are direct or read a table, two-way branches and jump tables, and only operations that the grammar can cover |
//! | `abi` | calls as jumps, with their arguments in registers or memory, and frames at addresses |
//! | `block_order` | blocks in their final order, each branch falling into the next block |
//! | `select` | the tile's operations, with every unit that could run each |
//! | [`link`] | after scheduling: bundles at addresses |

mod abi;
mod adviser;
mod block_order;
mod branching;
mod call_tables;
mod cuts;
mod edge_frequencies;
pub mod fragments;
mod intervals;
mod jumps;
mod legalise;
pub mod link;
mod preheaders;
mod prices;
mod prove;
mod select;
mod switch;
mod unsupported;

use bowyer_ir::diagnostics::Result;
use bowyer_ir::forms::AccessForms;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Location};
use bowyer_machine::lir;
use bowyer_model::Target;
use branching::Branching;
use cranelift_entity::EntitySet;
use edge_frequencies::EdgeFrequencies;
use jumps::Jumps;
use legalise::{Legaliser, Next};
use select::{ProgramContext, Rules, positions};
use unsupported::Unsupported;

pub use adviser::Adviser;
pub use legalise::Library;

/// Lowers a whole program. Blocks keep their order unless `optimise` is set.
pub fn lower(
    program: &ir::Program,
    target: &Target,
    library: Library,
    optimise: bool,
) -> Result<lir::Program> {
    run_passes(program.clone(), target, library, optimise)
        .map_err(|cause| cause.into_error(program))
}

/// The first steps of [`lower`], for an optimiser that wants to see what they make: direct calls,
/// 32-bit values and the tile's own vectors. Gives the functions that changed.
pub fn legalise(
    program: &mut ir::Program,
    target: &Target,
    library: Library,
    for_speed: bool,
) -> Result<Vec<ir::FunctionId>> {
    let branching = Branching::new(target, &Jumps::new(target));
    let (_, pointed_to) = legalise::resolve_pointers(program, &branching, None);
    let (rules, next) = (&mut Rules::new(target), Next::Optimiser { for_speed });
    let mut legaliser = Legaliser::new(program, rules, &branching, library, next);
    legaliser
        .run(program, pointed_to, rules)
        .map_err(|it| it.into_error(program))
}

/// Gives what an operation on 32-bit scalars costs once it is legal, if the tile has a way to do it.
/// The number is its second operand, if that is a constant.
pub fn estimator(
    target: &Target,
    for_speed: bool,
) -> impl FnMut(&ir::Op, Option<u32>) -> Option<ir::Cost> {
    let (mut rules, mut planner) = (Rules::new(target), legalise::Planner::new(for_speed));
    move |op, constant| legalise::estimate(op, constant, &mut planner, &mut rules)
}

fn run_passes(
    mut program: ir::Program,
    target: &Target,
    library: Library,
    optimise: bool,
) -> std::result::Result<lir::Program, Unsupported> {
    let mut rules = Rules::new(target);
    let mut layout = Layout::new(&program, target);
    let (jumps, accesses) = (Jumps::new(target), AccessForms::of_tile(target));
    let branching = Branching::new(target, &jumps);
    let (tables, pointed_to) =
        legalise::resolve_pointers(&mut program, &branching, Some(&mut layout));
    let mut legaliser = Legaliser::new(&program, &rules, &branching, library, Next::Selection);
    legaliser.run(&mut program, pointed_to, &mut rules)?;
    let calls = abi::CallGraph::new(&program, tables);
    let mut measured = EntitySet::new();
    for &id in &calls.order {
        let function = &mut program.functions[id];
        legalise::name_accesses(function, &accesses, target, &mut layout);
        measured.extend(function.blocks[function.entry()].frequency.map(|_| id));
        block_order::estimate_frequencies(function);
        if optimise {
            block_order::skip_empty_blocks(function);
            preheaders::insert(function, target);
        }
    }
    let linkage = abi::apply(&mut program, &calls, &jumps, target, &mut layout, optimise);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        switch::split_table_edges(function);
        let links = |callee| linkage[callee].way_back.link().is_some();
        let weights = block_order::Weights {
            stall: branching.stall,
            are_measured: measured.contains(id),
            links: &|call| calls.callee(id, call).is_some_and(links),
        };
        if optimise {
            block_order::chain_blocks(function, &weights);
        }
        block_order::add_jumps(function);
        legaliser.finish(function, &program.globals, &mut rules)?;
    }
    let context = ProgramContext {
        program: &program,
        linkage: &linkage,
        calls: &calls,
        jumps: &jumps,
        accesses: &accesses,
        positions: &positions(&program, &calls.order),
        optimise,
    };
    let select = |&id| {
        let (function, is_measured) = (&program.functions[id], measured.contains(id));
        let mut selected = select::select(id, &context, &mut rules, &mut layout)?;
        let edges = EdgeFrequencies::new(function, &ir::Cfg::new(function), is_measured);
        edges.mark_taken(function, &mut selected, &target.isa);
        Ok(selected)
    };
    let functions = calls.order.iter().map(select);
    let functions = functions.collect::<std::result::Result<_, _>>()?;
    let reserved = layout
        .size()
        .map_err(|why| Unsupported::at(Location::default(), why))?;
    let mut lowered = lir::Program {
        functions,
        arguments: program.parameters.clone(),
        reserved,
        data: layout.data,
        common: program.common.clone(),
        result: layout.result,
        call_tables: calls.tables.placed(|id| context.positions[&id].0),
    };
    if optimise {
        abi::assign_address_registers(&mut lowered, target);
        abi::assign_register_sets(&mut lowered, &program, &calls, target);
    }
    Ok(lowered)
}
