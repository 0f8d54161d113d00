//! Leads a loop's exit past the guard of the next loop, where that repeats the loop's own guard.

use super::pair::{ByPreheader, run_equally_often, straight_run};
use crate::analysis::counted::{Counted, is_plain};
use crate::analysis::{Change, Context};
use bowyer_ir::{Block, Edge, Function, Operand, Terminator};
use cranelift_entity::EntitySet;

/// How many dominators above a loop are searched for its guard.
const GUARD_REACH: usize = 12;
const LONGEST_COPIED: usize = 16;

/// The edge from one block to a `guard`, which is sure to go on along `taken`.
struct Shortcut {
    from: Block,
    guard: Block,
    taken: Edge,
}

pub fn skip_repeated(
    function: &mut Function,
    loops: &[Counted],
    by_preheader: &ByPreheader,
    context: &Context,
) -> Change {
    let shortcuts = loops
        .iter()
        .filter_map(|it| Shortcut::after(function, it, by_preheader, context));
    let shortcuts: Vec<_> = shortcuts.collect();
    if shortcuts.is_empty() {
        return Change::None;
    }
    shortcuts.into_iter().for_each(|it| it.take(function));
    function.remove_unreachable_blocks();
    function.restore_ssa(&EntitySet::new());
    Change::ControlFlow
}

impl Shortcut {
    fn after(
        function: &Function,
        first: &Counted,
        loops: &ByPreheader,
        context: &Context,
    ) -> Option<Self> {
        let (from, guard) = match straight_run(function, first.exit.to, context).last() {
            Some(&last) => (last, function.blocks[last].terminator.successors().next()?),
            None => (first.header(), first.exit.to),
        };
        let (flow, data) = (context.flow(function), &function.blocks[guard]);
        let Terminator::Branch { condition, .. } = data.terminator else {
            return None;
        };
        let holds = known_condition(function, first.header(), condition, context)?;
        let taken = data.terminator.edge_for(holds.into())?.clone();
        let second = loops.get(straight_run(function, taken.to, context).last()?)?;
        // On its other ways in the guard must then fold, or the next loop would have two entries.
        let decides = |block: Block| {
            function.blocks[block].terminator.operands() == [condition]
                || known_condition(function, block, condition, context) == Some(!holds)
        };
        // To copy a header would give its loop a second entry.
        let is_wanted = (flow.loops.innermost(guard))
            .is_none_or(|it| flow.loops[it].header != guard)
            && flow.cfg.predecessors[guard]
                .iter()
                .all(|&it| it == from || decides(it))
            && data.insts.len() <= LONGEST_COPIED
            && data.insts.iter().all(|it| is_plain(it, context))
            && run_equally_often(first, second, context);
        is_wanted.then_some(Shortcut { from, guard, taken })
    }

    /// Leaves the guard's values defined twice, for SSA construction to mend.
    fn take(self, function: &mut Function) {
        let mut data = function.blocks[self.guard].clone();
        data.frequency = function.blocks[self.taken.to].frequency;
        data.terminator = Terminator::Jump(self.taken);
        let rest = &mut function.blocks[self.guard].frequency;
        *rest = rest.map(|all| (all - data.frequency.unwrap_or(0.0)).max(0.0));
        let copy = function.blocks.push(data);
        function.layout.push(copy);
        let edges = function.blocks[self.from].terminator.edges_mut();
        (edges.filter(|it| it.to == self.guard)).for_each(|it| it.to = copy);
    }
}

/// Whether the condition holds in the block, if a branch above has tested it.
fn known_condition(
    function: &Function,
    block: Block,
    condition: Operand,
    context: &Context,
) -> Option<bool> {
    let flow = context.flow(function);
    let above = std::iter::successors(Some(block), |&it| flow.dominators.parent(it));
    above.take(GUARD_REACH).find_map(|block| {
        let [only] = flow.cfg.predecessors[block][..] else {
            return None;
        };
        match &function.blocks[only].terminator {
            Terminator::Branch {
                condition: tested,
                then,
                ..
            } if *tested == condition => Some(then.to == block),
            _ => None,
        }
    })
}
