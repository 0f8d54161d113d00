//! Joins the scheduled functions into one listing: blocks get addresses, and spill slots get memory.

mod block;
mod mir;
mod slots;

pub use mir::bundled_mir;

use block::BlockLinker;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::asm::Listing;
use bowyer_machine::link_map::{LinkMap, PipelineMap, Starts};
use bowyer_machine::lir::{Block, Callee, Exit, FunctionCode, FunctionId, Program};
use bowyer_model::Target;
use cranelift_entity::PrimaryMap;
use slots::place_slots;
use std::collections::BTreeMap;

pub fn link(
    program: &Program,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(Listing, LinkMap)> {
    let (starts, end) = place_blocks(code);
    let (slots, reserved) = place_slots(program, code, target)?;
    let mut listing = Listing {
        grid: Default::default(),
        arguments: program.arguments.clone(),
        reserved,
        data: program.data.clone(),
        common: program.common.clone(),
        result: program.result.clone(),
        bundles: vec![Vec::new(); end as usize],
        labels: Vec::new(),
    };
    for table in program.tables() {
        let word = |&(id, block): &(FunctionId, Block)| starts[id][block].to_le_bytes();
        listing
            .data
            .push((table.address, table.entries.iter().flat_map(word).collect()));
    }
    let mut pipelines = BTreeMap::new();
    for (id, function) in &program.functions {
        for (block, data) in &function.blocks {
            let (start, scheduled) = (starts[id][block], &code[id].blocks[block]);
            let linker = BlockLinker {
                target,
                data,
                code: scheduled,
                start,
                slots: &slots[id],
                branch_target: branch_target(id, &data.exit, &starts).unwrap_or(end),
                return_address: match data.exit {
                    Exit::Call { resume, .. } => Some(starts[id][resume]),
                    _ => None,
                },
            };
            if scheduled.length > 0 {
                listing
                    .labels
                    .push((start, format!("{} {block}", function.title())));
            }
            let malformed =
                || Error::internal(format!("{} {block} has malformed code", function.name));
            let bundles = &mut listing.bundles[start as usize..][..scheduled.length as usize];
            linker.fill(bundles).ok_or_else(malformed)?;
            if let Some(pipeline) = &scheduled.pipeline {
                let outputs = pipeline.outputs.iter();
                let homes = outputs.map(|&(value, at)| Some((value, linker.home(at)?)));
                let outputs = homes.collect::<Option<_>>().ok_or_else(malformed)?;
                let restart = pipeline.restart.map(|cycle| start + cycle);
                pipelines.insert((id, block), PipelineMap { outputs, restart });
            }
        }
    }
    listing.sort_bundles();
    Ok((listing, LinkMap { starts, pipelines }))
}

/// The address that a block's branch names. `None` stands for the end of the program, if it names any.
fn branch_target(function: FunctionId, exit: &Exit, starts: &Starts) -> Option<u32> {
    match exit {
        Exit::Local { taken, .. } => taken.as_ref().map(|edge| starts[function][edge.to]),
        Exit::Call {
            callee: Callee::Direct(callee),
            ..
        } => Some(starts[*callee][Block::from_u32(0)]),
        Exit::Return { to, .. } => to.map(|(function, block)| starts[function][block]),
        Exit::Fork { to, .. } => Some(starts[to.0][to.1]),
        Exit::Call { .. } | Exit::Switch { .. } | Exit::End => None,
    }
}

/// Gives each block's address, and the address after the last.
fn place_blocks(code: &PrimaryMap<FunctionId, FunctionCode>) -> (Starts, u32) {
    let (mut starts, mut end) = (Starts::new(), 0);
    for function in code.values() {
        let id = starts.push(PrimaryMap::new());
        for block in function.blocks.values() {
            starts[id].push(end);
            end += block.length;
        }
    }
    (starts, end)
}
