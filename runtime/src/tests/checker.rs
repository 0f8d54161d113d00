//! Right schedules pass, and each kind of damage is refused for its own reason.

use crate::tests::common::listing;
use bowyer_ir::diagnostics::Source;
use bowyer_judge::check::check;
use bowyer_machine::asm::{self, Claim};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::*;
use bowyer_model::{StateId, Target};
use bowyer_testing::{showcase, tile};
use cranelift_entity::PrimaryMap;

/// Prints two values in turn, swapping them each trip, and sends the last through memory. `#N`
/// claims operation N, and `@` starts a block.
const SWAP: &str = "@
    * 2 const u32 1 i 3 #0
    * 2 wreg 1 b 2
    @
    * 2 printLn s32 1 r 0 #0
      3 icopy u128 1 r 0
    * 2 icopy u128 1 r 0
      2 wreg 0 b 3
    * 2 isub s32 2 r 1 i 1 #1
      3 wreg 0 b 2
    * 2 wreg 1 b 2
      0 brnz s32 2 b 2 i 2 #2
    @
    * 2 icopy u128 1 r 0
    * 1 st s32 3 b 2 i 0 i 0 #0
    *
    *
    * 1 ld s32 2 i 0 i 0 #1
    *
    *
    * 2 print s32 1 b 1 #2
    * 2 printEol none 0 #3";

fn swap(target: &Target) -> Program {
    let mut first = block(
        target,
        &["v2 const u32 3"],
        local(None, Some((1, &[0, 1, 2]))),
    );
    first.arrivals = vec![pin(0, "r2_0"), pin(1, "r3_0")];
    let exit = local(Some((1, &[4, 3, 6])), Some((2, &[])));
    let mut body = block(
        target,
        &["- printLn s32 v3", "v6 isub s32 v5 1", "- brnz s32 v6 @"],
        exit,
    );
    body.params = [3, 4, 5].map(Value::from_u32).into();
    let last = [
        "- st s32 v4 0 0",
        "v7 ld s32 0 0",
        "- print s32 v7",
        "- printEol none",
    ];
    program([vec![first, body, block(target, &last, Exit::End)]])
}

/// Keeps a value in a spill slot across a call.
const CALL: &str = "@
    * 2 icopy u128 1 r 0
    * 1 st u32 3 b 2 i 16 i 0
    *
    * 0 brz s32 2 i 0 i 9 #0
    @
    * 1 ld u32 2 i 16 i 0
    *
    *
    * 2 iadd s32 2 b 1 r 1 #0
    * 0 brz s32 2 i 0 i 11 #1
    @
    * 2 inot s32 1 r 0 #0
    * 2 wreg 1 b 2
      0 brz s32 2 i 0 i 4 #1";

fn call(target: &Target, callee: u32) -> Program {
    let resume = Block::from_u32(1);
    let exit = Exit::Call {
        callee: bowyer_machine::lir::Callee::Direct(FunctionId::from_u32(callee)),
        link: None,
        pins: vec![pin(0, "r2_0")],
        resume,
    };
    let mut before = block(target, &["- brz s32 0 @"], exit);
    before.arrivals = vec![pin(0, "r2_0")];
    let mut after = block(target, &["v2 iadd s32 v0 v1", "- brz s32 0 @"], Exit::End);
    after.arrivals = vec![pin(1, "r2_1")];
    let exit = Exit::Return {
        to: Some((FunctionId::from_u32(0), resume)),
        pins: vec![pin(1, "r2_1")],
    };
    let mut leaf = block(target, &["v1 inot s32 v0", "- brz s32 0 @"], exit);
    leaf.arrivals = vec![pin(0, "r2_0")];
    program([vec![before, after], vec![leaf]])
}

#[test]
fn right_schedules_pass() {
    let target = tile("tiny");
    assert_eq!(verdict(&swap(&target), SWAP, &target), "");
    assert_eq!(verdict(&call(&target, 1), CALL, &target), "");
}

