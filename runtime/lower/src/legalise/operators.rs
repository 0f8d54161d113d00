//! Expands the operators that few tiles have: bit counts and reversals, rotations, saturating sums
//! and the upper halves of products. Each expansion serves scalars and vectors alike, and uses
//! another of these operators where the tile has that one.

use super::instruction::write_instruction;
use super::vectors::HALVES;
use crate::cuts::{Arg, Cone, Goal};
use crate::select::Rules;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::Unary::{self, *};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Function, Inst, Lanes, Op, Operand, Type, VectorOp};
use bowyer_model::{DataType, Operator};

pub fn expand(function: &mut Function, rules: &mut Rules) {
    if !function.insts().any(is_optional) {
        return;
    }
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        for inst in insts {
            let Some(result) = inst.result().filter(|_| is_optional(&inst)) else {
                writer.insts.push(inst);
                continue;
            };
            writer.location = inst.location;
            let ty = writer.function.values[result];
            let mut expander = Expander {
                writer: &mut writer,
                rules,
                ty,
            };
            if expander.is_covered(&inst.op) {
                writer.insts.push(inst);
            } else {
                let expanded = expander.expansion(&inst.op, &inst.args);
                writer.push(Op::Copy, &[expanded], Some(result));
            }
        }
        writer.finish(block);
    }
}

/// Writes legal code for an operator on two `I32`s.
pub fn write_binary(
    writer: &mut Writer,
    rules: &mut Rules,
    op: Binary,
    args: [Operand; 2],
) -> Operand {
    let mut expander = Expander {
        writer,
        rules,
        ty: Type::I32,
    };
    let op = Op::Binary(op);
    expander
        .native(&op, &args)
        .unwrap_or_else(|| expander.expansion(&op, &args))
}

fn is_optional(inst: &Inst) -> bool {
    matches!(inst.op, Op::Unary(_))
        || matches!(
            inst.op.binary(),
            Some(
                MulHighS
                    | MulHighU
                    | AddSatS
                    | AddSatU
                    | SubSatS
                    | SubSatU
                    | RotateLeft
                    | RotateRight
            )
        )
}

struct Expander<'a, 'f, 't> {
    writer: &'a mut Writer<'f>,
    rules: &'a mut Rules<'t>,
    /// Of every operand and result, but for comparisons of `I64`s.
    ty: Type,
}

