//! A listing that is scheduled again, on any tile, prints and returns what it did as it stood.

use crate::tests::common::{listing, run_listing};
use crate::tests::simulator_features::{COUNTED_LOOP, DATA};
use crate::{Argument, OptLevel, Options, Solver, Source, Target, compile};
use bowyer_ir::{Op, Program};
use bowyer_testing::{showcase, tile};

const TILES: [&str; 3] = ["black-arrow", "dual-port", "tiny"];

fn on_tiny(arguments: &str, body: &str) -> String {
    format!(
        "1 1\n4 BR MEM ALU SHIFT\n{arguments}\n{}",
        body.replace(';', "\n")
    )
}

fn compiled(name: &str, text: &str, from: &Target, to: &Target, opt_level: OptLevel) -> String {
    let options = Options {
        opt_level,
        solver: Solver::Fast,
        listing_tile: Some(from),
        ..Options::default()
    };
    let program = compile(&[Source::new(name, text)], to, &options);
    program
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .assembly()
}

fn behaviour(text: &str, tile: &Target, arguments: &[Argument]) -> Option<(String, Option<i32>)> {
    run_listing(text, tile, arguments)
        .ok()
        .map(|(output, report)| (output, report.returned))
}

/// Returns the output, which is `None` for a fault, and the recovered program.
fn survives(text: &str, from: &Target, arguments: &[Argument]) -> (Option<String>, Program) {
    let expected = behaviour(text, from, arguments);
    for to in TILES.map(tile) {
        for level in [OptLevel::O0, OptLevel::O2] {
            let new = compiled("old.s", text, from, &to, level);
            assert_eq!(
                behaviour(&new, &to, arguments),
                expected,
                "{text}\nat {level:?} became\n{new}"
            );
        }
    }
    let program =
        bowyer_front::read(&[Source::new("old.s", text)], &Default::default(), from).unwrap();
    bowyer_ir::verify(&program).unwrap();
    (expected.map(|(output, _)| output), program)
}

fn accesses(program: &Program) -> usize {
    let insts = program
        .functions
        .values()
        .flat_map(|function| function.insts());
    insts
        .filter(|inst| matches!(&inst.op, Op::Tile(op) if ["ld", "st"].contains(&&*op.name)))
        .count()
}

fn integers(numbers: impl IntoIterator<Item = i64>) -> Vec<Argument> {
    numbers.into_iter().map(Argument::Integer).collect()
}

#[test]
fn loads_and_stores_stay_in_flight_across_branches() {
    // Each trip prints what an earlier one loaded, and stores where a later one loads too soon.
    let body = "* 2 icopy u128 1 r 1; * 1 ld s32 2 b 2 i 0; * 1 wreg 0 b 2; 2 const s32 1 i 0;
                * 2 iadd s32 2 b 2 i 4;
                * 2 printLn s32 1 b 1; 1 ld s32 2 r 0 b 2;
                * 1 st s32 3 i 9 r 0 b 2; 2 wreg 0 b 2; 2 isub s32 2 b 2 i 12;
                * 2 icopy s32 1 r 0; 0 brnz s32 2 b 2 i 3;
                * 1 ld s32 2 r 0 i 12; * 1 ld s32 2 r 0 i 12; *; * 2 printLn s32 1 b 1; * 2 printLn s32 1 b 1";
    let (output, _) = survives(
        &on_tiny("1 ptr", body),
        &tile("tiny"),
        &[Argument::Array(vec![5, 6, 7, 8])],
    );
    assert_eq!(output.unwrap(), "5\n6\n7\n8\n9\n");
}

#[test]
fn a_bus_that_has_lapsed_is_stored_as_zero() {
    let body =
        "* 2 const s32 1 i 7; * gl 0 b 2; * 2 print s32 1 G 0; * 1 st s32 3 G 0 i 0 i 0; *; *;
                * 1 ld s32 2 i 0 i 0; *; *; * 2 print s32 1 b 1";
    let mut from = tile("tiny");
    for (bus_holds, expected) in [(true, "77"), (false, "70")] {
        from.datapath.bus_holds = bus_holds;
        assert_eq!(
            survives(&on_tiny("0", body), &from, &[]).0.unwrap(),
            expected
        );
    }
}

#[test]
fn g_operands_and_idtx_are_understood() {
    let body =
        "* 2 icopy u128 1 r 1; * 2 idtx s32 2 b 2 i 1; * 2 print s32 1 g 2; 0 brgz s32 2 b 2 i 1";
    assert_eq!(
        survives(&on_tiny("1 i32", body), &tile("tiny"), &integers([3]))
            .0
            .unwrap(),
        "321"
    );
}

