//! Meanings with `let`, functions, lanes of their own, several results and state.

use crate::{SMALL, assert_refused, extended, load};
use bowyer_model::{
    Contents, Environment, Fault, OperandKind, Operation, Outcome, StateId, Storage, Target,
};
use bowyer_specgen::{Error, design::warnings};

const DEFINITIONS: &str = "\
functions:
  swap: {operands: [x, mask, n], meaning: '(x & mask) << n | x >> n & mask'}
  double: {operands: [x], meaning: 'let y = x; y + y'}
state:
  acc: {type: s64, units: [ALU], count: 2, latency: 1}
  flag: {type: bool, units: [ALU], shared: true}
";

/// `keys` are those of an operation `new`, but for its units.
fn defining(unit: &str, keys: &str) -> Result<Target, Error> {
    extended(&format!(
        "{DEFINITIONS}operations:\n  new: {{units: [{unit}], {keys}}}\n"
    ))
}

fn new(target: &Target) -> &Operation {
    target.isa.operation(target.isa.opcode("new").unwrap())
}

/// The action and the results at the operation's first type, when memory gives `response`.
fn run(target: &Target, operands: &[u128], response: u128) -> (Outcome, Vec<u128>) {
    let (operation, operands): (_, Vec<Contents>) =
        (new(target), operands.iter().copied().map(Some).collect());
    let environment = Environment {
        response,
        next_bundle: 9,
        ..Environment::default()
    };
    let own = operation.types[0];
    let results = (0..operation.meaning.results.len())
        .map(|index| operation.result(index, own, &operands, environment));
    (
        operation.evaluate(own, &operands, environment).unwrap(),
        results.map(|it| it.unwrap().unwrap()).collect(),
    )
}

#[test]
fn computations_give_their_worked_values() {
    let unary = |ty, meaning| format!("types: [{ty}], operands: [a], meaning: '{meaning}'");
    let binary = |ty, meaning| format!("types: [{ty}], operands: [a, b], meaning: '{meaning}'");
    let reversal = "let b = swap(a, 0x55555555, 1); let c = swap(b, 0x33333333, 2);
        let d = swap(c, 0x0f0f0f0f, 4); swap(swap(d, 0x00ff00ff, 8), 0xffff, 16)";
    let cases: &[(String, &[u128], &[u128])] = &[
        (unary("1u32", reversal), &[0x1234_5678], &[0x1e6a_2c48]),
        (
            unary("1u32", "bit_reverse(a)"),
            &[0x1234_5678],
            &[0x1e6a_2c48],
        ),
        (unary("2u16", "clz(a)"), &[0x0000_00ff], &[0x0010_0008]),
        (unary("2s8", "ctz(a)"), &[0x8000], &[0x0708]),
        (unary("1s16", "popcount(a)"), &[0xffff_ffff], &[16]),
        (unary("1u64", "byte_swap(a)"), &[0x01ff], &[0xff01 << 48]),
        (
            unary("1s64", "a + 0x100000000 - -1"),
            &[1],
            &[0x1_0000_0002],
        ),
        (binary("1s8", "rotate_left(a, b)"), &[0x81, 9], &[3]),
        (binary("1u32", "rotate_right(a, b)"), &[3, 32], &[3]),
        (
            binary("1s32", "shr_round(a, b)"),
            &[0x7fff_ffff, 1],
            &[0x4000_0000],
        ),
        (
            binary("1s32", "shr_round(a, b)"),
            &[0xffff_fffd, 1],
            &[0xffff_ffff],
        ),
        (
            binary("1s32", "s64(a) * s64(b)"),
            &[0xffff_ffff, 2],
            &[0xffff_ffff_ffff_fffe],
        ),
        (
            binary("1s32", "acc = acc + s64(a) * s64(b)"),
            &[1 << 16, 1 << 16, 5],
            &[(1 << 32) + 5],
        ),
        (binary("1s8", "flag = a - b"), &[7, 3], &[1]),
        (
            "types: [2s32], operands: [4s16 a], meaning: 's32(a[2 * lane]) + s32(a[2 * lane + 1])'"
                .into(),
            &[0x0004_0003_ffff_0002],
            &[0x7_0000_0001],
        ),
        (
            "types: [1u32], operands: [4u8 a], meaning: 'reduce_add(u32(a))'".into(),
            &[0xff01_0203],
            &[261],
        ),
        (
            "types: [2u16], operands: [a, b], results: [4u8 both],
             meaning: 'u8(select(lane < 2, a[lane % 2], b[lane % 2]))'"
                .into(),
            &[0x0102_0304, 0x0506_0708],
            &[0x0608_0204],
        ),
        (
            "types: [1s32], operands: [a, b], results: [q, r], meaning: 'r = a % b; q = a / b'"
                .into(),
            &[17, 5],
            &[3, 2],
        ),
    ];
    for (keys, operands, expected) in cases {
        let (outcome, results) = run(&defining("ALU", keys).unwrap(), operands, 0);
        assert_eq!(
            (outcome, &results[..]),
            (Outcome::None, *expected),
            "{keys}"
        );
    }
}

