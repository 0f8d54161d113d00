//! Runs each file of `files/`. A file is a program, with these comments:
//!
//! - `; passes: NAME...` lists the passes to run, without their clean-ups;
//! - `; tile: NAME` names a built-in tile, if it is not `black-arrow`;
//! - each `; run: NUMBER...` gives arguments on which the program must do the same afterwards;
//! - the lines after `; expect:` are the functions that the passes must leave.
//!
//! With `BOWYER_UPDATE=1` the expectations are rewritten instead.

use crate::Bench;
use bowyer_ir::text::print_function;
use bowyer_lower::streams::ticket;
use bowyer_opt::{Optimiser, Streams};
use bowyer_testing::{outcome, read_text, scalars};
use std::fs;
use std::path::Path;

const EXPECT: &str = "; expect:\n";

#[test]
fn each_file_gives_what_it_expects() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let (mut wrong, mut untested): (Vec<_>, Vec<_>) =
        (Vec::new(), bowyer_opt::pass_names().collect());
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let (name, text) = (
            path.display().to_string(),
            fs::read_to_string(&path).unwrap().replace('\r', ""),
        );
        let (source, expected) = text.split_once(EXPECT).unwrap_or((&text, ""));
        untested.retain(|&pass| !directives(source, "passes").flatten().any(|it| it == pass));
        let found = optimise(&name, source);
        if std::env::var_os("BOWYER_UPDATE").is_some() {
            fs::write(&path, [source, EXPECT, &found].concat()).unwrap();
        } else if found != expected {
            wrong.push(format!("{name} gives\n{found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(untested.is_empty(), "no file tests {untested:?}");
}

/// The words of each comment that starts with this key.
fn directives<'t>(text: &'t str, key: &str) -> impl Iterator<Item = std::str::SplitWhitespace<'t>> {
    let rests = text.lines().filter_map(move |line| {
        line.strip_prefix("; ")?
            .strip_prefix(key)?
            .strip_prefix(':')
    });
    rests.map(str::split_whitespace)
}

/// The optimised functions, as comments.
fn optimise(name: &str, source: &str) -> String {
    let tile = directives(source, "tile").flatten().next();
    let tile = bowyer_testing::tile(tile.unwrap_or("black-arrow"));
    let bench = Bench::new(&tile);
    let cluster = tile.clusters.first().map(|it| tile.cluster_tile(it));
    let cluster = cluster.as_ref().map(Bench::new);
    let streams = cluster.as_ref().map(|it| Streams {
        count: tile.clusters.len() as u32,
        settings: it.optimiser(true).settings,
        ticket: ticket(&tile, tile.clusters.len()).unwrap(),
        has_narrow_stores: true,
        is_eager: false,
    });
    let before = read_text(name, source, &tile).unwrap_or_else(|error| panic!("{error}"));
    let mut after = before.clone();
    for pass in directives(source, "passes").flatten() {
        let optimiser = Optimiser {
            streams: streams.as_ref(),
            ..bench.optimiser(true)
        };
        optimiser.run_pass(&mut after, pass);
    }
    assert!(
        directives(source, "run").next().is_some(),
        "{name} is never run"
    );
    for words in directives(source, "run") {
        let numbers: Vec<_> = words.map(|word| word.parse().unwrap()).collect();
        let [before, after] = [&before, &after].map(|it| outcome(it, &tile, &scalars(&numbers)));
        assert_eq!(after, before, "{name} on {numbers:?}");
    }
    let text: String = after
        .functions
        .keys()
        .map(|id| print_function(&after, id))
        .collect();
    text.lines()
        .map(|line| format!("; {line}").trim_end().to_owned() + "\n")
        .collect()
}
