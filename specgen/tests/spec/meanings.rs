//! The language of meanings: what it computes, what it refuses, and extending an instruction set.

use crate::{SMALL, assert_refused, extended, load};
use bowyer_model::{Contents, Effect, Environment, Fault, Outcome, Target};
use bowyer_specgen::Error;

fn defining(types: &str, operands: &str, meaning: &str) -> Result<Target, Error> {
    extended(&format!(
        "operations:\n  new:\n    units: [ALU]\n    types: [{types}]\n    operands: [{operands}]\n    meaning: {meaning}\n"
    ))
}

fn evaluate(
    target: &Target,
    name: &str,
    data_type: &str,
    operands: &[Contents],
) -> Result<Outcome, Fault> {
    let operation = target.isa.operation(target.isa.opcode(name).unwrap());
    operation.evaluate(data_type.parse().unwrap(), operands, Environment::default())
}

fn compute(
    target: &Target,
    name: &str,
    data_type: &str,
    operands: &[Contents],
) -> Result<Contents, Fault> {
    let operation = target.isa.operation(target.isa.opcode(name).unwrap());
    operation
        .compute(data_type.parse().unwrap(), operands)
        .unwrap()
}

#[test]
fn new_operations_give_their_worked_values() {
    let float = |value: f32| u128::from(value.to_bits());
    let cases: &[(&str, &str, &str, &[u128], u128)] = &[
        ("1s8", "a, b, c", "a * b + c", &[16, 8, 1], 0xffff_ff81),
        ("1u8", "a, b", "(a + b) >> 1", &[200, 100], 22),
        (
            "1u8",
            "a, b",
            "own((u16(a) + u16(b)) >> 1)",
            &[200, 100],
            150,
        ),
        ("1s32", "a", "a & 6 == 2", &[10], 1),
        (
            "1s32",
            "a, b",
            "mul_high(a, b)",
            &[0x8000_0000, 4],
            0xffff_fffe,
        ),
        ("1s16", "a", "abs(a) % -7", &[0xfff0], 2),
        (
            "2s16",
            "a, b",
            "reduce_add(s32(a) * s32(b))",
            &[0xffff_7fff, 0x0003_0004],
            131_065,
        ),
        ("2s32", "s8 a", "own(a)", &[0x02ff], 0x2_ffff_ffff),
        ("4u8", "a", "a[3 - lane]", &[0x0403_0201], 0x0102_0304),
        (
            "1f32",
            "a, b",
            "sqrt(a) * b + 0.5",
            &[float(2.25), float(-2.0)],
            float(-2.5),
        ),
        ("1f32", "a, b", "a < b", &[float(-1.0), float(-0.5)], 1),
        ("1f32", "a", "a == a", &[float(f32::NAN)], 0),
        (
            "1f32",
            "u32 a",
            "f32(a)",
            &[0xffff_ffff],
            float(4_294_967_296.0),
        ),
        ("1f32", "a", "s32(a)", &[float(-2.9)], 0xffff_fffe),
        ("1f32", "a", "s32(a)", &[float(1e20)], 0x7fff_ffff),
    ];
    for &(data_type, operands, meaning, values, expected) in cases {
        let target = defining(data_type, operands, &format!("'{meaning}'")).unwrap();
        let values: Vec<_> = values.iter().copied().map(Some).collect();
        assert_eq!(
            compute(&target, "new", data_type, &values),
            Ok(Some(expected)),
            "{meaning}"
        );
    }
}

