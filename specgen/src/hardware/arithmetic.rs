//! The operators of meanings as circuits, in the narrowest lanes that their inputs allow.

use super::bits::{
    Bit, Bits, Signal, ZERO, constant, resized, signed_width, slice, unsigned_width, value_of,
    wires,
};
use super::circuit::{Circuit, Lanes, Setting, Step, complete, lane_size, widest};
use super::operator::{OperatorKind, mode};
use bowyer_model::{BinaryOp, Comparison, DataType, UnaryOp, convert};

/// How some low bits of a lane give all of them.
#[derive(Clone, Copy)]
struct Extension {
    bits: usize,
    is_signed: bool,
}

impl Extension {
    /// The one that takes the smaller lanes.
    fn shorter(unsigned: usize, signed: usize) -> Self {
        let is_signed = lane_size(signed) < lane_size(unsigned);
        let bits = if is_signed { signed } else { unsigned };
        Extension { bits, is_signed }
    }

    /// One that holds both sides, in which they are ordered as their type orders them.
    fn ordering(element: DataType, a: &[Bits], b: &[Bits]) -> Self {
        let both = |width| widest(a, width).max(widest(b, width));
        let (unsigned, signed) = (both(unsigned_width), both(signed_width));
        let is_signed = element.is_signed() && lane_size(signed) <= lane_size(unsigned);
        let bits = if is_signed { signed } else { unsigned };
        Extension { bits, is_signed }
    }

    fn apply(self, lanes: Lanes, size: usize) -> Lanes {
        let extended = |it: Bits| resized(&it[..self.bits.min(it.len())], size, self.is_signed);
        lanes.into_iter().map(extended).collect()
    }
}

fn size_of(element: DataType) -> usize {
    element.bits() as usize
}

fn number(bits: &[Bit]) -> Option<u64> {
    value_of(bits).map(|it| it as u64)
}

fn zeros_like(lanes: &[Bits]) -> Lanes {
    vec![vec![ZERO; lanes[0].len()]; lanes.len()]
}

impl Circuit {
    pub fn unary(&mut self, op: UnaryOp, element: DataType, a: &[Bits]) -> Lanes {
        let size = size_of(element);
        let folded = a.iter().map(|a| wired_unary(op, element, a)).collect();
        complete(folded, [a], |[a]| {
            let (kind, mode, most) = match op {
                UnaryOp::Neg => return self.binary(BinaryOp::Sub, element, &zeros_like(a), a),
                UnaryOp::Abs => {
                    let setting = Setting::new(OperatorKind::Adder, mode::ABS, size).signed(true);
                    return self.lanewise(setting, &[&zeros_like(a), a], 0);
                }
                UnaryOp::Sqrt => (OperatorKind::FloatRoot, mode::ONLY, size),
                UnaryOp::LeadingZeros => (OperatorKind::Counter, mode::LEADING_ZEROS, 7),
                UnaryOp::TrailingZeros => (OperatorKind::Counter, mode::TRAILING_ZEROS, 7),
                UnaryOp::Popcount => (OperatorKind::Counter, mode::POPCOUNT, 7),
                UnaryOp::Not | UnaryOp::BitReverse | UnaryOp::ByteSwap => {
                    unreachable!("it is wired")
                }
            };
            let results = self.lanewise(Setting::new(kind, mode, size), &[a], 0);
            Extension::shorter(most, most).apply(results, size)
        })
    }

