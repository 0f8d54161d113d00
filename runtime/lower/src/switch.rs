//! Turns each `switch` into a tree of branches, whose leaves may be jump tables.
//!
//! The tree is shaped by how often each case is taken, as far as its edge or a profile tells.
//! A table stays a `switch` until selection, on the offset of its entry: 0, 4, 8 and so on, with no default.

use crate::branching::Branching;
use bowyer_ir::writer::{Writer, block_like, number};
use bowyer_ir::{Binary, Block, Edge, Function, Operand, Terminator, Type, sign_extend};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A table may have this many entries for each range of values that it tells apart.
const SPARSEST_TABLE: i64 = 8;
/// A table that starts no higher is extended down to 0, which spares a subtraction.
const LOWEST_START: i64 = 8;
/// No case is taken to be rarer than this.
const LEAST_SHARE: f64 = 1e-4;
/// A value that is this common is tested for before all others.
const DOMINANT_SHARE: f64 = 0.6;
const LONGEST_CHAIN: usize = 3;

pub fn expand(function: &mut Function, branching: &Branching) {
    let mut expanded = false;
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        if let Terminator::Switch {
            value,
            cases,
            default,
        } = &function.blocks[block].terminator
            && !is_table(function, *value, cases, default, branching)
        {
            let value = *value;
            let weights = weights(function, block);
            let ranges = ranges(function, function.type_of(value), cases, default, &weights);
            let mut expander = Expander {
                function,
                branching,
                value,
            };
            expander.expand(block, ranges);
            expanded = true;
        }
    }
    if expanded {
        function.remove_unreachable_blocks();
    }
}

fn is_table(
    function: &Function,
    value: Operand,
    cases: &[(u64, Edge)],
    default: &Edge,
    branching: &Branching,
) -> bool {
    branching.lookup.is_some()
        && function.type_of(value) == Type::I32
        && (2..=branching.most_entries as usize + 1).contains(&cases.len())
        && is_never_taken(function, default)
        && cases
            .iter()
            .zip((0..).step_by(4))
            .all(|(case, offset)| case.0 == offset)
}

fn is_never_taken(function: &Function, edge: &Edge) -> bool {
    let data = &function.blocks[edge.to];
    data.insts.is_empty() && data.terminator == Terminator::Unreachable
}

/// Leaves each table with edges that pass no arguments, so that only the chosen case computes its own.
pub fn split_table_edges(function: &mut Function) {
    let mut has_tables = false;
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        if let Terminator::Switch { cases, default, .. } = &mut terminator {
            let mut detours = FxHashMap::default();
            for (_, edge) in cases.iter_mut().filter(|it| !it.1.args.is_empty()) {
                let key = (edge.to, edge.args.clone());
                *edge = Edge::to(*detours.entry(key).or_insert_with(|| {
                    let detour = block_like(function, block);
                    function.blocks[detour].terminator = Terminator::Jump(edge.clone());
                    function.layout.push(detour);
                    detour
                }));
            }
            *default = cases[0].1.clone();
            has_tables = true;
        }
        function.blocks[block].terminator = terminator;
    }
    if has_tables {
        function.remove_unreachable_blocks();
    }
}

/// These values all take one edge. Those between two ranges never occur.
#[derive(Clone)]
struct CaseRange {
    start: i64,
    last: i64,
    edge: Edge,
    /// In proportion to how often they occur.
    weight: f64,
}

fn total_weight(ranges: &[CaseRange]) -> f64 {
    ranges.iter().map(|it| it.weight).sum()
}

/// A weight for each edge of the switch that ends `block`. Where nothing is known, each block that it
/// leads to is as likely as the next.
fn weights(function: &Function, block: Block) -> Vec<f64> {
    let data = &function.blocks[block];
    let mut edges_to = FxHashMap::<Block, f64>::default();
    (data.terminator.successors()).for_each(|to| *edges_to.entry(to).or_default() += 1.0);
    let measured = |to: Block| Some(function.blocks[to].frequency?.min(data.frequency?));
    let shares = data.terminator.successors();
    let shares = shares.map(|to| measured(to).unwrap_or(1.0) / edges_to[&to]);
    let weights = (data.terminator.chances()).unwrap_or_else(|| shares.collect());
    // Cases that never ran still get a balanced tree.
    let least = (weights.iter().sum::<f64>() * LEAST_SHARE).max(f64::MIN_POSITIVE);
    weights.into_iter().map(|it| it.max(least)).collect()
}

