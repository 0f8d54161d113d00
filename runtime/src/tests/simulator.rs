//! Listings written by hand, with values worked by hand.

use crate::tests::common::{listing, run_listing};
use crate::{Argument, Program, RunOptions, Source};
use bowyer_model::{DataType, Effect, Operation};
use bowyer_testing::tile;

const ALU: u16 = 2;
const DIST: u16 = 3;
const SHIFT: u16 = 5;

/// The output, or else the error's cause. `;` breaks a line.
fn outcome(name: &str, types: &str, body: &str, arguments: &[Argument]) -> String {
    let target = tile(name);
    match run_listing(&listing(&target, types, body), &target, arguments) {
        Ok((output, _)) => output,
        Err(error) => error.message().to_owned(),
    }
}

fn run(body: &str) -> String {
    outcome("black-arrow", "", body, &[])
}

/// Runs one operation and prints its lanes. A list of lanes comes from a register, and `iN` is an
/// immediate.
fn lanes(unit: u16, operation: &str, data_type: &str, operands: &[&str]) -> String {
    let size = data_type.parse::<DataType>().unwrap().element().bytes() as usize;
    // Results go by bus, since no unit is next to all three.
    let mut body = String::new();
    let mut places = ["G 0", "G 1", "b 4"].into_iter();
    let mut read = String::new();
    for (index, operand) in operands.iter().enumerate() {
        if let Some(number) = operand.strip_prefix('i') {
            read += &format!(" i {number}");
            continue;
        }
        let bytes = operand.split(' ').flat_map(|lane| {
            lane.parse::<i64>()
                .unwrap()
                .to_le_bytes()
                .into_iter()
                .take(size)
        });
        let hex: String = bytes.map(|byte| format!("{byte:02x}")).collect();
        let place = places.next().unwrap();
        let carry = place
            .strip_prefix('G')
            .map_or("4 icopy u128 1 b 1".into(), |bus| format!("gl {bus} b 1"));
        body += &format!(
            ".data {0} {hex}; * 1 ld u128 2 i {0} i 0; *; * {carry};",
            index * 16
        );
        read += &format!(" {place}");
    }
    let printer = if unit == ALU { ALU } else { 4 };
    run(&format!(
        "{body} * {unit} {operation} {data_type} {}{read}; * {printer} vprint {data_type} 1 b {unit}",
        operands.len()
    ))
}

