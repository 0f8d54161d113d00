use super::*;
use bowyer_ir::*;
use bowyer_model::Target;
use bowyer_testing::{outcome, read_text, scalars, tile};
use fastrand::Rng;
use std::sync::LazyLock;

static TILE: LazyLock<Target> = LazyLock::new(|| tile("black-arrow"));

fn random_programs() -> impl Iterator<Item = (String, Program)> {
    let seeds = || bowyer_random::seeds(0..100);
    let c = seeds().map(|seed| {
        (
            format!("{seed}.kc"),
            bowyer_random::c::program(&mut Rng::with_seed(seed)),
        )
    });
    let mir = seeds().map(|seed| {
        (
            format!("{seed}.mir"),
            bowyer_random::unstructured::program(&mut Rng::with_seed(seed), &TILE.isa),
        )
    });
    let read = c
        .chain(mir)
        .map(|(name, text)| (read_text(&name, &text, &TILE).unwrap(), name))
        .map(|(program, name)| (name, program));
    read.chain(seeds().map(|seed| {
        (
            format!("IR {seed}"),
            bowyer_testing::random_ir::program(seed),
        )
    }))
}

fn behaviour(program: &Program) -> [String; 2] {
    let arguments = [
        [2, 7, i32::MIN, 300, -1, 0, 1, 40000],
        [1, -3, 5, 0, 9, 2, 2, 8],
    ];
    arguments.map(|numbers| {
        outcome(
            program,
            &TILE,
            &scalars(&numbers[..program.parameters.len()]),
        )
    })
}

#[test]
fn each_pass_keeps_the_meaning_in_any_order() {
    let passes = [
        &SCALAR_PASSES[..],
        &LOOP_PASSES,
        &[raise::run, simplify::run, branches::run],
    ]
    .concat();
    let mut changes = vec![0; passes.len()];
    let mut rng = Rng::with_seed(7);
    for (name, mut program) in random_programs() {
        let expected = behaviour(&program);
        for _ in 0..12 {
            let (index, then_tidy) = (rng.usize(..passes.len()), rng.bool());
            let context = Context {
                isa: &TILE.isa,
                globals: &program.globals,
                for_speed: true,
            };
            for function in program.functions.values_mut() {
                changes[index] += usize::from(passes[index](function, &context));
                if then_tidy {
                    tidy(function, &context);
                }
            }
            assert_eq!(verify(&program), Ok(()), "pass {index} on {name}");
            assert_eq!(behaviour(&program), expected, "pass {index} on {name}");
        }
    }
    assert!(
        !changes.contains(&0),
        "some pass found nothing to do: {changes:?}"
    );
}

#[test]
fn the_whole_pipeline_keeps_the_meaning() {
    for (name, program) in random_programs() {
        for for_speed in [true, false] {
            let mut optimised = program.clone();
            optimise(&mut optimised, &TILE.isa, for_speed);
            assert_eq!(behaviour(&optimised), behaviour(&program), "{name}");
        }
    }
}

fn optimised(text: &str) -> Program {
    let mut program = read_text("a.kc", text, &TILE).unwrap();
    optimise(&mut program, &TILE.isa, true);
    program
}

/// The first word of each instruction of the entry point that lies at least this deep in loops.
fn operations(text: &str, depth: u32) -> String {
    let program = optimised(text);
    let function = &program.functions[program.entry];
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let blocks = cfg
        .order
        .iter()
        .filter(|&&block| loops.depth(block) >= depth);
    let name = |inst: &Inst| {
        format!("{:?}", inst.op)
            .trim_start_matches("Binary(")
            .trim_start_matches("Tile(TileOp { name: \"")
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect()
    };
    blocks
        .flat_map(|&block| &function.blocks[block].insts)
        .map(name)
        .collect::<Vec<String>>()
        .join(" ")
}

#[test]
fn straight_code_shrinks_to_what_it_needs() {
    let cases = [
        (
            "int f(int a, int b) { int c = a * b, d = 3; return (b * a - c + d) * 2 + a; }",
            "Add",
        ),
        (
            "int f(int a) { int t[2] = {a, 5}, *p = t; return p[1] * *p; }",
            "Mul",
        ),
        ("const char k[] = {1, -2}; int f(void) { return k[1]; }", ""),
        (
            "static int twice(int a) { return a + a; } int f(int a) { return twice(twice(a)); }",
            "Add Add",
        ),
        (
            "int f(int a, int b) { if (a > b) a = b; return a; }",
            "MinS",
        ),
        (
            "int f(int a, int b) { if (a < b) { if (b <= a) print(1); } return 0; }",
            "",
        ),
        (
            "int f(int *p, int i) { p[i] = 1; p[i + 1] = 2; return p[i]; }",
            "Mul Store Add Mul Store",
        ),
        (
            "void f(int *p) { *p = 1; p[1] = 2; *p = 3; }",
            "Store Store",
        ),
        (
            "void f(int *p, int *q) { *p = 1; *p = *q; }",
            "Store Load Store",
        ),
        ("void f(int *p) { *p = 1; *(char *)p = 2; }", "Store Store"),
        ("void f(volatile int *p) { *p = 1; *p = 2; }", "Store Store"),
        (
            "int f(int *p, int *q) { *p = 1; *q = 2; return *p; }",
            "Store Store Load",
        ),
        (
            "int f(int *restrict p, int *q) { *p = 1; *q = 2; return *p; }",
            "Store Store",
        ),
        ("int f(volatile int *p) { *p; return *p; }", "Load Load"),
        (
            "int f(int *p) { *p = 1; sync(); return *p; }",
            "Store Fence Load",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(operations(text, 0), expected, "{text}");
    }
}

#[test]
fn loops_keep_only_what_varies() {
    let cases = [
        (
            "int f(int *a, int n, int r) { int s = 0; for (int k = 0; k < n; k++) s ^= a[r * n + k + 1]; return s; }",
            "Load Xor Add Add",
        ),
        (
            "int g; void f(int n) { for (int k = 0; k < n; k++) g = g * 3; }",
            "Mul Store Add",
        ),
        (
            "void f(int n) { int go = 1; while (go) { if (n > 9) go = 0; else print(n++); } }",
            "Add print GtS",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(operations(text, 1), expected, "{text}");
    }
}

#[test]
fn what_can_fault_stays_behind_its_guard() {
    let text = "int f(int *p, int d, int n) {
        int s = 0;
        for (int i = 0; i < n; i++) { print(i); if (d) s += 100 / d + *p; }
        for (int i = 0; i < d; i++) s += 7 / d + p[1];
        return d ? s / d : s;
    }";
    assert_eq!(
        outcome(&optimised(text), &TILE, &scalars(&[-3, 0, 2])),
        "01 -> 0"
    );
}