/// `weights` has one for each case, and then the default's.
fn ranges(
    function: &Function,
    ty: Type,
    cases: &[(u64, Edge)],
    default: &Edge,
    weights: &[f64],
) -> Vec<CaseRange> {
    let signed = |bits| sign_extend(bits, ty.bits());
    let cases = cases.iter().zip(weights);
    let mut cases = Vec::from_iter(cases.map(|((n, edge), &weight)| (signed(*n), edge, weight)));
    cases.sort_by_key(|case| case.0);
    let has_gaps = cases.is_empty() || !is_never_taken(function, default);

    let mut ranges: Vec<CaseRange> = Vec::new();
    let mut push = |start, last, edge: &Edge, weight| match ranges.last_mut() {
        Some(before) if before.edge.is_like(edge) => {
            (before.last, before.weight) = (last, before.weight + weight);
        }
        _ => ranges.push(CaseRange {
            start,
            last,
            edge: edge.clone(),
            weight,
        }),
    };
    let least = signed(1 << (ty.bits() - 1));
    let mut uncovered = Some(least);
    for (number, edge, weight) in cases {
        if let Some(start) = uncovered.filter(|&start| has_gaps && start < number) {
            push(start, number - 1, default, 0.0);
        }
        push(number, number, edge, weight);
        uncovered = (number < !least).then(|| number + 1);
    }
    if let Some(start) = uncovered.filter(|_| has_gaps) {
        push(start, !least, default, 0.0);
    }
    let gaps = Vec::from_iter(ranges.iter_mut().filter(|it| it.edge.is_like(default)));
    let share = weights[weights.len() - 1] / gaps.len().max(1) as f64;
    gaps.into_iter().for_each(|it| it.weight += share);
    ranges
}

struct Expander<'a> {
    function: &'a mut Function,
    branching: &'a Branching,
    value: Operand,
}

