//! From the target-independent IR to the tile's own operations (LIR), and from their schedules to a
//! listing.
//!
//! The tile has no call, no indirect jump and only 32-bit scalars, and the scheduler works on one
//! block at a time. So everything else is made explicit first:
//!
//! | step | what it leaves |
//! |---|---|
//! | `legalise` | direct calls, two-way branches, and only operations that the grammar can cover |
//! | `abi` | calls as jumps, with their arguments in registers or memory, and frames at addresses |
//! | `block_order` | blocks in their final order, each branch falling into the next block |
//! | `select` | the tile's operations, with every unit that could run each |
//! | [`link`] | after scheduling: bundles at addresses |

mod abi;
mod block_order;
mod legalise;
pub mod link;
mod select;
mod switch;
mod unsupported;

use bowyer_ir::diagnostics::Result;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Location};
use bowyer_machine::lir;
use bowyer_model::Target;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use select::{BlockPositions, ProgramContext, Rules};
use unsupported::Unsupported;

/// Lowers a whole program. Blocks keep their order unless `optimise` is set.
pub fn lower(program: &ir::Program, target: &Target, optimise: bool) -> Result<lir::Program> {
    run_passes(program.clone(), target, optimise).map_err(|cause| cause.into_error(program))
}

/// The first steps of [`lower`], for an optimiser that wants to see what they make: direct calls,
/// 32-bit values and the tile's own vectors. Gives the functions that changed.
pub fn legalise(program: &mut ir::Program, target: &Target) -> Result<Vec<ir::FunctionId>> {
    legalise::make_calls_direct(program);
    legalise::legalise(program, &mut Rules::new(target)).map_err(|it| it.into_error(program))
}

/// Gives a test of whether the tile has a way to do each of some 32-bit operations.
pub fn can_do(target: &Target) -> impl FnMut(&[ir::Op]) -> bool {
    let mut rules = Rules::new(target);
    move |ops| {
        let mut terminals = ops.iter().map(select::terminal);
        terminals.all(|it| it.is_some_and(|(operator, ty)| rules.can_cover(operator, ty)))
    }
}

fn run_passes(
    mut program: ir::Program,
    target: &Target,
    optimise: bool,
) -> std::result::Result<lir::Program, Unsupported> {
    let mut rules = Rules::new(target);
    let mut layout = Layout::new(&program, target);
    legalise::make_calls_direct(&mut program);
    legalise::legalise(&mut program, &mut rules)?;
    let calls = abi::CallGraph::new(&program);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        legalise::remove_guards(function, &mut layout);
        block_order::estimate_frequencies(function);
        if optimise {
            block_order::skip_empty_blocks(function);
        }
    }
    let linkage = abi::apply(&mut program, &calls, target, &mut layout);
    for &id in &calls.order {
        if optimise {
            block_order::chain_blocks(&mut program.functions[id]);
        }
        block_order::add_jumps(&mut program.functions[id]);
    }
    let context = ProgramContext {
        program: &program,
        linkage: &linkage,
        positions: &positions(&program, &calls.order),
    };
    let select = |&id| select::select(id, &context, &mut rules, &mut layout);
    let functions = calls.order.iter().map(select);
    let functions = functions.collect::<std::result::Result<_, _>>()?;
    let reserved = layout
        .size()
        .map_err(|why| Unsupported::at(Location::default(), why))?;
    Ok(lir::Program {
        functions,
        arguments: program.parameters.clone(),
        reserved,
        data: layout.data,
        common: program.common.clone(),
        result: layout.result,
    })
}

/// Numbers the functions, and the blocks of each, in the order of the code.
fn positions(
    program: &ir::Program,
    order: &[ir::FunctionId],
) -> FxHashMap<ir::FunctionId, (lir::FunctionId, BlockPositions)> {
    let position = |(index, &id): (usize, &ir::FunctionId)| {
        let mut blocks = BlockPositions::new();
        for (index, &block) in program.functions[id].layout.iter().enumerate() {
            blocks[block] = Some(lir::Block::new(index));
        }
        (id, (lir::FunctionId::new(index), blocks))
    };
    order.iter().enumerate().map(position).collect()
}
