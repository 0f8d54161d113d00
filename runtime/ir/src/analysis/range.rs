//! A set of integers, described both by a signed interval and by the bits that are known.
//!
//! Each description is tightened by the other: a value in `0..=99` has 25 known leading zeros, and a
//! multiple of 4 below 100 is at most 96. Every operation here gives a superset of the true results.

use crate::{Binary, Op, Type, Unary, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// 32 or 64.
    width: u32,
    pub min: i64,
    pub max: i64,
    /// The bits that may be 1.
    pub possible: u64,
    /// The bits that are 1.
    pub certain: u64,
}

impl Range {
    /// Every value of the type. Only integer types have narrower ranges.
    pub fn full(ty: Type) -> Self {
        Self::of_width(if ty == Type::I32 { 32 } else { 64 })
    }

    pub fn constant(ty: Type, bits: u64) -> Self {
        Self::full(ty).with_bits(bits, bits)
    }

    /// The `I32`s that leave the remainder `offset` when divided by a power of two.
    pub fn aligned(alignment: u32, offset: i32) -> Self {
        let low = u64::from(alignment.max(1) - 1);
        let certain = offset as u64 & low;
        Self::of_width(32).with_bits(!low | certain, certain)
    }

    /// The integers of this many bits, extended to an `I32`.
    pub fn extended(signed: bool, bits: u32) -> Self {
        let min = if signed { -1 << (bits - 1) } else { 0 };
        Self::of_width(32).with_bounds(min, min + (1 << bits) - 1)
    }

    fn of_width(width: u32) -> Self {
        Range {
            width,
            min: i64::MIN >> (64 - width),
            max: i64::MAX >> (64 - width),
            possible: low_bits(width),
            certain: 0,
        }
    }

