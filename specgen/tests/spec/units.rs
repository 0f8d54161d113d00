//! What a tile may say of timing and size: latencies, occupancies, forms, widths, immediates and banks.

use crate::{SMALL, assert_refused, load};
use bowyer_model::{DataType, Target};
use bowyer_specgen::Error;

/// The small tile, with more keys for its ALU, unit 2.
fn with_alu(keys: &str) -> Result<Target, Error> {
    load(&SMALL.replace("{type: ALU,", &format!("{{type: ALU, {keys},")))
}

fn runs(target: &Target, form: &str) -> bool {
    let (name, data_type) = form.split_once('.').unwrap();
    let (opcode, data_type) = (target.isa.opcode(name).unwrap(), data_type.parse().unwrap());
    let is_placed = target.placements(opcode, data_type).any(|it| it.unit == 2);
    assert_eq!(is_placed, target.runs(2, opcode, data_type));
    is_placed
}

#[test]
fn a_unit_runs_only_the_forms_that_it_keeps() {
    let cases = [
        (
            "without: [IDIV, imul.vectors, 16u8]",
            "imul.s32 iadd.4s32",
            "idiv.s32 imul.4s32 iadd.16u8",
        ),
        (
            "only: [icopy, iadd, scalars]",
            "icopy.w iadd.s8",
            "iadd.4s32 isub.s32",
        ),
        (
            "only: [scalars]",
            "icopy.w isub.s32 printEol.none",
            "isub.2s8",
        ),
        (
            "width: 64",
            "icopy.w iadd.2s32 iadd.8u8",
            "iadd.4s32 constVec.8u16",
        ),
    ];
    for (keys, kept, omitted) in cases {
        let target = with_alu(keys).unwrap();
        assert!(kept.split(' ').all(|form| runs(&target, form)), "{keys}");
        assert!(
            !omitted.split(' ').any(|form| runs(&target, form)),
            "{keys}"
        );
    }
}

#[test]
fn a_units_exception_comes_before_an_operations_own_timing() {
    let text =
        "{name: t, isa: dsp-1.0, buses: 2, registers: 4, neighbours: all, units: [BR, MEM, ALU,
        {type: MAC, latency: 3, latencies: {idiv: 32, mac: 4}, occupancies: {mac: 2}}]}";
    let target = load(text).unwrap();
    let timing = ["iadd", "imul", "mac", "idiv"].map(|name| {
        let opcode = target.isa.opcode(name).unwrap();
        (target.latency(3, opcode), target.occupancy(3, opcode))
    });
    assert_eq!(timing, [(3, 1), (2, 1), (4, 2), (32, 32)]);
}

#[test]
fn an_immediate_is_long_if_its_operand_needs_more_bits() {
    let target = load(&format!(
        "{SMALL}immediates: {{bits: 8}}\nbanks: {{count: 4, bytes: 8}}"
    ))
    .unwrap();
    let limit = target.datapath.immediates.unwrap();
    let long = [127, 128, -128, -129].map(|it: i32| limit.is_long(DataType::U32, it as u32));
    assert_eq!(long, [false, true, false, true]);
    assert!(!limit.is_long("16u8".parse().unwrap(), 200));
    assert!(!limit.is_long("1u16".parse().unwrap(), 0xffff));
    let banks = target.datapath.banks.unwrap();
    assert_eq!(
        [banks.touched(12, 4), banks.touched(30, 4)],
        [0b0010, 0b1001]
    );
}

#[test]
fn keys_that_could_have_no_effect_are_refused() {
    for (keys, phrase) in [
        ("without: [ld]", "runs nothing that this names"),
        ("without: [imull]", "did you mean `imul`?"),
        ("only: []", "must run something"),
        ("without: [idiv], latencies: {idiv: 4}", "leaves out `idiv`"),
        ("occupancies: {idiv: 4}", "longer than its latency"),
        ("latency: 2, occupancies: {print: 2}", "only a computation"),
        ("width: 48", "use 32, 64 or 128"),
        ("without: [icopy]", "an argument from the file of unit 2"),
    ] {
        assert_refused(with_alu(keys), &[phrase]);
    }
    for (keys, phrase) in [
        ("banks: {count: 3}", "use a power of two"),
        ("immediates: {bits: 8, long: 0}", "from 1 to 64"),
    ] {
        assert_refused(load(&format!("{SMALL}{keys}")), &[phrase]);
    }
    let narrow_memory = SMALL.replace("{type: MEM,", "{type: MEM, width: 32,");
    assert_refused(
        load(&narrow_memory),
        &["no unit stores and loads the 128 bits of unit 2"],
    );
    assert!(load(&format!("{SMALL}width: 32")).is_ok());
}

#[test]
fn an_enlarged_tile_keeps_the_limits_and_the_timing() {
    let alu = "ALU, width: 32, without: [imul], latencies: {idiv: 9}, occupancies: {idiv: all},";
    let keys = "banks: {count: 2}\nimmediates: {bits: 8}\n";
    let tile = load(&(keys.to_owned() + &SMALL.replace("ALU,", alu))).unwrap();
    let large = bowyer_specgen::design::enlarged(&tile);
    let (ours, theirs) = (&large.datapath, &tile.datapath);
    assert_eq!(
        (ours.banks, ours.immediates),
        (theirs.banks, theirs.immediates)
    );
    let [imul, idiv] = ["imul", "idiv"].map(|it| tile.isa.opcode(it).unwrap());
    let dividers = |data_type: &str| large.placements(idiv, data_type.parse().unwrap());
    assert_eq!(
        dividers("1s32")
            .filter(|it| large.occupancy(it.unit, idiv) == 9)
            .count(),
        24
    );
    assert_eq!(dividers("4s32").count(), 0);
    assert_eq!(large.placements(imul, "1s32".parse().unwrap()).count(), 0);
}