#[test]
fn arguments_data_and_the_result_move_between_tiles() {
    let body = ".reserve 16; .data 8 05; .result 12; * 1 ld s32 2 i 4 i 0; * 1 ld u8 2 i 8 i 0; *;
                * 2 isub s32 2 b 1 r 3; * 2 imul s32 2 b 2 b 1; * 1 st s32 3 b 2 i 12 i 0; 2 print s32 1 b 2; *; *";
    let text = on_tiny(&format!("8{}", " i32".repeat(8)), body);
    assert_eq!(
        survives(&text, &tile("tiny"), &integers(1..=8)).0.unwrap(),
        "15"
    );

    // Here the arguments had registers, and on `tiny` they land on the listing's data.
    let header = format!(
        "1 1\n13 BR MEM ALU DIST ALU SHIFT DIST ALU DIST ALU SHIFT DIST ALU\n8{}",
        " i32".repeat(8)
    );
    let text =
        header + "\n.data 1 07\n* 1 ld u8 2 i 1 i 0\n*\n* 2 print s32 1 b 1\n* 4 print s32 1 r 1";
    assert_eq!(
        survives(&text, &tile("black-arrow"), &integers(1..=8))
            .0
            .unwrap(),
        "77"
    );
}

#[test]
fn a_slot_is_promoted_only_if_nothing_else_can_reach_it() {
    let with = |kind: &str, between: &str, argument| {
        let body = format!(
            ".reserve 32; * 1 st s32 3 i 7 i 16 i 0; 2 icopy u128 1 r 1; {between}; *; *; * 1 ld s32 2 i 16 i 0; *; *; * 2 print s32 1 b 1"
        );
        let (output, program) = survives(&on_tiny(kind, &body), &tile("tiny"), &[argument]);
        (output.unwrap(), accesses(&program))
    };
    let array = || Argument::Array(vec![1]);
    assert_eq!(
        with("1 ptr", "* 1 st s32 3 i 8 b 2 i 0", array()),
        ("7".into(), 1)
    );
    assert_eq!(
        with("1 i32", "* 1 st s32 3 i 8 b 2 i 0", Argument::Integer(16)),
        ("8".into(), 3)
    );
    assert_eq!(
        with("1 ptr", "* 1 st u8 3 i 1 i 17 i 0", array()),
        ("263".into(), 3)
    );
    assert_eq!(
        with(
            "1 ptr",
            "* 2 icopy u128 1 r 0; * 1 st s32 3 i 8 b 2 i 16",
            array()
        ),
        ("8".into(), 3)
    );
    let cancelled = "* 1 wreg 0 b 2; 2 isub s32 2 i 16 b 2; * 1 st s32 3 i 8 r 0 b 2";
    assert_eq!(with("1 ptr", cancelled, array()), ("8".into(), 3));
}

#[test]
fn a_vector_keeps_its_width_round_a_loop_and_loses_it_in_a_narrow_slot() {
    let body = "* 2 const 4s32 1 i 1; * 2 wreg 2 b 2; * 2 iadd 4s32 2 r 2 r 2; * 2 wreg 2 b 2; 2 isub s32 2 r 1 i 1;
                * 2 wreg 1 b 2; 0 brnz s32 2 b 2 i 2; * 2 icopy u128 1 r 2; * 1 st u32 3 b 2 i 0 i 0; 2 vprintLn 4s32 1 b 2;
                *; *; * 1 ld u32 2 i 0 i 0; *; *; * 2 vprint 4s32 1 b 1";
    assert_eq!(
        survives(&on_tiny("1 i32", body), &tile("tiny"), &integers([3]))
            .0
            .unwrap(),
        "8 8 8 8\n8 0 0 0"
    );
}

#[test]
fn nested_procedures_are_recovered() {
    // `outer` at 7 keeps its call-site number in memory, and calls `inner` at 18 twice.
    let body = ".reserve 16; .result 12;
        * 2 const s32 1 i 0; 0 brz s32 2 i 0 i 7;
        * 2 printLn s32 1 r 1; * 2 const s32 1 i 1; 0 brz s32 2 i 0 i 7;
        * 2 printLn s32 1 r 1; * 2 const s32 1 i 2; 0 brz s32 2 i 0 i 7;
        * 2 printLn s32 1 r 1; * 0 brz s32 2 i 0 i 24;
        * 1 st u32 3 b 2 i 8 i 0; 2 const s32 1 i 0; *; * 0 wreg 0 b 2; 0 brz s32 2 i 0 i 18;
        * 2 const s32 1 i 1; * 0 wreg 0 b 2; 0 brz s32 2 i 0 i 18;
        * 1 ld u32 2 i 8 i 0; *; *; * 2 isub s32 2 b 1 i 1; * 0 brlz s32 2 b 2 i 1; * 0 brz s32 2 i 0 i 22;
        * 2 imul s32 2 r 1 i 3; * 2 wreg 1 b 2; 0 brlz s32 2 b 2 i 24; * 0 brz s32 2 r 0 i 10; * 0 brz s32 2 i 0 i 12;
        * 0 brz s32 2 b 2 i 3; * 0 brz s32 2 i 0 i 5";
    let (output, program) = survives(&on_tiny("1 i32", body), &tile("tiny"), &integers([2]));
    assert_eq!(output.unwrap(), "18\n162\n1458\n");
    let names: Vec<_> = program
        .functions
        .values()
        .map(|function| &*function.name)
        .collect();
    assert_eq!(names, ["procedure_at_18", "procedure_at_7", "main"]);
    assert_eq!(accesses(&program), 0);
    assert_eq!(
        survives(&on_tiny("1 i32", body), &tile("tiny"), &integers([1 << 27]))
            .0
            .unwrap(),
        "1207959552\n"
    );
}

