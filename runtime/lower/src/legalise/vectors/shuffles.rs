//! Shuffles by constant lane numbers, and the operations that are made of them.

use super::Expander;
use crate::cuts::{Cone, Goal};
use crate::legalise::instruction::write_instruction;
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Lanes, Op, Operand, TileOp, Type, VectorOp};

/// So few lanes are reduced sooner as scalars than by shuffles.
const LANES_REDUCED_AS_SCALARS: u8 = 2;

/// For each lane of a result, the lane of one vector that it takes, if it takes any.
type Picks = [Option<u8>];

/// How a vector's lanes get to their places.
#[derive(Clone, Copy, PartialEq)]
enum Motion {
    Stay,
    /// By so many bits, within the lanes of this shape.
    Shift(Binary, Lanes, u8),
    Permute,
}

impl Expander<'_, '_> {
    /// A shape at which the tile can permute the lanes of `from` into `count` lanes. Its lanes
    /// are bytes if the tile cannot move wider ones.
    fn permutable_shape(&mut self, from: Lanes, count: u8) -> Option<Lanes> {
        [from.bits, 8].into_iter().find_map(|bits| {
            let count = from.count.max(count) * (from.bits / bits);
            self.native_shape(&VectorOp::Permute, Lanes { count, bits })
        })
    }

    pub(super) fn shuffle(&mut self, sources: &[Operand], lanes: &[u8]) -> Operand {
        let from = self.shape(sources[0]);
        let count = lanes.len() as u8;
        let to = Lanes { count, ..from };
        let pick = |k: u8| {
            let lane = lanes[usize::from(k)];
            (sources[usize::from(lane / from.count)], lane % from.count)
        };
        let has_scalars = (0..count).all(|k| self.built.contains_key(&pick(k).0));
        let Some(shape) = self.permutable_shape(from, count).filter(|_| !has_scalars) else {
            return self.by_lane(to, |this, k| this.lane(pick(k).0, pick(k).1, None));
        };
        let parts = from.bits / shape.bits;
        let picks_of = |source: Operand| {
            let part = |k: u8| {
                let (own, lane) = (k / parts < count).then(|| pick(k / parts))?;
                (own == source).then_some(lane * parts + k % parts)
            };
            Vec::from_iter((0..shape.count).map(part))
        };
        let first = pick(0).0;
        let a = self.cast(first, shape);
        let result = match (0..count).map(|k| pick(k).0).find(|&it| it != first) {
            Some(other) => {
                let b = self.cast(other, shape);
                self.merged([a, b], [&picks_of(first), &picks_of(other)])
            }
            None => self.moved(a, &picks_of(first)),
        };
        self.cast(result, to)
    }

    fn motion(&mut self, shape: Lanes, picks: &Picks) -> Motion {
        let moves = || {
            (0u8..)
                .zip(picks)
                .filter_map(|(to, from)| Some(((*from)?, to)))
        };
        let Some((from, to)) = moves().find(|(from, to)| from != to) else {
            return Motion::Stay;
        };
        let op = if from < to { Binary::Shl } else { Binary::ShrU };
        for bits in [32, 16].into_iter().filter(|&it| it > shape.bits) {
            let group = bits / shape.bits;
            if moves().all(|it| it.0 + to == it.1 + from && it.0 / group == it.1 / group)
                && let Some(wide) = Lanes::new(shape.total_bits() / u32::from(bits), bits.into())
                && self.is_native(&VectorOp::Binary(op), wide, wide.into())
            {
                return Motion::Shift(op, wide, from.abs_diff(to) * shape.bits);
            }
        }
        Motion::Permute
    }

    /// The lanes that take nothing may hold anything.
    fn moved(&mut self, vector: Operand, picks: &Picks) -> Operand {
        let shape = self.shape(vector);
        match self.motion(shape, picks) {
            Motion::Stay => vector,
            Motion::Shift(op, wide, bits) => {
                let wide = self.cast(vector, wide);
                let shifted = self.with_number(op, wide, bits.into());
                self.cast(shifted, shape)
            }
            Motion::Permute => {
                // One index in all lanes is an immediate.
                let spare = picks.iter().flatten().next().copied().unwrap_or(0);
                let indices = self.constant(shape, |k| picks[usize::from(k)].unwrap_or(spare));
                self.emit(VectorOp::Permute, &[vector, indices], shape.into())
            }
        }
    }

    /// No lane takes from both sources.
    fn merged(&mut self, sources: [Operand; 2], picks: [&Picks; 2]) -> Operand {
        let shape = self.shape(sources[0]);
        let motions = picks.map(|it| self.motion(shape, it));
        let either = Vec::from_iter(picks[0].iter().zip(picks[1]).map(|(a, b)| a.or(*b)));
        let is_wanted = |side: usize, lane: u8| picks[side].contains(&Some(lane));
        let collides = (0..shape.count).any(|k| is_wanted(0, k) && is_wanted(1, k));
        if motions != [Motion::Stay; 2]
            && let Some(permuted) = self.permuted_together(sources, picks)
        {
            return permuted;
        } else if !collides && !motions.contains(&Motion::Stay) {
            let selected = self.selected(sources, |k| is_wanted(0, k));
            return self.moved(selected, &either);
        }
        // Two permutations share their indices.
        let picks_of = |side: usize| match motions[side] {
            Motion::Permute => &either,
            _ => picks[side],
        };
        let moved = [0, 1].map(|side| self.moved(sources[side], picks_of(side)));
        self.selected(moved, |k| picks[0][usize::from(k)].is_some())
    }

