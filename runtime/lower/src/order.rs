//! The order of a function's blocks.
//!
//! A jump costs nothing in a block that has other work, but a two-way branch with neither successor
//! after it needs a block that only jumps. So the order serves two-way branches first.

use bowyer_ir::writer::block_like;
use bowyer_ir::{Block, Cfg, Dominators, Edge, Function, Loops, Terminator};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Keeps frequencies finite however deep loops nest.
const DEEPEST_COUNTED: u32 = 100;

/// Gives each block that has no frequency that of its loop depth.
pub fn estimate_frequencies(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    for &block in &function.layout {
        let estimate = 10f64.powi(loops.depth(block).min(DEEPEST_COUNTED) as i32);
        function.blocks[block].frequency.get_or_insert(estimate);
    }
}

fn frequency(function: &Function, block: Block) -> f64 {
    function.blocks[block].frequency.unwrap_or(1.0)
}

/// Leads edges past blocks that only jump, unless that moves phi arguments into a hotter block.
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
                *edge = onward.clone();
            }
        }
        function.blocks[block].terminator = terminator;
    }
    function.remove_unreachable_blocks();
}

/// Joins blocks into chains along the edges that most need to fall through, and lays those out.
pub fn chain_blocks(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut edges = Vec::new();
    for &from in &cfg.order {
        let data = &function.blocks[from];
        let successors: Vec<_> = match &data.terminator {
            Terminator::TileBranch { next, .. } => next.iter().map(|edge| edge.to).collect(),
            other => other.successors().collect(),
        };
        let costs_cycle = data.insts.is_empty() || data.terminator.edges().count() > 1;
        for to in successors {
            let (contested, backward) = (
                cfg.predecessors[to].len() > 1,
                cfg.rank(to) <= cfg.rank(from),
            );
            let heat = [from, to].map(|block| -frequency(function, block));
            edges.push((
                (!costs_cycle, contested, heat[0], backward, heat[1]),
                from,
                to,
            ));
        }
    }
    edges.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));

    let mut following = SecondaryMap::<Block, Option<Block>>::new();
    let mut followers = EntitySet::new();
    // For the first and last block of a chain, its other end.
    let mut other_end = SecondaryMap::<Block, Option<Block>>::new();
    for (_, from, to) in edges {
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

/// Makes each two-way branch fall into the following block along one edge, and no two of its edges
/// bring different arguments to one block.
pub fn add_jumps(function: &mut Function) {
    let layout = std::mem::take(&mut function.layout);
    for (index, &block) in layout.iter().enumerate() {
        function.layout.push(block);
        let falls = |edge: &Edge| layout.get(index + 1) == Some(&edge.to);
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let detour = match &mut terminator {
            Terminator::Branch {
                then, otherwise, ..
            } if then == otherwise => {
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
            } if !falls(next) || taken.to == next.to && taken != next => Some(next),
            _ => None,
        };
        if let Some(edge) = detour {
            let jump = block_like(function, block);
            let least = frequency(function, block).min(frequency(function, edge.to));
            function.blocks[jump].frequency = Some(least);
            function.blocks[jump].terminator =
                Terminator::Jump(std::mem::replace(edge, Edge::to(jump)));
            function.layout.push(jump);
        }
        function.blocks[block].terminator = terminator;
    }
}
