//! The operators on one lane, and the one evaluator of them.
//!
//! Meanings, the selection grammar and the IR are all built from these operators, so the simulator,
//! the interpreter and constant folding cannot disagree on one. An operator has no sign or width of
//! its own. It works at an element type: an integer of up to 64 bits, a float of 32 or 64, or a word.
//!
//! The functions are `#[inline]` so that they are optimised as their caller's crate is.

use crate::DataType;
use crate::data_type::low_bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Neg,
    Abs,
    Sqrt,
    /// Of 0 it is the width, as is `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    Popcount,
    BitReverse,
    ByteSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the full product.
    MulHigh,
    /// On integers it truncates, and faults on 0.
    Div,
    Rem,
    AddSat,
    SubSat,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width.
    Shl,
    /// Arithmetic on signed types.
    Shr,
    /// The count is taken modulo the width, as it is for the two below.
    RotateLeft,
    RotateRight,
    /// `Shr` that rounds to nearest, with halves going up. It cannot overflow.
    ShrRound,
}

/// On floats, only `Ne` holds when a side is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// One lane: an integer extended by its sign, or the bits of a float or a word.
pub(crate) type Lane = i128;

impl UnaryOp {
    /// On a bit pattern, with zeros above the element's width.
    #[inline]
    pub fn apply(self, element: DataType, a: u64) -> u64 {
        bit_pattern(element, self.on_lane(element, wrap(element, a.into())))
    }

    /// The result is yet to be wrapped to its type.
    #[inline]
    pub(crate) fn on_lane(self, element: DataType, a: Lane) -> Lane {
        let sign: Lane = 1 << (element.bits() - 1);
        let (bits, unused) = (
            bit_pattern(element, a),
            64u32.saturating_sub(element.bits()),
        );
        match (self, element.is_float()) {
            (UnaryOp::LeadingZeros, _) => (bits.leading_zeros() - unused).into(),
            (UnaryOp::TrailingZeros, _) => bits.trailing_zeros().min(element.bits()).into(),
            (UnaryOp::Popcount, _) => bits.count_ones().into(),
            (UnaryOp::BitReverse, _) => (bits.reverse_bits() >> unused).into(),
            (UnaryOp::ByteSwap, _) => (bits.swap_bytes() >> unused).into(),
            (UnaryOp::Not, _) => !a,
            (UnaryOp::Neg, true) => a ^ sign,
            (UnaryOp::Neg, false) => a.wrapping_neg(),
            (UnaryOp::Abs, true) => a & !sign,
            (UnaryOp::Abs, false) => a.wrapping_abs(),
            (UnaryOp::Sqrt, _) => float_result(element, float(element, a).sqrt()),
        }
    }
}

impl BinaryOp {
    /// On bit patterns, with zeros above the element's width. `None` for a division by zero.
    #[inline]
    pub fn apply(self, element: DataType, a: u64, b: u64) -> Option<u64> {
        let result = self.on_lanes(element, wrap(element, a.into()), wrap(element, b.into()))?;
        Some(bit_pattern(element, result))
    }

    /// Whether signed and unsigned integers give the same bits.
    pub fn ignores_sign(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Add | Sub | Mul | And | Or | Xor | Shl | RotateLeft | RotateRight
        )
    }

    pub fn is_commutative(self, element: DataType) -> bool {
        use BinaryOp::*;
        match self {
            // Of two zeros with different signs, these give the first.
            Min | Max => !element.is_float(),
            _ => matches!(self, Add | Mul | MulHigh | AddSat | And | Or | Xor),
        }
    }

    /// The result is yet to be wrapped. Words have only bitwise operators, so nothing overflows.
    #[inline]
    pub(crate) fn on_lanes(self, element: DataType, a: Lane, b: Lane) -> Option<Lane> {
        if element.is_float() {
            let result = self.on_floats(float(element, a), float(element, b));
            return Some(float_result(element, result));
        }
        let count = || b as u32 & (element.bits() - 1);
        Some(match self {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::MulHigh => a.wrapping_mul(b) >> element.bits(),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::AddSat => saturate(element, a + b),
            BinaryOp::SubSat => saturate(element, a - b),
            BinaryOp::Min => a.min(b),
            BinaryOp::Max => a.max(b),
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a << count(),
            BinaryOp::Shr => a >> count(),
            BinaryOp::RotateLeft => rotate_left(element, a, count()),
            BinaryOp::RotateRight => rotate_left(element, a, element.bits() - count()),
            BinaryOp::ShrRound => (a + (1 << count() >> 1)) >> count(),
        })
    }

    /// Double precision is wide enough that rounding again to a single gives the right result.
    #[inline]
    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            // Written out, since `f64::min` may give either of two zeros.
            BinaryOp::Min if b < a || a.is_nan() => b,
            BinaryOp::Max if b > a || a.is_nan() => b,
            BinaryOp::Min | BinaryOp::Max => a,
            _ => unreachable!("{self:?} is refused on floats"),
        }
    }
}

