//! Loads and stores that step their address, have a guard, or take any address.

use super::writer::Writer;
use crate::choice::several;

const TYPES: [&str; 5] = [
    "scalars",
    "scalars",
    "all, w",
    "1s32, 1u32",
    "1s16, 1u16, 1s32, 1u32",
];

/// Operands besides `base`, the address, and the next value of `base`.
const STEPS: [(&str, &str, &str); 8] = [
    (", address step", "base", "base + step"),
    (", address step", "base", "step + base"),
    (", immediate address step", "base", "base + step"),
    (", address step", "base + step", "base + step"),
    (", address step", "base", "base - step"),
    (
        ", immediate address offset, immediate address step",
        "base + offset",
        "base + step",
    ),
    ("", "base", "base + 4"),
    ("", "base - 2", "base - 2"),
];

pub fn stepping(writer: &mut Writer) {
    for is_load in several(writer.rng, &[true, true, false, false], 4) {
        let ((more, address, next), types) = (writer.pick(&STEPS), writer.pick(&TYPES));
        let (kind, value, access) = match is_load {
            true => ("a stepping load", "", format!("load({address})")),
            false => (
                "a stepping store",
                "value, ",
                format!("store({address}, value)"),
            ),
        };
        let meaning = match writer.rng.u8(..3) {
            0 => format!(
                "let next = {next}; {}; base = next",
                access.replace(next, "next")
            ),
            _ => format!("{access}; base = {next}"),
        };
        let form = format!("{value}address base{more}: {meaning}");
        writer.add(kind, "MEM", types, &form);
    }
}

/// The operands of an address, of which at most `registers` may be registers, and their sum.
pub fn address(writer: &mut Writer, registers: usize) -> (&'static str, &'static str) {
    const FORMS: [(&str, &str); 3] = [
        ("address base", "base"),
        ("address base, immediate address offset", "base + offset"),
        ("address base, address offset", "base + offset"),
    ];
    writer.pick(&FORMS[..registers.min(2) + 1])
}

pub fn guarded(writer: &mut Writer) {
    const GUARDS: [(&str, &str); 5] = [
        ("scalar u32 g", "g"),
        ("scalar u32 g", "g != 0"),
        ("scalar u32 g", "g == 0"),
        ("scalar s32 g", "g < 0"),
        ("g", "g"),
    ];
    for (guard, condition) in several(writer.rng, &GUARDS, 2) {
        let ((operands, at), types) = (address(writer, writer.capacity - 2), writer.pick(&TYPES));
        let form = format!("value, {operands}, {guard}: store({at}, value) if {condition}");
        writer.add("a guarded store", "MEM", types, &form);
    }
    if writer.rng.bool() {
        let ((operands, at), types) = (address(writer, 2), writer.pick(&TYPES));
        let form = format!("{operands}, scalar u32 g: load({at}) if g");
        writer.add("a guarded load", "MEM", types, &form);
    }
}

pub fn unaligned(writer: &mut Writer) {
    for is_load in several(writer.rng, &[true, true, false], 3) {
        let ((operands, at), types) = (address(writer, 2), writer.pick(&TYPES));
        let (kind, form) = match is_load {
            true => (
                "an unaligned load",
                format!("{operands}: unaligned load({at})"),
            ),
            false => (
                "an unaligned store",
                format!("value, {operands}: unaligned store({at}, value)"),
            ),
        };
        writer.add(kind, "MEM", types, &form);
    }
}

pub fn nonfaulting(writer: &mut Writer) {
    let ((operands, at), types) = (address(writer, 2), writer.pick(&TYPES));
    let also = writer.pick(&["", "", "", "unaligned "]);
    let form = format!("{operands}: {also}nonfaulting load({at})");
    writer.add("a load that never faults", "MEM", types, &form);
}
