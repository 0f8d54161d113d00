//! Vectors and guarded accesses, on instruction sets with all, some and none of their operations.

use super::{arguments, execute, generate, interpreted, lower};
use crate::{Argument, OptLevel, Options, RunOptions, Solver, Source};
use bowyer_model::Target;
use bowyer_specgen::Spec;
use bowyer_testing::{outcome, read_text, scalars, tile};
use std::sync::LazyLock;

const BY_HAND: &str = include_str!("vectors.ir");
const STOCK_ISA: &str = include_str!("../../../../specs/isa/black-arrow-0.5.yaml");
const STOCK_TILE: &str = include_str!("../../../../specs/tiles/black-arrow.yaml");

/// Operations that change the width of lanes or combine them.
const CROSS_LANE: &str = "operations:
  wide16: {units: [ALU], types: [8s8, 8u8, 4s8], operands: [a], meaning: s16(a)}
  wide32: {units: [ALU], types: [4s8, 4u8, 4s16, 4u16, 2u16], operands: [a], meaning: s32(a)}
  cut8: {units: [ALU], types: [8u16, 4u32, 2s16], operands: [a], meaning: u8(a)}
  cut16: {units: [ALU], types: [4s32], operands: [a], meaning: u16(a)}
  sum: {units: [ALU], types: [16s8, 8u16, 4s32], operands: [a], meaning: reduce_add(a)}
  dot: {units: [ALU], types: [4s32], operands: [a, b], meaning: reduce_add(a * b)}
  fill: {units: [ALU], types: [vectors], operands: [scalar a], meaning: a}
  fadd: {units: [ALU], types: [1f32, 4f32], operands: [a, b], meaning: a + b}
  fmul: {units: [ALU], types: [1f32], operands: [a, b], meaning: a * b}
  fless: {units: [ALU], types: [1f32, 4f32], operands: [a, b], meaning: a < b}
";

/// The stock tile, with one passage of its instruction set replaced.
fn variant(old: &str, new: &str) -> Target {
    assert!(STOCK_ISA.contains(old), "{old}");
    let printing = "types: [all]\n    operands: [a]\n    meaning: print(each";
    let isa = (STOCK_ISA.replace(old, new))
        .replace(printing, &printing.replace("all", "4s32, 4u32"))
        .replace("name: black-arrow-0.5", "name: variant");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("isa.yaml"), isa).unwrap();
    let tile = STOCK_TILE.replace("isa: black-arrow-0.5", "isa: isa.yaml");
    let spec = Spec::parse(&tile, folder.path().join("tile.yaml"));
    spec.unwrap_or_else(|error| panic!("{error}")).into_target()
}

static RICH: LazyLock<Target> =
    LazyLock::new(|| variant("\noperations:\n", &format!("\n{CROSS_LANE}")));

static TARGETS: LazyLock<[Target; 6]> = LazyLock::new(|| {
    let only = |types| variant("all: [scalars, vectors]", &format!("all: [scalars{types}]"));
    let without_short_vectors = only(", 16s8, 16u8, 8s16, 8u16, 4s32, 4u32");
    let (stock, rich) = (tile("black-arrow"), RICH.clone());
    [
        stock,
        rich,
        without_short_vectors,
        only(", 16u8"),
        only(""),
        super::spare_tile(),
    ]
});

/// The output and the listing of a program in IR, compiled and run as a user would.
fn run(text: &str, target: &Target, opt_level: OptLevel, numbers: &[u32]) -> (String, String) {
    let options = Options {
        solver: Solver::Fast,
        opt_level,
        ..Options::default()
    };
    let program = crate::compile(&[Source::new("test.ir", text)], target, &options);
    let program = program.unwrap_or_else(|error| panic!("{error}\n{text}"));
    let arguments = Vec::from_iter(numbers.iter().map(|&n| Argument::Integer(n.into())));
    let mut output = Vec::new();
    let report = program.run(&arguments, &mut output, RunOptions::default());
    report.unwrap_or_else(|error| panic!("{error}\n{text}"));
    (String::from_utf8(output).unwrap(), program.assembly())
}

#[test]
fn each_operation_gives_the_lanes_worked_out_by_hand() {
    let lines = BY_HAND.lines().filter_map(|line| line.split_once("; => "));
    let expected: String = lines.map(|(_, lanes)| format!("{lanes}\n")).collect();
    let program = read_text("a.ir", BY_HAND, &RICH).unwrap();
    assert_eq!(outcome(&program, &RICH, &scalars(&[2])), expected);
    for (index, target) in TARGETS.iter().enumerate() {
        for level in [OptLevel::O0, OptLevel::O2] {
            assert_eq!(
                run(BY_HAND, target, level, &[2]).0,
                expected,
                "target {index}"
            );
        }
    }
}