#[test]
fn damage_within_a_function_is_refused() {
    let target = tile("tiny");
    refuses(
        &swap(&target),
        SWAP,
        &target,
        &[
            ("3 wreg 0 b 2", "3 wreg 1 b 2", "may not hold v3"),
            ("* 2 wreg 1 b 2\n      0", "* 0", "may not hold v5"),
            ("2 wreg 0 b 3", "2 wreg 0 b 2", "may not hold"),
            ("3 wreg 0 b 2", "3 wreg 0 b 1", "no neighbour"),
            ("3 icopy u128 1 r 0", "2 icopy u128 1 r 0", "two operations"),
            (
                "3 icopy u128",
                "3 icopy u8",
                "neither an operation nor a move",
            ),
            ("r 1 i 1", "r 1 i 2", "is not operation 1"),
            ("2 isub", "2 iadd", "is not operation 1"),
            ("b 2 i 2 #2", "b 2 i 3 #2", "should lead to"),
            ("b 2 i 2 #2", "b 2 i 2 #2\n*", "out of order"),
            ("*\n    * 1 ld", "* 1 ld", "out of order"),
            ("*\n    * 2 print ", "* 2 print ", "may not hold v7"),
            ("* 2 printEol none 0 #3", "*", "never issues"),
            (
                "* 2 printEol none 0 #3",
                "* 2 printEol none 0 #3\n* 2 printEol none 0 #3",
                "twice",
            ),
            (
                "b 1 #2\n    * 2 printEol none 0 #3",
                "b 1 #2\n* 2 printEol none 0 #3\n1 ld s32 2 i 0 i 0 #1",
                "after its block",
            ),
            (
                "* 2 print s32 1 b 1 #2\n    * 2 printEol none 0 #3",
                "* 2 printEol none 0 #3\n* 2 print s32 1 b 1 #2",
                "out of order",
            ),
        ],
    );
}

#[test]
fn damage_round_a_call_is_refused() {
    let target = tile("tiny");
    refuses(
        &call(&target, 1),
        CALL,
        &target,
        &[
            ("b 1 r 1", "b 2 r 1", "may not hold v0"),
            ("* 2 wreg 1 b 2", "* 2 wreg 2 b 2", "r2_1 may not hold v1"),
            ("ld u32 2 i 16", "ld u32 2 i 20", "may not hold v0"),
            ("b 2 i 16", "b 2 i 12", "no place for a spill"),
            ("ld u32", "ld u128", "overlap"),
            (
                "0 brz s32 2 i 0 i 4 #1",
                "0 brz s32 2 i 0 i 5 #1",
                "should lead to",
            ),
            ("i 0 i 11", "i 0 i 9", "should lead to"),
        ],
    );
}

#[test]
fn a_register_outlasts_a_call_unless_some_callee_writes_it() {
    let target = tile("tiny");
    let kept = CALL.replace("b 1 r 1", "r 0 r 1");
    assert_eq!(verdict(&call(&target, 1), &kept, &target), "");
    let clobbered = kept.replace("1 r 0 #0", "1 r 0 #0\n2 wreg 0 b 3");
    assert!(verdict(&call(&target, 1), &clobbered, &target).contains("may not hold v0"));

    // The same write, in a function that the callee calls.
    let mut program = call(&target, 1);
    let [middle, leaf] = [1, 2].map(FunctionId::from_u32);
    let (entry, resume) = (Block::from_u32(0), Block::from_u32(1));
    let back = Exit::Return {
        to: Some((middle, resume)),
        pins: Vec::new(),
    };
    let mut function = program.functions[middle].clone();
    function.blocks[entry] = block(&target, &["- brz s32 0 @"], back);
    program.functions.push(function);
    let exit = Exit::Call {
        callee: bowyer_machine::lir::Callee::Direct(leaf),
        link: None,
        pins: Vec::new(),
        resume,
    };
    let blocks = &mut program.functions[middle].blocks;
    let rest = std::mem::replace(&mut blocks[entry], block(&target, &["- brz s32 0 @"], exit));
    blocks[entry].arrivals = rest.arrivals.clone();
    blocks.push(BlockData {
        arrivals: vec![pin(0, "r2_2")],
        ..rest
    });
    let nested = |register: u32| {
        let text = kept.replace("i 0 i 11", "i 0 i 13");
        let text = text.replace(
            "* 2 inot s32 1 r 0",
            "* 0 brz s32 2 i 0 i 12 #0\n@\n* 2 inot s32 1 r 2",
        );
        let text = format!("{text}\n@\n* 2 wreg {register} b 3\n0 brz s32 2 i 0 i 10 #0");
        verdict(&program, &text, &target)
    };
    assert_eq!(nested(2), "");
    assert!(nested(0).contains("may not hold v0"));
}

