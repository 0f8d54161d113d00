//! Operations with several results or with state, which plain C must reach however they are written.

use crate::harness::{Case, assert_all_pass, bowyer, printed, tile_file};
use crate::style::{STOCK, Style, case, uses};

const STYLES: &[Style] = &[
    Style {
        declarations: "state: {left: {type: u32, units: [ALU], shared: true}, total: {type: s32, units: [ALU], latency: 1}}",
        operations: &[
            r#"get: {units: [MEM], types: [scalars], operands: [address p, address n], meaning: "load(p); p = p + n"}"#,
            r#"put: {units: [MEM], types: [scalars], operands: [a, address p, immediate address n], meaning: "store(p, a); p = p + n"}"#,
            r#"again: {units: [BR], types: [none], operands: [label to], meaning: "branch(left != 1, to); left = left - 1", latency: 1}"#,
            r#"add_up: {units: [ALU], types: [1s32], operands: [a, b], meaning: "total = total + a * b"}"#,
            r#"both: {units: [ALU], types: [1s32], operands: [a, b], results: [q, r], meaning: "q = a / b; r = a % b", occupancy: 4}"#,
        ],
        branch_unit: ", latency: 2",
    },
    // Address registers, which step before the access, and a counter that is tested after its step.
    Style {
        declarations: "state: {at: {type: u32, units: [MEM], count: 3}, left: {type: s32, units: [ALU], shared: true, count: 2}}",
        operations: &[
            r#"get: {units: [MEM], types: [scalars], operands: [address n], meaning: "let p = at + n; load(p); at = p"}"#,
            r#"again: {units: [BR], types: [none], operands: [label to], meaning: "let n = left - 1; branch(n > 0, to); left = n", latency: 1}"#,
            r#"sort: {units: [ALU], types: [1s32], operands: [a, b], meaning: "min(a, b); b = max(a, b)"}"#,
        ],
        branch_unit: ", latency: 3",
    },
    // The only divider gives two results, and the only stepping load has a fixed step.
    Style {
        declarations: "state: {sum: {type: s64, units: [ALU]}}",
        operations: &[
            r#"idiv: {units: [ALU], types: [1s32, 1u32], operands: [a, b], results: [q, r], meaning: "q = a / b; r = a % b"}"#,
            r#"get: {units: [MEM], types: [1s32], operands: [address p], meaning: "load(p); p = p + 4"}"#,
            r#"add_up: {units: [ALU], types: [1s32], operands: [a, b], meaning: "sum = sum + s64(a) * s64(b)"}"#,
        ],
        ..STOCK
    },
];

/// The load's offset is 0, and the carry may be any number, so neither operation has a use.
#[test]
fn parts_are_joined_only_where_their_operands_agree() {
    let style = Style {
        declarations: "state: {carry: {type: bool, units: [ALU], shared: true}}",
        operations: &[
            r#"get: {units: [MEM], types: [1s32], operands: [address p, address n], meaning: "load(p + n); p = p + n"}"#,
            r#"add: {units: [ALU], types: [1u32], operands: [a, b], meaning: "a + b + carry; carry = a + b < a"}"#,
        ],
        ..STOCK
    };
    let run = style.run(&case("parts.c"), "-O1").unwrap();
    assert_eq!(["get", "add"].map(|it| uses(&run, it)), [0, 0]);
}

#[test]
fn loops_use_each_style_of_stepping_counting_and_accumulating() {
    let case = case("loops.c");
    assert_all_pass(STYLES.iter().map(|it| it.run_with_all(&case, "-O2")));
    assert_all_pass(STYLES.iter().map(|it| it.run(&case, "-O0").map(drop)));
}

fn on_dsp(case: &Case) -> crate::harness::Run {
    case.run(&tile_file("dsp"), &["--solver", "fast"]).unwrap()
}

#[test]
fn a_dot_product_on_dsp_has_no_instruction_for_its_counter_or_addresses() {
    on_dsp(&case("loops.c"));
    let run = on_dsp(&case("dot.c"));
    assert_eq!(run.report["loops"][0]["ii"], 1, "{}", run.report["loops"]);
    let kernel = run.listing.split('*').rfind(|it| it.contains("endloop"));
    let mut operations: Vec<_> = (kernel.unwrap().lines())
        .filter_map(|it| it.split_whitespace().nth(1))
        .filter(|&it| it != "wreg")
        .collect();
    operations.sort_unstable();
    assert_eq!(operations, ["endloop", "iadd", "imul", "ldpi", "ldpi"]);
    assert!(uses(&run, "set_lc") > 0);
}

#[test]
fn check_knows_that_a_comparison_may_write_a_predicate() {
    let style = Style {
        declarations: "state: {flag: {type: bool, units: [ALU], shared: true}, few: {type: u8, units: [ALU], shared: true}}",
        operations: &[
            r#"test: {units: [ALU], types: [1s32], operands: [a, b], meaning: "flag = a > b"}"#,
            r#"again: {units: [BR], types: [none], operands: [label to], meaning: "branch(few != 1, to); few = few - 1"}"#,
        ],
        ..STOCK
    };
    let folder = tempfile::tempdir().unwrap();
    let said = printed(&bowyer(["check".as_ref(), style.tile(&folder).as_os_str()])).unwrap();
    let line = |name| said.lines().find(|it| it.starts_with(name)).unwrap();
    assert!(line("test ").contains("plain C"), "{said}");
    assert!(line("again ").contains("must have 32 bits"), "{said}");
}
