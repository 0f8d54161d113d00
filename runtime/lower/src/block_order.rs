//! The order of a function's blocks.
//!
//! A jump costs nothing in a block that has other work, but a two-way branch with neither successor
//! after it needs a block that only jumps. So the order serves two-way branches first. Where a taken
//! branch stalls, it serves the edges that would lose the most cycles.

use crate::edge_frequencies::{EdgeFrequencies, frequency};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Block, Cfg, Dominators, Edge, Function, Inst, Loops, Op, Terminator};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Keeps frequencies finite however deep loops nest.
const MAX_LOOP_DEPTH: u32 = 100;

/// Gives each block that has no frequency that of its loop depth.
pub fn estimate_frequencies(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    for &block in &function.layout {
        let estimate = 10f64.powi(loops.depth(block).min(MAX_LOOP_DEPTH) as i32);
        function.blocks[block].frequency.get_or_insert(estimate);
    }
}

/// Redirects edges past blocks that only jump, unless that moves phi arguments into a block that
/// runs more often.
pub fn skip_empty_blocks(function: &mut Function) {
    for block in Cfg::new(function).order.into_iter().rev() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let targets: Vec<_> = terminator.successors().collect();
        for edge in terminator.edges_mut() {
            let middle = &function.blocks[edge.to];
            if let Terminator::Jump(onward) = &middle.terminator
                && middle.insts.is_empty()
                && middle.params.is_empty()
                && (onward.args.is_empty()
                    || frequency(function, block) <= frequency(function, edge.to)
                        && !targets.contains(&onward.to))
            {
                *edge = Edge {
                    chance: edge.chance,
                    ..onward.clone()
                };
            }
        }
        function.blocks[block].terminator = terminator;
    }
    function.remove_unreachable_blocks();
}

/// What decides a function's order, besides its graph.
pub struct Weights<'a> {
    /// The cycles that a taken branch adds.
    pub stall: f64,
    /// Whether the blocks' frequencies were given, not estimated.
    pub are_measured: bool,
    /// Whether a block ends with a call that links, and so must resume in the following block.
    pub links: &'a dyn Fn(&Inst) -> bool,
}

/// The edges that could fall through, those that gain most from it first.
fn edges_by_priority(function: &Function, cfg: &Cfg, weights: &Weights) -> Vec<(Block, Block)> {
    let flow =
        (weights.stall > 0.0).then(|| EdgeFrequencies::new(function, cfg, weights.are_measured));
    let mut edges = Vec::new();
    for &from in &cfg.order {
        let data = &function.blocks[from];
        let successors: Vec<_> = match &data.terminator {
            Terminator::TileBranch { next, .. } => next.iter().map(|edge| edge.to).collect(),
            Terminator::Switch { .. } => Vec::new(),
            other => other.successors().collect(),
        };
        let call = data.insts.last().filter(|inst| inst.op == Op::Call);
        let is_optional = !call.is_some_and(weights.links);
        let jump_is_free = !data.insts.is_empty() && data.terminator.edges().count() <= 1;
        for to in successors {
            let is_join = cfg.predecessors[to].len() > 1;
            let is_backward = cfg.rank(to) <= cfg.rank(from);
            // A fallback that is placed later has to be jumped over, which is free unless that stalls.
            let is_usual = !function.blocks[to].is_fallback || data.is_fallback;
            let gain = match &flow {
                Some(flow) if call.is_none() => {
                    flow.of(from, to) * (weights.stall + f64::from(!jump_is_free))
                }
                _ => 0.0,
            };
            let [source, target] = [from, to].map(|block| -frequency(function, block));
            edges.push((
                (
                    is_optional,
                    -gain,
                    is_usual,
                    jump_is_free,
                    is_join,
                    source,
                    is_backward,
                    target,
                ),
                (from, to),
            ));
        }
    }
    edges.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
    edges.into_iter().map(|(_, edge)| edge).collect()
}

/// Joins blocks into chains along those edges, as Pettis and Hansen do, and lays the chains out.
pub fn chain_blocks(function: &mut Function, weights: &Weights) {
    let cfg = Cfg::new(function);
    let mut following = SecondaryMap::<Block, Option<Block>>::new();
    let mut followers = EntitySet::new();
    // For the first and last block of a chain, its other end.
    let mut other_end = SecondaryMap::<Block, Option<Block>>::new();
    for (from, to) in edges_by_priority(function, &cfg, weights) {
        let (head, tail) = (other_end[from].unwrap_or(from), other_end[to].unwrap_or(to));
        if following[from].is_none() && head != to && followers.insert(to) {
            following[from] = Some(to);
            (other_end[head], other_end[tail]) = (Some(tail), Some(head));
        }
    }

    let mut heads: Vec<_> = cfg
        .order
        .iter()
        .copied()
        .filter(|&b| !followers.contains(b))
        .collect();
    let ends_program = |head: Block| {
        let tail = other_end[head].unwrap_or(head);
        matches!(function.blocks[tail].terminator, Terminator::Exit(_))
    };
    heads[1..].sort_by_key(|&head| ends_program(head));
    let chain = |head| std::iter::successors(Some(head), |&block| following[block]);
    function.layout = heads.into_iter().flat_map(chain).collect();
}

/// Adds blocks that only jump, until each two-way branch falls into the following block along one
/// edge, and its two edges lead to different blocks.
pub fn add_jumps(function: &mut Function) {
    let layout = std::mem::take(&mut function.layout);
    for (index, &block) in layout.iter().enumerate() {
        function.layout.push(block);
        let falls = |edge: &Edge| layout.get(index + 1) == Some(&edge.to);
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let detour = match &mut terminator {
            Terminator::Branch {
                then, otherwise, ..
            } if then.is_like(otherwise) => {
                terminator = Terminator::Jump(then.clone());
                None
            }
            Terminator::Branch {
                then, otherwise, ..
            } if then.to == otherwise.to || !falls(then) && !falls(otherwise) => {
                let then_is_colder =
                    frequency(function, then.to) < frequency(function, otherwise.to);
                Some(if then_is_colder { then } else { otherwise })
            }
            Terminator::TileBranch {
                taken,
                next: Some(next),
                ..
            } if !falls(next) || taken.to == next.to && !taken.is_like(next) => Some(next),
            _ => None,
        };
        if let Some(edge) = detour {
            let jump = block_like(function, block);
            let least = frequency(function, block).min(frequency(function, edge.to));
            function.blocks[jump].frequency = Some(least);
            function.blocks[jump].terminator = Terminator::Jump(edge.divert(jump));
            function.layout.push(jump);
        }
        function.blocks[block].terminator = terminator;
    }
}
