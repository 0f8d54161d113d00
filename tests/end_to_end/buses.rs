//! Buses that hold a value for one cycle only, and code in Bach's format.

use crate::harness::{Case, ROOT, assert_all_pass, bowyer, printed, tile_file};
use std::fs;
use std::path::Path;

/// Branches, spills, a wide block, and loops that pipeline.
const PROGRAMS: [&str; 6] = [
    "set-a/qs",
    "set-a/mm",
    "set-b/a",
    "loops/fir4",
    "loops/biquad",
    "loops/clip",
];

fn case(name: &str) -> Case {
    let program = Path::new(ROOT).join(format!("tests/programs/{name}.kc"));
    Case::from_source(&program, &program)
}

#[test]
fn code_for_lapsing_buses_passes_the_referee_in_both_formats() {
    let folder = tempfile::tempdir().unwrap();
    let tiles = ["black-arrow", "tiny"].map(|name| {
        let path = folder.path().join(format!("{name}.yaml"));
        fs::write(
            &path,
            fs::read_to_string(tile_file(name)).unwrap() + "bus_holds: false\n",
        )
        .unwrap();
        path
    });
    let (mut results, mut named_sources) = (Vec::new(), 0);
    for (case, tile) in PROGRAMS
        .map(case)
        .iter()
        .flat_map(|it| tiles.iter().map(move |tile| (it, tile)))
    {
        results.push(case.judge(tile, &["--solver=fast"]).map(drop));
        for solver in ["--solver=fast", "--time-limit=0.25"] {
            results.push(case.judge(tile, &[solver, "--emit=bach"]).map(|run| {
                assert!(!run.listing.contains("gl ") && !run.listing.contains(" G "));
                named_sources += run.listing.matches(" g ").count();
            }));
        }
    }
    assert_all_pass(results);
    assert!(named_sources > 100, "{named_sources}");
}

#[test]
fn a_tile_whose_buses_hold_takes_bachs_format_and_reads_it_back() {
    let (folder, tile) = (tempfile::tempdir().unwrap(), tile_file("black-arrow"));
    let original = case("loops/fir4");
    let bach = original
        .judge(&tile, &["--solver=fast", "--emit=bach"])
        .unwrap()
        .listing;
    assert!(bach.contains(" g ") && !bach.contains("gl "));
    let (old, program) = (folder.path().join("old.s"), folder.path().join("new.s"));
    fs::write(&old, bach).unwrap();
    let [old, new] = [&old, &program].map(|path| path.to_str().unwrap());
    printed(&bowyer([
        "compile",
        old,
        "--solver=fast",
        "--target=tiny",
        "-o",
        new,
    ]))
    .unwrap();
    let arguments = original.arguments.iter().map(String::as_str);
    let run = bowyer(
        ["run", new, "--target=tiny", "--"]
            .into_iter()
            .chain(arguments),
    );
    assert_eq!(printed(&run).unwrap(), original.expected);
}

#[test]
fn a_tile_that_needs_its_buses_to_hold_is_refused_bachs_format() {
    let folder = tempfile::tempdir().unwrap();
    let tile = folder.path().join("cramped.yaml");
    let tile = tile.to_str().unwrap();
    printed(&bowyer(["new", "--registers=1", "-o", tile])).unwrap();
    let output = bowyer([
        "compile",
        "examples/programs/gcd.kc",
        "--emit=bach",
        "--target",
        tile,
    ]);
    assert!(
        printed(&output)
            .unwrap_err()
            .contains("unit 1 cannot gather")
    );
}
