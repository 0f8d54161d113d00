//! The operators of meanings, in terms of the IR's.

use super::expander::{Expander, LIMBS, Scalar};
use crate::Binary::{self, *};
use crate::{FloatBinary, Op, Operand, Type, Unary};
use bowyer_model::{BinaryOp, Comparison, DataType, NodeId, Operator, UnaryOp};

const FLOAT_SIGN: i64 = 1 << 31;
const INFINITY: i64 = 0x7f80_0000;
const QUIET_NAN: Operand = Operand::Const(Type::F32, 0x7fc0_0000);

impl Expander<'_, '_> {
    pub fn scalar_unary(&mut self, op: UnaryOp, element: DataType, a: NodeId, k: u32) -> Scalar {
        let operand = match (op, element) {
            (_, DataType::Float { .. }) => {
                let a = self.exact(a, k);
                self.float_unary(op, a)
            }
            (_, DataType::Word) => {
                let a = self.exact(a, k);
                let limbs = self.cast(a, LIMBS.into());
                self.by(Xor, limbs, -1)
            }
            (UnaryOp::Abs, _) => {
                let a = self.exact(a, k);
                self.integer_unary(op, element, a)
            }
            _ => {
                let a = self.lane(a, k).operand;
                self.integer_unary(op, element, a)
            }
        };
        Scalar {
            operand,
            is_exact: false,
        }
    }

    /// Only `Abs` needs an exact operand, and the result is not exact.
    pub fn integer_unary(&mut self, op: UnaryOp, element: DataType, a: Operand) -> Operand {
        let (ty, bits) = (self.type_of(a), i64::from(element.bits()));
        let spare = if ty.is_scalar() {
            i64::from(ty.bits()) - bits
        } else {
            0
        };
        match op {
            UnaryOp::Not => self.by(Xor, a, -1),
            UnaryOp::Neg => {
                let zero = self.like(a, 0);
                self.binary(Sub, zero, a)
            }
            UnaryOp::Abs if element.is_signed() => {
                let negated = self.integer_unary(UnaryOp::Neg, element, a);
                self.binary(MaxS, a, negated)
            }
            UnaryOp::Abs | UnaryOp::Sqrt => a,
            _ if spare == 0 => self.bit_operation(op, a),
            UnaryOp::TrailingZeros => {
                let stopped = self.by(Or, a, 1 << bits);
                self.bit_operation(op, stopped)
            }
            UnaryOp::BitReverse | UnaryOp::ByteSwap => {
                let reversed = self.bit_operation(op, a);
                self.by(ShrU, reversed, spare)
            }
            UnaryOp::LeadingZeros | UnaryOp::Popcount => {
                let a = self.extend(a, DataType::int(false, bits as u8));
                match self.bit_operation(op, a) {
                    count if op == UnaryOp::Popcount => count,
                    count => self.by(Sub, count, spare),
                }
            }
        }
    }

    /// The IR has these for an `I32` and for vectors, so an `I64` is taken in halves.
    fn bit_operation(&mut self, op: UnaryOp, a: Operand) -> Operand {
        let (op, ty) = (
            Unary::of(op).expect("it counts or moves bits"),
            self.type_of(a),
        );
        if ty != Type::I64 {
            return self.compute(Op::Unary(op), &[a], ty);
        }
        let halves = [a, self.by(ShrU, a, 32)].map(|half| self.cast(half, Type::I32));
        let [low, high] = halves.map(|half| self.compute(Op::Unary(op), &[half], Type::I32));
        let (sum, zero) = (self.binary(Add, low, high), Operand::ZERO);
        match op {
            Unary::BitReverse | Unary::ByteSwap => self.join([high, low]),
            Unary::Popcount => self.cast(sum, ty),
            Unary::LeadingZeros | Unary::TrailingZeros => {
                let (half, within) = if op == Unary::LeadingZeros {
                    (halves[1], high)
                } else {
                    (halves[0], low)
                };
                let count = self.select(half, within, sum);
                self.join([count, zero])
            }
        }
    }

    pub fn scalar_binary(&mut self, op: BinaryOp, element: DataType, sides: [Scalar; 2]) -> Scalar {
        use BinaryOp as B;
        let reads_low_bits = matches!(
            op,
            B::Add | B::Sub | B::Mul | B::And | B::Or | B::Xor | B::Shl
        );
        let [a, mut b] = sides.map(|side| match side.is_exact || reads_low_bits {
            true => side.operand,
            false => self.extend(side.operand, element),
        });
        let operand = if element.is_float() {
            self.float_binary(op, a, b)
        } else {
            if self.defers_faults && matches!(op, B::Div | B::Rem) {
                let (is_zero, one) = (self.by(Eq, b, 0), self.like(b, 1));
                b = self.select(is_zero, one, b);
            }
            let sides = self.alike([a, b]);
            self.integer_binary(op, element, sides)
        };
        let is_exact = match op {
            _ if element.bits() >= 32 => true,
            B::And | B::Or | B::Xor => sides[0].is_exact && sides[1].is_exact,
            B::Div => !element.is_signed(),
            B::Rem | B::Min | B::Max | B::Shr | B::AddSat | B::SubSat | B::MulHigh => true,
            _ => false,
        };
        Scalar { operand, is_exact }
    }

