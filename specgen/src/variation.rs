//! A new tile file, made by changing a tile that exists.

use crate::emit::tile::TileFile;
use crate::error::Error;
use crate::load::Spec;
use crate::yaml::scalar;
use bowyer_model::Target;
use std::path::{Path, PathBuf};

/// How a new tile differs from its model. What is not given stays as it is.
#[derive(Default)]
pub struct Variation<'a> {
    pub name: &'a str,
    /// The `isa` key, as the new file needs it.
    pub isa: &'a str,
    /// Names of unit types. Each unit is like the model's first of that type.
    pub units: &'a [String],
    /// The name of a rule for neighbours. New units are linked by `thesis` unless it is given.
    pub rule: Option<&'a str>,
    pub radius: Option<u32>,
    pub buses: Option<u32>,
    pub bus_holds: Option<bool>,
    pub registers: Option<u32>,
}

impl Variation<'_> {
    /// The commented text of a valid tile that is to be saved at `path`, and the files of its ISA.
    pub fn of(&self, model: &Target, path: &Path) -> Result<(String, Vec<PathBuf>), Error> {
        // The loader checks the changes and applies the rule, just as if the user had typed them.
        let spec = Spec::parse(&self.draft(model), path)?;
        Ok((TileFile::of(spec.target()).commented(), spec.files().into()))
    }

    fn draft(&self, model: &Target) -> String {
        let file = TileFile {
            name: self.name,
            isa_reference: self.isa,
            ..TileFile::of(model)
        };
        let mut lines = Vec::new();
        for (key, value) in file.settings() {
            let changed = match key {
                "buses" => self.buses.map(|it| it.to_string()),
                "bus_holds" => self.bus_holds.map(|it| it.to_string()),
                "registers" => self.registers.map(|it| it.to_string()),
                _ => None,
            };
            lines.push(format!("{key}: {}", changed.unwrap_or(value)));
        }
        let keeps_links = self.units.is_empty() && self.rule.is_none() && self.radius.is_none();
        if !keeps_links {
            let default = if self.radius.is_some() {
                "line"
            } else {
                "thesis"
            };
            lines.push(format!(
                "neighbours:\n  rule: {}",
                scalar(self.rule.unwrap_or(default))
            ));
            lines.extend(self.radius.map(|radius| format!("  radius: {radius}")));
        }
        lines.push("units:".into());
        let (units, registers) = (&model.datapath.units, file.commonest_file_size());
        if self.units.is_empty() {
            let line = |(unit, nearest)| file.unit(unit, keeps_links, registers, nearest);
            lines.extend(units.iter().zip(file.nearest_sequencers()).map(line));
        }
        for name in self.units.iter().map(|name| name.trim()) {
            let mut numbers = 0..units.len() as u16;
            lines.push(
                match numbers.find(|&it| model.unit_type(it).name.eq_ignore_ascii_case(name)) {
                    Some(like) => file.unit(
                        model.unit(like),
                        false,
                        registers,
                        model.unit(like).sequencer,
                    ),
                    None => format!("  - {}", scalar(name)),
                },
            );
        }
        lines.join("\n")
    }
}
