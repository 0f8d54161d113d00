//! The spec compiler through its public interface.

mod build;
mod compact;
mod diagnostics;
mod emit;
mod expansion;
mod hardware;
mod manual;
mod meanings;
mod sequencers;
mod specsgen;
mod statements;
mod units;

use bowyer_model::Target;
use bowyer_specgen::{Error, Spec};

/// The thesis's tile.
const BLACK_ARROW: &str = include_str!("../../../specs/tiles/black-arrow.yaml");

const SMALL: &str = "\
name: small
isa: black-arrow-0.5
buses: 1
registers: 4
units:
  - {type: BR, neighbours: [2]}
  - {type: MEM, neighbours: [1, 2], latency: 3}
  - {type: ALU, neighbours: [1, 2, 3]}
  - {type: SHIFT, neighbours: [2, 3]}
";

fn load(text: &str) -> Result<Target, Error> {
    Spec::parse(text, "tile.yaml").map(Spec::into_target)
}

/// The small tile, on an instruction set that adds `text` to the built-in one.
fn extended(text: &str) -> Result<Target, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("more.yaml"),
        format!("name: more\nextends: black-arrow-0.5\n{text}"),
    )
    .unwrap();
    let tile = SMALL.replace("black-arrow-0.5", "more.yaml");
    Spec::parse(&tile, folder.path().join("tile.yaml")).map(Spec::into_target)
}

#[track_caller]
fn assert_refused(result: Result<Target, Error>, phrases: &[&str]) {
    let message = result
        .err()
        .unwrap_or_else(|| panic!("accepted, despite {phrases:?}"))
        .to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "no `{phrase}` in:\n{message}");
    }
}
