//! Reductions and selections: each lane keeps a result of its own, and they are combined at the end.

use super::arrange::Fields;
use super::emitter::{Accumulator, Emitter, Key};
use crate::vector::graph::{
    Fused, HIGH_SHIFT, Input, Kind, NodeId, Reduction, Selection, Term, bits_to_hold,
};
use crate::vector::widths::bytes_for;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::writer::number;
use bowyer_ir::{Op, Operand, Type, Value};

/// An instruction that adds to a total is slow, so several totals take turns.
const MOST_TURNS: usize = 4;

/// A vector of partial sums, and the bounds of its lanes.
#[derive(Clone, Copy)]
struct Partial {
    vector: Operand,
    width: u8,
    bounds: [i64; 2],
}

fn fits([low, high]: [i64; 2], width: u8) -> bool {
    let size = 1 << (8 * width);
    low >= 0 && high < size || low >= -size / 2 && high < size / 2
}

impl Emitter<'_, '_> {
    /// Takes in the group's terms.
    pub fn accumulate(&mut self, index: usize) -> Option<()> {
        let reduction = &self.graph.reductions[index];
        let (mut partials, mut turn) = ([Vec::new(), Vec::new()], 0);
        for term in &reduction.terms {
            let node = &self.graph.nodes[term.node];
            if let Some(fused) = term
                .fused
                .as_ref()
                .filter(|it| self.is_full(node.members, it.width))
            {
                self.add_fused(index, term, fused, &mut turn)?;
            } else if node.width.is_none() {
                self.add_scalars(index, term)?;
            } else {
                let bounds = [node.range.min.min(0), node.range.max.max(0)];
                let narrow =
                    (self.own_width(term.node).max(node.width?)).max(self.base_width(node.members));
                let width = match reduction.op {
                    Add if fits(bounds, narrow) => narrow.min(self.total_width(reduction)),
                    _ => self.total_width(reduction),
                };
                let (parts, neutral) = (
                    self.parts(term.node, width)?,
                    self.neutral(reduction, width),
                );
                let parts = self.masked(&parts, node.members, width, |_| neutral);
                partials[usize::from(term.is_negated)].extend(parts.into_iter().map(|vector| {
                    Partial {
                        vector,
                        width,
                        bounds,
                    }
                }));
            }
        }
        self.code.location = reduction.location;
        let [added, subtracted] = [false, true]
            .map(|it| self.sum_up(index, std::mem::take(&mut partials[usize::from(it)]), it));
        let width = self.total_width(reduction);
        let (vector, is_negated) = match (added, subtracted) {
            (Some(a), Some(b)) => (self.code.lanewise(Sub, a, b, width), false),
            (Some(only), None) | (None, Some(only)) => (only, added.is_none()),
            (None, None) => return Some(()),
        };
        self.combine(
            index,
            Accumulator {
                width,
                extension: None,
                is_negated,
                index: 0,
            },
            vector,
        );
        Some(())
    }

    /// The width at which lanes may wrap, or else hold each term.
    fn total_width(&self, reduction: &Reduction) -> u8 {
        let nodes = || reduction.terms.iter().map(|it| &self.graph.nodes[it.node]);
        let range = nodes()
            .map(|it| it.range)
            .reduce(|a, b| a.union(b))
            .expect("it has a term");
        let bits = match reduction.op {
            _ if reduction.terms.iter().any(|it| it.fused.is_some()) => 32,
            Add | Mul => reduction.demand,
            And | Or | Xor if range.min < 0 => reduction.demand,
            _ => bits_to_hold(range).min(reduction.demand),
        };
        let own = reduction
            .terms
            .iter()
            .map(|it| self.own_width(it.node))
            .zip(nodes());
        own.map(|(width, node)| width.max(self.base_width(node.members)))
            .fold(bytes_for(bits), u8::max)
    }

