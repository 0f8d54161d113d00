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
//! | [`streams`] | if loops are mapped: all of that for each stream, as a program of its own |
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
pub mod streams;
mod switch;
mod unsupported;

use bowyer_ir::diagnostics::Result;
use bowyer_ir::forms::AccessForms;
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Location};
use bowyer_machine::lir;
use bowyer_model::{DataType, Operator, Target};
use branching::Branching;
use cranelift_entity::{EntityRef, EntitySet};
use edge_frequencies::EdgeFrequencies;
use jumps::Jumps;
use legalise::{Legaliser, Next};
use select::{ProgramContext, Rules, positions};
use streams::Stream;
use unsupported::Unsupported;

pub use adviser::Adviser;
pub use legalise::Library;

pub struct Lowered {
    /// What runs in lockstep.
    pub program: lir::Program,
    /// If loops are mapped, the function that stands for the streams, and their code.
    pub streams: Option<(lir::FunctionId, Vec<Stream>)>,
}

impl Lowered {
    /// Each that is to be scheduled.
    pub fn programs(&self) -> impl Iterator<Item = &lir::Program> {
        let streams = self.streams.iter().flat_map(|it| &it.1);
        let own = streams.filter_map(|it| match it {
            Stream::Own(program) => Some(program),
            Stream::Like(_) => None,
        });
        [&self.program].into_iter().chain(own)
    }
}

/// Lowers a whole program, with mapped loops on so many streams. Blocks keep their order unless
/// `optimise` is set.
pub fn lower(
    program: &ir::Program,
    target: &Target,
    library: Library,
    optimise: bool,
    streams: usize,
) -> Result<Lowered> {
    lower_parts(program, target, library, optimise, streams)
        .map_err(|cause| cause.into_error(program))
}

fn lower_parts(
    program: &ir::Program,
    target: &Target,
    library: Library,
    optimise: bool,
    count: usize,
) -> std::result::Result<Lowered, Unsupported> {
    let split = (count > 1).then(|| streams::split(program)).flatten();
    let lockstep = split.as_ref().map_or(program, |it| &it.lockstep);
    let mut layout = Layout::new(lockstep, target);
    let lower = |program: &ir::Program, tile: &Target, layout: &mut Layout| {
        run_passes(
            program.clone(),
            tile,
            library,
            optimise,
            split.is_none(),
            layout,
        )
    };
    let (mut whole, order) = lower(lockstep, target, &mut layout)?;
    let (mut parts, mut models) = (Vec::new(), Vec::<usize>::new());
    for (split, cluster) in split.iter().cycle().zip(target.clusters.iter().take(count)) {
        let twin = models
            .iter()
            .find(|&&it| target.clusters[it].datapath == cluster.datapath);
        if let Some(&twin) = twin {
            parts.push(Stream::Like(twin));
            continue;
        }
        layout.start_stream(count);
        let before = layout.variables;
        let (own, _) = lower(&split.streams, &target.cluster_tile(cluster), &mut layout)?;
        // Code that has a frame, a stack or a table names addresses that are its stream's alone.
        models.extend((layout.variables == before).then_some(parts.len()));
        parts.push(Stream::Own(own));
    }
    whole.reserved = layout
        .size()
        .map_err(|why| Unsupported::at(Location::default(), why))?;
    whole.data = layout.data;
    let gate = split.and_then(|split| order.iter().position(|&it| it == split.gate));
    Ok(Lowered {
        program: whole,
        streams: gate.map(|it| (lir::FunctionId::new(it), parts)),
    })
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

/// Whether the tile stores one or two bytes without rewriting their whole word.
pub fn has_narrow_stores(target: &Target) -> bool {
    let mut rules = Rules::new(target);
    [8, 16]
        .into_iter()
        .all(|bits| rules.can_cover(Operator::Store, DataType::int(false, bits)))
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

/// Gives the functions in their order too. The program has no data yet, and falls off its end only if it `is_alone`.
fn run_passes(
    mut program: ir::Program,
    target: &Target,
    library: Library,
    optimise: bool,
    is_alone: bool,
    layout: &mut Layout,
) -> std::result::Result<(lir::Program, Vec<ir::FunctionId>), Unsupported> {
    let mut rules = Rules::new(target);
    let (jumps, accesses) = (Jumps::new(target), AccessForms::of_tile(target));
    let branching = Branching::new(target, &jumps);
    let (tables, pointed_to) = legalise::resolve_pointers(&mut program, &branching, Some(layout));
    let mut legaliser = Legaliser::new(&program, &rules, &branching, library, Next::Selection);
    legaliser.run(&mut program, pointed_to, &mut rules)?;
    let calls = abi::CallGraph::new(&program, tables);
    let mut measured = EntitySet::new();
    for &id in &calls.order {
        let function = &mut program.functions[id];
        legalise::name_accesses(function, &accesses, target, layout);
        measured.extend(function.blocks[function.entry()].frequency.map(|_| id));
        block_order::estimate_frequencies(function);
        if optimise {
            block_order::skip_empty_blocks(function);
            preheaders::insert(function, target);
        }
    }
    let linkage = abi::apply(&mut program, &calls, &jumps, target, layout, optimise);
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
        is_alone,
    };
    let select = |&id| {
        let (function, is_measured) = (&program.functions[id], measured.contains(id));
        let mut selected = select::select(id, &context, &mut rules, layout)?;
        let edges = EdgeFrequencies::new(function, &ir::Cfg::new(function), is_measured);
        edges.mark_taken(function, &mut selected, &target.isa);
        Ok(selected)
    };
    let functions = calls.order.iter().map(select);
    let functions = functions.collect::<std::result::Result<_, _>>()?;
    let mut lowered = lir::Program {
        functions,
        arguments: program.parameters.clone(),
        reserved: 0,
        data: Vec::new(),
        common: program.common.clone(),
        result: layout.result.clone(),
        call_tables: calls.tables.placed(|id| context.positions[&id].0),
    };
    if optimise {
        abi::assign_address_registers(&mut lowered, target);
        abi::assign_register_sets(&mut lowered, &program, &calls, target);
    }
    Ok((lowered, calls.order))
}
