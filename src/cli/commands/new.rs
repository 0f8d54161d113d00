//! `new`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::{files, terminal, tile};
use bowyer_specgen::design::{LinkRule, Variation};
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct New {
    /// The types of the units, in order, such as BR,MEM,ALU,SHIFT
    #[arg(long, value_name = "TYPES", value_delimiter = ',', action = clap::ArgAction::Set)]
    units: Vec<String>,
    /// The tile to start from, which gives all that no other option does
    #[arg(long, value_name = "TILE", default_value = tile::DEFAULT)]
    from: PathBuf,
    /// The tile's name [default: the output file's, without its extension]
    #[arg(long)]
    name: Option<String>,
    /// A built-in instruction set, or the path of one
    #[arg(long)]
    isa: Option<String>,
    /// Link the units by this rule [default with --units: thesis]
    #[arg(long, alias = "neighbors", value_name = "RULE", ignore_case = true, value_parser = PossibleValuesParser::new(LinkRule::NAMES))]
    neighbours: Option<String>,
    /// How many places the rule reaches to each side; alone, it means the rule `line`
    #[arg(long, value_name = "PLACES")]
    radius: Option<u32>,
    /// The number of buses
    #[arg(long, value_name = "COUNT")]
    buses: Option<u32>,
    /// Whether a bus keeps its value for more than one cycle
    #[arg(long, value_name = "BOOL")]
    bus_holds: Option<bool>,
    /// The size of a register file
    #[arg(long, value_name = "COUNT")]
    registers: Option<u32>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn new(job: &New) -> Result<(), Failure> {
    let model = tile::find(&job.from)?;
    let file = job.output.as_deref().filter(|it| !files::is_stream(it));
    let path = file.unwrap_or(Path::new("my-tile.yaml"));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let isa = match &job.isa {
        Some(isa) => tile::isa_seen_from(path, isa, Path::new("")),
        None => model.isa_seen_from(path),
    };
    let variation = Variation {
        name: job.name.as_deref().unwrap_or(&stem),
        isa: &isa,
        units: &job.units,
        rule: job.neighbours.as_deref(),
        radius: job.radius,
        buses: job.buses,
        bus_holds: job.bus_holds,
        registers: job.registers,
    };
    let (text, isa_files) = variation.of(&model.target, path).map_err(|error| {
        Failure::Input(format!(
            "{error}\n\nerror: this tile would not be valid, so nothing was written"
        ))
    })?;
    outputs::check(
        Output::of(&job.output, "tile"),
        &[model.files, isa_files].concat(),
    )?;
    match file {
        Some(file) if !job.force => files::create(file, &text)?,
        _ => files::write(job.output.as_deref(), &text)?,
    }
    if let Some(file) = file {
        terminal::tell(format_args!("wrote {}", file.display()));
    }
    Ok(())
}