    pub fn as_constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min as u64 & low_bits(self.width))
    }

    pub fn is_within(self, other: Range) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    /// How many of the lowest bits are sure to be 0.
    pub fn trailing_zeros(self) -> u32 {
        self.possible.trailing_zeros().min(self.width)
    }

    /// The remainder that all members leave when divided by a power of two, if they leave the same.
    pub fn remainder(self, divisor: u32) -> Option<u32> {
        let low = u64::from(divisor - 1);
        ((self.possible ^ self.certain) & low == 0).then_some((self.certain & low) as u32)
    }

    pub fn union(self, other: Range) -> Self {
        Range {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            possible: self.possible | other.possible,
            certain: self.certain & other.certain,
            ..self
        }
    }

    /// A range that holds `self` and `grown`, and that is large enough to end an iteration soon. A
    /// bound that has moved goes to the same bound of `limit`, or else all the way.
    pub fn widen(self, grown: Range, limit: Range) -> Self {
        let (full, grown) = (Self::of_width(self.width), self.union(grown));
        let mins = [self.min, limit.min]
            .into_iter()
            .find(|&it| it <= grown.min);
        let maxes = [self.max, limit.max]
            .into_iter()
            .find(|&it| it >= grown.max);
        let changed = (self.possible ^ grown.possible) | (self.certain ^ grown.certain);
        let kept = low_bits(changed.trailing_zeros());
        full.with_bits(grown.possible | !kept, grown.certain & kept)
            .with_bounds(
                mins.unwrap_or(full.min).into(),
                maxes.unwrap_or(full.max).into(),
            )
    }

    /// The members `x` for which `x op other` can hold.
    pub fn satisfying(self, op: Binary, other: Range) -> Self {
        use Binary::*;
        let [min, max, low, high] = [self.min, self.max, other.min, other.max].map(i128::from);
        match op {
            Eq => self.with_bounds(low, high),
            Ne if low == high && max == high => self.with_bounds(min, high - 1),
            Ne if low == high && min == low => self.with_bounds(low + 1, max),
            LtS => self.with_bounds(min, high - 1),
            LeS => self.with_bounds(min, high),
            GtS => self.with_bounds(low + 1, max),
            GeS => self.with_bounds(low, max),
            LtU if low >= 0 => self.with_bounds(0, high - 1),
            LeU if low >= 0 => self.with_bounds(0, high),
            _ => self,
        }
    }

    /// The result of a comparison, if it is the same for all members.
    pub fn decide(self, op: Binary, other: Range) -> Option<bool> {
        use Binary::*;
        let (a, b) = match op {
            LtU | LeU | GtU | GeU => (self.unsigned(), other.unsigned()),
            _ => (self.signed(), other.signed()),
        };
        let conflicts = self.certain & !other.possible != 0 || other.certain & !self.possible != 0;
        let (always, never) = match op {
            Eq => (
                a[0] == b[1] && a[1] == b[0],
                a[1] < b[0] || b[1] < a[0] || conflicts,
            ),
            LtS | LtU => (a[1] < b[0], a[0] >= b[1]),
            LeS | LeU => (a[1] <= b[0], a[0] > b[1]),
            _ => return self.decide(op.negated()?, other).map(|holds| !holds),
        };
        (always != never).then_some(always)
    }

    /// The results of an operation of type `ty`, given the range of each operand by its position.
    pub fn of_result(op: &Op, ty: Type, arg: impl Fn(usize) -> Range) -> Self {
        let full = Self::full(ty);
        match *op {
            _ if !matches!(ty, Type::I32 | Type::I64) => full,
            // A division must not fold to a constant, which would lose its fault.
            Op::Binary(op) if op.is_division() => {
                arg(0).apply(op, arg(1)).union(full.with_bounds(0, 1))
            }
            Op::Binary(op) => arg(0).apply(op, arg(1)),
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::Popcount) => {
                full.with_bounds(0, 32)
            }
            Op::Unary(op) => {
                let [possible, certain] = [arg(0).possible, arg(0).certain];
                full.with_bits(op.apply(32, possible), op.apply(32, certain))
            }
            Op::Float(op) if op.is_comparison() => full.with_bounds(0, 1),
            Op::Select => arg(1).union(arg(2)),
            Op::Extend { signed, bits } => Self::extended(signed, bits.into()),
            Op::Load(access) | Op::GuardedLoad(access) if access.bytes < 4 => {
                Self::extended(access.signed, 8 * u32::from(access.bytes))
            }
            // A 32-bit operand is an `I32`, since other types have the full 64-bit range.
            Op::Convert { signed } if arg(0).width == 32 => {
                let [min, max] = if signed {
                    arg(0).signed()
                } else {
                    arg(0).unsigned()
                };
                full.with_result(min, max)
            }
            _ => full,
        }
    }

    pub fn apply(self, op: Binary, other: Range) -> Self {
        use Binary::*;
        let (a, b, full) = (self, other, Self::of_width(self.width));
        if op.is_comparison() {
            let known = a.decide(op, b).map(i128::from);
            return Self::of_width(32).with_bounds(known.unwrap_or(0), known.unwrap_or(1));
        }
        let ([a0, a1], [b0, b1]) = (a.signed(), b.signed());
        let count = b.as_constant().map(|count| count as u32 % a.width);
        match (op, count) {
            (Add, _) => full.with_result(a0 + b0, a1 + b1).with_low_bits(op, a, b),
            (Sub, _) => full.with_result(a0 - b1, a1 - b0).with_low_bits(op, a, b),
            (Mul, _) => {
                let [p, q, r, s] = [a0 * b0, a0 * b1, a1 * b0, a1 * b1];
                let zeros = low_bits(a.trailing_zeros() + b.trailing_zeros());
                full.with_result(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
                    .with_bits(!zeros, 0)
            }
            (And, _) => full.with_bits(a.possible & b.possible, a.certain & b.certain),
            (Or, _) => full.with_bits(a.possible | b.possible, a.certain | b.certain),
            (Xor, _) => full.with_bits(a.possible | b.possible, 0),
            (Shl, Some(count)) => full
                .with_result(a0 << count, a1 << count)
                .with_bits(a.possible << count, a.certain << count),
            (ShrS, Some(count)) => full.with_bounds(a0 >> count, a1 >> count),
            (ShrU, Some(count)) => full.with_bits(a.possible >> count, a.certain >> count),
            (RotateLeft | RotateRight, Some(count)) => {
                let rotated = |bits| op.apply(a.width, bits, count.into()).unwrap_or(bits);
                full.with_bits(rotated(a.possible), rotated(a.certain))
            }
            (MinS, _) => full.with_bounds(a0.min(b0), a1.min(b1)),
            (MaxS, _) => full.with_bounds(a0.max(b0), a1.max(b1)),
            (MinU, _) => full.with_result(0, a.unsigned()[1].min(b.unsigned()[1])),
            (MaxU, _) => a.union(b),
            // If-conversion may replace a divisor by 1, so its lower bound must not count.
            (DivU | ShrU, _) => full.with_result(0, a.unsigned()[1]),
            (DivS | ShrS, _) if a0 >= 0 && b0 >= 0 => full.with_bounds(0, a1),
            (RemU, _) => full.with_result(0, a.unsigned()[1].min(b.unsigned()[1] - 1)),
            (RemS, _) => {
                let most = b0.abs().max(b1.abs()) - 1;
                full.with_bounds(a0.min(0).max(-most), a1.max(0).min(most))
            }
            _ => full,
        }
    }

    fn signed(self) -> [i128; 2] {
        [self.min.into(), self.max.into()]
    }

    fn unsigned(self) -> [i128; 2] {
        match self.signed() {
            [min, max] if min >= 0 => [min, max],
            [min, max] if max < 0 => [min, max].map(|bound| bound + (1 << self.width)),
            _ => [self.certain.into(), self.possible.into()],
        }
    }

    /// Narrows to the bounds of an exact result, unless that result may wrap.
    fn with_result(self, min: i128, max: i128) -> Self {
        let [least, greatest] = Self::of_width(self.width).signed();
        match least <= min && max <= greatest {
            true => self.with_bounds(min, max),
            false => self,
        }
    }

    /// A sum's or a difference's low bits are known as far as those of both operands are.
    fn with_low_bits(self, op: Binary, a: Range, b: Range) -> Self {
        let unknown = (a.possible ^ a.certain) | (b.possible ^ b.certain);
        let known = low_bits(unknown.trailing_zeros());
        let bits = op.apply(self.width, a.certain, b.certain).unwrap_or(0) & known;
        self.with_bits(bits | !known, bits)
    }

    fn with_bits(mut self, possible: u64, certain: u64) -> Self {
        self.possible &= possible;
        self.certain |= certain & low_bits(self.width);
        let sign = 1 << (self.width - 1);
        let min = sign_extend(self.certain | self.possible & sign, self.width);
        let max = sign_extend(self.possible & !sign | self.certain & sign, self.width);
        self.with_bounds(min.into(), max.into())
    }

    /// An empty result can only come from code that never runs, so then nothing is narrowed.
    fn with_bounds(self, min: i128, max: i128) -> Self {
        let unit = 1 << self.trailing_zeros();
        let min = (min.max(self.min.into()) + unit - 1) & -unit;
        let max = max.min(self.max.into()) & -unit;
        if min > max {
            return self;
        }
        let (min, max) = (min as i64, max as i64);
        // All members start with the bits that the two bounds have in common.
        let varying = low_bits(64 - (min ^ max).leading_zeros());
        Range {
            min,
            max,
            possible: self.possible & (min as u64 | varying),
            certain: self.certain | min as u64 & !varying & low_bits(self.width),
            ..self
        }
    }
}