#[test]
fn a_bus_that_does_not_hold_must_be_read_in_the_next_cycle() {
    let holding = tile("tiny");
    let mut lapsing = holding.clone();
    lapsing.datapath.bus_holds = false;
    let first = block(&holding, &["v0 const u32 3"], local(None, Some((1, &[]))));
    let second = block(&holding, &["- print s32 v0"], Exit::End);
    let program = program([vec![first, second]]);
    for (between, is_fresh) in [
        ("* gl 0 b 2; @", true),
        ("@; * gl 0 b 2", true),
        ("* gl 0 b 2; @; * gl 0 b 2", true),
        ("* gl 0 b 2; *; @", false),
        ("* gl 0 b 2; @; *", false),
        ("@; * gl 0 b 2; *", false),
    ] {
        let text = format!("@; * 2 const u32 1 i 3 #0; {between}; * 2 print s32 1 G 0 #0");
        let [held, lapsed] =
            [&holding, &lapsing].map(|it| verdict(&program, &text.replace(';', "\n"), it));
        assert_eq!(held, "", "{between}");
        assert_eq!(lapsed.is_empty(), is_fresh, "{between}: {lapsed}");
    }
}

#[test]
fn what_may_fault_keeps_its_place_among_the_prints() {
    let target = tile("tiny");
    let (print, eol) = ("2 print s32 1 i 7 #0", "2 printEol none 0 #2");
    for (address, order, cause) in [
        (1, "* P; * L; * E", ""),
        (1, "* P; L; * E", ""),
        (1, "* L; * P; * E", "may fault ahead of a print"),
        (1, "* P; * E; L", "prints ahead of a possible fault"),
        (4, "* L; * P; * E", ""),
        (4, "* P; * E; * L", ""),
        (1 << 30, "* L; * P; * E", "may fault ahead of a print"),
    ] {
        let load = format!("v0 ld s32 {address} 0");
        let operations = ["- print s32 7", &load, "- printEol none"];
        let program = program([vec![block(&target, &operations, Exit::End)]]);
        let text = format!("@; {order}; *; *").replace(';', "\n");
        let text = text.replace('P', print).replace(" E", &format!(" {eol}"));
        let text = text.replace(" L", &format!(" 1 ld s32 2 i {address} i 0 #1"));
        let verdict = verdict(&program, &text, &target);
        assert!(
            verdict.contains(cause) && verdict.is_empty() == cause.is_empty(),
            "{order}: {verdict}"
        );
    }
}

#[test]
fn a_narrow_spill_loses_a_word() {
    let target = tile("tiny");
    let mut program = call(&target, 1);
    program.functions[FunctionId::from_u32(0)].values[Value::from_u32(0)] = Width::Word;
    assert!(verdict(&program, CALL, &target).contains("may not hold v0"));
    assert_eq!(verdict(&program, &CALL.replace("u32", "u128"), &target), "");
}

