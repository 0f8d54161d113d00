//! Tail duplication: a short block that paths join in is copied to the end of those that jump to it
//! often, so that each of them runs as one block.

use super::graph::is_pipelined;
use crate::analysis::block_schedule::{BlockSchedule, InFlight};
use crate::analysis::costs::Costs;
use crate::analysis::frequencies::propagate;
use crate::analysis::{Change, Context};
use bowyer_ir::{Block, BlockData, Function, Inst, Op, Terminator};
use cranelift_entity::{EntitySet, SecondaryMap};

const LONGEST_COPIED: usize = 20;
const LONGEST_EXTENDED: usize = 48;
/// A function may grow by a third, and by this many instructions.
const GROWTH: usize = 60;
/// The share of a function's estimated blocks run that each copied instruction must save in cycles.
const LEAST_GAIN: f64 = 1e-4;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.costs_for_speed() else {
        return Change::None;
    };
    let flow = context.flow(function);
    let frequencies = propagate(function, &flow);
    let least_gain = LEAST_GAIN * frequencies.values().sum::<f64>();
    let mut entries = SecondaryMap::<Block, usize>::new();
    (flow.cfg.order.iter()).for_each(|&it| entries[it] = flow.cfg.predecessors[it].len());
    // A copy of a loop's header would give the loop a second entry.
    let is_header = |it: Block| {
        (flow.cfg.predecessors[it].iter()).any(|&from| flow.cfg.rank(from) >= flow.cfg.rank(it))
    };
    let mut blocks = flow.cfg.order.clone();
    blocks.sort_by(|&a, &b| frequencies[b].total_cmp(&frequencies[a]));
    let (mut room, mut changed) = (GROWTH + function.insts().count() / 3, false);
    for block in blocks {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && entries[block] > 0
            && !is_header(edge.to)
            && !is_pipelined(edge.to, &function.blocks[edge.to])
            && let Some((joined, saved)) = join(function, block, costs, context)
        {
            let (tail, is_last) = (edge.to, entries[edge.to] == 1);
            let size = if is_last {
                0
            } else {
                function.blocks[tail].insts.len() + 1
            };
            if size > room || saved * frequencies[block] < least_gain * size as f64 {
                break;
            }
            room -= size;
            entries[tail] -= 1;
            if !is_last {
                joined
                    .terminator
                    .successors()
                    .for_each(|it| entries[it] += 1);
            }
            let data = &mut function.blocks[tail];
            data.frequency =
                (data.frequency.zip(joined.frequency)).map(|(all, own)| (all - own).max(0.0));
            (function.blocks[block], changed) = (joined, true);
        }
    }
    if changed {
        function.remove_unreachable_blocks();
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(changed)
}

/// The block with a copy of the one that it jumps to, and the cycles that this saves in each run. The
/// copy defines the same values again.
fn join(
    function: &Function,
    block: Block,
    costs: &Costs,
    context: &Context,
) -> Option<(BlockData, f64)> {
    let head = &function.blocks[block];
    let edge = head.terminator.edges().next()?;
    let tail = &function.blocks[edge.to];
    let is_short = head.insts.len() <= LONGEST_EXTENDED && tail.insts.len() <= LONGEST_COPIED;
    // Each further call site or return lengthens the way back.
    let is_local = matches!(
        tail.terminator,
        Terminator::Jump(_) | Terminator::Branch { .. }
    ) && tail.insts.iter().all(|it| it.op != Op::Call);
    let passes_own = edge
        .args
        .iter()
        .any(|it| it.as_value().is_some_and(|it| tail.params.contains(&it)));
    if !is_short || !is_local || passes_own || head.insts.is_empty() {
        return None;
    }
    let mut joined = BlockData {
        terminator: tail.terminator.clone(),
        location: tail.location,
        ..head.clone()
    };
    let copy = |(&param, &arg)| Inst::new(Op::Copy, &[arg], Some(param), head.location);
    joined
        .insts
        .extend(tail.params.iter().zip(&edge.args).map(copy));
    joined.insts.extend_from_slice(&tail.insts);
    let length = |it: &BlockData| {
        BlockSchedule::new(
            &it.insts,
            &it.terminator,
            &InFlight::new(),
            costs,
            context.settings.isa,
        )
        .length
    };
    let saved = f64::from(length(head) + length(tail)) - f64::from(length(&joined));
    Some((joined, saved + f64::from(costs.stall) / 2.0))
}
