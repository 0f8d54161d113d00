//! The call that a build script makes. It may end its process, so each build gets one of its own.

use crate::SMALL;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Runs this test binary again, as the build script for the tiles in `folder`.
fn build(folder: &Path) -> Result<String, String> {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--nocapture", "a_folder_of_tiles"])
        .env("BOWYER_TILES", folder)
        .env("OUT_DIR", folder)
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[test]
fn a_folder_of_tiles_becomes_targets_or_fails_with_every_fault() {
    if let Some(tiles) = env::var_os("BOWYER_TILES") {
        return bowyer_specgen::build(tiles);
    }
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let generated = || fs::read_to_string(folder.path().join("targets.rs")).unwrap();
    write("a.yaml", SMALL);
    write("b.YML", &SMALL.replace("small", "Dropped-In"));
    write(".#a.yaml", "an editor's lock");
    let watched = format!("cargo::rerun-if-changed={}\n", folder.path().display());
    assert!(build(folder.path()).unwrap().contains(&watched));
    let good = generated();
    assert!(
        good.contains("[&dropped_in::TARGET, &small::TARGET]"),
        "{good}"
    );

    write("c.yaml", SMALL);
    write("d.yaml", &SMALL.replace("SHIFT", "SHFT"));
    let errors = build(folder.path()).unwrap_err();
    for phrase in [
        "already a tile named `small`",
        "c.yaml:1:7",
        "d.yaml:9:12",
        "did you mean `SHIFT`?",
    ] {
        assert!(errors.contains(phrase), "{errors}");
    }
    assert!(generated() == good);
}