    /// On vectors, or on scalars that are exact unless only their low bits matter.
    pub fn integer_binary(
        &mut self,
        op: BinaryOp,
        element: DataType,
        [a, b]: [Operand; 2],
    ) -> Operand {
        use BinaryOp as B;
        let (signed, bits) = (element.is_signed(), i64::from(element.bits()));
        let is_narrow = self.type_of(a).is_scalar() && bits < 32;
        let shift_right = if signed { ShrS } else { ShrU };
        let generic = Binary::of(Operator::Binary(op), signed);
        match (op, generic) {
            (B::AddSat | B::SubSat, _) if is_narrow => {
                let exact = self.binary(if op == B::AddSat { Add } else { Sub }, a, b);
                self.saturate(exact, true, element)
            }
            (B::MulHigh, _) if is_narrow => {
                let product = self.binary(Mul, a, b);
                self.by(shift_right, product, bits)
            }
            (B::Shl | B::Shr, Some(shift)) if is_narrow => {
                let count = self.by(And, b, bits - 1);
                self.binary(shift, a, count)
            }
            (B::RotateLeft | B::RotateRight, _) if is_narrow => {
                let unsigned = DataType::int(false, bits as u8);
                let a = self.extend(a, unsigned);
                let rest = self.integer_unary(UnaryOp::Neg, element, b);
                let [left, right] = if op == B::RotateLeft {
                    [b, rest]
                } else {
                    [rest, b]
                };
                let up = self.integer_binary(B::Shl, unsigned, [a, left]);
                let down = self.integer_binary(B::Shr, unsigned, [a, right]);
                self.binary(Or, up, down)
            }
            // The last bit that is shifted out rounds. Doubling first makes it 0 for a count of 0.
            (B::ShrRound, _) => {
                let count = self.by(And, b, bits - 1);
                let (shifted, doubled) =
                    (self.binary(shift_right, a, count), self.binary(Add, a, a));
                let last = self.binary(ShrU, doubled, count);
                let last = self.by(And, last, 1);
                self.binary(Add, shifted, last)
            }
            (_, generic) => self.binary(generic.expect("the IR has the other operators"), a, b),
        }
    }

    /// Brings an `I32` of this sign into the range of a narrow type.
    pub fn saturate(&mut self, whole: Operand, signed: bool, to: DataType) -> Operand {
        if to.bits() >= 32 {
            return whole;
        }
        let most = (1 << (to.bits() - u32::from(to.is_signed()))) - 1;
        if !signed {
            return self.by(MinU, whole, most);
        }
        let raised = self.by(MaxS, whole, if to.is_signed() { !most } else { 0 });
        self.by(MinS, raised, most)
    }

    fn float_unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        let (op, mask) = match op {
            UnaryOp::Neg => (Xor, FLOAT_SIGN),
            UnaryOp::Abs => (And, !FLOAT_SIGN),
            _ => {
                let routine = self.instance.square_root.expect("the meaning was checked");
                return self.compute(Op::Call, &[routine, a], Type::F32);
            }
        };
        let bits = self.cast(a, Type::I32);
        let bits = self.by(op, bits, mask);
        self.cast(bits, Type::F32)
    }

    fn float_binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let mut generic = FloatBinary::ALL.into_iter();
        let result = match generic.find(|it| it.operator() == Operator::Binary(op)) {
            Some(op) => self.compute(Op::Float(op), &[a, b], Type::F32),
            None => {
                let sides = if op == BinaryOp::Min { [b, a] } else { [a, b] };
                let (is_better, is_nan) =
                    (self.compare_floats(Comparison::Lt, sides), self.is_nan(a));
                let takes_second = self.binary(Or, is_better, is_nan);
                self.select(takes_second, b, a)
            }
        };
        // The IR passes a NaN on, whereas a meaning gives the same one for all.
        let is_nan = self.is_nan(result);
        self.select(is_nan, QUIET_NAN, result)
    }

    fn is_nan(&mut self, float: Operand) -> Operand {
        let bits = self.cast(float, Type::I32);
        let magnitude = self.by(And, bits, !FLOAT_SIGN);
        self.by(GtS, magnitude, INFINITY)
    }

    pub fn compare_floats(&mut self, comparison: Comparison, [a, b]: [Operand; 2]) -> Operand {
        let (op, sides) = match comparison {
            Comparison::Eq | Comparison::Ne => (FloatBinary::Eq, [a, b]),
            Comparison::Lt => (FloatBinary::Lt, [a, b]),
            Comparison::Le => (FloatBinary::Le, [a, b]),
            Comparison::Gt => (FloatBinary::Lt, [b, a]),
            Comparison::Ge => (FloatBinary::Le, [b, a]),
        };
        match self.compute(Op::Float(op), &sides, Type::I32) {
            equal if comparison == Comparison::Ne => self.by(Xor, equal, 1),
            holds => holds,
        }
    }
}
