//! The built-in targets, and the commands that describe a tile.

use crate::harness::{ROOT, bowyer, printed, tile_file};
use std::fs;
use std::path::Path;

#[test]
fn generated_tables_equal_the_loaded_tiles() {
    let files = fs::read_dir(Path::new(ROOT).join("specs/tiles"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = files.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    let listed = printed(&bowyer(["targets"])).unwrap();
    for loaded in files.map(|path| bowyer::load_target(path).unwrap()) {
        assert!(
            bowyer::target(&loaded.name) == Some(&loaded),
            "{}",
            loaded.name
        );
        assert!(
            listed
                .lines()
                .any(|line| line.split_whitespace().next() == Some(&loaded.name))
        );
    }
}

#[test]
fn every_generated_form_is_the_same_by_name_and_by_path() {
    let path = tile_file("tiny");
    for format in [
        "rust",
        "instructions",
        "classes",
        "tile",
        "specsgen",
        "svg",
        "grammar",
    ] {
        let generate = |tile| printed(&bowyer(["gen", tile, "--emit", format])).unwrap();
        let by_name = generate("tiny");
        assert!(by_name.lines().count() > 5, "{format}");
        assert!(by_name == generate(path.to_str().unwrap()), "{format}");
    }
}

#[test]
fn check_refuses_a_faulty_tile_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("faulty.yaml");
    fs::write(
        &path,
        fs::read_to_string(tile_file("tiny"))
            .unwrap()
            .replace("SHIFT", "SHFT"),
    )
    .unwrap();
    let output = bowyer(["check", path.to_str().unwrap()]);
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        message.contains("faulty.yaml:10:12") && message.contains("did you mean `SHIFT`?"),
        "{message}"
    );
}