    /// The reduction's operator on lanes of this width.
    fn operator(&self, reduction: &Reduction, width: u8) -> (Binary, bool) {
        let is_signed = reduction
            .terms
            .iter()
            .any(|it| self.graph.nodes[it.node].range.min < 0);
        let op = match reduction.op {
            MinS if !is_signed && (1..4).contains(&width) => MinU,
            MaxS if !is_signed && (1..4).contains(&width) => MaxU,
            op => op,
        };
        (op, is_signed)
    }

    fn neutral(&mut self, reduction: &Reduction, width: u8) -> Operand {
        let sign = 1 << (8 * if width == 0 { 4 } else { width } - 1);
        let scalar = number(match self.operator(reduction, width).0 {
            Mul => 1,
            And | MinU => u32::MAX,
            MinS => sign - 1,
            MaxS => sign,
            _ => 0,
        });
        if width == 0 {
            scalar
        } else {
            self.code.splat(scalar, width)
        }
    }

    fn total(&mut self, index: usize, accumulator: Accumulator) -> Operand {
        if !self.accumulators.contains(&(index, accumulator)) {
            self.accumulators.push((index, accumulator));
        }
        let neutral = self.neutral(&self.graph.reductions[index], accumulator.width);
        self.current(Key::Total(index, accumulator), |_| neutral)
    }

    fn combine(&mut self, index: usize, accumulator: Accumulator, value: Operand) {
        let (total, width) = (self.total(index, accumulator), accumulator.width);
        let (op, _) = self.operator(&self.graph.reductions[index], width);
        let total = match width {
            _ if total == self.neutral(&self.graph.reductions[index], width) => value,
            0 => self.code.scalar(op, total, value),
            _ => self.code.lanewise(op, total, value, width),
        };
        self.update(Key::Total(index, accumulator), total);
    }

    fn add_scalars(&mut self, index: usize, term: &Term) -> Option<()> {
        self.group.remaining.is_none().then_some(())?;
        for lane in 0..self.group.count * self.graph.nodes[term.node].members {
            let scalar = self.word(term.node, lane)?;
            self.combine(
                index,
                Accumulator {
                    width: 0,
                    extension: None,
                    is_negated: term.is_negated,
                    index: 0,
                },
                scalar,
            );
        }
        Some(())
    }

    fn add_fused(
        &mut self,
        index: usize,
        term: &Term,
        fused: &Fused,
        turn: &mut usize,
    ) -> Option<()> {
        let node = &self.graph.nodes[term.node];
        for part in 0..self.arrangement(node.members, fused.width).len() {
            let width = if fused.result == Type::I32 { 0 } else { 4 };
            // Without a loop, one more total would only be one more to add up.
            let turns = if self.group.header.is_some() {
                MOST_TURNS
            } else {
                1
            };
            let accumulator = Accumulator {
                width,
                extension: None,
                is_negated: term.is_negated,
                index: *turn % turns,
            };
            *turn += 1;
            let total = self.total(index, accumulator);
            let sum = self.apply(fused, part, Some(total), node.location)?;
            match fused.inputs.iter().any(|it| matches!(it, Input::Total)) {
                true => self.update(Key::Total(index, accumulator), sum),
                false => self.combine(index, accumulator, sum),
            }
        }
        Some(())
    }

