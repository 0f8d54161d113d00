//! Random programs that set and read the fields of a few structures must keep their meaning when the
//! loads of constant fields are replaced.

use crate::{Bench, TILE};
use bowyer_ir::Program;
use bowyer_testing::{outcome, read_text, scalars};
use fastrand::Rng;

const FUNCTIONS: usize = 4;

/// `%p` may be a pointer, `%v` a constant and `%x` is never known. Names end in `n` to be unique.
fn statement(rng: &mut Rng, function: usize, n: usize) -> String {
    let base = ["%p", "%p", "%p", "@a", "@b", "@a+4"][rng.usize(..6)];
    let (offset, bit) = (4 * rng.usize(..2), 1 << rng.u8(..3));
    let value = ["1", "1", "1", "65537", "%v", "%v"][rng.usize(..6)];
    let callee = function + 1 + rng.usize(..2);
    let call = |callee| format!("call @f{callee}({base}, {value}, %x)\n");
    let when = |body: String| {
        format!("%c{n} = and %x, {bit}\nbranch %c{n}, then{n}, next{n}\nthen{n}:\n{body}next{n}:\n")
    };
    match rng.u8(..24) {
        0..6 => format!("store {value}, [{base}, {offset}]\n"),
        6 => format!("store.i16 {value}, [{base}, {}]\n", offset + 2),
        7 => format!("%i{n} = and %x, 4\n%q{n} = add {base}, {offset}\nstore 3, [%q{n}, %i{n}]\n"),
        8 => format!(
            "jump loop{n}({base}, 2)\nloop{n}(%q{n}, %i{n}):\nstore 3, [%q{n}, {offset}]\n\
             %r{n} = add %q{n}, 4\n%j{n} = sub %i{n}, 1\n\
             branch %j{n}, loop{n}(%r{n}, %j{n}), next{n}\nnext{n}:\n"
        ),
        9 => when("return\n".into()),
        10 if function > 0 && rng.bool() => {
            when(format!("call @f{function}(%p, {value}, 0)\njump next{n}\n"))
        }
        11..17 if callee < FUNCTIONS => call(callee),
        17 => when(format!(
            "{}jump next{n}\n",
            statement(rng, function, n + 100)
        )),
        _ => format!(
            "%l{n} = load{} [{base}, {offset}]\ncall @note(%l{n})\n",
            ["", ".s16"][rng.usize(..2)]
        ),
    }
}

fn program(rng: &mut Rng) -> String {
    let mut text = format!(
        "entry @main\nglobal @a[32] align 4\nglobal @b[32] align 4 {{ i32 1 }}\nglobal @sum[4]\n\
         function @main(%x) -> i32 {{\nframe $0[32] align 4\n\
         store 1, [$0]\nstore 1, [$0, 4]\ncall @f0({}, 1, %x)\n\
         %sum = load [@sum]\nreturn %sum\n}}\n\
         function @note(%x) {{\n%a = load [@sum]\n%b = mul %a, 5\n%c = add %b, %x\n\
         store %c, [@sum]\nreturn\n}}\n",
        ["$0", "@a", "@b"][rng.usize(..3)]
    );
    for function in 0..FUNCTIONS {
        let body = String::from_iter((0..rng.usize(2..7)).map(|n| statement(rng, function, n)));
        text += &format!("function @f{function}(%p, %v, %x) {{\n{body}return\n}}\n");
    }
    text
}

#[test]
fn replacing_fields_keeps_the_meaning() {
    let (bench, mut changed) = (Bench::new(&TILE), 0);
    let behaviour = |it: &Program| [0, 1, 2, 4, 7].map(|x| outcome(it, &TILE, &scalars(&[x])));
    let loads = |it: &Program| {
        let insts = it.functions.values().flat_map(|it| it.insts());
        insts.filter_map(|it| it.memory_op()).count()
    };
    for seed in 0..1000 {
        let text = program(&mut Rng::with_seed(seed));
        let before = read_text("fields.ir", &text, &TILE).unwrap();
        let mut after = before.clone();
        bench.optimiser(true).run_pass(&mut after, "constants");
        assert_eq!(behaviour(&after), behaviour(&before), "{text}");
        changed += usize::from(loads(&after) < loads(&before));
    }
    assert!(changed > 15, "only {changed} programs have changed");
}
