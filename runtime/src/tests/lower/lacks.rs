//! Tiles that lack operations or are narrow. Each program must do there what the interpreter does.

use super::{arguments, generate, interpreted};
use crate::{Argument, OptLevel, Options, RunOptions, Solver, Source};
use bowyer_ir::Type;
use bowyer_model::{DataType, Effect, OperandKind, Operation, Target};
use bowyer_specgen::Spec;
use bowyer_testing::{outcome, read_text, scalars};
use fastrand::Rng;
use std::fmt::Write;

const BASICS: &str = "icopy.w, print, printLn, printChar";

/// A small tile. `keys` go to the tile, and the others to its ALU, its MEM unit and its further units.
fn tile(isa: &str, keys: &str, alu: &str, memory: &str, others: &[&str]) -> Target {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("unusual.yaml"),
        include_str!("unusual-isa.yaml"),
    )
    .unwrap();
    let all = Vec::from_iter((1..3 + others.len()).map(|unit| unit.to_string())).join(", ");
    let units = [
        "type: BR".to_owned(),
        format!("type: MEM, {memory}"),
        format!("type: ALU, {alu}"),
    ];
    let units = units
        .into_iter()
        .chain(others.iter().map(|it| format!("type: {it}")));
    let units = units.map(|it| format!("{{neighbours: [{all}], {it}}}"));
    let units = Vec::from_iter(units).join(", ");
    let text =
        format!("{{name: poor, isa: {isa}, buses: 3, registers: 8, units: [{units}], {keys}}}");
    let spec = Spec::parse(&text, folder.path().join("tile.yaml"));
    spec.unwrap_or_else(|error| panic!("{error}")).into_target()
}

fn stock(keys: &str, alu: &str, memory: &str, others: &[&str]) -> Target {
    tile("black-arrow-0.5", keys, alu, memory, others)
}

/// It has only these operations, and accesses only words.
fn bare(operations: &str, others: &[&str]) -> Target {
    let alu = format!("only: [{operations}, {BASICS}]");
    stock("width: 32", &alu, "only: [ld.1u32, st.1u32]", others)
}

fn poor_tiles() -> Vec<Target> {
    vec![
        stock("", "without: [idiv]", "", &["SHIFT", "DIST"]),
        stock(
            "",
            "without: [idiv, imul, const, imin, imax, blend, imask]",
            "",
            &["SHIFT, without: [blend]"],
        ),
        stock(
            "",
            "without: [idiv, imul]",
            "without: [1s8, 1s16, 2s32, 2s16]",
            &[],
        ),
        stock(
            "",
            "latencies: {idiv: 30, imul: 7}, occupancies: {idiv: all}",
            "",
            &["SHIFT"],
        ),
        stock("width: 32", "", "", &["SHIFT"]),
        stock("width: 64", "", "", &["SHIFT", "DIST"]),
        stock("", "width: 32", "", &["SHIFT", "ALU, without: [scalars]"]),
        stock(
            "",
            "width: 64",
            "",
            &[
                "SHIFT, width: 32",
                "ALU, only: [icopy.w, iadd.4s32, iadd.4u32]",
            ],
        ),
        bare("isub.1u32, iand.1u32, iless.1s32", &[]),
        bare("iadd.1u32, ixor.1u32, ior.1u32, iequal.1u32", &[]),
        bare(
            "isub.1u32, ior.1u32",
            &["SHIFT, only: [icopy.w, ishr.1s32]"],
        ),
    ]
}

/// What a program prints, and then its fault if it has one; and its listing.
fn run(
    name: &str,
    text: &str,
    target: &Target,
    opt_level: OptLevel,
    numbers: &[u32],
) -> (String, String) {
    let options = Options {
        solver: Solver::Fast,
        opt_level,
        ..Options::default()
    };
    let program = crate::compile(&[Source::new(name, text)], target, &options);
    let program = program.unwrap_or_else(|error| panic!("{error}\n{text}"));
    let arguments = Vec::from_iter(numbers.iter().map(|&n| Argument::Integer(n.into())));
    let mut output = Vec::new();
    let fault = program
        .run(&arguments, &mut output, RunOptions::default())
        .err();
    let fault = fault.map(|it| it.message().to_owned()).unwrap_or_default();
    (
        String::from_utf8_lossy(&output).into_owned() + &fault,
        program.assembly(),
    )
}

#[test]
fn random_programs_run_on_every_poor_tile() {
    let targets = poor_tiles();
    for seed in bowyer_random::sweep(targets.len() as u64, 4 * targets.len() as u64) {
        let index = seed as usize % targets.len();
        let (program, target) = (generate::program(seed), &targets[index]);
        let level = [OptLevel::O2, OptLevel::O0][seed as usize % 2];
        let (output, _) = run(
            "a.ir",
            &program.to_string(),
            target,
            level,
            arguments(&program),
        );
        assert_eq!(
            output,
            interpreted(&program, target).output,
            "seed {seed}, tile {index}"
        );
    }
}

