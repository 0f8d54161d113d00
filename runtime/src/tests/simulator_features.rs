//! Listings for the showcase tile, with values and cycles worked by hand.
//!
//! Unit 0 branches, 1, 4 and 6 access memory, and 2 and 5 are ALUs. Unit 5 has 32 bits, and 6 and 7 have 64.

use crate::tests::common::{listing, run_listing};
use crate::{Program, RunOptions, Source};
use bowyer_machine::asm::stamp;
use bowyer_model::Width;
use bowyer_testing::{showcase, tile};

pub const DATA: &str = ".data 0 01000000020000000300000004000000ffeeddcc;";

/// Sums the first three words in a counted loop.
pub const COUNTED_LOOP: &str = "* 2 const s32 1 i 0; 5 set_lc u32 1 i 3 > lc 0;
    * 1 wreg 0 b 2; 2 set_acc s64 1 i -1 > acc 1;
    * 1 ldpi s32 2 r 0 i 4 > r 0;
    *;
    * 2 mac s32 3 b 1 i 1073741824 acc 1 > acc 1; 0 endloop none 2 i 2 lc 0 > lc 0;
    * 2 get_acc s64 1 acc 1;
    * 2 high s64 1 b 2; 5 printLn s32 1 b 2;
    * 2 printLn s32 1 b 2; 5 get_lc u32 1 lc 0;
    * 2 printLn s32 1 b 5; 1 ld s32 2 r 0 i 0;
    *;
    * 2 printLn s32 1 b 1";

/// The output, or else the error's cause.
fn run(body: &str) -> String {
    run_with("", body)
}

fn run_with(keys: &str, body: &str) -> String {
    let target = showcase(keys);
    match run_listing(
        &listing(&target, "", &format!("{DATA}{body}")),
        &target,
        &[],
    ) {
        Ok((output, _)) => output.trim_end().replace('\n', " "),
        Err(error) => error.message().to_owned(),
    }
}

/// The cycles, the branch stalls and the bank stalls.
fn timing(body: &str) -> [u64; 3] {
    let target = showcase("");
    let (_, report) = run_listing(&listing(&target, "", body), &target, &[]).unwrap();
    [
        report.cycles.unwrap(),
        report.stalls.branch,
        report.stalls.bank,
    ]
}

#[test]
fn a_counted_loop_steps_its_address_and_accumulates_in_64_bits() {
    // 6 * 2^30 - 1 is 2^32 + 2^31 - 1.
    assert_eq!(run(COUNTED_LOOP), "2147483647 1 0 4");
}

#[test]
fn a_listing_prints_as_it_reads() {
    let target = showcase("");
    let read = |text: String| Program::from_assembly(&Source::new("a.s", text), &target).unwrap();
    let printed = read(listing(&target, "", &COUNTED_LOOP.to_uppercase())).assembly();
    assert!(printed.contains("2 mac s32 3 b 1 i 1073741824 acc 1 > acc 1\n"));
    assert_eq!(read(printed.clone()).assembly(), printed);
}

#[test]
fn each_result_lands_after_its_own_latency() {
    let body = "* 2 const s32 1 i 9; * 2 wreg 3 b 2; 2 divmod s32 2 i 17 i 5 > r 3; *; *;
        * 2 printLn s32 1 r 3; 5 printLn s32 1 b 2; * 2 printLn s32 1 r 3; 5 printLn s32 1 b 2";
    assert_eq!(run(body), "9 9 2 3");
    let body = "* 1 stpi s32 3 i 7 i 0 i 4 > r 1; * 4 ld s32 2 i 0 i 0; 1 ld s32 2 r 1 i -4;
        * 4 ld s32 2 i 0 i 0; * 2 printLn s32 1 b 1; * 2 printLn s32 1 b 4";
    assert_eq!(run(body), "1 7");
}

#[test]
fn accesses_may_be_unaligned_guarded_widening_or_safe() {
    let load = |text: &str, shown: &str| run(&format!("* 1 {text}; *; * 2 vprint {shown} 1 b 1"));
    assert_eq!(load("ldu s32 1 i 15", "4u8"), "0 255 238 221");
    assert_eq!(load("ldw 4u8 1 i 16", "4u16"), "255 238 221 204");
    assert_eq!(load("ldn s32 1 i 4", "4u8"), "2 0 0 0");
    for bad in ["i 5", "i -4", "r 0"] {
        assert_eq!(load(&format!("ldn s32 1 {bad}"), "4u8"), "0 0 0 0");
    }
    assert!(load("ldu s32 1 i 1048574", "4u8").contains("outside local memory"));
    let store = |stores: &str| {
        run(&format!(
            "* 2 const u32 1 i 16711935; 5 const u32 1 i 65280; * {stores}; *;
             * 1 ld 4u8 2 i 16 i 0; *; * 2 vprint 4u8 1 b 1"
        ))
    };
    assert_eq!(store("1 stif s32 3 i 5 i -1 i 0"), "255 238 221 204");
    assert_eq!(store("1 stif s32 3 i 5 i 16 i 2"), "5 0 0 0");
    assert_eq!(
        store("1 stif 4u8 3 i 7 i 16 b 2; 4 stif 4u8 3 i 8 i 16 b 5"),
        "7 8 7 204"
    );
    assert!(store("1 stif 4u8 3 i 7 i 16 b 2; 4 stif 4u8 3 i 8 i 16 b 2").contains("two stores"));
    assert!(store("1 stif s32 3 i 5 i 16 r 0").contains("undefined"));
}

