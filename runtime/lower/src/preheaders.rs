//! Gives each loop of one block an entry of its own, if the tile has a counted branch.
//!
//! That branch keeps its counter in one register, which a block with two successors may need for the
//! other. The new block is empty, and takes no cycle unless the scheduler puts a move there.

use bowyer_ir::{Function, Terminator};
use bowyer_model::{Effect, Target};
use cranelift_entity::EntitySet;

pub fn insert(function: &mut Function, target: &Target) {
    let mut branches = target
        .grammar
        .joint
        .iter()
        .map(|it| target.isa.operation(it.opcode));
    if !branches.any(|it| it.effect() == Effect::Branch) {
        return;
    }
    let mut loops = EntitySet::new();
    let repeats = |&block: &_| {
        function.blocks[block]
            .terminator
            .successors()
            .any(|to| to == block)
    };
    loops.extend(function.layout.iter().copied().filter(repeats));
    for from in function.layout.clone() {
        let mut terminator = std::mem::take(&mut function.blocks[from].terminator);
        if terminator.successors().count() > 1 {
            for edge in terminator
                .edges_mut()
                .filter(|it| it.to != from && loops.contains(it.to))
            {
                let (block, header) = (function.add_block(), &function.blocks[edge.to]);
                let entries = header.frequency.map(|it| it / header.trips.unwrap_or(10.0));
                let before = function.blocks[from].frequency;
                function.blocks[block].frequency = entries.zip(before).map(|(a, b)| a.min(b));
                function.blocks[block].location = function.blocks[from].location;
                let place = function.layout.iter().position(|&it| it == edge.to);
                function
                    .layout
                    .insert(place.expect("a loop is laid out"), block);
                function.blocks[block].terminator = Terminator::Jump(edge.divert(block));
            }
        }
        function.blocks[from].terminator = terminator;
    }
}
