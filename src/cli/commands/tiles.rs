//! `targets`, `check` and `gen`.

use crate::cli::failure::Failure;
use crate::cli::files;
use crate::cli::outputs::{self, Output};
use crate::cli::terminal;
use crate::cli::tile::find;
use bowyer_specgen::Format;
use clap::ValueEnum;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, ValueEnum)]
pub enum TileFormat {
    /// The tables that a build generates
    Rust,
    /// Every instruction's name
    Instructions,
    /// The register classes
    Classes,
    /// The tile in its explicit form
    Tile,
    /// The YAML that Unison's specsgen reads
    Specsgen,
    /// A drawing of the datapath
    Svg,
    /// The tree grammar for instruction selection
    Grammar,
    /// The tile's hardware
    Verilog,
    /// The tile's reference manual, as an HTML page
    Manual,
}

pub fn list() -> Result<(), Failure> {
    let names: String = bowyer::targets()
        .iter()
        .map(|target| format!("{}\n", target.name))
        .collect();
    files::write(None, &names)
}

pub fn check(tile: &Path) -> Result<(), Failure> {
    let target = find(tile)?.target;
    let (units, buses) = (target.datapath.units.len(), target.datapath.buses);
    let plural = if buses == 1 { "" } else { "es" };
    for warning in bowyer_specgen::design::warnings(&target) {
        terminal::tell(&warning);
    }
    let mut text = format!(
        "{} is valid: {units} units, {buses} bus{plural}\n\n",
        target.name
    );
    let names = target.isa.operations.iter().map(|it| &*it.name);
    let width = names
        .clone()
        .chain(["operation"])
        .map(str::len)
        .max()
        .unwrap_or(0);
    text += &format!("{:width$}  reached by\n", "operation");
    for (name, reach) in names.zip(bowyer_runtime::reach::reach(&target)) {
        text += &format!("{name:width$}  {reach}\n");
    }
    files::write(None, &text)
}

pub fn generate(tile: &Path, format: TileFormat, output: &Option<PathBuf>) -> Result<(), Failure> {
    let mut tile = find(tile)?;
    let kind = match format {
        TileFormat::Tile => "tile",
        TileFormat::Specsgen => "specsgen",
        TileFormat::Manual => "html",
        _ => "txt",
    };
    outputs::check(Output::of(output, kind), &tile.files)?;
    let output = output.as_deref();
    if let (TileFormat::Tile, Some(file)) = (format, output.filter(|it| !files::is_stream(it))) {
        tile.target.to_mut().origins.isa = tile.isa_seen_from(file).into();
    }
    let format = match format {
        TileFormat::Rust => Format::Rust,
        TileFormat::Instructions => Format::Instructions,
        TileFormat::Classes => Format::Classes,
        TileFormat::Tile => Format::Tile,
        TileFormat::Specsgen => Format::Specsgen,
        TileFormat::Svg => Format::Svg,
        TileFormat::Grammar => Format::Grammar,
        TileFormat::Verilog => Format::Verilog,
        TileFormat::Manual => Format::Manual,
    };
    files::write(output, &bowyer_specgen::emit(&tile.target, format))
}