#[test]
fn an_operation_is_selected_by_its_meaning() {
    let cases = [
        ("%r: i32x4 = swiden %bytes", "wide32 4s8"),
        (
            "%h: i16x4 = narrow %v\n%r: i32x4 = bitcast %h",
            "cut16 4s32",
        ),
        ("%s = reduce_smax %v\n%r: i32x4 = splat %s", "imaxr 4s32"),
        ("%s = reduce_add %bytes\n%r: i32x4 = splat %s", "sum 16s8"),
        (
            "%p: i32x4 = vmul %v, %v\n%s = reduce_add %p\n%r: i32x4 = splat %s",
            "dot 4s32",
        ),
        ("%r: i32x4 = splat %x", "fill 4"),
        (
            "%c: i32x4 = vslt %v, 1:i32x4\n%r: i32x4 = vselect %c, %v, 0:i32x4",
            "iless 4s32",
        ),
        ("%r: i32x4 = vfadd %v, %v", "fadd 4f32"),
        ("%r: i32x4 = vflt %v, 0:i32x4", "fless 4f32"),
        ("%r: i32x4 = vfmul %v, %v", "fmul f32"),
    ];
    for (body, instruction) in cases {
        let text = format!(
            "global @g align 16 {{ 0x3fc00081, 0xc0200002, 3, 0x40400000 }}
            function @main(%x) {{
                %v: i32x4 = load [@g]
                %bytes: i8x16 = bitcast %v
                {body}
                tile vprintLn.4s32(%r)
                return
            }}"
        );
        let (output, listing) = run(&text, &RICH, OptLevel::O0, &[5]);
        let program = read_text("a.ir", &text, &RICH).unwrap();
        assert_eq!(output, outcome(&program, &RICH, &scalars(&[5])), "{body}");
        assert!(listing.contains(instruction), "{body}\n{listing}");
    }
}

#[test]
fn random_programs_are_lowered_for_every_instruction_set() {
    for seed in bowyer_random::seeds(0..144) {
        let (program, target) = (generate::program(seed), &TARGETS[(seed / 8) as usize % 6]);
        let lowered = lower(&program, target, true);
        let lowered = lowered.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let finish = execute(&lowered, target, arguments(&program)).unwrap();
        assert_eq!(
            finish,
            interpreted(&program, target),
            "seed {seed}: {program}"
        );
    }
}

#[test]
fn random_programs_survive_the_whole_pipeline() {
    for seed in bowyer_random::seeds(0..36) {
        let (program, target) = (generate::program(seed), &TARGETS[seed as usize % 6]);
        let (output, _) = run(
            &program.to_string(),
            target,
            OptLevel::O2,
            arguments(&program),
        );
        assert_eq!(
            output,
            interpreted(&program, target).output,
            "seed {seed}: {program}"
        );
    }
}

/// Two stores whose guards fail may issue together, and so must not share their scratch bytes.
#[test]
fn a_loop_skips_the_accesses_whose_guards_fail() {
    let text = "global @from { 5, -1, 7, -3, -4, 9, 2, -8, 1, 6 }
        global @to[40]
        global @other[40]
        function @main(%end) {
            jump copy(0, 0)
        copy(%i, %sum):
            %x = load [@from, %i]
            %positive = sgt %x, 0
            %wild = select %positive, %i, -1001
            store %x, [@to, %wild] if %positive
            store %i, [@other, %i] if %positive
            %y = load [@to, %wild] if %positive
            %term = select %positive, %y, 100
            %sum.1 = add %sum, %term
            %i.1 = add %i, 4
            %more = slt %i.1, %end
            branch %more, copy(%i.1, %sum.1), done
        done:
            %kept = load [@to, 4]
            %written = load [@other, 36]
            %all: i32x4 = vector %sum.1, %kept, %written, 0
            tile vprintLn.4s32(%all)
            return
        }";
    for name in ["black-arrow", "dual-port", "tiny"] {
        for level in [OptLevel::O0, OptLevel::O2] {
            assert_eq!(
                run(text, &tile(name), level, &[40]).0,
                "430 0 36 0\n",
                "{name}"
            );
        }
    }
}

/// Checks what `body` makes of two vectors against the interpreter, and gives the listing. The first
/// lanes of `%a` hold the least numbers of every width.
fn checked(ty: &str, result: &str, body: &str, target: &Target) -> String {
    let text = format!(
        "global @g align 16 {{ 0x80000000, 0x7fff8000, 0xfedcba98, 0x00000123,
            0x7fffffff, 0xffffffff, 0x0badf00d, 0xfffffe01 }}
        function @main(%x) {{
            %a: {ty} = load [@g, %x]
            %b: {ty} = load [@g+16, %x]
            jump next
        next:
            {}
            %all: i32x4 = bitcast %{result}
            tile vprintLn.4s32(%all)
            return
        }}",
        body.replace("; ", "\n")
    );
    let (output, listing) = run(&text, target, OptLevel::O1, &[0]);
    let program = read_text("a.ir", &text, target).unwrap();
    assert_eq!(output, outcome(&program, target, &scalars(&[0])), "{body}");
    listing
}