#[test]
fn vector_operations_give_their_worked_values() {
    let (a, b) = ("100 -100 7 -128", "50 -50 7 -1");
    let cases: &[(u16, &str, &str, &[&str], &str)] = &[
        (ALU, "const", "4s8", &["i511"], "-1 -1 -1 -1"),
        (ALU, "iadd", "4s8", &[a, b], "-106 106 14 127"),
        (ALU, "iadd", "4u32", &["1 2 3 4294967295", "i2"], "3 4 5 1"),
        (ALU, "isub", "4s8", &[a, b], "50 -50 0 -127"),
        (ALU, "idtx", "2u16", &["1 9", "i2"], "65535 7"),
        (ALU, "imul", "4s8", &[a, b], "-120 -120 49 -128"),
        (ALU, "idiv", "4s8", &[a, "3 3 -2 -1"], "33 -33 -3 -128"),
        (ALU, "idiv", "2s8", &["1 1", "1 0"], "division by zero"),
        (ALU, "iadds", "4s8", &[a, b], "127 -128 14 -128"),
        (ALU, "isubs", "4u8", &[a, b], "50 0 0 0"),
        (ALU, "imin", "4s8", &[a, b], "50 -100 7 -128"),
        (ALU, "imax", "4u8", &["1 200 3 4", "2 2 2 2"], "2 200 3 4"),
        (ALU, "imask", "4s8", &[a, "1 0 2 0"], "100 0 7 0"),
        (ALU, "imaxr", "4s8", &[a], "100 0 0 0"),
        (ALU, "iminr", "4u8", &[a], "7 0 0 0"),
        (ALU, "iminr", "2s32", &["5 -6"], "-6 0"),
        (ALU, "iand", "2u8", &["12 255", "10 1"], "8 1"),
        (ALU, "ior", "2u8", &["12 255", "10 1"], "14 255"),
        (ALU, "ixor", "2u8", &["12 255", "10 1"], "6 254"),
        (ALU, "inot", "2s16", &["0 5"], "-1 -6"),
        (ALU, "iless", "4s8", &[a, b], "0 1 0 1"),
        (ALU, "ilessEq", "4s8", &[a, b], "0 1 1 1"),
        (ALU, "igtr", "4u8", &[a, "200 1 7 1"], "0 1 0 1"),
        (ALU, "igtrEq", "4s8", &[a, b], "1 0 1 0"),
        (ALU, "iequal", "4s8", &[a, b], "0 0 1 0"),
        (ALU, "inotEqual", "4s8", &[a, b], "1 1 0 1"),
        (
            ALU,
            "constVec",
            "8u16",
            &["i1", "i2", "i3", "i4", "i5", "i6", "i7", "i-1"],
            "1 2 3 4 5 6 7 65535",
        ),
        (SHIFT, "blend", "4s8", &["1 0 0 9", a, b], "100 -50 7 -128"),
        (
            SHIFT,
            "shuffle",
            "4s8",
            &[a, "3 0 0 5"],
            "-128 100 100 -100",
        ),
        (SHIFT, "ishl", "4u8", &["1 1 129 1", "0 3 1 9"], "1 8 2 2"),
        (SHIFT, "ishr", "2s16", &["-8 8", "i17"], "-4 4"),
        (SHIFT, "ishr", "2u16", &["-8 8", "i1"], "32764 4"),
        (
            ALU,
            "imaxr",
            "8s16",
            &["-9 -8 -7 -6 -5 -4 -3 300"],
            "300 0 0 0 0 0 0 0",
        ),
        (
            ALU,
            "iadds",
            "16u8",
            &["0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15", "i243"],
            "243 244 245 246 247 248 249 250 251 252 253 254 255 255 255 255",
        ),
        (DIST, "dist", "4s16", &["-7 1 1 1", "i13"], "-7 0 -7 -7"),
    ];
    for &(unit, operation, data_type, operands, expected) in cases {
        assert_eq!(
            lanes(unit, operation, data_type, operands),
            expected,
            "{operation} {data_type}"
        );
    }
    let computes_vectors = |operation: &&Operation| {
        operation.effect() == Effect::Pure && operation.types.iter().any(|it| it.lanes() > 1)
    };
    for operation in tile("black-arrow")
        .isa
        .operations
        .iter()
        .filter(computes_vectors)
    {
        let name = &operation.name;
        assert!(
            cases.iter().any(|case| case.1 == name),
            "`{name}` has no worked values"
        );
    }
}

#[test]
fn vectors_load_store_and_print() {
    let load = ".data 16 0100feff03000400; * 1 ld 4s16 2 i 8 i 8; *;";
    assert_eq!(
        run(&format!(
            "{load} * 2 vprintLn 4s16 1 b 1; * 2 printLn 4s16 1 b 1"
        )),
        "1 -2 3 4\n1\n"
    );
    let again = "* 1 st 2s16 3 b 1 i 32 i 4; *; * 1 ld 4s16 2 i 32 i 0; *; * 2 vprint 4s16 1 b 1";
    assert_eq!(run(&format!("{load} {again}")), "0 0 1 -2");
    assert_eq!(
        run("* 1 ld 4s16 2 i 4 i 0"),
        "address 4 is not a multiple of 8"
    );
    assert_eq!(run("*; *; * 2 printCyc none 0"), "2");
}

#[test]
fn a_fetch_from_common_memory_takes_the_latency_of_its_unit() {
    let fetch = |bytes| {
        let body = format!(
            "* 5 icopy u128 1 r 0; * gl 0 b 5; * 1 cmGetD none 3 i 64 G 0 i {bytes}; * 0 brgout none 1 i 3;
             * 1 ld s16 2 i 66 i 0; 2 printCyc none 0; *; * 2 print s32 1 b 1"
        );
        outcome(
            "black-arrow",
            "common:s16",
            &body,
            &[Argument::Array(vec![5, -6])],
        )
    };
    assert_eq!(fetch(4), "5-6");
    assert_eq!(
        fetch(6),
        "the access at address 16 reaches outside common memory"
    );
}

#[test]
fn a_branch_does_not_see_the_fetch_of_its_own_bundle_whichever_unit_comes_first() {
    for (units, memory, branch) in [
        ("BR, {type: MEM, latency: 3}", 1, 0),
        ("{type: MEM, latency: 3}, BR", 0, 1),
    ] {
        let text = format!(
            "{{name: t, isa: black-arrow-0.5, buses: 1, registers: 3, neighbours: all, units: [{units}, ALU]}}"
        );
        let target = bowyer_specgen::Spec::parse(&text, "t.yaml")
            .unwrap()
            .into_target();
        let body = format!(
            ".common 07; * {memory} cmGetD none 3 i 64 i 0 i 1; {branch} brgout none 1 i 2;
             * 2 printCyc none 0; * {branch} brgout none 1 i 2; * 2 printCyc none 0"
        );
        let (output, _) = run_listing(&listing(&target, "", &body), &target, &[]).unwrap();
        assert_eq!(output, "14");
    }
}

