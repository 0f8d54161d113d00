//! The JSON Schemas, judged by an independent validator.

use crate::harness::{ROOT, available, bowyer, printed, tile_file};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const VALIDATE: &str = "import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
for path in sys.argv[2:]:
    print(jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(open(path))))
jsonschema.Draft7Validator.check_schema(schema)";

fn schema(kind: &str) -> PathBuf {
    Path::new(ROOT).join(format!("specs/schemas/{kind}.json"))
}

/// Whether each file fits the schema, if there is a validator.
fn verdicts(kind: &str, files: &[PathBuf]) -> Option<Vec<bool>> {
    available("python3", &["-c", "import jsonschema, yaml"]).then(|| {
        let mut python = Command::new("python3");
        let output = python
            .args(["-c", VALIDATE])
            .arg(schema(kind))
            .args(files)
            .output();
        printed(&output.unwrap())
            .unwrap()
            .lines()
            .map(|line| line == "True")
            .collect()
    })
}

/// The YAML files below a folder, apart from a build's.
fn yaml_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let within = |path: PathBuf| match path.extension() {
        _ if path.is_dir() && !path.ends_with("target") => yaml_files(&path),
        Some(extension) if extension == "yaml" => vec![path],
        _ => Vec::new(),
    };
    entries.flat_map(within).collect()
}

#[test]
fn the_stored_schemas_are_current() {
    for kind in ["tile", "isa"] {
        assert!(
            printed(&bowyer(["schema", kind])).unwrap()
                == fs::read_to_string(schema(kind)).unwrap(),
            "run `bowyer schema {kind} -o specs/schemas/{kind}.json`"
        );
    }
}

#[test]
fn every_shipped_file_fits_its_schema() {
    let folders = ["specs", "examples", "tests/formats"].map(|it| Path::new(ROOT).join(it));
    let files: Vec<_> = folders.iter().flat_map(|it| yaml_files(it)).collect();
    for (kind, key, least) in [("tile", "\nisa:", 8), ("isa", "\noperations:", 4)] {
        let mut files = files.clone();
        files.retain(|path| fs::read_to_string(path).unwrap().contains(key));
        assert!(files.len() >= least, "{files:?}");
        for (fits, path) in verdicts(kind, &files).into_iter().flatten().zip(&files) {
            assert!(fits, "{}", path.display());
        }
    }
}

#[test]
fn the_schema_and_the_loader_agree_at_the_limits() {
    let (folder, tiny) = (
        tempfile::tempdir().unwrap(),
        fs::read_to_string(tile_file("tiny")).unwrap(),
    );
    let cases = [
        ("buses: 1", "buses: 256", true),
        ("buses: 1", "buses: 257", false),
        ("buses: 1", "", false),
        ("buses: 1", "buses: 1\nbus_holds: 1", false),
        ("buses: 1", "buses: 1\nformat: 2", false),
        ("buses: 1", "buses: 1\nmemory:", false),
        ("buses: 1", "buses: 1\ncolour: red", false),
        ("latency: 3", "latency: 0", false),
        ("latency: 3", "latencies: {ld: 64}", true),
        ("latency: 3", "latencies: {ld: 65}", false),
        ("latency: 3", "repeat: 2", true),
        ("latency: 3", "repeat: 0", false),
        ("[2, 3]}", "ring}", true),
        ("[2, 3]}", "star}", false),
        ("[2, 3]}", "{radius: 2, except: [1]}}", true),
        ("[2, 3]}", "{radius: 2, but: [1]}}", false),
    ];
    let write = |(index, (old, new, _)): (usize, &(&str, &str, bool))| {
        let path = folder.path().join(format!("{index}.yaml"));
        fs::write(&path, tiny.replace(old, new)).unwrap();
        path
    };
    let files: Vec<_> = cases.iter().enumerate().map(write).collect();
    let expected = cases.map(|case| case.2);
    let loaded = files.iter().map(|path| bowyer::load_target(path).is_ok());
    assert_eq!(loaded.collect::<Vec<_>>(), expected);
    if let Some(verdicts) = verdicts("tile", &files) {
        assert_eq!(verdicts, expected);
    }
}