    /// Combines vectors in the narrowest lanes that hold their sums. Those that can be accumulated
    /// there for the whole loop are; the rest come to the total's width, as one vector.
    fn sum_up(
        &mut self,
        index: usize,
        mut partials: Vec<Partial>,
        is_negated: bool,
    ) -> Option<Operand> {
        let reduction = &self.graph.reductions[index];
        let last = self.total_width(reduction);
        for width in [1, 2, 4].into_iter().filter(|&it| it <= last) {
            let (op, _) = self.operator(reduction, width);
            let mut own: std::collections::VecDeque<_> =
                partials.extract_if(.., |it| it.width == width).collect();
            let mut kept = 0;
            while let Some(a) = own.pop_front() {
                let sum =
                    |b: &Partial| [0, 1].map(|end| a.bounds[end].saturating_add(b.bounds[end]));
                if let Some(b) = own.pop_front_if(|b| {
                    width == last || 8 * u32::from(width) >= reduction.demand || fits(sum(b), width)
                }) {
                    own.push_back(Partial {
                        vector: self.code.lanewise(op, a.vector, b.vector, width),
                        width,
                        bounds: sum(&b),
                    });
                } else if width == last {
                    return Some(a.vector);
                } else if fits(
                    a.bounds
                        .map(|it| it.saturating_mul(self.most_groups.into())),
                    width,
                ) && self.most_groups > 1
                {
                    self.combine(
                        index,
                        Accumulator {
                            width,
                            extension: Some(a.bounds[0] < 0),
                            is_negated,
                            index: kept,
                        },
                        a.vector,
                    );
                    kept += 1;
                } else {
                    let halves = self.halves(a.vector, width, a.bounds[0] < 0);
                    partials.extend(halves.map(|vector| Partial {
                        vector,
                        width: 2 * width,
                        ..a
                    }));
                }
            }
        }
        None
    }

    /// The even and the odd lanes, at twice the width.
    fn halves(&mut self, vector: Operand, width: u8, signed: bool) -> [Operand; 2] {
        [0, width].map(|at| {
            self.code
                .extend_in_lanes(vector, at, width, signed, 2 * width)
        })
    }

    /// All the terms of this total combined, in its own type.
    pub fn finish_total(&mut self, total: Value) -> Operand {
        let own =
            (0..self.graph.reductions.len()).filter(|&it| self.graph.reductions[it].total == total);
        let parts = Vec::from_iter(
            Vec::from_iter(own)
                .into_iter()
                .map(|index| self.finish_reduction(index)),
        );
        let [low, high, ref upper @ ..] = parts[..] else {
            return parts[0];
        };
        let shifted = self.code.scalar(Shl, high, number(HIGH_SHIFT));
        let rest = self.code.scalar(Sub, low, shifted);
        let [high, rest] = [high, rest].map(|it| {
            self.code
                .compute(Op::Convert { signed: true }, &[it], Type::I64)
        });
        let high = self.code.compute(
            Op::Binary(Shl),
            &[high, Operand::Const(Type::I64, HIGH_SHIFT.into())],
            Type::I64,
        );
        let sum = self.code.compute(Op::Binary(Add), &[high, rest], Type::I64);
        upper.iter().fold(sum, |sum, &upper| {
            let mut wide = |op, args: &[Operand]| self.code.compute(op, args, Type::I64);
            let upper = wide(Op::Convert { signed: false }, &[upper]);
            let upper = wide(Op::Binary(Shl), &[upper, Operand::Const(Type::I64, 32)]);
            wide(Op::Binary(Add), &[sum, upper])
        })
    }

    fn finish_reduction(&mut self, index: usize) -> Operand {
        let reduction = &self.graph.reductions[index];
        let last = self.total_width(reduction);
        self.code.location = reduction.location;
        let mut totals = Vec::from_iter(
            self.accumulators
                .iter()
                .filter(|it| it.0 == index)
                .map(|it| (it.1, self.state[&Key::Total(index, it.1)])),
        );
        totals.sort_by_key(|it| it.0.is_negated);
        let (mut vector, mut scalar) = (None, None);
        for (
            Accumulator {
                mut width,
                extension,
                is_negated,
                ..
            },
            mut total,
        ) in totals
        {
            while (1..last).contains(&width) {
                let [even, odd] = self.halves(total, width, extension == Some(true));
                width *= 2;
                total = self.code.lanewise(Add, even, odd, width);
            }
            let op = if is_negated {
                Sub
            } else {
                self.operator(reduction, width).0
            };
            let sum = if width == 0 { &mut scalar } else { &mut vector };
            *sum = Some(
                match sum.or_else(|| is_negated.then(|| self.neutral(reduction, width))) {
                    None => total,
                    Some(before) if width == 0 => self.code.scalar(op, before, total),
                    Some(before) => self.code.lanewise(op, before, total, width),
                },
            );
        }
        let (op, is_signed) = self.operator(reduction, last);
        let reduced = vector.map(|it| {
            let lane = self.code.reduce(op, it, last);
            let extend = Op::Extend {
                signed: true,
                bits: 8 * last,
            };
            if is_signed && last < 4 && !op.is_signed() {
                self.code.compute(extend, &[lane], Type::I32)
            } else {
                lane
            }
        });
        let both = reduced
            .into_iter()
            .chain(scalar)
            .reduce(|a, b| self.code.scalar(reduction.op, a, b));
        both.expect("it has a term")
    }

