//! The text form and the verifier behind it.

use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::{Program, text};
use bowyer_model::Target;
use bowyer_random::Sample;
use bowyer_testing::{outcome, random_ir, read_text, scalars, tile};
use std::sync::LazyLock;

/// Has every construct, as the printer writes it.
const ALL: &str = include_str!("all.ir");

static TILE: LazyLock<Target> = LazyLock::new(|| tile("black-arrow"));

fn parse(text: &str) -> Result<Program> {
    text::parse(&Source::new("test.ir", text), None, &TILE.isa)
}

fn round_trip(program: &Program) -> Program {
    let printed = text::print(program);
    let parsed = parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(text::print(&parsed), printed);
    parsed
}

#[test]
fn every_construct_prints_as_it_was_written() {
    assert_eq!(text::print(&parse(ALL).unwrap()), ALL);
}

#[test]
fn random_ir_keeps_its_text_and_its_behaviour() {
    for seed in bowyer_random::seeds(0..100) {
        let program = random_ir::program(seed);
        let inputs = scalars(&[2, 7, -9, 300, 0, 1, 5, 6][..program.parameters.len()]);
        let [before, after] =
            [&program, &round_trip(&program)].map(|it| outcome(it, &TILE, &inputs));
        assert_eq!(before, after, "seed {seed}");
    }
}

#[test]
fn what_the_other_readers_make_keeps_its_text() {
    for seed in bowyer_random::seeds(0..100) {
        let sample = Sample::any(&mut fastrand::Rng::with_seed(seed), &TILE.isa);
        round_trip(&read_text(&format!("a.{}", sample.language), &sample.text, &TILE).unwrap());
    }
}

#[test]
fn a_text_needs_little_boilerplate() {
    let text = "; Sums a table.\r\n\
        function @sum() -> i32 {\r\n\tjump loop(0,\r\n 0)\r\n\r\n\
        done:\r\n return %next ; used before its definition\r\n\
        never:\r\n trap\r\n\
        loop(%i, %sum):\r\n %x = load.s8 [@table, %i]\r\n %next = add %sum, %x\r\n\
        %j = add %i, 0x1\r\n switch %x, loop(%j, %next) [-1: done]\r\n}\r\n\
        constant @table { i8 1 2 \"A\" 255 }";
    assert_eq!(outcome(&parse(text).unwrap(), &TILE, &[]), " -> 67");
}

#[test]
fn a_function_keeps_its_address_when_others_are_deleted() {
    let text = "function @main() -> i32 {\n return @f\n}\nfunction @f() address 40 {\n return\n}";
    assert_eq!(
        outcome(&round_trip(&parse(text).unwrap()), &TILE, &[]),
        " -> 40"
    );
}

#[test]
fn floats_keep_their_bits() {
    for constant in [
        "-0.0:f32",
        "1e-45:f32",
        "-inf:f64",
        "inf:f32",
        "0x7fc00001:f32",
        "0.1:f64",
    ] {
        let text = format!("function @f() {{\n    %0 = bitcast {constant}\n    return\n}}\n");
        assert!(
            text::print(&parse(&text).unwrap()).ends_with(&text),
            "{constant}"
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    // The line at fault ends with `;`.
    let bodies = [
        ("%y = ad %x, 1;", "no operation `ad`"),
        ("%y = add %x, %z;", "`%z` is not defined"),
        ("%y = add %y, 1;", "`y` is not defined on every path"),
        (
            "branch %x, a, b\na:\n%y = copy 1\njump b\nb:\n%z = copy %y;",
            "on every path",
        ),
        ("%x = copy 1;", "`%x` is defined twice"),
        (
            "%y = add %x, 1:i64;",
            "cannot take (i32, i64) and give (i32)",
        ),
        ("%y = add %x;", "cannot take (i32) and give (i32)"),
        ("add %x, 1;", "give nothing"),
        ("%y = add %x, 4294967296;", "not a constant of type i32"),
        ("%y: i64 = load.s8 [%x];", "cannot take"),
        ("store 1:i64, [%x] if %x;", "cannot take"),
        ("%y = load [$a];", "that a `frame` line declares"),
        ("%y = load [@g];", "`@g` is not defined"),
        ("jump a(1);\na:", "takes nothing, but is given (i32)"),
        ("jump b;\na:", "`b` is not defined"),
        ("a:\njump a;\nb:", "first block"),
        ("fence\na:;", "expected a terminator"),
        ("trap\nfence;", "a label or `}`"),
        ("return 1;\na:", "the function returns nothing"),
        ("switch %x, a [-1: a, 0xffffffff: a];\na:", "listed twice"),
        ("jump a\na: frequency -1;", "a frequency from 0"),
        ("call @f();", "not those of `@f`"),
        ("%v: i32x8 = splat %x;", "expected a type"),
        ("%y = extract 0:i32x2;", "one lane number"),
        ("%y = extract 0:i32x2 [2];", "with these lanes"),
        ("%y = add %x, 1 [0];", "no lane numbers"),
        (
            "%v: i8x4 = vadd 0:i8x4, 0:i16x2;",
            "cannot take (i8x4, i16x2)",
        ),
        ("tile frob();", "no operation `frob`"),
        ("%y = tile iadd.s32(%x);", "takes 2 operands"),
        ("%y = tile iadd.4s32(%x, 1);", "does not fit i32"),
        ("tile brz.s32(%x);", "ends a block"),
        ("tile_branch brz.s32(%x), a;\na:", "needs a second label"),
    ];
    let bodies =
        bodies.map(|(body, cause)| (format!("function @f(%x) {{\n{body}\nreturn\n}}"), cause));
    let items = [
        ("global @g[2] { i32 1 };", "has 2 bytes, but is given 4"),
        ("global @g { zero 4000000000 };", "exceeds 256 MiB"),
        ("global @g { i8 256 };", "a number of 8 bits"),
        ("global @g { \"\\x\" };", "escapes"),
        ("global @g[4] align 3;", "a power of two"),
        ("global @g[4]\nglobal @g[4];", "defined twice"),
        ("data 8 { 1 };", "`reserve`"),
        ("entry @f(q7);", "`q7`"),
        (
            "function @main(%x: word) {;\ntrap\n}",
            "an entry point takes",
        ),
        ("Function @g() {;", "expected `function`"),
    ];
    let items = items.map(|(item, cause)| (format!("{item}\nfunction @f() {{\ntrap\n}}"), cause));
    for (text, cause) in bodies.into_iter().chain(items) {
        let error = parse(&text).expect_err(&text);
        let line = text.lines().position(|line| line.ends_with(';')).unwrap() + 1;
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(error.line(), Some(line as u32), "{error}");
    }
}

#[test]
fn a_text_that_is_cut_short_gives_an_error_or_a_program() {
    for end in 0..ALL.len() {
        match parse(&ALL[..end]) {
            Ok(program) => drop(round_trip(&program)),
            Err(error) => assert!(error.to_string().contains("test.ir"), "{error}"),
        }
    }
}
