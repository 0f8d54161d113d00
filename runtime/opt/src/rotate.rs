//! Loop rotation: a loop that tests at its top gets a copy of the test at its bottom, so that an
//! iteration runs one block fewer. The original test then guards the loop.

use super::Context;
use bowyer_ir::*;
use cranelift_entity::EntitySet;

const LONGEST_COPIED: usize = 16;

pub fn run(function: &mut Function, context: &Context) -> bool {
    if !context.for_speed {
        return false;
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut rotations = Vec::new();
    for (index, header) in loops.loops.iter().map(|each| each.header).enumerate() {
        let leaves = |block: Block| {
            function.blocks[block]
                .terminator
                .successors()
                .any(|to| !loops.contains(index, to))
        };
        let (latches, outside): (Vec<Block>, Vec<Block>) = cfg.predecessors[header]
            .iter()
            .partition(|&&from| loops.contains(index, from));
        let data = &function.blocks[header];
        let is_test = matches!(data.terminator, Terminator::Branch { .. }) && leaves(header);
        if is_test
            && data.insts.len() <= LONGEST_COPIED
            && !latches.iter().all(|&latch| leaves(latch))
            && !latches.contains(&header)
        {
            rotations.push((header, latches, function.blocks[outside[0]].frequency));
        }
    }
    for (header, ..) in &rotations {
        repeat_offsets(function, &cfg, *header);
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
    !rotations.is_empty()
}

/// In `for (i = 0; i + 1 < n; i++) x[i + 1]`, the test's `i + 1` would reach the body as a second
/// variable, which is no counter by its form. So what follows the test adds it again.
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
