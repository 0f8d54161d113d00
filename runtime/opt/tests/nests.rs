//! Random loops that fusion and interchange may or may not be allowed to change.

use crate::{Bench, TILE};
use bowyer_opt::Optimiser;
use bowyer_testing::{outcome, read_text, scalars};
use fastrand::Rng;
use std::cell::Cell;

/// Each array has room for 20 rows of 20 elements, and a margin on both sides.
const START: &str = "
int a[500], b[500], c[500];
short h[500];
int main(int n, int m) {
    int s = 1, t = 2, i = 0, j = 0;
    for (int k = 0; k < 500; k++) { a[k] = k * k; b[k] = 7 - k; c[k] = k ^ 21; h[k] = 3 * k; }
    printLn(n);
";
const END: &str = "
    printLn(s); printLn(t);
    for (int k = 0; k < 500; k++) s = s * 31 + a[k] + 3 * b[k] + 5 * c[k] + 7 * h[k];
    return s;
}";

fn pick<'t>(rng: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[rng.usize(..choices.len())]
}

fn statement(rng: &mut Rng, indices: &[&str], term: &str) -> String {
    let [x, y, z] = [(); 3].map(|()| {
        let array = pick(rng, &["a", "b", "c", "a", "b", "c", "h"]);
        let offset = pick(
            rng,
            &["50", "50", "50", "50", "49", "51", "30", "31", "69", "71"],
        );
        format!("{array}[{} + {offset}]", pick(rng, indices))
    });
    match rng.u8(..10) {
        0 => format!("s += {x};"),
        1 => format!("t ^= {x} + {y};"),
        2 => format!("t = (t >> 1) + {x};"),
        3 => format!("{x} += {y};"),
        4 => format!("if ({y} & 1) {x} = {term};"),
        5 => format!("{x} = {y} + {};", pick(rng, &["s", "t", term])),
        6 => format!("{{ s -= {y}; {x} = {z}; }}"),
        7 => format!("{x} = {x} * 3 + {term};"),
        _ => format!("{x} = {y} * 3 - {z};"),
    }
}

fn neighbours(rng: &mut Rng) -> String {
    let usual = pick(
        rng,
        &[
            "i = 0; i < n; i++",
            "i = 0; i < 19; i++",
            "i = n; i > 0; i--",
        ],
    );
    let one = |_| {
        let control = pick(
            rng,
            &[
                usual,
                usual,
                usual,
                usual,
                "i = 1; i <= n; i++",
                "i = 0; i < m; i++",
            ],
        );
        let body = statement(
            rng,
            &["i", "i", "i", "i", "i", "i", "i", "5 * i", "20 - i"],
            "i",
        );
        let between = pick(
            rng,
            &[
                "",
                "",
                "",
                "t = m * m;",
                "t += a[55];",
                "b[53] = m;",
                "t = s;",
                "printLn(s);",
            ],
        );
        format!("for ({control}) {body} {between}\n")
    };
    (0..4).map(one).collect()
}

fn nest(rng: &mut Rng) -> String {
    let outer = pick(
        rng,
        &[
            "j = 0; j < m; j++",
            "j = 0; j < 20; j++",
            "j = 19; j >= 0; j--",
        ],
    );
    let inner = pick(
        rng,
        &[
            "i = 0; i < n; i++",
            "i = 0; i < 12; i++",
            "i = 12; i > 0; i--",
            "i = 0; i < j; i++",
        ],
    );
    let usual = pick(
        rng,
        &["20 * i + j", "20 * i + j", "m * i + j", "10 * i + j"],
    );
    let body = statement(
        rng,
        &[usual, usual, usual, usual, usual, "j", "i", "i + j"],
        "j",
    );
    let before = pick(rng, &["", "", "", "t = c[j + 50];", "t = j * j;", "s++;"]);
    let after = pick(rng, &["", "", "", "", "", "t += s;", "t = i;"]);
    let pointer = pick(rng, &["", "", "t ^= *p; p += 20;", "*p += 1; p += 19;"]);
    format!(
        "for ({outer}) {{ int *p = b + j; {before} for ({inner}) {{ {body} {pointer} }} {after} }} printLn(s);\n"
    )
}

/// Checks random programs, and that the pass changes some of them.
fn check(pass: &str, loops: impl Fn(&mut Rng) -> String) {
    let (bench, changes) = (Bench::new(&TILE), Cell::new(0));
    let optimiser = Optimiser {
        streams: None,
        observer: Some(&|name, _, _| changes.set(changes.get() + u32::from(name == pass))),
        ..bench.optimiser(true)
    };
    for seed in bowyer_random::sweep(25, 500) {
        let text = [START, &loops(&mut Rng::with_seed(seed)), END].concat();
        let before = read_text("loops.kc", &text, &TILE).unwrap_or_else(|error| panic!("{error}"));
        let mut after = before.clone();
        optimiser.optimise_scalars(&mut after);
        optimiser.optimise_nests(&mut after);
        for numbers in [[19, 20], [0, 3], [5, 0], [1, 1], [7, 7]] {
            let [before, after] =
                [&before, &after].map(|it| outcome(it, &TILE, &scalars(&numbers)));
            assert_eq!(after, before, "{text} on {numbers:?}");
        }
    }
    assert!(changes.get() > 0, "`{pass}` found nothing to do");
}

#[test]
fn fusion_keeps_the_meaning() {
    check("fuse", neighbours);
}

#[test]
fn interchange_keeps_the_meaning() {
    check("interchange", |rng| [(); 3].map(|()| nest(rng)).concat());
}
