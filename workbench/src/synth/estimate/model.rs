//! The fitted weights, their file, and the estimate that they give.

use super::terms::{Sum, Weights};
use super::tile::Tile;
use super::{grid, paths, prices};
use crate::synth::liberty::Technology;
use crate::synth::part::{Figures, Part, Size};
use crate::synth::report::Report;
use bowyer_model::{Grid, Target};
use bowyer_runtime::{Error, Source};
use bowyer_specgen::hardware::Design;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const FORMAT: u32 = 1;

/// Estimates a tile's area, period and energy in one library's cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub(super) format: u32,
    pub(super) technology: Technology,
    /// For logic of one gate's area: the energy if each of its outputs changes once.
    pub(super) switching_pj: f64,
    pub(super) leakage_nw: f64,
    /// In the technology's gates.
    pub(super) area: Weights,
    /// In its FO4 delays.
    pub(super) delay: Weights,
}

impl Model {
    pub fn load(path: &Path) -> Result<Model, Error> {
        Model::parse(Source::read(path)?.text()).map_err(|cause| {
            Error::new(format!("{}: {cause}", path.display()))
                .help("`bowyer synth --fit FILE` writes a model")
        })
    }

    /// An error says what is wrong, and where.
    pub fn parse(json: &str) -> Result<Model, String> {
        let plain: serde_json::Value = serde_json::from_str(json).map_err(|it| it.to_string())?;
        if let Some(later) = plain["format"].as_u64().filter(|&it| it > FORMAT.into()) {
            return Err(format!(
                "format {later} is newer than this Bowyer, which reads up to {FORMAT}"
            ));
        }
        let model: Model = serde_json::from_str(json).map_err(|it| it.to_string())?;
        let it = &model.technology;
        let scales = [
            ("gate_area", it.gate_area),
            ("gate_pf", it.gate_pf),
            ("fo4_ns", it.fo4_ns),
            ("volts", it.volts),
        ];
        let energies = [
            ("clock_pj", it.clock_pj),
            ("switching_pj", model.switching_pj),
            ("leakage_nw", model.leakage_nw),
        ];
        let weights = [&model.area, &model.delay]
            .into_iter()
            .flat_map(|it| it.0.values().flatten());
        let weights = weights
            .map(|(name, &it)| (name.as_str(), it))
            .chain(energies);
        let bounded = (scales.into_iter().map(|it| (it, 1e-12))).chain(weights.map(|it| (it, 0.0)));
        for ((name, value), least) in bounded {
            if !(least..1e12).contains(&value) {
                return Err(format!("`{name}` cannot be {value}"));
            }
        }
        Ok(model)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a model is plain data") + "\n"
    }

    /// The report has each operation's price too.
    pub fn estimate(&self, target: &Target) -> Report {
        self.estimate_and(target, |_, _, _| ()).0
    }

    /// The same with the figures of a grid.
    pub fn estimate_grid(&self, target: &Target, grid: Grid) -> Result<Report, Error> {
        let hub = grid::hub(&crate::hub::of(target)?, grid.tiles());
        let area = hub.value(&self.area) * self.technology.gate_area;
        let about = (target, &Design::of(target), &self.technology);
        Ok(self.estimate(target).with_grid(about, grid.tiles(), area))
    }

    /// `more` can use what has been worked out for the report.
    pub(super) fn estimate_and<T>(
        &self,
        target: &Target,
        more: impl FnOnce(&Tile, &BTreeMap<Part, Sum>, &Figures) -> T,
    ) -> (Report, T) {
        let design = Design::of(target);
        let tile = Tile::new(target, &design);
        let areas = tile.areas();
        let figures = self.figures(&tile, &areas);
        let report = Report {
            operations: prices::prices(&tile, &areas, &self.area, &self.delay, &self.technology),
            ..Report::new(target, &design, &self.technology, &figures, true)
        };
        (report, more(&tile, &areas, &figures))
    }

    pub(super) fn figures(&self, tile: &Tile, areas: &BTreeMap<Part, Sum>) -> Figures {
        let size = |sum: &Sum| Size {
            area: sum.value(&self.area) * self.technology.gate_area,
            flip_flops: sum.flip_flops(),
        };
        let ends = paths::worst_paths(tile, &self.delay, &self.technology).into_values();
        let critical = ends.max_by(|a, b| a.period().total_cmp(&b.period()));
        Figures {
            sizes: areas.iter().map(|(&part, sum)| (part, size(sum))).collect(),
            critical: critical
                .unwrap_or_default()
                .path(&self.delay, self.technology.fo4_ns),
        }
    }
}