    /// A division by 0 gives any value.
    pub fn binary(&mut self, op: BinaryOp, element: DataType, a: &[Bits], b: &[Bits]) -> Lanes {
        use BinaryOp::*;
        let size = size_of(element);
        if matches!(op, And | Or | Xor) {
            let all = self.logic(op, &a.concat(), &b.concat());
            return all.chunks(size).map(Vec::from).collect();
        }
        let folded = a
            .iter()
            .zip(b)
            .map(|(a, b)| wired_binary(op, element, a, b));
        complete(folded.collect(), [a, b], |[a, b]| {
            let setting = |kind| Setting::new(kind, mode::of_binary(op), size);
            let typed = |kind| setting(kind).signed(element.is_signed());
            let (setting, output) = match (op, element.is_float()) {
                (Mul, true) => (setting(OperatorKind::FloatMultiplier), 0),
                (Div, true) => (setting(OperatorKind::FloatDivider), 0),
                (Min | Max, true) => (setting(OperatorKind::FloatComparator), 0),
                (_, true) => (setting(OperatorKind::FloatAdder), 0),
                (Add | Sub, _) => return self.sum(op, size, a, b),
                (Mul, _) => return self.product(size, a, b),
                (Min | Max, _) => {
                    let range = Extension::ordering(element, a, b);
                    let size = lane_size(range.bits);
                    let setting = Setting::new(OperatorKind::Adder, mode::of_binary(op), size);
                    let chosen = self.lanewise(setting.signed(range.is_signed), &[a, b], 0);
                    return range.apply(chosen, size_of(element));
                }
                (MulHigh, _) => (typed(OperatorKind::Multiplier), 1),
                (Div | Rem, _) => (typed(OperatorKind::Divider), u8::from(op == Rem)),
                (AddSat | SubSat, _) => (typed(OperatorKind::Adder), 0),
                (Shr | ShrRound, _) => (typed(OperatorKind::Shifter), 0),
                _ => (setting(OperatorKind::Shifter), 0),
            };
            self.lanewise(setting, &[a, b], output)
        })
    }

    fn sum(&mut self, op: BinaryOp, size: usize, a: &[Bits], b: &[Bits]) -> Lanes {
        let carried = |width| (widest(a, width).max(widest(b, width)) + 1).min(size);
        let unsigned = if op == BinaryOp::Add {
            carried(unsigned_width)
        } else {
            size
        };
        let signed = carried(signed_width);
        let is_signed = signed < unsigned;
        let bits = signed.min(unsigned);
        let setting = Setting::new(OperatorKind::Adder, mode::of_binary(op), lane_size(bits));
        Extension { bits, is_signed }.apply(self.lanewise(setting, &[a, b], 0), size)
    }

    /// The product of extended values is both halves of a narrower multiplication.
    fn product(&mut self, size: usize, a: &[Bits], b: &[Bits]) -> Lanes {
        let both = |width| widest(a, width).max(widest(b, width));
        let Extension { bits, is_signed } =
            Extension::shorter(both(unsigned_width), both(signed_width));
        let width = if is_signed {
            signed_width
        } else {
            unsigned_width
        };
        let (half, bits) = (
            lane_size(bits),
            (widest(a, width) + widest(b, width)).min(size),
        );
        let setting = |mode| Setting::new(OperatorKind::Multiplier, mode, half);
        let product = if bits <= half {
            self.lanewise(setting(mode::ONLY), &[a, b], 0)
        } else {
            let setting = setting(mode::HIGH_HALF).signed(is_signed);
            let [low, high] = [0, 1].map(|output| self.lanewise(setting, &[a, b], output));
            (low.into_iter()
                .zip(high)
                .map(|(low, high)| [low, high].concat()))
            .collect()
        };
        Extension { bits, is_signed }.apply(product, size)
    }

