//! Gives each loop a preheader: a block that only jumps to the header, and by which all control
//! enters the loop.

use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Block, Edge, Function, Terminator};

pub fn insert(function: &mut Function, context: &Context) -> Change {
    let (flow, blocks) = (context.flow(function), function.blocks.len());
    for (id, data) in flow.loops.iter() {
        let entries: Vec<_> = flow.entries(id).collect();
        if entries.len() > 1
            || !matches!(function.blocks[entries[0]].terminator, Terminator::Jump(_))
        {
            add_preheader(function, data.header, &entries);
        }
    }
    Change::ControlFlow.when(function.blocks.len() > blocks)
}

fn add_preheader(function: &mut Function, header: Block, entries: &[Block]) {
    let block = block_like(function, entries[0]);
    function.layout.push(block);
    let mut args = Vec::new();
    if entries.len() > 1 {
        for param in function.blocks[header].params.clone() {
            args.push(function.add_param(block, function.values[param]).into());
        }
    }
    for &from in entries {
        let edges = function.blocks[from].terminator.edges_mut();
        for edge in edges.filter(|edge| edge.to == header) {
            edge.to = block;
            if entries.len() == 1 {
                args = std::mem::take(&mut edge.args);
            }
        }
    }
    function.blocks[block].terminator = Terminator::Jump(Edge::new(header, args));
}