/// Legal code for `tiny` that no compiler would write: anything may be in flight at any branch.
fn random_listing(random: &mut fastrand::Rng) -> String {
    let mut body = ".reserve 32; * 1 ld s32 2 i 0 i 0; 2 const s32 1 i 3; 3 icopy s32 1 i 5; *; *; *; *; * 3 wreg 2 b 2;".to_owned();
    let (first, end) = (6, 26);
    for bundle in first..end {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let alu = ["r 0", "r 1", "b 1", "b 2", "b 3", "g 1", "i 1", "i -2"];
        let (address, value) = (pick(&["i 0", "i 4", "i 8"]), pick(&["b 1", "b 2", "i 7"]));
        let instructions = [
            format!(
                "1 {} {address} i 0",
                pick(&["ld s32 2", "ld s32 2", "ld s8 2"])
            ),
            format!("1 st s32 3 {value} {address} i 0"),
            format!(
                "2 {} s32 2 {} {}",
                pick(&["iadd", "isub", "imul", "iless"]),
                pick(&alu),
                pick(&alu)
            ),
            format!("2 printLn s32 1 {}", pick(&alu)),
            format!("3 icopy u128 1 {}", pick(&["b 2", "r 2", "i 0", "i 1"])),
            format!("3 wreg 2 {}", pick(&["b 2", "b 3"])),
            format!(
                "2 wreg {} {}",
                pick(&["0", "1"]),
                pick(&["b 1", "b 2", "b 3"])
            ),
            format!(
                "0 {} s32 2 {} i {}",
                pick(&["brz", "brgz"]),
                pick(&["b 2", "g 1"]),
                random.u32(first.max(bundle - 4)..=end)
            ),
        ];
        let chosen = [random.usize(..2), 2 + random.usize(..2), 4, 5, 6, 7];
        body += "*;";
        for index in chosen.into_iter().filter(|_| random.bool()) {
            body += &format!("{};", instructions[index]);
        }
    }
    on_tiny("1 i32", &(body + "*; *; *; *; * 2 printLn s32 1 b 1"))
}

#[test]
fn random_listings_survive() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut finished = 0;
    while finished < 60 {
        let mut from = tile("tiny");
        from.datapath.units.to_mut()[1].latency = random.u16(1..=4);
        from.datapath.units.to_mut()[2].latency = random.u16(1..=2);
        let (text, arguments) = (random_listing(&mut random), integers([random.i64(-3..9)]));
        let expected = behaviour(&text, &from, &arguments);
        if expected.is_some() {
            let (to, level) = (tile("tiny"), [OptLevel::O0, OptLevel::O2][finished % 2]);
            let new = compiled("old.s", &text, &from, &to, level);
            assert_eq!(
                behaviour(&new, &to, &arguments),
                expected,
                "{text}\nbecame\n{new}"
            );
            finished += 1;
        }
    }
}

#[test]
fn a_listing_that_faults_still_does() {
    for body in [
        "* 1 ld s32 2 i 2 i 0; *; *",
        "* 1 st s32 3 i 0 i 0 i 0",
        "* 2 idiv s32 2 i 1 r 0; *; *; *; * 2 print s32 1 b 2",
    ] {
        assert_eq!(survives(&on_tiny("0", body), &tile("tiny"), &[]).0, None);
    }
}

#[test]
fn tiles_that_the_header_cannot_tell_apart_need_naming() {
    let (tiny, mut slow) = (tile("tiny"), tile("tiny"));
    slow.datapath.units.to_mut()[1].latency = 5;
    let read = |text: &str, known_tiles: &[&Target]| {
        let options = Options {
            known_tiles,
            ..Options::default()
        };
        bowyer_front::read(&[Source::new("old.s", text)], &options.for_reading(), &tiny)
            .err()
            .map(|error| error.message().to_owned())
    };
    let by_hand = on_tiny("0", "*");
    assert!(read(&by_hand, &[&tiny, &slow]).unwrap().contains("both"));
    assert_eq!(read(&by_hand, &[&tiny, &tiny]), None);
    let stamped = compiled("old.s", &by_hand, &slow, &slow, OptLevel::O0);
    assert!(read(&stamped, &[&tiny]).unwrap().contains("neither"));
    assert_eq!(read(&stamped, &[&tiny, &slow]), None);
}

