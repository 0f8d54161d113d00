//! `probe`, with another process as the machine.

use crate::Folder;
use std::fs;

const TINY: &str = include_str!("../../specs/tiles/tiny.yaml");

#[test]
fn a_command_is_probed_and_one_wrong_latency_is_named() {
    let folder = Folder::new();
    let hidden = TINY.replace("latency: 3", "latency: 3, latencies: {st: 5}");
    fs::write(folder.path("hidden.yaml"), hidden).unwrap();
    let probe = |options: &str| {
        let mut command = folder.command(&format!("probe {options} --"));
        command.args([env!("CARGO_BIN_EXE_bowyer"), "run", "{}", "-thidden.yaml"]);
        let output = command.output().unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let difference = "unit 1 (MEM): latency of st: claimed 3, measured 5\n";
    assert_eq!(
        probe("--compare tiny -o found.yaml"),
        (Some(1), difference.into())
    );
    let classes = |tile| folder.expect(0, &format!("gen {tile} --emit specsgen")).0;
    let body = |text: String| {
        text.lines()
            .filter(|it| !it.contains("tiny") && !it.contains("probed"))
            .collect::<String>()
    };
    assert!(body(classes("found.yaml")) == body(classes("hidden.yaml")));
}
