//! The cost model that is built in, and the tiles to which a model is fitted.

use super::failure::Failure;
use bowyer::Target;
use bowyer_specgen::Spec;
use bowyer_workbench::synth::Model;
use std::path::Path;

/// The built-in one, if there is no path.
pub fn model(path: Option<&Path>) -> Result<Model, Failure> {
    match path {
        Some(path) => Ok(Model::load(path)?),
        None => {
            Model::parse(include_str!("../../specs/cost/osu018.json")).map_err(Failure::message)
        }
    }
}

macro_rules! samples {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../specs/cost/samples/", $name, ".yaml")))),*]
    };
}

/// They are small, and differ in all that the model counts.
pub fn samples() -> Vec<Target> {
    let files = samples! {
        "least" "quick-memory" "slow-divider" "deep" "row" "vectors" "quick-banks"
        "scalar-signal" "staged-signal" "wide-signal"
    };
    let load = |(name, text)| Spec::parse(text, name).expect("the samples are valid tiles");
    files.map(|it| load(it).into_target()).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_sample_is_listed_and_none_is_a_built_in_tile() {
        let samples = super::samples();
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/specs/cost/samples");
        assert_eq!(samples.len(), std::fs::read_dir(folder).unwrap().count());
        for tile in bowyer::targets() {
            assert!(samples.iter().all(|it| it.datapath != tile.datapath));
        }
    }
}