/// A mask of this many low bits, or of all 64.
pub fn low_bits(count: u32) -> u64 {
    !u64::MAX.checked_shl(count).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    fn holds(range: Range, bits: u64) -> bool {
        (range.min..=range.max).contains(&sign_extend(bits, range.width))
            && bits & !range.possible == 0
            && range.certain & !bits == 0
    }

    /// A few numbers near one where arithmetic wraps, and their range.
    fn sample(rng: &mut Rng, ty: Type) -> (Vec<u64>, Range) {
        let top = 1 << (ty.bits() - 1);
        let around = [0, 0, 1 << 8, 1 << 16, top >> 1, top, rng.u64(..)][rng.usize(..7)];
        let (spread, shift, count) = (1 << rng.u8(..7), rng.u8(..3), rng.usize(1..4));
        let near = |_| around.wrapping_add_signed(rng.i64(-spread..spread) << shift);
        let members: Vec<_> = (0..count)
            .map(near)
            .map(|it| it & low_bits(ty.bits()))
            .collect();
        let ranges = members.iter().map(|&bits| Range::constant(ty, bits));
        let range = ranges.reduce(Range::union).unwrap();
        (members, range)
    }

    #[test]
    fn a_range_holds_every_true_result() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..5000 {
            let ty = [Type::I32, Type::I64][rng.usize(..2)];
            let [(xs, a), (ys, b), (_, limit)] = [(); 3].map(|()| sample(&mut rng, ty));
            let (x, y) = (xs[rng.usize(..xs.len())], ys[rng.usize(..ys.len())]);
            let wide = a.widen(b, limit);
            assert!(holds(wide, x) && holds(wide, y), "{a:?} {b:?} {wide:?}");
            for (op, a) in Binary::ALL.iter().flat_map(|&op| [(op, a), (op, wide)]) {
                let Some(result) = op.apply(ty.bits(), x, y) else {
                    continue;
                };
                assert!(holds(a.apply(op, b), result), "{x} {op:?} {y}: {a:?} {b:?}");
                if op.is_comparison() && result == 1 {
                    assert!(holds(a.satisfying(op, b), x), "{x} {op:?} {y}: {a:?} {b:?}");
                }
            }
        }
    }
}
