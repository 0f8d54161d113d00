//! What the generated hardware is built from. Running it is left to the comparisons with the simulator.

use crate::{SMALL, extended, load};
use bowyer_model::Target;
use bowyer_specgen::hardware::{Design, Operator, OperatorKind, Sram};
use bowyer_specgen::{Format, Spec, emit};
use std::process::Command;

/// The operators of one kind in unit 2.
fn operators(target: &Target, kind: OperatorKind) -> Vec<Operator> {
    let design = Design::of(target);
    let all = design.kind_of(2).unwrap().operators.iter();
    all.filter(|it| it.kind == kind).cloned().collect()
}

fn with_alu(keys: &str) -> Target {
    load(&SMALL.replace("type: ALU,", &format!("type: ALU, {keys},"))).unwrap()
}

#[test]
fn one_multiplier_serves_every_sign_and_size_and_the_products_of_extended_lanes() {
    let target = extended(
        "operations:
  mac: {units: [ALU], types: [all], operands: [a, b, c], meaning: a * b + c}
  wide: {units: [ALU], types: [1s32, 1u32], operands: [a, b], meaning: s64(a) * s64(b)}
  dot: {units: [ALU], types: [16s8, 16u8], operands: [a, b], meaning: reduce_add(s32(a) * s32(b))}",
    );
    let [multiplier] = &operators(&target.unwrap(), OperatorKind::Multiplier)[..] else {
        panic!("there is not exactly one");
    };
    assert_eq!((multiplier.bits, multiplier.lanes), (128, [16, 8, 4, 0]));
}

#[test]
fn one_adder_serves_sums_comparisons_and_saturation() {
    let target = with_alu("without: [imaxr, iminr, idiv]");
    assert_eq!(operators(&target, OperatorKind::Adder).len(), 1);
}

#[test]
fn a_latency_gives_stages_and_an_occupancy_lets_them_iterate() {
    let shape = |keys| {
        let divider = &operators(&with_alu(keys), OperatorKind::Divider)[0];
        (divider.stages, divider.is_iterative)
    };
    assert_eq!(shape("latency: 1"), (1, false));
    assert_eq!(shape("latencies: {idiv: 8}"), (8, false));
    assert_eq!(
        shape("latencies: {idiv: 8}, occupancies: {idiv: 7}"),
        (8, false)
    );
    assert_eq!(
        shape("latencies: {idiv: 8}, occupancies: {idiv: all}"),
        (8, true)
    );
}

#[test]
fn moving_bits_takes_no_operator() {
    let kinds = |meaning: &str| {
        let swap = format!("{{units: [ALU], types: [8u16], operands: [a], meaning: '{meaning}'}}");
        let target = extended(&format!("operations: {{swap: {swap}}}")).unwrap();
        let design = Design::of(&target);
        let alu = design.kind_of(2).unwrap();
        let form = alu
            .forms
            .iter()
            .find(|it| Some(it.opcode) == target.isa.opcode("swap"));
        Vec::from_iter(
            form.unwrap()
                .operators
                .iter()
                .map(|&it| alu.operators[it].kind),
        )
    };
    assert_eq!(kinds("(~a[lane ^ 1] << 8 | a / 256) & 0xff7f"), []);
    assert_eq!(kinds("a[lane ^ 1] << 7 | a / 256"), [OperatorKind::Logic]);
}

#[test]
fn units_that_differ_only_in_their_links_are_one_kind() {
    let design = Design::of(&load(crate::BLACK_ARROW).unwrap());
    let members = Vec::from_iter(design.kinds.iter().map(|it| it.members.clone()));
    let expected = [&[0][..], &[1], &[2, 4, 7, 9, 12], &[3, 6, 8, 11], &[5, 10]];
    assert_eq!(members, expected);
}

#[test]
fn banks_take_the_place_of_read_ports() {
    let sram = |keys: &str| {
        let two = SMALL.replace("latency: 3", "latency: 3}\n  - {type: MEM, neighbours: [1]");
        let tile = two
            .replace("[2]}", "[3]}")
            .replace("[1, 2, 3]", "[1, 3]")
            .replace("[2, 3]", "[3]");
        Design::of(&load(&format!("{tile}memory: 4096\n{keys}")).unwrap())
            .memory
            .sram()
    };
    let plain = Sram {
        count: 1,
        words: 256,
        bits: 128,
        reads: 2,
        writes: 2,
    };
    assert_eq!(sram(""), plain);
    assert_eq!(
        sram("banks: {count: 4}"),
        Sram {
            count: 4,
            words: 64,
            reads: 1,
            ..plain
        }
    );
}

/// Runs a tool on `tile.v`, unless it is missing outside CI.
fn accepts(folder: &std::path::Path, tool: &str, arguments: &[&str]) {
    match Command::new(tool)
        .args(arguments)
        .current_dir(folder)
        .output()
    {
        Err(_) if std::env::var_os("CI").is_none() => eprintln!("skipped: no {tool}"),
        done => {
            let done = done.unwrap();
            let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
            assert!(done.status.success() && said.is_empty(), "{tool}: {said}");
        }
    }
}

#[test]
fn a_users_words_stay_in_comments_and_names() {
    let words =
        "*/ endmodule /* `undefined \\\\\\n // synthesis translate_off \\u2028 tile_divider \\\\";
    let long = "verilator lint_off NOTHING ".repeat(12);
    let isa = format!(
        r#"name: "synopsys translate_off */"
extends: black-arrow-0.5
unit_types: {{module: {{runs: [icopy]}}}}
state: {{reg: {{type: u32, units: [module]}}}}
operations:
  endmodule: {{units: [module], types: [1u32], operands: [wire], meaning: reg = reg + wire, summary: "{words}"}}
  begin: {{units: [module], types: [none], meaning: 'print("*/ `x")', summary: "{long}"}}"#
    );
    let tile = r#"{name: "*/ `tile \\", isa: "*\\.yaml", buses: 1, registers: 3, neighbours: all, width: 32,
        memory: 64, code_memory: 64, units: [BR, MEM, {type: ALU, only: [icopy, iadd]}, module]}"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("*\\.yaml"), isa).unwrap();
    let spec = Spec::parse(tile, folder.path().join("verilator `a.yaml"))
        .unwrap_or_else(|it| panic!("{it}"));
    let verilog = emit(spec.target(), Format::Verilog);
    assert!(
        verilog.is_ascii()
            && verilog.contains("OP_endmodule")
            && !verilog.contains("module tile_divider")
    );
    std::fs::write(folder.path().join("tile.v"), verilog).unwrap();
    accepts(folder.path(), "iverilog", &["-g2005", "tile.v"]);
    accepts(
        folder.path(),
        "verilator",
        &["--lint-only", "-Wall", "tile.v"],
    );
    accepts(
        folder.path(),
        "yosys",
        &[
            "-q",
            "-p",
            "read_verilog tile.v; hierarchy -check -top tile",
        ],
    );
}
