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
        let hints = function.loop_hints(*header, latches.iter().copied());
        for &latch in latches {
            let edges = function.blocks[latch].terminator.edges_mut();
            edges
                .filter(|edge| edge.to == *header)
                .for_each(|edge| (edge.to, edge.hints) = (copy, LoopHints::default()));
        }
        copies.push((copy, hints));
    }
    for (&(header, _, outer_frequency), &(copy, hints)) in rotations.iter().zip(&copies) {
        function.blocks[copy] = function.blocks[header].clone();
        function.blocks[header].frequency = outer_frequency;
        pass_hints(function, &flow, header, copy, hints);
    }
    function.layout.extend(copies.iter().map(|it| it.0));
    if !rotations.is_empty() {
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(!rotations.is_empty())
}

/// Gives the hints to the new back edge, which leads from the copy of the test into the body.
fn pass_hints(
    function: &mut Function,
    flow: &ControlFlow,
    header: Block,
    copy: Block,
    mut hints: LoopHints,
) {
    // The test's accesses now belong to the iteration before.
    for parts in function.blocks[copy]
        .insts
        .iter()
        .filter_map(Inst::memory_op)
    {
        if parts.stored.is_some() || hints.safe_distance != LoopHints::INDEPENDENT {
            hints.safe_distance = 0;
        }
    }
    let writes =
        |it: &Inst| it.op == Op::Call || it.memory_op().is_some_and(|it| it.stored.is_some());
    if function.blocks[copy].insts.iter().any(writes) {
        (hints.live_objects, hints.is_parallel) = (None, false);
    }
    let own = flow.loops.innermost(header);
    for edge in function.blocks[copy].terminator.edges_mut() {
        if flow.cfg.predecessors[edge.to][..] == [header] && flow.loops.innermost(edge.to) == own {
            edge.hints = hints;
        }
    }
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
