//! Accumulators and predicates, with the operations that use them.

use super::memory::address;
use super::writer::Writer;
use crate::choice::{several, word};

pub fn accumulators(writer: &mut Writer) {
    const WRITES: [&str; 6] = [
        "a, b: acc = acc - T(a) * T(b)",
        "a, b: acc = T(a) * T(b)",
        "a: acc = acc + T(a)",
        "a, b: acc = T(s16(a)) * T(s16(b)) + acc",
        "a: acc = max(acc, T(a))",
        "a, b: let sum = acc + T(a) * T(b); own(sum >> 16); acc = sum",
    ];
    const READS: [&str; 4] = [
        "immediate count: own(acc >> T(count))",
        ": own(acc >> 15)",
        "immediate count: own(shr_round(acc, T(count)))",
        ": own(min(max(acc >> 8, 0), 65535))",
    ];
    let (data_type, types) = writer.pick(&[
        ("s64", "1s32"),
        ("s64", "1s32"),
        ("s64", "1s32, 1u32"),
        ("u64", "1u32"),
        ("s32", "1s32"),
    ]);
    let (units, shared) = (writer.computers(), writer.rng.u8(..3) == 0);
    writer.state("acc", data_type, units, shared);
    let add = |writer: &mut Writer, kind, form: &str| {
        let units = if shared { writer.computers() } else { units };
        writer.add(kind, units, types, &form.replace('T', data_type));
    };
    let (write, read) = ("a write to an accumulator", "a read of an accumulator");
    add(writer, write, "a, b: acc = acc + T(a) * T(b)");
    for form in several(writer.rng, &WRITES, 3) {
        add(writer, write, form);
    }
    for form in &several(writer.rng, &READS, 3)[1..] {
        add(writer, read, form);
    }
}

pub fn predicates(writer: &mut Writer) {
    const BOTH: &str = "1s32, 1u32";
    let (units, shared) = (
        writer.pick(&["ALU", "ALU", "ALU, SHIFT"]),
        writer.rng.u8(..4) > 0,
    );
    writer.state("flag", "bool", units, shared);
    for _ in 0..writer.rng.u8(1..=4) {
        let form = format!("a, b: flag = a {} b", word(writer.rng, "< < == != >= >"));
        writer.add("a write to a predicate", "ALU", BOTH, &form);
    }
    let choices = [
        (BOTH, "a, b: select(flag, a, b)"),
        (BOTH, "a, b: select(flag == 0, a, b)"),
        (BOTH, "a, b: select(flag, a + b, a)"),
        ("1u32", "a, b: a + b + flag"),
    ];
    writer.add_some("a read of a predicate", units, &choices, 2);
    if writer.rng.u8(..3) == 0 {
        let form = "a, b: let sum = a + b; sum; flag = sum < a";
        writer.add("a write to a predicate", "ALU", "1u32", form);
    }
    if shared && writer.rng.bool() {
        let branches = [
            ("none", "label to: branch(flag, to)"),
            ("none", "label to: branch(flag == 0, to)"),
        ];
        writer.add_some("a branch on a predicate", "BR", &branches, 2);
    }
    if shared && writer.rng.bool() {
        let (operands, at) = address(writer, 2);
        let form = format!("value, {operands}: store({at}, value) if flag");
        writer.add("a store on a predicate", "MEM", "scalars", &form);
    }
}