#[test]
fn results_and_stores_are_seen_only_once_they_land() {
    let peek = "* 2 print s32 1 b 1;";
    assert_eq!(
        run(&format!(
            ".data 0 0708; * 1 ld u8 2 i 0 i 0; * 1 ld u8 2 i 1 i 0; {peek} {peek}"
        )),
        "78"
    );
    let load = "* 1 ld u8 2 i 0 i 0;";
    assert_eq!(
        run(&format!(
            "* 1 st u8 3 i 9 i 0 i 0; {load} {load} {peek} {peek}"
        )),
        "09"
    );
    let swap = "* 2 const s32 1 i 1; 4 const s32 1 i 2; * 2 icopy u128 1 b 4; 4 icopy u128 1 b 2;";
    assert_eq!(
        run(&format!("{swap} * 4 print s32 1 b 4; 2 print s32 1 b 2")),
        "21"
    );
}

#[test]
fn g_reads_one_cycle_back_on_whichever_path() {
    let body = "* 9 const s32 1 i 1; * 9 const s32 1 i 2; 0 brz s32 2 i 0 i 3; *; * 2 print s32 1 g 9; * 2 print s32 1 g 9";
    assert_eq!(run(body), "12");
}

#[test]
fn undefined_values_travel_but_decide_nothing() {
    let undefined = "an undefined value decides output, a branch or an address";
    for body in [
        "* 2 iadd s32 2 r 5 i 1; * 2 print s32 1 b 2",
        "* 0 brz s32 2 r 0 i 0",
        "* 1 ld s32 2 r 0 i 0",
    ] {
        assert_eq!(run(body), undefined);
    }
    for harmless in ["imask s32 2 r 5 i 0", "blend s32 3 i 1 i 0 r 5"] {
        assert_eq!(run(&format!("* 2 {harmless}; * 2 print s32 1 b 2")), "0");
    }
    assert_eq!(run("* 2 idiv s32 2 r 5 i 0; 1 st s32 3 r 0 i 0 i 0; *"), "");
}

#[test]
fn illegal_code_is_refused_with_its_line() {
    let target = tile("black-arrow");
    for (bundle, cause) in [
        ("* 13 const s32 1 i 0", "no unit 13"),
        ("* 5 iadd s32 2 i 0 i 0", "cannot run `iadd`"),
        ("* 2 iadd u128 2 i 0 i 0", "no type u128"),
        ("* 2 iadd s32 1 i 0", "takes 2 operands"),
        ("* 2 iadd s32 2 i 0", "line ends"),
        ("* 2 iad s32 2 i 0 i 0", "no operation `iad`"),
        ("* 2 inot s32 1 i 4294967296", "32-bit"),
        ("* 2 inot s32 1 b 5", "no neighbour"),
        ("* 2 inot s32 1 r 16", "16 file registers"),
        ("* 2 inot s32 1 G 2", "2 buses"),
        ("* 2 inot s32 1 g 3", "no bus reads unit 3"),
        ("* 2 blend s32 3 r 0 r 0 r 0", "more than 2 operands"),
        ("* 2 blend s32 3 g 5 g 7 g 9", "need 3 buses"),
        ("* 2 inot s32 1 g 5; gl 0 b 2", "never both"),
        ("* 2 wreg 0 i 1", "neighbour or a bus"),
        ("* 3 wreg 0 b 2", "0 file registers"),
        ("* gl 0 G 1", "result registers only"),
        ("* 0 brz s32 2 i 0 b 2", "must be an immediate"),
        ("* 0 brz s32 2 i 0 i 2", "leaves the program"),
        ("2 inot s32 1 i 0", "no `*`"),
        (".data 1048575 0000", "past the tile's"),
        (".data 0 abc", "hexadecimal"),
        ("* 1 ld s32 2 i 1048576 i 0", "outside local memory"),
        ("* 1 st s32 3 i 0 i 0 i 0", "before its last store lands"),
    ] {
        let error = run_listing(&listing(&target, "", bundle), &target, &[]).unwrap_err();
        assert!(
            error.message().contains(cause) && error.line() == Some(4),
            "{bundle}: {error}"
        );
    }
    assert!(run("* gl 0 b 2; gl 0 b 4").contains("bus 0 is written twice"));
    assert!(run("* 2 wreg 0 b 2; 2 wreg 1 b 2").contains("writes its file twice"));
}

