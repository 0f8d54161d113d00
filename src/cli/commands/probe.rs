//! `probe`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::tile::{self, Tile};
use crate::cli::{build_options, files, terminal};
use bowyer::Source;
use bowyer_specgen::Spec;
use bowyer_specgen::design::Variation;
use bowyer_workbench::probe::{self, Findings, Machine, Outline, Process, Simulator};
use clap::Args;
use indicatif::ProgressBar;
use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args)]
pub struct Probe {
    /// The tile that the simulator hides, if there is no COMMAND [default: black-arrow]
    #[arg(long, short, value_name = "TILE", conflicts_with = "command")]
    target: Option<PathBuf>,
    /// The types of the machine's units, in order, such as BR,MEM,ALU,SHIFT
    #[arg(long, value_name = "TYPES", value_delimiter = ',', action = clap::ArgAction::Set, requires = "command")]
    units: Vec<String>,
    /// The machine's instruction set: a built-in one, or a path [default: black-arrow-0.5]
    #[arg(long, requires = "units")]
    isa: Option<String>,
    /// Name each difference from this spec, which also gives the units if nothing else does
    #[arg(long, value_name = "TILE")]
    compare: Option<PathBuf>,
    /// How long COMMAND may take over one listing
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = build_options::seconds, allow_negative_numbers = true)]
    timeout: Duration,
    /// Time this processor's instructions instead
    #[arg(long, conflicts_with_all = ["target", "units", "isa", "compare", "timeout", "command"])]
    host: bool,
    /// Find the fastest order of the x86-64 instructions in this file
    #[arg(long, value_name = "FILE", requires = "host")]
    sequence: Option<PathBuf>,
    /// Write the result to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The machine: a command that runs a listing, whose path replaces {} or else comes last
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn probe(job: &Probe) -> Result<(), Failure> {
    if job.host {
        return host(job);
    }
    let claim = job.compare.as_deref().map(tile::find).transpose()?;
    let model = model(job)?;
    if model.target.datapath.sequencers() > 1 {
        return Err(Failure::Usage(
            "`probe` measures machines with one sequencer".into(),
        ));
    }
    let sources = model
        .files
        .iter()
        .chain(claim.iter().flat_map(|it| &it.files));
    let mut inputs: Vec<_> = sources.map(PathBuf::as_path).collect();
    inputs.extend(job.command.iter().map(Path::new));
    outputs::check(Output::of(&job.output, "tile"), &inputs)?;
    let outline = Outline::of(&model.target);
    if let Some(claim) = &claim {
        outline
            .check_claim(&claim.target)
            .map_err(Failure::message)?;
    }
    let findings = measure(job, &model, &outline).map_err(Failure::message)?;
    if claim.is_none() || job.output.is_some() {
        write_tile(&findings, &model, job.output.as_deref())?;
    }
    for gap in findings.gaps() {
        terminal::tell(format_args!("not measured: {gap}"));
    }
    terminal::tell(format_args!("ran {} listings", findings.listings));
    claim.map_or(Ok(()), |claim| compare(&findings, &claim))
}

fn host(job: &Probe) -> Result<(), Failure> {
    let (input, output) = (job.sequence.as_deref(), job.output.as_deref());
    outputs::check(Output::of(&job.output, "txt"), input.as_slice())?;
    let sequence = input.map(Source::read).transpose()?;
    let report = probe::host::measure(sequence.as_ref()).map_err(Failure::message)?;
    files::write(output, &report)
}

/// A tile with the machine's units and instruction set.
fn model(job: &Probe) -> Result<Tile, Failure> {
    let default = Path::new(tile::DEFAULT);
    if job.command.is_empty() {
        return tile::find(job.target.as_deref().unwrap_or(default));
    }
    if job.units.is_empty() {
        let cause = "a command's units must be given, with `--units` or `--compare`";
        return tile::find(job.compare.as_deref().ok_or(Failure::Usage(cause.into()))?);
    }
    // With every link and buses to spare, it is invalid only if no tile has these units.
    let (default, path) = (tile::find(default)?.target, Path::new("--units"));
    let variation = Variation {
        name: tile::DEFAULT,
        isa: job.isa.as_deref().unwrap_or(&default.origins.isa),
        units: &job.units,
        rule: Some("all"),
        buses: Some(8),
        ..Variation::default()
    };
    let spec = (variation.of(&default, path))
        .and_then(|(text, _)| Spec::parse(&text, path))
        .map_err(|error| Failure::Input(error.to_string()))?;
    Ok(Tile {
        files: spec.files().iter().cloned().chain([path.into()]).collect(),
        target: Cow::Owned(spec.into_target()),
    })
}

fn measure<'a>(job: &Probe, model: &Tile, outline: &'a Outline) -> Result<Findings<'a>, String> {
    let machine: &mut dyn Machine = match job.command.split_first() {
        Some((program, arguments)) => &mut Process::new(program, arguments, job.timeout)?,
        None => &mut Simulator(&model.target),
    };
    let spinner = ProgressBar::new_spinner();
    let show = |count| spinner.set_message(format!("{count} listings"));
    let findings = probe::recover(outline, machine, &show);
    spinner.finish_and_clear();
    findings
}

fn write_tile(findings: &Findings, model: &Tile, output: Option<&Path>) -> Result<(), Failure> {
    let file = output.filter(|it| !files::is_stream(it));
    let isa = model.isa_seen_from(file.unwrap_or(Path::new("probed.yaml")));
    files::write(output, &findings.tile_file("probed", &isa))
}

fn compare(findings: &Findings, claim: &Tile) -> Result<(), Failure> {
    let name = &claim.target.name;
    let differences = findings
        .differences(&claim.target)
        .map_err(Failure::message)?;
    let uncompared = findings.uncompared(&claim.target);
    if !uncompared.is_empty() {
        terminal::tell(format_args!(
            "not compared, since no unit runs them: {uncompared}"
        ));
    }
    if differences.is_empty() {
        terminal::tell(format_args!("all that was measured agrees with `{name}`"));
        return Ok(());
    }
    files::write(None, &(differences.join("\n") + "\n"))?;
    let plural = if differences.len() == 1 { "" } else { "s" };
    Err(Failure::Input(format!(
        "{} difference{plural} from `{name}`",
        differences.len()
    )))
}