const NUMBERS: &str =
    "int32_t n[] = {0, 1, -1, 2, 7, -7, 31, 1000, -65536, 0x7fffffff, 1 << 31, 0x9e3779b9};";

#[test]
fn each_operator_gives_its_value_at_the_edges() {
    let operators = [
        "+", "-", "*", "&", "|", "^", "<<", ">>", "<", "<=", "==", "!=", ">", ">=",
    ];
    let mut body = String::new();
    for ty in ["int32_t", "uint32_t"] {
        for op in operators {
            write!(body, "h = h + h + h ^ (({ty})a {op} ({ty})b);").unwrap();
        }
        for divisor in ["b", "3", "7", "8", "-5", "641"] {
            write!(
                body,
                "if (b) h += ({ty})a / ({ty}){divisor} ^ ({ty})a % ({ty}){divisor};"
            )
            .unwrap();
        }
    }
    let text = format!(
        "{NUMBERS} char bytes[8]; short halves[4];
        void main() {{
          for (int i = 0; i < 12; i++) {{
            uint32_t h = 0;
            for (int j = 0; j < 12; j++) {{
              int a = n[i], b = n[j];
              {body}
              bytes[j & 7] = a, halves[j & 3] = b;
              h += a * 1000 + a * -3 + (a >> 5) + (char)a + (short)b + bytes[i & 7] + halves[i & 3];
              if (b) h += (a * 0x100000001ll / b) >> 7;
            }}
            printLn(h);
          }}
        }}"
    );
    for (index, target) in poor_tiles()
        .iter()
        .enumerate()
        .step_by(bowyer_random::stride(4))
    {
        let expected = outcome(&read_text("a.kc", &text, target).unwrap(), target, &[]);
        assert_eq!(
            run("a.kc", &text, target, OptLevel::O2, &[]).0,
            expected,
            "tile {index}"
        );
    }
}

#[test]
fn a_routine_faults_on_zero_at_the_line_of_the_division() {
    let target = &stock("", "without: [idiv]", "", &["SHIFT"]);
    for op in ["/", "%"] {
        let text = format!("void main(int a) {{\n printLn(1);\n printLn(7 {op} a); }}");
        for level in [OptLevel::O0, OptLevel::O2] {
            let (output, _) = run("a.kc", &text, target, level, &[0]);
            assert!(
                output.starts_with("1\n") && output.contains("division by zero"),
                "{output}"
            );
        }
    }
}

#[test]
fn a_constant_divisor_is_replaced_only_where_that_is_quicker() {
    let text = "void main(int a) { printLn(a / 10); printLn(a % 8); }";
    let divides = |alu| {
        let (output, listing) = run(
            "a.kc",
            text,
            &tile("dsp-1.0", "", "", "", &[alu]),
            OptLevel::O2,
            &[1234],
        );
        assert_eq!(output, "123\n2\n");
        listing.contains("idiv")
    };
    assert!(divides("MAC, latencies: {idiv: 1}"));
    assert!(!divides("MAC"));
}

#[test]
fn the_only_way_to_divide_is_taken_however_long_it_delays_a_loop() {
    let target = tile("unusual.yaml", "", "", "", &["SHIFT", "ODD, latency: 3"]);
    let text = "void main(int a, int b) { int sum = 0;
      for (int i = 0; i < b; i++) { int p = a + i, q = 1 + 1; sum += p / q; a ^= p % q; }
      printLn(sum); printLn(a); }";
    let (output, _) = run("a.kc", text, &target, OptLevel::O2, &[17, 9]);
    assert_eq!(output, "88\n16\n");
}

#[test]
fn one_branch_is_enough() {
    let text = "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        void main(int n) { while (n--) if (n & 1) printLn(fib(n)); }";
    for branch in ["brz", "brnz"] {
        let tile = super::SPARE_TILE.replace("type: BR", &format!("type: BR, only: [{branch}]"));
        let target = Spec::parse(&tile, "tile.yaml").unwrap().into_target();
        for level in [OptLevel::O0, OptLevel::O2] {
            assert_eq!(run("a.kc", text, &target, level, &[8]).0, "13\n5\n2\n1\n");
        }
    }
}

