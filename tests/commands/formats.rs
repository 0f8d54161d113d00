//! Files of every format version, stored as they were written, keep their meaning.

use crate::Folder;
use serde_json::Value;
use std::fs;
use std::path::Path;

fn samples(version: u32) -> Folder {
    let folder = Folder::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{version}"));
    for entry in fs::read_dir(stored).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
    }
    folder
}

#[test]
fn a_stored_tile_and_its_instruction_set_expand_as_they_did() {
    let folder = samples(1);
    let (explicit, _) = folder.expect(0, "gen tile.yaml --emit tile");
    assert_eq!(explicit, folder.read("explicit.yaml"));
}

#[test]
fn a_stored_listing_runs_and_is_known_by_its_stamp() {
    let folder = samples(1);
    folder.expect(
        0,
        "compile listing.s --target tile.yaml --solver fast -o new.s",
    );
    for listing in ["listing.s", "new.s"] {
        let (output, summary) = folder.expect(0, &format!("run {listing} --target tile.yaml -- 5"));
        assert!(
            output == "37\n" && summary.contains("returned 37"),
            "{summary}"
        );
    }
}

#[test]
fn a_report_keeps_every_key_of_a_stored_one() {
    let folder = samples(1);
    folder.expect(
        0,
        "run loop.kc --solver fast --verify --report new.json -- @a.txt 3",
    );
    let [old, new] =
        ["report.json", "new.json"].map(|name| folder.read(name).parse::<Value>().unwrap());
    assert_eq!(old["format"], new["format"]);
    assert_covers(&new, &old, "report");
}

#[test]
fn a_stored_profile_weighs_its_program() {
    let folder = samples(1);
    let line = "compile loop.kc -O0 --use-profile profile.json";
    let (_, weighted) = folder.expect(0, line);
    let (_, counted) = folder.expect(0, "run loop.kc -O0 --use-profile profile.json -- @a.txt 3");
    let cycles = counted.split(' ').next().unwrap();
    assert!(
        weighted.contains(&format!("cost {cycles},")),
        "{weighted}{counted}"
    );
}

#[test]
fn a_stored_space_gives_a_front_with_the_stored_columns() {
    let folder = samples(1);
    folder.expect(0, "explore space.yaml -o out");
    let (new, old) = (
        folder.read("out/front.csv"),
        folder.read("stored-front.csv"),
    );
    assert_eq!(new.lines().next(), old.lines().next());
    assert!(new.contains("\"sample\",92,"), "{new}");
}

#[track_caller]
fn assert_covers(new: &Value, old: &Value, path: &str) {
    assert_eq!(
        std::mem::discriminant(new),
        std::mem::discriminant(old),
        "{path}"
    );
    for (key, value) in old.as_object().into_iter().flatten() {
        assert_covers(&new[key], value, &format!("{path}.{key}"));
    }
    if let Some(first) = old.get(0) {
        assert_covers(&new[0], first, path);
    }
}
