//! Loads and stores of 1 or 2 bytes, on a tile that has none of that size.
//!
//! A store then rewrites its whole word, and so touches bytes that the alias analysis takes for
//! another object's. Therefore this runs after the optimiser, and leaves such a store no footprint,
//! which orders it with every other access.

use crate::select::Rules;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{Access, Binary, Function, Inst, MemoryOp, Op, Operand, Type};
use bowyer_model::{DataType, Operator};

pub fn widen(function: &mut Function, rules: &mut Rules) {
    let mut lacking = |inst: &Inst| {
        let parts = inst
            .memory_op()
            .filter(|it| it.access.bytes < 4 && !it.access.is_under_aligned())?;
        let operator = parts.stored.map_or(Operator::Load, |_| Operator::Store);
        let mut has =
            |signed| rules.can_cover(operator, DataType::int(signed, 8 * parts.access.bytes));
        (!has(parts.access.signed)).then(|| (parts, has(!parts.access.signed)))
    };
    if function.insts().all(|inst| lacking(inst).is_none()) {
        return;
    }
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        for inst in insts {
            writer.location = inst.location;
            match lacking(&inst) {
                None => writer.insts.push(inst),
                Some((parts, _)) if parts.stored.is_some() => store(&mut writer, parts),
                Some((parts, has_other_sign)) => load(&mut writer, &inst, parts, has_other_sign),
            }
        }
        writer.finish(block);
    }
}

fn load(writer: &mut Writer, inst: &Inst, parts: MemoryOp, has_other_sign: bool) {
    let Access { signed, bytes, .. } = parts.access;
    let low = if has_other_sign {
        let mut other = parts;
        other.access.signed = !signed;
        let loaded = access(writer, other);
        writer
            .insts
            .last_mut()
            .expect("it was added")
            .footprint
            .clone_from(&inst.footprint);
        loaded
    } else {
        let (word, shift) = containing_word(writer, parts);
        let word = access(writer, word);
        writer.binary(Binary::ShrU, word, shift)
    };
    let bits = 8 * bytes;
    let extended = writer.compute(Op::Extend { signed, bits }, &[low], Type::I32);
    writer.push(Op::Bitcast, &[extended], inst.result());
}

fn store(writer: &mut Writer, parts: MemoryOp) {
    let (word, shift) = containing_word(writer, parts);
    let value = writer.bitcast(parts.stored.expect("it is a store"), Type::I32);
    let mask = number((1 << (8 * parts.access.bytes)) - 1);
    let [value, mask] = [value, mask].map(|it| writer.binary(Binary::Shl, it, shift));
    let old = access(writer, word);
    let changes = writer.binary(Binary::Xor, old, value);
    let changes = writer.binary(Binary::And, changes, mask);
    let stored = Some(writer.binary(Binary::Xor, old, changes));
    access(writer, MemoryOp { stored, ..word });
}

/// A load of the word, and how many bits of it lie below the access. An odd address for 2 bytes
/// stays odd, and so still faults.
fn containing_word(writer: &mut Writer, parts: MemoryOp) -> (MemoryOp, Operand) {
    let within = 4 - u32::from(parts.access.bytes);
    let address = writer.binary(Binary::Add, parts.address[0], parts.address[1]);
    let below = writer.binary(Binary::And, address, number(within));
    let word = MemoryOp {
        access: Access {
            volatile: parts.access.volatile,
            ..Access::plain(4)
        },
        address: [
            writer.binary(Binary::And, address, number(!within)),
            Operand::ZERO,
        ],
        stored: None,
        ..parts
    };
    (word, writer.binary(Binary::Shl, below, number(3)))
}

/// Gives what is loaded or stored.
fn access(writer: &mut Writer, parts: MemoryOp) -> Operand {
    let loaded = parts.stored.is_none().then_some(Type::I32);
    let loaded = writer.access(parts, loaded);
    loaded.or(parts.stored).expect("it loads or stores")
}