#[test]
fn below_the_core_the_error_names_what_is_missing() {
    let source = [Source::new(
        "a.kc",
        "void main(int a, int b) {\n printLn(a < b); }",
    )];
    let target = bare("isub.1u32, iand.1u32", &[]);
    let error = crate::compile(&source, &target, &Options::default());
    let error = error.err().unwrap().to_string();
    let parts = [
        "a.kc:2",
        "no unit runs `iless`",
        "a comparison or a right shift",
    ];
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn floats_need_no_clang() {
    let values = ["0.0", "-1.5", "3.0e-40", "1.0e10", "0.1", "inf"];
    let mut text = String::from("function @main(%one) {\n");
    for (ty, whole) in [("f32", "i32"), ("f64", "i64")] {
        for (k, pair) in values.windows(2).enumerate() {
            let name = format!("%{ty}.{k}");
            writeln!(text, "{name}.one: {ty} = sconvert %one").unwrap();
            writeln!(text, "{name}: {ty} = fmul {name}.one, {}:{ty}", pair[0]).unwrap();
            for op in ["fadd", "fsub", "fmul", "fdiv"] {
                let result = format!("{name}.{op}");
                writeln!(text, "{result}: {ty} = {op} {name}, {}:{ty}", pair[1]).unwrap();
                writeln!(
                    text,
                    "{result}.w: {whole} = sconvert {result}\n{result}.n = flt {result}, {name}"
                )
                .unwrap();
                for shown in ["", ".w", ".n"] {
                    writeln!(text, "{result}{shown}.v: i32x2 = bitcast {result}{shown}").unwrap();
                    writeln!(text, "tile vprintLn.2u32({result}{shown}.v)").unwrap();
                }
            }
        }
    }
    text += "return\n}";
    for target in [
        stock("", "", "", &["SHIFT"]),
        stock("width: 32", "without: [imul, idiv]", "", &["SHIFT"]),
    ] {
        let expected = outcome(
            &read_text("a.ir", &text, &target).unwrap(),
            &target,
            &scalars(&[1]),
        );
        assert_eq!(run("a.ir", &text, &target, OptLevel::O0, &[1]).0, expected);
    }
}

/// A program that runs the operation on rows of random words, and prints its results and the bytes
/// that it may have stored to.
fn exercise(operation: &Operation, data_type: DataType, rng: &mut Rng) -> String {
    let edges = [
        0,
        1,
        2,
        17,
        !0,
        1 << 31,
        !0 >> 1,
        0x8000_7fff,
        0x4049_0fdb,
        0xbf80_0000,
        0x80,
    ];
    let mut word = || {
        if rng.bool() {
            edges[rng.usize(..edges.len())]
        } else {
            rng.u32(..)
        }
    };
    let words = Vec::from_iter((0..128).map(|_| word().to_string())).join(", ");
    let mut text = format!(
        "global @g align 16 {{ {words} }}\nglobal @place align 16 {{ {words} }}
        function @main() {{\njump loop(0)\nloop(%row):\n"
    );
    let (mut args, mut addresses) = (Vec::new(), ["@place", "16"].into_iter());
    let meaning = &operation.meaning;
    for (index, (parameter, &kind)) in meaning
        .parameters
        .iter()
        .zip(&*operation.operands)
        .enumerate()
    {
        let is_address =
            meaning.access().is_some() && ["base", "offset", "step"].contains(&&*parameter.name);
        let ty = Type::of_tile_result(parameter.data_type(data_type));
        args.push(match kind {
            _ if is_address => addresses.next().unwrap().to_owned(),
            OperandKind::Immediate => rng.u32(1..8).to_string(),
            OperandKind::Any if rng.u8(..6) == 0 => word_or_small(rng).to_string(),
            _ => {
                let read = if ty.bits() < 32 { Type::I32 } else { ty };
                writeln!(text, "%a{index}: {read} = load [@g+{}, %row]", 16 * index).unwrap();
                format!("%a{index}")
            }
        });
    }
    let types = Vec::from_iter(operation.result_types(data_type).map(Type::of_tile_result));
    let results = Vec::from_iter(
        types
            .iter()
            .enumerate()
            .map(|(k, ty)| format!("%r{k}: {ty}")),
    );
    let assigned = if results.is_empty() {
        String::new()
    } else {
        results.join(", ") + " = "
    };
    writeln!(
        text,
        "{assigned}tile {}.{data_type:#}({})",
        operation.name,
        args.join(", ")
    )
    .unwrap();
    for k in 0..types.len() {
        // The optimiser may move a global, so a stepped address is shown as a distance.
        let mut shown = format!("%r{k}");
        if meaning.access().is_some() && k >= usize::from(operation.effect() == Effect::Load) {
            writeln!(text, "%d{k} = sub {shown}, @place").unwrap();
            shown = format!("%d{k}");
        }
        writeln!(
            text,
            "%w{k}: i32x4 = bitcast {shown}\ntile vprintLn.4u32(%w{k})"
        )
        .unwrap();
    }
    for offset in [0, 16]
        .into_iter()
        .filter(|_| operation.effect() == Effect::Store)
    {
        writeln!(
            text,
            "%m{offset}: i32x4 = load [@place, {offset}]\ntile vprintLn.4u32(%m{offset})"
        )
        .unwrap();
    }
    text + "%next = add %row, 32\n%more = slt %next, 384\nbranch %more, loop(%next), done\ndone:\nreturn\n}"
}

fn word_or_small(rng: &mut Rng) -> i32 {
    if rng.bool() {
        rng.i32(..) | 1
    } else {
        rng.i32(-9..9) | 1
    }
}

#[test]
fn every_operation_works_whether_or_not_the_tile_has_it() {
    let core = format!(
        "only: [get_lc, set_lc, get_lr, set_lr, iadd.1u32, isub.1u32, iand.1u32, ior.1u32, iless.1u32, ishl.1u32, ishr.1u32, {BASICS}]"
    );
    let targets = [
        tile("unusual.yaml", "", "", "", &["SHIFT", "MAC", "ODD"]),
        tile(
            "unusual.yaml",
            "",
            "",
            "only: [ld, st]",
            &["SHIFT, only: [icopy.w, shuffle]"],
        ),
        tile("unusual.yaml", "width: 32", &core, "only: [ld, st]", &[]),
        tile(
            "unusual.yaml",
            "width: 64",
            "",
            "",
            &["SHIFT", "MAC", "ODD"],
        ),
    ];
    let is_tested = |it: &&Operation| {
        let needs_tile = ["cmGetD", "hostCall", "printCyc"].contains(&&*it.name);
        it.effect() != Effect::Branch && !needs_tile
    };
    for seed in bowyer_random::sweep(1, 3) {
        let mut rng = Rng::with_seed(seed);
        for operation in targets[0]
            .isa
            .operations
            .iter()
            .filter(is_tested)
            .step_by(bowyer_random::stride(3))
        {
            let data_type = operation.types[rng.usize(..operation.types.len())];
            let (text, index) = (
                exercise(operation, data_type, &mut rng),
                rng.usize(..targets.len()),
            );
            let (target, level) = (
                &targets[index],
                [OptLevel::O0, OptLevel::O2][rng.usize(..2)],
            );
            let expected = outcome(&read_text("a.ir", &text, target).unwrap(), target, &[]);
            let (output, _) = run("a.ir", &text, target, level, &[]);
            let before_fault = |it: &str| it.rsplit_once('\n').map(|it| it.0.to_owned());
            assert_eq!(
                before_fault(&output),
                before_fault(&expected),
                "seed {seed}, tile {index}, {level:?}: {text}"
            );
        }
    }
}

#[test]
fn every_reader_names_several_results_and_state() {
    let programs = [
        (
            "a.kc",
            "void main(int a) { int r; long long sum = -1; printLn(divmod(a, 5, r)); printLn(r);
              for (int i = 0; i < 3; i++) sum = accumulate(a, 1 << 30, sum);
              printLn((int)(sum >> 28)); }",
        ),
        (
            "a.mir",
            "bb.0:\n%1, %2 = divmod.1s32 %r5_0, 5\nprintLn.1s32 %1\nprintLn.1s32 %2
            %3 = accumulate.1s32 %r5_0, 0x40000000, -1\n%3 = accumulate.1s32 %r5_0, 0x40000000, %3
            %3 = accumulate.1s32 %r5_0, 0x40000000, %3\n%4 = shrn.1s64 %3, 28\nprintLn.1s32 %4",
        ),
        (
            "a.il",
            "function f local_base self a\nq, r <- divmod.1s32 a 5\nprintLn.1s32 q\nprintLn.1s32 r
            sum <- set_acc.1s64 -1\nfor i to 3 step 1 do\nsum <- accumulate.1s32 a 0x40000000 sum\ndone
            top <- shrn.1s64 sum 28\nprintLn.1s32 top",
        ),
    ];
    let rich = tile("unusual.yaml", "", "", "", &["SHIFT", "MAC", "ODD"]);
    let poor = tile("unusual.yaml", "width: 32", "", "", &[]);
    for (name, text) in programs {
        for level in [OptLevel::O0, OptLevel::O2] {
            let (output, listing) = run(name, text, &rich, level, &[17]);
            assert_eq!(output, "3\n2\n203\n", "{name}");
            assert!(
                listing.contains("divmod") && listing.contains("accumulate"),
                "{listing}"
            );
            assert_eq!(
                run(name, text, &poor, level, &[17]).0,
                "3\n2\n203\n",
                "{name}"
            );
        }
    }
}