#[test]
fn a_narrow_unit_keeps_the_low_bits() {
    let through = |moves: &str, unit: u16| {
        run(&format!(
            "* 1 ld u128 2 i 0 i 0; *; {moves}; * 2 vprint 4s32 1 b {unit}"
        ))
    };
    assert_eq!(through("* 5 icopy u128 1 b 1", 5), "1 0 0 0");
    assert_eq!(through("* 7 icopy u128 1 b 1", 7), "1 2 0 0");
    assert_eq!(
        through("* 7 wreg 0 b 1; * 7 icopy u128 1 r 0", 7),
        "1 2 0 0"
    );
    assert_eq!(through("* 3 icopy u128 1 b 1", 3), "1 2 3 4");
}

#[test]
fn calls_return_and_branches_go_to_registers() {
    let body = "* 0 call none 1 i 3 > lr 0; * 0 call none 1 i 3 > lr 0; * 0 jr none 1 i 5;
        * 2 get_lr u32 1 lr 0; * 2 printLn s32 1 b 2; 0 back none 1 lr 0";
    assert_eq!(run(body), "1 2");
    assert_eq!(
        run("* 0 jr none 1 i 2"),
        "the branch to bundle 2 leaves the program"
    );
    assert!(run("* 0 back none 1 lr 0").contains("undefined"));
}

#[test]
fn a_bus_passes_a_computed_branch_for_one_cycle() {
    let start = "* 2 const s32 1 i 7;";
    let bach = "* 0 jr none 1 i 3; 2 const s32 1 i 8; *; * 2 printLn s32 1 g 2";
    assert_eq!(run(&format!("{start}{bach}")), "7");
    let lapsed = format!("{start} * gl 0 b 2; * 0 jr none 1 i 4; *; * 2 printLn s32 1 G 0");
    assert_eq!(run(&lapsed), "7");
    assert!(run_with("bus_holds: false", &lapsed).contains("undefined"));
}

#[test]
fn nothing_interlocks() {
    let divide = "* 2 divmod s32 2 i 7 i 2 > r 0;";
    let busy = "unit 2 is still busy with an earlier operation";
    let port = "two writes reach the file of unit 2 in the same cycle";
    for (rest, expected) in [
        ("* 2 set_lc u32 1 i 1 > lc 0", busy),
        ("* 0 brz s32 2 i 0 i 2; * 2 set_lc u32 1 i 1 > lc 0", busy),
        ("*; *; * 2 set_lc u32 1 i 1 > lc 0", ""),
        ("*; *; * 2 wreg 1 b 3", port),
        ("*; * 2 wreg 1 b 3; *; * 2 wreg 1 b 3", ""),
        (
            "*; *; * 2 set_lc u32 1 i 1 > lc 0; 5 set_lc u32 1 i 1 > lc 0",
            "two results reach one register in the same cycle",
        ),
    ] {
        assert_eq!(run(&format!("{divide}{rest}")), expected, "{rest}");
    }
}

#[test]
fn what_the_tile_lacks_is_refused() {
    for (body, cause) in [
        ("5 idiv s32 2 i 1 i 1", "unit 5 leaves out `idiv s32`"),
        (
            "5 iadd 2s32 2 i 1 i 1",
            "unit 5 has 32 bits, and `iadd 2s32` needs 64",
        ),
        ("1 ldpi s32 2 r 0 i 4", "has 1 destination after `>`, not 0"),
        ("1 ldpi s32 2 r 0 i 4 >", "the line ends where"),
        (
            "1 ldpi s32 2 r 0 i 4 > lc 0",
            "must be a register of the unit's file",
        ),
        ("1 ldpi s32 2 r 0 i 4 > r 8", "unit 1 has 8 file registers"),
        (
            "1 ldpi s32 2 r 0 i 4 > r 0; 1 wreg 1 b 2",
            "writes its file twice",
        ),
        ("2 iadd s32 2 r 0 i 4 > r 0", "has 0 destinations"),
        ("2 iadd s32 2 lc 0 i 4", "cannot be a register of `lc`"),
        ("2 get_acc s64 1 lc 0", "must be a register of `acc`"),
        ("2 get_acc s64 1 acc 2", "the last register of `acc` is 1"),
        ("2 get_acc s64 1 ac 0", "expected an operand"),
        ("2 set_acc s64 1 i 0 > r 0", "must be a register of `acc`"),
        ("2 wreg 0 lc 0", "reads a neighbour or a bus only"),
    ] {
        let outcome = run(&format!("* {body}"));
        assert!(outcome.contains(cause), "{body}: {outcome}");
    }
}

