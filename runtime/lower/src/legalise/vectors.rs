//! Vector operations that the tile lacks, done lane by lane.

use crate::select::{Rules, terminal};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Binary, Function, Inst, Lanes, Op, Operand, Type};

const WHOLE: Lanes = Lanes { count: 4, bits: 32 };
const NO_BITS: Operand = Operand::Const(Type::Word, 0);

pub fn scalarise(function: &mut Function, rules: &mut Rules) {
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        for inst in insts {
            writer.location = inst.location;
            let is_word = |result| writer.function.values[result] == Type::Word;
            let word = match inst.op {
                Op::Lanewise(op, lanes) if !is_native(op, lanes, rules) => {
                    by_lane(&mut writer, op, lanes, &inst.args)
                }
                Op::Select if inst.result().is_some_and(is_word) => {
                    select(&mut writer, &inst, rules)
                }
                _ => {
                    writer.insts.push(inst);
                    continue;
                }
            };
            writer.push(Op::Copy, &[word], inst.result());
        }
        writer.finish(block);
    }
}

fn is_native(op: Binary, lanes: Lanes, rules: &mut Rules) -> bool {
    let covered = |(operator, data_type)| rules.can_cover(operator, data_type);
    lanes.count > 1 && terminal(&Op::Lanewise(op, lanes)).is_some_and(covered)
}

fn by_lane(writer: &mut Writer, op: Binary, lanes: Lanes, words: &[Operand]) -> Operand {
    let bits = lanes.bits;
    let signed = terminal(&Op::Binary(op)).is_some_and(|(_, data_type)| data_type.is_signed());
    let scalar = |lane| {
        let [a, mut b] = [words[0], words[1]].map(|word| {
            let raw = writer.compute(Op::ExtractLane(lanes, lane), &[word], Type::I32);
            match bits {
                ..32 if signed => writer.compute(Op::Extend { signed, bits }, &[raw], Type::I32),
                _ => raw,
            }
        });
        if bits < 32 && matches!(op, Binary::Shl | Binary::ShrS | Binary::ShrU) {
            b = writer.binary(Binary::And, b, number(u32::from(bits) - 1));
        }
        writer.binary(op, a, b)
    };
    let scalars: Vec<_> = (0..lanes.count).map(scalar).collect();
    gather(writer, lanes, &scalars)
}

/// The vector of these scalars.
pub fn gather(writer: &mut Writer, lanes: Lanes, scalars: &[Operand]) -> Operand {
    (0..).zip(scalars).fold(NO_BITS, |word, (lane, &scalar)| {
        writer.compute(Op::InsertLane(lanes, lane), &[word, scalar], Type::Word)
    })
}

/// A choice between whole registers, as `b ^ (a ^ b) & mask`.
fn select(writer: &mut Writer, inst: &Inst, rules: &mut Rules) -> Operand {
    let ones = [inst.args[0], Operand::i32(-1), Operand::ZERO];
    let ones = writer.compute(Op::Select, &ones, Type::I32);
    let mask = gather(writer, WHOLE, &[ones; 4]);
    let mut lanewise = |op, words: [Operand; 2]| {
        if is_native(op, WHOLE, rules) {
            writer.compute(Op::Lanewise(op, WHOLE), &words, Type::Word)
        } else {
            by_lane(writer, op, WHOLE, &words)
        }
    };
    let differences = lanewise(Binary::Xor, [inst.args[1], inst.args[2]]);
    let changes = lanewise(Binary::And, [differences, mask]);
    lanewise(Binary::Xor, [inst.args[2], changes])
}