impl Expander<'_, '_, '_> {
    /// Whether the grammar covers the operator. Later steps do a short vector's on a longer one.
    fn is_covered(&mut self, op: &Op) -> bool {
        let (operator, signed) = match (op, op.binary()) {
            (Op::Unary(op), _) => (Operator::Unary(op.operator()), false),
            (_, Some(op)) => op.operator(),
            _ => return true,
        };
        let Some(shape) = self.ty.lanes() else {
            return self.ty == Type::I32
                && self.rules.can_cover(operator, DataType::int(signed, 32));
        };
        let longer = |it: &Lanes| {
            Lanes::new(2 * u32::from(it.count), it.bits.into()).filter(|_| op.binary().is_some())
        };
        std::iter::successors(Some(shape), longer)
            .any(|it| self.rules.can_cover(operator, it.data_type(signed)))
    }

    /// The operator as one instruction, if the tile has it under any spelling.
    fn native(&mut self, op: &Op, args: &[Operand]) -> Option<Operand> {
        if self.is_covered(op) {
            return Some(self.writer.compute(op.clone(), args, self.ty));
        }
        let mut cone = Cone::new(Goal::Value);
        let leaves = Vec::from_iter(args.iter().map(|_| cone.unknown(self.ty)));
        cone.step(op.clone(), &leaves, self.ty);
        self.instruction(&cone, args, self.ty)
    }

    fn instruction(&mut self, cone: &Cone, leaves: &[Operand], ty: Type) -> Option<Operand> {
        let found = self.rules.matcher.computation(cone, |_| true)?;
        let result = write_instruction(self.writer, &found.form, &found.inputs(leaves));
        Some(self.writer.bitcast(result, ty))
    }

    /// Whether [`Self::native`] can write a unary operator.
    fn has(&mut self, op: Unary) -> bool {
        let written = self.writer.insts.len();
        let found = self.native(&Op::Unary(op), &[Operand::Const(self.ty, 0)]);
        self.writer.insts.truncate(written);
        found.is_some()
    }

    fn expansion(&mut self, op: &Op, args: &[Operand]) -> Operand {
        let (a, b) = (args[0], args[args.len() - 1]);
        match (op, op.binary()) {
            (Op::Unary(Popcount), _) => self.count_ones(a),
            (Op::Unary(LeadingZeros), _) => self.leading_zeros(a),
            (Op::Unary(TrailingZeros), _) => self.trailing_zeros(a),
            (Op::Unary(ByteSwap), _) => self.swap_fields(a, self.width(), 8),
            (Op::Unary(BitReverse), _) => {
                let swapped = self.unary(ByteSwap, a);
                self.swap_fields(swapped, 8, 1)
            }
            (_, Some(op @ (RotateLeft | RotateRight))) => self.rotate(op, a, b),
            (_, Some(op @ (MulHighS | MulHighU))) => self.upper_product(op.is_signed(), a, b),
            (_, Some(op)) => self.saturate(op, a, b),
            _ => unreachable!("{op:?} is not optional"),
        }
    }

    /// Sums of neighbouring fields, which double in width.
    fn count_ones(&mut self, mut word: Operand) -> Operand {
        for width in [1, 2, 4] {
            let shifted = self.by(ShrU, word, width);
            let [low, high] = [word, shifted].map(|fields| self.by(And, fields, low_fields(width)));
            word = self.op(Add, low, high);
        }
        if self.width() == 8 {
            return word;
        }
        let total = self.by(Mul, word, 0x0101_0101_0101_0101);
        self.by(ShrU, total, self.width() - 8)
    }

    /// A binary search, without branches.
    fn leading_zeros(&mut self, mut word: Operand) -> Operand {
        if self.has(TrailingZeros) && self.has(BitReverse) {
            let reversed = self.unary(BitReverse, word);
            return self.unary(TrailingZeros, reversed);
        }
        let (width, mut counts) = (self.width(), Vec::new());
        for step in [16, 8, 4, 2].into_iter().filter(|&step| step < width) {
            let clear = self.by(LtU, word, 1 << (width - step));
            let shift = self.by(Mul, clear, step);
            word = self.op(Shl, word, shift);
            counts.push(shift);
        }
        counts.extend([1 << (width - 1), 1].map(|limit| self.by(LtU, word, limit)));
        counts[1..]
            .iter()
            .fold(counts[0], |total, &count| self.op(Add, total, count))
    }

    fn trailing_zeros(&mut self, word: Operand) -> Operand {
        if self.has(LeadingZeros) && self.has(BitReverse) {
            let reversed = self.unary(BitReverse, word);
            return self.unary(LeadingZeros, reversed);
        }
        let (below, inverse) = (self.by(Sub, word, 1), self.by(Xor, word, u64::MAX));
        let trailing = self.op(And, below, inverse);
        if self.has(Popcount) || !self.has(LeadingZeros) {
            return self.unary(Popcount, trailing);
        }
        let (width, others) = (
            self.constant(self.width()),
            self.unary(LeadingZeros, trailing),
        );
        self.op(Sub, width, others)
    }

    /// Reverses the order of the fields of `unit` bits within each `span` bits.
    fn swap_fields(&mut self, mut word: Operand, span: u64, unit: u64) -> Operand {
        for width in [16, 8, 4, 2, 1]
            .into_iter()
            .filter(|width| (unit..span).contains(width))
        {
            if 2 * width == self.width() {
                let count = self.constant(width);
                let rotation = self.of(RotateLeft);
                word = self
                    .native(&rotation, &[word, count])
                    .unwrap_or_else(|| self.rotate(RotateLeft, word, count));
                continue;
            }
            let (low, high) = (
                self.by(And, word, low_fields(width)),
                self.by(ShrU, word, width),
            );
            let (up, down) = (
                self.by(Shl, low, width),
                self.by(And, high, low_fields(width)),
            );
            word = self.op(Or, up, down);
        }
        word
    }

    fn rotate(&mut self, op: Binary, word: Operand, count: Operand) -> Operand {
        let (reverse, towards, away) = match op {
            RotateLeft => (RotateRight, Shl, ShrU),
            _ => (RotateLeft, ShrU, Shl),
        };
        let rest = match count.as_const().filter(|_| self.ty.is_scalar()) {
            Some(count) => self.constant(count.wrapping_neg() % self.width()),
            None => {
                let zero = self.constant(0);
                self.op(Sub, zero, count)
            }
        };
        self.native(&self.of(reverse), &[word, rest])
            .unwrap_or_else(|| {
                let (kept, wrapped) = (self.op(towards, word, count), self.op(away, word, rest));
                self.op(Or, kept, wrapped)
            })
    }

    fn saturate(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let (plain, falls) = match op {
            AddSatU => {
                let room = self.by(Xor, b, u64::MAX);
                let limited = self.op(MinU, a, room);
                return self.op(Add, limited, b);
            }
            SubSatU => {
                let limited = self.op(MaxU, a, b);
                return self.op(Sub, limited, b);
            }
            AddSatS => (Add, LtS),
            _ => (Sub, GtS),
        };
        let wrapped = self.op(plain, a, b);
        let (fell, should_fall) = (self.op(LtS, wrapped, a), self.by(falls, b, 0));
        let overflows = self.op(Xor, fell, should_fall);
        let sign = self.by(ShrS, a, self.width() - 1);
        let limit = self.by(Xor, sign, (1 << (self.width() - 1)) - 1);
        let select = if self.ty.is_scalar() {
            Op::Select
        } else {
            Op::Vector(VectorOp::Select)
        };
        self.writer
            .compute(select, &[overflows, limit, wrapped], self.ty)
    }

    fn upper_product(&mut self, signed: bool, a: Operand, b: Operand) -> Operand {
        if let Some(upper) = self.upper_half_of_whole(signed, [a, b]) {
            return upper;
        }
        let (other, correct) = if signed {
            (MulHighU, Sub)
        } else {
            (MulHighS, Add)
        };
        let Some(upper) = self.native(&self.of(other), &[a, b]) else {
            return self.upper_product_of_digits(if signed { ShrS } else { ShrU }, a, b);
        };
        // As an unsigned number, a negative factor is greater by 2 to the width.
        [(a, b), (b, a)]
            .into_iter()
            .fold(upper, |upper, (factor, other)| {
                let sign = self.by(ShrS, factor, self.width() - 1);
                let excess = self.op(And, sign, other);
                self.op(correct, upper, excess)
            })
    }

    /// On a tile that gives all 64 bits of a product.
    fn upper_half_of_whole(&mut self, signed: bool, factors: [Operand; 2]) -> Option<Operand> {
        let mut cone = Cone::new(Goal::Value);
        let wide: [Arg; 2] = [(); 2].map(|()| {
            let factor = cone.unknown(Type::I32);
            cone.step(Op::Convert { signed }, &[factor], Type::I64)
        });
        cone.step(Op::Binary(Mul), &wide, Type::I64);
        let whole =
            (self.ty == Type::I32).then(|| self.instruction(&cone, &factors, HALVES.into()))??;
        Some(
            self.writer
                .compute(Op::Vector(VectorOp::Extract(1)), &[whole], Type::I32),
        )
    }

    /// Long multiplication with two digits. `down` takes the upper one, with or without a sign.
    fn upper_product_of_digits(&mut self, down: Binary, a: Operand, b: Operand) -> Operand {
        let half = self.width() / 2;
        let digits =
            |this: &mut Self, x| [this.by(And, x, (1 << half) - 1), this.by(down, x, half)];
        let ([a0, a1], [b0, b1]) = (digits(self, a), digits(self, b));
        let [lowest, highest, cross, other_cross] =
            [(a0, b0), (a1, b1), (a0, b1), (a1, b0)].map(|(a, b)| self.op(Mul, a, b));
        let carry = self.by(ShrU, lowest, half);
        let middle = self.op(Add, cross, carry);
        let [kept, carry] = digits(self, middle);
        let (middle, highest) = (
            self.op(Add, other_cross, kept),
            self.op(Add, highest, carry),
        );
        let carry = self.by(down, middle, half);
        self.op(Add, highest, carry)
    }

    fn width(&self) -> u64 {
        self.ty
            .lanes()
            .map_or(self.ty.bits().into(), |lanes| lanes.bits.into())
    }

    fn of(&self, op: Binary) -> Op {
        if self.ty.is_scalar() {
            Op::Binary(op)
        } else {
            Op::Vector(VectorOp::Binary(op))
        }
    }

    fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        let op = Op::Unary(op);
        self.native(&op, &[a])
            .unwrap_or_else(|| self.expansion(&op, &[a]))
    }

    fn op(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let from = self.writer.function.type_of(a);
        match from {
            Type::I32 => self.writer.binary(op, a, b),
            Type::I64 if op.is_comparison() => {
                self.writer.compute(Op::Binary(op), &[a, b], Type::I32)
            }
            _ => self.writer.compute(self.of(op), &[a, b], from),
        }
    }

    fn by(&mut self, op: Binary, a: Operand, constant: u64) -> Operand {
        let constant = self.constant(constant);
        self.op(op, a, constant)
    }

    fn constant(&mut self, bits: u64) -> Operand {
        match self.ty {
            Type::Vector(_) => {
                self.writer
                    .compute(Op::Vector(VectorOp::Splat), &[number(bits as u32)], self.ty)
            }
            ty => Operand::constant(ty, bits),
        }
    }
}

/// Ones in the lower of each two fields of this width.
fn low_fields(width: u64) -> u64 {
    u64::MAX / ((1 << width) + 1)
}