    /// A bit for each lane. `element` is the type of both sides.
    pub fn compare(&mut self, op: Comparison, element: DataType, a: &[Bits], b: &[Bits]) -> Bits {
        use Comparison::*;
        let is_zero = |lanes: &[Bits]| widest(lanes, unsigned_width) == 0;
        if element == DataType::Word || is_zero(b) && matches!(op, Eq | Ne) && !element.is_float() {
            let difference = self.binary(BinaryOp::Xor, element, a, b);
            let differs = self.nonzero(&difference).into_iter();
            return differs.map(|it| if op == Eq { !it } else { it }).collect();
        }
        let folded = a.iter().zip(b).map(|(a, b)| {
            let sign = if element.is_signed() {
                a[a.len() - 1]
            } else {
                ZERO
            };
            match (number(a), number(b), op) {
                (Some(a), Some(b), _) => Some(vec![Bit::Constant(op.holds(element, a, b))]),
                _ if element.is_float() => None,
                (_, Some(0), Lt) => Some(vec![sign]),
                (_, Some(0), Ge) => Some(vec![!sign]),
                _ => None,
            }
        });
        let flags = complete(folded.collect(), [a, b], |[a, b]| {
            let (mode, range) = (mode::of_comparison(op), Extension::ordering(element, a, b));
            let adder = Setting::new(OperatorKind::Adder, mode, lane_size(range.bits));
            let setting = match op {
                _ if element.is_float() => Setting::new(OperatorKind::FloatComparator, mode, 32),
                Eq | Ne => adder,
                _ => adder.signed(range.is_signed),
            };
            self.lanewise(setting, &[a, b], 0)
        });
        flags.iter().map(|it| it[0]).collect()
    }

    pub fn select(&mut self, condition: &[Bits], then: &[Bits], otherwise: &[Bits]) -> Lanes {
        let size = then[0].len();
        let folded = (condition.iter().zip(then).zip(otherwise)).map(|((condition, a), b)| {
            let holds = value_of(condition).map(|it| it != 0);
            holds
                .or((a == b).then_some(true))
                .map(|it| if it { a } else { b }.clone())
        });
        complete(
            folded.collect(),
            [condition, then, otherwise],
            |[condition, a, b]| {
                let both = |width| widest(a, width).max(widest(b, width));
                let range = Extension::shorter(both(unsigned_width), both(signed_width));
                let (whole, lane) = (lane_size(range.bits), lane_size(range.bits).min(64));
                let condition = match widest(condition, unsigned_width) > lane {
                    true => self.nonzero(condition).chunks(1).map(Vec::from).collect(),
                    false => condition.to_vec(),
                };
                // A whole register is chosen in two lanes.
                let repeated = |it: &Bits| vec![resized(it, lane, false); whole / lane];
                let condition: Lanes = condition.iter().flat_map(repeated).collect();
                let [a, b] = [a, b].map(|lanes| {
                    Lanes::from_iter(
                        lanes
                            .iter()
                            .flat_map(|it| it[..whole].chunks(lane).map(Vec::from)),
                    )
                });
                let setting = Setting::new(OperatorKind::Select, mode::ONLY, lane);
                let chosen = self.lanewise(setting, &[&condition, &a, &b], 0);
                range.apply(
                    chosen.chunks(whole / lane).map(<[_]>::concat).collect(),
                    size,
                )
            },
        )
    }

    pub fn convert(&mut self, from: DataType, to: DataType, a: &[Bits]) -> Lanes {
        let size = size_of(to);
        let folded = a.iter().map(|a| match from.is_float() == to.is_float() {
            true => Some(resized(a, size, from.is_signed())),
            false => number(a).map(|it| constant(convert(from, to, it).into(), size)),
        });
        complete(folded.collect(), [a], |[a]| {
            if from.is_float() {
                let setting = Setting::new(OperatorKind::FromFloat, mode::ONLY, size);
                return self.lanewise(setting.signed(to.is_signed()), &[a], 0);
            }
            let (size, is_signed) = (size_of(from).max(32), from.is_signed());
            let extended = Lanes::from_iter(a.iter().map(|it| resized(it, size, is_signed)));
            let setting = Setting::new(OperatorKind::ToFloat, mode::ONLY, size);
            self.lanewise(setting.signed(is_signed), &[&extended], 0)
        })
    }

