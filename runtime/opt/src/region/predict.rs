//! Writes each branch's chances on its edges, where they survive when blocks are copied.

use crate::analysis::chances::Chances;
use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Terminator};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    predict(function, context, |it| it.edges().count() > 1)
}

/// Only for switches, whose trees are shaped by them.
pub fn run_on_switches(function: &mut Function, context: &mut Context) -> Change {
    predict(function, context, |it| {
        matches!(it, Terminator::Switch { .. })
    })
}

fn predict(
    function: &mut Function,
    context: &Context,
    is_wanted: fn(&Terminator) -> bool,
) -> Change {
    let mut blocks = function.layout.clone();
    blocks.retain(|&it| is_wanted(&function.blocks[it].terminator));
    if context.settings.costs.is_none() || !context.settings.for_speed || blocks.is_empty() {
        return Change::None;
    }
    let chances = Chances::new(function, context);
    for block in blocks {
        let chances = chances.of(function, block);
        function.blocks[block].terminator.set_chances(&chances);
    }
    Change::Instructions
}