#[test]
fn a_value_that_each_step_uses_twice_is_computed_once() {
    let steps = "let a = (a ^ a << 1) + 1; ".repeat(60);
    let keys = format!("types: [1u32], operands: [a], meaning: '{steps} a'");
    let expected = (0..60).fold(5u32, |a, _| (a ^ a << 1).wrapping_add(1));
    assert_eq!(
        run(&defining("ALU", &keys).unwrap(), &[5], 0).1,
        [expected.into()]
    );
}

#[test]
fn accesses_step_guard_and_widen() {
    let access = |ty, operands, meaning| {
        let keys = format!("types: [{ty}], operands: [{operands}], meaning: '{meaning}'");
        defining("MEM", &keys).unwrap()
    };
    let load = |address, bytes, never_faults| Outcome::Load {
        address,
        bytes,
        never_faults,
    };
    let stepping = access("1s8", "address p, address n", "load(p); p = p + n");
    assert_eq!(
        run(&stepping, &[8, 2], 0x80),
        (load(8, 1, false), vec![0xffff_ff80, 10])
    );
    assert_eq!(
        new(&stepping).meaning.destinations()[0].storage,
        Storage::File
    );
    let widening = access("2s8", "address p", "s16(unaligned load(p))");
    assert_eq!(
        run(&widening, &[3], 0x01ff),
        (load(3, 2, false), vec![0x0001_ffff])
    );
    let safe = access("1u32", "address p", "nonfaulting load(p)");
    assert_eq!(run(&safe, &[4], 7), (load(4, 4, true), vec![7]));
    assert_eq!(run(&safe, &[5], 0), (Outcome::None, vec![0]));
    let guarded = access("2u16", "address p, mask", "load(p) if mask");
    assert_eq!(run(&guarded, &[4, 1 << 16], 0x0001_0002).1, [0x0001_0000]);

    let masked = access("2u16", "a, address p, mask", "store(p, a) if mask");
    let expected = Outcome::Store {
        address: 4,
        bytes: 4,
        value: Some(7),
        mask: 0b1100,
    };
    assert_eq!(run(&masked, &[7, 4, 1 << 16], 0).0, expected);
    assert_eq!(run(&masked, &[7, 5, 0], 0).0, Outcome::None);
    let operands = [Some(7), Some(5), Some(1)];
    let outcome = new(&masked).evaluate("2u16".parse().unwrap(), &operands, Default::default());
    assert!(matches!(outcome, Err(Fault::Misaligned { .. })));
}

#[test]
fn a_branch_may_go_to_a_register_and_give_its_return_address() {
    let keys = "types: [none], operands: [address to], meaning: 'branch(flag, to); flag = return_address > 8'";
    let target = defining("BR", keys).unwrap();
    assert_eq!(new(&target).operands[1], OperandKind::State(StateId(1)));
    assert_eq!(run(&target, &[20, 1], 0), (Outcome::BranchTo(20), vec![1]));
    assert_eq!(run(&target, &[20, 0], 0).0, Outcome::Branch(false));
}

#[test]
fn a_line_ends_a_statement_unless_the_next_continues_it() {
    let text = "operations:
  new:
    units: [ALU]
    types: [1s32]
    operands: [let, unaligned]
    meaning: |
      let x = let
        + unaligned
      x * x
";
    let (unix, windows) = (extended(text), extended(&text.replace('\n', "\r\n")));
    for target in [unix, windows] {
        assert_eq!(run(&target.unwrap(), &[1, 2], 0).1, [9]);
    }
    assert_refused(
        extended(&text.replace("x * x", "x * y")),
        &["more.yaml:11:11"],
    );
}