#[test]
fn things_that_land_together_fault() {
    let stores = |address| format!("* 1 st s32 3 i 0 i 0 i 0; 10 st u8 3 i 0 i {address} i 0; *");
    assert_eq!(
        outcome("dual-port", "", &stores(3), &[]),
        "two stores reach one byte in the same cycle"
    );
    assert_eq!(outcome("dual-port", "", &stores(4), &[]), "");
    let mut target = tile("tiny");
    target.datapath.units.to_mut()[2].latencies =
        vec![(target.isa.opcode("imul").unwrap(), 2)].into();
    let text = listing(
        &target,
        "",
        "* 2 imul s32 2 i 1 i 1; * 2 iadd s32 2 i 1 i 1",
    );
    assert!(
        run_listing(&text, &target, &[])
            .unwrap_err()
            .message()
            .contains("two results")
    );
}

#[test]
fn arguments_are_dealt_round_the_files_and_then_to_memory() {
    let mut arguments: Vec<_> = (1..=7).map(Argument::Integer).collect();
    arguments[0] = Argument::Array(vec![1, -2]);
    let body = ".reserve 17; * 2 printLn s32 1 r 1; * 1 ld s16 2 i 48 i 2; * 1 ld s32 2 i 0 i 0;
                * 2 printLn s32 1 r 3; * 2 printLn s32 1 b 1; * 2 printLn s32 1 b 1";
    assert_eq!(
        outcome("tiny", "ptr:s16 i32 i32 i32 i32 i32 i32", body, &arguments),
        "48\n5\n-2\n7\n"
    );
    assert_eq!(
        outcome("tiny", "i32", "", &[]),
        "the program takes 1 argument (i32), but got 0"
    );
}

#[test]
fn the_limit_allows_exactly_that_many_cycles_and_the_trace_tells_each() {
    let target = tile("tiny");
    let source = Source::new("a.s", listing(&target, "", "* 2 iadd s32 2 r 0 i -4; *"));
    let program = Program::from_assembly(&source, &target).unwrap();
    let mut trace = Vec::new();
    let options = RunOptions {
        cycle_limit: 2,
        trace: Some(&mut trace),
        ..RunOptions::default()
    };
    assert_eq!(
        program.run(&[], &mut Vec::new(), options).unwrap().cycles,
        Some(2)
    );
    let words: Vec<_> = str::from_utf8(&trace).unwrap().split_whitespace().collect();
    assert_eq!(
        words.join(" "),
        "0 @0 2 iadd s32 2 r 0 i -4 (0, -4) e2 = -4 1 @1"
    );
    let options = RunOptions {
        cycle_limit: 1,
        ..RunOptions::default()
    };
    assert!(
        program
            .run(&[], &mut Vec::new(), options)
            .unwrap_err()
            .message()
            .contains("cycle limit")
    );
}

#[test]
fn a_bus_that_does_not_hold_is_defined_for_one_cycle_on_whichever_path() {
    let mut target = tile("tiny");
    target.datapath.bus_holds = false;
    let run = |body: &str| {
        let text = listing(&target, "", &format!("* 2 const s32 1 i 7; {body}"));
        run_listing(&text, &target, &[]).map(|(output, _)| output)
    };
    let print = "* 2 print s32 1 G 0;";
    for fresh in [
        format!("* gl 0 b 2; {print}"),
        format!("* gl 0 b 2; 0 brz s32 2 i 0 i 3; *; {print}"),
        format!("* gl 0 b 2; * 3 wreg 0 G 0; * 3 icopy u128 1 r 0; * gl 0 b 3; {print}"),
    ] {
        assert_eq!(run(&fresh).unwrap(), "7", "{fresh}");
    }
    for stale in [
        format!("* gl 0 b 2; *; {print}"),
        format!("* gl 0 b 2; {print} {print}"),
        format!("* gl 0 b 2; * 0 brz s32 2 i 0 i 4; * gl 0 b 2; {print}"),
    ] {
        let error = run(&stale).unwrap_err().to_string();
        assert!(
            error.contains("only in the cycle after"),
            "{stale}: {error}"
        );
    }
}

#[test]
fn a_newer_format_is_refused_before_anything_else() {
    let error = |text| run_listing(text, &tile("tiny"), &[]).unwrap_err();
    let newer = error("2 2\nnew header\n.format 2");
    assert!(newer.message().contains("has format 2") && newer.line() == Some(3));
    assert!(error(".format 0").message().contains("counted from 1"));
}
