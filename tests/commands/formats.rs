//! Files of every format version, stored as they were written, keep their meaning.

use crate::Folder;
use crate::explore::Row;
use serde_json::Value;
use std::fs;
use std::path::Path;

fn samples(version: u32) -> Folder {
    let folder = Folder::new();
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/{version}"));
    copy_folder(&stored, folder.0.path());
    folder
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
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
fn a_stored_image_runs_and_its_listing_still_assembles_to_it() {
    let folder = samples(1);
    let (output, summary) = folder.expect(0, "run listing.img --target tile.yaml -- 5");
    assert!(
        output == "37\n" && summary.contains("returned 37"),
        "{summary}"
    );
    folder.expect(
        0,
        "compile listing.s --target tile.yaml --as-is --emit image -o new.img",
    );
    let [old, new] = ["listing.img", "new.img"].map(|it| fs::read(folder.path(it)).unwrap());
    assert_eq!(old, new);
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

#[test]
fn an_analysis_keeps_every_key_of_a_stored_one() {
    let folder = samples(1);
    let line = "analyze loop.kc --target tiny --solver fast --resources 2 --memory-ports 1";
    let (new, _) = folder.expect(0, &format!("{line} --report - -- @a.txt 3"));
    let [new, old] = [new, folder.read("analysis.json")].map(|it| it.parse::<Value>().unwrap());
    assert_eq!(
        (&old["format"], &old["version"]),
        (&new["format"], &new["version"])
    );
    assert_covers(&new, &old, "analysis");
}

#[test]
fn an_estimate_and_a_runs_energy_keep_every_key_of_stored_ones() {
    let folder = samples(1);
    let (model, run) = (
        "--model model.json",
        "run loop.kc --target tiny --solver fast",
    );
    folder.expect(
        0,
        &format!("synth tiny --estimate {model} --report new-synthesis.json"),
    );
    folder.expect(
        0,
        &format!("{run} {model} --energy new-energy.json -- @a.txt 3"),
    );
    for name in ["synthesis.json", "energy.json"] {
        let [old, new] = ["", "new-"].map(|it| {
            folder
                .read(&format!("{it}{name}"))
                .parse::<Value>()
                .unwrap()
        });
        assert_eq!(old["format"], new["format"]);
        assert_covers(&new, &old, name);
    }
}

const RESUME: &str = "explore explored.yaml -o explored";

fn tiles(folder: &Folder, file: &str) -> Vec<String> {
    folder
        .rows(file)
        .iter()
        .map(|row| row["tile"].clone())
        .collect()
}

#[test]
fn a_stored_exploration_keeps_its_results_and_has_its_tiles_measured_again() {
    let (folder, stored) = (samples(1), samples(1));
    let edited = "explored/front/explored-e3a6a26a.yaml";
    folder.put(edited, &(folder.read(edited) + "# mine\n"));
    let (_, summary) = folder.expect(0, RESUME);
    assert!(summary.contains(" 0 found in the journal"), "{summary}");
    assert_eq!(
        tiles(&folder, "explored/tiles.csv"),
        tiles(&stored, "explored/tiles.csv")
    );
    for row in folder.rows("explored/front.csv") {
        let file = format!("explored/front/{}.yaml", row["tile"]);
        if row["solver"] == "fast" && row["tile"] != "small" {
            folder.put("a.txt", "10 -20 70 4 5 6 7 8 9 10 11 12");
            let line = format!("run loop.kc --target {file} --solver fast -- @a.txt 12");
            let expected = format!("{} cycles", row["cycles:loop"]);
            assert!(folder.expect(0, &line).1.starts_with(&expected), "{file}");
        }
    }
    let (_, summary) = folder.expect(0, RESUME);
    assert!(summary.contains(" 0 runs made"), "{summary}");
    assert!(!folder.path("explored/earlier-2").exists());
    assert!(folder.read(edited).ends_with("# mine\n"));
    for file in [
        "front.csv",
        "tiles.csv",
        "front.svg",
        "front/small-b5b0ebc1.yaml",
        "failed/explored-ba06b854.yaml",
    ] {
        let kept = folder.read(&format!("explored/earlier-1/{file}"));
        assert_eq!(kept, stored.read(&format!("explored/{file}")));
    }
    let journal = "explored/journal.jsonl";
    assert_eq!(folder.read(journal), stored.read(journal));
}

#[test]
fn a_stored_journal_that_was_cut_short_or_is_a_shards_resumes() {
    let folder = samples(1);
    let (stored, journal) = (
        tiles(&folder, "explored/tiles.csv"),
        folder.read("explored/journal.jsonl"),
    );
    fs::create_dir(folder.path("cut")).unwrap();
    let first_lines: String = journal.split_inclusive('\n').take(14).collect();
    folder.put("cut/journal.jsonl", &(first_lines + "{\"tile"));
    folder.expect(0, "explore explored.yaml -o cut");
    let resumed = tiles(&folder, "cut/tiles.csv");
    assert!(
        resumed.len() > 13 && resumed[..13] == stored[..13],
        "{resumed:?}"
    );

    folder.expect(0, "explore explored.yaml -o merged --merge explored");
    folder.expect(0, "explore explored.yaml -o merged");
    assert_eq!(tiles(&folder, "merged/tiles.csv"), stored);
}

#[test]
fn a_stored_exploration_keeps_its_measure_though_its_space_names_none() {
    let folder = samples(1);
    folder.expect(0, "explore unweighted.yaml -o unweighted");
    let [new, old] = ["", "earlier-1/"].map(|it| folder.rows(&format!("unweighted/{it}tiles.csv")));
    let costs = |rows: &[Row]| {
        Vec::from_iter(
            rows.iter()
                .map(|it| [&it["tile"], &it["estimated_cost"]].map(String::clone)),
        )
    };
    assert_eq!(costs(&new), costs(&old));
    assert_eq!(new[0].len(), old[0].len());
}

#[test]
fn a_stored_exploration_still_refuses_another_space() {
    let folder = samples(1);
    for (file, old, new, cause) in [
        ("explored.yaml", "tiles:", "seed: 2, tiles:", "`seed`"),
        ("explored-base.yaml", "latency: 2", "latency: 3", "`base`"),
    ] {
        folder.change(file, old, new);
        assert!(folder.expect(1, RESUME).1.contains(cause), "{cause}");
        folder.change(file, new, old);
    }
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