    /// Gives each variable its next value.
    pub fn advance_variables(&mut self) -> Option<()> {
        for (id, node) in self.graph.live_nodes() {
            if let Kind::Variable(initial) = node.kind {
                let width = self.own_width(id);
                let next = self.parts(node.args[0], width)?;
                let old =
                    Vec::from_iter((0..next.len()).map(|part| self.variable(id, part, initial)));
                for (part, next) in self
                    .masked(&next, 1, width, |part| old[part])
                    .into_iter()
                    .enumerate()
                {
                    self.update(Key::Node(id, part), next);
                }
            }
        }
        Some(())
    }

    /// The final value of each of the selection's parameters.
    pub fn finish_selection(&mut self, selection: &Selection) -> Vec<(Value, Operand)> {
        let (mut results, mut chosen) = (Vec::new(), self.final_words(selection.when));
        let op = if selection.keeps_first { MinS } else { MaxS };
        if let Some((param, node, extreme)) = selection.key {
            let keys = self.final_words(node);
            let best = self.reduce_parts(extreme, &keys);
            chosen = self.where_equal(
                &keys,
                best,
                &chosen,
                if selection.keeps_first { i32::MAX } else { -1 },
            );
            results.push((param, best));
        }
        let (when, iteration) = (
            self.final_words(selection.when),
            self.reduce_parts(op, &chosen),
        );
        for &(param, node) in &selection.payloads {
            let values = self.final_words(node);
            let values = self.where_equal(&when, iteration, &values, 0);
            results.push((param, self.reduce_parts(MaxU, &values)));
        }
        results
    }

    /// A variable's lanes in 32 bits. Spare positions repeat a lane.
    fn final_words(&mut self, id: NodeId) -> Vec<Operand> {
        let (width, group) = (self.own_width(id), self.group);
        self.group.count = if self.most_groups == 1 {
            group.count
        } else {
            self.iterations
        };
        let parts = Vec::from_iter(
            (0..self.arrangement(1, width).len()).map(|part| self.state[&Key::Node(id, part)]),
        );
        let (places, arrangement) = (self.places(&parts, 1, width), self.arrangement(1, 4));
        self.group = group;
        let part = |lanes: &Vec<Option<usize>>| {
            let places = lanes.iter().map(|it| places[it.or(lanes[0])?]).collect();
            self.code.gather(
                &Fields {
                    places,
                    size: width,
                    extension: Some(self.graph.nodes[id].signed),
                },
                4,
            )
        };
        arrangement.iter().map(part).collect()
    }

    fn where_equal(
        &mut self,
        keys: &[Operand],
        key: Operand,
        values: &[Operand],
        otherwise: i32,
    ) -> Vec<Operand> {
        let [key, otherwise] = [key, Operand::i32(otherwise)].map(|it| self.code.splat(it, 4));
        let part = |(&own, &value): (&Operand, &Operand)| {
            let is_equal = self.code.lanewise(Eq, own, key, 4);
            self.code.select(is_equal, value, otherwise, 4)
        };
        keys.iter().zip(values).map(part).collect()
    }

    fn reduce_parts(&mut self, op: Binary, parts: &[Operand]) -> Operand {
        let all = parts
            .iter()
            .copied()
            .reduce(|a, b| self.code.lanewise(op, a, b, 4));
        self.code.reduce(op, all.expect("a variable has a part"), 4)
    }
}