impl Expander<'_> {
    fn expand(&mut self, block: Block, mut ranges: Vec<CaseRange>) {
        let total = total_weight(&ranges);
        let is_dominant =
            |it: &CaseRange| it.start == it.last && it.weight > DOMINANT_SHARE * total;
        if let Some(index) = ranges
            .iter()
            .position(is_dominant)
            .filter(|_| ranges.len() > 3)
        {
            let usual = ranges.remove(index);
            let rest = self.block_for(block, (total - usual.weight) / total);
            let edges = [
                (usual.edge, usual.weight),
                (Edge::to(rest), total - usual.weight),
            ];
            self.test(block, (Binary::Eq, usual.start), edges);
            return self.expand(rest, ranges);
        }
        if let [below, inner @ .., above] = &ranges[..]
            && below.edge.is_like(&above.edge)
            && !self.suits_table(&ranges, false)
            && self.suits_table(inner, true)
        {
            return self.look_up(block, inner, Some(&below.edge));
        }
        let mut leaves = Vec::new();
        let mut rest = &ranges[..];
        while let [first, ..] = rest {
            let fits =
                |it: &CaseRange| it.last.abs_diff(first.start) < self.branching.most_entries.into();
            let most = self
                .branching
                .lookup
                .map_or(0, |_| rest.partition_point(fits));
            let length = (2..=most).rfind(|&it| self.suits_table(&rest[..it], false));
            let (cluster, later) = rest.split_at(length.unwrap_or(1));
            if cluster.len() > 1 && cluster.len() == ranges.len() {
                return self.look_up(block, cluster, None);
            }
            leaves.push(self.leaf(block, cluster, total));
            rest = later;
        }
        self.branch_among(block, &leaves);
    }

    /// A new block, to which this share of the runs of `above` lead.
    fn block_for(&mut self, above: Block, share: f64) -> Block {
        let block = block_like(self.function, above);
        self.function.layout.push(block);
        let frequency = &mut self.function.blocks[block].frequency;
        *frequency = frequency.map(|it| it * share);
        block
    }

    /// One range for these, which leads to a table if they are several. All ranges weigh `total`.
    fn leaf(&mut self, above: Block, cluster: &[CaseRange], total: f64) -> CaseRange {
        let mut leaf = cluster[0].clone();
        if let [_, .., last] = cluster {
            leaf.weight = total_weight(cluster);
            let table = self.block_for(above, leaf.weight / total);
            self.look_up(table, cluster, None);
            (leaf.last, leaf.edge) = (last.last, Edge::to(table));
        }
        leaf
    }

    /// Whether the ranges are dense, and a table is no slower than the mean path through a tree.
    fn suits_table(&self, ranges: &[CaseRange], has_default: bool) -> bool {
        let Branching { test, stall, .. } = *self.branching;
        let (Some(lookup), [_, _, ..], Type::I32) = (
            self.branching.lookup,
            ranges,
            self.function.type_of(self.value),
        ) else {
            return false;
        };
        let (values, count) = (indexed(ranges), ranges.len() + 2 * usize::from(has_default));
        let most = (SPARSEST_TABLE * count as i64).min(self.branching.most_entries.into());
        // The index is moved to 0 and scaled. Clamping it costs no more than the tests that it spares.
        let table = f64::from(u8::from(values.start != 0) + 1) + lookup;
        // Half of the branches are taken, and half of the paths end with a jump.
        let tree = (count as f64).log2() * (test + stall / 2.0) + (1.0 + stall) / 2.0;
        values.end - values.start < most && table <= tree
    }

    /// Ends the block with a table. Values outside the ranges take the default, if there is one.
    fn look_up(&mut self, block: Block, ranges: &[CaseRange], default: Option<&Edge>) {
        let values = indexed(ranges);
        let edge_for = |value| match ranges.partition_point(|it| it.start <= value) {
            0 => default.unwrap_or(&ranges[0].edge),
            after => &ranges[after - 1].edge,
        };
        let edges = values.clone().map(edge_for).chain(default);
        let edges = edges.map(|it| Edge {
            chance: None,
            ..it.clone()
        });
        let mut writer = Writer::appending(self.function, block);
        let mut value = writer.offset(self.value, (values.start as i32).wrapping_neg());
        if default.is_some() {
            value = writer.binary(
                Binary::MinU,
                value,
                number((values.end - values.start) as u32),
            );
        }
        value = writer.binary(Binary::Shl, value, number(2));
        writer.finish(block);
        let never = block_like(self.function, block);
        self.function.layout.push(never);
        self.function.blocks[block].terminator = Terminator::Switch {
            value,
            cases: (0..).step_by(4).zip(edges).collect(),
            default: Edge::to(never),
        };
    }

    fn branch_among(&mut self, block: Block, ranges: &[CaseRange]) {
        let total = total_weight(ranges);
        let (test, edges) = match ranges {
            [only] => {
                self.function.blocks[block].terminator = Terminator::Jump(only.edge.clone());
                return;
            }
            _ if let Some(index) = isolated_value(ranges) => {
                let mut others = ranges.to_vec();
                let one = others.remove(index);
                others.dedup_by(|next, kept| {
                    let is_same = kept.edge.is_like(&next.edge);
                    if is_same {
                        (kept.last, kept.weight) = (next.last, kept.weight + next.weight);
                    }
                    is_same
                });
                let rest = self.subtree(block, &others, total);
                ((Binary::Eq, one.start), [(one.edge, one.weight), rest])
            }
            _ => {
                let (below, above) = ranges.split_at(self.falling_share(ranges));
                let edges = [below, above].map(|it| self.subtree(block, it, total));
                ((Binary::LtS, above[0].start), edges)
            }
        };
        self.test(block, test, edges);
    }

    /// An edge to the code that tells these ranges apart, and their weight.
    fn subtree(&mut self, above: Block, ranges: &[CaseRange], total: f64) -> (Edge, f64) {
        let weight = total_weight(ranges);
        if let [only] = ranges {
            return (only.edge.clone(), weight);
        }
        let block = self.block_for(above, weight / total);
        self.branch_among(block, ranges);
        (Edge::to(block), weight)
    }

    /// Ends the block with a branch that takes the first edge if the comparison with a number holds.
    fn test(&mut self, block: Block, (op, number): (Binary, i64), edges: [(Edge, f64); 2]) {
        let number = Operand::constant(self.function.type_of(self.value), number as u64);
        let mut writer = Writer::appending(self.function, block);
        let condition = writer.binary(op, self.value, number);
        writer.finish(block);
        let [(then, first), (otherwise, second)] = edges;
        let mut branch = Terminator::Branch {
            condition,
            then,
            otherwise,
        };
        branch.set_chances(&[first, second]);
        self.function.blocks[block].terminator = branch;
    }

    /// How many of the ranges go to the side that control falls into. Where the two sides cost `a` and
    /// `b`, the mean path is shortest if their shares of the weight are `x^a` and `x^b`, which add up to 1.
    fn falling_share(&self, ranges: &[CaseRange]) -> usize {
        let Branching { test, stall, .. } = *self.branching;
        let (total, mut below) = (total_weight(ranges), 0.0);
        let is_enough = |range: &CaseRange| {
            let share = (below + range.weight / 2.0) / total;
            below += range.weight;
            share + share.powf((test + stall) / test) >= 1.0
        };
        let count = ranges.iter().position(is_enough).unwrap_or(ranges.len());
        count.clamp(1, ranges.len() - 1)
    }
}

/// If the ranges are a few single values among others that all take one edge, the commonest of those.
/// Testing for each in turn then takes fewer branches than a tree.
fn isolated_value(ranges: &[CaseRange]) -> Option<usize> {
    let rest = &ranges.iter().find(|it| it.start < it.last)?.edge;
    let singles = Vec::from_iter((0..ranges.len()).filter(|&it| !ranges[it].edge.is_like(rest)));
    let suits = singles.len() <= LONGEST_CHAIN
        && ranges.len() >= 2 * singles.len()
        && singles
            .iter()
            .all(|&it| ranges[it].start == ranges[it].last);
    let commonest = singles
        .into_iter()
        .rev()
        .max_by(|&a, &b| ranges[a].weight.total_cmp(&ranges[b].weight));
    commonest.filter(|_| suits && ranges.len() > 2)
}

/// The values for which a table of these ranges has entries.
fn indexed(ranges: &[CaseRange]) -> Range<i64> {
    let (start, last) = (ranges[0].start, ranges[ranges.len() - 1].last);
    (if (0..=LOWEST_START).contains(&start) {
        0
    } else {
        start
    })..last + 1
}