#[test]
fn a_bundle_has_few_long_immediates() {
    let run = |body: &str| run_with("immediates: {bits: 4, long: 1}", body);
    assert_eq!(run("* 2 iadd s32 2 i 7 i -8; 5 const s32 1 i 8"), "");
    assert_eq!(
        run(&format!(
            "* 2 const s32 1 i 8; 0 brz s32 2 i 1 i 9 {}",
            ";*".repeat(8)
        )),
        ""
    );
    assert!(
        run("* 2 iadd s32 2 i 7 i -9; 5 const s32 1 i 8")
            .contains("2 immediates of more than 4 bits")
    );
}

#[test]
fn a_taken_branch_stalls_and_freezes_what_is_in_flight() {
    assert_eq!(timing("* 0 blt s32 3 i 1 i 1 i 1; *"), [2, 0, 0]);
    assert_eq!(timing("* 0 blt s32 3 i 0 i 1 i 1; *"), [4, 2, 0]);
    assert_eq!(timing("* 0 jr none 1 i 1"), [3, 2, 0]);
    assert_eq!(timing(COUNTED_LOOP), [17, 0, 0]);
    let body = "* 1 ld s32 2 i 0 i 0; *; * 1 ld s32 2 i 4 i 0; 0 brz s32 2 i 0 i 3;
        * 2 printLn s32 1 b 1; * 2 printLn s32 1 b 1; * 2 printCyc none 0";
    assert_eq!(run(body), "1 2 7");
}

#[test]
fn accesses_that_meet_in_a_bank_take_turns() {
    let loads = |addresses: [i32; 3]| {
        let [a, b, c] = addresses;
        timing(&format!(
            "* 1 ldu s32 1 i {a}; 4 ldn s32 1 i {b}; 6 ld s32 2 i {c} i 0; *"
        ))[2]
    };
    assert_eq!(loads([0, -4, 16]), 0);
    assert_eq!(loads([0, 16, 32]), 1);
    assert_eq!(loads([0, 4, 32]), 2);
    assert_eq!(loads([14, 16, 32]), 1);
    assert_eq!(
        timing("* 1 st s32 3 i 1 i 0 i 0; 4 ld s32 2 i 32 i 0; * 4 ld s32 2 i 0 i 0"),
        [3, 0, 1]
    );
    assert_eq!(
        timing("* 1 stif s32 3 i 1 i 0 i 0; 4 ld s32 2 i 32 i 0"),
        [1, 0, 0]
    );
}

#[test]
fn stalls_count_towards_the_limit_and_show_in_the_trace_and_the_report() {
    let target = showcase("");
    let body = "* 0 brz s32 2 i 0 i 1; 1 ldpi s32 2 i 0 i 4 > r 0; 4 ld s32 2 i 0 i 0";
    let source = Source::new("a.s", listing(&target, "", &format!("{DATA}{body}")));
    let program = Program::from_assembly(&source, &target).unwrap();
    let run = |cycle_limit, trace| {
        let options = RunOptions {
            cycle_limit,
            trace,
            ..RunOptions::default()
        };
        program.run(&[], &mut Vec::new(), options)
    };
    let mut trace = Vec::new();
    let report = run(4, Some(&mut trace)).unwrap();
    assert!(run(3, None).unwrap_err().message().contains("cycle limit"));
    assert!(
        report
            .to_string()
            .starts_with("4 cycles, 2 branch stalls, 1 bank stall, 1 bundle")
    );
    let json: serde_json::Value = report.to_json().parse().unwrap();
    assert_eq!(json["stalls"], serde_json::json!({"branch": 2, "bank": 1}));
    let words: Vec<_> = str::from_utf8(&trace).unwrap().split_whitespace().collect();
    let trace = words.join(" ");
    assert!(
        trace.contains("(0, 4) e1 = [0] = 1, after 2 cycles; r1_0 = 4 0 @0"),
        "{trace}"
    );
    assert!(
        trace.ends_with(
            "1 @0 stall: bank conflict 2 @0 stall: taken branch 3 @0 stall: taken branch"
        )
    );
}

#[test]
fn a_stamp_changes_only_with_what_a_tile_uses() {
    let mut target = tile("tiny");
    assert_eq!(stamp(&target), STAMP_OF_TINY);
    target.datapath.units.to_mut()[3].width = Width::Scalar;
    assert_ne!(stamp(&target), STAMP_OF_TINY);
}

/// As the first release wrote it.
const STAMP_OF_TINY: u32 = 0x3a128a0f;