#[test]
fn a_call_that_can_come_back_in_loses_the_spill_slots() {
    let target = tile("tiny");
    let listing = CALL.replace("i 0 i 9", "i 0 i 0");
    assert!(verdict(&call(&target, 0), &listing, &target).contains("may not hold v0"));
}

#[test]
fn a_copy_from_an_earlier_trip_is_stale() {
    let target = tile("tiny");
    let early = SWAP.replace(
        "* 2 isub s32 2 r 1 i 1 #1",
        "* 2 isub s32 2 r 1 i 1 #1\n0 wreg 0 b 2",
    );
    let listing = early.replace("0 brnz s32 2 b 2", "0 wreg 1 b 2\n0 brnz s32 2 r 1");
    assert!(verdict(&swap(&target), &listing, &target).contains("may not hold v6"));
}

/// Divides, and accumulates the product of the two results. The sum then goes through a narrow unit's
/// spill and back into the state.
const ACCUMULATE: &str = "@
    * 2 set_acc s64 1 i 0 > acc 0 #0
    * 2 divmod s32 2 i 17 i 5 > r 1 #1
    *
    * 2 wreg 2 b 3
    *
    * 2 mac s32 3 b 2 r 1 acc 0 > acc 1 #2
    * 2 get_acc s64 1 acc 1
    * 6 st 2u32 3 b 2 i 16 i 0
    *
    * 1 ld 2u32 2 i 16 i 0
    *
    * 3 icopy u128 1 b 1
    * 2 set_acc s64 1 b 3 > acc 0
    * 2 mac s32 3 r 1 r 1 acc 0 > acc 0 #3";

#[test]
fn destinations_state_and_widths_are_followed() {
    let target = showcase("");
    let operations = [
        "v0 set_acc s64 0",
        "v1,v2 divmod s32 17 5",
        "v3 mac s32 v1 v2 v0",
        "v4 mac s32 v2 v2 v3",
    ];
    let mut program = program([vec![block(&target, &operations, Exit::End)]]);
    let function = &mut program.functions[FunctionId::from_u32(0)];
    for value in [0, 3, 4].map(Value::from_u32) {
        (function.values[value], function.states[value]) = (Width::Double, Some(StateId(0)));
    }
    assert_eq!(verdict(&program, ACCUMULATE, &target), "");
    let through_narrow = "5 icopy u128 1 b 1; * 2 set_acc s64 1 b 5";
    let scalar_spill = ACCUMULATE.replace("2u32", "u32");
    assert!(verdict(&program, &scalar_spill, &target).contains("may not hold v3"));
    refuses(
        &program,
        ACCUMULATE,
        &target,
        &[
            ("> r 1 #1", "> r 3 #1", "may not hold v2"),
            ("> acc 1 #2", "> acc 0 #2", "may not hold v3"),
            ("*\n    * 2 mac", "* 2 mac", "may not hold v1"),
            (
                "* 2 wreg 2 b 3",
                "* 2 set_lc u32 1 b 3 > lc 0",
                "still busy",
            ),
            ("* 2 wreg 2 b 3\n    *", "*; * 2 wreg 2 b 3", "write port"),
            (
                "3 icopy u128 1 b 1\n    * 2 set_acc s64 1 b 3",
                through_narrow,
                "may not hold v3",
            ),
            (
                "3 icopy u128 1 b 1",
                "2 set_lc u32 1 b 1 > lc 0; * 2 get_lc u32 1 lc 0; * 3 icopy u128 1 b 2",
                "may not hold v3",
            ),
            (
                "> acc 0 #3",
                "> acc 0 #3; * 2 divmod s32 2 i 17 i 5 > r 1 #1",
                "after its block",
            ),
        ],
    );
    let few_long = showcase("immediates: {bits: 2}");
    assert!(verdict(&program, ACCUMULATE, &few_long).contains("2 immediates"));
    program.functions[FunctionId::from_u32(0)].states[Value::from_u32(3)] = None;
    assert!(verdict(&program, ACCUMULATE, &target).contains("acc2_1, which cannot hold it"));
}