impl Comparison {
    /// On bit patterns.
    #[inline]
    pub fn holds(self, element: DataType, a: u64, b: u64) -> bool {
        self.on_lanes(element, wrap(element, a.into()), wrap(element, b.into()))
    }

    /// The comparison that gives the same result with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Comparison::*;
        match self {
            Eq | Ne => self,
            Lt => Gt,
            Le => Ge,
            Gt => Lt,
            Ge => Le,
        }
    }

    /// The comparison of integers that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Comparison::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            Lt => Ge,
            Le => Gt,
            Gt => Le,
            Ge => Lt,
        }
    }

    #[inline]
    pub(crate) fn on_lanes(self, element: DataType, a: Lane, b: Lane) -> bool {
        match element.is_float() {
            true => self.on_numbers(float(element, a), float(element, b)),
            false => self.on_numbers(a, b),
        }
    }

    #[inline]
    fn on_numbers<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Comparison::Eq => a == b,
            Comparison::Ne => a != b,
            Comparison::Lt => a < b,
            Comparison::Le => a <= b,
            Comparison::Gt => a > b,
            Comparison::Ge => a >= b,
        }
    }
}

/// Converts a bit pattern as a C cast does. A float that is out of an integer's range saturates.
#[inline]
pub fn convert(from: DataType, to: DataType, bits: u64) -> u64 {
    bit_pattern(to, convert_lane(from, to, wrap(from, bits.into())))
}

#[inline]
pub(crate) fn convert_lane(from: DataType, to: DataType, value: Lane) -> Lane {
    match (from.is_float(), to.is_float()) {
        // Going through a double would round twice.
        (false, true) if to.bits() == 32 => (value as f32).to_bits().into(),
        (false, true) => float_bits(to, value as f64),
        (true, false) => saturate(to, float(from, value) as Lane),
        (true, true) if from != to => float_bits(to, float(from, value)),
        _ => value,
    }
}

/// The lane that the low bits of `value` stand for.
#[inline]
pub(crate) fn wrap(element: DataType, value: Lane) -> Lane {
    let unused = 64u32.saturating_sub(element.bits()) % 64;
    match element {
        DataType::Word => value,
        DataType::Int { signed: true, .. } => ((value as i64) << unused >> unused).into(),
        _ => ((value as u64) << unused >> unused).into(),
    }
}

#[inline]
fn bit_pattern(element: DataType, value: Lane) -> u64 {
    (value as u128 & low_bits(element.bits())) as u64
}

#[inline]
fn rotate_left(element: DataType, value: Lane, count: u32) -> Lane {
    let bits = u128::from(bit_pattern(element, value));
    (bits << count | bits >> (element.bits() - count)) as Lane
}

#[inline]
fn saturate(element: DataType, value: Lane) -> Lane {
    let span = 1 << element.bits();
    let least = if element.is_signed() { -span / 2 } else { 0 };
    value.clamp(least, least + span - 1)
}

#[inline]
fn float(element: DataType, lane: Lane) -> f64 {
    match element.bits() {
        32 => f32::from_bits(lane as u32).into(),
        _ => f64::from_bits(lane as u64),
    }
}

#[inline]
fn float_bits(element: DataType, value: f64) -> Lane {
    match element.bits() {
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

/// Hosts differ in which NaN their arithmetic gives, so all become the positive quiet one.
#[inline]
fn float_result(element: DataType, value: f64) -> Lane {
    match (value.is_nan(), element.bits()) {
        (true, 32) => 0x7fc0_0000,
        (true, _) => 0x7ff8_0000_0000_0000,
        (false, _) => float_bits(element, value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_types_neither_overflow_nor_round_twice() {
        let [signed, unsigned] = [true, false].map(|signed| DataType::int(signed, 64));
        let (least, most) = (i64::MIN as u64, u64::MAX);
        assert_eq!(BinaryOp::Div.apply(signed, least, most), Some(least));
        assert_eq!(BinaryOp::Div.apply(unsigned, most, 2), Some(most / 2));
        assert_eq!(BinaryOp::Rem.apply(unsigned, 1, 0), None);
        assert_eq!(
            BinaryOp::MulHigh.apply(unsigned, most, most),
            Some(most - 1)
        );
        assert_eq!(BinaryOp::Shr.apply(signed, least, 127), Some(most));
        let just_above_a_tie = (1 << 60) + (1 << 36) + 1;
        let rounded = u64::from((just_above_a_tie as f32).to_bits());
        assert_eq!(convert(unsigned, DataType::F32, just_above_a_tie), rounded);
        assert_eq!(
            convert(DataType::F32, unsigned, f32::INFINITY.to_bits().into()),
            most
        );
        assert_eq!(convert(DataType::F32, signed, f32::NAN.to_bits().into()), 0);
    }
}
