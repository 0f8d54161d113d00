//! Arguments and results of every type, from the command line to the report.

use super::{Folder, common};
use std::fs;

/// A folder with the files of `tests/commands/arguments`.
fn cases() -> Folder {
    let folder = Folder::new();
    for file in fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/commands/arguments"
    ))
    .unwrap()
    {
        let file = file.unwrap();
        fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
    }
    fs::write(
        folder.path("mixed.csv"),
        "tag,weight,a,b\n1,0.5,2,3\n-4,0.1,5,65535\n",
    )
    .unwrap();
    fs::write(folder.path("large.txt"), "300 -200 70000").unwrap();
    folder
}

/// Each case is the rest of a `run` command, and a part of what it writes. A refusal starts with `!`.
fn check(clang: &str, all: &[(&str, &str)]) {
    let folder = cases();
    for (line, expected) in all {
        let mut command = folder.command(&format!("run --solver fast --verify {line}"));
        let output = command.env("BOWYER_CLANG", clang).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let refusal = expected.strip_prefix('!');
        assert!(
            said.contains(refusal.unwrap_or(expected))
                && output.status.code() == Some(refusal.is_some().into()),
            "{clang}: {line}: {said}"
        );
    }
}

#[test]
fn results_keep_their_work_and_their_type() {
    for clang in common::clangs() {
        check(
            clang,
            &[
                (
                    "result-dropped.c --entry dot -- @four.txt 4",
                    "returned 30.0,",
                ),
                (
                    "result-dropped.c --entry dotd -- @large.txt 3",
                    "returned 4900130000.0,",
                ),
                (
                    "result-dropped.c --entry dot64 -- @large.txt 3",
                    "returned 4900130000,",
                ),
                (
                    "returned.c --report - -- 4000000000",
                    "\"returned\": 4000000000,",
                ),
                ("results.c --entry narrow -- 200", "returned -56,"),
                ("results.c --entry truth -O0 -- 0x100000000", "returned 1,"),
                (
                    "results.c --entry wide --report - -- 0",
                    "\"returned\": 18446744073709551615,",
                ),
                ("results.c --entry half -- 0.1", "returned 0.05,"),
                (
                    "results.c --entry half --report - -- -inf",
                    "\"returned\": \"-inf\"",
                ),
                ("results.c --entry second -- null", "returned 0,"),
                (
                    "results.c --entry mixed -- @mixed.csv",
                    "returned {-4, 0.1, 5, 65535},",
                ),
                ("results.c --entry rotated -- 0.1", "returned {0.0, 0.1},"),
                ("results.c --entry lanes -- 2", "returned {2, -2, 3, 4},"),
                ("results.c --entry recursive -O0 -- 2", "returned 3.25,"),
                ("results.c --entry leaves -- 0", "returned 0.5,"),
                ("results.c --entry leaves -- -3", "returned -3,"),
                ("results.c --entry large", "!returns at most 1024 bytes"),
                ("handlers.c", "returned -5000000000,"),
            ],
        );
    }
}

#[test]
fn arguments_get_their_real_layout_or_are_refused() {
    for clang in common::clangs() {
        check(
            clang,
            &[
                ("results.c --entry old_style -- 200 1.5", "returned -54,"),
                ("results.c --entry heap -- 9 0", "returned 7,"),
                (
                    "results.c --entry heap -- 10 0",
                    "!offset 40 is outside a block of the heap",
                ),
                ("results.c --entry heap -- 0 1", "!has been freed"),
                ("bool.c -- 2 @bool.txt", "1\n1\n0\n1\n"),
                ("struct-pointer.c -- @four.txt", "1 2\n"),
                (
                    "decimal-comma.c -- @decimal-comma.csv 3",
                    "!this comma may separate",
                ),
                (
                    "results.c --entry bits -- @four.txt",
                    "!numbers cannot describe",
                ),
            ],
        );
    }
    check(
        "",
        &[
            (
                "args-swapped.kc -- 4 @four.txt",
                "!argument 1 is a number, but its parameter is a pointer",
            ),
            (
                "args-swapped.kc -- @four.txt @four.txt",
                "!argument 2 is an array",
            ),
            ("array-cells.kc -- @na.csv 4", "!na.csv:1:4"),
            (
                "array-cells.kc -- @empty-cell.csv 4",
                "!cell 2 of this row is empty",
            ),
            ("array-cells.kc -- @nbsp.csv 4", "!no-break space"),
            ("array-cells.kc -- @empty.csv 4", "!empty.csv is empty"),
            (
                "narrowing.kc -- @large.txt 3",
                "!300 does not fit an integer of 8 bits",
            ),
        ],
    );
}

