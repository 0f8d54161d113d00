//! Which operations small programs get.

use super::{lower, spare_tile};
use crate::{Error, Source};
use bowyer_front as read;
use bowyer_machine::lir::{Operation, Program};
use bowyer_model::Target;
use bowyer_specgen::Spec;
use bowyer_testing::tile;

fn lowered(name: &str, text: &str, target: &Target) -> Result<Program, Error> {
    let program = read::read(
        &[Source::new(name, text)],
        &bowyer_front::Options::default(),
        target,
    )?;
    lower(&program, target, false)
}

/// Each block's operations, with `|` between alternatives and `;` between blocks.
fn names(program: &Program, target: &Target) -> String {
    let name = |operation: &Operation| {
        let forms = operation.alternatives.iter();
        Vec::from_iter(forms.map(|form| &*target.isa.operation(form.opcode).name)).join("|")
    };
    let blocks = program.functions.values().flat_map(|f| f.blocks.values());
    let blocks = blocks.map(|block| Vec::from_iter(block.operations.iter().map(name)).join(" "));
    Vec::from_iter(blocks).join("; ")
}

fn selected(body: &str, target: &Target) -> String {
    let text = format!("void f(int a, int b, unsigned u, short *s, int *p) {{ {body} }}");
    names(&lowered("f.kc", &text, target).unwrap(), target)
}

fn mir(body: &str) -> String {
    let lines = body.replace(';', "\n    ");
    format!(
        "---\nname: f\nbody: |\n  bb.0:\n    liveins: %r5_0\n    %0 = COPY %r5_0\n    {lines}\n...\n"
    )
}

/// The smallest tile, for an instruction set that adds this YAML to the built-in one.
fn extended(addition: &str) -> Result<Target, String> {
    let folder = tempfile::tempdir().unwrap();
    let isa = format!("name: more\nextends: black-arrow-0.5\n{addition}");
    std::fs::write(folder.path().join("more.yaml"), isa).unwrap();
    let text = super::SPARE_TILE.replace("black-arrow-0.5", "more.yaml");
    let spec = Spec::parse(&text, folder.path().join("tile.yaml"));
    spec.map(Spec::into_target)
        .map_err(|error| error.to_string())
}

#[test]
fn patterns_cover_several_operations() {
    let target = tile("black-arrow");
    let cases = [
        ("p[3] = p[-1];", "ld st"),
        ("p[0] = *(p + 2 + 1);", "ld st"),
        ("print(2 * b);", "imul|ishl print"),
        ("print(a % b);", "idiv imul isub print"),
        ("print(u % 8);", "iand print"),
        ("print((char)(a + b));", "iadd print"),
        ("s[0] = a;", "st"),
        ("print((unsigned short)s[1]);", "ld print"),
        ("if (a > 0) print(1);", "brlez; print; "),
        ("if (a < 1) print(1);", "brgz; print; "),
        ("if (a != 0) print(1);", "brz; print; "),
        ("if (a < b) print(1);", "iless brz; print; "),
    ];
    for (body, expected) in cases {
        assert_eq!(selected(body, &target), expected, "{body}");
    }
}

#[test]
fn costs_follow_the_tile() {
    let target = spare_tile();
    assert_eq!(selected("print(2 * a);", &target), "iadd print");
    assert_eq!(selected("print(a << 3);", &target), "imul print");
}

#[test]
fn a_new_operation_is_selected_from_its_meaning_alone() {
    let target = extended(
        "operations: {madd: {units: [ALU], types: [1s32], operands: [a, b, c], meaning: a * b + c}}",
    );
    let target = target.unwrap();
    assert_eq!(selected("print(7 + a * a);", &target), "madd print");
    assert_eq!(selected("print(a * a - 5);", &target), "madd print");
    assert_eq!(selected("print((a << 4) + a);", &target), "madd print");
}

#[test]
fn a_false_rule_is_refused_with_an_example() {
    let rule = "rules: [{types: [1s32], operands: [a], pattern: a / 2, replacement: a >> 1}]";
    let error = extended(rule).unwrap_err();
    assert!(
        error.contains("they differ at `1s32` for a = 0xc0a000fb"),
        "{error}"
    );
}

#[test]
fn named_operations_stay_unless_the_tile_lacks_them() {
    let text = mir("%1 = const.1s32 4;%2 = icopy.w %0;%3 = ishl.1s32 %2, 2;printLn.1s32 %3;RET");
    for (target, shift) in [(tile("tiny"), "ishl"), (spare_tile(), "imul")] {
        let program = lowered("f.mir", &text, &target).unwrap();
        assert_eq!(
            names(&program, &target),
            format!("const icopy {shift} printLn")
        );
    }
    let clockless = super::SPARE_TILE.replace("type: ALU", "type: ALU, without: [printCyc]");
    let clockless = Spec::parse(&clockless, "tile.yaml").unwrap().into_target();
    let error = lowered("f.mir", &mir("printCyc;RET"), &clockless).unwrap_err();
    assert_eq!(
        error.message(),
        "f.mir:7: no unit of tile `spare` runs `printCyc`, and the tile has no other way to read the cycle counter"
    );
}

#[test]
fn phis_that_only_repeat_each_other_become_one() {
    let text = mir("%9 = const.1s32 1").replace(
        "\n...",
        "
  bb.1:
    %1 = PHI %0, %bb.0, %2, %bb.1
    %2 = PHI %0, %bb.0, %1, %bb.1
    %3 = PHI %9, %bb.0, %5, %bb.1
    %4 = PHI %9, %bb.0, %5, %bb.1
    %6 = iadd.1s32 %3, %4
    %5 = iadd.1s32 %6, %2
    brgz.1s32 %5, %bb.1
  bb.2:
    RET
...",
    );
    let program = lowered("f.mir", &text, &tile("tiny")).unwrap();
    let blocks = program.functions.values().flat_map(|f| f.blocks.values());
    let shapes: Vec<_> = blocks
        .map(|block| (block.params.len(), block.frequency))
        .collect();
    assert_eq!(shapes, [(0, 1.0), (1, 10.0), (0, 1.0)]);
}
