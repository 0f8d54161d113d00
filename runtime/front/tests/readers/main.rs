mod kudzul;
mod tile_code;

use bowyer_ir::input::Input;
use bowyer_model::Target;
use bowyer_testing::{outcome, read_text, tile};
use std::sync::LazyLock;

static TILE: LazyLock<Target> = LazyLock::new(|| tile("black-arrow"));

fn run(name: &str, text: &str, inputs: &[Input]) -> String {
    let program = read_text(name, text, &TILE).unwrap_or_else(|error| panic!("{error}"));
    outcome(&program, &TILE, inputs)
}

/// Each text is refused on the given line, with a message that holds the given words.
fn assert_refused(name: &str, cases: &[(&str, u32, &str)]) {
    for &(text, line, words) in cases {
        let error = read_text(name, text, &TILE).expect_err(text);
        assert!(
            error.message().contains(words) && error.line() == Some(line),
            "{text}\n{error}"
        );
    }
}

/// Whatever is cut out of a program or moved within it, reading gives valid IR or an error.
fn assert_damage_is_survived(name: &str, text: &str) {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut read, mut refused) = (0, 0);
    for _ in 0..1500 {
        let mut pieces: Vec<_> = text
            .split_inclusive(|c: char| !c.is_alphanumeric())
            .collect();
        let (from, to) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        match rng.u32(..3) {
            0 => drop(pieces.drain(from..(from + rng.usize(1..9)).min(pieces.len()))),
            1 => pieces[to] = pieces[from],
            _ => pieces.swap(from, to),
        }
        match read_text(name, &pieces.concat(), &TILE) {
            Ok(_) => read += 1,
            Err(_) => refused += 1,
        }
    }
    assert!(read > 0 && refused > 0);
}
