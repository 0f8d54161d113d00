//! The benchmark programs, which must return what they do on other processors.

use super::projects;
use crate::harness::{ROOT, assert_all_pass, printed};
use std::fs;

/// Each runs on one of two tiles and with one clang. `benches/peers.py` runs all on both tiles.
#[test]
fn kernels_return_their_checksums() {
    let projects = Vec::from_iter(projects(&[]));
    if projects.is_empty() {
        return;
    }
    let table = fs::read_to_string(format!("{ROOT}/tests/programs/peers.tsv")).unwrap();
    let rows = table.lines().filter(|it| !it.starts_with('#')).skip(1);
    let check = |(number, row): (usize, &str)| {
        let cells = Vec::from_iter(row.split('\t'));
        let (name, checksum): (_, u32) = (cells[0], cells[1].parse().unwrap());
        let (tile, project) = (
            ["black-arrow", "dsp"][number % 2],
            &projects[number / 2 % projects.len()],
        );
        let failure = |cause| format!("{name} on {tile} with {}: {cause}", project.clang);
        let mut command = project.tool(env!("CARGO_BIN_EXE_bowyer"));
        command.args([
            "run",
            "--solver",
            "fast",
            "--report",
            "report.json",
            "--target",
            tile,
        ]);
        command.arg(format!("{ROOT}/tests/programs/{name}.c"));
        printed(&command.output().unwrap()).map_err(failure)?;
        let report = fs::read(project.folder.path().join("report.json")).unwrap();
        let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
        match report["returned"] == checksum.cast_signed() {
            true => Ok(()),
            false => Err(failure(format!("it returns {}", report["returned"]))),
        }
    };
    assert_all_pass(
        rows.enumerate()
            .step_by(bowyer_random::stride(7))
            .map(check),
    );
}
