//! Calls, switches and special accesses, on a small instruction set of each style. No operation has a
//! name that the compiler could know.

use crate::harness::{Case, Run, assert_all_pass, bowyer};
use crate::style::{STOCK, Style, case, uses};
use std::fs;
use tempfile::TempDir;

const GO: &str =
    r#"go: {units: [BR], types: [1u32], operands: [address to], meaning: "branch(1, to)"}"#;
const LINK_STATE: &str = "state: {way: {type: u32, units: [ALU], shared: true}}";

const JUMPS: Style = Style {
    operations: &[GO],
    ..STOCK
};

const CALLING: &[Style] = &[
    JUMPS,
    Style {
        declarations: LINK_STATE,
        operations: &[
            r#"enter: {units: [BR], types: [1u32], operands: [label to], meaning: "branch(1, to); way = return_address"}"#,
            r#"follow: {units: [BR], types: [1u32], operands: [address to], meaning: "branch(1, to); way = return_address"}"#,
            r#"leave: {units: [BR], types: [1u32], meaning: "branch(1, way)"}"#,
        ],
        branch_unit: ", latency: 3",
    },
    // As in RISC-V, the only branch to a register adds an offset and links.
    Style {
        declarations: "unit_types: {BR: {result: true}}",
        operations: &[
            r#"both: {units: [BR], types: [1u32], operands: [address base, immediate address offset], meaning: "branch(1, base + offset); return_address"}"#,
        ],
        branch_unit: "",
    },
    Style {
        declarations: "unit_types: {BR: {result: true}}",
        operations: &[
            r#"icopy: {units: [ALU, SHIFT, BR], types: [w, scalars], operands: [a], meaning: a}"#,
            r#"enter: {units: [BR], types: [1u32], operands: [label to], results: [link], meaning: "branch(1, to); link = return_address"}"#,
            r#"go_if: {units: [BR], types: [1u32], operands: [a, b, address to], meaning: "branch(a < b, to)"}"#,
        ],
        branch_unit: "",
    },
];

const ACCESSING: &[Style] = &[
    Style {
        operations: &[
            r#"get_if: {units: [MEM], types: [scalars], operands: [address base, address offset, scalar u32 g], meaning: "load(base + offset) if g"}"#,
            r#"put_if: {units: [MEM], types: [scalars], operands: [value, address base, g], meaning: "store(base, value) if g"}"#,
            r#"get_any: {units: [MEM], types: [all], operands: [address base, address offset], meaning: "unaligned load(base + offset)"}"#,
            r#"put_any: {units: [MEM], types: [all], operands: [value, address base, immediate address offset], meaning: "unaligned store(base + offset, value)"}"#,
        ],
        ..STOCK
    },
    Style {
        declarations: "state: {flag: {type: bool, units: [ALU], shared: true}}",
        operations: &[
            r#"put_if: {units: [MEM], types: [scalars], operands: [value, address base, address offset], meaning: "store(base + offset, value) if flag"}"#,
            r#"peek: {units: [MEM], types: [scalars], operands: [address base, address offset], meaning: "nonfaulting load(base + offset)"}"#,
            r#"get_any: {units: [MEM], types: [1u32], operands: [address base], meaning: "unaligned load(base)"}"#,
        ],
        branch_unit: ", latency: 2",
    },
];

fn cycles(run: &Run) -> u64 {
    run.report["cycles"].as_u64().unwrap()
}

#[test]
fn calls_use_each_style_of_link() {
    let case = case("calls.c");
    let runs = CALLING
        .iter()
        .flat_map(|style| ["-O0", "-O2"].map(|it| style.run_with_all(&case, it)));
    assert_all_pass(runs);
}

#[test]
fn dense_switches_are_quicker_as_tables() {
    let case = case("switches.c");
    let [tree, tables] = [STOCK, JUMPS].map(|it| it.run(&case, "-O2").unwrap());
    // No function has a second call site, so each of these jumps is a table's.
    assert!(uses(&tables, "go") >= 3, "{}", tables.listing);
    assert!(cycles(&tables) < cycles(&tree));
    let levels = ["-O0", "-O2"].into_iter().cycle();
    assert_all_pass(
        CALLING
            .iter()
            .zip(levels)
            .map(|(style, level)| style.run(&case, level).map(drop)),
    );
}

#[test]
fn special_accesses_are_used_or_expanded() {
    let case = case("accesses.c");
    let expanded = ["-O0", "-O2"].map(|level| STOCK.run(&case, level).map(drop));
    let used = ACCESSING
        .iter()
        .map(|style| style.run_with_all(&case, "-O2"));
    assert_all_pass(expanded.into_iter().chain(used));
}

/// What `bowyer run` says on standard error of a C program.
fn said(style: &Style, source: &str, options: &[&str]) -> String {
    let folder = TempDir::new().unwrap();
    let (tile, program) = (style.tile(&folder), folder.path().join("program.c"));
    fs::write(&program, source).unwrap();
    let [tile, program] = [&tile, &program].map(|it| it.to_str().unwrap());
    let words = ["run", program, "--target", tile, "--solver", "fast"];
    String::from_utf8(bowyer(words.iter().chain(options)).stderr).unwrap()
}

#[test]
fn a_pointer_that_is_in_no_table_faults() {
    let source = "#define F(n) int f##n(int x) { return x * n; }
        F(1) F(2) F(3) F(4) F(5) void other(float a) {}
        int (*volatile all[])(int) = {f1, f2, f3, f4, f5, 0, (int (*)(int))other};
        int run(int which, int offset) { return ((int (*)(int))((char *)all[which] + offset))(7); }";
    let outcome = |which, offset| said(&JUMPS, source, &["--", which, offset]);
    assert!(outcome("4", "0").contains("returned 35"));
    for (which, offset) in [
        ("5", "0"),
        ("6", "0"),
        ("0", "1"),
        ("0", "65536"),
        ("5", "-4"),
    ] {
        let said = outcome(which, offset);
        assert!(
            said.contains("a pointer to no function"),
            "{which} {offset}: {said}"
        );
    }
}

/// With a profile the cost is the run's cycles, so it counts exactly the branches that are taken.
#[test]
fn the_cost_counts_the_stalls_of_taken_branches() {
    let folder = TempDir::new().unwrap();
    let tile = Style {
        branch_unit: ", latency: 4",
        ..STOCK
    }
    .tile(&folder);
    let (program, profile) = (
        folder.path().join("odd.c"),
        folder.path().join("odd.profile"),
    );
    let source = "void run(int n) {\n for (int i = 0; i < n; i++) if (i % 7 == 0) printLn(i);\n} /* args: 40 */";
    fs::write(&program, source).unwrap();
    let case = Case::from_source(&program, &program);
    let [_, run] = ["--profile", "--use-profile"].map(|option| {
        let options = ["-O0", "--solver", "fast", option, profile.to_str().unwrap()];
        case.run(&tile, &options).unwrap()
    });
    assert_eq!(run.report["cost"].as_f64(), Some(cycles(&run) as f64));
}
