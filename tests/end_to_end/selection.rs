//! Selection by meaning: C that is spelled unlike an operation reaches it, and computes the same.

use crate::common::clangs;
use crate::harness::{ROOT, assert_all_pass, bowyer, printed, tile_file};
use crate::style::{STOCK, Style};
use bowyer_random::host;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder() -> PathBuf {
    Path::new(ROOT).join("tests/end_to_end/selection")
}

/// Whether a function of some MIR has the instructions that a comment of `cases.h`'s kind lists.
fn has_instructions(mir: &str, function: &str, wanted: &str) -> Result<(), String> {
    let (_, body) = mir
        .split_once(&format!("name: {function}\n"))
        .ok_or(format!("no {function}"))?;
    let body = body.split("\n...").next().unwrap_or(body);
    for word in wanted.split_whitespace() {
        let (count, name) = word
            .split_once('*')
            .map_or((1, word), |(n, name)| (n.parse().unwrap(), name));
        let is_named = |it: &&str| {
            it.strip_prefix(name)
                .is_some_and(|rest| rest.starts_with(['.', '_']))
        };
        let found = body.split_whitespace().filter(is_named).count();
        // A pipelined loop repeats its instructions.
        if found < count || count == 0 && found > 0 {
            return Err(format!("{function} has {found} of `{name}`, not {count}"));
        }
    }
    Ok(())
}

fn check(name: &str, tiles: &[&str]) {
    let source = ["cases.h", name]
        .map(|it| fs::read_to_string(folder().join(it)).unwrap())
        .concat();
    let expected = host::output(&source, &[""; 0]).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let (program, mir) = (scratch.path().join(name), scratch.path().join("out.mir"));
    fs::write(&program, &source).unwrap();
    let mut results = Vec::new();
    for (clang, &tile) in clangs()
        .iter()
        .flat_map(|clang| tiles.iter().map(move |it| (clang, it)))
    {
        let own = folder().join(format!("{tile}.yaml"));
        let file = if own.exists() { own } else { tile_file(tile) };
        let mut command = Command::new(env!("CARGO_BIN_EXE_bowyer"));
        command
            .env("BOWYER_CLANG", clang)
            .args(["run", "--verify", "--solver", "fast", "--emit", "mir"]);
        let output = command
            .arg(&program)
            .arg("--target")
            .arg(file)
            .arg("-o")
            .arg(&mir)
            .output();
        assert_eq!(
            printed(&output.unwrap()).as_ref(),
            Ok(&expected),
            "{tile} with {clang}"
        );
        let mir = fs::read_to_string(&mir).unwrap();
        for (comment, header) in source.lines().zip(source.lines().skip(1)) {
            let mut lists = comment.strip_prefix("// ").unwrap_or_default().split("; ");
            if let Some(wanted) = lists.find_map(|it| it.strip_prefix(&format!("{tile}: "))) {
                let function = header
                    .split('(')
                    .next()
                    .and_then(|it| it.rsplit(' ').next())
                    .unwrap();
                results.push(
                    has_instructions(&mir, function, wanted)
                        .map_err(|why| format!("{tile} with {clang}: {why}")),
                );
            }
        }
    }
    assert_all_pass(results);
}

#[test]
fn scalar_idioms_reach_their_operations() {
    check("scalars.c", &["spelled", "dsp"]);
}

#[test]
fn products_and_sums_of_64_bits_stay_whole() {
    check("wide.c", &["spelled", "dsp", "accumulator"]);
}

#[test]
fn work_on_lanes_reaches_vector_operations() {
    check("vectors.c", &["spelled", "dsp"]);
}

#[test]
fn check_says_what_reaches_each_operation() {
    let answers = |tile: &Path, expected: &[(&str, &str)]| {
        let text = printed(&bowyer(["check".as_ref(), tile.as_os_str()])).unwrap();
        for (name, start) in expected {
            let mut lines = text
                .lines()
                .filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            assert!(
                lines.any(|it| it.trim().starts_with(start)),
                "{name} in\n{text}"
            );
        }
    };
    let spelled = [
        ("clz", "plain C"),
        ("narrow", "plain C"),
        ("bbit", "plain C"),
        ("dot", "vector code"),
        ("printCyc", "its name only"),
        (
            "cmGetD",
            "its name only: no generic operation can read common memory",
        ),
        ("dist", "nothing: no unit"),
        ("idtx", "nothing: it is only for listings"),
    ];
    answers(&folder().join("spelled.yaml"), &spelled);
    let of_dsp = ["endloop", "ldpi", "divmod", "call", "macw"].map(|name| (name, "plain C"));
    answers(&tile_file("dsp"), &of_dsp);
}

/// `words` are options, and arguments after `--`.
fn assert_returns(name: &str, tile: &Path, words: &str, expected: i32) {
    let program = folder().join(name);
    let [program, tile] = [program.as_path(), tile].map(|it| it.to_str().unwrap());
    let options = [
        "run", program, "--target", tile, "--solver", "fast", "--verify",
    ];
    let said = bowyer(options.into_iter().chain(words.split_whitespace())).stderr;
    let said = String::from_utf8(said).unwrap();
    let is_right = said.contains(&format!("returned {expected},")) && said.contains("verified");
    assert!(is_right, "{name}: {said}");
}

#[test]
fn covers_keep_what_their_operands_hold() {
    let (scratch, dsp) = (tempfile::tempdir().unwrap(), tile_file("dsp"));
    let unsigned_product = Style {
        operations: &[
            r#"high: {units: [ALU], types: [2u16], operands: [a, b], meaning: "u16(u32(a) * u32(b) >> 16)"}"#,
        ],
        ..STOCK
    };
    let own = unsigned_product.tile(&scratch);
    assert_returns("load-sign.ir", &dsp, "-O0 -- 1", 65538);
    assert_returns("revived-step.ir", &dsp, "-O0 -- zeros:64 zeros:64", 0);
    assert_returns("vector-constant.ir", &own, "-O0 -- 0x10001000", -134216704);
    assert_returns("low-part.ir", &folder().join("narrow.yaml"), "-O0", 261);
}

#[test]
fn accesses_keep_their_order_and_their_bounds() {
    if !clangs().is_empty() {
        assert_returns("restrict-callee.c", &tile_file("black-arrow"), "", 111);
        assert_returns("masked-store.c", &tile_file("dsp"), "", 2);
        assert_returns("restrict-constant.c", &folder().join("narrow.yaml"), "", 20);
    }
}