#[test]
fn lanes_are_moved_by_few_instructions() {
    let (arrow, dsp) = (tile("black-arrow"), tile("dsp"));
    let window = "%r: i16x8 = shuffle %a, %b [3, 4, 5, 6, 7, 8, 9, 10]";
    let clamped = "%l: i32x4 = splat -32768; %h: i32x4 = splat 32767; \
        %c: i32x4 = vsmax %a, %l; %d: i32x4 = vsmin %c, %h; %e: i32x4 = vsmin %b, %h; \
        %f: i32x4 = vsmax %e, %l; %r: i16x8 = narrow %d, %f";
    let cases: [(_, _, _, &[_]); 12] = [
        (
            &arrow,
            "i16x8",
            window,
            &[("shuffle", 1), ("blend", 1), ("constVec", 2), ("ld ", 2)],
        ),
        (
            &arrow,
            "i16x8",
            "%r: i16x8 = shuffle %a, %b [0, 8, 2, 10, 4, 12, 6, 14]",
            &[("shuffle", 0), ("blend", 1)],
        ),
        (
            &arrow,
            "i32x4",
            "%r: i32x4 = shuffle %a, %b [0, 4, 1, 5]",
            &[("shuffle", 2), ("constVec", 2)],
        ),
        (
            &arrow,
            "i8x16",
            "%r: i16x8 = uwiden %a [8]",
            &[("shuffle", 1), ("iand", 1)],
        ),
        (
            &arrow,
            "i32x4",
            "%r = reduce_add %a",
            &[("shuffle", 2), ("iadd", 2)],
        ),
        (&dsp, "i16x8", window, &[("shuffle2", 1), ("blend", 0)]),
        (
            &dsp,
            "i16x8",
            "%r: i32x4 = swiden %a [4]",
            &[("widen16", 1)],
        ),
        (&dsp, "i16x8", "%r: i8x16 = narrow %a, %b", &[("pack8", 1)]),
        (
            &dsp,
            "i16x8",
            "%r: i16x8 = shuffle %a, %b [0, 2, 4, 6, 8, 10, 12, 14]",
            &[("pack16", 1)],
        ),
        (&dsp, "i32x4", clamped, &[("packs16", 1), ("imax", 0)]),
        (&dsp, "i32x4", "%r = reduce_add %a", &[("sum", 1)]),
        (&dsp, "i16x8", "%r = reduce_add %a", &[("sum", 1)]),
    ];
    for (target, ty, body, counts) in cases {
        let listing = checked(ty, "r", body, target);
        for &(name, count) in counts {
            assert_eq!(
                listing.matches(name).count(),
                count,
                "{name} in {body}\n{listing}"
            );
        }
    }
}

#[test]
fn all_lanes_are_multiplied_and_divided_by_a_constant_at_once() {
    let multiplying = "  imul:\n    summary: Multiplies.\n    units: [ALU]\n    types: [all]";
    let scalar_products = variant(multiplying, &multiplying.replace("all", "scalars"));
    let divisions = ["vsdiv", "vudiv", "vsrem", "vurem"];
    for (target, ops) in [(tile("dsp"), &divisions[..]), (scalar_products, &["vmul"])] {
        for (op, ty) in ops.iter().flat_map(|op| [(op, "i16x8"), (op, "i32x4")]) {
            for number in [1, 8, -4, 3, 7, -7, 1000, -32768] {
                let body = format!("%c: {ty} = splat {number}; %r: {ty} = {op} %a, %c");
                let listing = checked(ty, "r", &body, &target);
                assert!(!listing.contains("shuffle"), "{body}\n{listing}");
            }
        }
    }
}

#[test]
fn only_an_under_aligned_load_steps_its_address_without_alignment() {
    let text = "global @g align 16 { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17 }
        function @main(%skipped, %end) {
            %from = add @g, %skipped
            jump sum(0, 0:i32x4)
        sum(%i, %total: i32x4):
            %x: i32x4 = load align 4 [%from, %i]
            %y: i32x4 = load [@g, %i]
            %product: i32x4 = vmul %x, %y
            %total.1: i32x4 = vadd %total, %product
            %i.1 = add %i, 16
            %more = ne %i.1, %end
            branch %more, sum(%i.1, %total.1), done
        done:
            tile vprintLn.4s32(%total.1)
            return
        }";
    let (output, listing) = run(text, &tile("dsp"), OptLevel::O2, &[4, 64]);
    assert_eq!(output, "304 368 440 520\n");
    assert!(
        listing.contains("ldupi") && listing.contains("ldpi"),
        "{listing}"
    );
}
