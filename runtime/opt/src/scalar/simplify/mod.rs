//! Constant and copy propagation, algebraic identities, value numbering and dead code removal.
//! Branches that these decide become jumps, and the blocks are then merged.

mod algebra;
mod conditions;
mod walk;

use super::merge_blocks;
use crate::analysis::ranges::Ranges;
use crate::analysis::{Change, Context};
use bowyer_ir::Function;

/// One round can open the way for the next, but seldom more often than this.
const MOST_ROUNDS: usize = 4;

/// Follows ranges from one instruction to the next, but takes each phi to be unknown.
pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let ranges = Ranges::trivial(function, context.globals);
    simplify(function, context, ranges)
}

/// Also knows the ranges of phis, such as those of loop counters, which costs an analysis.
pub fn run_with_ranges(function: &mut Function, context: &mut Context) -> Change {
    let ranges = Ranges::clone(&context.ranges(function));
    simplify(function, context, ranges)
}

/// Invalidates the graph itself between rounds, so it reports only instructions as changed.
fn simplify<'a>(
    function: &mut Function,
    context: &mut Context<'a>,
    mut ranges: Ranges<'a>,
) -> Change {
    for _ in 0..MOST_ROUNDS {
        let first = std::mem::replace(&mut ranges, Ranges::trivial(function, context.globals));
        let exposed_more = walk::simplify(function, context, first);
        let change = merge_blocks::run(function, context);
        context.invalidate(change);
        if !exposed_more {
            break;
        }
    }
    Change::Instructions
}