pub fn refuses(program: &Program, listing: &str, target: &Target, damage: &[(&str, &str, &str)]) {
    for (from, to, cause) in damage {
        let verdict = verdict(program, &listing.replacen(from, to, 1), target);
        assert!(verdict.contains(cause), "`{from}` to `{to}`: {verdict}");
    }
}

/// Empty if the checker passes the listing.
pub fn verdict(program: &Program, text: &str, target: &Target) -> String {
    verdict_with(program, text, LinkMap::default(), target)
}

/// The text gives the starts of the blocks, and `hints` the rest.
pub fn verdict_with(program: &Program, text: &str, hints: LinkMap, target: &Target) -> String {
    let text = listing(target, "", &format!(".reserve 64; {text}"));
    let mut listing = asm::read(&Source::new("test.s", text.replace('@', "")), target).unwrap();
    let lines: Vec<_> = text.lines().collect();
    for instruction in listing.bundles.iter_mut().flatten() {
        let claim = lines[instruction.location.line as usize - 1].split_once('#');
        instruction.claim = claim.map(|(_, index)| Claim {
            operation: index.parse().unwrap(),
            alternative: 0,
        });
    }
    let mut marks = text
        .match_indices('@')
        .map(|(at, _)| text[..at].matches('*').count() as u32);
    let counts = program
        .functions
        .values()
        .map(|function| function.blocks.len());
    let starts = counts
        .map(|count| marks.by_ref().take(count).collect())
        .collect();
    let layout = LinkMap { starts, ..hints };
    check(program, &listing, &layout, target)
        .err()
        .map_or(String::new(), |error| error.message().into())
}

pub fn program(functions: impl IntoIterator<Item = Vec<BlockData>>) -> Program {
    let function = |blocks| Function {
        name: "f".into(),
        blocks: PrimaryMap::from_iter(blocks),
        values: [Width::Scalar; 8].into_iter().collect(),
        ..Function::default()
    };
    Program {
        functions: functions.into_iter().map(function).collect(),
        reserved: 16,
        ..Program::default()
    }
}

/// Each operation is its results with commas between or `-`, a name, a type and operands.
pub fn block(target: &Target, operations: &[&str], exit: Exit) -> BlockData {
    let value = |word: &str| Some(Value::from_u32(word.strip_prefix('v')?.parse().ok()?));
    let operand = |word: &&str| match (value(word), word.parse()) {
        (Some(value), _) => Operand::Value(value),
        (_, Ok(number)) => Operand::Immediate(number),
        _ => Operand::Target,
    };
    let operation = |text: &&str| {
        let words: Vec<_> = text.split(' ').collect();
        let form = Alternative {
            opcode: target.isa.opcode(words[1]).unwrap(),
            data_type: words[2].parse().unwrap(),
            operands: words[3..].iter().map(operand).collect(),
        };
        let mut results = words[0].split(',').filter_map(value);
        let has_result = target.isa.operation(form.opcode).has_result();
        Operation {
            alternatives: [form].into(),
            result: has_result.then(|| results.next().unwrap()),
            outputs: results.collect(),
            location: Default::default(),
            footprint: None,
        }
    };
    BlockData {
        operations: operations.iter().map(operation).collect(),
        exit,
        ..BlockData::default()
    }
}

pub fn local(taken: Option<(u32, &[u32])>, next: Option<(u32, &[u32])>) -> Exit {
    let edge = |(to, arguments): (u32, &[u32])| Edge {
        to: Block::from_u32(to),
        arguments: arguments.iter().copied().map(Value::from_u32).collect(),
    };
    Exit::Local {
        taken: taken.map(edge),
        next: next.map(edge),
    }
}

fn pin(value: u32, register: &str) -> Pin {
    Pin {
        value: Value::from_u32(value),
        register: register.parse().unwrap(),
    }
}