    fn selected(&mut self, [a, b]: [Operand; 2], takes_first: impl Fn(u8) -> bool) -> Operand {
        let shape = self.shape(a);
        let mask = self.constant(shape, |k| takes_first(k).into());
        self.emit(VectorOp::Select, &[mask, a, b], shape.into())
    }

    /// By one instruction that takes both sources and a vector of indices.
    fn permuted_together(&mut self, sources: [Operand; 2], picks: [&Picks; 2]) -> Option<Operand> {
        let (shape, target) = (self.shape(sources[0]), self.rules.target);
        let joined = (picks[0].iter().zip(picks[1]))
            .map(|(a, b)| a.or(b.map(|it| it + shape.count)).unwrap_or(0));
        let found = self.rules.permuters.find(shape, &Vec::from_iter(joined))?;
        let indices = self.by_lane(found.shape, |_, k| {
            number(found.indices[usize::from(k)].into())
        });
        let mut args = sources.map(|it| self.in_register(it, found.shape)).to_vec();
        args.insert(found.index_operand, indices);
        let op = TileOp::of(target.isa.operation(found.opcode), found.data_type);
        let permuted = self.writer.compute(Op::Tile(op), &args, found.shape.into());
        Some(self.cast(permuted, shape))
    }

    /// An operation of the tile would take a constant for an immediate.
    fn in_register(&mut self, vector: Operand, shape: Lanes) -> Operand {
        match self.cast(vector, shape) {
            value @ Operand::Value(_) => value,
            constant => self.writer.compute(Op::Copy, &[constant], shape.into()),
        }
    }

    pub(super) fn widen(&mut self, vector: Operand, signed: bool, first: u8, to: Lanes) -> Operand {
        let from = self.shape(vector);
        let ratio = to.bits / from.bits;
        let (cut, number) = match signed {
            true => (Binary::ShrS, (to.bits - from.bits).into()),
            false => (Binary::And, (1 << from.bits) - 1),
        };
        let widen_lowest = VectorOp::Widen { signed, first: 0 };
        let can_shuffle = self.permutable_shape(from, to.count * ratio).is_some();
        if can_shuffle && self.is_native(&widen_lowest, from, to.into()) {
            let lanes = (0..from.count).map(|k| (first + k) % from.count);
            let lowered = self.shuffle(&[vector], &Vec::from_iter(lanes));
            self.emit(widen_lowest, &[lowered], to.into())
        } else if can_shuffle && self.native_shape(&VectorOp::Binary(cut), to).is_some() {
            // Each wide lane is filled with copies of its narrow one, and all but one are cut off.
            let lanes = (0..to.count * ratio).map(|k| first + k / ratio);
            let copies = self.shuffle(&[vector], &Vec::from_iter(lanes));
            let copies = self.cast(copies, to);
            self.with_number(cut, copies, number)
        } else {
            self.by_lane(to, |this, k| this.lane(vector, first + k, Some(signed)))
        }
    }

    pub(super) fn narrow(&mut self, sources: &[Operand], to: Lanes) -> Operand {
        let from = self.shape(sources[0]);
        let ratio = from.bits / to.bits;
        let count = from.count * ratio;
        let pieces = Lanes { count, ..to };
        if self.permutable_shape(pieces, to.count).is_none() {
            let source = |k: u8| sources[usize::from(k / from.count)];
            return self.by_lane(to, |this, k| this.lane(source(k), k % from.count, None));
        }
        let sources: Vec<_> = sources.iter().map(|&it| self.cast(it, pieces)).collect();
        self.shuffle(&sources, &Vec::from_iter((0..to.count).map(|k| k * ratio)))
    }

    /// Combines the upper half of the remaining lanes with the lower, until one is left.
    pub(super) fn reduce(&mut self, op: Binary, mut vector: Operand) -> Operand {
        let shape = self.shape(vector);
        if shape.bits < 32
            && let Some(total) = self.reduced_at_once(op, vector)
        {
            return total;
        }
        let mut count = shape.count;
        while count > 1
            && shape.count > LANES_REDUCED_AS_SCALARS
            && self.permutable_shape(shape, count).is_some()
            && self.native_shape(&VectorOp::Binary(op), shape).is_some()
        {
            count /= 2;
            let lanes = (0..shape.count).map(|k| count + k % count);
            let upper = self.shuffle(&[vector], &Vec::from_iter(lanes));
            vector = self.emit(VectorOp::Binary(op), &[vector, upper], shape.into());
        }
        let (signed, bits) = (op.is_signed(), shape.bits);
        let terms = (0..count)
            .map(|k| self.lane(vector, k, Some(signed)))
            .collect();
        let total = self.combine(op, terms);
        match op {
            Binary::Add | Binary::Mul if bits < 32 => {
                self.scalar(Op::Extend { signed, bits }, &[total])
            }
            _ => total,
        }
    }

    /// An instruction may add up narrow lanes to a wider sum, whose low bits are the same.
    fn reduced_at_once(&mut self, op: Binary, vector: Operand) -> Option<Operand> {
        let Lanes { bits, .. } = self.shape(vector);
        let mut cone = Cone::new(Goal::LowBytes(bits / 8));
        let leaf = cone.unknown(self.shape(vector).into());
        cone.step(Op::Vector(VectorOp::Reduce(op)), &[leaf], Type::I32);
        let found = self
            .rules
            .matcher
            .computation(&cone, |it| !it.uses_state())?;
        let total = write_instruction(&mut self.writer, &found.form, &found.inputs(&[vector]));
        let (total, signed) = (self.cast(total, Type::I32), op.is_signed());
        Some(self.scalar(Op::Extend { signed, bits }, &[total]))
    }
}
