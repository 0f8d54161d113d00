//! Turns each `switch` into a tree of branches, whose leaves may be jump tables.
//!
//! A table stays a `switch` until selection, with a case for each index from 0 up and no default.

use crate::branching::Branching;
use bowyer_ir::writer::{Writer, block_like, number};
use bowyer_ir::{Binary, Block, Edge, Function, Operand, Terminator, Type, sign_extend};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A table may have this many entries for each range of values that it tells apart.
const SPARSEST_TABLE: i64 = 8;
/// A table that starts no higher is extended down to 0, which spares a subtraction.
const LOWEST_START: i64 = 8;

pub fn expand(function: &mut Function, branching: &Branching) {
    let mut expanded = false;
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        if let Terminator::Switch {
            value,
            cases,
            default,
        } = &function.blocks[block].terminator
        {
            let value = *value;
            let ranges = ranges(function, function.type_of(value), cases, default);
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
}

fn ranges(function: &Function, ty: Type, cases: &[(u64, Edge)], default: &Edge) -> Vec<CaseRange> {
    let signed = |bits| sign_extend(bits, ty.bits());
    let mut cases: Vec<_> = cases.iter().map(|(n, edge)| (signed(*n), edge)).collect();
    cases.sort_by_key(|case| case.0);
    let fallback = &function.blocks[default.to];
    let has_gaps = cases.is_empty()
        || !(fallback.insts.is_empty() && fallback.terminator == Terminator::Unreachable);

    let mut ranges: Vec<CaseRange> = Vec::new();
    let mut push = |start, last, edge: &Edge| match ranges.last_mut() {
        Some(before) if before.edge == *edge => before.last = last,
        _ => {
            let edge = edge.clone();
            ranges.push(CaseRange { start, last, edge });
        }
    };
    let least = signed(1 << (ty.bits() - 1));
    let mut uncovered = Some(least);
    for (number, edge) in cases {
        if let Some(start) = uncovered.filter(|&start| has_gaps && start < number) {
            push(start, number - 1, default);
        }
        push(number, number, edge);
        uncovered = (number < !least).then(|| number + 1);
    }
    if let Some(start) = uncovered.filter(|_| has_gaps) {
        push(start, !least, default);
    }
    ranges
}

struct Expander<'a> {
    function: &'a mut Function,
    branching: &'a Branching,
    value: Operand,
}

impl Expander<'_> {
    fn expand(&mut self, block: Block, ranges: Vec<CaseRange>) {
        if let [below, inner @ .., above] = &ranges[..]
            && below.edge == above.edge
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
            leaves.push(self.leaf(block, cluster));
            rest = later;
        }
        self.branch_among(block, &leaves);
    }

    /// One range for these, which leads to a table if they are several.
    fn leaf(&mut self, like: Block, cluster: &[CaseRange]) -> CaseRange {
        let mut leaf = cluster[0].clone();
        if let [_, .., last] = cluster {
            let table = block_like(self.function, like);
            self.function.layout.push(table);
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
        // The index is moved to 0, clamped and scaled.
        let table = f64::from(u8::from(values.start != 0) + u8::from(has_default) + 1) + lookup;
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
        let edges = values.clone().map(edge_for).chain(default).cloned();
        let mut writer = Writer::appending(self.function, block);
        let mut value = writer.offset(self.value, (values.start as i32).wrapping_neg());
        if default.is_some() {
            value = writer.binary(
                Binary::MinU,
                value,
                number((values.end - values.start) as u32),
            );
        }
        writer.finish(block);
        let never = block_like(self.function, block);
        self.function.layout.push(never);
        self.function.blocks[block].terminator = Terminator::Switch {
            value,
            cases: (0..).zip(edges).collect(),
            default: Edge::to(never),
        };
    }

    fn branch_among(&mut self, block: Block, ranges: &[CaseRange]) {
        let (test, split, below, above) = match ranges {
            [only] => {
                self.function.blocks[block].terminator = Terminator::Jump(only.edge.clone());
                return;
            }
            [before, one, after] if before.edge == after.edge && one.start + 1 == after.start => {
                (Binary::Eq, one.start, &ranges[1..2], &ranges[..1])
            }
            _ => {
                let (below, above) = ranges.split_at(self.falling_share(ranges.len()));
                (Binary::LtS, above[0].start, below, above)
            }
        };
        let split = Operand::constant(self.function.type_of(self.value), split as u64);
        let mut writer = Writer::appending(self.function, block);
        let condition = writer.binary(test, self.value, split);
        writer.finish(block);
        let [then, otherwise] = [below, above].map(|ranges| match ranges {
            [only] => only.edge.clone(),
            _ => {
                let subtree = block_like(self.function, block);
                self.function.layout.push(subtree);
                self.branch_among(subtree, ranges);
                Edge::to(subtree)
            }
        });
        self.function.blocks[block].terminator = Terminator::Branch {
            condition,
            then,
            otherwise,
        };
    }

    /// How many of the ranges go to the side that control falls into. Where the two sides cost `a` and
    /// `b`, the mean path is shortest if their shares are `x^a` and `x^b`, which add up to 1.
    fn falling_share(&self, count: usize) -> usize {
        let Branching { test, stall, .. } = *self.branching;
        if stall == 0.0 {
            return count / 2;
        }
        let is_too_few = |&falling: &usize| {
            let share = (falling as f64 + 0.5) / count as f64;
            share + share.powf((test + stall) / test) < 1.0
        };
        (count / 2..count - 1)
            .find(|it| !is_too_few(it))
            .unwrap_or(count - 1)
    }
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
