//! `synth`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::{cost, files, synthesis, terminal, tile};
use bowyer::Grid;
use bowyer_workbench::synth::{DEFAULT_LIBERTY, Flow, Library, Model, Synthesis, hub};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Synth {
    /// A built-in tile's name, or the path of a YAML file
    #[arg(required_unless_present = "fit")]
    tile: Option<PathBuf>,
    /// The library of cells [default: that of Debian's qflow-tech-osu018]
    #[arg(long, value_name = "FILE")]
    liberty: Option<PathBuf>,
    /// Write the figures to this file, as JSON; with `-`, in place of the tables
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the cells and their connections to this file, as Verilog
    #[arg(long, value_name = "FILE", conflicts_with = "estimate")]
    netlist: Option<PathBuf>,
    /// Also give the area of a grid of so many tiles, across and down, with its common memory
    #[arg(long, value_name = "AxD")]
    tiles: Option<Grid>,
    /// Estimate the figures at once, with no tool
    #[arg(long)]
    estimate: bool,
    /// Estimate with this model, from `--fit` [default: one fitted to osu018]
    #[arg(long, value_name = "FILE", requires = "estimate")]
    model: Option<PathBuf>,
    /// Also show each operation's estimated area and delay
    #[arg(long, requires = "estimate")]
    operations: bool,
    /// Fit the estimate's model to the library of cells, and write it to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tile", "tiles", "report", "netlist", "estimate", "model", "operations"])]
    fit: Option<PathBuf>,
}

pub fn synth(job: &Synth) -> Result<(), Failure> {
    if job.estimate && job.liberty.is_some() {
        let advice = "an estimate reads no Liberty file; fit a model to it with `synth --fit \
            MODEL.json --liberty FILE`, and then give `--model MODEL.json`";
        return Err(Failure::Usage(advice.into()));
    }
    let tile = job.tile.as_deref().map(tile::find).transpose()?;
    let mut inputs = vec![job.liberty.clone().unwrap_or(DEFAULT_LIBERTY.into())];
    inputs.extend(
        tile.iter()
            .flat_map(|it| &it.files)
            .chain(&job.model)
            .cloned(),
    );
    let outputs = [
        (&job.report, "json"),
        (&job.netlist, "v"),
        (&job.fit, "json"),
    ];
    outputs::check(
        outputs.iter().filter_map(|it| Output::of(it.0, it.1)),
        &inputs,
    )?;
    if let Some((tile, _)) = tile.as_ref().zip(job.tiles) {
        hub(&tile.target)?;
    }
    let report = match &tile {
        None => {
            let model = with_flow(job, |flow| Ok(Model::fit(&cost::samples(), flow)?))?;
            return files::write(job.fit.as_deref(), &model.to_json());
        }
        Some(tile) if job.estimate => {
            let model = cost::model(job.model.as_deref())?;
            match job.tiles {
                Some(grid) => model.estimate_grid(&tile.target, grid)?,
                None => model.estimate(&tile.target),
            }
        }
        Some(tile) => with_flow(job, |flow| {
            let synthesis = Synthesis::new(&tile.target, flow)?;
            if let Some(path) = &job.netlist {
                files::write(Some(path), &synthesis.verilog())?;
            }
            Ok(match job.tiles {
                Some(grid) => synthesis.report_grid(grid, flow)?,
                None => synthesis.report(),
            })
        })?,
    };
    if let Some(path) = &job.report {
        files::write(Some(path), &report.to_json())?;
    }
    if outputs
        .iter()
        .filter_map(|it| it.0.as_ref())
        .all(|it| it != "-")
    {
        let mut tables = vec![report.to_text()];
        tables.extend(job.operations.then(|| report.operations_text()));
        files::write(None, &tables.join("\n"))?;
    }
    Ok(())
}

fn with_flow<T>(job: &Synth, work: impl FnOnce(&Flow) -> Result<T, Failure>) -> Result<T, Failure> {
    let (library, log) = (
        Library::load(job.liberty.as_deref())?,
        synthesis::Log::default(),
    );
    work(&Flow::new(&library, &terminal::interrupt(), &|event| {
        log.show(event)
    })?)
}
