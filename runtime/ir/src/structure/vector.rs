//! The operations on vectors: their types and what they compute.
//!
//! They describe a computation, not a tile. Lowering selects each one where some operation of the
//! instruction set means the same, and expands it into others elsewhere, so a reader or a pass may
//! produce any of them at any shape. A vector is also loaded, stored, copied, passed, bitcast and
//! chosen by `Op::Select` as a scalar is.

use super::operator::{Binary, FloatBinary};
use super::types::{Lanes, Type, sign_extend};
use std::sync::Arc;

/// Shapes come from the types of the operands and the result. A scalar operand is an `I32`, of
/// which a lane takes the low bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    /// `[x0, x1, ..]`: a scalar for each lane. This is also how a constant is written.
    Build,
    /// `[x]`: the scalar in every lane.
    Splat,
    /// `[vector]`: one lane, zero-extended to an `I32`.
    Extract(u8),
    /// `[vector, x]`: the vector with one lane replaced.
    Insert(u8),
    /// `[a, b]`, lane by lane. A comparison gives 1 or 0 in each lane.
    Binary(Binary),
    /// `[a, b]`, whose lanes of 32 bits are read as floats. A comparison gives 1 or 0 in each.
    Float(FloatBinary),
    /// `[condition, a, b]`: the lane of `a` where that of the condition is not 0, else that of `b`.
    Select,
    /// `[a]` or `[a, b]`: the listed lanes, where those of `b` are numbered after those of `a`.
    Shuffle(Arc<[u8]>),
    /// `[vector, indices]`: in each lane, the one that the index there names, modulo their count.
    Permute,
    /// `[vector]`: the lanes from `first` on, extended to the result's wider ones.
    Widen { signed: bool, first: u8 },
    /// `[a]` or `[a, b]`: the lanes of `a` and then of `b`, truncated to the result's narrower ones.
    Narrow,
    /// `[vector]`: all lanes combined at their own width, and extended to an `I32` by the
    /// operator's sign. The operator is one that [`Binary::can_reduce`].
    Reduce(Binary),
}

impl VectorOp {
    pub fn is_well_typed(&self, args: &[Type], result: Type) -> bool {
        let are = |count: usize, ty: Type| args.len() == count && args.iter().all(|&it| it == ty);
        let is_one_or_two = || are(1, args[0]) || are(2, args[0]);
        match (self, args.first().and_then(|ty| ty.lanes()), result.lanes()) {
            (Self::Build, _, Some(to)) => are(to.count.into(), Type::I32),
            (Self::Splat, _, Some(_)) => are(1, Type::I32),
            (&Self::Extract(lane), Some(from), _) => {
                args.len() == 1 && result == Type::I32 && lane < from.count
            }
            (&Self::Insert(lane), _, Some(to)) => args == [result, Type::I32] && lane < to.count,
            (Self::Binary(_) | Self::Permute, _, Some(_)) => are(2, result),
            (Self::Float(_), _, Some(to)) => are(2, result) && to.bits == 32,
            (Self::Select, _, Some(_)) => are(3, result),
            (Self::Shuffle(lanes), Some(from), Some(to)) => {
                is_one_or_two()
                    && (from.bits, lanes.len()) == (to.bits, to.count.into())
                    && lanes
                        .iter()
                        .all(|&it| usize::from(it / from.count) < args.len())
            }
            (&Self::Widen { first, .. }, Some(from), Some(to)) => {
                args.len() == 1
                    && from.bits < to.bits
                    && first.saturating_add(to.count) <= from.count
            }
            (Self::Narrow, Some(from), Some(to)) => {
                is_one_or_two() && from.bits > to.bits && to.count == from.count * args.len() as u8
            }
            (Self::Reduce(op), Some(_), _) => {
                args.len() == 1 && result == Type::I32 && op.can_reduce()
            }
            _ => false,
        }
    }

    /// The result, given the first operand's type and the result's. `None` for a division by zero.
    pub fn compute(&self, from: Type, to: Type, args: &[u128]) -> Option<u128> {
        let shape: Lanes = from.lanes().or(to.lanes())?;
        let bits = u32::from(shape.bits);
        let get = |operand: usize, lane: u8| shape.get(args[operand], lane);
        let concatenated = |lane: u8| get(usize::from(lane / shape.count), lane % shape.count);
        let extended = |number: u64, signed: bool| match signed {
            true => (sign_extend(number, bits) as u32).into(),
            false => number,
        };
        let lane = |k: u8| {
            Some(match *self {
                Self::Build => args[usize::from(k)] as u64,
                Self::Splat => args[0] as u64,
                Self::Extract(lane) => get(0, lane),
                Self::Insert(lane) if lane == k => args[1] as u64,
                Self::Insert(_) | Self::Narrow => concatenated(k),
                Self::Binary(op) => op.apply(bits, get(0, k), get(1, k))?,
                Self::Float(op) => op.apply(bits, get(0, k), get(1, k)),
                Self::Select => get(if get(0, k) != 0 { 1 } else { 2 }, k),
                Self::Shuffle(ref lanes) => concatenated(lanes[usize::from(k)]),
                Self::Permute => get(0, get(1, k) as u8 % shape.count),
                Self::Widen { signed, first } => extended(get(0, first + k), signed),
                Self::Reduce(op) => {
                    let combine = |total, lane| op.apply(bits, total, get(0, lane));
                    extended(
                        (1..shape.count).try_fold(get(0, 0), combine)?,
                        op.is_signed(),
                    )
                }
            })
        };
        match to.lanes() {
            Some(to) => Some(to.pack((0..to.count).map(lane).collect::<Option<Vec<_>>>()?)),
            None => lane(0).map(u128::from),
        }
    }
}
