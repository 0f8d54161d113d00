//! Branches: those that count, compare, go to a register, call and return.

use super::writer::Writer;
use crate::choice::several;

const TO_REGISTER: &str = "a branch to a register";

pub fn counted_loops(writer: &mut Writer) {
    const FORMS: [&str; 5] = [
        "branch(lc != 1, start); lc = lc - 1",
        "branch(lc != 1, start); lc = lc - 1",
        "branch(lc != 0, start); lc = lc - 1",
        "branch(lc > 1, start); lc = lc - 1",
        "let left = lc - 1; branch(left != 0, start); lc = left",
    ];
    let (kind, meaning) = ("a counted loop's branch", writer.pick(&FORMS));
    if writer.rng.u8(..5) == 0 {
        let form = format!("count, label start: {}", meaning.replace("lc", "count"));
        writer.add(kind, "BR", "1u32", &form);
        writer.extension.branch_unit_copies = true;
    } else {
        let units = writer.pick(&["ALU", "ALU", "SHIFT", "ALU, SHIFT"]);
        writer.state("lc", "u32", units, true);
        writer.add(kind, "BR", "none", &format!("label start: {meaning}"));
    }
}

pub fn comparisons(writer: &mut Writer) {
    for test in several(writer.rng, &["==", "!=", "<", ">=", "<=", ">", "&"], 6) {
        let types = writer.pick(&["1s32, 1u32", "1s32, 1u32", "1s32", "1u32"]);
        let second = writer.pick(&["b", "b", "b", "immediate b"]);
        let form = format!("a, {second}, label to: branch(a {test} b, to)");
        writer.add("a compare-and-branch", "BR", types, &form);
    }
    if writer.rng.u8(..3) == 0 {
        writer.add("a jump", "BR", "none", "label to: branch(1, to)");
    }
}

pub fn indirect(writer: &mut Writer) {
    let (types, form) = writer.pick(&[
        ("none", "address to: branch(1, to)"),
        ("1u32", "address to: branch(1, to)"),
        ("1u32", "a, address to: branch(a != 0, to)"),
    ]);
    writer.add(TO_REGISTER, "BR", types, form);
}

/// The link goes to a state or to a register of the unit. A return reads that state, or any register.
pub fn calls(writer: &mut Writer) {
    let links_to_state = writer.rng.u8(..3) > 0;
    let link = match links_to_state {
        true => ": branch(1, to); lr = return_address",
        false => writer.pick(&[
            " -> u32 link: branch(1, to); link = return_address",
            " -> file u32 link: branch(1, to); link = return_address",
        ]),
    };
    let forms = [
        ("a call", "label"),
        ("a call", "label"),
        ("a call through a register", "address"),
    ];
    let mut forms = several(writer.rng, &forms, 3);
    forms.sort_unstable();
    forms.dedup();
    for (kind, qualifier) in forms {
        writer.add(kind, "BR", "none", &format!("{qualifier} to{link}"));
    }
    if links_to_state {
        let units = writer.pick(&["ALU", "ALU", "SHIFT", "MEM"]);
        writer.state("lr", "u32", units, true);
    } else {
        writer.extension.branch_unit_copies = true;
    }
    match links_to_state && writer.rng.u8(..4) > 0 {
        true => writer.add("a return", "BR", "none", ": branch(1, lr)"),
        false => writer.add(TO_REGISTER, "BR", "none", "address to: branch(1, to)"),
    };
}