#[test]
fn faulty_statements_are_refused_with_their_cause() {
    let doubling = format!("{}a{}", "double(".repeat(300), ")".repeat(300));
    let cases = [
        ("ALU", "ac = s64(a)", "did you mean `acc`?"),
        ("ALU", "acc = a", "convert it with `s64(...)`"),
        ("ALU", "a; a + 1", "the result register is written twice"),
        ("ALU", "let x = 1; a", "`x` is never used"),
        ("ALU", "a + 1 if a", "only a load or a store has a guard"),
        ("ALU", "a + 0x100000000", "not a 32-bit number"),
        ("ALU", "swap(a, 1)", "takes 3 arguments"),
        ("ALU", "swop(a, 1, 1)", "did you mean `swap`?"),
        (
            "ALU",
            "a + s32(return_address)",
            "only an operation that branches",
        ),
        ("ALU", &doubling, "at most 256 steps deep"),
        ("MEM", "nonfaulting store(0, a)", "expected `load`"),
        ("MEM", "store(0, a); load(4)", "only one load"),
        ("SHIFT", "acc = s64(a)", "not `shared`"),
        ("BR", "a = a + 1", "no route carries a result of `new`"),
    ];
    for (unit, meaning, phrase) in cases {
        let keys = format!("types: [1s32], operands: [a], meaning: '{meaning}'");
        assert_refused(defining(unit, &keys), &[phrase]);
    }
    let refused = |keys, phrase| assert_refused(defining("ALU", keys), &[phrase]);
    refused(
        "types: [4s32], operands: [8s16 a], meaning: s32(a)",
        "has 8 lanes, but 4",
    );
    refused(
        "types: [1s32], operands: [a], results: [q, r], meaning: a",
        "does not give the result `r`",
    );
    refused(
        "types: [1s32], operands: [a], meaning: a, latency: 2, occupancy: 3",
        "longer than its latency",
    );
    refused(
        "types: [1s32], operands: [a], meaning: print(a), latency: 2",
        "a print has no latency",
    );
    for (text, phrase) in [
        (
            "functions: {f: {operands: [x], meaning: f(x)}}",
            "unknown function `f`",
        ),
        (
            "functions: {f: {operands: [x], meaning: x + y}}",
            "unknown operand `y`",
        ),
        (
            "functions: {min: {operands: [x], meaning: x}}",
            "`min` is built in",
        ),
        (
            "state: {r: {type: u32, units: [ALU]}}",
            "cannot be called `r`",
        ),
        (
            "state: {acc: {type: w, units: [ALU]}}",
            "cannot have the type `w`",
        ),
        (
            "state: {lc: {type: u32, units: [BR]}}",
            "no register for the result of `get_lc`",
        ),
    ] {
        assert_refused(extended(text), &[phrase]);
    }
}

#[test]
fn functions_that_call_each_other_twice_over_are_refused_quickly() {
    let mut text = String::from("functions:\n  f0: {operands: [x], meaning: x + 1}\n");
    for n in 1..60 {
        text += &format!("  f{n}: {{operands: [x], meaning: f{0}(f{0}(x))}}\n", n - 1);
    }
    assert_refused(extended(&text), &["at most"]);
}

#[test]
fn a_lane_index_that_wraps_is_pointed_out() {
    let pairs = |qualifier| {
        let keys =
            format!("types: [4s32], operands: [{qualifier} a], meaning: 's32(a[2 * lane + 1])'");
        warnings(&defining("ALU", &keys).unwrap())
    };
    assert!(
        pairs("s16")[0].contains("`new` reads lane 5 of a vector with 4, which wraps to lane 1")
    );
    assert_eq!(pairs("8s16"), [""; 0]);
    assert_eq!(warnings(&load(SMALL).unwrap()), [""; 0]);
    let dsp = load(include_str!("../../../specs/tiles/dsp.yaml"));
    assert_eq!(warnings(&dsp.unwrap()), [""; 0]);
}

#[test]
fn a_unit_that_is_too_narrow_for_a_state_has_none() {
    let folder = tempfile::tempdir().unwrap();
    let isa = format!("name: more\nextends: black-arrow-0.5\n{DEFINITIONS}");
    std::fs::write(folder.path().join("more.yaml"), isa).unwrap();
    let tile = "{name: t, isa: more.yaml, buses: 1, registers: 4, neighbours: all,
        units: [BR, MEM, {type: ALU, width: 32}, ALU]}";
    let spec = bowyer_specgen::Spec::parse(tile, folder.path().join("t.yaml")).unwrap();
    let owners = Vec::from_iter(spec.target().state_files().iter().map(|it| it.owner));
    assert_eq!(owners, [Some(3), None]);
}
