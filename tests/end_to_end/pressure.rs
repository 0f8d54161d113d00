//! Programs with more live values than the tile has registers.

use crate::harness::{Case, Run, tile_file};
use tempfile::TempDir;

fn run(text: &str, tile: &str, level: &str) -> Run {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("pressure.kc");
    std::fs::write(&file, text).unwrap();
    let run = Case::from_source(&file, &file).run(&tile_file(tile), &[level, "--solver", "fast"]);
    run.unwrap_or_else(|failure| panic!("{failure}"))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count)
        .map(|index| format!("  {}\n", line(index)))
        .collect()
}

/// A cyclic convolution, whose products all come before its sums in the source.
#[test]
fn a_large_block_is_ordered_so_that_it_need_not_spill() {
    const N: usize = 16;
    let inputs = lines(N, |i| {
        format!(
            "unsigned x{i} = a * {} ^ b, y{i} = b * {} ^ a;",
            2 * i + 3,
            2 * i + 37
        )
    });
    let products = lines(N * N, |k| {
        format!("unsigned p{k} = x{} * y{};", k / N, k % N)
    });
    let sums = lines(N, |k| {
        let terms = (0..N).map(|i| format!("p{}", i * N + (k + N - i) % N));
        format!("printLn({});", Vec::from_iter(terms).join(" + "))
    });
    let text =
        format!("/* args: 12345 678 */\nvoid f(int a, int b) {{\n{inputs}{products}{sums}}}");
    let listing = run(&text, "black-arrow", "-O0").listing;
    let spills = listing.matches(" st ").count();
    assert!(spills < N, "{spills} spills");
}

/// Each word of the table is needed twice, far apart, and `tiny` cannot hold them all meanwhile.
#[test]
fn a_load_is_repeated_instead_of_being_spilled() {
    const N: usize = 40;
    let table = Vec::from_iter((0..2 * N).map(|i| (i * i + 1).to_string())).join(", ");
    let loads = lines(N, |i| format!("unsigned t{i} = p[{i}]; s = s * s + t{i};"));
    let again = lines(N, |i| format!("s = s * s ^ t{i};"));
    let text = format!(
        "/* args: 5 */\nunsigned table[] = {{{table}}};\n\
         void f(int n) {{ unsigned *p = table + (n & 7), s = n;\n{loads}{again}  printLn(s); }}"
    );
    let spills = run(&text, "tiny", "-O2").listing.matches(" st ").count();
    assert!(spills < N / 4, "{spills} spills");
}

/// Some variables are only updated, so their phis share a slot. Others trade values, so theirs cannot.
#[test]
fn hundreds_of_values_live_across_hundreds_of_branches() {
    const N: usize = 400;
    let variables = lines(N, |i| format!("unsigned v{i} = a * {i} + b;"));
    let updates = lines(N, |i| {
        let (tested, other) = ((7 * i + 3) % N, (i + N / 2) % N);
        match i % 5 {
            0 => format!(
                "if (v{tested} & 4) {{ t = v{i}; v{i} = v{other}; v{other} = t; printLn(t); }}"
            ),
            1 => format!("if (v{tested} & 2) {{ v{i} += i; printLn(i); }} else v{i} ^= b;"),
            _ => format!("if (v{tested} & 1) {{ v{i} += a; printLn(v{i}); }}"),
        }
    });
    let prints = lines(N, |i| format!("printLn(v{i});"));
    let text = format!(
        "/* args: 7 11 */\nvoid f(int a, int b) {{ unsigned t; int i;\n{variables}
         for (i = 0; i < a; i++) {{\n{updates}}}\n{prints}}}"
    );
    for level in ["-O0", "-O2"] {
        run(&text, "black-arrow", level);
    }
}
