//! Loop rotation: a loop that tests at its top gets a copy of the test at its bottom, so that an
//! iteration runs one block fewer. The original test then guards the loop.

use crate::analysis::control_flow::ControlFlow;
use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::EntitySet;

const LONGEST_COPIED: usize = 16;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if !context.settings.for_speed {
        return Change::None;
    }
    let flow = context.flow(function);
    let mut rotations = Vec::new();
    for (id, _) in flow
        .loops
        .iter()
        .filter(|&(id, _)| tests_at_top(function, &flow, id))
    {
        let outside = flow
            .entries(id)
            .next()
            .and_then(|it| function.blocks[it].frequency);
        rotations.push((
            flow.loops[id].header,
            flow.latches(id).collect::<Vec<_>>(),
            outside,
        ));
    }
    for (header, ..) in &rotations {
        repeat_offsets(function, &flow.cfg, *header);
    }
    // An inner loop's header can be an outer loop's latch, so edges change before blocks are copied.
    let mut copies = Vec::new();
    for (header, latches, _) in &rotations {
        let copy = function.add_block();
        for &latch in latches {
            let edges = function.blocks[latch].terminator.edges_mut();
            edges
                .filter(|edge| edge.to == *header)
                .for_each(|edge| edge.to = copy);
        }
        copies.push(copy);
    }
    for (&(header, _, outer_frequency), &copy) in rotations.iter().zip(&copies) {
        function.blocks[copy] = function.blocks[header].clone();
        function.blocks[header].frequency = outer_frequency;
    }
    function.layout.extend(copies);
    if !rotations.is_empty() {
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(!rotations.is_empty())
}

fn tests_at_top(function: &Function, flow: &ControlFlow, id: LoopId) -> bool {
    let exits = |block: Block| {
        let mut successors = function.blocks[block].terminator.successors();
        successors.any(|to| !flow.loops.contains(id, to))
    };
    let header = flow.loops[id].header;
    matches!(
        function.blocks[header].terminator,
        Terminator::Branch { .. }
    ) && function.blocks[header].insts.len() <= LONGEST_COPIED
        && exits(header)
        && !flow.latches(id).all(exits)
        && !flow.latches(id).any(|latch| latch == header)
}

/// In `for (i = 0; i + 1 < n; i++) x[i + 1]`, the test's `i + 1` would reach the body as a second
/// phi, which the induction analysis would not recognise. So the body computes it again.
fn repeat_offsets(function: &mut Function, cfg: &Cfg, header: Block) {
    let data = &function.blocks[header];
    let is_offset = |inst: &&Inst| match (&inst.op, &inst.args[..]) {
        (Op::Binary(Binary::Add | Binary::Sub), [Operand::Value(base), Operand::Const(..)]) => {
            data.params.contains(base)
        }
        _ => false,
    };
    let offsets: Vec<Inst> = data.insts.iter().filter(is_offset).cloned().collect();
    let successors: Vec<Block> = data.terminator.successors().collect();
    for block in successors {
        if cfg.predecessors[block][..] == [header] {
            function.blocks[block].insts.splice(..0, offsets.clone());
        }
    }
}