#[test]
fn verifying_names_an_access_outside_its_object() {
    check(
        "",
        &[
            (
                "args-swapped.kc -- @four.txt 400",
                "!load of element 4 is outside argument 1, an array of 4",
            ),
            ("bounds.kc --entry global -- 3", "verified"),
            (
                "bounds.kc --entry global -- 4",
                "!at offset 16 is outside `first`, which has 16 bytes",
            ),
            (
                "bounds.kc --entry local -- 5",
                "!store at offset 20 is outside a local variable",
            ),
            (
                "bounds.kc --entry argument -- @four.txt @four.txt 16",
                "!element 16 is outside argument 1",
            ),
            (
                "bounds.kc --entry argument -- @four.txt @four.txt -1",
                "!bounds.kc:5",
            ),
            (
                "bounds.kc --entry argument -- @four.txt null 0",
                "!through a null pointer",
            ),
            (
                "bounds.kc --entry literal -- 32",
                "!at the literal address 32 hits `first`",
            ),
            ("bounds.kc --entry literal -- 0xf0000", "verified"),
            (
                "bounds.kc --entry fetched -- @four.txt @four.txt 4",
                "!fetch of element 4",
            ),
            ("bounds.kc --entry through_integers -- 12", "verified"),
            ("bounds.kc --entry through_integers -- 4000", "!is outside"),
        ],
    );
}

#[test]
fn a_listing_keeps_its_signature_when_it_is_scheduled_again() {
    let folder = Folder::new();
    let text = "long long scale(long long x, unsigned char *by) { return x * *by; }";
    fs::write(folder.path("scale.kc"), text).unwrap();
    folder.expect(0, "compile scale.kc --solver fast -o old.s");
    folder.expect(0, "compile old.s --solver fast --target tiny -o new.s");
    for listing in ["old.s", "new.s --target tiny"] {
        let (_, summary) = folder.expect(0, &format!("run {listing} -- -5000000000 @a.txt"));
        assert!(summary.contains("returned -50000000000,"), "{summary}");
    }
}

#[test]
fn an_array_can_be_saved_and_the_result_can_be_the_status() {
    let folder = Folder::new();
    let text = "int twice(short *in, int *out) { for (int i = 0; i < 3; i++) out[i] = 2 * in[i]; return 259; }";
    fs::write(folder.path("twice.kc"), text).unwrap();
    let run = |status, options| {
        let line = format!("run twice.kc --solver fast {options} -- @a.txt zeros:3");
        folder.expect(status, &line).1
    };
    run(3, "--status --save 2=out.csv --save 1=in.bin");
    assert_eq!(folder.read("out.csv"), "20\n-40\n140\n");
    assert_eq!(
        fs::read(folder.path("in.bin")).unwrap(),
        [10, 0, 236, 255, 70, 0]
    );
    assert!(run(2, "--save 2=a.txt").contains("also an input"));
    assert!(run(2, "--save 0=out.csv").contains("count from 1"));
    assert!(run(1, "--save 2=out.wav").contains("sample rate"));
    assert_eq!(folder.read("a.txt"), "10, -20, 70\r\n");
}

