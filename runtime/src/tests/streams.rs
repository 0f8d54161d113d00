//! Listings with several streams, with values and cycles worked by hand.
//!
//! On `ximd`, sequencer `n` has the BR unit `5n`, the MEM unit `5n + 1` and the ALU `5n + 2`.

use crate::tests::common::{listing, run_listing};
use bowyer_testing::tile;

/// The output and the cycles, or else the whole error.
fn run(body: &str) -> String {
    let target = tile("ximd");
    match run_listing(&listing(&target, "", body), &target, &[]) {
        Ok((output, report)) => {
            let cycles = report.cycles.unwrap();
            format!("{}in {cycles}", output.replace('\n', " "))
        }
        Err(error) => error.to_string(),
    }
}

#[track_caller]
fn assert_stops(body: &str, phrases: &[&str]) {
    let said = run(body);
    assert!(phrases.iter().all(|it| said.contains(it)), "{said}");
}

#[test]
fn streams_part_signal_and_join() {
    let body = "* 0 fork none 2 i 2 i 4;
        * 2 printLn s32 1 i 10;
        * 0 brsbNone none 2 i 2 i 2;
        * 0 fork none 2 i 15 i 8;
        * 7 printLn s32 1 i 20;
        * 7 printLn s32 1 i 21;
        * 5 setsb u32 1 i 1;
        * 5 brsbAny none 2 i 2 i 7;
        * 2 printLn s32 1 i 11; 7 printLn s32 1 i 22";
    // The bit is set in cycle 3, and seen in cycle 4. The join is in cycle 5.
    assert_eq!(run(body), "10 20 21 11 22 in 7");
}

#[test]
fn a_branch_tests_any_or_all_of_a_mask() {
    for (branch, mask, is_taken) in [
        ("Any", 0b0110, true),
        ("Any", 0b1001, false),
        ("None", 0b1001, true),
        ("None", 0b0011, false),
        ("All", 0b0110, true),
        ("All", 0b0111, false),
        ("NotAll", 0b0111, true),
        ("NotAll", 0b0010, false),
    ] {
        for flag in ["cc", "sb"] {
            let body = format!(
                "* 2 set{flag} u32 1 i 0; 5 set{flag} u32 1 i 8; 12 set{flag} u32 1 i 1;
                * 0 br{flag}{branch} none 2 i {mask} i 3;
                * 2 printLn s32 1 i 1"
            );
            let expected = if is_taken { "in 2" } else { "1 in 3" };
            assert_eq!(run(&body), expected, "{body}");
        }
    }
}

#[test]
fn tickets_of_one_cycle_are_drawn_in_unit_order() {
    let body = "* 1 ticket u32 1 i 5; 6 ticket u32 1 i 3;
        * 11 ticket u32 1 i 0;
        *;
        * 2 printLn s32 1 b 1; 7 printLn s32 1 b 6; 12 printLn s32 1 b 11";
    assert_eq!(run(body), "0 5 8 in 4");
}

#[test]
fn a_stream_keeps_to_its_own_units() {
    let body = "* 0 fork none 2 i 2 i 2; * 7 printLn s32 1 i 1; *; *";
    assert_stops(body, &["unit 7 belongs to another stream"]);
    assert_stops("* 5 brsbAny none 2 i 1 i 0", &["unit 5 cannot branch"]);
}

#[test]
fn streams_must_not_meet_on_a_bus_or_a_byte() {
    let both = |first: &str, second: &str| {
        run(&format!(
            "* 0 fork none 2 i 2 i 3; 2 const s32 1 i 1; 7 const s32 1 i 2; * {first}; *; * {second}; *; *"
        ))
    };
    assert!(both("gl 0 b 2", "gl 0 b 7").contains("two results reach one register"));
    let store = |unit| format!("{unit} st s32 3 b {} i 16 i 0", unit + 1);
    assert!(both(&store(1), &store(6)).contains("two stores reach one byte"));
}

#[test]
fn a_deadlock_names_what_each_stream_waits_for() {
    let body = "* 0 fork none 2 i 14 i 3;
        * 0 brsbNone none 2 i 2 i 1;
        * 0 setcc u32 1 i 1;
        * 5 brccNone none 2 i 1 i 3;
        * 5 setsb u32 1 i 1";
    let phrases = [
        "deadlock",
        "the stream of sequencer 0 waits for `sb`",
        "the stream of sequencers 1, 2 and 3 waits for `cc`",
    ];
    assert_stops(body, &phrases);
}