    /// Integers are combined in a tree. Floats keep their order, on which their sum depends.
    pub fn reduce(&mut self, op: BinaryOp, element: DataType, mut lanes: Lanes) -> Bits {
        while lanes.len() > 1 {
            let count = if element.is_float() {
                1
            } else {
                lanes.len() / 2
            };
            let combined = self.binary(op, element, &lanes[..count], &lanes[count..2 * count]);
            lanes.splice(..2 * count, combined);
        }
        lanes.remove(0)
    }

    /// For each index, that lane of the vector, whose number of lanes is a power of two.
    pub fn extract(&mut self, vector: &[Bits], indices: &[Bits]) -> Lanes {
        let index_bits = vector.len().ilog2() as usize;
        let indices = Lanes::from_iter(indices.iter().map(|it| slice(it, 0, index_bits)));
        let folded = indices
            .iter()
            .map(|it| Some(vector[number(it)? as usize].clone()));
        complete(folded.collect(), [&indices], |[indices]| {
            let range =
                Extension::shorter(widest(vector, unsigned_width), widest(vector, signed_width));
            let size = lane_size(range.bits);
            let packed = |lanes: &[Bits]| {
                lanes
                    .iter()
                    .flat_map(|it| resized(it, size, false))
                    .collect()
            };
            let step = self.add(Step {
                setting: Setting::new(OperatorKind::Shuffle, mode::ONLY, size),
                lanes: vector.len().max(indices.len()),
                inputs: vec![packed(vector), packed(indices)],
            });
            let lanes = (0..indices.len()).map(|k| wires(Signal::Output(step, 0), k * size, size));
            range.apply(lanes.collect(), vector[0].len())
        })
    }
}

/// The result, if it needs no operator.
fn wired_unary(op: UnaryOp, element: DataType, a: &[Bit]) -> Option<Bits> {
    let (&sign, magnitude) = a.split_last()?;
    Some(match op {
        UnaryOp::Not => a.iter().map(|&it| !it).collect(),
        UnaryOp::BitReverse => a.iter().rev().copied().collect(),
        UnaryOp::ByteSwap => a.chunks(8).rev().flatten().copied().collect(),
        UnaryOp::Neg if element.is_float() => [magnitude, &[!sign]].concat(),
        UnaryOp::Abs if element.is_float() => [magnitude, &[ZERO]].concat(),
        UnaryOp::Abs if !element.is_signed() || sign == ZERO => a.into(),
        _ => constant(op.apply(element, number(a)?).into(), a.len()),
    })
}

/// The result, if it needs no operator.
fn wired_binary(op: BinaryOp, element: DataType, a: &[Bit], b: &[Bit]) -> Option<Bits> {
    use BinaryOp::*;
    let size = a.len();
    let known = match (number(a), number(b)) {
        (Some(a), Some(b)) => {
            return Some(constant(op.apply(element, a, b).unwrap_or(0).into(), size));
        }
        _ if element.is_float() => return None,
        (Some(_), None) if op.is_commutative(element) => return wired_binary(op, element, b, a),
        (_, known) => known?,
    };
    let (count, power) = (known as usize % size, known.trailing_zeros() as usize);
    let left = |count| resized(&[&vec![ZERO; count], a].concat(), size, false);
    let rotated_right = |count| [&a[count..], &a[..count]].concat();
    let is_negative = |bits: &[Bit]| element.is_signed() && bits[size - 1] != ZERO;
    let divides_bits = known.is_power_of_two() && !is_negative(a) && !is_negative(b);
    Some(match op {
        Add | Sub if known == 0 => a.into(),
        Mul if known == 0 => b.into(),
        Mul if known.is_power_of_two() => left(power),
        Div if divides_bits => slice(a, power, size),
        Rem if divides_bits => resized(&a[..power], size, false),
        Shl => left(count),
        Shr => resized(&a[count..], size, element.is_signed()),
        RotateLeft => rotated_right(size - count),
        RotateRight => rotated_right(count),
        _ => return None,
    })
}