#[test]
fn an_undefined_operand_matters_only_where_it_is_used() {
    let target = load(SMALL).unwrap();
    let run = |name, operands: &[Contents]| evaluate(&target, name, "s32", operands);
    let value = |name, operands: &[Contents]| compute(&target, name, "s32", operands);
    assert_eq!(value("blend", &[Some(0), None, Some(7)]), Ok(Some(7)));
    assert_eq!(value("blend", &[Some(1), None, Some(7)]), Ok(None));
    assert_eq!(value("imask", &[None, Some(0)]), Ok(Some(0)));
    assert_eq!(value("idiv", &[None, Some(0)]), Ok(None));
    assert_eq!(
        value("idiv", &[Some(1), Some(0)]),
        Err(Fault::DivisionByZero)
    );
    assert_eq!(
        run("st", &[None, Some(4), Some(4)]),
        Ok(Outcome::Store {
            address: 8,
            bytes: 4,
            value: None,
            mask: 15
        })
    );
    assert_eq!(
        run("ld", &[Some(4), Some(2)]),
        Err(Fault::Misaligned {
            address: 6,
            bytes: 4
        })
    );
    for name in ["ld", "brz", "print"] {
        assert_eq!(run(name, &[None, Some(0)]), Err(Fault::Undefined));
    }
}

#[test]
fn effects_follow_from_meanings() {
    let isa = load(SMALL).unwrap().isa;
    let effects = ["idiv", "ld", "cmGetD", "printCyc", "brgout"]
        .map(|name| isa.operation(isa.opcode(name).unwrap()).effect());
    assert_eq!(
        effects,
        [
            Effect::Pure,
            Effect::Load,
            Effect::Store,
            Effect::Print,
            Effect::Branch
        ]
    );
}

#[test]
fn a_faulty_meaning_is_refused_at_the_faulty_part() {
    let cases: &[(&str, &str, &str, &[&str])] = &[
        (
            "all",
            "left, right",
            "left + rihgt",
            &["more.yaml:8:21", "did you mean `right`?"],
        ),
        ("all", "a, b", "mni(a, b)", &["did you mean `min`?"]),
        ("all", "a", "min(a)", &["takes 2 arguments"]),
        ("all", "a", "(a + 1", &["expected `)`, found the end"]),
        ("all", "a, b", "a + 1", &["does not use the operand `b`"]),
        ("1s8", "a, s32 b", "a + b", &["convert it with `own(...)`"]),
        ("16s8", "a", "s32(a)", &["does not fit in 128 bits"]),
        ("1f32", "a, b", "a & b", &["cannot be done on floats"]),
        ("w", "a, b", "a + b", &["cannot be done on the word type"]),
        ("none", "a", "print(a)", &["has no type"]),
        ("1u32", "a", "a + cycle", &["only a print or a branch"]),
        ("1u32", "a", "load(a) + load(a)", &["only one load"]),
        ("1s32, 1f32", "a", "a", &["cannot have both"]),
        ("all", "imediate a", "a", &["did you mean `immediate`?"]),
        (
            "all",
            "a",
            &format!("{}a", "-".repeat(100_000)),
            &["at most 16384 tokens"],
        ),
    ];
    for (types, operands, meaning, phrases) in cases {
        assert_refused(defining(types, operands, meaning), phrases);
    }
}

#[test]
fn an_extension_adds_and_replaces_and_keeps_the_rest() {
    let target = extended(
        "unit_types: {FPU: {runs: [icopy]}}
operations: {idiv: {units: [SHIFT], types: [1u32], operands: [a, b], meaning: a / b}}",
    );
    let (target, base) = (target.unwrap(), load(SMALL).unwrap());
    assert_eq!(target.isa.operations.len(), base.isa.operations.len());
    assert_eq!(
        target
            .tables
            .placements_of(base.isa.opcode("idiv").unwrap())[0]
            .unit,
        3
    );
    assert!(
        target
            .isa
            .operation(target.isa.roles.copy)
            .unit_types
            .contains(&5)
    );
}

#[test]
fn an_extension_cannot_break_what_the_compiler_relies_on() {
    assert_refused(
        extended("roles: {copy: inot}"),
        &["`inot` cannot have the role `copy`"],
    );
    assert_refused(
        extended("unit_types: {BR: {result: false, runs: [iadd]}}"),
        &["no register for the result"],
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.yaml"), "name: a\nextends: a.yaml").unwrap();
    let spec = bowyer_specgen::Spec::parse(
        &SMALL.replace("black-arrow-0.5", "a.yaml"),
        folder.path().join("tile.yaml"),
    );
    assert_refused(spec.map(bowyer_specgen::Spec::into_target), &["circle"]);
}
