//! From the target-free IR to the target's operations, in blocks laid out for the scheduler.

mod abi;
mod call_graph;
mod guards;
mod indirect;
mod legalise;
pub mod link;
mod order;
mod repeat;
mod select;
mod switch;
mod tidy;

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Location};
use bowyer_machine::lir;
use bowyer_model::Target;
use call_graph::CallGraph;
use cranelift_entity::EntityRef;
use select::{BlockPlaces, Rules, Surroundings};

/// Unless it is to `optimise`, blocks keep their order.
pub fn lower(program: &ir::Program, target: &Target, optimise: bool) -> Result<lir::Program> {
    run_passes(program.clone(), target, optimise).map_err(|refusal| refusal.into_error(program))
}

/// The first steps of [`lower`], for an optimiser that wants to see what they make: direct calls,
/// 32-bit values and the tile's own vectors. Gives the functions that changed.
pub fn legalise(program: &mut ir::Program, target: &Target) -> Result<Vec<ir::FunctionId>> {
    indirect::make_calls_direct(program);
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
) -> std::result::Result<lir::Program, Refusal> {
    let mut rules = Rules::new(target);
    let mut layout = Layout::new(&program, target);
    indirect::make_calls_direct(&mut program);
    legalise::legalise(&mut program, &mut rules)?;
    let calls = CallGraph::new(&program);
    for &id in &calls.order {
        let function = &mut program.functions[id];
        guards::remove(function, &mut layout);
        order::estimate_frequencies(function);
        if optimise {
            order::skip_empty_blocks(function);
        }
    }
    let linkage = abi::apply(&mut program, &calls, target, &mut layout);

    let mut places = rustc_hash::FxHashMap::default();
    for (index, &id) in calls.order.iter().enumerate() {
        let function = &mut program.functions[id];
        if optimise {
            order::chain_blocks(function);
        }
        order::add_jumps(function);
        let mut blocks = BlockPlaces::new();
        for (index, &block) in function.layout.iter().enumerate() {
            blocks[block] = Some(lir::Block::new(index));
        }
        places.insert(id, (lir::FunctionId::new(index), blocks));
    }
    let around = Surroundings {
        program: &program,
        linkage: &linkage,
        places: &places,
    };
    let select = |&id| select::select(id, &around, &mut rules, &mut layout);
    let functions = calls
        .order
        .iter()
        .map(select)
        .collect::<std::result::Result<_, _>>()?;

    let reserved = layout
        .size()
        .map_err(|why| Refusal::at(Location::default(), why))?;
    Ok(lir::Program {
        functions,
        arguments: program.parameters.clone(),
        reserved,
        data: layout.data,
        common: program.common.clone(),
        result: layout.result,
    })
}

/// Why a program cannot run on the tile.
struct Refusal {
    location: Location,
    message: String,
}

impl Refusal {
    fn at(location: Location, message: String) -> Self {
        Refusal { location, message }
    }

    fn into_error(self, program: &ir::Program) -> Error {
        self.location.error(&program.files, &[], self.message)
    }
}