#[test]
fn nothing_is_placed_in_the_range_that_a_tile_reserves() {
    let folder = Folder::new();
    let (tile, _) = folder.expect(0, "gen tiny --emit tile");
    let text = "int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
        int sum(int n) { int own[2] = {n}; return n ? sum(n - 1) + own[n & 1] + table[n] : 0; }
        int f(int *a, int address, int words) {
          int *port = (int *)address, found = 0, total = sum(7);
          for (int i = 0; i < words; i++) { found |= port[i]; port[i] = -1; }
          return found ? -1 : total + sum(7) + a[2];
        }";
    fs::write(folder.path("f.kc"), text).unwrap();
    for (start, bytes) in [(16, 64), (40, 8), (256, 4096), (2048, 4096), (4096, 512)] {
        let keys = format!("memory: 8192\nreserved: {{start: {start}, bytes: {bytes}}}");
        fs::write(
            folder.path("kept.yaml"),
            tile.replace("memory: 1048576", &keys),
        )
        .unwrap();
        let line = format!(
            "run f.kc -O1 --solver fast --verify --target kept.yaml -- @a.txt {start} {}",
            bytes / 4
        );
        let (_, summary) = folder.expect(0, &line);
        assert!(summary.contains("returned 164,"), "{start}: {summary}");
    }
    assert!(
        folder
            .expect(0, "new --from kept.yaml --name copy")
            .0
            .contains("reserved: {start: 4096, bytes: 512}")
    );
    fs::write(
        folder.path("bad.yaml"),
        tile + "reserved: {start: 0xffff0, bytes: 17}",
    )
    .unwrap();
    assert!(
        folder
            .expect(1, "check bad.yaml")
            .1
            .contains("reserved bytes cannot be 17")
    );
}

#[test]
fn the_instruction_set_names_the_prints_and_the_hidden_arguments() {
    let folder = Folder::new();
    let (tile, _) = folder.expect(0, "gen tiny --emit tile");
    fs::write(
        folder.path("own.yaml"),
        tile.replace("black-arrow-0.5", "isa.yaml"),
    )
    .unwrap();
    let isa = r#"{name: own, extends: black-arrow-0.5, hidden_arguments: [], roles: {print_line: show},
        operations: {show: {units: [ALU], types: [1s32], operands: [a], meaning: 'print("= ", a)'}}}"#;
    fs::write(folder.path("isa.yaml"), isa).unwrap();
    fs::write(folder.path("f.kc"), "void f(int x) { printLn(x); }").unwrap();
    let (output, _) = folder.expect(0, "run f.kc --target own.yaml --verify -o f.s -- 7");
    assert_eq!(output, "= 7");
    assert!(folder.read("f.s").contains("2 show s32 1 r 0"));
    fs::write(
        folder.path("isa.yaml"),
        isa.replace("print_line: show", "print: iadd"),
    )
    .unwrap();
    assert!(
        folder
            .expect(1, "check own.yaml")
            .1
            .contains("`iadd` cannot have the role `print`")
    );
}

#[test]
fn the_workbench_shows_the_result_in_its_own_type() {
    let folder = Folder::new();
    let text = "long long dot(int *a, int n) { long long s = 0; while (n--) s += a[n] * 100000000LL; return s; }";
    fs::write(folder.path("dot.kc"), text).unwrap();
    let run = "dot.kc --target tiny --solver fast";
    let (text, _) = folder.expect(0, &format!("analyze {run} --report a.json -- @a.txt 3"));
    assert!(text.contains("which returned 6000000000"), "{text}");
    assert!(folder.read("a.json").contains("\"returned\": 6000000000"));
    folder.expect(0, &format!("view {run} -o page.html -- @a.txt 3"));
    assert!(
        folder
            .read("page.html")
            .contains("\"returned\":\"6000000000\"")
    );

    fs::write(
        folder.path("one.kc"),
        "unsigned one(unsigned *a) { return *a; }",
    )
    .unwrap();
    fs::write(folder.path("a.bin"), [0, 0, 0, 128]).unwrap();
    let space = "base: tiny\nprograms: [{file: one.kc, arguments: '@a.bin'}]\nsearch: {tiles: 2, refine: 0}";
    fs::write(folder.path("space.yaml"), space).unwrap();
    let (table, _) = folder.expect(0, "explore space.yaml -o found");
    assert!(table.contains("one returned 2147483648."), "{table}");
}