#[test]
fn compiled_programs_go_round_the_tiles() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/programs");
    let arguments = [
        Argument::File(format!("{folder}/set-a/data.txt").into()),
        Argument::Integer(20),
    ];
    for (name, from) in [
        ("set-a/qs.mir", "tiny"),
        ("set-a/cs.kc", "dual-port"),
        ("loops/prefix.kc", "black-arrow"),
    ] {
        let (text, from) = (
            std::fs::read_to_string(format!("{folder}/{name}")).unwrap(),
            tile(from),
        );
        let listing = compiled(name, &text, &from, &from, OptLevel::O2);
        assert!(survives(&listing, &from, &arguments).0.unwrap().len() > 1);
    }
}

#[test]
fn our_own_calls_become_procedures_again_and_recursion_survives() {
    let functions = "
        int gcd(int a, int b) { while (b) { int t = a % b; a = b; b = t; } return a; }
        int lcm(int a, int b) { if (gcd(a, b) == 1) return a * b; return a / gcd(a, b) * b; }
        int fact(int n) { if (n < 2) return 1; return n * fact(n - 1); }";
    let arguments = [Argument::Array(vec![4, 6, 35]), Argument::Integer(5)];
    let again = |body: &str| {
        let (text, from) = (
            format!("{functions} int main(int *a, int n) {{ {body} }}"),
            tile("tiny"),
        );
        let (output, program) = survives(
            &compiled("calls.kc", &text, &from, &from, OptLevel::O0),
            &from,
            &arguments,
        );
        (output.unwrap(), program.functions.len())
    };
    assert_eq!(
        again("printLn(lcm(a[0], a[1])); printLn(lcm(a[1], a[2])); return gcd(a[2], n);"),
        ("12\n210\n".into(), 3)
    );
    assert_eq!(again("printLn(fact(n) + fact(a[0])); return 0;").0, "144\n");
}

#[test]
fn state_destinations_and_narrow_units_are_followed() {
    let from = showcase("");
    for (body, expected) in [
        (COUNTED_LOOP, "2147483647 1 0 4"),
        // The remainder lands late, and the stepped address before its store.
        (
            "* 2 const s32 1 i 9; * 2 wreg 3 b 2; 2 divmod s32 2 i 17 i 5 > r 3;
             * 1 stpi s32 3 i 7 i 0 i 4 > r 1; * 4 ld s32 2 i 0 i 0; 1 ld s32 2 r 1 i -4;
             * 2 printLn s32 1 r 3; 4 ld s32 2 i 0 i 0; * 2 printLn s32 1 r 3; 5 printLn s32 1 b 1;
             * 2 printLn s32 1 b 4",
            "9 2 1 7",
        ),
        (
            "* 1 ld u128 2 i 0 i 0; *; * 5 icopy u128 1 b 1; 7 wreg 0 b 1; * 7 icopy u128 1 r 0;
             * 2 vprint 4s32 1 b 5; * 2 printEol none 0; * 2 vprint 4s32 1 b 7",
            "1 0 0 0 1 2 0 0",
        ),
        (
            "* 2 const u32 1 i 65280; 4 ldn s32 1 i 5; * 1 stif 4u8 3 i 7 i 16 b 2; * 2 printLn s32 1 b 4;
             * 1 ldw 4u8 1 i 16; 4 ldu s32 1 i 3; *; * 2 printLn s32 1 b 4; * 2 vprint 4u16 1 b 1",
            "0 512 255 7 221 204",
        ),
    ] {
        let text = listing(&from, "", &format!(".reserve 32; {DATA}{body}"));
        let output = survives(&text, &from, &[]).0.unwrap();
        assert_eq!(output.trim_end().replace('\n', " "), expected);
        let again = compiled("old.s", &text, &from, &from, OptLevel::O2);
        assert_eq!(behaviour(&again, &from, &[]).unwrap().0, output);
    }
}

#[test]
fn addresses_of_code_are_refused_with_their_line() {
    let target = showcase("");
    for (body, cause) in [
        (
            "*; * 0 jr none 1 i 2",
            "`jr` branches to a computed address",
        ),
        (
            "*; * 0 call none 1 i 2 > lr 0",
            "`call` gives an address of code",
        ),
    ] {
        let source = Source::new("old.s", listing(&target, "", body));
        let error = compile(&[source], &target, &Options::default())
            .err()
            .unwrap();
        assert!(error.message().starts_with(cause), "{error}");
        assert_eq!(error.line(), Some(5));
    }
}
