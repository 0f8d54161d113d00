//! `compile`, and the outputs that `run` shares with it.

use crate::cli::build_options::Build;
use crate::cli::failure::Failure;
use crate::cli::outputs::Output;
use crate::cli::program::{self, Inputs};
use crate::cli::{files, terminal};
use bowyer::{Argument, Program, Report};
use clap::{Args, ValueEnum};
use std::path::{Path, PathBuf};

#[derive(Args)]
// The variant of `Command` that holds this has the same name, which two groups may not.
#[group(skip)]
pub struct Compile {
    #[command(flatten)]
    pub build: Build,
    /// The form of the code
    #[arg(long, value_name = "FORMAT", default_value = "asm", ignore_case = true)]
    pub emit: CodeFormat,
    /// Write the code to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write the figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Say what was done to each loop, how fast it runs, and what holds it there
    #[arg(long)]
    pub explain: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CodeFormat {
    /// The assembly that the simulator runs
    #[value(alias = "assembly")]
    Asm,
    /// That assembly as Bach writes it, with `g` operands and no `gl`
    Bach,
    /// Bundled MIR
    Mir,
    /// The optimised IR, before instruction selection
    Ir,
    /// The binary that the hardware runs
    Image,
}

pub fn compile(job: &Compile, as_is: bool) -> Result<(), Failure> {
    check_image_output(job, job.output.as_deref().unwrap_or("-".as_ref()))?;
    let inputs = prepare(job, &[], [])?;
    let is_conversion = matches!(job.emit, CodeFormat::Asm | CodeFormat::Image);
    if as_is && !(inputs.is_scheduled() && is_conversion) {
        return Err(Failure::Usage(
            "`--as-is` takes one listing or image, and gives `--emit asm` or `--emit image`".into(),
        ));
    }
    let make = match as_is || inputs.is_image() && is_conversion {
        true => program::load,
        false => program::build,
    };
    let program = make(&job.build, &inputs, &terminal::interrupt())?;
    write_code(job, &program)?;
    write_figures(job, &program.report())
}

pub fn check_image_output(job: &Compile, path: &Path) -> Result<(), Failure> {
    match job.emit == CodeFormat::Image && files::is_terminal(path) {
        true => Err(Failure::Usage(
            "an image is not text, so it does not go to a terminal; name a file with `-o`".into(),
        )),
        false => Ok(()),
    }
}

/// Reads the inputs, and checks the outputs: the code, the report and any `other`.
pub fn prepare<'a>(
    job: &'a Compile,
    arguments: &[Argument],
    other: impl IntoIterator<Item = Option<Output<'a>>>,
) -> Result<Inputs, Failure> {
    let extension = match job.emit {
        CodeFormat::Asm | CodeFormat::Bach => "s",
        CodeFormat::Mir => "mir",
        CodeFormat::Ir => "ir",
        CodeFormat::Image => "img",
    };
    let own = [
        Output::of(&job.output, extension),
        Output::of(&job.report, "json"),
    ];
    let mut inputs = program::prepare(&job.build, arguments, own.into_iter().chain(other))?;
    inputs.bach_format = job.emit == CodeFormat::Bach;
    Ok(inputs)
}

pub fn write_code(job: &Compile, program: &Program) -> Result<(), Failure> {
    let text = match job.emit {
        CodeFormat::Asm | CodeFormat::Bach => Ok(program.assembly()),
        CodeFormat::Mir => program.mir().ok_or("MIR"),
        CodeFormat::Ir => program.ir().ok_or("IR"),
        CodeFormat::Image => return files::write(job.output.as_deref(), &program.image()?),
    };
    let missing = |form| format!("a listing that runs as it stands has no {form}: use `compile`");
    files::write(
        job.output.as_deref(),
        &text.map_err(|form| Failure::Usage(missing(form)))?,
    )
}

pub fn write_figures(job: &Compile, report: &Report) -> Result<(), Failure> {
    if let Some(path) = &job.report {
        files::write(Some(path), &report.to_json())?;
    }
    if job.explain {
        report.loops.iter().for_each(terminal::tell);
        report.reshaped.iter().for_each(terminal::tell);
        if report.loops.is_empty() && report.reshaped.is_empty() {
            terminal::tell("there is no compiled loop to explain");
        }
    }
    terminal::tell(report);
    Ok(())
}
